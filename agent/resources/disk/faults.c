#include <math.h>
#include <string.h>

#include "agent/core/findings/wording.h"

/* In milliseconds that queueing adds to a request. */
#define DELAY_MEDIUM 1
#define DELAY_HIGH 10
/* A queue this long multiplies the time of every request, even on a fast device. */
#define QUEUED_MEDIUM 8
#define QUEUED_HIGH 64

struct queue_words {
	const char *requests;
	enum feature queued, stall, delay;
	const char *remedy;
};

/* A loop device's queue shows again on the disk below it, where its owners are not known. */
static int locate_queue(const struct sample *sample, enum feature delay)
{
	float worst = sample->features[delay], highest = worst / 2;
	int place = worst > 0 ? sample->worst_places[delay] : NO_PLACE;

	for (size_t i = 0; i < sample->reading_count; i++) {
		const struct reading *reading = &sample->readings[i];

		if (reading->feature == (int)delay && reading->value > highest &&
		    !strncmp(sample->places[reading->place].name, "loop", strlen("loop"))) {
			highest = reading->value;
			place = reading->place;
		}
	}
	return place;
}

static int locate_disk_read(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_read_delay);
}

static int locate_disk_write(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_write_delay);
}

static void describe_queue(const struct location *location, struct finding *finding,
			   const struct queue_words *words)
{
	float queued = location__value(location, words->queued),
	      stall = location__value(location, words->stall);
	float delay = location__value(location, words->delay);
	enum severity by_delay = severity_of(delay, DELAY_MEDIUM, DELAY_HIGH);
	enum severity by_length = severity_of(queued * stall, QUEUED_MEDIUM, QUEUED_HIGH);
	const char *device = location__name(location, "the worst device");

	finding->severity = by_delay > by_length ? by_delay : by_length;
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
	SUMMARISE(finding, "On %s, %s queued %s of the time: %.1f on average, each for %s.", device,
		  words->requests, WITH_UNIT(stall, "share"), queued,
		  WITH_UNIT(stall > 0 ? delay / stall : 0, "ms"));
	ADVISE(finding, "limit the I/O of %s (io.max, or fewer parallel jobs), %s",
	       finding__culprit(finding, "the heaviest user"), words->remedy);
}

static void describe_disk_read(const struct location *location, struct finding *finding)
{
	static const struct queue_words words = { "reads", FEATURE_disk_read_queued,
						  FEATURE_disk_read_stall, FEATURE_disk_read_delay,
						  "cache what it reads, or use faster storage" };

	describe_queue(location, finding, &words);
}

static void describe_disk_write(const struct location *location, struct finding *finding)
{
	static const struct queue_words words = {
		"writes and flushes", FEATURE_disk_write_queued, FEATURE_disk_write_stall,
		FEATURE_disk_write_delay, "batch its syncs, or give it a device of its own"
	};

	describe_queue(location, finding, &words);
}

static void describe_io_throttle(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_io_throttled_worst);

	finding->severity = severity_of(share, 0.2, 0.5);
	SUMMARISE(finding, "Its I/O limit held %s back %s of the time.",
		  location->place == NO_PLACE ? "a cgroup" : finding->where,
		  WITH_UNIT(share, "share"));
	ADVISE(finding,
	       "raise the limit of %s (io.max, or blkio.throttle.* on v1), or make %s do less I/O",
	       location__name(location, "the cgroup"), finding__culprit(finding, "it"));
}

const struct fault_info disk_read_fault = {
	.name = "disk_read",
	.meaning = "reads queue at a device",
	.resource = RESOURCE_disk,
	.kind = KIND_QUEUE,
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
	.inputs = { MORE(disk_write_delay), MORE(disk_write_stall), MORE(disk_write_queued) },
	.culprits = { ACCOUNT_disk_write_use },
	.victims = { ACCOUNT_disk_write_wait },
	.causes = { "page_out", "cache_write" },
	.locate = locate_disk_write,
	.describe = describe_disk_write,
};

const struct fault_info io_throttle_fault = {
	.name = "io_throttle",
	.meaning = "a cgroup is held back by its I/O limit",
	.resource = RESOURCE_disk,
	.kind = KIND_SHORTAGE,
	.inputs = { MORE(io_throttled_worst) },
	.culprits = { ACCOUNT_io_limit_use, ACCOUNT_io_limit_wait },
	.victims = { ACCOUNT_io_limit_wait },
	.per_place = true,
	.describe = describe_io_throttle,
};
