/* Turns what the interfaces counted over an interval into features. */
#pragma once

#include "agent/core/sample.h"
#include "bpf/net.h"

struct net_counts {
	struct traffic traffic;
	struct trouble trouble;
};

enum pooled_count {
	POOLED_ARRIVED,
	POOLED_OVERFLOWS,
	POOLED_ATTEMPTS,
	POOLED_REFUSED,
	POOLED_OFFERED,
	POOLED_QUEUE_DROPS,
	POOLED_SEGMENTS,
	POOLED_LOST,
	POOLED_TIMEOUTS,
	POOLED_COUNT
};

/* An interface's counts over about the last second: short samples hold too few to take shares of.
 */
struct net_pool {
	float filling[POOLED_COUNT], full[POOLED_COUNT];
	float filling_seconds;
};

/* Sums over the interfaces of one sample. All zero is a start. */
struct net_totals {
	double packets_in, bytes_in, packets_out, bytes_out; /* of physical interfaces */
	double internal_packets, internal_bytes;
	double arrived, tcp_segments; /* of both kinds */
};

/* Let time pass in which the interface was idle. */
void net_pool__skip(struct net_pool *pool, double seconds);

/* Set every network feature to that of a host without traffic. */
void net_measure_start(struct sample *sample);

/* Add one interface; NO_PLACE comes last. Returns the mean wait in its send queues, in seconds. */
double net_measure_interface(struct sample *sample, int place, enum interface_kind kind,
			     const struct net_counts *counts, struct net_pool *pool,
			     struct net_totals *totals);

void net_measure_finish(struct sample *sample, const struct net_totals *totals);
