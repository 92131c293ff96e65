#include "model/base/whole_file.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "model/base/array.h"
#include "model/base/error.h"

#define CHUNK (1 << 18)

static const struct {
	const char *magic;
	const char *advice;
} binary_formats[] = {
	{ "PK\3\4", "a workbook or zip archive; save it as CSV" },
	{ "\xd0\xcf\x11\xe0", "a workbook; save it as CSV" },
	{ "SQLite format 3", "a store; make a table of it with 'stalldx history export'" },
	{ "\x96\xd5", "a binary sysstat file; convert it with 'sadf -d'" },
	{ "PAR1", "a Parquet file; save it as CSV" },
	{ "\x28\xb5\x2f\xfd", "compressed with zstd; unpack it or use gzip" },
	{ "\3757zXZ", "compressed with xz; unpack it or use gzip" },
	{ "BZh9", "compressed with bzip2; unpack it or use gzip" },
};

const char *path_display_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static int too_large(const char *name, size_t limit)
{
	return error_set(EFBIG, "%s is larger than the limit of %zu MiB", name, limit >> 20);
}

static int read_stream(struct whole_file *file, gzFile stream, const char *name, size_t limit)
{
	size_t capacity = 0;
	int got, status;

	do {
		if (file->size + CHUNK >= capacity) {
			/* Not array_reserve(): zeroing would make the unused half resident. */
			char *grown = realloc(file->data, capacity = 2 * (file->size + CHUNK));

			if (!grown)
				return error_no_memory();
			file->data = grown;
		}
		got = gzread(stream, file->data + file->size, CHUNK);
		file->size += got > 0 ? got : 0;
		if (file->size > limit)
			return too_large(name, limit);
	} while (got > 0);
	file->data[file->size] = '\0';

	gzerror(stream, &status);
	file->cut_short = status == Z_BUF_ERROR;
	if (status == Z_ERRNO)
		return error_from_errno("cannot read %s", name);
	if (status != Z_OK && !file->cut_short)
		return error_set(EBADMSG, "%s: the gzip data is corrupt", name);
	return 0;
}

int whole_file__read(struct whole_file *file, const char *path, size_t limit)
{
	const char *name = path_display_name(path);
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) : dup(STDIN_FILENO);
	struct stat status;
	gzFile stream;
	int err;

	*file = (struct whole_file){ 0 };
	if (fd < 0)
		return error_from_errno("cannot open %s", name);
	stream = gzdopen(fd, "rb");
	if (!stream) {
		close(fd);
		return error_no_memory();
	}
	gzbuffer(stream, CHUNK / 4);
	if (!fstat(fd, &status) && (size_t)status.st_size > limit)
		err = too_large(name, limit);
	else
		err = read_stream(file, stream, name, limit);
	gzclose(stream);
	if (err) {
		free(file->data);
		*file = (struct whole_file){ 0 };
	}
	return err;
}

static bool starts_with(const struct whole_file *file, const char *magic)
{
	return !strncmp(file->data, magic, strlen(magic));
}

static int convert_utf16(struct whole_file *file, const char *name)
{
	size_t unread = file->size, room = 2 * file->size;
	iconv_t converter = iconv_open("UTF-8", "UTF-16");
	char *from = file->data, *text, *to;
	int err = 0;

	if ((intptr_t)converter == -1)
		return error_from_errno("%s is UTF-16; save it as UTF-8", name);
	text = to = calloc(1, room + 1);
	if (!text || iconv(converter, &from, &unread, &to, &room) == (size_t)-1) {
		err = error_from_errno("cannot read %s as UTF-16", name);
		free(text);
	} else {
		free(file->data);
		file->data = text;
		file->size = to - text;
	}
	iconv_close(converter);
	return err;
}

static void unify_line_ends(struct whole_file *file)
{
	char *to = strchr(file->data, '\r');

	if (!to)
		return;
	for (const char *from = to; *from; from++) {
		if (*from != '\r')
			*to++ = *from;
		else if (from[1] != '\n')
			*to++ = '\n';
	}
	*to = '\0';
	file->size = to - file->data;
}

int whole_file__make_text(struct whole_file *file, const char *name)
{
	size_t line = 1;

	for (size_t i = 0; i < ARRAY_SIZE(binary_formats); i++)
		if (starts_with(file, binary_formats[i].magic))
			return error_set(EINVAL, "%s is %s", name, binary_formats[i].advice);
	if (starts_with(file, "\xff\xfe") || starts_with(file, "\xfe\xff")) {
		int err = convert_utf16(file, name);

		if (err)
			return err;
	}
	if (starts_with(file, "\xef\xbb\xbf")) {
		file->size -= 3;
		memmove(file->data, file->data + 3, file->size + 1);
	}
	if (strlen(file->data) == file->size) {
		unify_line_ends(file);
		return 0;
	}
	for (const char *each = file->data; *each; each++)
		line += *each == '\n';
	return error_set(EINVAL, "%s: line %zu holds a NUL byte; save the file as UTF-8 text", name,
			 line);
}
