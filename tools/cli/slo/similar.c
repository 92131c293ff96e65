#include "tools/cli/slo/similar.h"

#include <errno.h>

#include "agent/slo/explain/similarity.h"
#include "tools/cli/slo/print.h"

#define DEFAULT_COUNT 5

const struct cli_keyword incident_similar_keywords[] = {
	SOURCE_KEYWORDS,
	{ "count", "N", "show at most this many (default 5)", false },
	{ 0 },
};

static json_t *find_similar(struct source *source, const char *id, size_t count)
{
	json_t *incident = cli_incident(source, id);
	json_t *incidents = incident ? source__incidents(source, ALL_TIME) : NULL;
	json_t *matches = incidents ? incidents_like(incident, incidents, count) : NULL;

	json_decref(incidents);
	json_decref(incident);
	return matches;
}

int incident_similar(const struct cli_args *args)
{
	long count = DEFAULT_COUNT;
	struct source *source;
	json_t *matches;

	if (cli_integer(args, "count", 1, 10000, &count))
		return -EINVAL;
	source = cli_open_source(args);
	if (!source)
		return -EIO;
	matches = find_similar(source, args->operands[0], count);
	cli_close_source(source);
	return slo_print_list(matches, slo_print_match,
			      "No other incident has a similar signature.");
}
