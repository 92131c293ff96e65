/* Reads what /proc/vmstat reports, straight from the per-CPU and per-node counters. */
#pragma once

#include "bpf/lib/cpu_areas.bpf.h"
#include "bpf/lib/drift_mm.bpf.h"
#include "bpf/lib/ledger.bpf.h"
#include "bpf/paging.h"

#define MAX_NODES 64
#define MAX_ZONES 128

const volatile __u32 cpu_count = 1;
const volatile __s64 vm_events_distance;
/* Where each counter stands among the per-CPU events and the per-node statistics, or -1. */
const volatile __s32 vm_events[VM_COUNTER_COUNT], node_stats[VM_COUNTER_COUNT];

struct memory_reading memory_reading;

/* The addresses of each node's refault counter and of the per-CPU part not yet folded into it. */
struct {
	__u64 folded;
	__u64 per_cpu;
} refault_counters[MAX_NODES];

/* This node's refaults as this CPU sees them, exact enough to show a single one. */
static __always_inline u64 local_refaults(void)
{
	struct cpu_area *area = array_entry(&cpu_areas, bpf_get_smp_processor_id());
	u32 node = (u32)bpf_get_numa_node_id() % MAX_NODES;
	s8 unfolded;

	if (!area || !refault_counters[node].folded)
		return 0;
	bpf_probe_read_kernel(&unfolded, sizeof(unfolded),
			      (void *)(refault_counters[node].per_cpu + area->offset));
	return kernel_word(refault_counters[node].folded) + unfolded;
}

__noinline int add_cpu_events(u32 cpu)
{
	struct cpu_area *area = array_entry(&cpu_areas, cpu);

	for (int i = 0; area && area->run_queue && i < VM_COUNTER_COUNT; i++)
		if (vm_events[i] >= 0)
			memory_reading.counters[i] +=
				kernel_word(cpu_variable(area, vm_events_distance) +
					    vm_events[i] * sizeof(long));
	return 0;
}

__noinline int add_node(u64 address)
{
	struct pglist_data *node = (struct pglist_data *)address;
	struct per_cpu_nodestat *per_cpu = BPF_CORE_READ(node, per_cpu_nodestats);
	u64 statistics = address + bpf_core_field_offset(node->vm_stat);
	s32 refaults = node_stats[VM_WORKINGSET_REFAULT_FILE];
	u32 id = (u32)BPF_CORE_READ(node, node_id) % MAX_NODES;

	for (int i = 0; i < VM_COUNTER_COUNT; i++)
		if (node_stats[i] >= 0)
			memory_reading.counters[i] +=
				kernel_word(statistics + node_stats[i] * sizeof(long));
	if (refaults >= 0 && !refault_counters[id].folded) {
		refault_counters[id].per_cpu =
			(u64)per_cpu + bpf_core_field_offset(per_cpu->vm_node_stat_diff) + refaults;
		refault_counters[id].folded = statistics + refaults * sizeof(long);
	}
	return 0;
}

/* No symbol leads to a node, but a memory cgroup that has pages on one points at it. */
static __always_inline struct pglist_data *any_node(void)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct mem_cgroup *group = (struct mem_cgroup *)task_css(task, CONTROLLER(memory));
	struct pglist_data *node = NULL;

	if (!bpf_core_field_exists(group->nodeinfo))
		return NULL;
	for (int depth = 0; group && !node && depth < CGROUP_DEPTH; depth++) {
		struct mem_cgroup_per_node *on_node =
			(void *)kernel_word((u64)group + bpf_core_field_offset(group->nodeinfo) +
					    bpf_get_numa_node_id() * sizeof(void *));

		node = BPF_CORE_READ(on_node, lruvec.pgdat);
		group = (struct mem_cgroup *)BPF_CORE_READ(group, css.parent);
	}
	return node;
}

__u64 first_node, last_node;

/* A node's fallback list has every zone of the host, those of one node side by side. */
__noinline int add_zone(u32 index)
{
	struct pglist_data *first = (struct pglist_data *)first_node;
	struct zoneref *reference =
		(void *)(first_node + bpf_core_field_offset(first->node_zonelists) +
			 index * bpf_core_type_size(struct zoneref));
	struct zone *zone = BPF_CORE_READ(reference, zone);
	u64 node = (u64)BPF_CORE_READ(zone, zone_pgdat);

	if (!zone)
		return false;
	memory_reading.total_pages += BPF_CORE_READ(zone, managed_pages.counter);
	memory_reading.free_pages +=
		kernel_word((u64)zone + bpf_core_field_offset(zone->vm_stat) +
			    bpf_core_enum_value(enum zone_stat_item, NR_FREE_PAGES) * sizeof(long));
	if (node != last_node)
		add_node(node);
	last_node = node;
	return true;
}

SEC("raw_tp")
int read_memory(void *ctx)
{
	__builtin_memset(&memory_reading, 0, sizeof(memory_reading));
	for (u32 cpu = 0; cpu < cpu_count && cpu < MAX_CPUS; cpu++)
		add_cpu_events(cpu);
	if (!first_node)
		first_node = (u64)any_node();
	if (!first_node)
		return 0;
	last_node = 0;
	for (u32 index = 0; index < MAX_ZONES; index++)
		if (!add_zone(index))
			break;
	return 0;
}
