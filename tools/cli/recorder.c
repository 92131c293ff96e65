#include "tools/cli/recorder.h"

#include <errno.h>
#include <fnmatch.h>

#include "agent/history/store_recording.h"
#include "agent/recording.h"

/* How much of a table a kill can lose. */
#define FLUSH_SECONDS 0.9

struct recorder {
	const char *path, *label;
	int (*show)(const struct observation *observation);
	struct recording_writer *table;
	struct store_recording *store;
	double unflushed_seconds;
	long samples;
};

static int open_file(void *context)
{
	struct recorder *recorder = context;

	if (!recorder->path)
		return 0;
	if (!fnmatch("*.db", recorder->path, FNM_CASEFOLD))
		recorder->store = store_recording__open(recorder->path, recorder->label);
	else
		recorder->table = recording_writer__open(recorder->path, recorder->label);
	return recorder->store || recorder->table ? 0 : -EIO;
}

static int append_to_table(struct recorder *recorder, const struct sample *sample)
{
	int err = recording_writer__append(recorder->table, sample);

	recorder->unflushed_seconds += sample->elapsed;
	if (err || recorder->unflushed_seconds < FLUSH_SECONDS)
		return err;
	recorder->unflushed_seconds = 0;
	return recording_writer__flush(recorder->table);
}

static int take(void *context, const struct observation *observation)
{
	struct recorder *recorder = context;
	int err = 0;

	if (recorder->table)
		err = append_to_table(recorder, &observation->sample);
	if (recorder->store)
		err = store_recording__append(recorder->store, observation);
	recorder->samples++;
	return err || !recorder->show ? err : recorder->show(observation);
}

long live_record(const struct cli_args *args, int (*show)(const struct observation *observation))
{
	struct recorder recorder = { cli_text(args, "file"), cli_text(args, "label"),
				     .show = show };
	struct live_run run;
	int err = live_run__parse(&run, args, 0), closed;

	if (!err)
		err = live_run__observe(&run, open_file, take, &recorder);
	closed = recorder.store ? store_recording__close(recorder.store)
				: recording_writer__close(recorder.table);
	if (err || closed)
		return err ? err : closed;
	return recorder.samples;
}
