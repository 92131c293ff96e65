/* The pools that the table of processes tells of: descriptors, pids, and inotify on most kernels.
 */
#pragma once

#include "agent/core/processes/table.h"
#include "agent/resources/limits/pools.h"

void pools__read_processes(struct pools *pools, const struct process_table *table, double now);

/* Also for what the search of files finds. */
void pools__read_inotify(struct pools *pools, uint64_t user, uint32_t witness,
			 const struct allotment inotify[INOTIFY_COUNTS], double now);

/* Charge those who hold the descriptors or the pids of a pool. */
void pool__blame_processes(const struct pool *pool, struct process_table *table,
			   struct sample *sample, enum account account, int place);
