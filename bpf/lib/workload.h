#pragma once

#include "bpf/lib/types.h"

#define COMM_LENGTH 16

/* A workload as its head, the process that it is named after, stood when it was charged. */
struct workload {
	__u32 pid; /* 0 if it has had several heads */
	__u32 parent_pid;
	__u32 uid;
	__s32 nice; /* of the thread that was charged, since a parent may renice its workers */
	char comm[COMM_LENGTH];
	char parent_comm[COMM_LENGTH];
};
