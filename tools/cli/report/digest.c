#include "tools/cli/report/digest.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/core/stacks/folded.h"
#include "tools/cli/view/period.h"
#include "util/error.h"
#include "util/text.h"

#define STACK_BYTES (128 << 10)
/* An incident's charts start at least this long before it, and end half as long after. */
#define LEAD_SECONDS 60

static bool same_text(const json_t *a, const json_t *b, const char *key)
{
	return !strcmp(json_text_at(a, key), json_text_at(b, key));
}

static bool is_same_story(const json_t *a, const json_t *b)
{
	const json_t *culprit = json_array_get(json_object_get(a, "culprits"), 0);
	const json_t *other = json_array_get(json_object_get(b, "culprits"), 0);

	return same_text(a, b, "name") && same_text(a, b, "where") &&
	       same_text(culprit, other, "comm") && same_text(culprit, other, "cgroup");
}

static void set_times(json_t *fault, double start, double end, double seconds, double episodes)
{
	json_object_update_new(fault, json_pack("{so so so sI}", "start", json_time(start), "end",
						json_time(end), "seconds", json_measure(seconds),
						"episodes", (json_int_t)fmax(episodes, 1)));
}

/* Returns the seconds for which it held within the charts. A sample's time is its end. */
static double clip(json_t *fault, const struct strip *strip)
{
	double seconds = json_number_at(fault, "seconds"), end = json_number_at(fault, "end");
	double start = json_number_at(fault, "start") - seconds / json_number_at(fault, "samples");
	double from = fmax(start, strip->since), to = fmin(end, strip->until);
	double part = (to - from) / (end - start);

	if (!(part > 0 && seconds > 0))
		return 0;
	set_times(fault, from, to, part * seconds, round(part * json_number_at(fault, "episodes")));
	return part * seconds;
}

static void card__merge(struct card *card, struct card *other)
{
	json_t *a = card->fault, *b = other->fault;

	if (other->gravest > card->gravest) {
		card->gravest = other->gravest;
		card->fault = b;
		other->fault = a;
	}
	card->harm += other->harm;
	set_times(card->fault, fmin(json_number_at(a, "start"), json_number_at(b, "start")),
		  fmax(json_number_at(a, "end"), json_number_at(b, "end")),
		  json_number_at(a, "seconds") + json_number_at(b, "seconds"),
		  json_number_at(a, "episodes") + json_number_at(b, "episodes"));
	json_decref(other->fault);
}

static int by_importance(const void *left, const void *right)
{
	const struct card *a = left, *b = right;
	int effect =
		!!*json_text_at(a->fault, "caused_by") - !!*json_text_at(b->fault, "caused_by");

	return effect ? effect : (a->harm < b->harm) - (a->harm > b->harm);
}

static void add_card(struct digest *digest, json_t *fault, long incident)
{
	double harm = clip(fault, digest->strip) *
		      LEVEL_OF(severity_find(json_text_at(fault, "severity")));
	struct card card = { fault, -1, harm, harm };

	if (!(harm > 0))
		return;
	json_object_set_new(json_incref(fault), "incident", json_integer(incident));
	for (size_t i = 0; i < digest->card_count; i++) {
		if (is_same_story(digest->cards[i].fault, fault)) {
			card__merge(&digest->cards[i], &card);
			return;
		}
	}
	card.track = strip__track(digest->strip, json_text_at(fault, "name"));
	digest->cards[digest->card_count++] = card;
	if (digest->card_count <= CARDS_MAX)
		return;
	qsort(digest->cards, digest->card_count, sizeof(card), by_importance);
	json_decref(digest->cards[--digest->card_count].fault);
}

static int add_incident(void *context, json_t *incident)
{
	struct digest *digest = context;
	json_t *fault;
	size_t i;

	json_array_foreach(json_object_get(incident, "findings"), i, fault)
		add_card(digest, fault, incident_id(incident));
	folded_merge(digest->folded, json_object_get(incident, "folded"));
	folded_bound(digest->folded, STACK_BYTES);
	json_object_del(incident, "folded");
	if (!digest->incident)
		json_object_del(incident, "findings");
	if (++digest->incident_count > INCIDENTS_SHOWN)
		json_array_remove(digest->incidents, 0);
	return json_array_append(digest->incidents, incident) ? error_no_memory() : 0;
}

static int reach_back(void *since, const struct record *first)
{
	*(double *)since =
		fmin(*(double *)since, first->sample.time - sample_length(&first->sample));
	return 1;
}

static int gather(struct digest *digest, struct source *source, struct span span, struct span focus)
{
	int err = period_clamp(source, &span);
	double since = span.since;

	/* A sample's time is its end, so the first one reaches back before the span. */
	if (err || source__scan(source, period_with_slack(span), reach_back, &since) < 0)
		return err ?: -EIO;
	digest->summary = summary__new(since, span.until, REPORT_SLICES);
	if (!digest->summary)
		return -ENOMEM;
	digest->strip = digest->summary->strip;
	digest->summary->focus = focus;
	err = source__summarise(source, period_with_slack(span), digest->summary);
	series_set__sort(&digest->summary->services);
	if (!err && !digest->summary->samples)
		return error_set(ENODATA, "no samples in that period");
	if (!err && !digest->incident)
		err = source__scan_incidents(source, period_with_slack(span), add_incident, digest);
	qsort(digest->cards, digest->card_count, sizeof(*digest->cards), by_importance);
	return err;
}

static int gather_incident(struct digest *digest, struct source *source, json_t *incident)
{
	struct span own = { .since = json_number_at(incident, "start"),
			    .until = json_number_at(incident, "last") };
	double lead = fmax(LEAD_SECONDS, (own.until - own.since) / 2);
	struct span charted = { .since = own.since - lead, .until = own.until + lead / 2 };

	digest->incident = incident_id(incident);
	return gather(digest, source, charted, period_with_slack(own))
		       ?: add_incident(digest, incident);
}

struct digest *digest__read(struct source *source, struct span span, json_t *incident)
{
	struct digest *digest = calloc(1, sizeof(*digest));

	if (!digest) {
		error_no_memory();
		return NULL;
	}
	text_copy(digest->host, sizeof(digest->host), source__host(source));
	digest->incidents = json_array();
	digest->folded = json_object();
	if (incident ? !gather_incident(digest, source, incident)
		     : !gather(digest, source, span, ALL_TIME))
		return digest;
	digest__free(digest);
	return NULL;
}

void digest__free(struct digest *digest)
{
	if (!digest)
		return;
	for (size_t i = 0; i < digest->card_count; i++)
		json_decref(digest->cards[i].fault);
	summary__free(digest->summary);
	json_decref(digest->incidents);
	json_decref(digest->folded);
	free(digest);
}

static int ascending(const void *left, const void *right)
{
	float a = *(const float *)left, b = *(const float *)right;

	return (a > b) - (a < b);
}

/* The median, since the last moments before a verdict already belong to the fault. */
float digest__before(const struct digest *digest, const struct card *card, enum feature feature)
{
	double end = floor(strip__position(digest->strip, json_number_at(card->fault, "start")));
	float means[REPORT_SLICES];
	size_t count = 0;

	for (int i = 0; i < REPORT_SLICES && i < end; i++)
		if (digest->strip->slices[i].counts[feature])
			means[count++] = slice__mean(&digest->strip->slices[i], feature);
	qsort(means, count, sizeof(*means), ascending);
	return count ? means[(count - 1) / 2] : NAN;
}

float digest__during(const struct digest *digest, const struct card *card, enum feature feature)
{
	const struct feature_sums *during =
		card->track < 0 ? NULL : &digest->summary->during[card->track];

	return during && during->counts[feature] ? during->sums[feature] / during->counts[feature]
						 : NAN;
}

static const struct slice *focus_edge(const struct digest *digest, bool end)
{
	const struct span *focus = &digest->summary->focus;
	double position = strip__position(digest->strip, end ? focus->until : focus->since);

	return digest->strip->slices + (size_t)fmin(fmax(floor(position) + end, 0), REPORT_SLICES);
}

float digest__probability(const struct digest *digest, enum fault_id fault)
{
	float highest = NAN;

	for (const struct slice *slice = focus_edge(digest, false);
	     slice < focus_edge(digest, true); slice++)
		highest = fmaxf(highest, slice->probabilities[fault]);
	return highest;
}

bool digest__held(const struct digest *digest, enum fault_id fault)
{
	for (const struct slice *slice = focus_edge(digest, false);
	     slice < focus_edge(digest, true); slice++)
		if (slice->levels[fault])
			return true;
	return false;
}

float digest__peak(const struct digest *digest, enum feature feature)
{
	float highest = NAN;

	for (const struct slice *slice = focus_edge(digest, false);
	     slice < focus_edge(digest, true); slice++)
		highest = fmaxf(highest, slice->peaks[feature]);
	return highest;
}
