/* What a cgroup's path says by itself. Nothing here reads a file. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "agent/core/owners/party.h"

/* Room for a path from /proc, which unlike a party's is not shortened. */
#define WHOLE_CGROUP_MAX 512
#define CONTAINER_ID_LENGTH 64
#define SHORT_ID_LENGTH 12
#define NESTED_CONTAINERS_MAX 3
#define NO_USER ((uid_t)-1)

/* From the vaguest to the most telling. */
enum service_kind {
	SERVICE_NONE,
	SERVICE_USER_MANAGER, /* user@UID.service, and none of the units below it */
	SERVICE_UNIT,
	SERVICE_POD, /* and none of its containers */
	SERVICE_CONTAINER
};

struct cgroup_path {
	enum service_kind kind;
	char name[SERVICE_NAME_MAX]; /* a unit, a short container id, "pod" and its uid, or "" */
	uid_t user;		     /* whose manager it is under, or NO_USER */
	char pod_uid[40];
	size_t container_count;
	char container_ids[NESTED_CONTAINERS_MAX][CONTAINER_ID_LENGTH + 1]; /* outermost first */
};

void cgroup_path__parse(struct cgroup_path *parsed, const char *path);
