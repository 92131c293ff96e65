/*
 * Gives each interface that carries packets a slot. The counters of a slot only ever grow, so it
 * passes from an idle interface to a new one without being cleared, and nothing is ever deleted.
 */
#pragma once

#include "bpf/lib/drift_net.bpf.h"
#include "bpf/net.h"

#define INTERFACE_PROBES 16
#define GOLDEN_RATIO 0x9e3779b97f4a7c15ULL

struct interface interfaces[INTERFACE_SLOTS];
struct trouble troubles[INTERFACE_SLOTS];
__u8 activity[INTERFACE_SLOTS] __attribute__((aligned(8)));
/* Counts the samples in which there was any activity. */
static u32 drains;

/* A block of INTERFACE_SLOTS for each possible CPU. The agent reads it without a system call. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct traffic);
} net_traffic SEC(".maps");

struct cpu_notes {
	u32 receiving;	    /* the slot of the packet that is on its way up the stack */
	u32 sending_waited; /* the packets that a qdisc has just released stood in its backlog */
	u32 uncharged_overflows;
	u32 last_dropped; /* the slot of the last packet that was dropped here */
	u32 dropping;	  /* the slot whose qdisc last dropped here, and when */
	u64 dropping_at;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, u32);
	__type(value, struct cpu_notes);
} net_cpu_notes SEC(".maps");

/* An index that the verifier can see is below `size`, a power of two. */
static __always_inline u64 bounded(u64 index, u64 size)
{
	asm volatile("" : "+r"(index));
	return index & (size - 1);
}

static __always_inline u64 hashed(u64 key, u64 size)
{
	return bounded(key * GOLDEN_RATIO >> 40, size);
}

#define INTERFACE(slot) (&interfaces[bounded(slot, INTERFACE_SLOTS)])
#define TROUBLE(slot) (&troubles[bounded(slot, INTERFACE_SLOTS)])
#define ACTIVITY(slot) (activity[bounded(slot, INTERFACE_SLOTS)])
#define ADD(counter, amount) ((void)__sync_fetch_and_add(&(counter), amount))

static __always_inline struct traffic *traffic_here(u32 slot)
{
	return array_entry(&net_traffic, bpf_get_smp_processor_id() * INTERFACE_SLOTS + slot);
}

static __always_inline u64 device_key(struct net_device *device)
{
	return INTERFACE_KEY(BPF_CORE_READ(device, nd_net.net, ns.inum),
			     BPF_CORE_READ(device, ifindex));
}

static __always_inline u32 probed_slot(u64 key, u32 probe)
{
	u64 hash = key * GOLDEN_RATIO;

	return ((hash >> 40) + probe * (hash >> 52 | 1)) % INTERFACE_SLOTS;
}

__noinline int interface_find(u64 key)
{
	for (u32 probe = 0; key && probe < INTERFACE_PROBES; probe++)
		if (INTERFACE(probed_slot(key, probe))->key == key)
			return probed_slot(key, probe);
	return OTHER_INTERFACES;
}

__noinline int interface_find_room(u64 key)
{
	for (u32 probe = 0; probe < INTERFACE_PROBES; probe++) {
		u32 slot = probed_slot(key, probe);

		if (slot != OTHER_INTERFACES && ACTIVITY(slot) == INTERFACE_IDLE)
			return slot;
	}
	return OTHER_INTERFACES;
}

static __always_inline enum interface_kind device_kind(struct net_device *device)
{
	char kind[8] = "";

	if (BPF_CORE_READ(device, dev.parent))
		return INTERFACE_PHYSICAL;
	bpf_probe_read_kernel_str(kind, sizeof(kind), BPF_CORE_READ(device, rtnl_link_ops, kind));
	if (BPF_CORE_READ(device, flags) & IFF_LOOPBACK || !__builtin_memcmp(kind, "veth", 4) ||
	    !__builtin_memcmp(kind, "netk", 4))
		return INTERFACE_INTERNAL;
	return INTERFACE_STACKED;
}

/*
 * Two CPUs may take one slot at once. The loser finds another with its next packet, and the name
 * is read again in every interval, which also follows renames.
 */
__noinline int interface_activate(u64 address, u64 key)
{
	struct net_device *device = (struct net_device *)address;
	u32 slot = interface_find(key);
	struct interface *interface;

	if (slot != OTHER_INTERFACES && ACTIVITY(slot) == INTERFACE_ACTIVE)
		return slot;
	if (slot == OTHER_INTERFACES)
		slot = interface_find_room(key);
	interface = INTERFACE(slot);
	if (slot != OTHER_INTERFACES) {
		if (interface->key != key || interface->device != address)
			*interface = (struct interface){ .key = key, .device = address };
		interface->kind = device_kind(device);
		BPF_CORE_READ_INTO(&interface->name, device, name);
	}
	ACTIVITY(slot) = INTERFACE_ACTIVE;
	return slot;
}

/* For a pointer that the verifier knows the type of. */
static __always_inline u32 interface_slot(struct net_device *device)
{
	u64 key = INTERFACE_KEY(device->nd_net.net->ns.inum, device->ifindex);
	u32 slot = probed_slot(key, 0);

	if (INTERFACE(slot)->key == key && ACTIVITY(slot) == INTERFACE_ACTIVE)
		return slot;
	return bounded(interface_activate(address_of(device), key), INTERFACE_SLOTS);
}

/* For events of a slot that need not come with a packet. */
static __always_inline void interface_touch(u32 slot)
{
	if (ACTIVITY(slot) != INTERFACE_ACTIVE)
		ACTIVITY(slot) = INTERFACE_ACTIVE;
}

/* Count the slice that `now` falls in, unless `last` says that it has been. */
static __always_inline bool count_slice(u64 *slices, u32 *last, u64 now)
{
	u32 slice = now / SLICE_NS;

	if (*last == slice)
		return false;
	*last = slice;
	ADD(*slices, 1);
	return true;
}
