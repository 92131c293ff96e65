#include "agent/core/names/state_file.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/json.h"
#include "util/text.h"

#define DEEPEST 64
#define LONGEST_VALUE 1024

bool state_file__open(struct state_file *file, const char *path, uid_t owner)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY);
	struct stat status;

	*file = (struct state_file){ .bytes_left = STATE_FILE_MAX_BYTES };
	if (fd < 0)
		return false;
	if (!fstat(fd, &status) && S_ISREG(status.st_mode) &&
	    status.st_size <= STATE_FILE_MAX_BYTES &&
	    (owner == (uid_t)-1 || status.st_uid == owner))
		file->stream = fdopen(fd, "r");
	if (!file->stream) {
		close(fd);
		return false;
	}
	setvbuf(file->stream, file->buffer, _IOFBF, sizeof(file->buffer));
	return true;
}

void state_file__close(struct state_file *file)
{
	fclose(file->stream);
	explicit_bzero(file->buffer, sizeof(file->buffer));
}

/* The count also ends a file that grows while we read it. */
static int next_byte(struct state_file *file)
{
	return file->bytes_left-- > 0 ? getc_unlocked(file->stream) : EOF;
}

static int peek_past_space(struct state_file *file)
{
	int byte;

	do
		byte = next_byte(file);
	while (isspace(byte));
	return ungetc(byte, file->stream);
}

static bool accept(struct state_file *file, int wanted)
{
	return peek_past_space(file) == wanted && next_byte(file) == wanted;
}

/* Read past the closing quote, and keep what fits with its escapes. Returns its length, or -1. */
static long read_string(struct state_file *file, char *out, long size)
{
	bool escaped = false;
	long length = 0;

	for (int byte; (byte = next_byte(file)) != EOF; length++) {
		bool ends = byte == '"' && !escaped;

		if (length < size)
			out[length] = ends || length == size - 1 ? '\0' : byte;
		if (ends)
			return length;
		escaped = byte == '\\' && !escaped;
	}
	return -1;
}

static void enter(struct state_file *file, bool object)
{
	file->objects = file->objects << 1 | object;
	file->depth++;
}

bool state_file__next_key(struct state_file *file)
{
	for (int byte; (byte = next_byte(file)) != EOF;) {
		if (byte == '{' || byte == '[') {
			enter(file, byte == '{');
		} else if (byte == '}' || byte == ']') {
			file->objects >>= 1;
			file->depth--;
		} else if (byte == '"') {
			read_string(file, NULL, 0);
		}
		if (file->depth < 0 || file->depth > DEEPEST)
			return false;
		if ((byte == '{' || byte == ',') && file->objects & 1 && accept(file, '"'))
			return read_string(file, file->key, sizeof(file->key)) >= 0 &&
			       accept(file, ':');
	}
	return false;
}

bool state_file__is_at(const struct state_file *file, int depth, const char *key)
{
	return file->depth == depth && !strcmp(file->key, key);
}

bool state_file__value(struct state_file *file, char *out, size_t size)
{
	char quoted[LONGEST_VALUE + 2] = "\"";
	json_t *value;
	long length;
	bool fits;

	if (accept(file, '['))
		enter(file, false);
	length = accept(file, '"') ? read_string(file, quoted + 1, LONGEST_VALUE) : -1;
	if (length < 0 || length >= LONGEST_VALUE)
		return false;
	quoted[length + 1] = '"';
	value = json_loadb(quoted, length + 2, JSON_DECODE_ANY, NULL);
	fits = value && json_string_length(value) < size;
	if (fits)
		text_copy(out, size, json_string_value(value));
	json_decref(value);
	return fits;
}

bool state_file__line(struct state_file *file, char *out, int size)
{
	file->bytes_left -= size;
	return file->bytes_left > 0 && fgets(out, size, file->stream);
}
