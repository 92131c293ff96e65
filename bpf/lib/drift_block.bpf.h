/* Block-layer fields that moved between kernels. */
#pragma once

#include "bpf/lib/base.bpf.h"
#include "vmlinux/block.h"
#include "vmlinux/sched.h"

#define REQUEST_FLAG(name) (1U << bpf_core_enum_value(enum req_flag_bits, __REQ_##name))

/* `bi_disk` became `bi_bdev` in 5.12 (commit 309dca309fc3). */
static __always_inline struct gendisk *bio_disk(struct bio *bio)
{
	if (bpf_core_field_exists(bio->bi_bdev))
		return bio->bi_bdev->bd_disk;
	return ((struct bio___disk *)bio)->bi_disk;
}

/* `rq_disk` went in 5.17 (commit f3fa33acca9f). A passthrough request may have no disk. */
static __always_inline struct gendisk *request_disk(struct request *request)
{
	struct request___disk *old = (void *)request;

	if (bpf_core_field_exists(old->rq_disk))
		return old->rq_disk;
	return request->q->disk;
}

/*
 * Differs between two disks that held one queue id in turn. `diskseq` came in 5.15 (commit
 * cf179948554a).
 */
static __always_inline u64 disk_generation(struct gendisk *disk)
{
	if (bpf_core_field_exists(disk->diskseq))
		return disk->diskseq;
	return (*(u64 *)disk->disk_name ^ (u64)disk->first_minor << 40) | 1ULL << 63;
}

/*
 * The work item that a workqueue's thread is running. `worker_private` came in 5.17 (commit
 * e32cf5dfbe22).
 */
static __always_inline u64 worker_current_work(struct task_struct *task)
{
	struct task_struct___worker *thread = (void *)task;
	struct kthread *kthread;
	struct worker *worker;

	if (bpf_core_field_exists(thread->worker_private))
		kthread = BPF_CORE_READ(thread, worker_private);
	else
		kthread = (void *)BPF_CORE_READ(thread, set_child_tid);
	worker = BPF_CORE_READ(kthread, data);
	return (u64)BPF_CORE_READ(worker, current_work);
}

/*
 * Bytes and operations a second, with all bits set for no limit. Until io.low went in 6.10 (commit
 * bf20ab538c81), each direction had a pair, with io.max second. BTF shows both forms as flat
 * arrays, so the size tells.
 */
static __always_inline void throttle_limits(struct throtl_grp *group, bool write, u64 *bytes,
					    u32 *operations)
{
	u64 each = bpf_core_field_size(group->bps) / sizeof(u64) / 2;
	u64 index = (write + 1) * each - 1;

	*bytes = kernel_word((u64)group + bpf_core_field_offset(group->bps) + index * sizeof(u64));
	bpf_probe_read_kernel(operations, sizeof(u32),
			      (char *)group + bpf_core_field_offset(group->iops) +
				      index * sizeof(u32));
}

/*
 * From 5.11 (commit 3ca1032ab7ab) the current task comes typed, and its fields cost a load and not
 * a helper call.
 */
static __always_inline bool tasks_are_typed(void)
{
	return bpf_core_enum_value_exists(enum bpf_func_id___typed,
					  BPF_FUNC_get_current_task_btf___typed);
}

static __always_inline struct task_struct *running_task(void)
{
	return tasks_are_typed() ? bpf_get_current_task_btf() : (void *)bpf_get_current_task();
}

#define TASK_FIELD(task, field) (tasks_are_typed() ? (task)->field : BPF_CORE_READ(task, field))
