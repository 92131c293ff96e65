#include "tools/cli/data/data.h"

#define TIME_KEYWORDS                                                                           \
	{ "dates", "day-first|month-first", "how to read a date like 03/04/2024", false },      \
	{                                                                                       \
		"zone", "ZONE", "of times that name none: +05:30 or local (default UTC)", false \
	}

static const struct cli_keyword show_keywords[] = {
	{ "file", "FILE", "a table, gzipped or not; - is standard input", true },
	TIME_KEYWORDS,
	{ 0 },
};

static const struct cli_verb verbs[] = {
	{ .name = "show",
	  .help = "Say how a file is understood, and summarise each column.",
	  .keywords = show_keywords,
	  .run = data_show },
	{ 0 },
};

const struct cli_object data_object = {
	.name = "data",
	.summary = "inspect, join, label and prepare tables of metrics",
	.verbs = verbs,
};
