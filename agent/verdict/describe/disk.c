#include <math.h>
#include <string.h>

#include "agent/verdict/describe/describe.h"

/* In milliseconds that queueing adds to a request. */
#define DELAY_MEDIUM 1
#define DELAY_HIGH 10
/* A queue this long multiplies the time of every request, even on a fast device. */
#define QUEUED_MEDIUM 8
#define QUEUED_HIGH 64
#define FULL_MEDIUM 0.95
#define FULL_HIGH 0.99
/* A filesystem that will be full this soon is as urgent as one that is. */
#define FULL_SOON_SECONDS 600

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

int locate_disk_read(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_read_delay);
}

int locate_disk_write(const struct sample *sample, int place)
{
	(void)place;
	return locate_queue(sample, FEATURE_disk_write_delay);
}

/* Blocks and inodes may be scarcest on different mounts. */
int locate_disk_full(const struct sample *sample, int place)
{
	bool inodes =
		sample->features[FEATURE_fs_inodes_used] > sample->features[FEATURE_fs_space_used];

	(void)place;
	return sample->worst_places[inodes ? FEATURE_fs_inodes_used : FEATURE_fs_space_used];
}

static void describe_queue(const struct scene *scene, struct finding *finding,
			   const struct queue_words *words)
{
	float queued = scene__value(scene, words->queued),
	      stall = scene__value(scene, words->stall);
	float delay = scene__value(scene, words->delay);
	enum severity by_delay = severity_of(delay, DELAY_MEDIUM, DELAY_HIGH);
	enum severity by_length = severity_of(queued * stall, QUEUED_MEDIUM, QUEUED_HIGH);
	const char *device = scene__name(scene, "the worst device");

	finding->severity = by_delay > by_length ? by_delay : by_length;
	if (scene->place != NO_PLACE && stall > 0 &&
	    scene__value(scene, FEATURE_disk_operations) == 0) {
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

void describe_disk_read(const struct scene *scene, struct finding *finding)
{
	static const struct queue_words words = { "reads", FEATURE_disk_read_queued,
						  FEATURE_disk_read_stall, FEATURE_disk_read_delay,
						  "cache what it reads, or use faster storage" };

	describe_queue(scene, finding, &words);
}

void describe_disk_write(const struct scene *scene, struct finding *finding)
{
	static const struct queue_words words = {
		"writes and flushes", FEATURE_disk_write_queued, FEATURE_disk_write_stall,
		FEATURE_disk_write_delay, "batch its syncs, or give it a device of its own"
	};

	describe_queue(scene, finding, &words);
}

void describe_io_throttle(const struct scene *scene, struct finding *finding)
{
	float share = scene__value(scene, FEATURE_io_throttled_worst);

	finding->severity = severity_of(share, 0.2, 0.5);
	SUMMARISE(finding, "Its I/O limit held %s back %s of the time.",
		  scene->place == NO_PLACE ? "a cgroup" : finding->where,
		  WITH_UNIT(share, "share"));
	ADVISE(finding,
	       "raise the limit of %s (io.max, or blkio.throttle.* on v1), or make %s do less I/O",
	       scene__name(scene, "the cgroup"), finding__culprit(finding, "it"));
}

static void describe_lack_of_space(const struct scene *scene, struct finding *finding)
{
	float used = scene__value(scene, FEATURE_fs_space_used);
	float left = scene__value(scene, FEATURE_fs_space_free);
	float rate = scene__value(scene, FEATURE_fs_fill_rate);
	char trend[80] = "";

	finding->severity = severity_of(used, FULL_MEDIUM, FULL_HIGH);
	if (left > 0 && rate > 0 && left / rate < FULL_SOON_SECONDS) {
		finding->severity += finding->severity < SEVERITY_HIGH;
		snprintf(trend, sizeof(trend), ", which lasts %s at this rate",
			 WITH_UNIT(left / rate, "s"));
	}
	SUMMARISE(finding, "%s is %s full, with %s left%s.", scene__name(scene, "A filesystem"),
		  WITH_UNIT(used, "share"), WITH_UNIT(left, "B"), trend);
	ADVISE(finding,
	       "find what takes the space (du -x; lsof +L1 for deleted files), then remove it or "
	       "grow %s",
	       scene__name(scene, "the filesystem"));
}

void describe_disk_full(const struct scene *scene, struct finding *finding)
{
	float inodes = sample__reading(scene->sample, scene->place, FEATURE_fs_inodes_used);

	if (scene->place == NO_PLACE)
		inodes = scene->sample->features[FEATURE_fs_inodes_used];
	if (isnan(inodes) || inodes <= scene__value(scene, FEATURE_fs_space_used)) {
		describe_lack_of_space(scene, finding);
		return;
	}
	finding->severity = severity_of(inodes, FULL_MEDIUM, FULL_HIGH);
	SUMMARISE(finding, "%s has used %s of its inodes, and can soon make no more files.",
		  scene__name(scene, "A filesystem"), WITH_UNIT(inodes, "share"));
	ADVISE(finding,
	       "find the directory with the most files on %s (du -x --inodes), and thin it out",
	       scene__name(scene, "it"));
}
