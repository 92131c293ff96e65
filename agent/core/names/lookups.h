/* A bounded cache of answers that threads of its own fetch, so that asking never blocks. */
#pragma once

#include "agent/core/names/cgroup_path.h"

#define LOOKUPS_MAX 128
/* An answer in use is fetched again this often: containers are renamed, and their files come late.
 */
#define LOOKUP_REFRESH_SECONDS 5.0
/* One that was not in use for so long is void, since its pid may be another process's by now. */
#define LOOKUP_EXPIRY_SECONDS 60.0

/* Each has a thread, so that a hung directory server or home holds up no other name. */
enum lookup_lane {
	LANE_HOST,
	LANE_USERS,
	LANE_COUNT
};

struct question {
	/* Runs on the lane's thread. If it fails, an earlier answer stays. */
	bool (*fetch)(const char *root, const struct question *question,
		      char answer[WHOLE_CGROUP_MAX]);
	enum lookup_lane lane;
	unsigned id;
	char text[WHOLE_CGROUP_MAX];
};

struct lookups;

/* `root` is passed to each fetch, and must outlast the threads. */
struct lookups *lookups__open(const char *root);
void lookups__close(struct lookups *lookups);

/* The answer so far, "" if there is none, good until the next call. `now` is monotonic seconds. */
const char *lookups__ask(struct lookups *lookups, const struct question *question, double now);

/*
 * Take in the answers that have come; false if none has. Until the monotonic time `deadline` it
 * waits for one to a question that was new at `now`, unless its lane is busy with an older one.
 */
bool lookups__wait(struct lookups *lookups, double now, double deadline);
