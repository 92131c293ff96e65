#include "tools/cli/target.h"

#include <dirent.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/vfs.h>

#include "agent/core/diagnosis/diagnosis.h"
#include "agent/core/names/services.h"
#include "util/error.h"

#define CGROUP_MOUNT "/sys/fs/cgroup"

/* A thread's id, as top and ps -L show it, stands for its process. */
static json_t *target_of_pid(const struct cli_args *args)
{
	char line[256];
	long pid = 0;
	FILE *status;

	if (cli_integer(args, "pid", 1, INT_MAX, &pid))
		return NULL;
	snprintf(line, sizeof(line), "/proc/%ld/status", pid);
	status = fopen(line, "re");
	if (!status) {
		error_set(ESRCH, "there is no process %ld", pid);
		return NULL;
	}
	while (fgets(line, sizeof(line), status))
		if (!strncmp(line, "Tgid:", strlen("Tgid:")))
			pid = strtol(line + strlen("Tgid:"), NULL, 10);
	fclose(status);
	return json_pack("{sI}", "pid", (json_int_t)pid);
}

/* The path may be typed as the directory that it is mounted at. */
static json_t *target_of_cgroup(const char *path)
{
	size_t length = strlen(CGROUP_MOUNT);
	struct statfs mount;

	if (!strncmp(path, CGROUP_MOUNT, length) && strchr("/", path[length])) {
		path += length;
		if (*path && !statfs(CGROUP_MOUNT, &mount) && mount.f_type != CGROUP2_SUPER_MAGIC)
			path = strchrnul(path + 1, '/');
	}
	return json_pack("{s[o]}", "cgroups", json_string_nocheck(path));
}

bool service_name_matches(const char *service, const char *typed)
{
	const char *rest = service + strnlen(service, strlen(typed));

	return *typed && !strncmp(service, typed, strlen(typed)) &&
	       (!*rest || *rest == '/' || !strcmp(rest, ".service") || !strcmp(rest, ".scope"));
}

static bool is_at_or_below(const char *path, const char *above)
{
	return !strncmp(path, above, strlen(above)) && strchr("/", path[strlen(above)]);
}

/* Keeps only the topmost. */
static void add_cgroup(json_t *cgroups, const char *path)
{
	for (size_t i = json_array_size(cgroups); i--;) {
		const char *known = json_string_value(json_array_get(cgroups, i));

		if (is_at_or_below(path, known))
			return;
		if (is_at_or_below(known, path))
			json_array_remove(cgroups, i);
	}
	json_array_append_new(cgroups, json_string_nocheck(path));
}

static json_t *target_of_service(const char *typed)
{
	json_t *cgroups = json_array(), *seen = json_object();
	char path[WHOLE_CGROUP_MAX], service[SERVICE_NAME_MAX];
	DIR *processes = opendir("/proc");
	const struct dirent *entry;

	while (processes && (entry = readdir(processes))) {
		long pid = strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || !service_cgroup_of_process("", pid, NULL, path) ||
		    json_object_get(seen, path))
			continue;
		json_object_set_new_nocheck(seen, path, json_true());
		if (service_of_cgroup("", path, service) && service_name_matches(service, typed))
			add_cgroup(cgroups, path);
	}
	if (processes)
		closedir(processes);
	json_decref(seen);
	if (json_array_size(cgroups))
		return json_pack("{so}", "cgroups", cgroups);
	json_decref(cgroups);
	error_set(ESRCH,
		  "no process runs in a service called '%s'; 'stalldx service list' shows them",
		  typed);
	return NULL;
}

int cli_target(const struct cli_args *args, json_t **target)
{
	const char *pid = cli_text(args, "pid"), *name = cli_text(args, "name");
	const char *service = cli_text(args, "service"), *cgroup = cli_text(args, "cgroup");
	int given = !!pid + !!name + !!service + !!cgroup;

	*target = NULL;
	if (given > 1)
		return error_set(EINVAL, "give only one of 'pid', 'name', 'service' and 'cgroup'");
	if (pid)
		*target = target_of_pid(args);
	else if (name)
		*target = json_pack("{so}", "name", json_string_nocheck(name));
	else if (service)
		*target = target_of_service(service);
	else if (cgroup)
		*target = target_of_cgroup(cgroup);
	return given && !*target ? -EINVAL : 0;
}
