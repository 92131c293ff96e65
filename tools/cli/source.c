#include "tools/cli/source.h"

#include <stdlib.h>
#include <string.h>

#include "agent/core/incidents/incidents.h"
#include "agent/history/when.h"
#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"

struct source *cli_open_source(const struct cli_args *args)
{
	const char *state = cli_text(args, "state"), *data = cli_text(args, "data");

	if (state && data) {
		error_set(EINVAL, "give either 'state' or 'data', not both");
		return NULL;
	}
	if (data)
		return source__open_file(data);
	return state ? source__open_state(state) : source__open_agent(cli_options.socket);
}

void cli_close_source(struct source *source)
{
	if (source && source__warning(source))
		cli_warn("%s", source__warning(source));
	source__close(source);
}

int cli_span(const struct cli_args *args, struct span *span)
{
	return span__parse(span, cli_text(args, "since"), cli_text(args, "until"),
			   clock_seconds(CLOCK_REALTIME));
}

static json_t *last_incident(struct source *source)
{
	json_t *incidents = source__incidents(source, ALL_TIME);
	long last = incident_id(json_array_get(incidents, json_array_size(incidents) - 1));

	if (incidents && !last)
		error_set(ENOENT, "there has been no incident");
	json_decref(incidents);
	return last ? source__incident(source, last) : NULL;
}

json_t *cli_incident(struct source *source, const char *id)
{
	char *end;
	long number = strtol(id, &end, 10);

	if (!strcmp(id, "last"))
		return last_incident(source);
	if (*end || number < 1) {
		error_set(EINVAL, "'%s' is not an incident's number, or 'last'", id);
		return NULL;
	}
	return source__incident(source, number);
}

char *cli_local_time(char *out, size_t size, double seconds)
{
	time_t whole = fabs(seconds) < 1e12 ? seconds : -1;
	struct tm local;

	if (whole < 0 || !localtime_r(&whole, &local) || !strftime(out, size, "%F %T", &local))
		text_copy(out, size, "-");
	return out;
}
