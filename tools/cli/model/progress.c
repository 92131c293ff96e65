#include "tools/cli/model/progress.h"

#include <stdio.h>
#include <unistd.h>

#define ERASE_LINE "\r\033[K"

static void report(void *context, const char *stage, size_t done, size_t total)
{
	(void)context;
	fprintf(stderr, ERASE_LINE "%s %zu/%zu", stage, done, total);
}

const struct progress *terminal_progress(void)
{
	static const struct progress progress = { .report = report };

	return isatty(STDERR_FILENO) ? &progress : NULL;
}

void terminal_progress_clear(void)
{
	if (terminal_progress())
		fputs(ERASE_LINE, stderr);
}
