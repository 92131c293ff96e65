/* The keywords that say which work to diagnose. */
#pragma once

#include "tools/cli/cli.h"

/* clang-format off */
#define TARGET_KEYWORDS \
	{ "pid", "N", "say where the time of this process goes", false }, \
	{ "name", "COMM", "or of the processes of this name", false }, \
	{ "service", "NAME", "or of this systemd unit, container or pod", false }, \
	{ "cgroup", "PATH", "or of this cgroup and those below it", false }
/* clang-format on */

/* The target as diagnosis__new() takes it; NULL if none is given. */
int cli_target(const struct cli_args *args, json_t **target);

/* Whether NAME as typed means a service: a unit may lack its suffix, and a pod its container. */
bool service_name_matches(const char *service, const char *typed);
