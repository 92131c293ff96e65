/* What is known of an open incident that bears on whether it pages. Times are those of samples. */
#pragma once

#include "agent/daemon/alerts/silences.h"

#define SEVERITIES (SEVERITY_HIGH + 1)
#define MUTE_NAME_MAX 64

struct watch {
	struct watch *next;
	long id;
	int severity; /* in the newest sample; -1 if it did not hold */
	/* For how long it has been at least so severe, and when it last was; 0 if never. */
	double held[SEVERITIES], last[SEVERITIES];
	char muted_by[MUTE_NAME_MAX]; /* "silence 3", "ignore backup" or "" */
	double mute_began;	      /* when the newest of the mutes that cover it was set */
	double covered_at;	      /* when one last did */
	bool undecided;		      /* a mute may yet turn out to cover it */
	/* What the counters have had of it. */
	bool counted_faults[FAULT_COUNT];
	int counted_severity;
};

/* The ignore rules and the silences. */
struct mutes {
	const struct alert_config *config;
	json_t *rules; /* for each ignore rule, its "texts" and when it "began" */
	struct silences silences;
};

void mutes__configure(struct mutes *mutes, const struct alert_config *config, double now);
void mutes__release(struct mutes *mutes);

/* `violations` are the objectives that are being missed, and `number` counts the samples. */
void watch__add_sample(struct watch *watch, const struct incident *incident,
		       const struct record *record, const json_t *violations, uint64_t number);

/* `interval` is the time until it is called again. */
void watch__apply_mutes(struct watch *watch, const struct incident *incident,
			const struct mutes *mutes, double now, double interval);

bool watch__is_quiet(const struct watch *watch);

/* Whether a hook that takes it not to be open should now hear of it. */
bool watch__is_due(const struct watch *watch, const struct incident *incident,
		   const struct hook_config *hook);

/* Why a hook that was told of it at `opened` should now get its `close`, or NULL. */
const char *watch__reason_to_close(const struct watch *watch, const struct hook_config *hook,
				   double opened);
