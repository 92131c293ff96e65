/* What each service used and waited for, over some time. */
#pragma once

#include "agent/core/owners/party.h"

/* A record's remark of this name holds usages_to_json() of the seconds that end with it. */
#define USAGE_REMARK "services"
#define OTHER_SERVICES "(others)"

/* Sums over time, so that they add up. All zero is none. */
struct usage {
	double thread_seconds, byte_seconds; /* of threads that exist, and of resident memory */
	double read_bytes, written_bytes;
	double seconds[THREAD_STATE_COUNT]; /* that of THREAD_RUNNING is the CPU time */
};

struct service_usage {
	char name[SERVICE_NAME_MAX]; /* the service, or else the cgroup */
	struct usage usage;
};

void usage__add(struct usage *usage, const struct usage *more, double part);

/* Thread time that was held up: neither on a CPU nor asleep by choice. */
double usage__waits(const struct usage *usage);

/* For ranking: about the CPU seconds that it is worth. */
double usage__weight(const struct usage *usage);

/* The heaviest first. */
void usages_sort(struct service_usage *services, size_t count);

/* Sorts them. Beyond the heaviest few, they are one service: OTHER_SERVICES. */
json_t *usages_to_json(struct service_usage *services, size_t count, double seconds);

/* One element of that object's "usage". */
struct usage usage_from_json(const json_t *service, double seconds);

/* {"cpu", "memory_bytes", "read_bytes_s", "written_bytes_s", "threads", "waits": {state: threads}}
 */
json_t *usage__to_json(const struct usage *usage, double seconds);
