#include "agent/core/names/runtimes.h"

#include <dirent.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>

#include "agent/core/names/state_file.h"
#include "agent/core/names/users.h"
#include "util/array.h"
#include "util/text.h"

#define TASKS "io.containerd.runtime.v2.task"
#define LOG_ENTRIES_MAX 16384
/* Of namespaces, storage drivers and the like, each of which costs a file to read. */
#define STORE_ENTRIES_MAX 64
#define DIRECTORY_MAX 1024

/* Tries one directory, or one entry of it. */
typedef bool finder(const struct container_query *query, const char *directory);
typedef bool entry_finder(const struct container_query *query, const char *directory,
			  const char *entry);

/* One that does not fit is empty, and so names no file. */
__attribute__((format(printf, 2, 3))) static char *format_path(char *out, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (vsnprintf(out, DIRECTORY_MAX, format, arguments) >= DIRECTORY_MAX)
		*out = '\0';
	va_end(arguments);
	return out;
}

#define PATH(...) format_path((char[DIRECTORY_MAX]){ 0 }, __VA_ARGS__)

static const char *next_entry(DIR *listing)
{
	const struct dirent *entry;

	do
		entry = listing ? readdir(listing) : NULL;
	while (entry && (!strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..")));
	return entry ? entry->d_name : NULL;
}

static bool find_in_entries(const struct container_query *query, const char *directory, int limit,
			    entry_finder *find)
{
	DIR *listing = opendir(directory);
	const char *entry;
	bool found = false;

	while (!found && limit-- && (entry = next_entry(listing)))
		found = find(query, directory, entry);
	if (listing)
		closedir(listing);
	return found;
}

static bool answer(const struct container_query *query, const char *name)
{
	if (*name)
		text_copy(query->name, SERVICE_NAME_MAX, name);
	return *name;
}

/* A pod's sandbox, which the runtimes call POD or nothing, goes by the pod's name. */
static bool answer_pod(const struct container_query *query, const char *namespace, const char *pod,
		       const char *container)
{
	bool sandbox = !*container || !strcmp(container, "POD");

	return *namespace && *pod &&
	       answer(query, sandbox ? PATH("%s/%s", namespace, pod)
				     : PATH("%s/%s/%s", namespace, pod, container));
}

/* No name in Kubernetes holds an underscore, so its parts join theirs with one. */
static bool split_fields(char *text, char **fields, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fields[i] = strsep(&text, "_");
	return fields[count - 1] && !text;
}

/* CRI-O and cri-dockerd call a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static bool answer_container(const struct container_query *query, const char *name)
{
	char *fields[6];

	if (split_fields(PATH("%s", name), fields, 6) && !strcmp(fields[0], "k8s"))
		return answer_pod(query, fields[3], fields[2], fields[1]);
	return answer(query, name);
}

/* POD_NAMESPACE_CONTAINER-ID.log, where a long name loses the end of the id. */
static bool match_log_link(const struct container_query *query, const char *directory,
			   const char *entry)
{
	char *link = PATH("%s", entry), *id = strrchr(link, '-'), *fields[3];
	size_t length = id ? strcspn(id + 1, ".") : 0;

	(void)directory;
	if (length < SHORT_ID_LENGTH || strncmp(id + 1, query->id, length) != 0)
		return false;
	*id = '\0';
	return split_fields(link, fields, 3) && answer_pod(query, fields[1], fields[0], fields[2]);
}

/* NAMESPACE_POD_UID, with a directory for each container. */
static bool match_pod_logs(const struct container_query *query, const char *directory,
			   const char *entry)
{
	char *name = PATH("%s", entry), *fields[3], only[NAME_MAX + 1];
	DIR *containers;

	if (!split_fields(name, fields, 3) || strcmp(fields[2], query->pod_uid) != 0)
		return false;
	containers = *query->id ? opendir(PATH("%s/%s", directory, entry)) : NULL;
	text_copy(only, sizeof(only), next_entry(containers) ?: "");
	if (next_entry(containers))
		*only = '\0';
	if (containers)
		closedir(containers);
	return answer_pod(query, fields[0], fields[1], only);
}

/* The string of a key of the outermost object. */
static bool read_member(const char *path, uid_t owner, const char *key, char *out, size_t size)
{
	struct state_file file;
	bool found = false;

	if (!state_file__open(&file, path, owner))
		return false;
	while (!found && state_file__next_key(&file))
		found = state_file__is_at(&file, 1, key) && state_file__value(&file, out, size);
	state_file__close(&file);
	return found;
}

static bool read_docker_config(const struct container_query *query, const char *directory)
{
	char name[DIRECTORY_MAX];

	return read_member(PATH("%s/containers/%s/config.v2.json", directory, query->id),
			   query->user, "Name", name, sizeof(name)) &&
	       answer_container(query, name + (*name == '/'));
}

/* With userns-remap, all is one level down, in UID.GID. */
static bool read_remapped_docker(const struct container_query *query, const char *directory,
				 const char *entry)
{
	return strchr(entry, '.') && read_docker_config(query, PATH("%s/%s", directory, entry));
}

static bool find_in_docker(const struct container_query *query, const char *directory)
{
	return read_docker_config(query, directory) ||
	       find_in_entries(query, directory, STORE_ENTRIES_MAX, read_remapped_docker);
}

static bool read_bundle(const struct container_query *query, const char *tasks,
			const char *namespace)
{
	static const char *const keys[] = { "io.kubernetes.cri.sandbox-namespace",
					    "io.kubernetes.cri.sandbox-name",
					    "io.kubernetes.cri.container-name", "nerdctl/name" };
	char values[ARRAY_SIZE(keys)][SERVICE_NAME_MAX] = { "" };
	struct state_file file;
	bool in_annotations = false;

	if (!state_file__open(&file, PATH("%s/%s/%s/config.json", tasks, namespace, query->id),
			      query->user))
		return false;
	while (state_file__next_key(&file)) {
		if (file.depth == 1)
			in_annotations = state_file__is_at(&file, 1, "annotations");
		for (size_t i = 0; in_annotations && i < ARRAY_SIZE(keys); i++)
			if (state_file__is_at(&file, 2, keys[i]))
				state_file__value(&file, values[i], sizeof(values[i]));
	}
	state_file__close(&file);
	return answer_pod(query, values[0], values[1], values[2]) || answer(query, values[3]);
}

static bool find_in_containerd(const struct container_query *query, const char *directory)
{
	return find_in_entries(query, PATH("%s/" TASKS, directory), STORE_ENTRIES_MAX, read_bundle);
}

/* [{"id", "names": [NAME], ...}], in that order. */
static bool read_container_list(const struct container_query *query, const char *path)
{
	char id[CONTAINER_ID_LENGTH + 1] = "", name[DIRECTORY_MAX] = "";
	struct state_file file;

	if (!state_file__open(&file, path, query->user))
		return false;
	while (!*name && state_file__next_key(&file)) {
		if (state_file__is_at(&file, 2, "id") && !state_file__value(&file, id, sizeof(id)))
			*id = '\0';
		if (state_file__is_at(&file, 2, "names") && !strcmp(id, query->id))
			state_file__value(&file, name, sizeof(name));
	}
	state_file__close(&file);
	return answer_container(query, name);
}

/* DRIVER-containers. The volatile list has CRI-O's containers and those of `podman run --rm`. */
static bool read_storage_driver(const struct container_query *query, const char *directory,
				const char *entry)
{
	return !strcmp(strrchr(entry, '-') ?: "", "-containers") &&
	       (read_container_list(query, PATH("%s/%s/containers.json", directory, entry)) ||
		read_container_list(query,
				    PATH("%s/%s/volatile-containers.json", directory, entry)));
}

/* containers/storage, which Podman and CRI-O share. */
static bool find_in_storage(const struct container_query *query, const char *directory)
{
	return find_in_entries(query, directory, STORE_ENTRIES_MAX, read_storage_driver);
}

static bool find_in_moved_docker(const struct container_query *query, const char *settings)
{
	char moved[DIRECTORY_MAX];

	return read_member(settings, query->user, "data-root", moved, sizeof(moved)) &&
	       find_in_docker(query, PATH("%s%s", query->root, moved));
}

static bool find_in_moved_storage(const struct container_query *query, const char *settings)
{
	char line[256], moved[sizeof(line)] = "";
	struct state_file file;

	if (!state_file__open(&file, settings, query->user))
		return false;
	while (!*moved && state_file__line(&file, line, sizeof(line)))
		if (sscanf(line, " graphroot = \"%255[^\"]", moved) != 1)
			*moved = '\0';
	state_file__close(&file);
	return *moved && find_in_storage(query, PATH("%s%s", query->root, moved));
}

enum base {
	HOST,
	HOME,
	RUNTIME_DIRECTORY
};

static const struct {
	enum base base;
	const char *path;
	finder *find;
} stores[] = {
	{ HOST, "var/lib/docker", find_in_docker },
	{ HOST, "var/snap/docker/common/var-lib-docker", find_in_docker },
	{ HOST, "etc/docker/daemon.json", find_in_moved_docker },
	{ HOST, "run/containerd", find_in_containerd },
	{ HOST, "run/k3s/containerd", find_in_containerd },
	{ HOST, "var/lib/containers/storage", find_in_storage },
	{ HOST, "run/containers/storage", find_in_storage },
	{ HOST, "etc/containers/storage.conf", find_in_moved_storage },
	{ RUNTIME_DIRECTORY, "containerd", find_in_containerd },
	{ RUNTIME_DIRECTORY, "containers", find_in_storage },
	{ HOME, ".local/share/containers/storage", find_in_storage },
	{ HOME, ".config/containers/storage.conf", find_in_moved_storage },
	{ HOME, ".local/share/docker", find_in_docker },
	{ HOME, ".config/docker/daemon.json", find_in_moved_docker },
};

static bool find_in_stores(const struct container_query *query, enum base base,
			   const char *directory)
{
	for (size_t i = 0; i < ARRAY_SIZE(stores); i++)
		if (stores[i].base == base &&
		    stores[i].find(query, PATH("%s%s/%s", query->root, directory, stores[i].path)))
			return true;
	return false;
}

/* A user names the cgroups under their manager at will, so only their own files speak for those. */
static bool find_rootless(const struct container_query *query)
{
	char home[DIRECTORY_MAX];

	return find_in_stores(query, RUNTIME_DIRECTORY, PATH("/run/user/%u", query->user)) ||
	       (user_home(query->user, home, sizeof(home)) && find_in_stores(query, HOME, home));
}

bool runtimes_find_container(const struct container_query *query)
{
	if (query->user != NO_USER)
		return find_rootless(query);
	return (*query->pod_uid &&
		find_in_entries(query, PATH("%s/var/log/containers", query->root), LOG_ENTRIES_MAX,
				match_log_link)) ||
	       find_in_stores(query, HOST, "");
}

bool runtimes_find_pod(const struct container_query *query)
{
	return query->user == NO_USER &&
	       find_in_entries(query, PATH("%s/var/log/pods", query->root), LOG_ENTRIES_MAX,
			       match_pod_logs);
}

bool runtimes_has_task(const char *root, const char *namespace, const char *id)
{
	struct stat status;

	return !lstat(PATH("%s/run/containerd/" TASKS "/%s/%s/config.json", root, namespace, id),
		      &status);
}
