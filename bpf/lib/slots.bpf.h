/* Tables without chaining, for tracers that cannot afford a hash map and can afford a collision. */
#pragma once

#include "bpf/lib/base.bpf.h"

#define SLOT_TABLE(name, value_type, bits)        \
	struct {                                  \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(max_entries, 1 << (bits)); \
		__type(key, u32);                 \
		__type(value, value_type);        \
	} name SEC(".maps")

/* Where a key belongs. The caller checks whether the slot holds that key or another. */
#define slot_for(table, key)                                             \
	array_entry(&(table), ((u64)(key)*0x9e3779b97f4a7c15ULL >> 40) % \
				      (sizeof(*(table).max_entries) / sizeof(int)))

/*
 * A quicker address_of(): the verifier forgets the type of a pointer that passes
 * through a map. `scratch` is a word in a map that nothing else can be using.
 */
static __always_inline u64 address_through(const void *pointer, volatile u64 *scratch)
{
	*scratch = (u64)pointer;
	return *scratch;
}
