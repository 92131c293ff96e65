/*
 * Hash maps from which the agent drops the least recently used entries. The kernel's own LRU maps
 * set 128 entries aside for each CPU, so a small one evicts live entries while it is nearly empty.
 * Keys are 64 bits, and every value starts with `aging_time used_at`.
 */
#pragma once

#include "bpf/lib/types.h"

/* In about milliseconds, so that CPUs which share an entry seldom write to it. */
typedef __u64 aging_time;
