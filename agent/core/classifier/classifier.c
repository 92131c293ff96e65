#include "agent/core/classifier/classifier.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "agent/core/classifier/debounce.h"
#include "agent/core/classifier/models.h"
#include "agent/core/classifier/places.h"
#include "agent/core/classifier/recurrence.h"
#include "agent/core/classifier/rules.h"
#include "agent/core/findings/findings.h"
#include "agent/core/record.h"
#include "util/error.h"
#include "util/text.h"

/* Something that can hold: one of our faults, or another label of a site's own model. */
struct suspect {
	const char *name;
	int fault; /* or -1 */
	struct head head;
	struct debounce debounce;
	struct recurrence recurrence;
	float probability; /* in this sample */
	bool by_rule;
	struct other_places others;
	/* Kept apart, so that a quiet sample touches little memory. */
	struct finding *latest;	   /* before a cause or a period is worded into it */
	struct finding *recurring; /* the last stall of a series that holds */
};

struct classifier {
	struct models models;
	struct trailing trailing;
	size_t suspect_count;
	struct suspect *suspects; /* `unknown` is the last, since it depends on the others */
	struct finding *findings;
	struct verdict *earlier; /* the last findings, with those of the other places */
};

static void add_suspect(struct classifier *classifier, const char *name, int fault,
			struct head head)
{
	struct finding *own = &classifier->findings[2 * classifier->suspect_count];

	classifier->suspects[classifier->suspect_count++] =
		(struct suspect){ name, fault, head, .latest = own, .recurring = own + 1 };
}

static int add_suspects(struct classifier *classifier)
{
	struct models *models = &classifier->models;
	size_t head_count = models->trees.scorer ? models->trees.scorer->head_count : 0;

	classifier->suspects = calloc(FAULT_COUNT + head_count, sizeof(*classifier->suspects));
	classifier->findings = calloc(FAULT_COUNT + head_count, 2 * sizeof(*classifier->findings));
	classifier->earlier = calloc(1, sizeof(*classifier->earlier));
	if (!classifier->suspects || !classifier->findings || !classifier->earlier)
		return error_no_memory();
	for (size_t head = 0; head < head_count; head++) {
		const char *name = models->trees.scorer->head_names[head];

		if (fault_find(name) < 0 && !label_is_healthy(name))
			add_suspect(classifier, name, -1, (struct head){ &models->trees, head });
	}
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (fault != FAULT_unknown)
			add_suspect(classifier, fault_infos[fault]->name, fault,
				    models->fault_heads[fault]);
	add_suspect(classifier, "unknown", FAULT_unknown, models->fault_heads[FAULT_unknown]);
	return 0;
}

struct classifier *classifier__open(const char *model_path)
{
	struct classifier *classifier = calloc(1, sizeof(*classifier));
	int err = classifier ? models__open(&classifier->models, model_path) : error_no_memory();

	if (!err)
		err = add_suspects(classifier);
	if (!err)
		return classifier;
	classifier__close(classifier);
	errno = -err;
	return NULL;
}

void classifier__close(struct classifier *classifier)
{
	if (!classifier)
		return;
	models__close(&classifier->models);
	free(classifier->suspects);
	free(classifier->findings);
	free(classifier->earlier);
	free(classifier);
}

bool classifier__needs_tracer(const struct classifier *classifier, enum resource_id id)
{
	return classifier->models.needs_tracer[id];
}

void classifier__reset(struct classifier *classifier)
{
	classifier->trailing.seen = classifier->earlier->finding_count = 0;
	models__reset(&classifier->models);
	for (size_t i = 0; i < classifier->suspect_count; i++) {
		classifier->suspects[i].debounce = (struct debounce){ 0 };
		classifier->suspects[i].recurrence = (struct recurrence){ 0 };
	}
}

static bool asks_the_tan(const struct suspect *suspect)
{
	return suspect->fault == FAULT_unknown && !suspect->head.trees;
}

/* What the faults so far account for. */
struct explained {
	float stall;   /* the highest probability of one that makes work stall */
	bool blocking; /* one holds that puts threads in state D */
};

static void judge(struct suspect *suspect, const struct sample *sample,
		  const struct verdict *verdict, const struct explained *explained)
{
	const struct fault_info *info = fault_info(suspect->fault);
	float ruling = info->rule ? info->rule(sample->features) : NAN;

	suspect->by_rule = suspect->fault == FAULT_unknown ? ruling == 1 && !explained->blocking
							   : info->rule != NULL;
	if (suspect->by_rule)
		suspect->probability = ruling;
	else if (asks_the_tan(suspect))
		suspect->probability = verdict->stall_probability * (1 - explained->stall);
	else
		suspect->probability = head__probability(suspect->head);
}

static void explain_with(struct explained *explained, const struct suspect *suspect, bool holds)
{
	const struct fault_info *info = fault_info(suspect->fault);
	enum subsystem subsystem = feature_infos[info->inputs[0].feature].subsystem;

	if (info->stalls_nothing)
		return;
	explained->stall = fmaxf(explained->stall, holds ? 1 : suspect->probability);
	explained->blocking |=
		holds && (subsystem == SUBSYSTEM_disk || subsystem == SUBSYSTEM_memory);
}

static const char *blind_spot_of(enum fault_id fault, const struct sample *sample)
{
	for (const struct fault_input *input = fault_infos[fault]->inputs; input->direction;
	     input++)
		if (sample->blind_spots[input->feature])
			return sample->blind_spots[input->feature];
	return NULL;
}

static const char *why_not_assessed(const struct suspect *suspect, const struct sample *sample)
{
	enum resource_id resource = fault_infos[suspect->fault]->resource;

	if (resource != NO_RESOURCE && *sample->failures[resource])
		return sample->failures[resource];
	if (blind_spot_of(suspect->fault, sample))
		return blind_spot_of(suspect->fault, sample);
	if (suspect->by_rule)
		return "nothing that its rule reads was measured";
	if (!suspect->head.trees && !asks_the_tan(suspect))
		return "the model was not trained on it";
	return "nothing that the model reads for it was measured";
}

static void draw_up(struct suspect *suspect, const struct sample *sample,
		    const struct verdict *verdict, struct finding *finding,
		    const struct verdict *earlier)
{
	finding->fault = suspect->fault;
	text_copy(finding->name, sizeof(finding->name), suspect->name);
	if (suspect->by_rule || suspect->probability < HOLDING_PROBABILITY) {
		finding->evidence_count = rule_evidence(suspect->fault, sample->features, false,
							finding->evidence, EVIDENCE_MAX);
	} else if (asks_the_tan(suspect)) {
		finding->evidence_count = fmin(verdict->attributed_count, EVIDENCE_MAX);
		memcpy(finding->evidence, verdict->attributed, sizeof(finding->evidence));
	} else {
		finding->evidence_count = head__evidence(suspect->head, finding->evidence);
	}
	finding__complete(finding, sample, NO_PLACE, earlier);
}

static bool debounced(struct suspect *suspect, float probability, const struct sample *sample)
{
	const struct fault_info *info = fault_info(suspect->fault);
	float seconds = sample->features[FEATURE_sample_length];

	if (info->is_event)
		return debounce__happened(&suspect->debounce, probability);
	if (info->raised_at_once)
		debounce__hasten(&suspect->debounce, probability);
	suspect->debounce.started |= info->comes_in_bursts;
	/* The tracer is about to look, so no estimate raises the fault alone, however long. */
	if (info->traced && sample->tracers[info->resource].during == TRACER_READY) {
		suspect->debounce.started = true;
		seconds = fminf(seconds, 1);
	}
	return debounce__holds(&suspect->debounce, probability, seconds);
}

/* The counters alone do not show that a stall was one, unless they name its culprit. */
static void follow_short_stalls(struct suspect *suspect, struct sample *sample,
				const struct verdict *verdict)
{
	const struct fault_info *info = fault_info(suspect->fault);
	struct tracer_report *tracer = &sample->tracers[info->resource];
	double seconds = sample_length(sample);
	struct finding stall;

	if (recurrence__advance(
		    &suspect->recurrence,
		    suspect->probability >= HOLDING_PROBABILITY ||
			    (info->stalls_briefly && info->stalls_briefly(sample->features)),
		    seconds)) {
		bool is_known;

		stall.probability = 1;
		draw_up(suspect, sample, verdict, &stall, NULL);
		is_known = stall.culprit_count || tracer_is_on(tracer->during) ||
			   tracer->during == TRACER_ABSENT;
		if (recurrence__add(&suspect->recurrence, is_known ? &stall : NULL, seconds))
			*suspect->recurring = stall;
	}
	tracer->stall_is_due |= recurrence__is_due(&suspect->recurrence, seconds);
}

/* While a fault is held through a lull, its finding stays as it last was. */
static bool try_suspect(struct suspect *suspect, struct sample *sample,
			const struct verdict *earlier, struct verdict *verdict)
{
	struct finding *finding = &verdict->findings[verdict->finding_count];
	bool held_before = suspect->debounce.holds, holds;

	if (fault_info(suspect->fault)->traced && !suspect->by_rule && !isnan(suspect->probability))
		follow_short_stalls(suspect, sample, verdict);
	holds = debounced(suspect, suspect->probability, sample);
	if ((!holds && !suspect->recurrence.holds) || verdict->finding_count == FINDINGS_MAX)
		return holds;
	if (holds && suspect->probability >= HOLDING_PROBABILITY) {
		finding->probability = suspect->probability;
		draw_up(suspect, sample, verdict, finding, held_before ? earlier : NULL);
		/* The worst place has changed, and its severity is its own. */
		if (!finding__same(finding, suspect->latest))
			suspect->debounce.severity = SEVERITY_LOW;
		finding->severity = debounce__severity(&suspect->debounce, finding->severity);
		*suspect->latest = *finding;
	} else {
		*finding = holds ? *suspect->latest : *suspect->recurring;
	}
	if (recurrence__includes(&suspect->recurrence, finding))
		recurrence__describe(&suspect->recurrence, finding);
	verdict->finding_count++;
	return holds;
}

/* Last, since it scores the trees again. */
static void add_other_places(struct classifier *classifier, const struct sample *sample,
			     struct verdict *verdict)
{
	for (size_t i = 0; i < classifier->suspect_count; i++) {
		struct suspect *suspect = &classifier->suspects[i];

		if (suspect->debounce.holds && (suspect->head.trees || suspect->by_rule) &&
		    fault_info(suspect->fault)->per_place)
			other_places__find(&suspect->others, suspect->head, suspect->latest, sample,
					   classifier->earlier, verdict);
	}
}

/* The TAN sees only queues at resources, and must not deny what the threads show. */
static void count_waits_as_stall(struct verdict *verdict)
{
	for (size_t i = 0; i < verdict->finding_count && !(verdict->stall_probability > 0.5F);
	     i++) {
		const struct finding *finding = &verdict->findings[i];
		const struct fault_info *info = fault_info(finding->fault);

		if (!info->rule || info->stalls_nothing || finding->probability < 1)
			continue;
		verdict->stall_probability = 1;
		verdict->attributed_count = finding->evidence_count;
		memcpy(verdict->attributed, finding->evidence, sizeof(finding->evidence));
	}
}

void classifier__assess(struct classifier *classifier, struct sample *sample,
			struct verdict *verdict)
{
	struct explained explained = { 0 };

	verdict->fresh = !classifier->trailing.seen;
	trailing__extend(&classifier->trailing, sample->features);
	models__score(&classifier->models, sample->features, verdict);
	verdict->finding_count = 0;
	for (size_t i = 0; i < classifier->suspect_count; i++) {
		struct suspect *suspect = &classifier->suspects[i];
		float probability;
		bool holds;

		judge(suspect, sample, verdict, &explained);
		probability = suspect->probability;
		/* Once a stall has a name, it is no longer unknown. */
		if (asks_the_tan(suspect) && explained.stall == 1 && !suspect->by_rule)
			suspect->debounce = (struct debounce){ .started = true };
		holds = try_suspect(suspect, sample, classifier->earlier, verdict);
		explain_with(&explained, suspect, holds);
		if (suspect->fault < 0)
			continue;
		/* What was seen can show a fault, but cannot rule it out where we do not see. */
		if (!holds && probability < HOLDING_PROBABILITY &&
		    blind_spot_of(suspect->fault, sample))
			probability = NAN;
		verdict->probabilities[suspect->fault] = probability;
		if (isnan(probability))
			text_copy(verdict->not_assessed[suspect->fault],
				  sizeof(verdict->not_assessed[0]),
				  why_not_assessed(suspect, sample));
	}
	add_other_places(classifier, sample, verdict);
	sample__drop_blind_zeros(sample);
	count_waits_as_stall(verdict);
	verdict__link_causes(verdict);
	verdict__order(verdict);
	classifier->earlier->finding_count = verdict->finding_count;
	memcpy(classifier->earlier->findings, verdict->findings,
	       verdict->finding_count * sizeof(*verdict->findings));
}

size_t classifier__explain(const struct classifier *classifier, const float features[FEATURE_COUNT],
			   enum fault_id fault, struct evidence *evidence, size_t capacity)
{
	const struct fault_info *info = fault_infos[fault];

	if (info->rule && (fault != FAULT_unknown || info->rule(features) == 1))
		return rule_evidence(fault, features, true, evidence, capacity);
	return models__explain(&classifier->models, features, fault, evidence, capacity);
}
