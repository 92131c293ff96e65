/* A culprit or a victim. Plain data; agent/history/encoding/fields.c lists what is stored of it. */
#pragma once

#include "agent/core/sample.h"

#define PARTIES_MAX 5
#define CHILDREN_MAX 4
#define SERVICE_NAME_MAX 256

struct comms {
	int count; /* -1 if that is not known */
	char of[CHILDREN_MAX][COMM_LENGTH];
};

/* A text that is not known is "", a pid 0, and any other number NaN. */
struct party {
	int pid;
	int processes;
	char comm[COMM_LENGTH];
	char cgroup[PLACE_NAME_MAX];
	float share;   /* of all use, or of all waiting, at the fault's place */
	float stalled; /* seconds waited for every second */
	char service[SERVICE_NAME_MAX];
	int uid; /* -1 if that is not known; not stored */
	char user[36];
	float nice;
	int parent_pid;
	char parent_comm[COMM_LENGTH];
	struct comms children;
};

/* One of which nothing is known. */
extern const struct party unknown_party;

bool party__same(const struct party *a, const struct party *b);
json_t *party__to_json(const struct party *party);
