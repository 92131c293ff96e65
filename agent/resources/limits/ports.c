#include "agent/resources/limits/ports.h"

#include <arpa/inet.h>
#include <math.h>
#include <stdio.h>

#include "agent/core/collect/collector.h"

#define TIME_WAIT_SECONDS (LINGER_STEPS * LINGER_STEP_SECONDS)
/* With tcp_tw_reuse, a port in TIME_WAIT is free again after this long. */
#define REUSE_SECONDS 1.0

static uint64_t advance(uint64_t *before, uint64_t now)
{
	uint64_t delta = counter_delta(now, *before);

	*before = now;
	return delta;
}

/* The oldest step expires little by little. */
static double count_waiting(struct port_use *use, uint64_t added, double now)
{
	double steps = now / LINGER_STEP_SECONDS, sum = 0;
	long step = steps;

	for (long i = fmax(use->step, step - LINGER_STEPS - 1); i < step;)
		use->lingerers[++i % (LINGER_STEPS + 1)] = 0;
	use->step = step;
	use->lingerers[step % (LINGER_STEPS + 1)] += added;
	for (int i = 0; i <= LINGER_STEPS; i++)
		sum += use->lingerers[i];
	return sum - use->lingerers[(step + 1) % (LINGER_STEPS + 1)] * (steps - step);
}

static void read_destination(struct port_use *use, struct destination *destination,
			     struct pools *pools, double elapsed, double now)
{
	struct pool_reading reading = { .kind = LIMIT_PORTS,
					.subject = use->key,
					.limit = destination->highest - destination->lowest + 1 };
	double lingered = advance(&use->lingering, destination->lingering), opened;

	/* Connections from before our time end too. */
	opened = (double)advance(&use->opened, destination->opened) -
		 (double)advance(&use->closed, destination->closed);
	use->open = fmax(use->open + opened, 0);
	use->waiting = count_waiting(use, lingered, now);
	use->used =
		use->open + fmin(destination->reuses_ports
					 ? lingered * REUSE_SECONDS / fmax(elapsed, REUSE_SECONDS)
					 : use->waiting,
				 destination->all_lingering);
	reading.refusals = advance(&use->refused, destination->refused);
	reading.used = reading.refusals ? reading.limit : fmin(use->used, reading.limit);
	reading.will_level = use->used > 2.0 * use->open &&
			     use->open + lingered / elapsed * TIME_WAIT_SECONDS < reading.limit;
	pools__read(pools, &reading, now);
	destination->credit = use->open + use->waiting + reading.refusals;
	/* Those who are refused try more often than the one who took the ports. */
	destination->vote_is_frozen = reading.refusals && use->used >= reading.limit / 2;
}

void ports__read(struct ports *ports, struct destination *destinations, uint8_t *changed,
		 struct pools *pools, double elapsed, double now)
{
	for (int i = 0; i < DESTINATIONS; i++) {
		struct port_use *use = &ports->uses[i];

		if (!changed[i] && !ports->is_active[i])
			continue;
		changed[i] = false;
		if (use->key != destinations[i].key) {
			pools__read(
				pools,
				&(struct pool_reading){ .kind = LIMIT_PORTS, .subject = use->key },
				now);
			*use = (struct port_use){ .key = destinations[i].key };
		}
		if (use->key)
			read_destination(use, &destinations[i], pools, elapsed, now);
		ports->is_active[i] = use->waiting > 0 || destinations[i].credit > use->open;
	}
}

int ports__find(const struct ports *ports, uint64_t key)
{
	int index = DESTINATIONS - 1;

	while (index >= 0 && ports->uses[index].key != key)
		index--;
	return index;
}

void destination__name(const struct destination *destination, uint32_t ours, char *out, size_t size)
{
	char address[INET6_ADDRSTRLEN];
	size_t length;

	inet_ntop(destination->is_ipv6 ? AF_INET6 : AF_INET, destination->address, address,
		  sizeof(address));
	length = snprintf(out, size, destination->is_ipv6 ? "to [%s]:%u" : "to %s:%u", address,
			  destination->port);
	if (destination->namespace != ours && length < size)
		snprintf(out + length, size - length, " from net:[%u]", destination->namespace);
}
