#include <criterion/criterion.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "model/learn/random.h"
#include "model/table/read/cell.h"
#include "model/table/writer.h"
#include "util/array.h"
#include "util/error.h"

static char directory[] = "/tmp/stalldx-table-XXXXXX", path[64];

static void make_directory(void)
{
	cr_assert(mkdtemp(directory));
	snprintf(path, sizeof(path), "%s/table.csv.gz", directory);
}

/* Fails if a temporary file was left. */
static void remove_directory(void)
{
	unlink(path);
	cr_assert_eq(rmdir(directory), 0);
}

TestSuite(table, .init = make_directory, .fini = remove_directory);

static struct table *read_quietly(void)
{
	struct table *table = table__read_opts(path, &(struct table_opts){ .quiet = true });

	cr_assert(table, "%s", error_message());
	return table;
}

static void write_row(struct table_writer *writer, const char *text)
{
	table_writer__text(writer, text);
	cr_assert_eq(table_writer__end_row(writer), 0);
}

Test(table, short_decimals_round_as_strtod_does)
{
	uint64_t random = 1;

	for (int i = 0; i < 100000; i++) {
		struct quantity quantity;
		char text[64];

		snprintf(text, sizeof(text), "%.*f", (int)random_below(&random, 12),
			 (random_unit(&random) - 0.5) * pow(10, (double)random_below(&random, 10)));
		if (!cell_quantity(text, '.', &quantity) || quantity.value != strtod(text, NULL))
			cr_assert_fail("%s", text);
	}
}

Test(table, any_text_and_number_reads_back)
{
	static const char *const texts[] = { "a,b",  "say \"x\"", "two\nlines",
					     "=1+1", "a;b\tc",	  "\xff" };
	const double numbers[] = { 0.1 + 0.2, 16496009216, -1e-300, 1.0 / 3, 0, 5e-324 };
	struct table *table = table__new("made", ARRAY_SIZE(texts)), *again;

	cr_assert(table__add_column(table, "na,me", COLUMN_TEXT));
	cr_assert(table__add_column(table, "@value", COLUMN_NUMBER));
	for (size_t row = 0; row < table->rows; row++) {
		cr_assert_eq(column__set_text(&table->columns[0], row, texts[row]), 0);
		table->columns[1].numbers[row] = numbers[row];
	}
	cr_assert_eq(table__write(table, path), 0);
	again = read_quietly();
	cr_assert_eq(again->rows, table->rows);
	for (size_t row = 0; row < table->rows; row++) {
		cr_expect_str_eq(column__text(table__find(again, "na,me"), row), texts[row]);
		cr_expect_eq(table__find(again, "@value")->numbers[row], numbers[row]);
	}
	table__free(again);
	table__free(table);
}

Test(table, flushed_rows_are_readable_before_the_close)
{
	struct table_writer *writer = table_writer__open(path);
	struct table *table;

	write_row(writer, "x");
	write_row(writer, "1");
	table_writer__number(writer, 2);
	cr_assert_eq(table_writer__flush(writer), 0);
	table = read_quietly();
	cr_assert_eq(table->rows, 1);
	cr_assert(strstr(table->warnings[0], "truncated"));
	cr_assert_eq(table_writer__close(writer), 0);
	table__free(table);
}

Test(table, a_discarded_replacement_leaves_the_old_file)
{
	struct table_writer *writer = table_writer__open_atomic(path);
	struct table *table;

	write_row(writer, "old");
	cr_assert_eq(table_writer__close(writer), 0);
	writer = table_writer__open_atomic(path);
	write_row(writer, "new");
	cr_assert_eq(table_writer__flush(writer), 0);
	table_writer__discard(writer);
	table = read_quietly();
	cr_assert_str_eq(table->columns[0].name, "old");
	table__free(table);
}

Test(table, a_misspelt_column_gets_the_nearest_name)
{
	static const char text[] = "time,Video FPS,web.latency\n1,2,3\n";
	struct table *table = table__parse("t.csv", text, strlen(text), NULL);

	cr_assert_eq(table__require(table, "video_fps"), &table->columns[1]);
	cr_assert_null(table__require(table, "vidoe_fps"));
	cr_assert(strstr(error_message(), "'Video FPS'"));
	cr_assert_null(table__require(table, "latency"));
	cr_assert(strstr(error_message(), "'web.latency'"));
	table__free(table);
}
