/* The listeners and peers that sockets lead to, and the workloads at each. */
#pragma once

#include <stddef.h>

#include "agent/resources/services/usual.h"
#include "bpf/sockets.h"

#define ENDPOINTS_MAX 1024
#define PEERS_MAX 512
#define ENDPOINT_BUCKETS 512
#define ENDPOINT_NAME_MAX 176
#define USERS_MAX 4
#define WITNESSES 9

enum endpoint_kind {
	ENDPOINT_PORT,
	ENDPOINT_PATH,
	ENDPOINT_PEER
};

/* A port has no address. Only a peer on loopback has a namespace. A path is hashed. */
struct endpoint_key {
	uint16_t kind, port;
	uint32_t net;
	uint32_t address[4];
};

/* A workload that has sockets to an endpoint. */
struct user {
	struct owner_report owner;
	uint64_t process_bits;
	unsigned sockets, held_up;
};

/* One of the slow requests, and the process that has it. */
struct witness {
	float ms;
	uint32_t pid;
	char comm[COMM_LENGTH];
};

struct endpoint {
	struct endpoint *next; /* in its bucket */
	struct endpoint_key key;
	struct endpoint_key server; /* a peer's listener, if it was found on this host */
	uint32_t address[4];	    /* at which a port was last reached */
	char name[ENDPOINT_NAME_MAX];
	bool is_named; /* in a namespace, not until its owner is known */
	bool has_moved;
	unsigned seen_in, users_seen_in; /* sweeps */
	float idle_seconds;
	struct tracker tracker;
	struct user users[USERS_MAX];
	struct witness witnesses[WITNESSES], typical;
};

struct endpoints {
	struct endpoint *buckets[ENDPOINT_BUCKETS];
	struct endpoint *all[ENDPOINTS_MAX]; /* oldest first */
	size_t count, peer_count;
	unsigned sweep;
	float tick_ms;
	bool overflowed; /* in this sweep */
};

struct endpoint_key port_key(uint32_t net, uint16_t port);
struct endpoint_key peer_key(uint32_t net, const uint32_t address[4], uint16_t port);

/* NULL if there is none. */
struct endpoint *endpoints__find(const struct endpoints *endpoints, struct endpoint_key key);

/* Find or add it, and note that this sweep has seen it. NULL if there is no room. */
struct endpoint *endpoints__meet(struct endpoints *endpoints, struct endpoint_key key);

/* The listener on this host that a peer is, if this sweep or the last has seen it; or NULL. */
const struct endpoint *endpoints__server(const struct endpoints *endpoints,
					 const struct endpoint *peer);

/* Name it, uniquely. `home` tells of its namespace, and is NULL for the host's. */
void endpoints__name(struct endpoints *endpoints, struct endpoint *endpoint, const char *home);

/* Judge each, `seconds` after the sweep before, and drop those that have long been idle. */
void endpoints__end_sweep(struct endpoints *endpoints, float seconds);
void endpoints__release(struct endpoints *endpoints);

void endpoint__add_user(struct endpoint *endpoint, const struct owner_report *owner, unsigned sweep,
			unsigned held_up);
