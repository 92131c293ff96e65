#pragma once

#include "vmlinux/types.h"

enum cgroup_subsys_id {
	cpu_cgrp_id,
	io_cgrp_id,
	memory_cgrp_id
};

struct kernfs_node {
	const char *name;
	u64 id;
} CO_RE;

struct cgroup_root {
	int hierarchy_id;
} CO_RE;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
	struct cgroup_subsys_state *parent;
	u64 serial_nr;
} CO_RE;

struct cgroup {
	struct cgroup_subsys_state self;
	int level;
	struct kernfs_node *kn;
	struct cgroup_root *root;
} CO_RE;

struct css_set {
	struct cgroup_subsys_state *subsys[1];
	struct cgroup *dfl_cgrp;
} CO_RE;
