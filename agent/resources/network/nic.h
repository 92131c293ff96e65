/* A NIC whose ring is full drops packets that the kernel never sees. Only its driver knows. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/net.h"

#define NIC_DIRECTORY "/sys/class/net"

/* One look at a NIC. */
struct nic_counters {
	uint64_t missed;  /* the largest of the counters that are meant for a full ring */
	uint64_t dropped; /* rx_dropped: the driver's drops and the stack's */
	struct nic_state before, after; /* around the reading of those two */
};

/* One NIC as of the last look. All zero is none. */
struct nic {
	uint64_t key;
	uint64_t missed;
	int64_t driver_drops;
	double seen_at;
};

/* Sets `missed` and `dropped`, if `interface` is in `directory`. It can block in the driver. */
bool nic_counters__read(struct nic_counters *counters, const char *directory,
			const struct interface *interface);

/* The packets that the NIC has had no room for since the last look, if that was recent. */
uint64_t nic__new_overflows(struct nic *nic, const struct nic_counters *counters, double now);
