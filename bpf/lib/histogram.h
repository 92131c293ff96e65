#pragma once

#include "bpf/lib/types.h"

/* Bucket i counts times of at most 2^i microseconds; the last has no upper edge. */
#define HISTOGRAM_BUCKETS 26

static inline __u32 histogram_bucket(__u64 nanoseconds)
{
	__u64 above = nanoseconds ? (nanoseconds - 1) / 1000 : 0;
	__u32 bucket = 0;

	if (above >> (HISTOGRAM_BUCKETS - 2))
		return HISTOGRAM_BUCKETS - 1;
	for (__u32 shift = 16; shift; shift >>= 1) {
		if (above >> shift) {
			above >>= shift;
			bucket += shift;
		}
	}
	bucket += above;
	return bucket < HISTOGRAM_BUCKETS ? bucket : HISTOGRAM_BUCKETS - 1;
}
