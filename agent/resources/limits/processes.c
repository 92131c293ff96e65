#include "agent/resources/limits/processes.h"

#include "agent/core/processes/blame.h"

/* A cgroup that is new to us had its refusals just now if it is still this full. */
#define STILL_FULL 0.9

void pools__read_inotify(struct pools *pools, uint64_t user, uint32_t witness,
			 const struct allotment inotify[INOTIFY_COUNTS], double now)
{
	static const enum limit_kind kinds[] = { [INOTIFY_INSTANCES] = LIMIT_INOTIFY_INSTANCES,
						 [INOTIFY_WATCHES] = LIMIT_INOTIFY_WATCHES };

	for (int i = 0; i < INOTIFY_COUNTS; i++)
		if (inotify[i].limit)
			pools__read(pools,
				    &(struct pool_reading){ kinds[i], user, inotify[i].used,
							    inotify[i].limit, .witness = witness },
				    now);
}

static void read_process(struct pools *pools, const struct process_use *use, double now)
{
	uint32_t pid = use->who.pid;

	pools__read(pools,
		    &(struct pool_reading){ LIMIT_PROCESS_FDS, pid, use->fds.used, use->fds.limit,
					    .witness = pid },
		    now);
	if (use->users_threads.limit)
		pools__read(pools,
			    &(struct pool_reading){ LIMIT_USER_PIDS, use->user,
						    use->users_threads.used,
						    use->users_threads.limit, .witness = pid },
			    now);
	pools__read_inotify(pools, use->user, pid, use->users_inotify, now);
}

static void read_cgroup(struct pools *pools, const struct cgroup_use *use, double refusals,
			double now)
{
	pools__read(pools,
		    &(struct pool_reading){ LIMIT_CGROUP_PIDS, use->cgroup, use->used, use->limit,
					    .refusals = refusals },
		    now);
}

static double room_in(const struct limited_cgroup *cgroup)
{
	return (double)cgroup->use.limit - (double)cgroup->use.used;
}

/* The kernel counts them where the fork was made, and not at the limit that stood in its way. */
static void read_refusals(struct pools *pools, const struct process_table *table,
			  const struct limited_cgroup *forker, double now)
{
	const struct limited_cgroup *tightest = NULL;

	for (const struct limited_cgroup *each = forker; each; each = each->parent)
		if (each->use.limit && (!tightest || room_in(each) < room_in(tightest)))
			tightest = each;
	if (tightest &&
	    (!forker->is_new ||
	     (table->is_whole && tightest->use.used >= STILL_FULL * tightest->use.limit)))
		read_cgroup(pools, &tightest->use, forker->new_refusals, now);
}

static bool has_lost_its_source(const struct pool *pool, const struct process_table *table)
{
	if (pool->latest.kind == LIMIT_CGROUP_PIDS)
		return !process_table__cgroup(table, CONTROLLER_PIDS, pool->latest.subject);
	return pool->latest.witness && !process_table__find(table, pool->latest.witness);
}

void pools__read_processes(struct pools *pools, const struct process_table *table, double now)
{
	const struct limited_cgroup *cgroup;
	const struct process_entry *process;
	bool any_gone = false;

	SLIST_FOREACH(process, &table->changed, change) {
		any_gone |= process->is_gone;
		if (!process->is_gone)
			read_process(pools, &process->use, now);
	}
	SLIST_FOREACH(cgroup, &table->changed_cgroups, change) {
		if (cgroup->controller != CONTROLLER_PIDS)
			continue;
		read_cgroup(pools, &cgroup->use, 0, now);
		if (cgroup->new_refusals)
			read_refusals(pools, table, cgroup, now);
	}
	for (size_t i = 0; i < pools->count; i++)
		if (any_gone ||
		    pools->of[i].latest.used >= TREND_NAMED_FROM * pools->of[i].latest.limit)
			pools->of[i].is_stale |= has_lost_its_source(&pools->of[i], table);
}

static double held_by(const struct process_entry *process, const void *context)
{
	const struct pool_reading *pool = context;

	if (process->is_gone ||
	    (pool->kind == LIMIT_CGROUP_PIDS &&
	     !process__is_under(process, CONTROLLER_PIDS, pool->subject)) ||
	    (pool->kind == LIMIT_USER_PIDS && process->use.user != pool->subject))
		return 0;
	return pool->kind == LIMIT_HOST_FDS ? process->use.fds.used : process->use.threads;
}

void pool__blame_processes(const struct pool *pool, struct process_table *table,
			   struct sample *sample, enum account account, int place)
{
	struct blame blame = {
		sample,	 account,
		place,	 pool->latest.kind == LIMIT_HOST_FDS ? KIN_FORKS : KIN_CHILDREN,
		held_by, &pool->latest
	};

	if (pool->latest.kind == LIMIT_PROCESS_FDS)
		process__charge(process_table__find(table, pool->latest.subject), &blame,
				pool->latest.used);
	else
		process_table__blame(table, &blame);
}
