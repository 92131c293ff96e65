#include "tools/cli/inspect/listing.h"

#include <limits.h>
#include <linux/bpf.h>
#include <string.h>

#include "agent/runtime/socket/client.h"
#include "util/error.h"

/* The kernel keeps only the start of a long name, and either form selects. */
static bool is_selected(const json_t *item, long id, const char *name)
{
	return (!id || json_number_at(item, "id") == id) &&
	       (!name || !strncmp(json_text_at(item, "name"), name, BPF_OBJ_NAME_LEN - 1));
}

json_t *listing_select(const struct cli_args *args, const char *route, const char *kind)
{
	const char *name = cli_text(args, "name");
	json_t *list;
	long id = 0;

	if (cli_integer(args, "id", 1, UINT_MAX, &id))
		return NULL;
	list = client_request(cli_options.socket, route, NULL);
	if (!list)
		return NULL;
	for (size_t i = json_array_size(list); i-- > 0;)
		if (!is_selected(json_array_get(list, i), id, name))
			json_array_remove(list, i);
	if (json_array_size(list))
		return list;
	json_decref(list);
	error_set(ENOENT, "the agent has no %s '%s'; 'stalldx %s show' lists them", kind,
		  name ? name
		  : id ? cli_text(args, "id")
		       : "",
		  kind);
	return NULL;
}

bool listing_is_single(const struct cli_args *args, const json_t *list)
{
	return (cli_text(args, "id") || cli_text(args, "name")) && json_array_size(list) == 1;
}

int listing_print(json_t *list, bool single, void (*print)(const json_t *item))
{
	const json_t *item;
	int err = 0;
	size_t i;

	if (cli_options.json)
		err = cli_print_json(json_incref(single ? json_array_get(list, 0) : list));
	else
		json_array_foreach(list, i, item)
			print(item);
	json_decref(list);
	return err;
}
