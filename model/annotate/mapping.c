#include "model/annotate/mapping.h"

#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#include "util/array.h"
#include "util/error.h"

static const struct {
	const char *pattern, *label;
} built_in[] = {
	{ "Average Total Percent", "cpu_load" },
	{ "Page ins", "page_in" },
	{ "Page outs", "page_out" },
	{ "Used Disk*", "disk_full" },
};

int mapping_check(const struct grid *map)
{
	for (size_t i = 0; i < map->row_count; i++) {
		const struct grid_row *row = &map->rows[i];

		if (row->cells[0] != '#' && (!row->cells[0] || grid_row__extent(row) != 2))
			return error_set(EINVAL, "%s: line %u is not component,label", map->source,
					 row->line);
	}
	return 0;
}

static bool matches(const char *pattern, const char *text)
{
	return !strcasecmp(pattern, text) || !fnmatch(pattern, text, FNM_CASEFOLD | FNM_NOESCAPE);
}

static void take_key(char key[static COMPONENT_MAX], const char *component)
{
	const char *open = strrchr(component, '(');
	const char *text = open ? open + 1 + strspn(open + 1, " ") : component;
	int length = open ? strcspn(text, ")") : strlen(text);

	while (length && text[length - 1] == ' ')
		length--;
	snprintf(key, COMPONENT_MAX, "%.*s", length, text);
}

const char *mapping_label(const struct grid *map, const char *component,
			  char key[static COMPONENT_MAX])
{
	take_key(key, component);
	for (size_t i = 0; map && i < map->row_count; i++) {
		const char *pattern = map->rows[i].cells;

		if (*pattern != '#' && (matches(pattern, key) || matches(pattern, component)))
			return cell_after(pattern);
	}
	for (size_t i = 0; i < ARRAY_SIZE(built_in); i++)
		if (matches(built_in[i].pattern, key))
			return built_in[i].label;
	return NULL;
}
