/* The answers behind `fault`, `prog` and `map`. */
#pragma once

#include "agent/daemon/extension.h"

/* {"verdict", "faults": [{"name", "state", "probability", "meaning", "reason", "evidence"}]} */
json_t *inspect_faults(struct agent *agent, const json_t *parameters);

/* [{"id", "name", "collector", "hook", "run_cnt", "run_time_ns", "recursion_misses", ...}] */
json_t *inspect_programs(struct agent *agent, const json_t *parameters);

/* [{"id", "type", "name", "collector", "flags", "bytes_key", "bytes_value", ...}] */
json_t *inspect_maps(struct agent *agent, const json_t *parameters);

/*
 * The map whose "id" is given, undecoded, so that a large one costs the agent little:
 * {"btf", "key_type", "value_type", "cpus", "stride", "entries"}. "btf" and "entries" are
 * hexadecimal. An entry is its key, then a value of "stride" bytes for each of "cpus", or a single
 * one if that is 0.
 */
json_t *inspect_map_entries(struct agent *agent, const json_t *parameters);
