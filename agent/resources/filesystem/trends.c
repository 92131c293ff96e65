#include "agent/resources/filesystem/trends.h"

#include <stdlib.h>

#include "agent/core/forecast.h"

/*
 * A copy that will end looks like any growth. So a mount must be four fifths full, or else two
 * thirds full with about as much written as is left.
 */
#define FULL_ENOUGH 0.8
#define FULL_ENOUGH_IF_HALFWAY 0.66
#define HALFWAY_MARGIN 1.25
#define HORIZON_SECONDS (3 * 86400)

struct trend {
	uint32_t device;
	double measured_at;
	struct forecast space, inodes;
};

static bool is_surveyed(const struct survey *survey, uint32_t device)
{
	for (size_t i = 0; i < survey->count; i++)
		if (survey->mounts[i].device == device)
			return true;
	return false;
}

/* There is a slot for each mount of a survey. NULL without memory. */
static struct trend *trend_of(struct trends *trends, uint32_t device)
{
	struct trend **vacant = NULL;

	for (struct trend **each = trends->of; each < trends->of + SURVEY_MOUNTS; each++) {
		if (*each && (*each)->device == device)
			return *each;
		if (!*each)
			vacant = each;
	}
	if (!vacant || !(*vacant = calloc(1, sizeof(**vacant))))
		return NULL;
	(*vacant)->device = device;
	return *vacant;
}

/* 0 unless the growth is worth a finding. */
static double full_at(const struct forecast *forecast, double now, double taken, double left)
{
	double share = taken / (taken + left);
	struct growth growth;

	if (!(share >= FULL_ENOUGH_IF_HALFWAY) ||
	    !forecast__growth(forecast, taken + left, &growth))
		return 0;
	if ((share < FULL_ENOUGH && growth.seconds_left > HALFWAY_MARGIN * growth.seconds) ||
	    growth.seconds_left > HORIZON_SECONDS)
		return 0;
	return now + growth.seconds_left;
}

static void follow(struct trend *trend, struct mount_usage *mount)
{
	double now = mount->measured_at, space, inodes;

	if (now > trend->measured_at) {
		forecast__add(&trend->space, now, mount->bytes_used);
		forecast__add(&trend->inodes, now, mount->inodes_taken);
		trend->measured_at = now;
	}
	space = full_at(&trend->space, now, mount->bytes_used, mount->bytes_free);
	inodes = full_at(&trend->inodes, now, mount->inodes_taken, mount->inodes_free);
	mount->inodes_first = inodes && (!space || inodes < space);
	mount->full_at = mount->inodes_first ? inodes : space;
}

void trends__follow(struct trends *trends, struct survey *survey)
{
	for (struct trend **each = trends->of; each < trends->of + SURVEY_MOUNTS; each++) {
		if (*each && !is_surveyed(survey, (*each)->device)) {
			free(*each);
			*each = NULL;
		}
	}
	for (size_t i = 0; i < survey->count; i++) {
		struct trend *trend = trend_of(trends, survey->mounts[i].device);

		if (trend)
			follow(trend, &survey->mounts[i]);
	}
}

void trends__release(struct trends *trends)
{
	trends__follow(trends, &(struct survey){ 0 });
}
