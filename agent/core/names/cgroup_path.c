#include "agent/core/names/cgroup_path.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/array.h"
#include "util/text.h"

#define HEX_DIGITS "0123456789abcdef"
/* A static pod's uid is a hash of 32 digits; the others have four dashes more. */
#define SHORTEST_POD_UID 32
#define LXC_PREFIX "lxc.payload."
#define PODMAN_IN_UNIT_PREFIX "libpod-payload-"

/*
 * What stands before a container's id. The last is systemd's "slice:prefix:id", which a runtime on
 * the cgroupfs driver takes for a plain name. conmon's scopes are left out: they are units.
 */
static const char *const container_prefixes[] = {
	"",	"docker-", "libpod-", "crio-", "cri-containerd-", "nerdctl-", PODMAN_IN_UNIT_PREFIX,
	"*:*:",
};

/* The kinds of unit that hold processes. */
static const char *const unit_patterns[] = { "?*.service", "?*.scope", "?*.socket", "?*.mount",
					     "?*.swap" };

static bool matches_any(const char *text, const char *const *patterns, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (!fnmatch(patterns[i], text, 0))
			return true;
	return false;
}

static bool starts_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static void set_name(struct cgroup_path *parsed, enum service_kind kind, const char *name)
{
	parsed->kind = kind;
	text_copy(parsed->name, sizeof(parsed->name), name);
}

/* "podUID" on the cgroupfs driver; "kubepods-QOS-podUID.slice", with _ for -, on systemd's. */
static void take_pod(struct cgroup_path *parsed, const char *group)
{
	const char *dash = strstr(group, "-pod"), *pod = dash ? dash + 1 : group;
	size_t length = starts_with(pod, "pod") ? strspn(pod + 3, HEX_DIGITS "-_") : 0;

	if (length < SHORTEST_POD_UID || length >= sizeof(parsed->pod_uid))
		return;
	text_copy(parsed->pod_uid, length + 1, pod + 3);
	for (char *mark = parsed->pod_uid; (mark = strchr(mark, '_'));)
		*mark = '-';
	if (parsed->kind < SERVICE_POD) {
		parsed->kind = SERVICE_POD;
		snprintf(parsed->name, sizeof(parsed->name), "pod%s", parsed->pod_uid);
	}
}

static bool find_container_id(const char *group, char id[CONTAINER_ID_LENGTH + 1])
{
	size_t end = strlen(group) - (fnmatch("*.scope", group, 0) ? 0 : strlen(".scope"));
	char prefix[WHOLE_CGROUP_MAX];

	if (end < CONTAINER_ID_LENGTH)
		return false;
	text_copy(id, CONTAINER_ID_LENGTH + 1, group + end - CONTAINER_ID_LENGTH);
	text_copy(prefix, end - CONTAINER_ID_LENGTH + 1, group);
	return strspn(id, HEX_DIGITS) == CONTAINER_ID_LENGTH &&
	       matches_any(prefix, container_prefixes, ARRAY_SIZE(container_prefixes));
}

static bool take_container(struct cgroup_path *parsed, const char *group, const char *parent)
{
	char id[CONTAINER_ID_LENGTH + 1];

	/* A bare id there is that of a pod of Podman's. */
	if (!find_container_id(group, id) ||
	    (!strcmp(group, id) && !strcmp(parent, "libpod_parent")))
		return false;
	if (parsed->container_count < NESTED_CONTAINERS_MAX)
		memcpy(parsed->container_ids[parsed->container_count++], id, sizeof(id));
	id[SHORT_ID_LENGTH] = '\0';
	/* A unit that exists to run this container names it better than its id does. */
	if (parsed->kind == SERVICE_UNIT && starts_with(group, PODMAN_IN_UNIT_PREFIX))
		parsed->kind = SERVICE_CONTAINER;
	else if (parsed->kind != SERVICE_CONTAINER)
		set_name(parsed, SERVICE_CONTAINER, id);
	return true;
}

static uid_t manager_of(const char *unit)
{
	char *end;
	unsigned long uid;

	if (fnmatch("user@[0-9]*", unit, 0) != 0)
		return NO_USER;
	uid = strtoul(unit + strlen("user@"), &end, 10);
	return uid < NO_USER && !strcmp(end, ".service") ? uid : NO_USER;
}

/*
 * The outermost unit counts, since what is below it is its own affair, unless it is a user's
 * manager. \x2d and the like stay: they are part of the name that systemctl takes.
 */
static void take_unit(struct cgroup_path *parsed, const char *group)
{
	/* systemd puts _ before a name that could clash with a controller's file. */
	const char *unit = group + (*group == '_');

	if (!matches_any(unit, unit_patterns, ARRAY_SIZE(unit_patterns)))
		return;
	if (parsed->kind == SERVICE_NONE) {
		parsed->user = manager_of(unit);
		set_name(parsed, parsed->user == NO_USER ? SERVICE_UNIT : SERVICE_USER_MANAGER,
			 unit);
	} else if (parsed->kind == SERVICE_USER_MANAGER && strcmp(unit, "init.scope") != 0) {
		set_name(parsed, SERVICE_UNIT, unit);
	}
}

void cgroup_path__parse(struct cgroup_path *parsed, const char *path)
{
	char groups[WHOLE_CGROUP_MAX], *rest = groups;
	const char *parent = "";

	*parsed = (struct cgroup_path){ .user = NO_USER };
	text_copy(groups, sizeof(groups), path);
	for (const char *group; (group = strsep(&rest, "/")); parent = group) {
		take_pod(parsed, group);
		if (take_container(parsed, group, parent))
			continue;
		/* Else the units in an LXC container would pass for the host's. */
		if (parsed->kind != SERVICE_CONTAINER && starts_with(group, LXC_PREFIX))
			set_name(parsed, SERVICE_CONTAINER, group + strlen(LXC_PREFIX));
		take_unit(parsed, group);
	}
}
