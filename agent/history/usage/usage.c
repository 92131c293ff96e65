#include "agent/history/usage/usage.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define SERVICES_KEPT 24
#define BYTES_LIKE_A_CPU_SECOND 100e6
#define MEMORY_LIKE_A_CPU 16e9

void usage__add(struct usage *usage, const struct usage *more, double part)
{
	usage->thread_seconds += part * more->thread_seconds;
	usage->byte_seconds += part * more->byte_seconds;
	usage->read_bytes += part * more->read_bytes;
	usage->written_bytes += part * more->written_bytes;
	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		usage->seconds[state] += part * more->seconds[state];
}

double usage__waits(const struct usage *usage)
{
	double waits = 0;

	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		if (state != THREAD_RUNNING && state != THREAD_SLEEP && state != THREAD_CHILD)
			waits += usage->seconds[state];
	return waits;
}

double usage__weight(const struct usage *usage)
{
	return usage->seconds[THREAD_RUNNING] + usage__waits(usage) +
	       (usage->read_bytes + usage->written_bytes) / BYTES_LIKE_A_CPU_SECOND +
	       usage->byte_seconds / MEMORY_LIKE_A_CPU;
}

static int by_weight(const void *left, const void *right)
{
	double a = usage__weight(&((const struct service_usage *)left)->usage);
	double b = usage__weight(&((const struct service_usage *)right)->usage);

	return (a < b) - (a > b);
}

void usages_sort(struct service_usage *services, size_t count)
{
	if (count)
		qsort(services, count, sizeof(*services), by_weight);
}

/* To three digits: more would only take room in the store. */
static json_t *mean(double sum, double seconds)
{
	double value = sum / seconds, unit = pow(10, fmax(floor(log10(value)) - 2, -4));

	return json_measure(value > 0 ? round(value / unit) * unit : value);
}

json_t *usage__to_json(const struct usage *usage, double seconds)
{
	json_t *waits = json_object();

	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		if (state != THREAD_RUNNING && usage->seconds[state] >= 0.001 * seconds)
			json_object_set_new(waits, thread_state_name(state),
					    mean(usage->seconds[state], seconds));
	return json_pack("{so so so so so so}", "cpu",
			 mean(usage->seconds[THREAD_RUNNING], seconds), "memory_bytes",
			 mean(usage->byte_seconds, seconds), "read_bytes_s",
			 mean(usage->read_bytes, seconds), "written_bytes_s",
			 mean(usage->written_bytes, seconds), "threads",
			 mean(usage->thread_seconds, seconds), "waits", waits);
}

static double sum_of(const json_t *object, const char *key, double seconds)
{
	return json_number_value(json_object_get(object, key)) * seconds;
}

struct usage usage_from_json(const json_t *service, double seconds)
{
	struct usage usage = { .thread_seconds = sum_of(service, "threads", seconds),
			       .byte_seconds = sum_of(service, "memory_bytes", seconds),
			       .read_bytes = sum_of(service, "read_bytes_s", seconds),
			       .written_bytes = sum_of(service, "written_bytes_s", seconds) };

	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		usage.seconds[state] = sum_of(json_object_get(service, "waits"),
					      thread_state_name(state), seconds);
	usage.seconds[THREAD_RUNNING] = sum_of(service, "cpu", seconds);
	return usage;
}

static void append(json_t *list, const char *name, const struct usage *usage, double seconds)
{
	json_t *service = json_pack("{so}", "name", json_text(name));

	json_object_update_new(service, usage__to_json(usage, seconds));
	json_array_append_new(list, service);
}

json_t *usages_to_json(struct service_usage *services, size_t count, double seconds)
{
	json_t *list = json_array();
	struct usage others = { 0 };

	usages_sort(services, count);
	for (size_t i = 0; i < count; i++) {
		if (i < SERVICES_KEPT && strcmp(services[i].name, OTHER_SERVICES) != 0)
			append(list, services[i].name, &services[i].usage, seconds);
		else
			usage__add(&others, &services[i].usage, 1);
	}
	if (usage__weight(&others) > 0)
		append(list, OTHER_SERVICES, &others, seconds);
	return json_pack("{soso}", "seconds", json_measure(seconds), "usage", list);
}
