/* Tells a request that a device failed from one that it merely declined. */
#pragma once

#include "bpf/block.h"
#include "bpf/lib/drift_block.bpf.h"

#define FAILURE_STATUSES                                                                           \
	(1 << STATUS_TIMEOUT | 1 << STATUS_NO_SPACE | 1 << STATUS_TRANSPORT | 1 << STATUS_TARGET | \
	 1 << STATUS_MEDIUM | 1 << STATUS_PROTECTION | 1 << STATUS_IO_ERROR |                      \
	 1 << STATUS_OFFLINE | 1 << STATUS_OFFLINE_OLD)

/* Before 5.16 block_rq_complete passed a negative errno. */
static __always_inline u32 status_of_errno(int error)
{
	switch (-error) {
	case 110: /* ETIMEDOUT */
		return STATUS_TIMEOUT;
	case 28: /* ENOSPC */
		return STATUS_NO_SPACE;
	case 67: /* ENOLINK */
		return STATUS_TRANSPORT;
	case 121: /* EREMOTEIO */
		return STATUS_TARGET;
	case 61: /* ENODATA */
		return STATUS_MEDIUM;
	case 84: /* EILSEQ */
		return STATUS_PROTECTION;
	case 5: /* EIO */
		return STATUS_IO_ERROR;
	default:
		return 0;
	}
}

/*
 * An enum failure_status, or 0. Readahead may be refused at will, and is read again if it is
 * needed. Devices fail discards and the like to say that they lack them. Global, to be verified
 * only once.
 */
__noinline u32 failure_of(int status, u32 flags)
{
	u32 code = status < 0 ? status_of_errno(status) : (u32)status;

	if ((flags & REQ_OP_MASK) > REQ_OP_WRITE || flags & REQUEST_FLAG(RAHEAD))
		return 0;
	return code < 32 && FAILURE_STATUSES >> code & 1 ? code : 0;
}
