/* Runs the collectors together and turns their counters into samples. */
#pragma once

#include "agent/collect/collector.h"

struct sampler;

struct collector_status {
	const char *name;
	const char *failure;		 /* NULL while it works */
	const struct bpf_object *object; /* NULL if it loaded none */
};

/* Fails only if no collector can work, and then says what is missing. `debug` shows libbpf's log.
 */
struct sampler *sampler__open(bool debug);

void sampler__close(struct sampler *sampler);

/* Fill `sample` with what was measured since the last call; trailing features stay missing. */
void sampler__take(struct sampler *sampler, struct sample *sample);

/* Whether a collector's hot paths charge owners, from now on. */
void sampler__arm(struct sampler *sampler, enum collector_id id, bool armed);

struct collector_status sampler__status(const struct sampler *sampler, enum collector_id id);
