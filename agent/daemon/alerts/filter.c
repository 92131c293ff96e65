#include "agent/daemon/alerts/filter.h"

#include <fnmatch.h>
#include <string.h>

#include "util/error.h"
#include "util/text.h"

#define PATTERN_MAX 512
#define UNIT_SUFFIX ".service"

/* Copies the next pattern of a list, and returns what follows it; NULL if there is none. */
static const char *take_pattern(const char *list, char pattern[static PATTERN_MAX])
{
	size_t length, end;

	list += strspn(list, ", \t");
	length = end = strcspn(list, ",");
	while (length && strchr(" \t", list[length - 1]))
		length--;
	snprintf(pattern, PATTERN_MAX, "%.*s", (int)length, list);
	return length ? list + end : NULL;
}

/* For the brackets of an IPv6 address, and the slash that a shell adds to a directory. */
static bool spells(const char *pattern, const char *name)
{
	size_t length = strlen(name);

	return !strncmp(pattern, name, length) &&
	       (!pattern[length] || !strcmp(pattern + length, "/"));
}

/* Units have backslashes. */
static bool matches(const char *list, const char *name)
{
	char pattern[PATTERN_MAX];

	if (!list)
		return true;
	while (*name && (list = take_pattern(list, pattern)))
		if (spells(pattern, name) || !fnmatch(pattern, name, FNM_NOESCAPE | FNM_CASEFOLD))
			return true;
	return false;
}

/* "/var" will do for "mount /var". */
static bool matches_place(const char *list, const char *where)
{
	const char *blank = strchr(where, ' ');

	return matches(list, where) || (blank && matches_place(list, blank + 1));
}

static bool matches_party(const char *list, const struct party *party)
{
	char unit[SERVICE_NAME_MAX], *suffix;

	text_copy(unit, sizeof(unit), party->service);
	suffix = strrchr(unit, '.');
	if (suffix && !strcmp(suffix, UNIT_SUFFIX))
		*suffix = '\0';
	return matches(list, party->service) || matches(list, unit) || matches(list, party->comm) ||
	       matches(list, party->cgroup);
}

static bool matches_roster(const char *list, const struct roster *roster)
{
	for (size_t i = 0; i < roster->latest_count; i++)
		if (matches_party(list, &roster->latest[i]))
			return true;
	return false;
}

static bool matches_finding(const struct filter *filter, const struct finding *finding)
{
	return matches(filter->fault, finding->name) &&
	       matches_place(filter->place, finding->where);
}

static bool matches_objective(const struct filter *filter, const json_t *objective)
{
	const char *name = json_text_at(objective, "name");

	return matches(filter->fault, OBJECTIVE_FAULT) && matches_place(filter->place, name) &&
	       matches(filter->service, name);
}

bool filter__selects(const struct filter *filter, const struct incident *incident)
{
	for (size_t i = 0; i < incident->course_count; i++) {
		const struct course *course = &incident->courses[i];

		if (matches_finding(filter, &course->worst) &&
		    (!filter->service || matches_roster(filter->service, &course->culprits) ||
		     matches_roster(filter->service, &course->victims)))
			return true;
	}
	for (size_t i = 0; i < json_array_size(incident->objectives); i++)
		if (matches_objective(filter, json_array_get(incident->objectives, i)))
			return true;
	return false;
}

/* An objective joins the incident of whatever stalls meanwhile, which need not be its cause. */
static bool has_foreign_objective(const struct filter *filter, const struct incident *incident)
{
	const json_t *objective;
	size_t i;

	json_array_foreach(incident->objectives, i, objective)
		if (json_is_false(json_object_get(objective, "explained")) &&
		    !matches_objective(filter, objective))
			return true;
	return false;
}

enum coverage filter__covers(const struct filter *filter, const struct incident *incident)
{
	const struct course *cause = incident->courses;
	const struct roster *parties;

	if (incident->severity > filter->severity || has_foreign_objective(filter, incident))
		return NOT_COVERED;
	if (!incident->course_count)
		return matches_objective(filter, json_array_get(incident->objectives, 0))
			       ? COVERED
			       : NOT_COVERED;
	if (!matches_finding(filter, &cause->worst))
		return NOT_COVERED;
	parties = cause->culprits.latest_count ? &cause->culprits : &cause->victims;
	if (!filter->service ||
	    (parties->latest_count && matches_party(filter->service, parties->latest)))
		return COVERED;
	return OTHER_SERVICE;
}

/* An empty one, as from a shell variable that is not set, must not come to mean everything. */
static int read_patterns(const json_t *texts, const char *key, const char **list)
{
	const json_t *value = json_object_get(texts, key);

	*list = json_string_value(value);
	if (!value || json_is_null(value) ||
	    (*list && take_pattern(*list, (char[PATTERN_MAX]){ 0 })))
		return 0;
	return error_set(EINVAL, "%s is empty; leave it out to match any", key);
}

int filter__read(struct filter *filter, const json_t *texts)
{
	const char *severity = json_string_value(json_object_get(texts, "severity"));

	if (severity) {
		filter->severity = severity_find(severity);
		if (strcmp(severity, severity_name(filter->severity)) != 0)
			return error_set(EINVAL, "severity must be low, medium or high");
	}
	return read_patterns(texts, "fault", &filter->fault)
		       ?: read_patterns(texts, "place", &filter->place)
		       ?: read_patterns(texts, "service", &filter->service);
}

static bool matches_a_fault(const char *pattern)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (matches(pattern, fault_infos[fault]->name))
			return true;
	return matches(pattern, OBJECTIVE_FAULT);
}

int filter__check_faults(const struct filter *filter)
{
	char pattern[PATTERN_MAX];

	for (const char *list = filter->fault; list && (list = take_pattern(list, pattern));)
		if (!matches_a_fault(pattern))
			return error_set(EINVAL,
					 "no fault is called '%s'; see 'stalldx fault list'",
					 pattern);
	return 0;
}
