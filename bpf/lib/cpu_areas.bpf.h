/*
 * Lets one program run read the kernel's own per-CPU counters on every CPU, with no tracer on their
 * hot paths and no kernel symbols. The sampler runs locate_cpu once on each CPU that comes online.
 */
#pragma once

#include "bpf/lib/base.bpf.h"
#include "bpf/lib/cpu_areas.h"
#include "vmlinux/sched.h"

/* Sized to the possible CPUs when it is loaded, so a NULL entry ends a loop over CPUs. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct cpu_area);
} cpu_areas SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, u64);
} cpu_yardstick SEC(".maps");

SEC("raw_tp")
int locate_cpu(void *ctx)
{
	struct cpu_area *area = array_entry(&cpu_areas, bpf_get_smp_processor_id());
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();
	struct bpf_array *yardstick;
	u64 local, address[1];

	if (!area)
		return 0;
	/* The verifier allows no arithmetic on map pointers, so they are copied into numbers. */
	address[0] = (u64)array_entry(&cpu_yardstick, 0);
	local = kernel_word((u64)address);
	address[0] = (u64)&cpu_yardstick;
	yardstick = (struct bpf_array *)kernel_word((u64)address);

	area->offset =
		local - kernel_word((u64)yardstick + bpf_core_field_offset(yardstick->pptrs));
	area->run_queue = (u64)BPF_CORE_READ(task, se.cfs_rq, rq);
	return 0;
}

/* A static per-CPU variable, by the distance that kernel__percpu_distance() gave for it. */
static __always_inline u64 cpu_variable(const struct cpu_area *area, s64 distance)
{
	return area->run_queue + distance;
}
