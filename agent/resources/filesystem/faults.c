#include <math.h>

#include "agent/core/findings/wording.h"

#define FULL_MEDIUM 0.95
#define FULL_HIGH 0.99
/* A filesystem that will be full this soon is as urgent as one that is. */
#define FULL_SOON_SECONDS 600

/* Blocks and inodes may be scarcest on different mounts. */
static int locate_disk_full(const struct sample *sample, int place)
{
	bool inodes =
		sample->features[FEATURE_fs_inodes_used] > sample->features[FEATURE_fs_space_used];

	(void)place;
	return sample->worst_places[inodes ? FEATURE_fs_inodes_used : FEATURE_fs_space_used];
}

static void describe_lack_of_space(const struct location *location, struct finding *finding)
{
	float used = location__value(location, FEATURE_fs_space_used);
	float left = location__value(location, FEATURE_fs_space_free);
	float rate = location__value(location, FEATURE_fs_fill_rate);
	char trend[80] = "";

	finding->severity = severity_of(used, FULL_MEDIUM, FULL_HIGH);
	if (left > 0 && rate > 0 && left / rate < FULL_SOON_SECONDS) {
		finding->seconds_left = left / rate;
		finding->severity += finding->severity < SEVERITY_HIGH;
		snprintf(trend, sizeof(trend), ", which lasts %s at this rate",
			 WITH_UNIT(left / rate, "s"));
	}
	SUMMARISE(finding, "%s is %s full, with %s left%s.",
		  location__name(location, "A filesystem"), WITH_UNIT(used, "share"),
		  WITH_UNIT(left, "B"), trend);
	ADVISE(finding,
	       "find what takes the space (du -x; lsof +L1 for deleted files), then remove it or "
	       "grow %s",
	       location__name(location, "the filesystem"));
}

static void describe_disk_full(const struct location *location, struct finding *finding)
{
	float inodes = sample__reading(location->sample, location->place, FEATURE_fs_inodes_used);

	if (location->place == NO_PLACE)
		inodes = location->sample->features[FEATURE_fs_inodes_used];
	if (isnan(inodes) || inodes <= location__value(location, FEATURE_fs_space_used)) {
		describe_lack_of_space(location, finding);
		return;
	}
	finding->severity = severity_of(inodes, FULL_MEDIUM, FULL_HIGH);
	SUMMARISE(finding, "%s has used %s of its inodes, and can soon make no more files.",
		  location__name(location, "A filesystem"), WITH_UNIT(inodes, "share"));
	ADVISE(finding,
	       "find the directory with the most files on %s (du -x --inodes), and thin it out",
	       location__name(location, "it"));
}

const struct fault_info disk_full_fault = {
	.name = "disk_full",
	.meaning = "a writable local filesystem is nearly out of blocks or inodes",
	.resource = RESOURCE_filesystem,
	.kind = KIND_SHORTAGE,
	.inputs = { MORE(fs_space_used), MORE(fs_inodes_used) },
	.culprits = { ACCOUNT_filesystem_use },
	.stalls_nothing = true,
	.per_place = true,
	.locate = locate_disk_full,
	.describe = describe_disk_full,
};
