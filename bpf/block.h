#pragma once

#include "bpf/lib/histogram.h"

/* A device's slot is its queue's id. The last slot in use takes all whose id is beyond it. */
#define DEVICE_SLOTS_MAX 1024
#define DISK_NAME_LENGTH 32

/* Adjacent bios of at least this size from one task are pieces of one transfer... */
#define PIECE_BYTES (128 << 10)
/* ...of at most this size. */
#define TRANSFER_BYTES (8 << 20)

/* The key of a device's place. */
#define DISK_PLACE(slot) (0xd15cULL << 32 | (slot))

enum direction {
	DIRECTION_READ,
	DIRECTION_WRITE,
	DIRECTION_COUNT
};

/* The values of blk_status_t that tell of a broken device, and not of a request that it declines.
 */
enum failure_status {
	STATUS_TIMEOUT = 2,
	STATUS_NO_SPACE = 3,
	STATUS_TRANSPORT = 4,
	STATUS_TARGET = 5,
	STATUS_MEDIUM = 7,
	STATUS_PROTECTION = 8,
	STATUS_IO_ERROR = 10,
	STATUS_OFFLINE = 16,
	STATUS_OFFLINE_OLD = 17 /* until a value before it was removed, in 6.10 */
};

struct device_identity {
	__u64 generation;
	char name[DISK_NAME_LENGTH];
	__u64 unstamped; /* the kernel does not time its requests, so we must */
	/* Nor does it count them in flight. A bit for each direction submitted since a completion.
	 */
	__u64 unanswered;
	__u64 status; /* of the latest failure */
};

struct direction_sums {
	__u64 requests;
	__u64 bytes;
	__u64 total_ns;
	__u64 device_ns;
	__u64 awaited; /* transfers that a task waits for: not writeback, and not under a limit */
	__u64 awaited_ns;
};

struct device_sums {
	struct direction_sums directions[DIRECTION_COUNT];
	__u64 transfers; /* of any kind, each timed by one of its requests */
	__u64 transfer_ns;
	__u64 submitted;
	__u64 flushes;
	__u64 untimed;
	__u64 barriers; /* bios submitted that ask for a flush, or to bypass the cache */
	__u64 chores;	/* and those that neither read nor write, such as discards */
	__u64 failed[DIRECTION_COUNT];
};

/* These wrap. */
struct device_histograms {
	__u32 total[DIRECTION_COUNT][HISTOGRAM_BUCKETS];
	__u32 device[DIRECTION_COUNT][HISTOGRAM_BUCKETS];
};

/* Cumulative, for one slot on one CPU, which shares no cache line with another. */
struct device_counters {
	__u64 scratch[3];
	struct device_sums sums;
	struct device_histograms histograms;
	__u64 padding[4];
};
