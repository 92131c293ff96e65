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
	[FAULT_DISK_FULL] = {
		.name = "disk_full",
		.meaning = "a writable local filesystem is nearly out of blocks or inodes",
		.collector = COLLECTOR_FILESYSTEM,
		.inputs = { MORE(fs_space_used), MORE(fs_inodes_used) },
		.culprits = { ACCOUNT_FILESYSTEM_USE },
		.stalls_nothing = true,
		.locate = locate_disk_full,
		.describe = describe_disk_full,
	},
	[FAULT_DISK_READ] = {
		.name = "disk_read",
		.meaning = "reads queue at a device",
		.collector = COLLECTOR_BLOCK,
		.inputs = { MORE(disk_read_delay), MORE(disk_read_stall), MORE(disk_read_queued) },
		.culprits = { ACCOUNT_DISK_READ_USE },
		.victims = { ACCOUNT_DISK_READ_WAIT },
		.driven_by = BY(PAGE_IN) | BY(CACHE_THRASH) | BY(CACHE_READ),
		.locate = locate_disk_read,
		.describe = describe_disk_read,
	},
	[FAULT_DISK_WRITE] = {
		.name = "disk_write",
		.meaning = "writes or flushes queue at a device",
		.collector = COLLECTOR_BLOCK,
		.inputs = { MORE(disk_write_delay), MORE(disk_write_stall), MORE(disk_write_queued) },
		.culprits = { ACCOUNT_DISK_WRITE_USE },
		.victims = { ACCOUNT_DISK_WRITE_WAIT },
		.driven_by = BY(PAGE_OUT) | BY(CACHE_WRITE),
		.locate = locate_disk_write,
		.describe = describe_disk_write,
	},
	[FAULT_IO_THROTTLE] = {
		.name = "io_throttle",
		.meaning = "a cgroup is held back by its I/O limit",
		.collector = COLLECTOR_BLOCK,
		.inputs = { MORE(io_throttled_worst) },
		.culprits = { ACCOUNT_IO_LIMIT_USE, ACCOUNT_IO_LIMIT_WAIT },
		.victims = { ACCOUNT_IO_LIMIT_WAIT },
		.describe = describe_io_throttle,
	},
	[FAULT_NET_IN] = {
		.name = "net_in",
		.meaning = "the receive path overflows: NIC, backlog, socket buffer or listen queue",
		.collector = COLLECTOR_NET,
		.inputs = { MORE(net_overflow_share), MORE(net_overflow_duty),
			    MORE(net_listen_overflow_share) },
		.culprits = { ACCOUNT_NET_IN_LOSS },
		.victims = { ACCOUNT_NET_IN_LOSS },
		.describe = describe_net_in,
	},
	[FAULT_NET_OUT] = {
		.name = "net_out",
		.meaning = "the send path is saturated: queue backlog or drops",
		.collector = COLLECTOR_NET,
		.inputs = { MORE(net_queue_busy), MORE(net_queue_delay), MORE(net_queue_drop_share),
			    MORE(net_queue_drop_duty) },
		.culprits = { ACCOUNT_NET_OUT_USE },
		.victims = { ACCOUNT_NET_OUT_WAIT },
		.describe = describe_net_out,
	},
	[FAULT_NET_LOSS] = {
		.name = "net_loss",
		.meaning = "TCP retransmits a significant share of what it sends",
		.collector = COLLECTOR_NET,
		.inputs = { MORE(tcp_loss_share), MORE(tcp_timeout_share) },
		.culprits = { ACCOUNT_NET_RETRANSMIT },
		.victims = { ACCOUNT_NET_RETRANSMIT },
		.describe = describe_net_loss,
	},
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
