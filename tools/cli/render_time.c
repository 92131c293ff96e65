/* The text form of where a target's time goes. */
#include "agent/core/features.h"
#include "agent/core/names/parties.h"
#include "tools/cli/render.h"
#include "util/text.h"

#define ACTIVITIES_SHOWN 8

static void render_activity(FILE *out, const json_t *activity)
{
	const json_t *holder = json_object_get(activity, "holder");
	const char *on = json_text_at(activity, "on");
	char stack[2048];

	fprintf(out, "    %4.0f%%  %s%s%s\n", 100 * json_number_at(activity, "share"),
		PRINTABLE(json_text_at(activity, "state")), *on ? "  " : "", PRINTABLE(on));
	if (json_is_object(holder))
		fprintf(out, "           behind  %s  %s\n", PARTY_NAME(holder),
			PRINTABLE(party_service_or_cgroup(holder)));
	if (*render_stack(stack, sizeof(stack), json_object_get(activity, "stack")))
		fprintf(out, "           in      %s\n", stack);
}

void render_time(FILE *out, const json_t *diagnosis)
{
	const json_t *time = json_object_get(diagnosis, "time");
	double threads = json_number_at(diagnosis, "threads");

	if (json_array_size(time))
		fprintf(out, "time  %s of %.0f thread%s not idle, on average\n",
			WITH_UNIT(json_number_at(diagnosis, "busy_threads"), ""), threads,
			threads > 1 ? "s" : "");
	else
		fprintf(out, "time  idle: %.0f thread%s for work or a timer\n", threads,
			threads > 1 ? "s wait" : " waits");
	for (size_t i = 0; i < json_array_size(time) && i < ACTIVITIES_SHOWN; i++)
		render_activity(out, json_array_get(time, i));
	if (*json_text_at(diagnosis, "missing"))
		fprintf(out, "    User stacks and a mutex's owner are missing: %s.\n",
			PRINTABLE(json_text_at(diagnosis, "missing")));
	fputs("\nThe host as a whole:\n", out);
}
