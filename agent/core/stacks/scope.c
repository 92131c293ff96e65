#include "agent/core/stacks/scope.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/error.h"

const char *scope_default(void)
{
	const char *scope = getenv(SCOPE_VARIABLE);

	return scope && *scope ? scope : "all";
}

int scope_check(const char *scope)
{
	if (!strcmp(scope, "all") || !strcmp(scope, "off") ||
	    (*scope == '/' && strlen(scope) < SCOPE_MAX))
		return 0;
	return error_set(EINVAL,
			 "'%s' is not all, off or the path of a cgroup, such as /system.slice",
			 scope);
}

bool scope_covers_line(const char *cgroup, const char *line)
{
	const char *controllers = strchr(line, ':');
	const char *path = controllers ? strchr(controllers + 1, ':') : NULL;
	size_t length = strlen(cgroup);

	while (length && cgroup[length - 1] == '/')
		length--;
	return path && !strncmp(path + 1, cgroup, length) && strchr("/\n", path[1 + length]);
}

bool scope_covers(const char *scope, int pid)
{
	char path[64], *line = NULL;
	bool covered = false;
	size_t size = 0;
	FILE *file;

	if (*scope != '/')
		return !strcmp(scope, "all");
	snprintf(path, sizeof(path), "/proc/%d/cgroup", pid);
	file = fopen(path, "re");
	if (!file)
		return false;
	while (!covered && getline(&line, &size, file) > 0)
		covered = scope_covers_line(scope, line);
	free(line);
	fclose(file);
	return covered;
}
