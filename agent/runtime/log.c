#include "agent/runtime/log.h"

#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/error.h"
#include "util/text.h"
#include "util/thread.h"
#include "util/timestamp.h"

/* Lines queue in a pipe, and those that find it full are counted and dropped. */
static atomic_int queue_in = STDERR_FILENO;
static int queue_out;
static atomic_ulong dropped;
static pthread_t writer;

static void *write_lines(void *unused)
{
	char text[PIPE_BUF];
	ssize_t size;

	while ((size = TEMP_FAILURE_RETRY(read(queue_out, text, sizeof(text)))) > 0) {
		unsigned long lost;

		for (ssize_t done = 0, written = 0; done < size && written >= 0; done += written)
			written =
				TEMP_FAILURE_RETRY(write(STDERR_FILENO, text + done, size - done));
		lost = atomic_exchange(&dropped, 0);
		if (lost)
			log_warning("%lu log lines were dropped", lost);
	}
	close(queue_out);
	return unused;
}

int log_start(void)
{
	int ends[2], err;

	if (pipe2(ends, O_CLOEXEC))
		return error_from_errno("cannot make the log's queue");
	fcntl(ends[1], F_SETFL, O_NONBLOCK);
	queue_out = ends[0];
	err = thread_start(&writer, "log", write_lines, NULL);
	if (err) {
		close(ends[0]);
		close(ends[1]);
		return err;
	}
	queue_in = ends[1];
	return 0;
}

void log_stop(void)
{
	int fd = atomic_exchange(&queue_in, STDERR_FILENO);

	if (fd == STDERR_FILENO)
		return;
	close(fd);
	thread_join(writer, 2);
}

/* The journal stamps lines itself, and reads a syslog priority from their start. */
static void log_line(bool warning, const char *format, va_list arguments)
{
	char message[ERROR_MESSAGE_MAX], stamp[TIMESTAMP_TEXT_MAX], line[2 * ERROR_MESSAGE_MAX];
	int length;

	vsnprintf(message, sizeof(message), format, arguments);
	if (getenv("JOURNAL_STREAM"))
		length = snprintf(line, sizeof(line), "<%d>%s\n", warning ? 4 : 6,
				  PRINTABLE(message));
	else
		length = snprintf(line, sizeof(line), "%s %s%s\n",
				  timestamp_format(stamp, (time_t)clock_seconds(CLOCK_REALTIME)),
				  warning ? "warning: " : "", PRINTABLE(message));
	if (write(queue_in, line, length) < 0)
		dropped++;
}

void log_info(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(false, format, arguments);
	va_end(arguments);
}

void log_warning(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_line(true, format, arguments);
	va_end(arguments);
}
