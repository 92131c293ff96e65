/* The tracers' side of the maps that aging.h describes. */
#pragma once

#include "bpf/lib/aging.h"
#include "bpf/lib/base.bpf.h"

static __always_inline aging_time aging_now(void)
{
	return bpf_ktime_get_ns() >> 20;
}

static __always_inline void *aging_lookup(void *map, u64 key, aging_time now)
{
	aging_time *used_at = bpf_map_lookup_elem(map, &key);

	if (used_at && *used_at < now)
		*used_at = now;
	return used_at;
}

/* `added` counts the map's insertions, from which the agent knows how full it is. */
static __always_inline void aging_insert(void *map, u64 key, const void *value, __u64 *added)
{
	if (!bpf_map_update_elem(map, &key, value, BPF_NOEXIST))
		__sync_fetch_and_add(added, 1);
}
