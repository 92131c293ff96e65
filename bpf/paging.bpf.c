/*
 * Paging and the page cache. Counts come from the kernel's own counters (paging/vmstat.bpf.h).
 * These tracers add what it does not keep: for how long tasks stall, and on what.
 */
#include "bpf/lib/drift_sched.bpf.h"
#include "bpf/paging/evicted.bpf.h"
#include "bpf/paging/oom.bpf.h"
#include "bpf/paging/stall.bpf.h"
#include "bpf/paging/vmstat.bpf.h"

/* The least that a major fault costs. It is all we see of zram and zswap, which never sleep. */
#define MAJOR_FAULT_CPU_NS (5 * NSEC_PER_USEC)
/* For this long after a task swapped something out, its fruitless reclaim waits for that. */
#define STILL_SWAPPING_NS (2 * NSEC_PER_SEC)
/* Pages add up to this before one task is charged for them all: a fair sample by volume. */
#define SMALLEST_CHARGE_PAGES 61

/* A penalty for exceeding memory.high lasts at most 2 s, and then the task has to get a CPU. */
#define PENALTY_OVER_NS (10 * NSEC_PER_SEC)

/* balance_dirty_pages passes `pause` last but one, and its argument count varies. */
const volatile __u32 dirty_pause_arguments;
const volatile __u32 page_bytes;

/* Set by the agent while pages come back from swap. */
bool swapping_in;
__u64 swap_slices, last_swap_slice;
/* While this is set, a task that is switched in may be coming back from a penalty. */
__u64 penalties_over_at;

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct paging_counters);
} paging_counters SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 256);
	__type(key, u64);
	__type(value, struct device_name);
} device_names SEC(".maps");
__u64 device_names_added;

static __always_inline struct task_struct *current_task(void)
{
	return (struct task_struct *)bpf_get_current_task();
}

/* A fault is counted when it ends, so it is taken to say what the task's next wait is for. */
static __always_inline void notice_major_faults(struct task_struct *task, struct task_slot *slot)
{
	u64 faults = BPF_CORE_READ(task, maj_flt);

	if (faults > slot->major_faults) {
		slot->faulted = true;
		slot->unpaid_fault_ns += (faults - slot->major_faults) * MAJOR_FAULT_CPU_NS;
	}
	slot->major_faults = faults;
	if (slot->unpaid_fault_ns >= NSEC_PER_MSEC) {
		charge_stall(task, slot, ACCOUNT_major_fault_stall, 0, slot->unpaid_fault_ns);
		slot->unpaid_fault_ns = 0;
	}
}

/*
 * A task waits for the cache if it added pages and started a read. Direct I/O adds none. FUSE
 * leaves its reads out of the task's I/O accounts, so there pages that it did not dirty are reads.
 */
static __always_inline u8 classify_io_wait(struct task_struct *task, struct task_slot *slot)
{
	u64 read_bytes = BPF_CORE_READ(task, ioac.read_bytes);
	u64 write_bytes = BPF_CORE_READ(task, ioac.write_bytes);
	u64 read = time_between(slot->read_bytes, read_bytes);

	if (write_bytes == slot->write_bytes)
		read += slot->fuse_bytes;
	if (read || slot->faulted || write_bytes != slot->write_bytes)
		slot->last_read = slot->faulted ? SLEEP_FAULT : 0;
	if (read && slot->filled) {
		/* The kernel counts a refault just after the tracepoint of the fill. */
		if (slot->rereading || (s64)(local_refaults() - slot->refaults_before_fill) > 0)
			slot->last_read |= SLEEP_REFAULT;
		else if (!slot->faulted)
			slot->last_read = SLEEP_MISS;
		if (slot->last_read == SLEEP_MISS && ledger_armed())
			charge((u64)task, ACCOUNT_cold_read, 0, read, 0);
	}
	slot->read_bytes = read_bytes;
	slot->write_bytes = write_bytes;
	slot->fuse_bytes = 0;
	slot->faulted = slot->filled = false;
	return slot->last_read;
}

static __always_inline void switch_out(struct task_struct *task, u32 state, bool for_io, u64 now)
{
	struct task_slot *slot = claim_slot(task);

	if (!slot)
		return;
	notice_major_faults(task, slot);
	slot->sleep = 0;
	slot->slept_at = now;
	/* io_uring also waits "for I/O" on sockets, but interruptibly. */
	if (!(state & TASK_UNINTERRUPTIBLE))
		return;
	if (slot->reclaim_began)
		slot->waited_for_writeback |=
			for_io || BPF_CORE_READ(task, ioac.write_bytes) != slot->write_bytes;
	else if (for_io)
		slot->sleep = slot->pausing_for ? SLEEP_DIRTY : classify_io_wait(task, slot);
}

static __always_inline void notice_penalty(struct task_struct *task, u32 pid, u64 now)
{
	struct task_slot *slot = slot_of(pid);
	bool penalised;

	/* Most killable sleeps are for other things, in tasks that have never had to reclaim. */
	if (!slot || !slot->has_reclaimed)
		return;
	penalised = is_penalised((u64)task, slot->reclaimed_nothing);
	slot->reclaimed_nothing = false;
	if (!penalised)
		return;
	slot->sleep = SLEEP_STARVED;
	slot->slept_at = now;
	penalties_over_at = now + PENALTY_OVER_NS;
}

static __always_inline void switch_in(struct task_struct *task, struct task_slot *slot,
				      u64 woken_at)
{
	u64 stall = time_between(slot->slept_at, woken_at);

	if (slot->sleep & SLEEP_FAULT)
		charge_stall(task, slot, ACCOUNT_major_fault_stall, 0, stall);
	if (slot->sleep & SLEEP_REFAULT)
		charge_stall(task, slot, ACCOUNT_refault_stall, 0, stall);
	else if (slot->sleep == SLEEP_MISS)
		charge_stall(task, slot, ACCOUNT_cache_miss_stall, 0, stall);
	else if (slot->sleep == SLEEP_STARVED)
		charge_stall(task, slot, ACCOUNT_starved_stall, 0, stall);
	else if (slot->sleep == SLEEP_DIRTY)
		charge_stall(task, slot, ACCOUNT_dirty_stall, slot->pausing_for, stall);
	slot->sleep = 0;
	slot->pausing_for = 0;
}

/* A global function takes only numbers, and a tracepoint's task pointer is not one. */
#define ADDRESS_OF(task) ((struct task_struct *)kernel_word((u64) & (void *){ task }))

SEC("tp_btf/sched_switch")
int BPF_PROG(paging_switch, bool preempt, struct task_struct *prev, struct task_struct *next)
{
	bool for_io = task_in_iowait(prev), reclaiming = prev->flags & PF_MEMALLOC;
	u32 state = preempt ? 0 : task_state(prev);

	if (for_io || reclaiming || (swapping_in && prev->maj_flt))
		switch_out(current_task(), state, for_io, task_clock(prev));
	if (state == TASK_KILLABLE && !for_io && !reclaiming)
		notice_penalty(current_task(), prev->pid, task_clock(prev));
	if (penalties_over_at && task_clock(next) > penalties_over_at)
		penalties_over_at = 0;
	/* The mark is still set while the task is switched back in. */
	if (task_in_iowait(next) || penalties_over_at) {
		struct task_slot *slot = slot_of(next->pid);

		if (slot && slot->sleep)
			switch_in(ADDRESS_OF(next), slot,
				  next->sched_info.last_queued ?: task_clock(next));
	}
	return 0;
}

static __always_inline void charge_sampled(enum account account, u64 place, u64 *unowned, u64 pages)
{
	struct task_struct *task = current_task();

	if (BPF_CORE_READ(task, flags) & PF_KTHREAD)
		return;
	*unowned += pages;
	if (*unowned < SMALLEST_CHARGE_PAGES)
		return;
	charge((u64)task, account, place, *unowned, 0);
	*unowned = 0;
}

SEC("tp_btf/mm_filemap_add_to_page_cache")
int BPF_PROG(cache_fill, struct folio *folio)
{
	struct paging_counters *counters = array_entry(&paging_counters, 0);
	struct task_slot *slot = slot_of(bpf_get_current_pid_tgid()) ?: claim_slot(current_task());
	struct inode *inode = folio_inode(folio);
	enum recollection recalled = recall_eviction(folio, inode);
	u64 pages = folio_pages(folio);

	if (!counters)
		return 0;
	counters->filled_pages += pages;
	counters->reread_pages += recalled == WAS_EVICTED ? pages * SAMPLED_ONE_IN : 0;
	if (!slot)
		return 0;
	if (recalled != NOT_SAMPLED)
		slot->rereading = recalled == WAS_EVICTED;
	slot->filled = true;
	if (BPF_CORE_READ(inode, i_sb, s_magic) == FUSE_SUPER_MAGIC)
		slot->fuse_bytes += pages * page_bytes;
	slot->refaults_before_fill = local_refaults();
	if (ledger_armed())
		charge_sampled(ACCOUNT_cache_fill, 0, &counters->unowned_fills, pages);
	return 0;
}

static __always_inline int count_dirtying(struct folio *folio, struct address_space *mapping)
{
	struct paging_counters *counters = array_entry(&paging_counters, 0);

	if (counters && mapping && ledger_armed())
		charge_sampled(ACCOUNT_dirtying,
			       DEVICE_PLACE | BPF_CORE_READ(mapping, host, i_sb, s_bdi, id),
			       &counters->unowned_dirtying, folio_pages(folio));
	return 0;
}

SEC("tp_btf/writeback_dirty_folio")
int BPF_PROG(dirty_folio, struct folio *folio)
{
	return count_dirtying(folio, nullable_argument(ctx, 1));
}

/* Its name before 5.16. */
SEC("tp_btf/writeback_dirty_page")
int BPF_PROG(dirty_page, struct folio *page)
{
	return count_dirtying(page, nullable_argument(ctx, 1));
}

SEC("tp_btf/balance_dirty_pages")
int BPF_PROG(dirty_pause, struct bdi_writeback *writeback)
{
	struct backing_dev_info *device = BPF_CORE_READ(writeback, bdi);
	s64 pause = kernel_word((u64)ctx + (dirty_pause_arguments - 2) * sizeof(u64));
	struct device_name name = { 0 };
	struct task_slot *slot;
	u64 place;

	if (pause <= 0)
		return 0;
	slot = claim_slot(current_task());
	if (!slot)
		return 0;
	slot->pausing_for = place = DEVICE_PLACE | BPF_CORE_READ(device, id);
	name.used_at = aging_now();
	if (aging_lookup(&device_names, place, name.used_at))
		return 0;
	/* A network filesystem has no disk, only the name of its backing device. */
	if (bpf_probe_read_kernel_str(name.text, sizeof(name.text),
				      BPF_CORE_READ(device, owner, kobj.name)) < 0)
		BPF_CORE_READ_STR_INTO(&name.text, device, dev_name);
	aging_insert(&device_names, place, &name, &device_names_added);
	return 0;
}

static __always_inline int begin_reclaim(bool for_cgroup)
{
	struct task_struct *task = current_task();
	struct task_slot *slot = claim_slot(task);

	if (!slot)
		return 0;
	notice_major_faults(task, slot);
	slot->reclaim_began = bpf_ktime_get_ns();
	slot->reclaimed_for_cgroup = for_cgroup;
	slot->waited_for_writeback = false;
	return 0;
}

/* By its size, or a small process that churns would hide the large one that holds the memory. */
static __always_inline void charge_memory_use(struct task_struct *task)
{
	charge((u64)task, ACCOUNT_memory_use, 0, BPF_CORE_READ(task, mm, hiwater_rss) + 1, 0);
}

/* Reclaim that only dropped clean pages is the cache at work, and is charged to nobody. */
static __always_inline int end_reclaim(u64 reclaimed)
{
	struct paging_counters *counters = array_entry(&paging_counters, 0);
	struct task_slot *slot = slot_of(bpf_get_current_pid_tgid());
	struct task_struct *task = current_task();
	u64 now = bpf_ktime_get_ns(), stall;
	bool swapping;

	if (!counters || !slot || !slot->reclaim_began)
		return 0;
	stall = time_between(slot->reclaim_began, now);
	counters->reclaims++;
	counters->reclaim_ns += stall;
	swapping = slot->swapped_at >= slot->reclaim_began ||
		   (slot->swapped_at + STILL_SWAPPING_NS > now &&
		    (slot->waited_for_writeback || !reclaimed));
	slot->reclaim_began = 0;
	slot->has_reclaimed = true;
	slot->reclaimed_nothing = !reclaimed;

	if (swapping)
		charge_stall(task, slot, ACCOUNT_swap_out_stall, 0, stall);
	else if (slot->waited_for_writeback)
		charge_stall(task, slot, ACCOUNT_dirty_stall, 0, stall);
	else if (!reclaimed)
		charge_stall(task, slot, ACCOUNT_starved_stall, 0, stall);
	if ((swapping || !reclaimed) && ledger_armed())
		charge_memory_use(task);
	return 0;
}

SEC("tp_btf/mm_vmscan_direct_reclaim_begin")
int BPF_PROG(reclaim_begin)
{
	return begin_reclaim(false);
}

SEC("tp_btf/mm_vmscan_direct_reclaim_end")
int BPF_PROG(reclaim_end, unsigned long reclaimed)
{
	return end_reclaim(reclaimed);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_begin")
int BPF_PROG(memcg_begin)
{
	return begin_reclaim(true);
}

SEC("tp_btf/mm_vmscan_memcg_reclaim_end")
int BPF_PROG(memcg_end, unsigned long reclaimed)
{
	return end_reclaim(reclaimed);
}

/* While kswapd keeps up nobody reclaims, and only this shows who is taking the memory. */
SEC("tp_btf/mm_vmscan_wakeup_kswapd")
int BPF_PROG(kswapd_wakeup)
{
	if (ledger_armed())
		charge_memory_use(current_task());
	return 0;
}

static __always_inline int count_page_out(struct folio *folio)
{
	struct task_slot *slot = slot_of(bpf_get_current_pid_tgid());
	u64 now = bpf_ktime_get_ns();

	if (!folio_has(folio, PG_swapbacked))
		return 0;
	if (slot)
		slot->swapped_at = now;
	if (now / SWAP_SLICE_NS > last_swap_slice) {
		last_swap_slice = now / SWAP_SLICE_NS;
		swap_slices++;
	}
	return 0;
}

SEC("tp_btf/mm_vmscan_write_folio")
int BPF_PROG(write_folio, struct folio *folio)
{
	return count_page_out(folio);
}

/* Its name before 5.18. */
SEC("tp_btf/mm_vmscan_writepage")
int BPF_PROG(write_page, struct folio *page)
{
	return count_page_out(page);
}
