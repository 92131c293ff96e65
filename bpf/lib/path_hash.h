/* Lets BPF compare a cgroup's path with one that the agent was asked for. */
#pragma once

#include "bpf/lib/ledger.h"

#define PATH_HASH_WORDS (CGROUP_NAME_LENGTH / 8)

/* Start from 0, and add each name, padded with zeros, from the leaf up. */
static inline __u64 path_hash_add(__u64 hash, const __u64 name[PATH_HASH_WORDS])
{
	for (int i = 0; i < PATH_HASH_WORDS; i++) {
		hash = (hash ^ name[i]) * 0x9e3779b97f4a7c15ULL;
		hash ^= hash >> 32;
	}
	return hash;
}
