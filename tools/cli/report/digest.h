/* All that a report says: a summary of the samples, and the faults of the incidents. */
#pragma once

#include "agent/history/source.h"
#include "agent/history/summary/summary.h"

#define REPORT_SLICES 426
#define CARDS_MAX 24
#define INCIDENTS_SHOWN 200

/* A fault as its gravest incident had it. Others with the same place and first culprit add up. */
struct card {
	json_t *fault; /* a FAULT with "incident", "start", "end", "seconds" and "episodes" */
	int track;     /* or -1 */
	double harm, gravest; /* seconds weighted by severity: of all, and of that incident */
};

struct digest {
	char host[256];
	long incident; /* 0 unless the report is of one; its charts show more than its own time */
	struct summary *summary;
	struct strip *strip; /* the summary's */
	size_t card_count;
	struct card cards[CARDS_MAX + 1]; /* causes first, then by harm */
	size_t incident_count;
	json_t *incidents; /* the latest, without their findings unless it is of one */
	json_t *folded;	   /* the stacks of them all */
};

/* Of one incident if `incident` is given, and else of `span`. */
struct digest *digest__read(struct source *source, struct span span, json_t *incident);
void digest__free(struct digest *digest);

/* A feature's median before the fault first held, and its mean while it did; or NaN. */
float digest__before(const struct digest *digest, const struct card *card, enum feature feature);
float digest__during(const struct digest *digest, const struct card *card, enum feature feature);

/* Within the time that the report is of: a fault's highest probability or NaN, whether it held, and
 * a feature's highest value. */
float digest__probability(const struct digest *digest, enum fault_id fault);
bool digest__held(const struct digest *digest, enum fault_id fault);
float digest__peak(const struct digest *digest, enum feature feature);
