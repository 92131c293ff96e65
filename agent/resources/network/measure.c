#include "agent/resources/network/measure.h"

#include <math.h>
#include <string.h>

/* Samples of a second come a little short as often as a little long. */
#define POOL_SECONDS 0.95F
/* Every share is taken as if this many more had gone well, and one fewer badly. */
#define PRIOR_PACKETS 100
#define PRIOR_CONNECTIONS 20
#define FULL_SIZE_PACKET 1514

void net_measure_start(struct sample *sample)
{
	for (int feature = FEATURE_net_packets_in; feature <= FEATURE_tcp_timeout_share; feature++)
		sample->features[feature] = 0;
}

/* A sliding window from two fixed ones: the older counts for as much as the newer is not full. */
static void pool_counts(struct net_pool *pool, float counts[POOLED_COUNT], float seconds)
{
	float older_weight;

	pool->filling_seconds += seconds;
	older_weight = fmaxf(1 - pool->filling_seconds / POOL_SECONDS, 0);
	for (int i = 0; i < POOLED_COUNT; i++) {
		pool->filling[i] += counts[i];
		counts[i] = pool->filling[i] + older_weight * pool->full[i];
	}
	if (pool->filling_seconds < POOL_SECONDS)
		return;
	memcpy(pool->full, pool->filling, sizeof(pool->full));
	memset(pool->filling, 0, sizeof(pool->filling));
	pool->filling_seconds = 0;
}

void net_pool__skip(struct net_pool *pool, double seconds)
{
	if (seconds >= POOL_SECONDS)
		*pool = (struct net_pool){ 0 };
	else
		pool_counts(pool, (float[POOLED_COUNT]){ 0 }, seconds);
}

static double shrunk_share(double events, double total, double prior)
{
	return fmax(events - 1, 0) / (fmax(total, events) + prior);
}

/* Zeroes are left out: most interfaces are healthy, and the host's value starts there. */
static void note_worst(struct sample *sample, int place, enum feature feature, double value)
{
	if (value > 0)
		sample__note_worst(sample, place, feature, value);
}

static void note_summed(struct sample *sample, int place, enum feature feature, double count)
{
	if (count <= 0)
		return;
	sample__note(sample, place, feature, count / sample->elapsed);
	sample->features[feature] += count / sample->elapsed;
}

static void measure_shares(struct sample *sample, int place, const struct net_counts *counts,
			   struct net_pool *pool, const struct net_totals *totals)
{
	const struct traffic *traffic = &counts->traffic;
	const struct trouble *trouble = &counts->trouble;
	/* The traffic that goes with trouble of no known interface was counted on some other. */
	struct net_totals elsewhere = place == NO_PLACE ? *totals : (struct net_totals){ 0 };
	float pooled[POOLED_COUNT] = {
		[POOLED_ARRIVED] = traffic->packets_in + trouble->nic_overflows + elsewhere.arrived,
		[POOLED_OVERFLOWS] = traffic->overflows + trouble->nic_overflows,
		[POOLED_ATTEMPTS] = trouble->listen_accepts + trouble->listen_overflows,
		[POOLED_REFUSED] = trouble->listen_overflows,
		[POOLED_OFFERED] = traffic->packets_out + trouble->queue_drops,
		[POOLED_QUEUE_DROPS] = trouble->queue_drops,
		[POOLED_SEGMENTS] = traffic->tcp_segments + elsewhere.tcp_segments,
		[POOLED_LOST] = trouble->lost,
		[POOLED_TIMEOUTS] = trouble->timeouts,
	};

	pool_counts(pool, pooled, sample->elapsed);
	note_worst(sample, place, FEATURE_net_overflow_share,
		   shrunk_share(pooled[POOLED_OVERFLOWS], pooled[POOLED_ARRIVED], PRIOR_PACKETS));
	note_worst(
		sample, place, FEATURE_net_listen_overflow_share,
		shrunk_share(pooled[POOLED_REFUSED], pooled[POOLED_ATTEMPTS], PRIOR_CONNECTIONS));
	note_worst(sample, place, FEATURE_net_queue_drop_share,
		   shrunk_share(pooled[POOLED_QUEUE_DROPS], pooled[POOLED_OFFERED], PRIOR_PACKETS));
	note_worst(sample, place, FEATURE_tcp_loss_share,
		   shrunk_share(pooled[POOLED_LOST], pooled[POOLED_SEGMENTS], PRIOR_PACKETS));
	note_worst(sample, place, FEATURE_tcp_timeout_share,
		   shrunk_share(pooled[POOLED_TIMEOUTS], pooled[POOLED_SEGMENTS], PRIOR_PACKETS));
}

static void measure_duties(struct sample *sample, int place, const struct trouble *trouble)
{
	double slices = sample->elapsed * 1e9 / SLICE_NS;
	/* Polled counts have no times, so they are taken to fall at random. A NIC drops in runs. */
	double untimed = trouble->listen_overflows + trouble->nic_overflows / 64.0;

	note_worst(sample, place, FEATURE_net_overflow_duty,
		   fmin(fmax(trouble->overflow_slices / slices, -expm1(-untimed / slices)), 1));
	note_worst(sample, place, FEATURE_net_queue_drop_duty,
		   fmin(trouble->queue_drop_slices / slices, 1));
}

static double measure_queue(struct sample *sample, int place, const struct trouble *trouble)
{
	double byte_seconds = trouble->queue_byte_us * 1e-6;
	double busy = fmin(trouble->queue_busy_ns * 1e-9 / sample->elapsed, 1);
	double wait = byte_seconds / fmax(trouble->queue_waited_bytes, FULL_SIZE_PACKET);

	note_summed(sample, place, FEATURE_net_queue_backlog, byte_seconds);
	note_worst(sample, place, FEATURE_net_queue_busy, busy);
	/* What a packet that comes at a random moment meets: one burst is not a standing queue. */
	note_worst(sample, place, FEATURE_net_queue_delay, wait * busy * 1e3);
	return wait;
}

static void add_to_totals(struct net_totals *totals, enum interface_kind kind,
			  const struct traffic *traffic)
{
	if (kind == INTERFACE_STACKED)
		return;
	totals->arrived += traffic->packets_in;
	totals->tcp_segments += traffic->tcp_segments;
	/* What containers send on through a NIC is counted there, and is not internal after all. */
	totals->internal_packets -= traffic->relayed_packets;
	totals->internal_bytes -= traffic->relayed_bytes;
	if (kind == INTERFACE_INTERNAL) {
		totals->internal_packets += traffic->packets_out;
		totals->internal_bytes += traffic->bytes_out;
		return;
	}
	totals->packets_in += traffic->packets_in;
	totals->bytes_in += traffic->bytes_in;
	totals->packets_out += traffic->packets_out;
	totals->bytes_out += traffic->bytes_out;
}

double net_measure_interface(struct sample *sample, int place, enum interface_kind kind,
			     const struct net_counts *counts, struct net_pool *pool,
			     struct net_totals *totals)
{
	const struct traffic *traffic = &counts->traffic;
	const struct trouble *trouble = &counts->trouble;

	sample__note(sample, place, FEATURE_net_packets_in, traffic->packets_in / sample->elapsed);
	sample__note(sample, place, FEATURE_net_bytes_in, traffic->bytes_in / sample->elapsed);
	sample__note(sample, place, FEATURE_net_packets_out,
		     traffic->packets_out / sample->elapsed);
	sample__note(sample, place, FEATURE_net_bytes_out, traffic->bytes_out / sample->elapsed);
	note_summed(sample, place, FEATURE_net_overflows,
		    traffic->overflows + trouble->nic_overflows);
	note_summed(sample, place, FEATURE_net_listen_overflows, trouble->listen_overflows);
	note_summed(sample, place, FEATURE_net_queue_drops, trouble->queue_drops);
	note_summed(sample, place, FEATURE_tcp_retransmits, trouble->retransmits);
	measure_shares(sample, place, counts, pool, totals);
	add_to_totals(totals, kind, traffic);
	measure_duties(sample, place, trouble);
	return measure_queue(sample, place, trouble);
}

void net_measure_finish(struct sample *sample, const struct net_totals *totals)
{
	double packets = fmax(totals->internal_packets, 0), bytes = fmax(totals->internal_bytes, 0);

	sample->features[FEATURE_net_packets_in] = (totals->packets_in + packets) / sample->elapsed;
	sample->features[FEATURE_net_bytes_in] = (totals->bytes_in + bytes) / sample->elapsed;
	sample->features[FEATURE_net_packets_out] =
		(totals->packets_out + packets) / sample->elapsed;
	sample->features[FEATURE_net_bytes_out] = (totals->bytes_out + bytes) / sample->elapsed;
}
