/* What the running kernel offers, read from its BTF and never from its version. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define KERNEL_BTF_PATH "/sys/kernel/btf/vmlinux"

struct btf;
struct kernel;

/* The error says what is missing and how to get it. */
struct kernel *kernel__open(void);
void kernel__close(struct kernel *kernel);
const struct btf *kernel__btf(const struct kernel *kernel);

/* How many arguments a tracepoint passes, or -ENOENT if there is none of that name. */
int kernel__tracepoint_arguments(const struct kernel *kernel, const char *tracepoint);

/* The distance from a CPU's run queue to its copy of a static per-CPU variable. */
int kernel__percpu_distance(const struct kernel *kernel, const char *variable, int64_t *distance);

bool kernel__has_field(const struct kernel *kernel, const char *type, const char *field);

/* Look up each of `names` in an enum; those that it lacks get -1. */
void kernel__enum_values(const struct kernel *kernel, const char *type, const char *const *names,
			 size_t count, int *values);

/* Whether tasks lead to their run queue and carry its stamps. The error names the option. */
int kernel__check_scheduler(const struct kernel *kernel);

/* Whether this process may load tracing programs. The error says how to get the rights. */
int kernel_check_rights(void);

/* An iterator shows only the tasks of its reader's pid namespace, which must be the host's. */
int kernel_check_pid_namespace(void);

/* Whether lockdown forbids BPF to read kernel memory. False if securityfs is not mounted. */
bool kernel_is_locked_down(void);
