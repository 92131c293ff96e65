#include "tools/cli/view/usage_words.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define WAITS_SHOWN 3
#define SMALLEST_WAIT 0.01

/* Such as "11 lock, 0.3 disk": the largest first. */
static void word_waits(char *out, size_t size, const json_t *waits)
{
	double threads[THREAD_STATE_COUNT];

	for (int state = 0; state < THREAD_STATE_COUNT; state++)
		threads[state] =
			json_number_value(json_object_get(waits, thread_state_name(state)));
	*out = '\0';
	for (int shown = 0; shown < WAITS_SHOWN; shown++) {
		int most = 0;

		for (int state = 1; state < THREAD_STATE_COUNT; state++)
			most = threads[state] > threads[most] ? state : most;
		if (threads[most] < SMALLEST_WAIT)
			return;
		snprintf(out + strlen(out), size - strlen(out), "%s%s %s", shown ? ", " : "",
			 WITH_UNIT(threads[most], ""), thread_state_name(most));
		threads[most] = 0;
	}
}

struct usage_words usage_words(const json_t *usage)
{
	struct usage_words words;

	snprintf(words.cpu, sizeof(words.cpu), "%.2f", json_number_at(usage, "cpu"));
	unit_format(words.memory, sizeof(words.memory),
		    round(json_number_at(usage, "memory_bytes")), "B");
	unit_format(words.read, sizeof(words.read), round(json_number_at(usage, "read_bytes_s")),
		    "B/s");
	unit_format(words.written, sizeof(words.written),
		    round(json_number_at(usage, "written_bytes_s")), "B/s");
	word_waits(words.waits, sizeof(words.waits), json_object_get(usage, "waits"));
	return words;
}
