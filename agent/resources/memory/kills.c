#include "agent/resources/memory/kills.h"

#include <math.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/resources/memory/growers.h"

/* As long as an incident may wait for its next event. */
#define LOOP_SECONDS 600
/* The memory was taken by those who have most recently grown by this share of the limit. */
#define TELLING_GROWTH 0.15
/* If nobody has grown even by this much for hours, it is those who hold it. */
#define SMALLEST_GROWTH 0.05

/* The kills of this sample under one limit. */
struct shortage {
	const struct oom_kill *kills[OOM_KILLS_MAX];
	size_t count, unnamed;
};

double kills__latest(const struct kills *kills, uint64_t cgroup, double now)
{
	for (const struct kill_loop *loop = kills->loops; loop < kills->loops + KILL_LOOPS_MAX;
	     loop++)
		if (loop->count && loop->cgroup == cgroup && now - loop->last_at <= LOOP_SECONDS)
			return loop->last_at;
	return NAN;
}

static struct kill_loop *loop_at(struct kills *kills, const char *name, double now)
{
	uint32_t hash = crc32(0, (const Bytef *)name, strlen(name));
	struct kill_loop *oldest = kills->loops;

	for (struct kill_loop *loop = oldest; loop < kills->loops + KILL_LOOPS_MAX; loop++) {
		if (loop->count && loop->name_hash == hash && now - loop->last_at <= LOOP_SECONDS)
			return loop;
		if (loop->last_at < oldest->last_at)
			oldest = loop;
	}
	*oldest = (struct kill_loop){ .name_hash = hash };
	return oldest;
}

static void blame_growers(const struct kills *kills, const struct shortage *shortage,
			  struct process_table *table, const struct blame *blame,
			  double limit_bytes)
{
	const struct process_use *known[2 * OOM_KILLS_MAX];
	struct growers growers = { shortage->kills[0]->cgroup,
				   0,
				   table->now,
				   known,
				   0,
				   shortage->kills[shortage->count - 1]->time_ns };
	double grown;

	for (size_t i = 0; i < shortage->count; i++) {
		const struct oom_kill *kill = shortage->kills[i];

		known[growers.known_count++] = &kill->victim;
		if (kill->trigger.who.pid &&
		    process_table__recall(table, &kill->trigger, kills->names))
			known[growers.known_count++] = &kill->trigger;
	}
	while ((grown = growers__total(&growers, table) * getpagesize() / limit_bytes) <
		       TELLING_GROWTH &&
	       growers.average + 1 < MEMORY_AVERAGES)
		growers.average++;
	if (grown < SMALLEST_GROWTH)
		growers.average = -1;
	growers__blame(&growers, table, blame->sample, ACCOUNT_memory_taken, blame->place);
}

static void report(struct kills *kills, const struct shortage *shortage,
		   struct process_table *table, struct sample *sample, double now)
{
	const struct oom_kill *first = shortage->kills[0];
	struct blame blame = { .sample = sample,
			       .account = ACCOUNT_memory_killed,
			       .place = memory_place(kills->names, sample, first->cgroup) };
	double limit =
		first->cgroup ? (double)first->limit_pages * getpagesize() : kills->host_bytes;
	double held = 0;
	struct kill_loop *loop;

	if (blame.place == NO_PLACE)
		return;
	loop = loop_at(kills, sample->places[blame.place].name, now);
	loop->cgroup = first->cgroup;
	loop->count += shortage->count + shortage->unnamed;
	loop->last_at = now;
	for (size_t i = 0; i < shortage->count; i++) {
		const struct process_use *victim = &shortage->kills[i]->victim;

		process_table__recall(table, victim, kills->names);
		held = fmax(held, victim->anonymous_pages);
	}
	/* As they were when they died. A small one must not drop out of the list. */
	for (size_t i = 0; i < shortage->count; i++) {
		struct process_entry victim = { .use = shortage->kills[i]->victim,
						.names = kills->names };

		process__charge(&victim, &blame, fmax(victim.use.anonymous_pages, 1 + held / 2));
	}
	blame_growers(kills, shortage, table, &blame, limit);
	sample__note_worst(sample, blame.place, FEATURE_oom_kills,
			   shortage->count + shortage->unnamed);
	sample__note_worst(sample, blame.place, FEATURE_oom_kills_in_row, loop->count);
	sample__note(sample, blame.place, FEATURE_memory_limit, limit);
}

void kills__drain(struct kills *kills, struct oom_log *log, struct process_table *table,
		  struct sample *sample, double now)
{
	uint64_t end = __atomic_load_n(&log->written, __ATOMIC_ACQUIRE);
	uint64_t unnamed = log->without_room - kills->without_room;
	bool reported[OOM_KILLS_MAX] = { false };

	sample->features[FEATURE_oom_kills] = sample->features[FEATURE_oom_kills_in_row] = 0;
	if (end == log->read)
		return;
	for (uint64_t i = log->read; i < end; i++) {
		uint64_t cgroup = log->kills[i % OOM_KILLS_MAX].cgroup;
		struct shortage shortage = { .count = 0 };

		if (reported[i % OOM_KILLS_MAX])
			continue;
		for (uint64_t j = i; j < end; j++) {
			if (log->kills[j % OOM_KILLS_MAX].cgroup != cgroup)
				continue;
			shortage.kills[shortage.count++] = &log->kills[j % OOM_KILLS_MAX];
			reported[j % OOM_KILLS_MAX] = true;
			/* So many at once are a whole cgroup's, and those without room came last.
			 */
			shortage.unnamed = j + 1 == end ? unnamed : 0;
		}
		report(kills, &shortage, table, sample, now);
	}
	sample->features[FEATURE_oom_kills] = end - log->read + unnamed;
	kills->without_room += unnamed;
	__atomic_store_n(&log->read, end, __ATOMIC_RELEASE);
}
