/* Writes live samples to a table or, if the name ends in .db, to a store. */
#pragma once

#include "tools/cli/live.h"

#define RECORDING_FILE_HELP \
	"a table (.csv, .csv.gz), whose old file is set aside, or a store (.db), which grows"

/*
 * Observe, record to the command's `file` if it has one, and pass each record to `show` if
 * given. The file is left alone unless the collectors load. Returns the number of samples.
 */
long live_record(const struct cli_args *args, int (*show)(const struct record *record));
