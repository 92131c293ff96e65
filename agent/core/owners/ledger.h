/* The agent's side of a collector's ledger (bpf/lib/ledger.bpf.h). */
#pragma once

#include "agent/core/sample.h"

/* What a full ledger could not file under an owner is charged to this name. It is no party. */
#define LEDGER_OVERFLOW_COMM "(overflow)"

struct bpf_object;
struct ledger;

struct ledger *ledger__open(struct bpf_object *object);
void ledger__close(struct ledger *ledger);
void ledger__arm(struct ledger *ledger, bool armed);

/* Move every entry into the sample. An empty ledger costs no system call. */
void ledger__drain(struct ledger *ledger, struct sample *sample);

/*
 * The sample's place for a cgroup that BPF passed to cgroup_remember(), added on first use;
 * NO_PLACE if its path is not known.
 */
int ledger__cgroup_place(struct ledger *ledger, struct sample *sample, uint64_t cgroup);

/* The same cgroup's path, for what needs no place. False if it is not known. */
bool ledger__cgroup_path(const struct ledger *ledger, uint64_t cgroup, char path[PLACE_NAME_MAX]);

/* Add a charge that the collector worked out itself. */
void ledger__charge(struct ledger *ledger, struct sample *sample, const struct ledger_key *key,
		    const struct ledger_entry *entry);

/* Keep room for the names of new cgroups. Call it once the sample has its places. */
void ledger__forget_old_names(struct ledger *ledger);
