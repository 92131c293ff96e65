#include "agent/resources/services/endpoints.h"

#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define STRANGER_IDLE_SECONDS 30
#define IDLE_SECONDS 3600

static bool is_ipv4(const uint32_t address[4])
{
	return !address[0] && !address[1] && address[2] == htonl(0xffff);
}

static bool is_loopback(const uint32_t address[4])
{
	if (is_ipv4(address))
		return ntohl(address[3]) >> 24 == IN_LOOPBACKNET;
	return !memcmp(address, &in6addr_loopback, sizeof(in6addr_loopback));
}

struct endpoint_key port_key(uint32_t net, uint16_t port)
{
	return (struct endpoint_key){ ENDPOINT_PORT, port, .net = net };
}

struct endpoint_key peer_key(uint32_t net, const uint32_t address[4], uint16_t port)
{
	struct endpoint_key key = { ENDPOINT_PEER, port, .net = is_loopback(address) ? net : 0 };

	memcpy(key.address, address, sizeof(key.address));
	return key;
}

static size_t bucket_of(const struct endpoint_key *key)
{
	uint64_t word = (uint64_t)(key->address[3] ^ key->address[1] ^ key->net) << 16 | key->port;

	return (word * 0x9e3779b97f4a7c15ULL >> 40) % ENDPOINT_BUCKETS;
}

struct endpoint *endpoints__find(const struct endpoints *endpoints, struct endpoint_key key)
{
	struct endpoint *endpoint = endpoints->buckets[bucket_of(&key)];

	while (endpoint && memcmp(&endpoint->key, &key, sizeof(key)) != 0)
		endpoint = endpoint->next;
	return endpoint;
}

static void write_address(struct endpoint *endpoint)
{
	const struct endpoint_key *key = &endpoint->key;
	bool ipv4 = is_ipv4(key->address);
	char text[INET6_ADDRSTRLEN];

	if (key->kind == ENDPOINT_PORT) {
		snprintf(endpoint->name, sizeof(endpoint->name), "%u", key->port);
	} else if (key->kind == ENDPOINT_PEER) {
		inet_ntop(ipv4 ? AF_INET : AF_INET6, key->address + (ipv4 ? 3 : 0), text,
			  sizeof(text));
		snprintf(endpoint->name, sizeof(endpoint->name), ipv4 ? "%s:%u" : "[%s]:%u", text,
			 key->port);
	}
}

static struct endpoint *add(struct endpoints *endpoints, const struct endpoint_key *key)
{
	bool is_peer = key->kind == ENDPOINT_PEER;
	bool fits =
		endpoints->count < ENDPOINTS_MAX && (!is_peer || endpoints->peer_count < PEERS_MAX);
	struct endpoint *endpoint = fits ? calloc(1, sizeof(*endpoint)) : NULL;

	endpoints->overflowed |= !endpoint;
	if (!endpoint)
		return NULL;
	endpoint->key = *key;
	endpoint->tracker.tick_ms = endpoints->tick_ms;
	endpoint->next = endpoints->buckets[bucket_of(key)];
	endpoints->buckets[bucket_of(key)] = endpoints->all[endpoints->count++] = endpoint;
	endpoints->peer_count += is_peer;
	write_address(endpoint);
	return endpoint;
}

struct endpoint *endpoints__meet(struct endpoints *endpoints, struct endpoint_key key)
{
	struct endpoint *endpoint = endpoints__find(endpoints, key) ?: add(endpoints, &key);

	if (endpoint)
		endpoint->seen_in = endpoints->sweep;
	return endpoint;
}

static bool is_alive(const struct endpoints *endpoints, const struct endpoint *endpoint)
{
	return endpoint && endpoints->sweep - endpoint->seen_in <= 1;
}

const struct endpoint *endpoints__server(const struct endpoints *endpoints,
					 const struct endpoint *peer)
{
	const struct endpoint_key *key = &peer->key;
	const struct endpoint *server =
		endpoints__find(endpoints, key->net ? port_key(key->net, key->port) : peer->server);

	if (is_alive(endpoints, server))
		return server;
	for (size_t i = 0; !key->net && i < endpoints->count; i++) {
		server = endpoints->all[i];
		if (server->key.port == key->port && is_alive(endpoints, server) &&
		    !memcmp(server->address, key->address, sizeof(key->address)))
			return server;
	}
	return NULL;
}

/* A container that was restarted has a new namespace, and takes its old name over. */
void endpoints__name(struct endpoints *endpoints, struct endpoint *endpoint, const char *home)
{
	size_t length = strlen(endpoint->name);

	endpoint->is_named = true;
	if (!home)
		return;
	snprintf(endpoint->name + length, sizeof(endpoint->name) - length, " (%s)", home);
	for (size_t i = 0; i < endpoints->count; i++) {
		struct endpoint *other = endpoints->all[i];

		if (other == endpoint || strcmp(other->name, endpoint->name) != 0)
			continue;
		if (other->seen_in != endpoints->sweep)
			other->idle_seconds = IDLE_SECONDS;
		else
			snprintf(endpoint->name + length, sizeof(endpoint->name) - length,
				 " (%s, net %u)", home, endpoint->key.net);
	}
}

void endpoint__add_user(struct endpoint *endpoint, const struct owner_report *owner, unsigned sweep,
			unsigned held_up)
{
	struct user *user = endpoint->users, *least = user, *end = user + USERS_MAX;

	if (endpoint->users_seen_in != sweep)
		memset(endpoint->users, 0, sizeof(endpoint->users));
	endpoint->users_seen_in = sweep;
	for (; user < end && user->sockets && user->owner.id != owner->id; user++)
		if (user->held_up < least->held_up)
			least = user;
	if (user == end && (!held_up || least->held_up > held_up))
		return;
	if (user == end || !user->sockets) {
		user = user == end ? least : user;
		*user = (struct user){ .owner = *owner };
	}
	user->process_bits |= 1ULL << owner->pid % 64;
	user->sockets++;
	user->held_up += held_up;
}

static int longest_first(const void *left, const void *right)
{
	const struct witness *a = left, *b = right;

	return (a->ms < b->ms) - (a->ms > b->ms);
}

/* The middle one, since the longest wait may be a parked connection's. */
static void choose_witness(struct endpoint *endpoint)
{
	size_t count = 0;

	for (size_t i = 0; i < WITNESSES; i++)
		count += endpoint->witnesses[i].ms > 0;
	if (!count)
		return;
	qsort(endpoint->witnesses, WITNESSES, sizeof(struct witness), longest_first);
	endpoint->typical = endpoint->witnesses[count / 2];
	memset(endpoint->witnesses, 0, sizeof(endpoint->witnesses));
}

/* A client tries a name's other address when one refuses, as with ::1 and 127.0.0.1. */
static bool has_twin(const struct endpoints *endpoints, const struct endpoint *peer)
{
	const struct endpoint_key *key = &peer->key;

	if (peer->tracker.usual.has_worked)
		return false;
	if (key->net)
		return endpoints__server(endpoints, peer);
	for (size_t i = 0; i < endpoints->count; i++) {
		const struct endpoint *other = endpoints->all[i];

		if (other->key.kind == ENDPOINT_PEER && other->key.port == key->port &&
		    is_ipv4(other->key.address) != is_ipv4(key->address) &&
		    other->tracker.traffic_looks)
			return true;
	}
	return false;
}

static void judge(const struct endpoints *endpoints, struct endpoint *endpoint, float seconds)
{
	struct census *census = &endpoint->tracker.census;

	if (census->failed && has_twin(endpoints, endpoint))
		census->failed = 0;
	/* A busy Unix socket's buffers may look alike by chance. */
	if (endpoint->has_moved)
		census->unread = 0;
	endpoint->has_moved = false;
	tracker__judge(&endpoint->tracker, seconds);
	choose_witness(endpoint);
	endpoint->idle_seconds =
		endpoint->seen_in == endpoints->sweep ? 0 : endpoint->idle_seconds + seconds;
}

static bool is_worth_keeping(const struct endpoints *endpoints, const struct endpoint *endpoint)
{
	const struct tracker *tracker = &endpoint->tracker;

	if (tracker->usual.has_worked)
		return endpoint->idle_seconds <
		       (endpoints->overflowed ? STRANGER_IDLE_SECONDS : IDLE_SECONDS);
	return endpoint->idle_seconds < (endpoints->overflowed ? 1 : STRANGER_IDLE_SECONDS);
}

static void drop(struct endpoints *endpoints, struct endpoint *endpoint)
{
	struct endpoint **link = &endpoints->buckets[bucket_of(&endpoint->key)];

	while (*link != endpoint)
		link = &(*link)->next;
	*link = endpoint->next;
	endpoints->peer_count -= endpoint->key.kind == ENDPOINT_PEER;
	free(endpoint);
}

void endpoints__end_sweep(struct endpoints *endpoints, float seconds)
{
	size_t kept = 0;

	for (size_t i = 0; i < endpoints->count; i++)
		judge(endpoints, endpoints->all[i], seconds);
	for (size_t i = 0; i < endpoints->count; i++) {
		if (is_worth_keeping(endpoints, endpoints->all[i]))
			endpoints->all[kept++] = endpoints->all[i];
		else
			drop(endpoints, endpoints->all[i]);
	}
	endpoints->count = kept;
}

void endpoints__release(struct endpoints *endpoints)
{
	while (endpoints->count)
		drop(endpoints, endpoints->all[--endpoints->count]);
}
