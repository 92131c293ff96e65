/* The file, mount, pipe, socket or file lock that a thread waits on. */
#pragma once

#include "bpf/threads/report.bpf.h"
#include "vmlinux/fs.h"

#define S_IFIFO 0010000
#define S_IFCHR 0020000
#define S_IFDIR 0040000
#define S_IFBLK 0060000
#define S_IFSOCK 0140000
#define FAMILY_UNIX 1
#define FAMILY_INET 2
#define FAMILY_INET6 10
#define SOCKET_STREAM 1

#define PATH_STEPS 32
#define LOCKS_MAX 64
#define REQUESTS_MAX 16

#define LOCK_OFFSET(field)                                                \
	EITHER_OFFSET(bpf_core_type_exists(struct file_lock_core___wait), \
		      OFFSET(file_lock_core___wait, flc_##field),         \
		      OFFSET(file_lock___wait, fl_##field))

__noinline int kind_of_mount(u64 mount)
{
	struct super_block___wait *block = BPF_CORE_READ((struct vfsmount___wait *)mount, mnt_sb);

	if (!block)
		return MOUNT_NONE;
	/* It was an int until 6.5, and is small on the little-endian machines that we run on. */
	if (kernel_int((u64)block + OFFSET(super_block___wait, s_writers.frozen)) & 0xff)
		return MOUNT_FROZEN;
	switch ((u32)BPF_CORE_READ(block, s_magic)) {
	case 0x65735546:
		return MOUNT_FUSE;
	case 0x6969:	 /* NFS */
	case 0xff534d42: /* CIFS */
	case 0xfe534d42: /* SMB2 */
	case 0x00c36400: /* Ceph */
	case 0x01021997: /* 9p */
	case 0x6b414653: /* AFS */
	case 0x0bd00bd0: /* Lustre */
		return MOUNT_REMOTE;
	default:
		return MOUNT_LOCAL;
	}
}

static __always_inline void note_path(u64 mount, u64 dentry)
{
	waiter.mount = mount;
	waiter.dentry = dentry;
	report.mount_kind = kind_of_mount(mount);
}

/* One step towards the root of the thread's mount namespace. False once it is there. */
__noinline int climb(void)
{
	struct mount___wait *mount = (void *)(waiter.mount - OFFSET(mount___wait, mnt));
	struct dentry___wait *dentry = (void *)waiter.dentry;
	struct dentry___wait *parent = BPF_CORE_READ(dentry, d_parent);
	u64 length = report.names_length;
	long added;

	if (dentry == parent || dentry == BPF_CORE_READ(mount, mnt.mnt_root)) {
		struct mount___wait *above = BPF_CORE_READ(mount, mnt_parent);

		if (report.mount_names_at > length)
			report.mount_names_at = length;
		waiter.dentry = (u64)BPF_CORE_READ(mount, mnt_mountpoint);
		waiter.mount = (u64)above + OFFSET(mount___wait, mnt);
		return above && above != mount;
	}
	barrier_var(length);
	if (length >= NAMES_BYTES)
		return false;
	added = bpf_probe_read_kernel_str(report.names + length, NAME_BYTES,
					  BPF_CORE_READ(dentry, d_name.name));
	if (added <= 0)
		return false;
	report.names_length += added;
	waiter.dentry = (u64)parent;
	return true;
}

__noinline int report_path(void)
{
	struct vfsmount___wait *mount = (void *)waiter.mount;
	struct super_block___wait *block = BPF_CORE_READ(mount, mnt_sb);

	report.super_block = (u64)block;
	bpf_probe_read_kernel_str(report.filesystem, sizeof(report.filesystem),
				  BPF_CORE_READ(block, s_type, name));
	/* FUSE may be a module, whose types we cannot see. A fuse_mount starts with its fuse_conn.
	 */
	if (report.mount_kind == MOUNT_FUSE)
		report.fuse_connection = kernel_word((u64)BPF_CORE_READ(block, s_fs_info));
	if (!waiter.dentry)
		waiter.dentry = (u64)BPF_CORE_READ(mount, mnt_root);
	report.mount_names_at = sizeof(report.names);
	for (int i = 0; i < PATH_STEPS && climb(); i++)
		;
	return 0;
}

/* 0 if nothing waits for the lock, 2 if the waiter's process is seen to, and else 1. */
__noinline int how_it_blocks(u64 lock)
{
	u64 head = lock + LOCK_OFFSET(blocked_requests), request = kernel_word(head);

	if (request == head)
		return 0;
	for (int i = 0; i < REQUESTS_MAX && request != head; i++) {
		if (kernel_int(request - LOCK_OFFSET(blocked_member) + LOCK_OFFSET(pid)) ==
		    report.thread.pid)
			return 2;
		request = kernel_word(request);
	}
	return 1;
}

/* Requests wait in a tree under the lock that is held, and we look only at its first level. */
__noinline int report_file_lock(u64 inode)
{
	u64 context = (u64)BPF_CORE_READ((struct inode___wait *)inode, i_flctx);
	u64 head = context + (report.thread.call == CALL_FLOCK
				      ? OFFSET(file_lock_context___wait, flc_flock)
				      : OFFSET(file_lock_context___wait, flc_posix));
	u64 link = context ? kernel_word(head) : 0;

	report.object_kind = OBJECT_FILE_LOCK;
	for (int i = 0; i < LOCKS_MAX && link && link != head; i++, link = kernel_word(link)) {
		u64 lock = link - LOCK_OFFSET(list);
		int blocks = how_it_blocks(lock);

		if (!blocks || (blocks == 1 && report.holder))
			continue;
		report.holder = kernel_int(lock + LOCK_OFFSET(pid));
		report.locking_file = kernel_word(lock + LOCK_OFFSET(file));
		report.detail = kernel_word(lock + OFFSET(file_lock___wait, fl_start));
		if (blocks == 2)
			break;
	}
	return 0;
}

static __always_inline void report_socket(struct socket___wait *socket)
{
	struct sock___wait *sock = BPF_CORE_READ(socket, sk);
	u16 family = BPF_CORE_READ(sock, __sk_common.skc_family);

	if (family == FAMILY_UNIX) {
		report.object_kind = OBJECT_UNIX_SOCKET;
		report.holder = BPF_CORE_READ(sock, sk_peer_pid, numbers[0].nr);
	}
	if ((family != FAMILY_INET && family != FAMILY_INET6) ||
	    BPF_CORE_READ(sock, sk_type) != SOCKET_STREAM)
		return;
	/* An accepted socket inherits its listener's backlog. */
	report.object_kind =
		BPF_CORE_READ(sock, sk_max_ack_backlog) ? OBJECT_ACCEPTED : OBJECT_CONNECTION;
	report.peer_family = family;
	report.peer_port = BPF_CORE_READ(sock, __sk_common.skc_dport);
	if (family == FAMILY_INET)
		bpf_core_read(report.peer_address, 4, &sock->__sk_common.skc_daddr);
	else if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr))
		bpf_core_read(report.peer_address, 16, &sock->__sk_common.skc_v6_daddr);
}

static __always_inline bool waits_for_file_lock(void)
{
	u32 command = waiter.arguments[1];

	if (report.thread.flags & IS_BLOCKED)
		return false;
	return report.thread.call == CALL_FLOCK ||
	       (report.thread.call == CALL_FCNTL &&
		(command == F_SETLKW || command == F_OFD_SETLKW));
}

__noinline int report_descriptor(u32 fd)
{
	struct task_struct___wait *task = waiting_task();
	struct fdtable___wait *table = BPF_CORE_READ(task, files, fdt);
	struct inode___wait *inode;
	struct file___wait *file;
	u32 type;

	if (fd >= BPF_CORE_READ(table, max_fds))
		return 0;
	file = (void *)kernel_word((u64)BPF_CORE_READ(table, fd) + fd * sizeof(void *));
	inode = BPF_CORE_READ(file, f_inode);
	type = BPF_CORE_READ(inode, i_mode) & S_IFMT;
	report.object = (u64)inode;
	report.object_kind = OBJECT_EVENTS;
	if (waits_for_file_lock()) {
		report_file_lock((u64)inode);
	} else if (type == S_IFSOCK) {
		report_socket(BPF_CORE_READ(file, private_data));
		return 0;
	} else if (type == S_IFIFO) {
		report.object_kind = OBJECT_PIPE;
		report.object = (u64)BPF_CORE_READ(file, private_data);
		report.detail = BPF_CORE_READ(inode, i_ino);
	} else if (type == S_IFREG || type == S_IFDIR) {
		report.object_kind = OBJECT_FILE;
	} else if (type == S_IFCHR || type == S_IFBLK) {
		report.object_kind = OBJECT_DEVICE;
	} else {
		return 0;
	}
	note_path((u64)BPF_CORE_READ(file, f_path.mnt), (u64)BPF_CORE_READ(file, f_path.dentry));
	/* Their filesystem takes no part in reading or writing them. */
	if (type != S_IFREG && type != S_IFDIR)
		report.mount_kind = MOUNT_LOCAL;
	return 0;
}
