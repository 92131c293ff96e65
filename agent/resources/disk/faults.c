#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "agent/core/findings/wording.h"
#include "util/array.h"

/* In milliseconds that queueing adds to a request. */
#define DELAY_MEDIUM 1
#define DELAY_HIGH 10
/* A queue this long multiplies the time of every request, even on a fast device. */
#define QUEUED_MEDIUM 8
#define QUEUED_HIGH 64
/* In the share of its time that a bystander loses to the queue. */
#define LOST_MEDIUM 0.15
#define LOST_HIGH 0.4
/* About so many requests are in service beside those that queue. */
#define IN_SERVICE 2
/* Queueing that adds this many times the usual time is felt, however fast the device. */
#define TIMES_USUAL 3
#define JOURNAL_THREAD "jbd2/"

struct queue_words {
	const char *requests;
	enum feature queued, stall, delay;
	const char *usual; /* a tally */
	const char *remedy;
};

static bool carry_alike(const struct sample *sample, int one, int other, enum feature bytes)
{
	float ratio = sample__reading(sample, one, bytes) / sample__reading(sample, other, bytes);

	return ratio >= 0.5F && ratio <= 2;
}

/* A loop device's queue shows again on the disk below it, where its owners are not known. */
static int locate_queue(const struct sample *sample, enum feature delay, enum feature bytes)
{
	float worst = sample->features[delay], highest = 0;
	int below = worst > 0 ? sample->worst_places[delay] : NO_PLACE, place = below;

	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct reading *reading = &sample->readings[i];

		if (reading->feature == (int)delay && reading->value > highest &&
		    !strncmp(sample->places[reading->place].name, "loop", strlen("loop")) &&
		    (reading->value > worst / 2 ||
		     carry_alike(sample, reading->place, below, bytes))) {
			highest = reading->value;
			place = reading->place;
		}
	}
	return place;
}

static int locate_disk_read(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_read_delay, FEATURE_disk_read_bytes);
}

static int locate_disk_write(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_write_delay, FEATURE_disk_write_bytes);
}

static bool is_journal(const struct party *party, const struct finding *finding)
{
	(void)finding;
	return !strncmp(party->comm, JOURNAL_THREAD, strlen(JOURNAL_THREAD));
}

static bool is_first_culprit(const struct party *party, const struct finding *finding)
{
	return finding->culprit_count && party__same(party, finding->culprits);
}

/* Returns how many are left before them. */
static size_t move_to_end(struct party *parties, size_t count, const struct finding *finding,
			  bool (*picks)(const struct party *party, const struct finding *finding))
{
	size_t left = count;

	for (size_t i = count; i-- > 0;) {
		struct party party = parties[i];

		if (!picks(&party, finding))
			continue;
		memmove(&parties[i], &parties[i + 1], (--left - i) * sizeof(party));
		parties[left] = party;
	}
	return left;
}

/* A journal's thread works for the programs that sync. Who causes a queue is its last victim. */
static void order_parties(struct finding *finding)
{
	finding->culprit_count =
		move_to_end(finding->culprits, finding->culprit_count, finding, is_journal)
			?: finding->culprit_count;
	finding->victim_count =
		move_to_end(finding->victims, finding->victim_count, finding, is_journal)
			?: finding->victim_count;
	move_to_end(finding->victims, finding->victim_count, finding, is_first_culprit);
}

/* A writer can crowd reads out, and a reader writes, so a limit is for both. */
static void advise_on_queue(struct finding *finding, const char *device,
			    const struct queue_words *words)
{
	const char *culprit = finding__culprit(finding, "the heaviest user");
	const char *cgroup = finding->culprit_count ? finding->culprits[0].cgroup : "";

	if (finding->victim_count && is_first_culprit(finding->victims, finding))
		ADVISE(finding, "%s waits for its own %s on %s: %s", culprit, words->requests,
		       device, words->remedy);
	else if (cgroup_unit(cgroup))
		ADVISE(finding,
		       "limit the I/O of %s (systemctl set-property %s 'IOReadBandwidthMax=/dev/%s "
		       "RATE' 'IOWriteBandwidthMax=/dev/%s RATE', or fewer parallel jobs), %s",
		       culprit, SHELL_WORD(cgroup_unit(cgroup)), device, device, words->remedy);
	else if (strlen(cgroup) > strlen("/"))
		ADVISE(finding,
		       "limit the I/O of %s on %s (io.max of %s, or fewer parallel jobs), %s",
		       culprit, device, cgroup, words->remedy);
	else
		ADVISE(finding,
		       "limit the I/O of %s on %s (a cgroup with io.max, or fewer parallel jobs), "
		       "%s",
		       culprit, device, words->remedy);
}

/* The most that a process of any victim but the first culprit waits for its requests. */
static float bystanders_wait(const struct finding *finding)
{
	float most = 0;

	for (const struct party *each = finding->victims;
	     each < finding->victims + finding->victim_count; each++)
		if (finding->culprit_count && !is_first_culprit(each, finding))
			most = fmaxf(most, each->stalled / fmaxf(each->processes, 1));
	return fminf(most, 1);
}

/* One process that queues behind itself has asked for that. */
static bool several_wait(const struct finding *finding)
{
	return finding->victim_count > 1 ||
	       (finding->victim_count && finding->victims[0].processes > 1);
}

/* `usual` is what a request takes without a queue, in ms; NaN if that is not known. */
static enum severity severity_of_queue(const struct finding *finding, float queued, float stall,
				       float delay, float usual)
{
	enum severity severities[] = {
		severity_of(delay, DELAY_MEDIUM, DELAY_HIGH),
		severity_of(queued * stall, QUEUED_MEDIUM, QUEUED_HIGH),
		severity_of(bystanders_wait(finding) * queued / (queued + IN_SERVICE), LOST_MEDIUM,
			    LOST_HIGH),
		several_wait(finding) && stall >= LOST_MEDIUM && delay >= TIMES_USUAL * usual * stall
			? SEVERITY_MEDIUM
			: SEVERITY_LOW,
	}, highest = SEVERITY_LOW;

	for (size_t i = 0; i < ARRAY_SIZE(severities); i++)
		highest = MAX(highest, severities[i]);
	return highest;
}

static void describe_queue(const struct location *location, struct finding *finding,
			   const struct queue_words *words)
{
	float queued = location__value(location, words->queued),
	      stall = location__value(location, words->stall);
	float delay = location__value(location, words->delay);
	const struct tally *tally = location__tally(location, words->usual);
	float usual = tally ? tally->count * 1e-6F : NAN;
	char against[64] = "";
	const char *device = location__name(location, "the worst device");

	order_parties(finding);
	finding->severity = severity_of_queue(finding, queued, stall, delay, usual);
	if (sample__reading(location->sample, location->place, FEATURE_disk_slowdown) >= 0)
		finding->caused_by = FAULT_disk_slow;
	if (location->place != NO_PLACE && stall > 0 &&
	    location__value(location, FEATURE_disk_operations) == 0) {
		SUMMARISE(finding, "%s has completed nothing for %s; %s hang there (%.0f).", device,
			  WITH_UNIT(delay, "ms"), words->requests, queued);
		ADVISE(finding,
		       "look for resets and timeouts of %s in dmesg, and check its path to storage",
		       device);
		return;
	}
	if (tally)
		snprintf(against, sizeof(against), ", where one usually takes %s in all",
			 WITH_UNIT(usual, "ms"));
	SUMMARISE(finding, "On %s, %s queued %s of the time: %.1f on average, each for %s%s.",
		  device, words->requests, WITH_UNIT(stall, "share"), queued,
		  WITH_UNIT(stall > 0 ? delay / stall : 0, "ms"), against);
	advise_on_queue(finding, device, words);
}

static void describe_disk_read(const struct location *location, struct finding *finding)
{
	static const struct queue_words words = { "reads",
						  FEATURE_disk_read_queued,
						  FEATURE_disk_read_stall,
						  FEATURE_disk_read_delay,
						  "disk_usual_read_ns",
						  "cache what it reads, or use faster storage" };

	describe_queue(location, finding, &words);
}

static void describe_disk_write(const struct location *location, struct finding *finding)
{
	static const struct queue_words words = {
		"writes and flushes",	  FEATURE_disk_write_queued,
		FEATURE_disk_write_stall, FEATURE_disk_write_delay,
		"disk_usual_write_ns",	  "batch its syncs, or give it a device of its own",
	};

	describe_queue(location, finding, &words);
}

/* Such as ", now 50 reads a second on sda"; empty in a replay. */
static void describe_limits(const struct location *location, char *text, size_t size)
{
	const struct tally *device = location__tally(location, "io_limit_device");
	const struct sample *sample = location->sample;
	size_t length = 0;

	*text = '\0';
	for (size_t i = 0; device && i < sample->tally_count && length < size; i++)
		if (sample->tallies[i].place == location->place &&
		    !strcmp(sample->tallies[i].name, "io_limit"))
			length += snprintf(text + length, size - length, "%s %s",
					   length ? " and" : ", now", sample->tallies[i].label);
	if (length && length < size)
		snprintf(text + length, size - length, " on %s", device->label);
}

/* The top byte of a cgroup's key is its hierarchy, which is 0 for v2. */
static const char *limit_file(const struct location *location)
{
	if (location->place == NO_PLACE)
		return "io.max, or blkio.throttle.* on v1";
	return location->sample->places[location->place].key >> 56 ? "blkio.throttle.*" : "io.max";
}

static void describe_io_throttle(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_io_throttled_worst);
	char limits[160];

	describe_limits(location, limits, sizeof(limits));
	finding->severity = finding__severity_of_throttle(finding, share);
	SUMMARISE(finding, "Its I/O limit held %s back %s of the time.",
		  location->place == NO_PLACE ? "a cgroup" : finding->where,
		  WITH_UNIT(share, "share"));
	ADVISE(finding, "raise the limit of %s (%s)%s, or make %s do less I/O",
	       location__name(location, "the cgroup"), limit_file(location), limits,
	       finding__culprit(finding, "it"));
}

const struct fault_info disk_read_fault = {
	.name = "disk_read",
	.meaning = "reads queue at a device",
	.resource = RESOURCE_disk,
	.kind = KIND_QUEUE,
	.traced = true,
	.inputs = { MORE(disk_read_delay), MORE(disk_read_stall), MORE(disk_read_queued) },
	.culprits = { ACCOUNT_disk_read_use },
	.victims = { ACCOUNT_disk_read_wait },
	.causes = { "page_in", "cache_thrash", "cache_read" },
	.locate = locate_disk_read,
	.describe = describe_disk_read,
};

const struct fault_info disk_write_fault = {
	.name = "disk_write",
	.meaning = "writes or flushes queue at a device",
	.resource = RESOURCE_disk,
	.kind = KIND_QUEUE,
	.traced = true,
	.inputs = { MORE(disk_write_delay), MORE(disk_write_stall), MORE(disk_write_queued) },
	.culprits = { ACCOUNT_disk_write_use },
	.victims = { ACCOUNT_disk_write_wait },
	.causes = { "page_out", "cache_write" },
	/* Each commit wakes all who waited for it at once. */
	.effects = { "runqueue" },
	.locate = locate_disk_write,
	.describe = describe_disk_write,
};

const struct fault_info io_throttle_fault = {
	.name = "io_throttle",
	.meaning = "a cgroup is held back by its I/O limit",
	.resource = RESOURCE_disk,
	.kind = KIND_SHORTAGE,
	.traced = true,
	.inputs = { MORE(io_throttled_worst) },
	.culprits = { ACCOUNT_io_limit_use, ACCOUNT_io_limit_wait },
	.victims = { ACCOUNT_io_limit_wait },
	.per_place = true,
	.describe = describe_io_throttle,
};
