/* Who uses a resource and who waits for it, from a sample's charges. */
#pragma once

#include "agent/core/owners/party.h"

/*
 * The largest parties in an account, at one place or, if nothing was charged there or `place` is
 * NO_PLACE, everywhere. Returns how many.
 */
size_t parties_rank(const struct sample *sample, enum account account, int place,
		    struct party parties[PARTIES_MAX]);

/* Blend an earlier ranking into a new one, so that one odd sample does not change the order. */
size_t parties_blend(struct party parties[PARTIES_MAX], size_t count, const struct party *earlier,
		     size_t earlier_count);
