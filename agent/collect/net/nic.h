/* A NIC whose ring is full drops packets that the kernel never sees. Only its driver knows. */
#pragma once

#include <stdint.h>

#include "bpf/net.h"

#define NIC_DIRECTORY "/sys/class/net"

/* One NIC as of the last look. All zero is none. */
struct nic {
	uint64_t key;
	uint64_t overflows;
	double seen_at;
};

/*
 * The packets that `interface` has had no room for since the last look, if that was recent.
 * It can block in the driver.
 */
uint64_t nic__new_overflows(struct nic *nic, const char *directory,
			    const struct interface *interface, double now);
