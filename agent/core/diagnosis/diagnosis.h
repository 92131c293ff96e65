/* The answer of `diagnose`: the verdict of most samples and, of a target, where its time goes. */
#pragma once

#include <sys/types.h>

#include "agent/core/names/lookups.h"
#include "agent/core/record.h"
#include "agent/core/stacks/stacks.h"

#define TARGET_CGROUPS_MAX 8

struct diagnosis;

/*
 * `target` is NULL, or has one of "pid", "name" and "cgroups" (a list of paths). Unless `asker` is
 * root, only that user's own processes count. It wants `samples` samples.
 */
struct diagnosis *diagnosis__new(const json_t *target, uid_t asker, long samples,
				 struct thread_selection *selection);
void diagnosis__free(struct diagnosis *diagnosis);

/* For the monitor. True once it has all its samples. */
bool diagnosis__add(struct diagnosis *diagnosis, const struct record *record, struct stacks *stacks,
		    struct lookups *lookups);

/* Any thread may ask this. */
bool diagnosis__is_done(const struct diagnosis *diagnosis);

/* NULL with an error if there was no sample, or nothing matched the target. */
json_t *diagnosis__to_json(struct diagnosis *diagnosis);
