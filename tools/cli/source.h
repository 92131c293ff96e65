/* The keywords that choose where history comes from, and which part of it. */
#pragma once

#include "agent/history/source.h"
#include "agent/runtime/socket/client.h"
#include "tools/cli/cli.h"

/* clang-format off */
#define SOURCE_KEYWORDS \
	{ "state", "DIR", "read this state directory instead of asking the agent", false }, \
	{ "data", "FILE", "read this recording (.db, .csv or .csv.gz) instead", false }
#define SPAN_KEYWORDS \
	{ "since", "TIME", "from this time: 10m (ago), 03:12, or an ISO 8601 date", false }, \
	{ "until", "TIME", "up to this time", false }
/* clang-format on */

/* `state`, `data`, or else the running agent. errno is ECONNREFUSED if that is not there. */
struct source *cli_open_source(const struct cli_args *args);

/* Show the source's warning, if it has one, and close it. */
void cli_close_source(struct source *source);

/* `since` and `until`; all time by default. */
int cli_span(const struct cli_args *args, struct span *span);

/* An incident's number as typed, or "last", and then the incident. */
json_t *cli_incident(struct source *source, const char *id);

/* Local time as "2026-03-01 03:12:45", living until the end of the enclosing block. */
#define LOCAL_TIME(seconds) cli_local_time((char[32]){ 0 }, 32, seconds)
char *cli_local_time(char *out, size_t size, double seconds);
