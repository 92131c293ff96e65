#include "agent/resources/services/readings.h"

#include <math.h>
#include <string.h>
#include <zlib.h>

#define LISTED_FAULTS 16

struct reader {
	const struct endpoints *endpoints;
	struct ledger *ledger;
	struct sample *sample;
};

/* Each request that is held up waits all the time. Other sockets count only if none is. */
static void charge_users(const struct reader *reader, const struct endpoint *endpoint,
			 enum account account, int place)
{
	struct sample *sample = reader->sample;

	for (const struct user *user = endpoint->users;
	     user < endpoint->users + USERS_MAX && user->sockets; user++) {
		struct charge charge = {
			.key = { user->owner.id, user->owner.cgroup, sample->places[place].key,
				 .account = account },
			.entry = { user->held_up * sample->elapsed * 1e9 + user->sockets,
				   endpoint->typical.pid, user->process_bits, user->owner.cgroup,
				   user->owner.workload },
			.cgroup = reader->ledger ? ledger__cgroup_place(reader->ledger, sample,
									user->owner.cgroup)
						 : NO_PLACE,
		};

		memcpy(charge.key.comm, user->owner.comm, sizeof(charge.key.comm));
		sample__add_charge(sample, &charge);
	}
}

static void read_late_listener(const struct reader *reader, const struct endpoint *listener,
			       int place)
{
	const struct judgement *judgement = &listener->tracker.judgement;

	sample__note_worst(reader->sample, place, FEATURE_requests_late, judgement->late);
	sample__note_worst(reader->sample, place, FEATURE_requests_unread, judgement->unread);
	charge_users(reader, listener, ACCOUNT_serving, place);
	for (size_t i = 0; i < reader->endpoints->count; i++) {
		const struct endpoint *peer = reader->endpoints->all[i];
		const struct census *census = peer->tracker.past;

		if (peer->key.kind == ENDPOINT_PEER && (census->slow || census->hanging) &&
		    endpoints__server(reader->endpoints, peer) == listener)
			charge_users(reader, peer, ACCOUNT_awaiting, place);
	}
}

static void read_late_peer(const struct reader *reader, const struct endpoint *peer, int place)
{
	const struct judgement *judgement = &peer->tracker.judgement;
	const struct endpoint *server = endpoints__server(reader->endpoints, peer);

	sample__note_worst(reader->sample, place, FEATURE_upstream_late, judgement->late);
	sample__note_worst(reader->sample, place, FEATURE_connects_hanging, judgement->hanging);
	sample__note_worst(reader->sample, place, FEATURE_connects_failing,
			   judgement->failed_per_second);
	charge_users(reader, peer, ACCOUNT_awaiting, place);
	if (server)
		charge_users(reader, server, ACCOUNT_serving, place);
}

/* The host's own values are those of its listeners. */
static void read_endpoint(const struct reader *reader, const struct endpoint *endpoint)
{
	const struct tracker *tracker = &endpoint->tracker;
	bool is_peer = endpoint->key.kind == ENDPOINT_PEER;
	bool faulty = judgement__is_fault(&tracker->judgement);
	void (*note)(struct sample *, int, enum feature, double) =
		is_peer ? sample__note : sample__note_worst;
	struct sample *sample = reader->sample;
	uint64_t key = crc32(0, (const Bytef *)endpoint->name, strlen(endpoint->name)) ?: 1;
	int place = sample__add_place(sample, is_peer ? PLACE_PEER : PLACE_LISTENER, key,
				      endpoint->name);
	float longest = tracker->past->longest_ms, usual = NAN;

	if (place == NO_PLACE)
		return;
	if (faulty && (tracker->usual.parked >= 0.5F || !tracker->past->slow))
		longest = endpoint->typical.ms;
	if (tracker->usual.known && tracker->usual.response_ms > 0)
		usual = tracker->usual.response_ms;
	note(sample, place, FEATURE_response_time, tracker->judgement.response_ms);
	sample__note(sample, place, FEATURE_response_usual, usual);
	if (sample->worst_places[FEATURE_response_time] == place) {
		sample->features[FEATURE_response_usual] = usual;
		sample->worst_places[FEATURE_response_usual] = place;
	}
	note(sample, place, FEATURE_requests_waiting, tracker->past->waiting);
	note(sample, place, FEATURE_request_wait_longest,
	     tracker->past->waiting || faulty ? longest / 1000 : 0);
	if (!is_peer)
		note(sample, place, FEATURE_accept_queue, tracker->past->queued);
	if (faulty)
		(is_peer ? read_late_peer : read_late_listener)(reader, endpoint, place);
}

void endpoints_read(const struct endpoints *endpoints, struct ledger *ledger, struct sample *sample)
{
	static const enum feature counts[] = {
		FEATURE_requests_waiting, FEATURE_request_wait_longest, FEATURE_accept_queue,
		FEATURE_requests_late,	  FEATURE_requests_unread,	FEATURE_upstream_late,
		FEATURE_connects_hanging, FEATURE_connects_failing,
	};
	const struct reader reader = { endpoints, ledger, sample };
	int room[2][2] = { { LISTED_LISTENERS, LISTED_FAULTS }, { LISTED_PEERS, LISTED_FAULTS } };

	for (size_t i = 0; i < sizeof(counts) / sizeof(*counts); i++)
		sample->features[counts[i]] = 0;
	for (size_t i = 0; i < endpoints->count; i++) {
		const struct endpoint *endpoint = endpoints->all[i];
		const struct judgement *judgement = &endpoint->tracker.judgement;
		bool is_peer = endpoint->key.kind == ENDPOINT_PEER;
		bool faulty = judgement__is_fault(judgement);

		if (judgement->lacks_usual)
			sample__note_blind_spot(
				sample, is_peer ? FEATURE_upstream_late : FEATURE_requests_late,
				"requests are waiting, and it is not known what is usual for them: "
				"a running agent learns that from 10 s of traffic");
		/* A closed connection does not show whether its client was on this host. */
		if (is_peer && !faulty && !endpoint->users->sockets)
			continue;
		if (endpoint->is_named && (faulty || judgement->has_traffic) &&
		    room[is_peer][faulty]-- > 0)
			read_endpoint(&reader, endpoint);
	}
}
