#include "agent/core/stacks/folded.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define PRINTED_LINE_MAX 16384

struct entry {
	const char *line;
	json_int_t milliseconds;
};

void arrivals_add(json_t **arrivals, struct arrival arrival)
{
	if (!arrival.line || arrival.milliseconds <= 0)
		return;
	*arrivals = *arrivals ?: json_array();
	json_array_append_new(*arrivals, json_pack("[iisI]", arrival.pid, arrival.relative,
						   arrival.line, arrival.milliseconds));
}

bool arrivals_get(const json_t *arrivals, size_t index, struct arrival *arrival)
{
	return index < json_array_size(arrivals) &&
	       !json_unpack(json_array_get(arrivals, index), "[iisI]", &arrival->pid,
			    &arrival->relative, &arrival->line, &arrival->milliseconds);
}

void folded_add(json_t *folded, const char *line, json_int_t milliseconds)
{
	json_t *sum = json_object_get(folded, line);

	if (sum)
		json_integer_set(sum, json_integer_value(sum) + milliseconds);
	else
		json_object_set_new(folded, line, json_integer(milliseconds));
}

void folded_merge(json_t *folded, const json_t *more)
{
	const char *line;
	json_t *value;

	json_object_foreach((json_t *)more, line, value)
		folded_add(folded, line, json_integer_value(value));
}

static int heaviest_first(const void *left, const void *right)
{
	const struct entry *a = left, *b = right;

	return (a->milliseconds < b->milliseconds) - (a->milliseconds > b->milliseconds);
}

json_int_t folded_trim(json_t *folded, size_t bytes)
{
	struct entry *entries = calloc(json_object_size(folded) + 1, sizeof(*entries));
	size_t count = 0, used = 0;
	json_int_t dropped = 0;
	const char *line;
	json_t *value;

	if (!entries)
		return 0;
	json_object_foreach(folded, line, value)
		entries[count++] = (struct entry){ line, json_integer_value(value) };
	qsort(entries, count, sizeof(*entries), heaviest_first);
	for (size_t i = 0; i < count; i++) {
		used += strlen(entries[i].line);
		if (used <= bytes)
			continue;
		dropped += entries[i].milliseconds;
		json_object_del(folded, entries[i].line);
	}
	free(entries);
	return dropped;
}

void folded_bound(json_t *folded, size_t bytes)
{
	json_int_t dropped = folded_trim(folded, bytes);

	if (dropped)
		folded_add(folded, "[rarer stacks]", dropped);
}

void folded_write(const json_t *folded, FILE *out)
{
	char printable[PRINTED_LINE_MAX];
	const char *line;
	json_t *value;

	json_object_foreach((json_t *)folded, line, value)
		fprintf(out, "%s %lld\n", text_printable(printable, sizeof(printable), line),
			json_integer_value(value));
}
