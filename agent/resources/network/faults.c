#include <math.h>
#include <string.h>

#include "agent/core/findings/wording.h"
#include "agent/resources/network/measure.h"

static const char *place_of(const struct location *location, const struct finding *finding)
{
	return location->place == NO_PLACE ? "the worst interface" : finding->where;
}

/* What a command needs to reach the place. */
struct target {
	char device[64], netns[64];
};

static struct target target_of(const struct location *location)
{
	const char *name = location__name(location, "DEVICE");
	size_t length = strcspn(name, " ");
	struct target target = { 0 };

	text_shell_word(target.device, sizeof(target.device), strndupa(name, length));
	if (name[length])
		snprintf(target.netns, sizeof(target.netns),
			 ", in the namespace that lsns %u shows",
			 (unsigned)(location->sample->places[location->place].key >> 32));
	return target;
}

static uint64_t count_of(const struct location *location, const char *name)
{
	const struct tally *tally = location__tally(location, name);

	return tally ? tally->count : 0;
}

/* An argument for ss, or nothing. */
static const char *port_filter(char text[32], const struct location *location, const char *name)
{
	const struct tally *tally = location__tally(location, name);

	if (!tally || !*tally->label)
		return "";
	snprintf(text, 32, " sport = :%.5s", tally->label);
	return text;
}

static void advise_on_overflow(const struct location *location, struct finding *finding)
{
	uint64_t ring = count_of(location, FULL_RING), backlog = count_of(location, FULL_BACKLOG);
	uint64_t socket = count_of(location, FULL_SOCKET);
	struct target target = target_of(location);
	char filter[32];

	if (ring > socket && ring >= backlog)
		ADVISE(finding,
		       "the NIC's ring is full: enlarge it (ethtool -g %s), or give it more queues "
		       "(ethtool -l %s)",
		       target.device, target.device);
	else if (backlog > socket)
		ADVISE(finding,
		       "a CPU's backlog is full: spread the packets of %s over more CPUs (RPS), or "
		       "raise net.core.netdev_max_backlog",
		       target.device);
	else
		ADVISE(finding,
		       "make %s read faster, or enlarge its socket buffer (SO_RCVBUF, "
		       "net.core.rmem_max): ss -tuamp%s%s",
		       finding__culprit(finding, "the receiver"),
		       port_filter(filter, location, FULL_SOCKET), target.netns);
}

static void describe_listen_overflow(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_net_listen_overflow_share);
	char filter[32];

	finding->severity = severity_of(share, 0.02, 0.2);
	SUMMARISE(finding,
		  "A full listen queue turned away %s of the connection attempts (%s) on %s.",
		  WITH_UNIT(share, "share"),
		  WITH_UNIT(location__value(location, FEATURE_net_listen_overflows), "1/s"),
		  place_of(location, finding));
	ADVISE(finding,
	       "make %s accept faster, or raise its listen backlog and net.core.somaxconn: ss "
	       "-ltnp%s%s",
	       finding__culprit(finding, "the server"),
	       port_filter(filter, location, FULL_LISTENER), target_of(location).netns);
}

static void describe_net_in(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_net_overflow_share);
	float duty = location__value(location, FEATURE_net_overflow_duty);

	if (location__value(location, FEATURE_net_listen_overflow_share) > share) {
		describe_listen_overflow(location, finding);
		return;
	}
	/* One starved socket is a small share of a busy interface, but it overflows all the time.
	 */
	finding->severity = severity_of(fmaxf(share, duty / 10), 0.02, 0.2);
	SUMMARISE(finding,
		  "%s of the packets that arrived on %s (%s) found no room and were dropped.",
		  WITH_UNIT(share, "share"), place_of(location, finding),
		  WITH_UNIT(location__value(location, FEATURE_net_overflows), "1/s"));
	advise_on_overflow(location, finding);
}

static void describe_net_out(const struct location *location, struct finding *finding)
{
	float delay = location__value(location, FEATURE_net_queue_delay);
	float dropped = location__value(location, FEATURE_net_queue_drop_share);
	struct target target = target_of(location);
	enum severity by_delay = severity_of(delay, 2, 20),
		      by_drops = severity_of(dropped, 0.01, 0.1);

	finding->severity = by_delay > by_drops ? by_delay : by_drops;
	SUMMARISE(finding,
		  "The send queue of %s had a backlog %s of the time at %s; packets waited %s, and "
		  "%s were dropped.",
		  place_of(location, finding),
		  WITH_UNIT(location__value(location, FEATURE_net_queue_busy), "share"),
		  WITH_UNIT(location__value(location, FEATURE_net_bytes_out), "B/s"),
		  WITH_UNIT(delay, "ms"), WITH_UNIT(dropped, "share"));
	ADVISE(finding,
	       "slow %s down, or raise the rate of the link or its shaper: tc -s qdisc show dev "
	       "%s%s",
	       finding__culprit(finding, "the busiest sender"), target.device, target.netns);
}

static void describe_net_loss(const struct location *location, struct finding *finding)
{
	float share = location__value(location, FEATURE_tcp_loss_share);
	float timeouts = location__value(location, FEATURE_tcp_timeout_share);
	struct target target = target_of(location);

	/* A timeout stops its connection for 200 ms or more, so it weighs more than a quick resend.
	 */
	finding->severity = severity_of(share + 2 * timeouts, 0.01, 0.05);
	SUMMARISE(finding,
		  "TCP had to resend %s of what it sent on %s, and no full queue on this host "
		  "explains it.",
		  WITH_UNIT(share, "share"), place_of(location, finding));
	ADVISE(finding,
	       "find the peers of %s that lose packets (ss -tip), then check the link (ip -s link "
	       "show %s) and the path to them (mtr) for errors, a firewall or a policer%s",
	       finding__victim(finding, "the senders"), target.device, target.netns);
}

const struct fault_info net_in_fault = {
	.name = "net_in",
	.meaning = "the receive path overflows: NIC, backlog, socket buffer or listen queue",
	.resource = RESOURCE_network,
	.kind = KIND_PACKETS,
	.inputs = { MORE(net_overflow_share), MORE(net_overflow_duty),
		    MORE(net_listen_overflow_share) },
	.culprits = { ACCOUNT_net_in_loss },
	.victims = { ACCOUNT_net_in_loss },
	.describe = describe_net_in,
};

const struct fault_info net_out_fault = {
	.name = "net_out",
	.meaning = "the send path is saturated: queue backlog or drops",
	.resource = RESOURCE_network,
	.kind = KIND_PACKETS,
	.traced = true,
	.inputs = { MORE(net_queue_busy), MORE(net_queue_delay), MORE(net_queue_drop_share),
		    MORE(net_queue_drop_duty) },
	.culprits = { ACCOUNT_net_out_use },
	.victims = { ACCOUNT_net_out_wait },
	.describe = describe_net_out,
};

const struct fault_info net_loss_fault = {
	.name = "net_loss",
	.meaning = "TCP retransmits a significant share of what it sends",
	.resource = RESOURCE_network,
	.kind = KIND_PACKETS,
	.inputs = { MORE(tcp_loss_share), MORE(tcp_timeout_share) },
	.victims = { ACCOUNT_net_retransmit },
	.describe = describe_net_loss,
};
