/* Puts the endpoints, as they were last judged, into a sample. */
#pragma once

#include "agent/core/owners/ledger.h"
#include "agent/resources/services/endpoints.h"

/* Of those with traffic and no fault. */
#define LISTED_LISTENERS 64
#define LISTED_PEERS 16

/* The ledger only names cgroups, and may be NULL. */
void endpoints_read(const struct endpoints *endpoints, struct ledger *ledger,
		    struct sample *sample);
