/* Who filled each mount. By the time that one is full, its writer has often stopped. */
#pragma once

#include "agent/core/owners/ledger.h"
#include "agent/resources/filesystem/watcher.h"

#define WRITERS_MAX 64

struct writer {
	struct ledger_key key;
	struct ledger_entry entry;
	double bytes;	   /* fades with time */
	double mount_peak; /* the highest fullness of the mount since it wrote */
	double unseen_for; /* seconds for which the mount has been in no survey */
};

/* All zero knows of none. */
struct writers {
	size_t count;
	struct writer items[WRITERS_MAX];
};

/* Take the filesystem charges out of a sample, and forget mounts that went or were emptied. */
void writers__absorb(struct writers *writers, const struct survey *survey, struct sample *sample);

/* Put the writers of one place into the sample. */
void writers__charge(const struct writers *writers, struct ledger *ledger, struct sample *sample,
		     int place);
