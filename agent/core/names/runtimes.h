/* Where each container runtime and the kubelet keep their names. All of this can block. */
#pragma once

#include "agent/core/names/cgroup_path.h"

struct container_query {
	const char *root; /* put before every path */
	const char *id;	  /* "" for a pod as a whole */
	const char *pod_uid;
	uid_t user; /* whose rootless runtimes to search, or NO_USER for the host's */
	char *name; /* the answer, of SERVICE_NAME_MAX bytes; it stays unless one is found */
};

/* From the container's runtime, or from the kubelet's link to its log. */
bool runtimes_find_container(const struct container_query *query);

/* From the kubelet's directory of the pod's logs: "namespace/pod", and its container if only one.
 */
bool runtimes_find_pod(const struct container_query *query);

/* Whether the host's containerd runs a task of that id, which with ctr is the container's name. */
bool runtimes_has_task(const char *root, const char *namespace, const char *id);
