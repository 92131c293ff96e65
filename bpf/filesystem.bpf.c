/*
 * Who makes files grow. A filesystem often fills before any fault is likely, so large growth is
 * charged at all times; an armed ledger also takes small growth, new files and failing writes.
 */
#include "bpf/filesystem.h"

#include "bpf/lib/ledger.bpf.h"
#include "bpf/lib/slots.bpf.h"
#include "vmlinux/fs.h"

#define FILE_BITS 10
#define SECTOR_BYTES 512
#define LARGE_GROWTH (1 << 20)
/* What a file counts for when it is new, or is written without growing. */
#define NOMINAL_BYTES 4096
/* A length that leaps further ahead of the blocks than this is taken for a hole. */
#define LARGEST_DELAYED_GROWTH (256 << 20)

struct file_seen {
	u64 file;
	u64 charged_bytes;
	u64 named; /* an armed ledger has heard of it */
};

SLOT_TABLE(files_seen, struct file_seen, FILE_BITS);

static __always_inline void charge_current(struct inode___fs *inode, u64 bytes)
{
	struct task_struct *task = (struct task_struct *)bpf_get_current_task();

	if (!(BPF_CORE_READ(task, flags) & PF_KTHREAD))
		ledger_charge_task(task, CONTROLLER(io), ACCOUNT_filesystem_use,
				   MOUNT_PLACE(inode->i_sb->s_dev), bytes, 0);
}

/* Delayed allocation shows first in a file's length, and preallocation only in its blocks. */
static __always_inline u64 file_bytes(struct inode___fs *inode, u64 before)
{
	u64 allocated = inode->i_blocks * SECTOR_BYTES, length = inode->i_size;

	if (length > allocated && time_between(before, length) < LARGEST_DELAYED_GROWTH)
		return length;
	return allocated;
}

SEC("tp_btf/writeback_mark_inode_dirty")
int BPF_PROG(file_changed, struct inode___fs *inode)
{
	u64 file = (u64)inode->i_sb->s_dev << 32 ^ inode->i_ino, bytes, growth;
	struct file_seen *seen = slot_for(files_seen, file);
	bool armed = ledger_armed();

	if (!seen || (inode->i_mode & S_IFMT) != S_IFREG)
		return 0;
	/* Of a file not seen before, only the blocks beyond its length are known to be new. */
	if (seen->file != file)
		*seen = (struct file_seen){ .file = file, .charged_bytes = inode->i_size };
	if (armed && !seen->named)
		charge_current(inode, NOMINAL_BYTES);
	seen->named = armed;
	bytes = file_bytes(inode, seen->charged_bytes);
	growth = time_between(seen->charged_bytes, bytes);
	if (growth >= (armed ? NOMINAL_BYTES : LARGE_GROWTH))
		charge_current(inode, growth);
	else if (bytes >= seen->charged_bytes)
		return 0;
	seen->charged_bytes = bytes;
	return 0;
}

/* Fires even when no inode is left. Absent where ext4 is a module. */
SEC("tp_btf/ext4_request_inode")
int BPF_PROG(file_wanted, struct inode___fs *directory)
{
	if (ledger_armed())
		charge_current(directory, NOMINAL_BYTES);
	return 0;
}
