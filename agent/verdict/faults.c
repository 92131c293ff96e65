#include "agent/verdict/faults.h"

#include <strings.h>

#include "agent/verdict/describe/describe.h"

#define MORE(name)                \
	{                         \
		FEATURE_##name, 1 \
	}
#define LESS(name)                 \
	{                          \
		FEATURE_##name, -1 \
	}
#define BY(fault) (1U << FAULT_##fault)

const struct fault_info fault_infos[FAULT_COUNT] = {
	[FAULT_CPU_LOAD] = {
		.name = "cpu_load",
		.meaning = "the host's CPUs have almost no idle time left",
		.collector = COLLECTOR_SCHED,
		.inputs = { MORE(cpu_busy) },
		.culprits = { ACCOUNT_CPU_USE },
		.victims = { ACCOUNT_CPU_WAIT },
		.describe = describe_cpu_load,
	},
	[FAULT_RUNQUEUE] = {
		.name = "runqueue",
		.meaning = "runnable tasks wait for a CPU, host-wide or piled on one CPU",
		.collector = COLLECTOR_SCHED,
		.inputs = { MORE(runq_waiters_worst), MORE(runq_long_waiters_worst), MORE(cpu_busy_worst) },
		.culprits = { ACCOUNT_CPU_USE },
		.victims = { ACCOUNT_CPU_WAIT },
		.locate = locate_runqueue,
		.describe = describe_runqueue,
	},
	[FAULT_CPU_THROTTLE] = {
		.name = "cpu_throttle",
		.meaning = "a cgroup is held back by its CPU quota",
		.collector = COLLECTOR_SCHED,
		.inputs = { MORE(quota_throttled_worst) },
		.culprits = { ACCOUNT_QUOTA_USE },
		.victims = { ACCOUNT_QUOTA_WAIT },
		.describe = describe_cpu_throttle,
	},
	[FAULT_PAGE_IN] = {
		.name = "page_in",
		.meaning = "tasks stall on swap-in or other major faults",
		.collector = COLLECTOR_PAGING,
		.inputs = { MORE(major_fault_stall) },
		.culprits = { ACCOUNT_MEMORY_USE, ACCOUNT_MAJOR_FAULT_STALL },
		.victims = { ACCOUNT_MAJOR_FAULT_STALL },
		.driven_by = BY(PAGE_OUT) | BY(CACHE_THRASH),
		.describe = describe_page_in,
	},
	[FAULT_PAGE_OUT] = {
		.name = "page_out",
		.meaning = "reclaim pushes anonymous memory to swap, or stalls on it for lack of swap",
		.collector = COLLECTOR_PAGING,
		.inputs = { MORE(swap_out_stall), MORE(swap_out_duty), MORE(memory_starved_stall) },
		.culprits = { ACCOUNT_MEMORY_USE, ACCOUNT_STARVED_STALL },
		.victims = { ACCOUNT_SWAP_OUT_STALL, ACCOUNT_STARVED_STALL },
		.describe = describe_page_out,
	},
	[FAULT_CACHE_READ] = {
		.name = "cache_read",
		.meaning = "buffered readers stall on page-cache misses for data not seen before",
		.collector = COLLECTOR_PAGING,
		.inputs = { MORE(cache_miss_stall) },
		.culprits = { ACCOUNT_COLD_READ, ACCOUNT_CACHE_MISS_STALL },
		.victims = { ACCOUNT_CACHE_MISS_STALL },
		.driven_by = BY(IO_THROTTLE),
		.describe = describe_cache_read,
	},
	[FAULT_CACHE_WRITE] = {
		.name = "cache_write",
		.meaning = "buffered writers outrun writeback and are throttled",
		.collector = COLLECTOR_PAGING,
		.inputs = { MORE(cache_dirty_stall) },
		.culprits = { ACCOUNT_DIRTYING, ACCOUNT_DIRTY_STALL },
		.victims = { ACCOUNT_DIRTY_STALL },
		.driven_by = BY(IO_THROTTLE),
		.describe = describe_cache_write,
	},
	[FAULT_CACHE_THRASH] = {
		.name = "cache_thrash",
		.meaning = "the cache is too small: evicted file pages are read straight back",
		.collector = COLLECTOR_PAGING,
		.inputs = { MORE(cache_refault_stall) },
		.culprits = { ACCOUNT_CACHE_FILL, ACCOUNT_REFAULT_STALL },
		.victims = { ACCOUNT_REFAULT_STALL },
		.describe = describe_cache_thrash,
	},
#include "agent/verdict/disk_faults.def"
#include "agent/verdict/net_faults.def"
	[FAULT_UNKNOWN] = {
		.name = "unknown",
		.meaning = "work is stalling, and no other fault explains it",
		.collector = COLLECTOR_COUNT,
		.describe = describe_by_evidence,
	},
};

bool label_is_healthy(const char *name)
{
	return !strcasecmp(name, "normal") || !strcasecmp(name, "compliant");
}

int fault_find(const char *name)
{
	for (int fault = 0; fault < FAULT_COUNT; fault++)
		if (!strcasecmp(fault_infos[fault].name, name))
			return fault;
	return -1;
}
