#include "agent/core/collect/kernel.h"

#include <bpf/btf.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/capability.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/error.h"

#define HOST_PID_NAMESPACE 0xEFFFFFFCU
#define KERNEL_SYMBOLS_PATH "/proc/kallsyms"
#define RUN_QUEUES "runqueues"

struct kernel {
	struct btf *btf;
};

struct kernel *kernel__open(void)
{
	struct kernel *kernel;
	struct btf *btf;

	if (access(KERNEL_BTF_PATH, R_OK)) {
		error_set(
			errno,
			"this kernel shows no BTF at " KERNEL_BTF_PATH ": boot one built with "
			"CONFIG_DEBUG_INFO_BTF=y (Debian 11, Ubuntu 20.10 and later are), or in a "
			"container mount /sys/kernel/btf from the host");
		return NULL;
	}
	btf = btf__parse_raw(KERNEL_BTF_PATH);
	if (!btf) {
		error_set(errno, "libbpf cannot parse the kernel's BTF at " KERNEL_BTF_PATH
				 ", which may be "
				 "newer than it: rebuild stalldx with a newer libbpf (-d shows the "
				 "details)");
		return NULL;
	}
	kernel = malloc(sizeof(*kernel));
	if (!kernel) {
		btf__free(btf);
		error_no_memory();
		return NULL;
	}
	kernel->btf = btf;
	return kernel;
}

void kernel__close(struct kernel *kernel)
{
	if (kernel)
		btf__free(kernel->btf);
	free(kernel);
}

const struct btf *kernel__btf(const struct kernel *kernel)
{
	return kernel->btf;
}

static const struct btf_type *find_type(const struct btf *btf, const char *name, int kind)
{
	int id = btf__find_by_name_kind(btf, name, kind);

	return id < 0 ? NULL : btf__type_by_id(btf, id);
}

int kernel__tracepoint_arguments(const struct kernel *kernel, const char *tracepoint)
{
	const struct btf_type *type;
	char name[128];
	int id;

	snprintf(name, sizeof(name), "btf_trace_%s", tracepoint);
	id = btf__find_by_name_kind(kernel->btf, name, BTF_KIND_TYPEDEF);
	if (id < 0)
		return error_set(ENOENT, "this kernel has no %s tracepoint", tracepoint);
	/* The typedef names a pointer to a function whose first parameter is private. */
	type = btf__type_by_id(kernel->btf, id);
	type = btf__type_by_id(kernel->btf, type->type);
	return btf_vlen(btf__type_by_id(kernel->btf, type->type)) - 1;
}

static int64_t percpu_offset(const struct btf *btf, const char *variable)
{
	const struct btf_type *section = find_type(btf, ".data..percpu", BTF_KIND_DATASEC);

	for (int i = 0; section && i < btf_vlen(section); i++) {
		const struct btf_var_secinfo *entry = &btf_var_secinfos(section)[i];
		const struct btf_type *type = btf__type_by_id(btf, entry->type);

		if (!strcmp(btf__name_by_offset(btf, type->name_off), variable))
			return entry->offset;
	}
	return -ENOENT;
}

/* Zero if the symbol is absent, or its address is hidden from us. */
static uint64_t symbol_address(const char *symbol)
{
	FILE *symbols = fopen(KERNEL_SYMBOLS_PATH, "re");
	uint64_t address = 0;
	char line[640];

	while (symbols && fgets(line, sizeof(line), symbols)) {
		const char *name = strrchr(line, ' ');

		line[strcspn(line, "\n")] = '\0';
		if (name && !strcmp(name + 1, symbol)) {
			address = strtoull(line, NULL, 16);
			break;
		}
	}
	if (symbols)
		fclose(symbols);
	return address;
}

/* For kernels whose BTF was made without its per-CPU variables, as Debian 11's is. */
static int symbol_distance(const char *variable, int64_t *distance)
{
	uint64_t from = symbol_address(RUN_QUEUES), to = from ? symbol_address(variable) : 0;

	if (!to)
		return error_set(ENOENT,
				 "neither the kernel's BTF nor " KERNEL_SYMBOLS_PATH " locates %s; "
				 "the second needs CAP_SYSLOG and kernel.kptr_restrict below 2",
				 variable);
	*distance = (int64_t)(to - from);
	return 0;
}

int kernel__percpu_distance(const struct kernel *kernel, const char *variable, int64_t *distance)
{
	int64_t from = percpu_offset(kernel->btf, RUN_QUEUES);
	int64_t to = from < 0 ? from : percpu_offset(kernel->btf, variable);

	if (from < 0)
		return symbol_distance(variable, distance);
	if (to < 0)
		return error_set(ENOENT, "the kernel's BTF does not list the per-CPU variable %s",
				 variable);
	*distance = to - from;
	return 0;
}

static bool has_member(const struct btf *btf, const struct btf_type *type, const char *field)
{
	for (int i = 0; type && btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (member->name_off ? !strcmp(btf__name_by_offset(btf, member->name_off), field)
				     : has_member(btf, btf__type_by_id(btf, member->type), field))
			return true;
	}
	return false;
}

bool kernel__has_field(const struct kernel *kernel, const char *type, const char *field)
{
	return has_member(kernel->btf, find_type(kernel->btf, type, BTF_KIND_STRUCT), field);
}

void kernel__enum_values(const struct kernel *kernel, const char *type, const char *const *names,
			 size_t count, int *values)
{
	const struct btf_type *found = find_type(kernel->btf, type, BTF_KIND_ENUM);

	for (size_t name = 0; name < count; name++) {
		values[name] = -1;
		for (int i = 0; found && i < btf_vlen(found); i++)
			if (!strcmp(btf__name_by_offset(kernel->btf, btf_enum(found)[i].name_off),
				    names[name]))
				values[name] = btf_enum(found)[i].val;
	}
}

int kernel__check_scheduler(const struct kernel *kernel)
{
	if (!kernel__has_field(kernel, "sched_entity", "cfs_rq"))
		return error_set(ENOTSUP, "this kernel lacks CONFIG_FAIR_GROUP_SCHED");
	if (!kernel__has_field(kernel, "sched_info", "last_queued"))
		return error_set(ENOTSUP, "this kernel lacks CONFIG_SCHED_INFO");
	return 0;
}

static bool holds(cap_t held, cap_value_t capability)
{
	cap_flag_value_t value = CAP_CLEAR;

	cap_get_flag(held, capability, CAP_EFFECTIVE, &value);
	return value == CAP_SET;
}

int kernel_check_rights(void)
{
	cap_t held = cap_get_proc();
	bool admin = holds(held, CAP_SYS_ADMIN);
	bool bpf = admin || holds(held, CAP_BPF), perfmon = admin || holds(held, CAP_PERFMON);

	cap_free(held);
	if (bpf && perfmon)
		return 0;
	return error_set(
		EPERM,
		"no permission to load BPF programs (missing %s%s%s): run as root with sudo, "
		"or grant it with 'setcap cap_bpf,cap_perfmon+ep' on the stalldx binary",
		bpf ? "" : "CAP_BPF", bpf || perfmon ? "" : " and ", perfmon ? "" : "CAP_PERFMON");
}

bool kernel_is_locked_down(void)
{
	FILE *file = fopen("/sys/kernel/security/lockdown", "re");
	char modes[64];
	bool locked;

	if (!file)
		return false;
	locked = fgets(modes, sizeof(modes), file) && strstr(modes, "[confidentiality]");
	fclose(file);
	return locked;
}

int kernel_check_pid_namespace(void)
{
	struct stat status;

	if (stat("/proc/self/ns/pid", &status) || status.st_ino == HOST_PID_NAMESPACE)
		return 0;
	return error_set(ENOTSUP, "it cannot see the host's threads from this pid namespace: run "
				  "the container with the host's (--pid=host, hostPID)");
}
