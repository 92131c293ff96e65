#include "agent/slo/feeds/tail.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/duration.h"
#include "util/error.h"

#define FILES_MAX 4
#define READS_PER_CALL 16
#define MARK_BYTES 256
/* A server writes to a renamed log until it is told to reopen. */
#define ROTATED_IDLE_SECONDS 60

struct followed {
	int fd;
	dev_t device;
	ino_t inode;
	off_t offset; /* of the first line not yet visited */
	bool within_line;
	bool has_line_feeds; /* and so a CR, which a client might send, ends no line */
	double active;
	/* What came before `offset`: it changes if the file is emptied and soon regrows. */
	char mark[MARK_BYTES];
	size_t mark_length;
};

struct tail {
	char *path;
	bool started;
	size_t count;
	struct followed files[FILES_MAX]; /* oldest first */
	char buffer[TAIL_LINE_MAX];
};

struct tail *tail__new(const char *path)
{
	struct tail *tail = calloc(1, sizeof(*tail));

	if (tail && (tail->path = strdup(path)))
		return tail;
	free(tail);
	error_no_memory();
	return NULL;
}

static void drop_oldest(struct tail *tail)
{
	close(tail->files[0].fd);
	memmove(tail->files, tail->files + 1, --tail->count * sizeof(*tail->files));
}

void tail__free(struct tail *tail)
{
	if (!tail)
		return;
	while (tail->count)
		drop_oldest(tail);
	free(tail->path);
	free(tail);
}

static char line_end(struct followed *file, const char *bytes, size_t length)
{
	file->has_line_feeds = file->has_line_feeds || memchr(bytes, '\n', length);
	return file->has_line_feeds ? '\n' : '\r';
}

static void skip_to_end(struct followed *file, off_t size)
{
	size_t length = MIN(size, MARK_BYTES);

	file->offset = size;
	if (!length || pread(file->fd, file->mark, length, size - length) != (ssize_t)length)
		return;
	file->mark_length = length;
	file->within_line = file->mark[length - 1] != line_end(file, file->mark, length);
}

static int follow_name(struct tail *tail)
{
	struct followed file = { .active = clock_seconds(CLOCK_MONOTONIC) };
	struct stat status;

	if (stat(tail->path, &status)) {
		/* A file that appears later is all new. Between rotation's steps there is none. */
		tail->started |= errno == ENOENT;
		return errno == ENOENT && tail->count
			       ? 0
			       : error_from_errno("cannot read %s", tail->path);
	}
	if (!S_ISREG(status.st_mode))
		return error_set(EINVAL, "%s is not a regular file", tail->path);
	for (size_t i = 0; i < tail->count; i++)
		if (tail->files[i].device == status.st_dev && tail->files[i].inode == status.st_ino)
			return 0;
	file.fd = open(tail->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (file.fd < 0)
		return error_from_errno("cannot read %s", tail->path);
	fstat(file.fd, &status);
	file.device = status.st_dev;
	file.inode = status.st_ino;
	if (!tail->started)
		skip_to_end(&file, status.st_size);
	tail->started = true;
	if (tail->count == FILES_MAX)
		drop_oldest(tail);
	if (tail->count)
		tail->files[tail->count - 1].active = file.active;
	tail->files[tail->count++] = file;
	return 0;
}

static void rewind_if_truncated(struct followed *file)
{
	char found[MARK_BYTES];
	ssize_t length = file->mark_length;

	if (length && pread(file->fd, found, length, file->offset - length) == length &&
	    !memcmp(found, file->mark, length))
		return;
	/* A writer that does not append leaves a hole where the old lines were, with its next one.
	 */
	file->offset = lseek(file->fd, 0, SEEK_DATA);
	file->offset = MAX(file->offset, 0);
	file->mark_length = 0;
	file->within_line = false;
}

static void advance(struct followed *file, const char *bytes, size_t length)
{
	size_t added = MIN(length, MARK_BYTES), kept = MIN(file->mark_length, MARK_BYTES - added);

	memmove(file->mark, file->mark + file->mark_length - kept, kept);
	memcpy(file->mark + kept, bytes + length - added, added);
	file->mark_length = kept + added;
	file->offset += length;
	file->active = clock_seconds(CLOCK_MONOTONIC);
}

/* Returns 1 if the buffer was filled. */
static int read_lines(struct tail *tail, struct followed *file, tail_visitor *visit, void *context)
{
	ssize_t length = pread(file->fd, tail->buffer, TAIL_LINE_MAX, file->offset);
	char *last, *end, ending;

	if (length < 0)
		return error_from_errno("cannot read %s", tail->path);
	ending = line_end(file, tail->buffer, length);
	last = memrchr(tail->buffer, ending, length);
	if (last) {
		advance(file, tail->buffer, last + 1 - tail->buffer);
	} else if (length == TAIL_LINE_MAX) {
		advance(file, tail->buffer, length);
		if (!file->within_line)
			visit(context, NULL);
		file->within_line = true;
	}
	for (char *line = tail->buffer; last && line <= last; line = end + 1) {
		while (!*line)
			line++;
		end = rawmemchr(line, ending);
		*end = '\0';
		if (!file->within_line)
			visit(context, line);
		file->within_line = false;
	}
	return length == TAIL_LINE_MAX;
}

int tail__read(struct tail *tail, tail_visitor *visit, void *context)
{
	int err = follow_name(tail), reads = 0;

	for (size_t i = 0; i < tail->count; i++) {
		int more;

		do {
			rewind_if_truncated(&tail->files[i]);
			more = read_lines(tail, &tail->files[i], visit, context);
			if (more > 0 && ++reads == READS_PER_CALL)
				return 1;
		} while (more > 0);
		err = more ? more : err;
	}
	if (tail->count > 1 &&
	    clock_seconds(CLOCK_MONOTONIC) - tail->files[0].active > ROTATED_IDLE_SECONDS)
		drop_oldest(tail);
	return err;
}
