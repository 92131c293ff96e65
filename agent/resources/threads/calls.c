#include "agent/resources/threads/calls.h"

#include <sys/syscall.h>

// clang-format off
const __u8 call_kinds[CALLS_MAX] = {
	[SYS_epoll_pwait] = CALL_EVENTS, [SYS_epoll_pwait2] = CALL_EVENTS,
	[SYS_accept] = CALL_EVENTS, [SYS_accept4] = CALL_EVENTS, [SYS_io_getevents] = CALL_EVENTS,
	[SYS_io_pgetevents] = CALL_EVENTS, [SYS_io_uring_enter] = CALL_EVENTS,
	[SYS_msgrcv] = CALL_EVENTS, [SYS_mq_timedreceive] = CALL_EVENTS,
	[SYS_semop] = CALL_EVENTS, [SYS_semtimedop] = CALL_EVENTS, [SYS_syslog] = CALL_EVENTS,
	[SYS_futex_waitv] = CALL_EVENTS,
	[SYS_nanosleep] = CALL_TIMER, [SYS_clock_nanosleep] = CALL_TIMER,
	[SYS_restart_syscall] = CALL_TIMER, [SYS_rt_sigsuspend] = CALL_TIMER,
	[SYS_rt_sigtimedwait] = CALL_TIMER,
	[SYS_ppoll] = CALL_POLL,
	[SYS_pselect6] = CALL_SELECT,
	[SYS_futex] = CALL_FUTEX,
	[SYS_wait4] = CALL_CHILD, [SYS_waitid] = CALL_CHILD,
	[SYS_clone] = CALL_FORK, [SYS_clone3] = CALL_FORK,
	[SYS_flock] = CALL_FLOCK,
	[SYS_fcntl] = CALL_FCNTL,
	[SYS_read] = CALL_READ, [SYS_readv] = CALL_READ, [SYS_pread64] = CALL_READ,
	[SYS_preadv] = CALL_READ, [SYS_preadv2] = CALL_READ, [SYS_recvfrom] = CALL_READ,
	[SYS_recvmsg] = CALL_READ, [SYS_recvmmsg] = CALL_READ, [SYS_splice] = CALL_READ,
	[SYS_tee] = CALL_READ,
	[SYS_write] = CALL_WRITE, [SYS_writev] = CALL_WRITE, [SYS_pwrite64] = CALL_WRITE,
	[SYS_pwritev] = CALL_WRITE, [SYS_pwritev2] = CALL_WRITE, [SYS_sendto] = CALL_WRITE,
	[SYS_sendmsg] = CALL_WRITE, [SYS_sendmmsg] = CALL_WRITE, [SYS_sendfile] = CALL_WRITE,
	[SYS_connect] = CALL_WRITE,
	[SYS_fsync] = CALL_FILE, [SYS_fdatasync] = CALL_FILE, [SYS_sync_file_range] = CALL_FILE,
	[SYS_syncfs] = CALL_FILE, [SYS_fallocate] = CALL_FILE, [SYS_ftruncate] = CALL_FILE,
	[SYS_fstat] = CALL_FILE, [SYS_fstatfs] = CALL_FILE, [SYS_fchmod] = CALL_FILE,
	[SYS_fchown] = CALL_FILE, [SYS_fgetxattr] = CALL_FILE, [SYS_fsetxattr] = CALL_FILE,
	[SYS_getdents64] = CALL_FILE, [SYS_lseek] = CALL_FILE, [SYS_ioctl] = CALL_FILE,
	[SYS_copy_file_range] = CALL_FILE,
#ifdef SYS_poll /* arm64 has only their successors */
	[SYS_epoll_wait] = CALL_EVENTS,
	[SYS_pause] = CALL_TIMER,
	[SYS_poll] = CALL_POLL,
	[SYS_select] = CALL_SELECT,
	[SYS_vfork] = CALL_FORK,
#endif
};
// clang-format on
