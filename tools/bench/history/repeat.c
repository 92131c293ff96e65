/* repeat IN.db OUT.db DAYS: a long store, made by repeating a short one at a sample a second. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/history/recording.h"
#include "agent/history/source.h"

#define START 1767225600

static struct record copy;
static long written, wanted;

static int append(void *recording, const struct record *record)
{
	int err = record__copy(&copy, record);

	copy.sample.time = START + written;
	copy.sample.features[FEATURE_sample_length] = copy.sample.elapsed = 1;
	return err ?: recording__append(recording, &copy) ?: ++written == wanted;
}

int main(int argc, char **argv)
{
	struct source *source = argc == 4 ? source__open_file(argv[1]) : NULL;
	struct recording *recording = source ? recording__open(argv[2]) : NULL;
	struct span all = ALL_TIME;
	int result = recording ? 0 : -1;

	wanted = argc == 4 ? strtod(argv[3], NULL) * 86400 : 0;
	all.details = true;
	while (!result)
		result = source__scan(source, all, append, recording) ?: -!written;
	if (result > 0)
		result = recording__finish(recording);
	if (result)
		fprintf(stderr, "repeat IN.db OUT.db DAYS: %s\n", error_message());
	recording__free(recording);
	source__close(source);
	return result != 0;
}
