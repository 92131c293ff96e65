/* Everything here uses descriptors that the agent already holds: none of it needs CAP_SYS_ADMIN. */
#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <stdlib.h>
#include <string.h>

#include "agent/daemon/state.h"
#include "util/bytes.h"
#include "util/error.h"

#define PER_CPU_ALIGNMENT 8

static int read_info(int fd, void *info, uint32_t size)
{
	memset(info, 0, size);
	if (!bpf_obj_get_info_by_fd(fd, info, &size))
		return 0;
	if (errno == EPERM)
		return error_set(EPERM, "on this kernel the agent needs CAP_BPF to inspect its own "
					"programs and maps, and it does not hold it");
	return error_from_errno("cannot inspect a BPF object");
}

/* A program with no tracepoint is one that the agent runs itself, once for each sample. */
static const char *event_of(const struct bpf_program *program)
{
	const char *slash = strchr(bpf_program__section_name(program), '/');

	return slash ? slash + 1 : "on_demand";
}

static int add_programs(json_t *list, const struct bpf_object *object, const char *collector)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) {
		struct bpf_prog_info info;

		if (bpf_program__fd(program) < 0)
			continue;
		if (read_info(bpf_program__fd(program), &info, sizeof(info)))
			return -errno;
		json_array_append_new(
			list, json_pack("{sI ss? ss ss ss sI sI sI}", "id", (json_int_t)info.id,
					"type", libbpf_bpf_prog_type_str(info.type), "name",
					bpf_program__name(program), "collector", collector, "hook",
					event_of(program), "run_cnt", (json_int_t)info.run_cnt,
					"run_time_ns", (json_int_t)info.run_time_ns,
					"recursion_misses", (json_int_t)info.recursion_misses));
	}
	return 0;
}

static int add_maps(json_t *list, const struct bpf_object *object, const char *collector)
{
	struct bpf_map *map;

	bpf_object__for_each_map(map, object) {
		struct bpf_map_info info;

		if (bpf_map__fd(map) < 0)
			continue;
		if (read_info(bpf_map__fd(map), &info, sizeof(info)))
			return -errno;
		json_array_append_new(list, json_pack("{sI ss? ss ss sI sI sI sI}", "id",
						      (json_int_t)info.id, "type",
						      libbpf_bpf_map_type_str(info.type), "name",
						      info.name, "collector", collector, "flags",
						      (json_int_t)info.map_flags, "bytes_key",
						      (json_int_t)info.key_size, "bytes_value",
						      (json_int_t)info.value_size, "max_entries",
						      (json_int_t)info.max_entries));
	}
	return 0;
}

static json_t *list_all(const struct agent *agent,
			int (*add)(json_t *, const struct bpf_object *, const char *))
{
	json_t *list = json_array();

	for (int id = 0; id < RESOURCE_COUNT; id++) {
		if (agent->objects[id] &&
		    add(list, agent->objects[id], resources[id]->collector.name)) {
			json_decref(list);
			return NULL;
		}
	}
	return list;
}

json_t *agent__programs(struct agent *agent, const json_t *parameters)
{
	(void)parameters;
	return list_all(agent, add_programs);
}

json_t *agent__maps(struct agent *agent, const json_t *parameters)
{
	(void)parameters;
	return list_all(agent, add_maps);
}

static json_t *hexadecimal(const uint8_t *data, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	char *text = malloc(2 * size + 1);
	json_t *string;

	if (!text)
		return NULL;
	for (size_t i = 0; i < size; i++) {
		text[2 * i] = digits[data[i] >> 4];
		text[2 * i + 1] = digits[data[i] & 0xf];
	}
	string = json_stringn_nocheck(text, 2 * size);
	free(text);
	return string;
}

static bool has_key(const struct bytes *entries, size_t entry_size, const void *key, size_t size)
{
	for (size_t at = 0; at < entries->size; at += entry_size)
		if (!memcmp(entries->data + at, key, size))
			return true;
	return false;
}

/* A hash walk starts again when its current key is deleted, so it is bounded and de-duplicated. */
static int read_entries(int fd, const struct bpf_map_info *info, size_t values_size,
			struct bytes *entries)
{
	bool array = info->type == BPF_MAP_TYPE_ARRAY || info->type == BPF_MAP_TYPE_PERCPU_ARRAY;
	size_t entry_size = info->key_size + values_size;
	uint8_t *key = calloc(1, entry_size);
	int err = key ? 0 : error_no_memory();

	for (size_t step = 0; !err && step < 2 * (size_t)info->max_entries; step++) {
		if (bpf_map_get_next_key(fd, step ? key : NULL, key)) {
			err = errno == ENOENT ? 0 : error_from_errno("cannot walk %s", info->name);
			break;
		}
		if (!array && has_key(entries, entry_size, key, info->key_size))
			continue;
		if (!bpf_map_lookup_elem(fd, key, key + info->key_size))
			bytes__put(entries, key, entry_size);
		else if (errno != ENOENT)
			err = error_from_errno("cannot read %s", info->name);
	}
	free(key);
	return entries->failed ? error_no_memory() : err;
}

static bool is_per_cpu(enum bpf_map_type type)
{
	return type == BPF_MAP_TYPE_PERCPU_ARRAY || type == BPF_MAP_TYPE_PERCPU_HASH ||
	       type == BPF_MAP_TYPE_LRU_PERCPU_HASH;
}

static json_t *dump(const struct btf *btf, int fd, const struct bpf_map_info *info)
{
	int cpus = is_per_cpu(info->type) ? libbpf_num_possible_cpus() : 0;
	size_t stride = info->value_size + (cpus ? -info->value_size % PER_CPU_ALIGNMENT : 0);
	struct bytes entries = { 0 };
	json_t *answer = NULL;
	uint32_t btf_size = 0;
	const void *btf_data = btf ? btf__raw_data(btf, &btf_size) : NULL;

	if (!read_entries(fd, info, stride * (cpus ? cpus : 1), &entries))
		answer = json_pack("{so si si si sI so}", "btf", hexadecimal(btf_data, btf_size),
				   "key_type", info->btf_key_type_id, "value_type",
				   info->btf_value_type_id, "cpus", cpus, "stride",
				   (json_int_t)stride, "entries",
				   hexadecimal(entries.data, entries.size));
	bytes__release(&entries);
	return answer;
}

/*
 * Undecoded, so that a large map costs the agent little. "btf" and "entries" are hexadecimal. An
 * entry is its key, then a value of "stride" bytes for each of "cpus", or one if that is 0.
 */
json_t *agent__map_entries(struct agent *agent, const json_t *parameters)
{
	json_int_t wanted = json_integer_value(json_object_get(parameters, "id"));

	for (int id = 0; id < RESOURCE_COUNT; id++) {
		const struct bpf_object *object = agent->objects[id];
		struct bpf_map_info info;
		struct bpf_map *map;

		if (!object)
			continue;
		bpf_object__for_each_map(map, object) {
			if (bpf_map__fd(map) < 0)
				continue;
			if (read_info(bpf_map__fd(map), &info, sizeof(info)))
				return NULL;
			if (info.id == wanted)
				return dump(bpf_object__btf(object), bpf_map__fd(map), &info);
		}
	}
	error_set(ENOENT, "the agent has no map with id %lld", (long long)wanted);
	return NULL;
}
