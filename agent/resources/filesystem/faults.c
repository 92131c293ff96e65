#include <math.h>

#include "agent/core/findings/wording.h"
#include "agent/resources/filesystem/probe.h"
#include "util/array.h"

#define FULL_MEDIUM 0.95
#define FULL_HIGH 0.99
/* With this much left, only growth makes a mount urgent. */
#define ROOM_FOR_LOW 50e9
#define ROOM_FOR_MEDIUM 10e9
#define SOON_SECONDS (12 * 3600)
#define VERY_SOON_SECONDS 1800
#define NEGLIGIBLE_EVIDENCE 0.01F
/* Below this share, the growth is as likely a copy that will end. */
#define FULL_ENOUGH_TO_URGE 0.75F

static const enum feature shares[] = { FEATURE_fs_space_used, FEATURE_fs_inodes_used,
				       FEATURE_fs_metadata_used };

static float disk_full_rule(const float *features)
{
	float fullest = fmaxf(features[FEATURE_fs_space_used], features[FEATURE_fs_inodes_used]);

	if (isnan(fullest))
		return NAN;
	return fmaxf(fullest, features[FEATURE_fs_metadata_used]) >= NEARLY_FULL ||
	       features[FEATURE_fs_time_left] > 0;
}

/* Unlike location__value(), never another mount's. */
static float own_value(const struct location *location, enum feature feature)
{
	return location->place == NO_PLACE
		       ? location->sample->features[feature]
		       : sample__reading(location->sample, location->place, feature);
}

static enum feature scarcest(const struct location *location)
{
	enum feature worst = FEATURE_fs_space_used;

	for (size_t i = 1; i < ARRAY_SIZE(shares); i++)
		if (own_value(location, shares[i]) > fmaxf(own_value(location, worst), 0))
			worst = shares[i];
	return worst;
}

static int locate_disk_full(const struct sample *sample, int place)
{
	(void)place;
	if (sample->features[FEATURE_fs_time_left] > 0)
		return sample->worst_places[FEATURE_fs_time_left];
	return sample->worst_places[scarcest(&(struct location){ sample, NO_PLACE })];
}

static enum severity severity_by_share(const struct location *location, enum feature share)
{
	enum severity severity = severity_of(own_value(location, share), FULL_MEDIUM, FULL_HIGH);
	float left =
		share == FEATURE_fs_space_used ? own_value(location, FEATURE_fs_space_free) : 0;

	/* What busy writers reserve of it is not in the share. */
	if (share == FEATURE_fs_metadata_used)
		return severity_of(own_value(location, share), NEARLY_FULL, FULL_MEDIUM);
	if (left >= ROOM_FOR_LOW)
		return SEVERITY_LOW;
	return left >= ROOM_FOR_MEDIUM && severity == SEVERITY_HIGH ? SEVERITY_MEDIUM : severity;
}

static enum severity severity_by_time(float seconds, float used)
{
	if (!(seconds <= SOON_SECONDS && used >= FULL_ENOUGH_TO_URGE))
		return SEVERITY_LOW;
	return seconds <= VERY_SOON_SECONDS ? SEVERITY_HIGH : SEVERITY_MEDIUM;
}

static void describe_space(const struct location *location, struct finding *finding,
			   const char *trend)
{
	const struct tally *deleted = location__tally(location, "fs_deleted_bytes");
	const struct tally *holder = location__tally(location, "fs_deleted_holder");
	const char *mount = location__name(location, "the filesystem");
	float used = own_value(location, FEATURE_fs_space_used);
	float left = own_value(location, FEATURE_fs_space_free);
	char held[200] = "";

	if (deleted && holder) {
		snprintf(held, sizeof(held),
			 "; %s is in files that are deleted but still open, most of all in %s",
			 WITH_UNIT(deleted->count, "B"), deleted->label);
		ADVISE(finding,
		       "make %s %d close or truncate its deleted files (lsof -a +L1 %s), or "
		       "restart it",
		       holder->label, (int)holder->count, SHELL_WORD(mount));
	} else if (*trend) {
		ADVISE(finding, "stop or slow %s unless it is about to finish, or make room on %s",
		       finding__culprit(finding, "the writer"), mount);
	} else {
		ADVISE(finding, "find what takes the space (du -x), then remove it or grow %s",
		       mount);
	}
	SUMMARISE(finding, "%s is %s full, with %s left%s%s.",
		  location__name(location, "A filesystem"), WITH_UNIT(used, "share"),
		  WITH_UNIT(left, "B"), trend, held);
}

static void describe_inodes(const struct location *location, struct finding *finding,
			    const char *trend)
{
	float used = own_value(location, FEATURE_fs_inodes_used);

	SUMMARISE(finding, "%s has used %s of its inodes, so %s is left for new files%s.",
		  location__name(location, "A filesystem"), WITH_UNIT(used, "share"),
		  WITH_UNIT(1 - used, "share"), trend);
	ADVISE(finding,
	       "find the directory with the most files on %s (du -x --inodes), and thin it out",
	       location__name(location, "it"));
}

static void describe_metadata(const struct location *location, struct finding *finding)
{
	SUMMARISE(finding,
		  "%s has used %s of its room for metadata, and btrfs can give it no more; writes "
		  "fail when that is gone, whatever df shows.",
		  location__name(location, "A filesystem"),
		  WITH_UNIT(own_value(location, FEATURE_fs_metadata_used), "share"));
	ADVISE(finding, "free some chunks: btrfs balance start -dusage=50 %s; or add a device",
	       SHELL_WORD(location__name(location, "MOUNT")));
}

/* The host's features may each be of another mount. */
static void keep_own_evidence(const struct location *location, struct finding *finding)
{
	size_t kept = 0;

	for (size_t i = 0; i < finding->evidence_count; i++) {
		finding->evidence[kept] = finding->evidence[i];
		finding->evidence[kept].value =
			own_value(location, feature_find(finding->evidence[i].feature));
		kept += finding->evidence[kept].value > (kept ? NEGLIGIBLE_EVIDENCE : 0);
	}
	finding->evidence_count = kept;
	for (size_t i = 0; i < kept; i++)
		finding->evidence[i].weight = 1.0F / kept;
}

/* What the forecast is of. A replay does not say. */
static enum feature growing(const struct location *location)
{
	if (location->place == NO_PLACE)
		return scarcest(location);
	return location__tally(location, "fs_inodes_left") ? FEATURE_fs_inodes_used
							   : FEATURE_fs_space_used;
}

static void describe_disk_full(const struct location *location, struct finding *finding)
{
	float seconds = own_value(location, FEATURE_fs_time_left) ?: NAN;
	enum severity by_share = severity_by_share(location, scarcest(location));
	enum severity by_time = severity_by_time(seconds, own_value(location, growing(location)));
	enum feature share =
		seconds > 0 && by_time >= by_share ? growing(location) : scarcest(location);
	char trend[80] = "";

	finding->seconds_left = seconds;
	finding->severity = fmax(by_share, by_time);
	keep_own_evidence(location, finding);
	if (seconds > 0 && share == growing(location))
		snprintf(trend, sizeof(trend), ", which lasts %s at this rate",
			 WITH_UNIT(seconds, "s"));
	if (share == FEATURE_fs_space_used)
		describe_space(location, finding, trend);
	else if (share == FEATURE_fs_inodes_used)
		describe_inodes(location, finding, trend);
	else
		describe_metadata(location, finding);
}

const struct fault_info disk_full_fault = {
	.name = "disk_full",
	.meaning = "a writable local filesystem is nearly out of room, or is about to be",
	.resource = RESOURCE_filesystem,
	.kind = KIND_SHORTAGE,
	.rule = disk_full_rule,
	.traced = true,
	.raised_at_once = true,
	.inputs = { { FEATURE_fs_time_left, -1 },
		    MORE(fs_space_used),
		    MORE(fs_inodes_used),
		    MORE(fs_metadata_used) },
	.culprits = { ACCOUNT_filesystem_use },
	.stalls_nothing = true,
	.per_place = true,
	.locate = locate_disk_full,
	.describe = describe_disk_full,
};
