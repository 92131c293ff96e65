/* What the models conclude from one sample. Plain data: it may be copied between threads. */
#pragma once

#include "agent/core/findings/faults.h"
#include "agent/core/owners/party.h"

#define VERDICT_NAME_MAX 64
#define EVIDENCE_MAX 3
#define ATTRIBUTED_MAX 8
#define FINDING_STACK_MAX 1024
#define FINDINGS_MAX (FAULT_COUNT + 8)

enum severity {
	SEVERITY_LOW,
	SEVERITY_MEDIUM,
	SEVERITY_HIGH
};

struct evidence {
	char feature[VERDICT_NAME_MAX];
	char unit[16];
	float value;
	float weight; /* its part of the model's log odds; a rule's inputs share 1 */
};

struct finding {
	int fault; /* an enum fault_id, or -1 for a label that only a site's own model has */
	char name[VERDICT_NAME_MAX];
	float probability;
	enum severity severity;
	int caused_by;	      /* an enum fault_id that drives this one, or -1 */
	uint32_t cause_place; /* finding__place() of the one that does; 0 if not known, as it is not
				 stored */
	char where[PLACE_NAME_MAX + 16];
	char summary[640];
	char advice[512];
	float seconds_left; /* NaN without a forecast */
	int has_stack;	    /* 0 where none was looked for, as in a replay or an old row */
	char stack[FINDING_STACK_MAX]; /* functions from the innermost, each ending in a newline */
	struct thread_id stack_of;     /* whose to take, if one thread stands for the fault */
	size_t evidence_count, culprit_count, victim_count;
	struct evidence evidence[EVIDENCE_MAX];
	struct party culprits[PARTIES_MAX], victims[PARTIES_MAX];
};

struct verdict {
	bool fresh;			     /* the classifier had seen no earlier sample */
	float probabilities[FAULT_COUNT];    /* NaN for a fault that was not assessed */
	char not_assessed[FAULT_COUNT][160]; /* the reason, for those */
	float stall_probability; /* the TAN's, or 1 if threads are stuck; NaN if not measured */
	size_t attributed_count;
	struct evidence attributed[ATTRIBUTED_MAX];
	size_t finding_count;
	struct finding findings[FINDINGS_MAX]; /* causes first, then by severity */
};

/* Whether two findings are of one fault and, if each place has it on its own, of one place. */
bool finding__same(const struct finding *a, const struct finding *b);

/* Tasks move between CPUs, so one of those is the host. */
bool where_is_host(const char *where);

/* A hash of where it is, and never 0. */
uint32_t finding__place(const struct finding *finding);

/* The finding that is named as the cause of this one, or NULL. */
const struct finding *verdict__cause(const struct verdict *verdict, const struct finding *effect);

/* Whether it could be the effect of that one, and has no culprits to show if it is. */
bool finding__may_follow(const struct finding *finding, const struct finding *cause);

/* Whether no earlier finding of the verdict is of the same fault. */
bool verdict__is_first(const struct verdict *verdict, size_t index);

/* The names of the faults that are likely and yet are no finding: they are not ruled out. */
json_t *verdict__seen_briefly(const struct verdict *verdict);

/* Copies only the findings in use. */
void verdict__copy(struct verdict *to, const struct verdict *from);

const char *severity_name(enum severity severity);
enum severity severity_find(const char *name); /* an unknown one is low */

/* {"state", "faults": [FAULT], "not_assessed", "stall"} */
json_t *verdict__to_json(const struct verdict *verdict);
json_t *finding__to_json(const struct finding *finding);
json_t *evidence_to_json(const struct evidence *evidence, size_t count);

/* The soonest forecast of a fault at any of its places, or NaN. */
float verdict__seconds_left(const struct verdict *verdict, int fault);
