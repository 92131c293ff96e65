/* What shows why a thread waits. All are flavours: other headers declare the same types. */
#pragma once

#include "vmlinux/types.h"

#define TASK_STOPPED_OR_TRACED 0x000c
#define TASK_NOLOAD 0x0400
#define TASK_FROZEN 0x8000
#define PF_EXITING 0x0004
#define PF_IO_WORKER 0x0010

#define FMODE_READ 0x1
#define FMODE_WRITE 0x2
#define F_SETLKW 7
#define F_OFD_SETLKW 38

#define FUTEX_WAIT 0
#define FUTEX_LOCK_PI 6
#define FUTEX_WAIT_BITSET 9
#define FUTEX_LOCK_PI2 13
#define FUTEX_COMMAND 0x7f

#define MUTEX_FLAG_WAITERS 0x1
#define RWSEM_FLAG_WAITERS 0x2
#define RWSEM_READER_OWNED 0x1
#define LOCK_OWNER_FLAGS 0x7ULL

enum bpf_func_id___regs {
	BPF_FUNC_task_pt_regs___regs = 175
};

struct pt_regs___x86 {
	unsigned long r10, dx, si, di, orig_ax, sp;
} CO_RE;

struct pt_regs___arm64 {
	u64 regs[31];
	u64 sp, pstate, orig_x0;
	s32 syscallno;
} CO_RE;

struct thread_struct___x86 {
	unsigned long sp;
} CO_RE;

struct task_struct___x86 {
	struct thread_struct___x86 thread;
} CO_RE;

struct task_struct___arm64 {
	struct thread_struct___arm64 {
		struct cpu_context___arm64 {
			unsigned long sp;
		} CO_RE cpu_context;
	} CO_RE thread;
} CO_RE;

struct list_head___wait {
	struct list_head___wait *next, *prev;
} CO_RE;

struct upid___wait {
	int nr;
	void *ns;
} CO_RE;

struct pid___wait {
	unsigned int level;
	struct upid___wait numbers[1];
} CO_RE;

struct cred___wait {
	struct {
		u32 val;
	} CO_RE uid;
} CO_RE;

struct signal_struct___wait {
	unsigned long cnvcsw;
} CO_RE;

struct rq___wait {
	u64 clock, clock_task;
} CO_RE;

struct cfs_rq___wait {
	struct rq___wait *rq;
	int throttle_count;
} CO_RE;

struct sched_entity___wait {
	u64 exec_start;
	struct cfs_rq___wait *cfs_rq;
} CO_RE;

struct mutex___wait {
	atomic_long_t owner;
	struct list_head___wait wait_list;
	void *first_waiter; /* in place of the list, in later kernels */
} CO_RE;

struct rw_semaphore___wait {
	atomic_long_t count, owner;
	struct list_head___wait wait_list;
	void *first_waiter;
} CO_RE;

struct mutex_waiter___wait {
	void *task;
} CO_RE;

struct rwsem_waiter___wait {
	void *task;
} CO_RE;

struct rt_mutex_base___wait {
	void *owner;
} CO_RE;

/* Before 5.15 it had no base. */
struct rt_mutex___wait {
	void *owner;
} CO_RE;

struct rt_mutex_waiter___wait {
	void *lock;
} CO_RE;

struct percpu_counter___wait {
	s64 count;
} CO_RE;

struct mm_struct___wait {
	struct rw_semaphore___wait mmap_lock;
	struct percpu_counter___wait rss_stat[4];
} CO_RE;

/* Before 6.2. */
struct mm_struct___atomic {
	struct mm_rss_stat___atomic {
		atomic_long_t count[4];
	} CO_RE rss_stat;
} CO_RE;

struct file_system_type___wait {
	const char *name;
} CO_RE;

struct super_block___wait {
	unsigned long s_magic;
	struct file_system_type___wait *s_type;
	void *s_fs_info;
	struct sb_writers___wait {
		int frozen;
	} CO_RE s_writers;
} CO_RE;

struct file_lock_context___wait {
	struct list_head___wait flc_flock, flc_posix;
} CO_RE;

struct file_lock_core___wait {
	struct list_head___wait flc_list, flc_blocked_requests, flc_blocked_member;
	int flc_pid;
	void *flc_file;
} CO_RE;

/* From 6.9 it starts with a file_lock_core, which has all of these but fl_start. */
struct file_lock___wait {
	struct list_head___wait fl_list, fl_blocked_requests, fl_blocked_member;
	unsigned int fl_pid;
	void *fl_file;
	s64 fl_start;
} CO_RE;

struct hlist_node___wait {
	void *next;
} CO_RE;

struct inode___wait {
	unsigned short i_mode;
	struct super_block___wait *i_sb;
	unsigned long i_ino;
	dev_t i_rdev;
	struct rw_semaphore___wait i_rwsem;
	struct hlist_head___wait {
		void *first;
	} CO_RE i_dentry;
	struct file_lock_context___wait *i_flctx;
	struct address_space___wait {
		void *host;
	} CO_RE i_data;
} CO_RE;

struct dentry___wait {
	struct dentry___wait *d_parent;
	struct qstr___wait {
		const unsigned char *name;
	} CO_RE d_name;
	struct super_block___wait *d_sb;
	struct hlist_node___wait d_alias;
} CO_RE;

/* While the union had a name. */
struct dentry___union {
	union {
		struct hlist_node___wait d_alias;
	} CO_RE d_u;
} CO_RE;

struct vfsmount___wait {
	struct dentry___wait *mnt_root;
	struct super_block___wait *mnt_sb;
} CO_RE;

struct mount___wait {
	struct mount___wait *mnt_parent;
	struct dentry___wait *mnt_mountpoint;
	struct vfsmount___wait mnt;
} CO_RE;

struct path___wait {
	struct vfsmount___wait *mnt;
	struct dentry___wait *dentry;
} CO_RE;

struct nameidata___wait {
	struct path___wait path;
} CO_RE;

struct file___wait {
	unsigned int f_mode;
	void *private_data;
	struct inode___wait *f_inode;
	struct path___wait f_path;
} CO_RE;

struct fdtable___wait {
	unsigned int max_fds;
	struct file___wait **fd;
} CO_RE;

struct files_struct___wait {
	struct fdtable___wait *fdt;
} CO_RE;

struct sock___wait {
	struct sock_common___wait {
		__be32 skc_daddr;
		__be16 skc_dport;
		unsigned short skc_family;
		struct in6_addr___wait {
		} CO_RE skc_v6_daddr;
	} CO_RE __sk_common;
	u16 sk_type;
	u32 sk_max_ack_backlog;
	struct pid___wait *sk_peer_pid;
} CO_RE;

struct socket___wait {
	struct sock___wait *sk;
} CO_RE;

struct css_set___wait {
	struct list_head___wait cgrp_links;
} CO_RE;

struct cgrp_cset_link___wait {
	struct cgroup *cgrp;
	struct list_head___wait cgrp_link;
} CO_RE;

struct task_struct___wait {
	void *stack;
	int on_cpu;
	int static_prio;
	struct sched_entity___wait se;
	const void *sched_class;
	struct mm_struct___wait *mm;
	int exit_state;
	unsigned int in_memstall : 1;
	int pid, tgid;
	struct task_struct___wait *real_parent, *group_leader;
	struct list_head___wait children, sibling;
	struct pid___wait *thread_pid;
	void *vfork_done;
	unsigned long nvcsw;
	const struct cred___wait *real_cred;
	struct nameidata___wait *nameidata;
	struct files_struct___wait *files;
	struct signal_struct___wait *signal;
	struct rt_mutex_waiter___wait *pi_blocked_on;
} CO_RE;

struct bpf_iter_meta___wait {
	struct seq_file *seq;
	u64 seq_num;
} CO_RE;

struct bpf_iter__task___wait {
	struct bpf_iter_meta___wait *meta;
	struct task_struct *task;
} CO_RE;

struct bpf_iter__task_file___wait {
	struct bpf_iter_meta___wait *meta;
	struct task_struct *task;
	struct file___wait *file;
} CO_RE;
