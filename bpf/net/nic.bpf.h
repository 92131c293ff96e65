/* What the agent needs to find the driver's own part of a NIC's rx_dropped. */
#pragma once

#include "bpf/net/listen.bpf.h"

/* The agent's thread sets the slot, runs the program and reads the answer. */
__u32 nic_slot;
struct nic_state nic_state;

/* Per CPU from 5.18, and allocated at the first drop. */
static __always_inline u64 stack_drops(struct net_device *device)
{
	struct net_device_core_stats *stats;

	if (!bpf_core_field_exists(device->core_stats))
		return BPF_CORE_READ((struct net_device___shared *)device, rx_dropped.counter);
	stats = BPF_CORE_READ(device, core_stats);
	return stats ? sum_over_cpus((u64)stats + bpf_core_field_offset(stats->rx_dropped)) : 0;
}

SEC("raw_tp")
int read_nic(void *ctx)
{
	struct net_device *device = (struct net_device *)INTERFACE(nic_slot)->device;

	nic_state.stack_drops = stack_drops(device);
	nic_state.runs_xdp = BPF_CORE_READ(device, xdp_state[XDP_MODE_DRV].prog) ||
			     BPF_CORE_READ(device, xdp_state[XDP_MODE_DRV].link);
	nic_state.key = device_key(device);
	return 0;
}
