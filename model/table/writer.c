#include "model/table/writer.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "model/table/read/convert.h"
#include "util/atomic_file.h"
#include "util/error.h"
#include "util/text.h"

#define NUMBER_TEXT_MAX 40
/* Times of day are counted from the start of 1970. */
#define DATELESS "1970-"

struct table_writer {
	gzFile stream;
	struct atomic_file *replacement; /* NULL when writing in place */
	char separator;
	bool in_row;
	size_t escaped_cells;
	int failure; /* the first errno */
	char path[];
};

static struct table_writer *open_on(int fd, const char *path)
{
	struct table_writer *writer = fd < 0 ? NULL : calloc(1, sizeof(*writer) + strlen(path) + 1);
	bool tabs = path_has_extension(path, ".tsv") || path_has_extension(path, ".tsv.gz");

	if (writer)
		writer->stream = gzdopen(fd, path_has_extension(path, ".gz") ? "wb" : "wT");
	if (writer && writer->stream) {
		writer->separator = tabs ? '\t' : ',';
		memcpy(writer->path, path, strlen(path) + 1);
		return writer;
	}
	error_from_errno("cannot write %s", path);
	if (fd >= 0)
		close(fd);
	free(writer);
	return NULL;
}

struct table_writer *table_writer__open(const char *path)
{
	if (!strcmp(path, "-"))
		return open_on(dup(STDOUT_FILENO), path);
	return open_on(open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), path);
}

struct table_writer *table_writer__open_atomic(const char *path)
{
	struct atomic_file *file = atomic_file__open(path);
	struct table_writer *writer;

	if (!file)
		return NULL;
	writer = open_on(dup(fileno(atomic_file__stream(file))), path);
	if (writer)
		writer->replacement = file;
	else
		atomic_file__discard(file);
	return writer;
}

static void note_outcome(struct table_writer *writer, bool succeeded)
{
	if (!succeeded && !writer->failure)
		writer->failure = errno ? errno : EIO;
}

static int first_error(const struct table_writer *writer)
{
	errno = writer->failure;
	return writer->failure ? error_from_errno("cannot write %s", writer->path) : 0;
}

static void put(struct table_writer *writer, char character)
{
	note_outcome(writer, gzputc(writer->stream, character) >= 0);
}

static void start_cell(struct table_writer *writer, const char *text)
{
	if (writer->in_row)
		put(writer, writer->separator);
	writer->in_row = true;
	note_outcome(writer, gzputs(writer->stream, text) >= 0);
}

/* Returns its length. Tabs and line feeds are at home in a quoted cell. */
static size_t put_character(struct table_writer *writer, const char *text, bool *escaped)
{
	wchar_t character;
	bool printable;
	size_t length = text_character(text, &character, &printable);

	printable |= *text == '\t' || *text == '\n';
	/* A letter of an 8-bit code page is no UTF-8, but it is no control either. */
	printable |= length == 1 && (unsigned char)*text >= 0xa0;
	*escaped |= !printable;
	if (*text == '"')
		put(writer, '"');
	for (size_t i = 0; i < length; i++) {
		if (printable)
			put(writer, text[i]);
		else
			note_outcome(writer, gzprintf(writer->stream, "\\x%02x",
						      (unsigned char)text[i]) > 0);
	}
	return length;
}

void table_writer__text(struct table_writer *writer, const char *text)
{
	bool quoted = text && strpbrk(text, ",;|\t\"\n"), escaped = false;

	start_cell(writer, quoted ? "\"" : "");
	/* A spreadsheet passes over blanks before a formula. */
	if (text && strspn(text + strspn(text, FORMULA_BLANKS), FORMULA_STARTS))
		put(writer, '\'');
	while (text && *text)
		text += put_character(writer, text, &escaped);
	if (quoted)
		put(writer, '"');
	writer->escaped_cells += escaped;
}

void table_writer__number(struct table_writer *writer, double value)
{
	char text[NUMBER_TEXT_MAX] = "";

	if (isfinite(value))
		snprintf(text, sizeof(text), "%.9g", value);
	start_cell(writer, text);
}

/* The shortest of 15, 16 and 17 digits that reads back as `value`. */
static void put_exact(struct table_writer *writer, double value)
{
	char text[NUMBER_TEXT_MAX] = "";

	for (int digits = 15; isfinite(value) && digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	start_cell(writer, text);
}

void table_writer__time(struct table_writer *writer, double seconds)
{
	put_exact(writer, round(seconds * 1e6) / 1e6);
}

int table_writer__end_row(struct table_writer *writer)
{
	put(writer, '\n');
	writer->in_row = false;
	return first_error(writer);
}

int table_writer__flush(struct table_writer *writer)
{
	note_outcome(writer, gzflush(writer->stream, Z_SYNC_FLUSH) == Z_OK);
	return first_error(writer);
}

int table_writer__close(struct table_writer *writer)
{
	int err;

	if (!writer)
		return 0;
	note_outcome(writer, gzclose(writer->stream) == Z_OK);
	err = first_error(writer);
	if (!err && writer->replacement)
		err = atomic_file__commit(writer->replacement);
	else
		atomic_file__discard(writer->replacement);
	if (!err && writer->escaped_cells)
		fprintf(stderr,
			"Warning: %s: control characters are written as \\xNN, in %zu of its "
			"cells\n",
			strcmp(writer->path, "-") ? PRINTABLE(writer->path) : "standard output",
			writer->escaped_cells);
	free(writer);
	return err;
}

void table_writer__discard(struct table_writer *writer)
{
	if (!writer)
		return;
	gzclose(writer->stream);
	atomic_file__discard(writer->replacement);
	free(writer);
}

/* Under a name such as `start`, seconds would be read back as a number, and trained on. */
static void write_time(struct table_writer *writer, const struct column *column, size_t row)
{
	char text[TIMESTAMP_TEXT_MAX], *start = text;
	const char *dot = strrchr(column->name, '.');
	/* A joined `load.time` that is no date is how long something took. */
	bool is_duration =
		dot && is_time_name(dot + 1) && column->numbers[row] < FIRST_LIKELY_EPOCH;

	if (isnan(column->numbers[row]) || is_time_name(column->name) || is_duration) {
		table_writer__time(writer, column->numbers[row]);
		return;
	}
	if (!strncmp(timestamp_format(text, column->numbers[row]), DATELESS, strlen(DATELESS))) {
		start += strcspn(text, "T") + 1;
		text[strcspn(text, "Z")] = '\0';
	}
	table_writer__text(writer, start);
}

static int write_row(struct table_writer *writer, const struct table *table, size_t row)
{
	for (size_t i = 0; i < table->column_count; i++) {
		const struct column *column = &table->columns[i];

		if (column->kind == COLUMN_TEXT)
			table_writer__text(writer, column__text(column, row));
		else if (column->kind == COLUMN_TIME)
			write_time(writer, column, row);
		else
			put_exact(writer, column->numbers[row]);
	}
	return table_writer__end_row(writer);
}

/* Cells are bare numbers, so the name has to tell milliseconds from seconds. */
static void write_name(struct table_writer *writer, const struct column *column)
{
	size_t stem;
	const struct unit *named = unit_in_name(column->name, &stem);
	char *name;
	int length;

	if (column->kind == COLUMN_TIME && named && named->scale != 1)
		length = asprintf(&name, "%.*s (s)", (int)stem, column->name);
	else if (column->unit && unit__has_multiples(column->unit) && named != column->unit)
		length = asprintf(&name, "%s (%s)", column->name, unit__heading(column->unit));
	else
		length = asprintf(&name, "%s", column->name);
	if (length < 0) {
		note_outcome(writer, false);
		return;
	}
	table_writer__text(writer, name);
	free(name);
}

int table__write(const struct table *table, const char *path)
{
	struct table_writer *writer = table_writer__open_atomic(path);
	int err;

	if (!writer)
		return error_known_negative(-errno);
	for (size_t i = 0; i < table->column_count; i++)
		write_name(writer, &table->columns[i]);
	err = table_writer__end_row(writer);
	for (size_t row = 0; !err && row < table->rows; row++)
		err = write_row(writer, table, row);
	return table_writer__close(writer);
}
