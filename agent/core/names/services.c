#include "agent/core/names/services.h"

#include <limits.h>
#include <string.h>

#include "agent/core/names/runtimes.h"
#include "agent/core/names/state_file.h"
#include "util/text.h"

/* ctr puts a container in NAMESPACE/NAME, which only its bundle tells from any other cgroup. */
static bool find_task(const char *root, const char *path, char name[SERVICE_NAME_MAX])
{
	char groups[WHOLE_CGROUP_MAX], *rest = groups;
	const char *parent = "";

	text_copy(groups, sizeof(groups), path);
	for (const char *group; (group = strsep(&rest, "/")); parent = group) {
		if (*parent && *parent != '.' && runtimes_has_task(root, parent, group)) {
			text_copy(name, SERVICE_NAME_MAX, group);
			return true;
		}
	}
	return false;
}

bool service_of_cgroup(const char *root, const char *path, char name[SERVICE_NAME_MAX])
{
	struct cgroup_path parsed;
	struct container_query query;

	cgroup_path__parse(&parsed, path);
	text_copy(name, SERVICE_NAME_MAX, parsed.name);
	if (parsed.kind == SERVICE_NONE)
		return find_task(root, path, name);
	query = (struct container_query){ root, "", parsed.pod_uid, parsed.user, name };
	/* Of nested containers, the innermost that a runtime of this host knows. */
	for (size_t i = parsed.container_count; i--;) {
		query.id = parsed.container_ids[i];
		if (runtimes_find_container(&query))
			return true;
	}
	if (*parsed.pod_uid)
		runtimes_find_pod(&query);
	return *name;
}

static bool open_in_proc(struct state_file *file, const char *root, int pid, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/proc/%d/%s", root, pid, name);
	return state_file__open(file, path, NO_USER);
}

static bool has_comm(const char *root, int pid, const char *comm)
{
	char now[COMM_LENGTH + 1];
	struct state_file file;
	size_t length;

	if (!open_in_proc(&file, root, pid, "comm"))
		return false;
	length = fread(now, 1, sizeof(now), file.stream);
	state_file__close(&file);
	return length == strlen(comm) + 1 && !memcmp(now, comm, length - 1);
}

/*
 * On cgroup v1 systemd gives a unit a group only under the controllers that it uses, but always in
 * its own hierarchy. That one therefore wins a tie.
 */
static int worth_of(const char *line, const char *path)
{
	struct cgroup_path parsed;

	cgroup_path__parse(&parsed, path);
	return 4 * parsed.kind + (strstr(line, ":name=systemd:") ? 2 : 0) +
	       !strncmp(line, "0::", 3);
}

bool service_cgroup_of_process(const char *root, int pid, const char *comm,
			       char path[WHOLE_CGROUP_MAX])
{
	char line[PATH_MAX + 256];
	struct state_file file;
	int best = -1;

	if ((comm && !has_comm(root, pid, comm)) || !open_in_proc(&file, root, pid, "cgroup"))
		return false;
	/* ID:CONTROLLERS:PATH, and the path may hold colons too. */
	while (state_file__line(&file, line, sizeof(line))) {
		char *colon = strchr(line, ':');
		int worth;

		line[strcspn(line, "\n")] = '\0';
		colon = colon ? strchr(colon + 1, ':') : NULL;
		worth = colon ? worth_of(line, colon + 1) : -1;
		if (worth > best) {
			best = worth;
			text_copy(path, WHOLE_CGROUP_MAX, colon + 1);
		}
	}
	state_file__close(&file);
	return best >= 0;
}
