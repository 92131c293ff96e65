#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/collect/aging.h"
#include "agent/core/collect/collector.h"
#include "agent/core/collect/kernel.h"
#include "agent/resources/network/measure.h"
#include "agent/resources/network/poller.h"
#include "agent/resources/network/reasons.h"
#include "agent/resources/network/skeleton.h"
#include "util/error.h"

/* Fewer packets a second than this cannot fill a NIC's ring. */
#define BUSY_NIC_RATE 1000
#define OWNERS_PER_SAMPLE 512
#define CGROUP_NAMES 256
#define PORT_ENTRIES 1024
#define NAMESPACE_ENTRIES 1024
#define NIC_POLL_SECONDS 0.95
#define LONGEST_QUEUE_DELAY_US 10e6

/* A slot as of the last drain that found it in use. */
struct slot_history {
	struct net_counts counts;
	struct net_pool pool;
	uint64_t key;
	uint64_t drain;
	int place;
	char name[INTERFACE_NAME_LENGTH];
	char label[INTERFACE_NAME_LENGTH + 24];
};

struct net {
	struct net_bpf *bpf;
	struct poller *poller;
	struct traffic *traffic;
	struct drop_tallies *tallies;
	uint32_t own_namespace;
	uint64_t drain;
	double since_nic_poll;
	bool nic_busy;
	struct drop_reasons reasons;
	struct aging ports_aging, namespaces_aging;
	/* Slots are hashed, so their histories are made on first use, and lie close together. */
	struct slot_history *history[INTERFACE_SLOTS];
};

static int configure(const struct collector *collector, struct net *net)
{
	const struct btf *btf = kernel__btf(collector->kernel);
	int64_t listen_overflows = btf_constant(btf, "LINUX_MIB_LISTENOVERFLOWS");
	struct net_bpf *bpf = net->bpf;

	if (listen_overflows < 0)
		return error_set(ENOTSUP, "this kernel has no TCP/IP");
	drop_reasons__read(&net->reasons, btf);
	memcpy((void *)bpf->rodata->drop_classes, net->reasons.classes, DROP_REASONS);
	bpf->rodata->qdisc_reason = net->reasons.qdisc_reason;
	bpf->rodata->qdisc_subsystem = net->reasons.qdisc_subsystem;
	bpf->rodata->listen_overflows_index = listen_overflows;
	bpf->rodata->cpu_count = collector->cpu_count;
	bpf->rodata->kfree_skb_has_reason =
		kernel__tracepoint_arguments(collector->kernel, "kfree_skb") > 2;
	bpf->rodata->kfree_skb_has_receiver =
		kernel__tracepoint_arguments(collector->kernel, "kfree_skb") > 3;
	bpf->rodata->retransmit_has_error =
		kernel__tracepoint_arguments(collector->kernel, "tcp_retransmit_skb") > 2;
	bpf_program__set_autoload(bpf->progs.net_udp_full, !net->reasons.covers_sockets);
	bpf_program__set_autoload(bpf->progs.net_backlog_full, !net->reasons.covers_backlog);
	bpf_map__set_max_entries(bpf->maps.net_traffic, collector->cpu_count * INTERFACE_SLOTS);
	bpf_map__set_max_entries(bpf->maps.ledger, OWNERS_PER_SAMPLE);
	bpf_map__set_max_entries(bpf->maps.cgroup_names, CGROUP_NAMES);
	bpf_map__set_max_entries(bpf->maps.net_ports, collector__room(collector, PORT_ENTRIES));
	bpf_map__set_max_entries(bpf->maps.net_namespaces,
				 collector__room(collector, NAMESPACE_ENTRIES));
	bpf_map__set_max_entries(bpf->maps.net_drops, collector->cpu_count);
	bpf_map__set_max_entries(bpf->maps.net_doorbell, sysconf(_SC_PAGESIZE));
	return 0;
}

static int open_net(struct collector *collector)
{
	static const char *const required[] = { "net_transmit", "net_receive",	  "net_dequeue",
						"net_drop",	"net_retransmit", NULL };
	struct net *net = collector->state;
	struct stat namespace;
	int err;

	if (!stat("/proc/self/ns/net", &namespace))
		net->own_namespace = namespace.st_ino;
	net->bpf = net_bpf__open_opts(collector_open_options());
	if (!net->bpf)
		return error_no_memory();
	err = configure(collector, net);
	if (!err)
		err = collector__load(collector, net->bpf->skeleton, required);
	if (!err)
		err = collector_attach(net->bpf->skeleton);
	if (err)
		return err;
	net->traffic = collector_map(net->bpf->maps.net_traffic);
	net->tallies = net->traffic ? collector_map(net->bpf->maps.net_drops) : NULL;
	net->poller = net->tallies ? poller__start(net->bpf) : NULL;
	return net->poller ? 0 : -errno;
}

/* Both kinds of counters are nothing but 64-bit words. */
static void add_words(void *sums, const void *words, size_t size)
{
	for (size_t i = 0; i < size / sizeof(__u64); i++)
		((__u64 *)sums)[i] += ((const volatile __u64 *)words)[i];
}

static struct net_counts take_counts(const struct collector *collector, int slot)
{
	const struct net *net = collector->state;
	__u64 *before = (__u64 *)&net->history[slot]->counts;
	struct net_counts counts = { .trouble = net->bpf->bss->troubles[slot] };
	__u64 *words = (__u64 *)&counts;

	for (int cpu = 0; cpu < collector->cpu_count; cpu++)
		add_words(&counts.traffic, &net->traffic[cpu * INTERFACE_SLOTS + slot],
			  sizeof(counts.traffic));
	for (size_t i = 0; i < sizeof(counts) / sizeof(__u64); i++) {
		words[i] -= before[i];
		before[i] += words[i];
	}
	return counts;
}

/* Every container has an eth0, so interfaces of other namespaces carry the number that lsns shows.
 */
static void identify(const struct net *net, struct slot_history *history,
		     const struct interface *interface)
{
	uint32_t namespace = interface->key >> 32;

	if (history->key == interface->key &&
	    !memcmp(history->name, interface->name, sizeof(history->name)))
		return;
	history->key = interface->key;
	history->pool = (struct net_pool){ 0 };
	memcpy(history->name, interface->name, sizeof(history->name));
	snprintf(history->label, sizeof(history->label),
		 namespace == net->own_namespace ? "%.15s" : "%.15s (netns %u)", history->name,
		 namespace);
}

static void drain_slot(struct collector *collector, int slot, struct sample *sample,
		       struct net_totals *totals)
{
	struct net *net = collector->state;
	struct interface *interface = &net->bpf->bss->interfaces[slot];
	struct slot_history *history = net->history[slot];
	struct net_counts counts;
	double wait;

	if (!history)
		history = net->history[slot] = calloc(1, sizeof(*history));
	if (!history)
		return;
	identify(net, history, interface);
	if (history->drain + 1 != net->drain)
		net_pool__skip(&history->pool, (net->drain - history->drain - 1) * sample->elapsed);
	history->drain = net->drain;
	counts = take_counts(collector, slot);
	history->place = slot == OTHER_INTERFACES ? NO_PLACE
						  : sample__add_place(sample, PLACE_INTERFACE,
								      history->key, history->label);
	wait = net_measure_interface(sample, history->place, interface->kind, &counts,
				     &history->pool, totals);
	interface->queue_delay_us = fmin(wait * 1e6, LONGEST_QUEUE_DELAY_US);
	net->nic_busy |= interface->kind == INTERFACE_PHYSICAL &&
			 counts.traffic.packets_in >= BUSY_NIC_RATE * sample->elapsed;
}

/* Takes a slot one step towards idle, and says whether it was in use. */
static bool age(__u8 *activity)
{
	__u8 state = *activity;

	/* A packet may come just now, and its mark must stay. */
	if (state != INTERFACE_IDLE)
		__sync_bool_compare_and_swap(activity, state, state - 1);
	return state != INTERFACE_IDLE;
}

static void drain_interfaces(struct collector *collector, struct sample *sample)
{
	struct net *net = collector->state;
	__u8 *activity = net->bpf->bss->activity;
	struct net_totals totals = { 0 };

	for (int first = 0; first < INTERFACE_SLOTS; first += sizeof(uint64_t)) {
		uint64_t eight;

		memcpy(&eight, &activity[first], sizeof(eight));
		for (int slot = first; eight && slot < first + (int)sizeof(eight); slot++)
			if (slot != OTHER_INTERFACES && age(&activity[slot]))
				drain_slot(collector, slot, sample, &totals);
	}
	/* Last, since it is judged against the traffic of all the others. */
	if (age(&activity[OTHER_INTERFACES]))
		drain_slot(collector, OTHER_INTERFACES, sample, &totals);
	net_measure_finish(sample, &totals);
}

/* CPUs tally apart. `first` is where this drain's tallies start in the sample. */
static void add_drops(struct sample *sample, size_t first, int place, const char *reason,
		      uint64_t count)
{
	if (!count)
		return;
	sample->features[FEATURE_net_drops] += count / sample->elapsed;
	for (struct tally *tally = sample->tallies + first;
	     tally < sample->tallies + sample->tally_count; tally++) {
		if (tally->place == place && !strcmp(tally->label, reason)) {
			tally->count += count;
			return;
		}
	}
	sample__add_tally(sample, "net_drops", place, reason, count);
}

static uint64_t take_word(__u64 *word)
{
	return *word ? __atomic_exchange_n(word, 0, __ATOMIC_SEQ_CST) : 0;
}

static void drain_tallies(struct collector *collector, struct sample *sample)
{
	struct net *net = collector->state;
	size_t first = sample->tally_count;

	for (int cpu = 0; cpu < collector->cpu_count; cpu++) {
		struct drop_tallies *tallies = &net->tallies[cpu];

		if (!take_word(&tallies->changed))
			continue;
		add_drops(sample, first, NO_PLACE, "other", take_word(&tallies->without_room));
		for (int i = 0; i < DROP_TALLIES; i++) {
			uint64_t word = take_word(&tallies->words[i]);
			const struct slot_history *history = net->history[TALLY_SLOT(word)];

			add_drops(sample, first,
				  history && history->drain == net->drain ? history->place
									  : NO_PLACE,
				  drop_reasons__name(&net->reasons, TALLY_REASON(word)),
				  TALLY_COUNT(word));
		}
	}
}

static bool any_activity(const struct net *net)
{
	return memchr(net->bpf->bss->activity, INTERFACE_ACTIVE, INTERFACE_SLOTS);
}

static int drain_net(struct collector *collector, struct sample *sample)
{
	struct net *net = collector->state;
	int err = any_activity(net) ? collector_run(net->bpf->progs.read_namespaces) : 0;

	if (err)
		return err;
	net->drain++;
	net_measure_start(sample);
	drain_interfaces(collector, sample);
	drain_tallies(collector, sample);
	aging__make_room(&net->ports_aging, net->bpf->maps.net_ports, net->bpf->bss->ports_added);
	aging__make_room(&net->namespaces_aging, net->bpf->maps.net_namespaces,
			 net->bpf->bss->namespaces_added);
	net->since_nic_poll += sample->elapsed;
	if (net->nic_busy && net->since_nic_poll >= NIC_POLL_SECONDS) {
		poller__ask_nics(net->poller);
		net->since_nic_poll = 0;
		net->nic_busy = false;
	}
	return 0;
}

static void close_net(struct collector *collector)
{
	struct net *net = collector->state;

	poller__stop(net->poller);
	if (net->bpf) {
		collector_unmap(net->bpf->maps.net_traffic, net->traffic);
		collector_unmap(net->bpf->maps.net_drops, net->tallies);
	}
	net_bpf__destroy(net->bpf);
	for (int slot = 0; slot < INTERFACE_SLOTS; slot++)
		free(net->history[slot]);
}

const struct resource network_resource = {
	.collector = { "net", sizeof(struct net), open_net, drain_net, close_net },
	.panel.title = "Network",
	.panel.gauges = {
		{ 0, "received", FEATURE_net_bytes_in, NULL },
		{ 1, "sent", FEATURE_net_bytes_out, NULL },
		{ 2, "resent", FEATURE_tcp_retransmits, NULL },
		{ 3, "overflows", FEATURE_net_overflows, NULL },
		{ 4, "backlog", FEATURE_net_queue_backlog, NULL },
		{ 5, "dropped", FEATURE_net_drops, NULL },
	},
};
