/*
 * Most kernels do not record which lock a thread waits for, and none records the mount. But the
 * functions that it sleeps in have pointers to them, which they saved on its stack. So we try each
 * word there, and take it only if the pointers of the object lead back to one another.
 */
#pragma once

#include "bpf/threads/files.bpf.h"

#define SCANNED_WORDS 320
#define LARGEST_STACK 65536
#define HEAP_SPAN (1ULL << 42)
#define IMAGE_SPAN (64ULL << 20)

#define FIRST_WAITER(type)                                                     \
	EITHER_OFFSET(bpf_core_field_exists(((struct type *)0)->first_waiter), \
		      OFFSET(type, first_waiter), OFFSET(type, wait_list))

/* Reading a device's registers can change them, and those are mapped far from any task. */
static __always_inline bool in_heap(u64 address)
{
	return address % 8 == 0 && address - waiter.task + HEAP_SPAN < 2 * HEAP_SPAN;
}

static __always_inline u64 heap_word(u64 address)
{
	return in_heap(address) ? kernel_word(address) : 0;
}

/* The kernel's variables follow its constants. */
static __always_inline bool in_image(u64 address)
{
	struct task_struct___wait *task = waiting_task();

	return address % 8 == 0 && address - (u64)BPF_CORE_READ(task, sched_class) < IMAGE_SPAN;
}

/* 0 if there is no task at this address. */
__noinline u32 tid_at(u64 address)
{
	struct task_struct___wait *task = (void *)address;
	struct task_struct___wait *leader =
		(void *)heap_word(address + OFFSET(task_struct___wait, group_leader));

	if (!in_heap((u64)leader) || BPF_CORE_READ(leader, group_leader) != leader ||
	    BPF_CORE_READ(leader, pid) != BPF_CORE_READ(task, tgid))
		return 0;
	return BPF_CORE_READ(task, pid);
}

/* A lock's waiters queue in entries that lie on their own stacks. */
__noinline int is_queued(u64 entry, u32 task_offset)
{
	u64 task = kernel_word(entry + task_offset);

	return tid_at(task) &&
	       entry - (u64)BPF_CORE_READ((struct task_struct___wait *)task, stack) < LARGEST_STACK;
}

static __always_inline void note_rwsem(u64 lock)
{
	struct task_struct___wait *task = waiting_task();
	u64 inode = lock - OFFSET(inode___wait, i_rwsem);

	if (lock == (u64)BPF_CORE_READ(task, mm) + OFFSET(mm_struct___wait, mmap_lock)) {
		report.object_kind = OBJECT_MMAP_LOCK;
	} else if (heap_word(inode + OFFSET(inode___wait, i_data.host)) == inode) {
		report.object_kind = OBJECT_INODE_LOCK;
		waiter.inode = inode;
	}
}

static __always_inline bool take_lock(u64 lock, u32 holder)
{
	if (holder == report.thread.head.tid)
		return false;
	report.object = lock;
	report.object_kind = OBJECT_KERNEL_LOCK;
	report.holder = holder;
	return true;
}

__noinline int try_mutex(u64 lock)
{
	u64 owner = kernel_word(lock);
	u32 holder;

	/* With PREEMPT_RT both kinds of lock are built otherwise. */
	if (!bpf_core_field_exists(((struct mutex___wait *)0)->owner) ||
	    !bpf_core_type_exists(struct mutex_waiter___wait) || !(owner & MUTEX_FLAG_WAITERS))
		return false;
	holder = tid_at(owner & ~LOCK_OWNER_FLAGS);
	return holder &&
	       is_queued(kernel_word(lock + FIRST_WAITER(mutex___wait)),
			 OFFSET(mutex_waiter___wait, task)) &&
	       take_lock(lock, holder);
}

/* Of its readers it keeps only the last to enter, who may have left. */
__noinline int try_rwsem(u64 lock)
{
	u64 count = kernel_word(lock), owner;
	u32 holder = 0;

	if (!bpf_core_field_exists(((struct rw_semaphore___wait *)0)->owner) ||
	    !bpf_core_type_exists(struct rwsem_waiter___wait) || !(count & RWSEM_FLAG_WAITERS) ||
	    count & ~0xffff07ULL)
		return false;
	owner = kernel_word(lock + OFFSET(rw_semaphore___wait, owner));
	if (!(owner & RWSEM_READER_OWNED))
		holder = tid_at(owner & ~LOCK_OWNER_FLAGS);
	else if (count < 0x100 || (owner > LOCK_OWNER_FLAGS && !in_heap(owner & ~LOCK_OWNER_FLAGS)))
		return false;
	if ((!holder && !(owner & RWSEM_READER_OWNED)) ||
	    !is_queued(kernel_word(lock + FIRST_WAITER(rw_semaphore___wait)),
		       OFFSET(rwsem_waiter___wait, task)) ||
	    !take_lock(lock, holder))
		return false;
	note_rwsem(lock);
	return true;
}

__noinline int try_mount(u64 mount)
{
	u64 block = heap_word(mount + OFFSET(vfsmount___wait, mnt_sb));
	u64 root = heap_word(mount + OFFSET(vfsmount___wait, mnt_root));
	u64 above = heap_word(mount - OFFSET(mount___wait, mnt) + OFFSET(mount___wait, mnt_parent));

	if (!in_heap(block) || !in_heap(above) ||
	    heap_word(root + OFFSET(dentry___wait, d_sb)) != block ||
	    !in_heap(heap_word(above + OFFSET(mount___wait, mnt.mnt_sb))))
		return false;
	if (kind_of_mount(mount) > report.mount_kind) {
		note_path(mount, 0);
		report.mount_is_guessed = true;
	}
	return true;
}

/* False past the end of the stack. */
__noinline int try_word_at(u64 address)
{
	u64 word = kernel_word(address);
	bool heap = in_heap(word);

	if (address >= waiter.registers)
		return false;
	if ((!heap && !in_image(word)) || word - waiter.stack < LARGEST_STACK / 4)
		return true;
	if (report.thread.flags & IS_BLOCKED &&
	    (report.object_kind < OBJECT_MMAP_LOCK || report.object_kind > OBJECT_KERNEL_LOCK) &&
	    (try_mutex(word) || try_rwsem(word)))
		return true;
	if (heap && report.mount_kind <= MOUNT_LOCAL && !try_mount(word))
		try_mount(heap_word(word + OFFSET(file___wait, f_path.mnt)));
	return true;
}

static __always_inline u64 stack_pointer(void)
{
	struct task_struct___arm64 *arm64 = (void *)waiter.task;
	struct task_struct___x86 *x86 = (void *)waiter.task;

	if (bpf_core_field_exists(x86->thread.sp))
		return BPF_CORE_READ(x86, thread.sp);
	return BPF_CORE_READ(arm64, thread.cpu_context.sp);
}

/* The path to report is that of the locked inode, which may be a directory above the file. */
static __always_inline void note_locked_inode(void)
{
	struct vfsmount___wait *mount = (void *)waiter.mount;
	struct inode___wait *inode = (void *)waiter.inode;
	u64 alias = (u64)BPF_CORE_READ(inode, i_dentry.first);

	if (!alias || BPF_CORE_READ(mount, mnt_sb) != BPF_CORE_READ(inode, i_sb))
		return;
	report.mount_is_guessed = false;
	waiter.dentry =
		alias - EITHER_OFFSET(bpf_core_field_exists(((struct dentry___union *)0)->d_u),
				      OFFSET(dentry___union, d_u), OFFSET(dentry___wait, d_alias));
}

__noinline int scan_stack(void)
{
	u64 address = stack_pointer();

	if (address - waiter.stack >= LARGEST_STACK)
		return 0;
	waiter.inode = 0;
	for (int i = 0; i < SCANNED_WORDS && try_word_at(address + i * sizeof(u64)); i++)
		;
	if (waiter.inode)
		note_locked_inode();
	return 0;
}
