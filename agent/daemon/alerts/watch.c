#include "agent/daemon/alerts/watch.h"

#include <string.h>

#include "agent/runtime/log.h"
#include "util/text.h"

/* A culprit is found a sample or two after its fault, and equals take turns at being first. */
#define CULPRIT_SECONDS 5
/* An incident keeps its highest severity, but a page for that ends once it has been milder so long.
 */
#define EASING_SECONDS 300

static int current_severity(const struct incident *incident, const struct verdict *verdict,
			    const json_t *violations, uint64_t number)
{
	const json_t *violation;
	int severity = incident->last_sample == number ? SEVERITY_LOW : -1;
	size_t i;

	for (i = 0; i < verdict->finding_count; i++) {
		const struct course *course = incident__course(incident, &verdict->findings[i]);

		if (course && course->last_sample == number)
			severity = fmax(severity, fmin(verdict->findings[i].severity,
						       course->worst.severity));
	}
	json_array_foreach(violations, i, violation)
		if (incident__find_objective(incident, violation) <
		    json_array_size(incident->objectives))
			severity =
				fmax(severity, severity_find(json_text_at(violation, "severity")));
	return severity;
}

static bool has_eased(const struct watch *watch, enum severity severity)
{
	return !watch->last[severity] ||
	       watch->last[SEVERITY_LOW] - watch->last[severity] > EASING_SECONDS;
}

void watch__add_sample(struct watch *watch, const struct incident *incident,
		       const struct record *record, const json_t *violations, uint64_t number)
{
	watch->severity = current_severity(incident, &record->verdict, violations, number);
	for (int severity = watch->severity; severity >= SEVERITY_LOW; severity--) {
		watch->held[severity] = has_eased(watch, severity)
						? 0
						: watch->held[severity] + record->sample.elapsed;
		watch->last[severity] = record->sample.time;
	}
}

/* A rule that a reload leaves as it was is no new mute. */
void mutes__configure(struct mutes *mutes, const struct alert_config *config, double now)
{
	json_t *rules = json_array(), *known;

	for (size_t i = 0, j; i < config->ignore_count; i++) {
		json_t *texts = config->ignores[i].texts;
		double began = now;

		json_array_foreach(mutes->rules, j, known)
			if (json_equal(json_object_get(known, "texts"), texts))
				began = json_number_at(known, "began");
		json_array_append_new(rules, json_pack("{sOsf}", "texts", texts, "began", began));
	}
	json_decref(mutes->rules);
	mutes->rules = rules;
	mutes->config = config;
}

void mutes__release(struct mutes *mutes)
{
	json_decref(mutes->rules);
	mutes->rules = NULL;
	silences__release(&mutes->silences);
}

struct search {
	enum coverage best;
	double began;
	char name[MUTE_NAME_MAX];
};

/* True if this mute is now the newest that covers the incident. */
static bool consider(struct search *search, enum coverage coverage, double began)
{
	bool is_newest = coverage == COVERED && (search->best != COVERED || began > search->began);

	if (coverage > search->best)
		search->best = coverage;
	if (is_newest)
		search->began = began;
	return is_newest;
}

static struct search find_mute(const struct mutes *mutes, const struct incident *incident)
{
	struct search search = { NOT_COVERED };

	for (size_t i = 0; i < mutes->config->ignore_count; i++) {
		const struct ignore_rule *rule = &mutes->config->ignores[i];

		if (consider(&search, filter__covers(&rule->filter, incident),
			     json_number_at(json_array_get(mutes->rules, i), "began")))
			snprintf(search.name, sizeof(search.name), "ignore%s%s",
				 *rule->name ? " " : "", rule->name);
	}
	for (const struct silence *each = mutes->silences.first; each; each = each->next)
		if (consider(&search, filter__covers(&each->filter, incident), each->start))
			snprintf(search.name, sizeof(search.name), "silence %ld", each->id);
	return search;
}

static bool is_event(const struct incident *incident)
{
	return incident->course_count && fault_info(incident->courses->worst.fault)->is_event;
}

void watch__apply_mutes(struct watch *watch, const struct incident *incident,
			const struct mutes *mutes, double now, double interval)
{
	struct search found = find_mute(mutes, incident);

	/* The next event may be another service's, and would be taken for this one's late culprit.
	 */
	watch->undecided =
		found.best == OTHER_SERVICE && !is_event(incident) &&
		now + interval - fmax(watch->covered_at, incident->start) <= CULPRIT_SECONDS;
	if (watch->undecided)
		return;
	if (found.best == COVERED) {
		watch->covered_at = now;
		watch->mute_began = found.began;
	}
	if (*found.name && !*watch->muted_by)
		log_info("incident %ld is muted by %s", watch->id, found.name);
	if (!*found.name && *watch->muted_by)
		log_info("incident %ld is no longer muted", watch->id);
	text_copy(watch->muted_by, sizeof(watch->muted_by), found.name);
}

bool watch__is_quiet(const struct watch *watch)
{
	return *watch->muted_by || watch->undecided;
}

/* What was over before its mute was, and only waits to be closed, wakes nobody. */
bool watch__is_due(const struct watch *watch, const struct incident *incident,
		   const struct hook_config *hook)
{
	enum severity least = hook->filter.severity;

	return !watch__is_quiet(watch) && !has_eased(watch, least) &&
	       watch->last[least] > watch->covered_at &&
	       (is_event(incident) || watch->held[least] >= hook->min_duration) &&
	       filter__selects(&hook->filter, incident);
}

/* Only a new mute ends a page: one that an incident drifts in and out of would make it flap. */
const char *watch__reason_to_close(const struct watch *watch, const struct hook_config *hook,
				   double opened)
{
	if (*watch->muted_by && watch->mute_began >= opened)
		return "muted";
	return has_eased(watch, hook->filter.severity) ? "eased" : NULL;
}
