#include "agent/history/usage/meter.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/names/parties.h"
#include "util/array.h"
#include "util/duration.h"
#include "util/text.h"

#define REPORT_SAMPLES 10
#define REPORT_SECONDS 9.5
#define FIRST_REPORT_SAMPLES 2
#define CGROUPS_MAX 1024
/* A container's files come a little after its cgroup. After this its name is not looked up again.
 */
#define NAMING_SECONDS 30

struct metered {
	char cgroup[CGROUP_PATH_MAX];
	double age; /* for how long its name has been looked for */
	struct service_usage service;
};

/* Cgroups come in much the same order each time, so the search starts after the last one found. */
static struct metered *find_cgroup(struct meter *meter, const char *cgroup, size_t *hint)
{
	struct metered *added;

	for (size_t i = 0; i < meter->count; i++, ++*hint)
		if (!strcmp(meter->cgroups[*hint % meter->count].cgroup, cgroup))
			return &meter->cgroups[(*hint)++ % meter->count];
	if (meter->count >= CGROUPS_MAX && strcmp(cgroup, OTHER_SERVICES) != 0)
		return find_cgroup(meter, OTHER_SERVICES, hint);
	if (array_reserve(&meter->cgroups, &meter->capacity, meter->count + 1))
		return NULL;
	added = &meter->cgroups[meter->count++];
	*added = (struct metered){ 0 };
	text_copy(added->cgroup, sizeof(added->cgroup), cgroup);
	return added;
}

/* Until a lookup has an answer, the path's own name stands. `budget` is how many may be made. */
static void name_service(struct meter *meter, struct metered *metered, double elapsed, int *budget)
{
	struct party party = unknown_party;
	struct cgroup_path parsed;

	cgroup_path__parse(&parsed, metered->cgroup);
	text_copy(party.cgroup, sizeof(party.cgroup), *metered->cgroup ? metered->cgroup : "/");
	text_copy(party.service, sizeof(party.service), parsed.name);
	if (parsed.kind == SERVICE_UNIT ||
	    strchr(party.cgroup, '/') == strrchr(party.cgroup, '/')) {
		metered->age = NAMING_SECONDS;
	} else if (--*budget >= 0 && (meter->lookups || (meter->lookups = lookups__open("")))) {
		party__name(&party, meter->lookups, clock_seconds(CLOCK_MONOTONIC));
		metered->age += strcmp(party.service, parsed.name) != 0 ? NAMING_SECONDS : elapsed;
	}
	text_copy(metered->service.name, SERVICE_NAME_MAX,
		  *party.service ? party.service : party.cgroup);
}

static void add_usage(struct usage *usage, const struct cgroup_usage *used, double elapsed)
{
	usage->thread_seconds += used->threads * elapsed;
	usage->byte_seconds += used->resident_bytes * elapsed;
	usage->read_bytes += used->read_bytes;
	usage->written_bytes += used->written_bytes;
	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		usage->seconds[state] += used->seconds[state];
}

static int by_name(const void *left, const void *right)
{
	return strcmp(((const struct service_usage *)left)->name,
		      ((const struct service_usage *)right)->name);
}

/* Also forgets the cgroups that are gone. */
static size_t take_services(struct meter *meter, struct service_usage *services)
{
	size_t kept = 0, count = 0;

	for (struct metered *each = meter->cgroups; each < meter->cgroups + meter->count; each++) {
		if (!each->service.usage.thread_seconds && !usage__weight(&each->service.usage))
			continue;
		services[kept] = each->service;
		each->service.usage = (struct usage){ 0 };
		meter->cgroups[kept++] = *each;
	}
	meter->count = kept;
	qsort(services, kept, sizeof(*services), by_name);
	for (size_t i = 0; i < kept; i++) {
		if (count && !by_name(&services[count - 1], &services[i]))
			usage__add(&services[count - 1].usage, &services[i].usage, 1);
		else
			services[count++] = services[i];
	}
	return count;
}

static void report(struct meter *meter, struct record *record)
{
	struct service_usage *services = calloc(meter->count + 1, sizeof(*services));

	if (!services)
		return;
	record__add_remark(
		record, USAGE_REMARK,
		usages_to_json(services, take_services(meter, services), meter->seconds));
	free(services);
	meter->samples = meter->seconds = 0;
	meter->has_reported = true;
}

void meter__add(struct meter *meter, struct record *record)
{
	const struct sample *sample = &record->sample;
	int budget = LOOKUPS_MAX / 2;
	size_t hint = 0;

	if (!sample->usage_count)
		return;
	if (meter->lookups)
		lookups__wait(meter->lookups, 0, 0);
	for (size_t i = 0; i < sample->usage_count; i++) {
		struct metered *metered = find_cgroup(meter, sample->usages[i].cgroup, &hint);

		if (!metered)
			continue;
		if (metered->age < NAMING_SECONDS)
			name_service(meter, metered, sample->elapsed, &budget);
		add_usage(&metered->service.usage, &sample->usages[i], sample->elapsed);
	}
	meter->seconds += sample->elapsed;
	if (++meter->samples >= (meter->has_reported ? REPORT_SAMPLES : FIRST_REPORT_SAMPLES) ||
	    meter->seconds >= REPORT_SECONDS)
		report(meter, record);
}

void meter__release(struct meter *meter)
{
	lookups__close(meter->lookups);
	free(meter->cgroups);
}
