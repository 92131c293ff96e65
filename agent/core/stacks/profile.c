#include "agent/core/stacks/profile.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/stacks/folded.h"
#include "util/duration.h"

#define PROFILE_STACKS 128
#define TRIMMED_BYTES 16384

struct stack *stack__parse(const char *text, size_t kernel_count)
{
	const char *functions = strchrnul(text, ';');
	size_t count = 0, size = strlen(functions) + 1;
	struct stack *stack;
	char *names;

	for (const char *at = functions; *at; at++)
		count += *at == ';';
	stack = malloc(sizeof(*stack) + count * sizeof(char *) + size);
	if (!stack)
		return NULL;
	*stack = (struct stack){ .count = count,
				 .kernel_count = kernel_count < count ? kernel_count : count };
	names = memcpy(stack->functions + count, functions, size);
	for (size_t i = 0; i < count; i++) {
		*names++ = '\0';
		stack->functions[i] = names;
		names = strchrnul(names, ';');
	}
	return stack;
}

char *fold_text(const char *text)
{
	const char *functions = strchrnul(text, ';'), *end = text + strlen(text);
	char *line = malloc(end - text + 1), *out;

	if (!line)
		return NULL;
	out = mempcpy(line, text, functions - text);
	while (end > functions) {
		const char *start = memrchr(functions, ';', end - functions);

		out = mempcpy(out, start, end - start);
		end = start;
	}
	*out = '\0';
	return line;
}

/* A key is the text, with the count of kernel frames in place of the process's name. */
void profile_add(json_t *profile, const char *text, size_t kernel_count, json_int_t milliseconds)
{
	const char *functions = strchr(text, ';');
	char *key;

	if (!functions || asprintf(&key, "%zu%s", kernel_count, functions) < 0)
		return;
	if (json_object_size(profile) >= PROFILE_STACKS)
		folded_trim(profile, TRIMMED_BYTES);
	folded_add(profile, key, milliseconds);
	free(key);
}

static bool same_innermost(const char *key, const char *other)
{
	const char *name = strchr(key, ';') + 1, *other_name = strchr(other, ';') + 1;
	size_t length = strcspn(name, ";");

	return length == strcspn(other_name, ";") && !memcmp(name, other_name, length);
}

static json_int_t time_in_innermost(const json_t *profile, const char *key)
{
	json_int_t sum = 0;
	const char *other;
	json_t *value;

	json_object_foreach((json_t *)profile, other, value)
		if (same_innermost(key, other))
			sum += json_integer_value(value);
	return sum;
}

struct stack *profile_commonest(const json_t *profile)
{
	json_int_t most_shared = -1, most_own = 0;
	const char *key, *best = NULL;
	struct stack *stack;
	json_t *value;

	json_object_foreach((json_t *)profile, key, value) {
		json_int_t own = json_integer_value(value);
		json_int_t shared = best && same_innermost(key, best)
					    ? most_shared
					    : time_in_innermost(profile, key);

		if (shared > most_shared || (shared == most_shared && own > most_own)) {
			best = key;
			most_shared = shared;
			most_own = own;
		}
	}
	stack = best ? stack__parse(best, strtoul(best, NULL, 10)) : NULL;
	if (stack) {
		stack->running = true;
		stack->time = clock_seconds(CLOCK_MONOTONIC);
	}
	return stack;
}
