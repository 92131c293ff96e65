#include "tools/cli/report/digest.h"

#include <stdlib.h>
#include <string.h>

#include "tools/cli/view/period.h"
#include "util/error.h"
#include "util/text.h"

/* An incident's charts start at least this long before it, and end half as long after. */
#define LEAD_SECONDS 60

/* When the roster is full, a newcomer takes the place of the smallest. */
static struct party *roster__place(struct roster *roster, const struct party *party)
{
	struct party *place = roster->parties;

	for (struct party *each = place; each < roster->parties + roster->count; each++) {
		if (party__same(each, party))
			return each;
		if (each->share < place->share)
			place = each;
	}
	if (roster->count < ROSTER_MAX)
		place = &roster->parties[roster->count++];
	*place = *party;
	place->share = place->stalled = 0;
	return place;
}

static void roster__add(struct roster *roster, const struct party *parties, size_t count,
			double seconds)
{
	roster->seconds += count ? seconds : 0;
	for (const struct party *party = parties; party < parties + count; party++) {
		struct party *total = roster__place(roster, party);

		total->pid = party->pid;
		total->share += party->share * seconds;
		total->stalled += party->stalled * seconds;
		if (party->processes > total->processes)
			total->processes = party->processes;
	}
}

static int by_share(const void *left, const void *right)
{
	const struct party *a = left, *b = right;

	return (a->share < b->share) - (a->share > b->share);
}

static size_t roster__rank(struct roster *roster, struct party ranked[PARTIES_MAX])
{
	size_t count = roster->count < PARTIES_MAX ? roster->count : PARTIES_MAX;

	qsort(roster->parties, roster->count, sizeof(*roster->parties), by_share);
	for (size_t i = 0; i < count; i++) {
		ranked[i] = roster->parties[i];
		ranked[i].share /= roster->seconds;
		ranked[i].stalled /= roster->seconds;
	}
	return count;
}

/* Severity first, then having somebody to name, then the model's confidence. */
static double gravity(const struct finding *finding)
{
	return 4.0 * LEVEL_OF(finding->severity) + (finding->culprit_count ? 2 : 0) +
	       finding->probability;
}

static void course__add(struct course *course, const struct finding *finding,
			const struct sample *sample, size_t number)
{
	double seconds = sample_length(sample);

	if (!course->episodes || gravity(finding) > gravity(&course->worst))
		course->worst = *finding;
	if (!course->episodes)
		course->start = sample->time - seconds;
	course->episodes += !course->episodes || course->last_sample + 1 != number;
	course->last_sample = number;
	course->end = sample->time;
	course->seconds += seconds;
	course->harm += seconds * LEVEL_OF(finding->severity);
	roster__add(&course->culprits, finding->culprits, finding->culprit_count, seconds);
	roster__add(&course->victims, finding->victims, finding->victim_count, seconds);
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++) {
		if (isfinite(sample->features[feature])) {
			course->sums[feature] += sample->features[feature];
			course->counts[feature]++;
		}
	}
}

static void add_to_focus(struct digest *digest, const struct record *record)
{
	const struct verdict *verdict = &record->verdict;
	const struct sample *sample = &record->sample;

	digest->samples++;
	digest->seconds += sample_length(sample);
	digest->faulty_seconds += verdict->finding_count ? sample_length(sample) : 0;
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		digest->peaks[feature] = fmaxf(digest->peaks[feature], sample->features[feature]);
	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		struct course *course = &digest->courses[fault];

		course->highest_probability =
			fmaxf(course->highest_probability, verdict->probabilities[fault]);
		course->unassessed_samples += !!isnan(verdict->probabilities[fault]);
		if (isnan(verdict->probabilities[fault]))
			text_copy(course->not_assessed, sizeof(course->not_assessed),
				  verdict->not_assessed[fault]);
	}
	for (size_t i = 0; i < verdict->finding_count; i++) {
		int track = strip__track(digest->strip, verdict->findings[i].name);

		if (track >= 0)
			course__add(&digest->courses[track], &verdict->findings[i], sample,
				    digest->samples);
	}
}

/* Count the metrics that each violation was attributed to, which the agent leaves as a remark. */
static void add_attributions(struct digest *digest, json_t *remarks)
{
	json_t *remark;
	const char *name;

	json_object_foreach(remarks, name, remark) {
		json_t *metrics = json_object_get(digest->attributions, name), *metric;
		size_t i;

		if (strcmp(json_text_at(remark, "state"), "violating") != 0)
			continue;
		if (!metrics)
			json_object_set_new(digest->attributions, name, metrics = json_object());
		json_array_foreach(json_object_get(remark, "attributed"), i, metric) {
			const char *feature = json_text_at(metric, "feature");
			json_t *seen =
				json_object_get(json_object_get(metrics, feature), "violations");

			json_object_set_new(metric, "violations",
					    json_integer(json_integer_value(seen) + 1));
			json_object_set(metrics, feature, metric);
		}
	}
}

static int add_record(void *context, const struct record *record)
{
	struct digest *digest = context;
	const struct sample *sample = &record->sample;
	bool focused = sample->time >= digest->focus.since && sample->time <= digest->focus.until;
	bool faulty = record->verdict.finding_count;

	/* A sample's time is its end, so the first one reaches back before the span. */
	if (!digest->started)
		digest->strip->since =
			fmin(digest->strip->since, sample->time - sample_length(sample));
	digest->started = true;
	strip__add(digest->strip, record);
	if (record->remarks)
		add_attributions(digest, record->remarks);
	if (focused)
		add_to_focus(digest, record);
	if (focused && (faulty || digest->incident))
		return histogram_set__add(&digest->troubled, sample);
	return faulty ? 0 : histogram_set__add(&digest->calm, sample);
}

static int by_importance(const void *left, const void *right)
{
	const struct course *a = *(const struct course *const *)left;
	const struct course *b = *(const struct course *const *)right;
	int effect = (a->worst.caused_by >= 0) - (b->worst.caused_by >= 0);

	return effect ? effect : (a->harm < b->harm) - (a->harm > b->harm);
}

static void conclude(struct digest *digest)
{
	for (size_t track = 0; track < TRACKS_MAX; track++) {
		struct course *course = &digest->courses[track];
		struct finding *worst = &course->worst;

		if (!course->episodes)
			continue;
		worst->culprit_count = roster__rank(&course->culprits, worst->culprits);
		worst->victim_count = roster__rank(&course->victims, worst->victims);
		digest->held[digest->held_count++] = course;
	}
	qsort(digest->held, digest->held_count, sizeof(*digest->held), by_importance);
}

static int gather(struct digest *digest, struct source *source, struct span span)
{
	int err = period_clamp(source, &span);

	if (err)
		return err;
	span.details = true;
	digest->strip = strip__new(span.since, span.until, REPORT_SLICES);
	if (!digest->strip)
		return -ENOMEM;
	err = source__scan(source, period_with_slack(span), add_record, digest);
	if (err)
		return err;
	if (!digest->samples)
		return error_set(ENODATA, "no samples in that period");
	if (!digest->incidents)
		digest->incidents = source__incidents(source, period_with_slack(span));
	conclude(digest);
	return digest->incidents ? 0 : -EIO;
}

/* Returns the span of the incident's charts. */
static struct span focus_on(struct digest *digest, const json_t *incident)
{
	struct span own = { json_number_at(incident, "start"), json_number_at(incident, "last"),
			    true };
	double lead = fmax(LEAD_SECONDS, (own.until - own.since) / 2);

	digest->incident = json_integer_value(json_object_get(incident, "id"));
	digest->incidents = json_pack("[o]", json_deep_copy(incident));
	digest->focus = period_with_slack(own);
	return (struct span){ own.since - lead, own.until + lead / 2, true };
}

struct digest *digest__read(struct source *source, struct span span, const json_t *incident)
{
	struct digest *digest = calloc(1, sizeof(*digest));

	if (!digest) {
		error_no_memory();
		return NULL;
	}
	text_copy(digest->host, sizeof(digest->host), source__host(source));
	digest->focus = ALL_TIME;
	digest->attributions = json_object();
	for (int feature = 0; feature < MEASURED_FEATURE_COUNT; feature++)
		digest->peaks[feature] = NAN;
	for (size_t track = 0; track < TRACKS_MAX; track++) {
		digest->courses[track].track = track;
		digest->courses[track].highest_probability = NAN;
	}
	if (!gather(digest, source, incident ? focus_on(digest, incident) : span))
		return digest;
	digest__free(digest);
	return NULL;
}

void digest__free(struct digest *digest)
{
	if (!digest)
		return;
	free(digest->strip);
	histogram_set__release(&digest->calm);
	histogram_set__release(&digest->troubled);
	json_decref(digest->incidents);
	json_decref(digest->attributions);
	free(digest);
}

static int ascending(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

/* The median, since the last moments before a verdict already belong to the fault. */
float digest__before(const struct digest *digest, const struct course *course, enum feature feature)
{
	double end = floor(strip__position(digest->strip, course->start));
	float means[REPORT_SLICES];
	size_t count = 0;

	for (int i = 0; i < REPORT_SLICES && i < end; i++)
		if (digest->strip->slices[i].counts[feature])
			means[count++] = slice__mean(&digest->strip->slices[i], feature);
	qsort(means, count, sizeof(*means), ascending);
	return count ? means[(count - 1) / 2] : NAN;
}

float course__mean(const struct course *course, enum feature feature)
{
	return course->counts[feature] ? course->sums[feature] / course->counts[feature] : NAN;
}

json_t *course__to_json(const struct course *course)
{
	json_t *fault = finding__to_json(&course->worst);

	json_object_update_new(fault, json_pack("{so so so sI}", "start", json_time(course->start),
						"end", json_time(course->end), "seconds",
						json_measure(course->seconds), "episodes",
						(json_int_t)course->episodes));
	return fault;
}
