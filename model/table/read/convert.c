#include "model/table/read/convert.h"

#include <ctype.h>
#include <jansson.h>
#include <stdlib.h>

#include "model/table/read/cell.h"
#include "util/error.h"
#include "util/text.h"

#define SAMPLE_ROWS 200
#define FOLDED_MAX 128

int raw_column__init(struct raw_column *raw, const struct grid *grid)
{
	raw->rows = grid->row_count;
	raw->cells = calloc(raw->rows + 1, sizeof(*raw->cells));
	raw->lines = calloc(raw->rows + 1, sizeof(*raw->lines));
	if (!raw->cells || !raw->lines)
		return error_no_memory();
	for (size_t row = 0; row < raw->rows; row++)
		raw->lines[row] = grid->rows[row].line;
	return 0;
}

void raw_column__release(struct raw_column *raw)
{
	free(raw->cells);
	free(raw->lines);
}

void converter__find_decimal_mark(struct converter *converter, const struct grid *grid)
{
	size_t points = 0, commas = 0;
	struct quantity unused;

	for (size_t row = 0; row < grid->row_count && row < SAMPLE_ROWS; row++) {
		const char *cell = grid->rows[row].cells;

		for (size_t i = 0; i < grid->rows[row].count; i++, cell = cell_after(cell)) {
			bool point = cell_quantity(cell, '.', &unused);
			bool comma = cell_quantity(cell, ',', &unused);

			points += point && !comma;
			commas += comma && !point && !cell_is_address(cell);
		}
	}
	if (points != commas)
		converter->decimal = points > commas ? '.' : ',';
}

int converter__refuse(const struct converter *converter, const struct raw_column *raw, size_t row,
		      const char *reason)
{
	return error_set(EINVAL, "%s: line %u, column %zu (%s): %s", converter->table->source,
			 raw->lines[row], raw->position, raw->name, reason);
}

static const char *fold_case(char out[static FOLDED_MAX], const char *text)
{
	if (strlen(text) >= FOLDED_MAX)
		return text;
	text_copy(out, FOLDED_MAX, text);
	for (char *each = out; *each; each++)
		*each = *each == '.' && !each[1] ? '\0' : tolower((unsigned char)*each);
	return out;
}

/* Map each level to the commonest of those that differ from it only in case or a full stop. */
static int choose_spellings(const struct column *column, const size_t *uses, size_t *chosen)
{
	json_t *commonest = json_object();
	char buffer[FOLDED_MAX];
	int err = 0;

	for (size_t level = 0; !err && level < column->level_count; level++) {
		const char *key = fold_case(buffer, column->levels[level]);
		json_t *rival = json_object_get(commonest, key);

		if (!rival || uses[level] > uses[json_integer_value(rival)])
			err = json_object_set_new_nocheck(commonest, key, json_integer(level));
	}
	for (size_t level = 0; !err && level < column->level_count; level++)
		chosen[level] = json_integer_value(
			json_object_get(commonest, fold_case(buffer, column->levels[level])));
	json_decref(commonest);
	return err ? error_no_memory() : 0;
}

/* `Normal` among a thousand `normal` is a slip of the hand, and must not become a class. */
static int unify_spellings(struct table *table)
{
	struct column *column = &table->columns[table->column_count - 1];
	size_t *uses = calloc(2 * column->level_count + table->rows + 1, sizeof(*uses));
	size_t *chosen = uses + column->level_count, *rows = chosen + column->level_count;
	struct column original = *column;
	bool changed = false;
	int err;

	if (!uses)
		return error_no_memory();
	for (size_t row = 0; row < table->rows; row++)
		if (column->codes[row] != TEXT_MISSING)
			uses[column->codes[row]]++;
	err = choose_spellings(column, uses, chosen);
	for (size_t row = 0; !err && row < table->rows; row++) {
		int32_t code = column->codes[row];

		rows[row] = row;
		if (code == TEXT_MISSING || chosen[code] == (size_t)code)
			continue;
		if (!changed)
			table__warn(table, "column '%s': '%s' is read as '%s'", column->name,
				    column->levels[code], column->levels[chosen[code]]);
		changed = true;
		column->codes[row] = chosen[code];
	}
	/* A copy has only the levels that are still in use. */
	if (changed) {
		err = table__copy_column(table, original.name, &original, rows);
		if (!err)
			table__remove_column(table, &table->columns[table->column_count - 2]);
	}
	free(uses);
	return err;
}

int converter__add_text(struct converter *converter, const struct raw_column *raw)
{
	struct table *table = converter->table;
	struct column *column = table__add_column(table, raw->name, COLUMN_TEXT);
	int err = column ? 0 : error_known_negative(-errno);

	for (size_t row = 0; !err && row < table->rows; row++)
		if (!cell_is_blank(raw->cells[row]))
			err = column__set_text(column, row, raw->cells[row]);
	return err ? err : unify_spellings(table);
}

int converter__add(struct converter *converter, const struct raw_column *raw)
{
	struct column *column = table__add_column(converter->table, raw->name, COLUMN_NUMBER);
	int found;

	if (!column)
		return error_known_negative(-errno);
	found = converter__numbers(converter, raw, column);
	if (found > 0 && (raw->is_time || is_time_name(raw->name)))
		converter__scale_epoch(converter, raw, column);
	if (found)
		return found < 0 ? found : 0;

	found = converter__times(converter, raw, column->numbers);
	column->kind = COLUMN_TIME;
	if (found)
		return found < 0 ? found : 0;

	if (raw->is_time || is_time_name(raw->name))
		table__warn(converter->table, "column '%s' is read as text; write times like %s",
			    raw->name, "2024-03-04 17:06:00");
	table__remove_column(converter->table, column);
	return converter__add_text(converter, raw);
}
