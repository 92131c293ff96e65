#include "agent/verdict/findings.h"

#include <math.h>
#include <string.h>

#include "agent/verdict/describe/describe.h"
#include "agent/verdict/parties.h"

static const struct fault_info site_label = { .describe = describe_by_evidence };

static struct scene set_scene(const struct finding *finding, const struct fault_info *info,
			      const struct sample *sample)
{
	struct scene scene = { sample, NO_PLACE, info->inputs[0].feature };

	for (size_t i = finding->evidence_count; i-- > 0;) {
		int feature = feature_find(finding->evidence[i].feature);

		if (feature < 0)
			continue;
		scene.lead = FEATURE_MEASURED(feature);
		if (sample->worst_places[scene.lead] != NO_PLACE &&
		    sample->features[scene.lead] > 0)
			scene.place = sample->worst_places[scene.lead];
	}
	if (info->locate)
		scene.place = info->locate(sample, scene.place);
	return scene;
}

static size_t rank_first_charged(const struct scene *scene, const enum account accounts[2],
				 struct party *parties)
{
	size_t count = 0;

	for (int i = 0; i < 2 && !count && accounts[i] != ACCOUNT_NONE; i++)
		count = parties_rank(scene->sample, accounts[i], scene->place, parties);
	return count;
}

void finding__complete(struct finding *finding, const struct sample *sample,
		       const struct finding *earlier)
{
	const struct fault_info *info =
		finding->fault < 0 ? &site_label : &fault_infos[finding->fault];
	struct scene scene = set_scene(finding, info, sample);

	if (scene.place == NO_PLACE)
		snprintf(finding->where, sizeof(finding->where), "host");
	else
		snprintf(finding->where, sizeof(finding->where), "%s %s",
			 place_kind_name(sample->places[scene.place].kind),
			 sample->places[scene.place].name);
	finding->caused_by = -1;
	finding->culprit_count = rank_first_charged(&scene, info->culprits, finding->culprits);
	finding->victim_count = rank_first_charged(&scene, info->victims, finding->victims);
	if (earlier && !strcmp(earlier->where, finding->where)) {
		finding->culprit_count = parties_blend(finding->culprits, finding->culprit_count,
						       earlier->culprits, earlier->culprit_count);
		finding->victim_count = parties_blend(finding->victims, finding->victim_count,
						      earlier->victims, earlier->victim_count);
	}
	info->describe(&scene, finding);
}

static bool among(const struct party *party, const struct party *parties, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!strcmp(party->comm, parties[i].comm))
			return true;
	return false;
}

/* Two faults that could be linked are, only if the same workload is behind both. */
static bool drives(const struct finding *cause, const struct finding *effect)
{
	const struct party *culprit = &effect->culprits[0];

	if (cause->fault < 0 || effect->fault < 0 || !effect->culprit_count ||
	    !(fault_infos[effect->fault].driven_by >> cause->fault & 1))
		return false;
	if (cause->fault == FAULT_PAGE_OUT && !strncmp(culprit->comm, "kswapd", strlen("kswapd")))
		return true;
	return among(culprit, cause->culprits, cause->culprit_count) ||
	       among(culprit, cause->victims, cause->victim_count);
}

void verdict__link_causes(struct verdict *verdict)
{
	struct finding *end = verdict->findings + verdict->finding_count;

	for (struct finding *effect = verdict->findings; effect < end; effect++) {
		for (const struct finding *cause = verdict->findings;
		     cause < end && effect->caused_by < 0; cause++) {
			size_t length = strlen(effect->summary);

			if (!length || !drives(cause, effect))
				continue;
			effect->caused_by = cause->fault;
			/* In place of the full stop. */
			snprintf(effect->summary + length - 1, sizeof(effect->summary) - length + 1,
				 "; this is caused by %s.", fault_infos[cause->fault].name);
		}
	}
}

/* A finding is as urgent as the worst that it can drive, so a cause never follows its effect. */
static enum severity urgency(const struct verdict *verdict, const struct finding *finding)
{
	enum severity highest = finding->severity;

	for (size_t i = 0; finding->fault >= 0 && i < verdict->finding_count; i++) {
		const struct finding *other = &verdict->findings[i];
		bool may_follow = other->fault >= 0 && !other->culprit_count &&
				  fault_infos[other->fault].driven_by >> finding->fault & 1;

		if (other->caused_by == finding->fault || may_follow) {
			enum severity effect = urgency(verdict, other);

			highest = effect > highest ? effect : highest;
		}
	}
	return highest;
}

void verdict__order(struct verdict *verdict)
{
	struct finding *findings = verdict->findings;
	int ranks[FINDINGS_MAX];

	for (size_t i = 0; i < verdict->finding_count; i++)
		ranks[i] = (SEVERITY_HIGH - urgency(verdict, &findings[i])) * (FAULT_COUNT + 1) +
			   findings[i].fault;
	for (size_t i = 0; i < verdict->finding_count; i++) {
		struct finding displaced;
		size_t first = i;

		for (size_t j = i + 1; j < verdict->finding_count; j++)
			if (ranks[j] < ranks[first])
				first = j;
		if (first == i)
			continue;
		displaced = findings[i];
		findings[i] = findings[first];
		findings[first] = displaced;
		ranks[first] = ranks[i];
	}
}
