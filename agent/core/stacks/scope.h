/* `[stacks] user`: whose user stacks and lock words may be read. It is all, off or a cgroup. */
#pragma once

#include <stdbool.h>

#define SCOPE_MAX 512
#define SCOPE_VARIABLE "STALLDX_STACKS"

/* The scope where neither a keyword nor the config gives one: SCOPE_VARIABLE, or else all. */
const char *scope_default(void);

/* An error that gives the choices if `scope` is none of them. */
int scope_check(const char *scope);

/* Whether a line of /proc/PID/cgroup, of any hierarchy, is at or below the path `cgroup`. */
bool scope_covers_line(const char *cgroup, const char *line);

bool scope_covers(const char *scope, int pid);
