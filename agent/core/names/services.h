/*
 * From a cgroup or a process to its service: a systemd unit, a container's name, or
 * "namespace/pod/container". Both functions read files below `root`, "" for the host's, and can
 * block.
 */
#pragma once

#include "agent/core/names/cgroup_path.h"

/* Where no file names it, this is the best that the path holds. False, with "", if nothing. */
bool service_of_cgroup(const char *root, const char *path, char name[SERVICE_NAME_MAX]);

/*
 * Of the cgroups that a process is in, the one that says most about its service. False if it is
 * gone. A `comm` that is not NULL guards against a pid that was used again.
 */
bool service_cgroup_of_process(const char *root, int pid, const char *comm,
			       char path[WHOLE_CGROUP_MAX]);
