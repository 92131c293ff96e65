#include "agent/resources/memory/leaks.h"

#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "agent/resources/memory/growers.h"
#include "util/array.h"

/* A cgroup's count of what it could reclaim is up to this old. */
#define STATISTICS_SECONDS 2.5
/* After a kill, two like steps of this share of the limit a second are the same leak again. */
#define RELAPSE_RATE 0.1
#define RELAPSE_BEND 1.25
#define RELAPSE_FROM 0.5
#define FORGOTTEN_SECONDS 60

static struct budget *find_budget(const struct leaks *leaks, uint64_t cgroup)
{
	for (size_t i = 0; i < leaks->count; i++)
		if (leaks->budgets[i].cgroup == cgroup)
			return &leaks->budgets[i];
	return NULL;
}

/* When there is no room, a fuller cgroup takes the place of the emptiest. */
static struct budget *add_budget(struct leaks *leaks, uint64_t cgroup, double share)
{
	struct budget *budget = leaks->budgets;

	if (leaks->count < BUDGETS_MAX) {
		if (array_reserve(&leaks->budgets, &leaks->capacity, leaks->count + 1))
			return NULL;
		budget = &leaks->budgets[leaks->count++];
	} else {
		for (struct budget *each = budget; each < leaks->budgets + leaks->count; each++)
			if (each->used / each->limit < budget->used / budget->limit)
				budget = each;
		if (share < budget->used / budget->limit + TREND_FOLLOWED_FROM)
			return NULL;
		trend__release(&budget->trend);
	}
	*budget = (struct budget){ .cgroup = cgroup, .newer.since = -INFINITY, .newer.least = NAN };
	return budget;
}

/*
 * What reclaim cannot free. The kernel's count of the cache is stale: while the cache fills it is
 * too low, and while growth pushes the cache out it is too high. The processes' counts are fresh.
 */
static double held_pages(struct budget *budget, double reported, double private_pages, double now)
{
	double overhead = reported - private_pages, grown;

	if (now - budget->newer.since >= STATISTICS_SECONDS) {
		budget->older = budget->newer;
		budget->newer = (struct overhead){ now, overhead, private_pages };
		if (isnan(budget->older.least))
			budget->older = budget->newer;
	}
	budget->newer.least = fmin(budget->newer.least, overhead);
	grown = fmax(private_pages - budget->older.private_pages, 0);
	return fmax(private_pages + fmin(budget->older.least, budget->newer.least),
		    fmin(private_pages, reported + grown));
}

/* A leak that has killed before may come round faster than a trend can show. */
static void notice_relapse(struct budget *budget, double rate, double seconds)
{
	struct trend *trend = &budget->trend;

	if (!trend->holds && rate >= RELAPSE_RATE * budget->limit &&
	    rate <= RELAPSE_BEND * budget->rate && budget->rate <= RELAPSE_BEND * rate &&
	    budget->used >= RELAPSE_FROM * budget->limit) {
		trend->holds = true;
		trend->growth = (struct growth){ rate, 2 * seconds,
						 fmax(budget->limit - budget->used, 0) / rate };
	}
}

static void take_reading(struct budget *budget, const struct kills *kills, double private_pages,
			 double now)
{
	double killed_at = kills__latest(kills, budget->cgroup, now);
	double seconds = now - budget->read_at,
	       rate = (private_pages - budget->private_pages) / seconds;

	/* The peak from which a kill brought it down is no sign that it comes down by itself. */
	if (killed_at > budget->killed_at) {
		trend__release(&budget->trend);
		budget->killed_at = killed_at;
	} else {
		trend__update(&budget->trend, now, private_pages, budget->used, budget->limit);
	}
	if (killed_at < now)
		notice_relapse(budget, rate, seconds);
	budget->rate = rate;
	budget->private_pages = private_pages;
	budget->read_at = now;
}

static void read_cgroup(struct leaks *leaks, const struct limited_cgroup *cgroup,
			const struct kills *kills, double now)
{
	const struct cgroup_use *use = &cgroup->use;
	double reported = fmax((double)use->used - (double)use->reclaimable, 0);
	double share = fmax(reported, cgroup->private_pages) / use->limit;
	struct budget *budget = use->limit ? find_budget(leaks, use->cgroup) : NULL;

	if (!budget && use->limit && share >= TREND_FOLLOWED_FROM)
		budget = add_budget(leaks, use->cgroup, share);
	if (!budget)
		return;
	budget->limit = use->limit;
	budget->used = fmin(held_pages(budget, reported, cgroup->private_pages, now), use->used);
	take_reading(budget, kills, cgroup->private_pages, now);
}

/* Those in which nothing has run, but whose finding may have to end, or which may be gone. */
static void review_quiet(struct leaks *leaks, const struct process_table *table,
			 const struct kills *kills, double now)
{
	for (size_t i = leaks->count; i-- > 0;) {
		struct budget *budget = &leaks->budgets[i];
		const struct limited_cgroup *cgroup;

		if (now - budget->read_at <= (budget->trend.holds ? 0 : FORGOTTEN_SECONDS))
			continue;
		cgroup = process_table__cgroup(table, CONTROLLER_MEMORY, budget->cgroup);
		if (cgroup && cgroup->use.limit) {
			read_cgroup(leaks, cgroup, kills, now);
		} else {
			trend__release(&budget->trend);
			*budget = leaks->budgets[--leaks->count];
		}
	}
}

static bool is_within(const struct process_table *table, uint64_t inner, uint64_t outer)
{
	const struct limited_cgroup *cgroup =
		process_table__cgroup(table, CONTROLLER_MEMORY, inner);

	while (cgroup && cgroup->use.cgroup != outer)
		cgroup = cgroup->parent;
	return cgroup || !outer;
}

/* A container's leak is also its pod's and the host's, and is named where it ends first. */
static bool is_named_elsewhere(const struct leaks *leaks, const struct process_table *table,
			       const struct budget *budget)
{
	const struct growth *own = &budget->trend.growth;

	for (size_t i = 0; i < leaks->count; i++) {
		const struct budget *other = &leaks->budgets[i];

		if (other != budget && other->trend.holds &&
		    other->trend.growth.per_second >= own->per_second / 2 &&
		    other->trend.growth.seconds_left <= 2 * own->seconds_left + 1 &&
		    is_within(table, other->cgroup, budget->cgroup))
			return true;
	}
	return false;
}

static void report(const struct leaks *leaks, const struct budget *budget,
		   struct process_table *table, struct sample *sample)
{
	const struct growth *growth = &budget->trend.growth;
	struct growers growers = { .cgroup = budget->cgroup, .now = table->now };
	double page = getpagesize();
	int place;

	if (!budget->trend.holds || is_named_elsewhere(leaks, table, budget))
		return;
	place = memory_place(table->names, sample, budget->cgroup);
	while (growers.average + 1 < MEMORY_AVERAGES &&
	       MEMORY_AVERAGE_SECONDS(growers.average + 1) <= growth->seconds)
		growers.average++;
	growers__blame(&growers, table, sample, ACCOUNT_memory_growth, place);
	sample__note_worst(sample, place, FEATURE_memory_growth, growth->per_second * page);
	sample__note(sample, place, FEATURE_memory_limit, budget->limit * page);
	sample__note(sample, place, FEATURE_memory_room,
		     growth->seconds_left * growth->per_second * page);
}

void leaks__judge(struct leaks *leaks, struct process_table *table, const struct kills *kills,
		  double host_used, double host_total, struct sample *sample, double now)
{
	const struct limited_cgroup *cgroup;

	/* Until then, the sums grow with each process that is found. */
	if (!table->is_whole)
		return;
	sample->features[FEATURE_memory_growth] = 0;
	SLIST_FOREACH(cgroup, &table->changed_cgroups, change)
		if (cgroup->controller == CONTROLLER_MEMORY)
			read_cgroup(leaks, cgroup, kills, now);
	review_quiet(leaks, table, kills, now);
	leaks->host.used = host_used;
	leaks->host.limit = host_total;
	if (isnan(host_used))
		trend__release(&leaks->host.trend);
	else
		take_reading(&leaks->host, kills, table->private_pages, now);
	for (size_t i = 0; i < leaks->count; i++)
		report(leaks, &leaks->budgets[i], table, sample);
	report(leaks, &leaks->host, table, sample);
}

void leaks__release(struct leaks *leaks)
{
	for (size_t i = 0; i < leaks->count; i++)
		trend__release(&leaks->budgets[i].trend);
	trend__release(&leaks->host.trend);
	free(leaks->budgets);
}
