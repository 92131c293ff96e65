/* The filters are written out because libseccomp's tables would add 100 kB to every process. */
#include "agent/core/stacks/reader/confine.h"

#include <errno.h>
#include <linux/audit.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "util/array.h"

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif
#define FIRST_X32_CALL 0x40000000
#define REFUSE (SECCOMP_RET_ERRNO | EPERM)
#define FILTER_MAX 64
#define PARSING_BYTES (160 << 20)
#define PARSING_CPU_SECONDS 3

pid_t fork_bound(const char *name)
{
	pid_t parent = getpid(), child = fork();

	if (child)
		return child;
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent)
		_exit(1);
	prctl(PR_SET_NAME, name);
	return 0;
}

void close_all_but(const int *kept, size_t count)
{
	int next = STDERR_FILENO + 1;

	for (;;) {
		int lowest = -1;

		for (size_t i = 0; i < count; i++)
			if (kept[i] >= next && (lowest < 0 || kept[i] < lowest))
				lowest = kept[i];
		if (lowest < 0)
			break;
		if (lowest > next)
			close_range(next, lowest - 1, 0);
		next = lowest + 1;
	}
	closefrom(next);
}

/* Not through libcap, whose libpsx would signal the threads of the process that we came from. */
bool keep_capabilities(uint64_t kept)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3, 0 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, sets))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		sets[i].permitted &= kept >> 32 * i;
		sets[i].effective = sets[i].permitted;
		sets[i].inheritable = 0;
	}
	return !syscall(SYS_capset, &header, sets);
}

static bool filter_calls(const int *calls, size_t count, uint32_t listed, uint32_t others)
{
	struct sock_filter filter[FILTER_MAX] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 0, 2),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, FIRST_X32_CALL, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, REFUSE),
	};
	struct sock_fprog program = { 5, filter };

	for (size_t i = 0; i < count; i++)
		filter[program.len++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K,
								     calls[i], count - i, 0);
	filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, others);
	filter[program.len++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, listed);
	return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program);
}

bool forbid_network_and_control(void)
{
	static const int calls[] = {
		SYS_socket, SYS_connect,     SYS_bind,
		SYS_execve, SYS_execveat,    SYS_io_uring_setup,
		SYS_ptrace, SYS_pidfd_getfd, SYS_process_vm_writev,
	};

	return filter_calls(calls, ARRAY_SIZE(calls), REFUSE, SECCOMP_RET_ALLOW);
}

static void lower_limit(int resource, rlim_t most)
{
	struct rlimit limit;

	if (!getrlimit(resource, &limit) && limit.rlim_cur > most)
		setrlimit(resource, &(struct rlimit){ most, most });
}

bool allow_only_parsing(void)
{
	static const int calls[] = {
		SYS_read,  SYS_pread64, SYS_lseek,   SYS_fstat,	     SYS_newfstatat,
		SYS_close, SYS_mmap,	SYS_munmap,  SYS_mremap,     SYS_mprotect,
		SYS_brk,   SYS_sendto,	SYS_recvmsg, SYS_exit_group,
	};

	lower_limit(RLIMIT_DATA, PARSING_BYTES);
	lower_limit(RLIMIT_CPU, PARSING_CPU_SECONDS);
	return keep_capabilities(0) &&
	       filter_calls(calls, ARRAY_SIZE(calls), SECCOMP_RET_ALLOW, REFUSE);
}
