#include <bpf/btf.h>
#include <stdlib.h>

#include "agent/runtime/socket/client.h"
#include "tools/cli/inspect/decode.h"
#include "tools/cli/inspect/listing.h"
#include "util/error.h"

/* A map's entries as the agent sends them (agent/daemon/routes/inspect.h). */
struct contents {
	struct btf *btf;
	struct bytes entries;
	uint32_t key_type, value_type;
	size_t key_size, value_size, stride, cpus;
};

static void print_map(const json_t *map)
{
	printf("%.0f: %s  name %s  flags 0x%x  collector %s\n", json_number_at(map, "id"),
	       json_text_at(map, "type"), json_text_at(map, "name"),
	       (unsigned)json_number_at(map, "flags"), json_text_at(map, "collector"));
	printf("\tkey %.0fB  value %.0fB  max_entries %.0f\n", json_number_at(map, "bytes_key"),
	       json_number_at(map, "bytes_value"), json_number_at(map, "max_entries"));
}

static int show(const struct cli_args *args)
{
	json_t *maps = listing_select(args, "/maps", "map");

	return maps ? listing_print(maps, listing_is_single(args, maps), print_map) : -EIO;
}

static void parse_hexadecimal(struct bytes *bytes, const char *text)
{
	for (; text[0] && text[1]; text += 2)
		bytes__put(bytes, &(uint8_t){ strtoul((char[]){ text[0], text[1], 0 }, NULL, 16) },
			   1);
}

static size_t size_at(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static int contents__fetch(struct contents *contents, const json_t *map)
{
	json_t *answer = client_request(cli_options.socket, "/maps/entries",
					json_pack("{sO}", "id", json_object_get(map, "id")));
	struct bytes btf = { 0 };

	if (!answer)
		return -EIO;
	*contents = (struct contents){
		.key_type = size_at(answer, "key_type"),
		.value_type = size_at(answer, "value_type"),
		.key_size = size_at(map, "bytes_key"),
		.value_size = size_at(map, "bytes_value"),
		.stride = size_at(answer, "stride"),
		.cpus = size_at(answer, "cpus"),
	};
	parse_hexadecimal(&btf, json_text_at(answer, "btf"));
	parse_hexadecimal(&contents->entries, json_text_at(answer, "entries"));
	contents->btf = btf.size ? btf__new(btf.data, btf.size) : NULL;
	bytes__release(&btf);
	json_decref(answer);
	return contents->entries.failed ? error_no_memory() : 0;
}

/* "key", then "value" or "values"; in bytes if `btf` is NULL. */
static void print_pair(struct json_stream *stream, const struct contents *contents,
		       const struct btf *btf, const uint8_t *key)
{
	const uint8_t *value = key + contents->key_size;

	/* A section of global variables has no key type, and its one key says nothing. */
	if (!btf || contents->key_type) {
		json_stream__key(stream, "key");
		decode_value(stream, btf, contents->key_type, key, contents->key_size);
	}
	json_stream__key(stream, contents->cpus ? "values" : "value");
	if (!contents->cpus) {
		decode_value(stream, btf, contents->value_type, value, contents->value_size);
		return;
	}
	json_stream__open(stream, '[');
	for (size_t cpu = 0; cpu < contents->cpus; cpu++, value += contents->stride) {
		json_stream__open(stream, '{');
		json_stream__key(stream, "cpu");
		json_stream__literal(stream, "%zu", cpu);
		json_stream__key(stream, "value");
		decode_value(stream, btf, contents->value_type, value, contents->value_size);
		json_stream__close(stream, '}');
	}
	json_stream__close(stream, ']');
}

/* As in bpftool, -j gives the bytes with the decoded form under "formatted". */
static void print_entries(struct json_stream *stream, const struct contents *contents)
{
	size_t size = contents->key_size + contents->stride * (contents->cpus ? contents->cpus : 1);
	const struct btf *btf = contents->value_type ? contents->btf : NULL;

	json_stream__open(stream, '[');
	for (size_t at = 0; size && at + size <= contents->entries.size; at += size) {
		const uint8_t *key = contents->entries.data + at;

		json_stream__open(stream, '{');
		print_pair(stream, contents, cli_options.json ? NULL : btf, key);
		if (cli_options.json && btf) {
			json_stream__key(stream, "formatted");
			json_stream__open(stream, '{');
			print_pair(stream, contents, btf, key);
			json_stream__close(stream, '}');
		}
		json_stream__close(stream, '}');
	}
	json_stream__close(stream, ']');
}

static void print_several(struct json_stream *stream, const json_t *maps,
			  const struct contents *contents)
{
	static const char *const keys[] = { "id", "type", "name", "flags", "collector", NULL };
	const json_t *map;
	size_t i;

	json_stream__open(stream, '[');
	json_array_foreach(maps, i, map) {
		json_stream__open(stream, '{');
		for (const char *const *key = keys; *key; key++) {
			json_stream__key(stream, *key);
			if (json_is_integer(json_object_get(map, *key)))
				json_stream__literal(stream, "%zu", size_at(map, *key));
			else
				json_stream__text(stream, json_text_at(map, *key));
		}
		json_stream__key(stream, "elements");
		print_entries(stream, &contents[i]);
		json_stream__close(stream, '}');
	}
	json_stream__close(stream, ']');
}

/* Everything is fetched first, so that a failure never leaves half a document. */
static int dump_maps(const json_t *maps)
{
	struct json_stream stream = { stdout, .pretty = cli_options.pretty || !cli_options.json };
	size_t count = json_array_size(maps);
	struct contents *contents = calloc(count, sizeof(*contents));
	int err = 0;

	if (!contents)
		return error_no_memory();
	for (size_t i = 0; !err && i < count; i++)
		err = contents__fetch(&contents[i], json_array_get(maps, i));
	if (!err) {
		if (count == 1)
			print_entries(&stream, contents);
		else
			print_several(&stream, maps, contents);
		putchar('\n');
	}
	for (size_t i = 0; i < count; i++) {
		btf__free(contents[i].btf);
		bytes__release(&contents[i].entries);
	}
	free(contents);
	return err;
}

static int dump(const struct cli_args *args)
{
	json_t *maps;
	int err;

	if (!cli_text(args, "id") && !cli_text(args, "name"))
		return error_set(EINVAL, "missing 'name NAME' or 'id ID'; 'stalldx map show' lists "
					 "the maps");
	maps = listing_select(args, "/maps", "map");
	err = maps ? dump_maps(maps) : -EIO;
	json_decref(maps);
	return err;
}

static const struct cli_keyword keywords[] = {
	SELECTOR_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .name = "show",
	  .alias = "list",
	  .help = "list the maps with their types and sizes",
	  .keywords = keywords,
	  .run = show },
	{ .name = "dump",
	  .help = "print a map's entries, decoded through BTF, with a value for each CPU",
	  .keywords = keywords,
	  .run = dump },
	{ 0 },
};

const struct cli_object map_object = {
	.name = "map",
	.summary = "the running agent's BPF maps and their raw counters",
	.description =
		"Ids, names and the shape of a dump are those of bpftool. The agent reads its\n"
		"own maps, so this command needs only its socket.",
	.verbs = verbs,
};
