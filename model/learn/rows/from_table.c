#include "model/learn/rows/from_table.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "model/learn/name_list.h"
#include "model/learn/parallel.h"
#include "model/learn/rows/labels.h"
#include "model/learn/rows/row_order.h"
#include "util/error.h"

/* A dataset in the making. */
struct builder {
	const struct table *table;
	struct row_order *order;
	size_t *slots; /* the dataset's row for each entry of `order`, or ROW_NONE */
	struct dataset *dataset;
};

static int last_error(void)
{
	return error_known_negative(-errno);
}

static int builder__start(struct builder *builder, const struct column *group,
			  const char *const *names, size_t count)
{
	size_t rows = builder->table->rows;

	if (rows * count > TABLE_MAX_CELLS)
		return error_set(E2BIG, "%zu rows of %zu features are more than %d values", rows,
				 count, TABLE_MAX_CELLS);
	builder->order = row_order__new(builder->table, group);
	builder->slots = calloc(rows + 1, sizeof(*builder->slots));
	builder->dataset = dataset__new(rows, names, count);
	if (!builder->order || !builder->slots || !builder->dataset)
		return error_no_memory();
	builder->dataset->group_count = builder->order->group_count;
	return 0;
}

/* The column behind a feature: one of its own name, or else the one that its window is over. */
static const struct column *source_of(const struct table *table, const char *name,
				      struct window_feature *window)
{
	const struct column *column = table__find(table, name);

	if (!column && window_feature__parse(window, name))
		return table__find(table, window->column);
	window->rows = 1;
	return column;
}

static int fill_feature(void *context, size_t feature, unsigned int worker)
{
	const struct builder *builder = context;
	struct window_feature window;
	const struct column *column =
		source_of(builder->table, builder->dataset->feature_names[feature], &window);

	(void)worker;
	if (column && !column->numbers)
		return error_set(EINVAL, "%s: column '%s' holds text, and the model needs numbers",
				 builder->table->source, column->name);
	if (column)
		row_order__fill(builder->order, column->numbers, &window, builder->slots,
				dataset__column(builder->dataset, feature));
	return 0;
}

static struct dataset *builder__finish(struct builder *builder, int err)
{
	if (!err)
		err = parallel_for(builder->dataset->feature_count, 0, fill_feature, builder);
	free(builder->order);
	free(builder->slots);
	if (!err)
		return builder->dataset;
	dataset__free(builder->dataset);
	errno = -err;
	return NULL;
}

static int exclude(const struct table *table, const char *name, bool *excluded)
{
	const struct column *column = table__require(table, name);

	if (!column)
		return last_error();
	excluded[column - table->columns] = true;
	return 0;
}

static int exclude_named_columns(const struct table *table, const struct dataset_spec *spec,
				 bool *excluded)
{
	struct name_list ignored;
	int err = name_list__split(&ignored, spec->ignore);

	for (size_t i = 0; !err && i < ignored.count; i++)
		err = exclude(table, ignored.names[i], excluded);
	name_list__release(&ignored);
	for (size_t i = 0; !err && spec->slo && i < spec->slo->count; i++)
		err = exclude(table, spec->slo->comparisons[i].name, excluded);
	if (!err && spec->label)
		err = exclude(table, spec->label, excluded);
	if (!err && spec->group)
		err = exclude(table, spec->group, excluded);
	return err;
}

static bool is_measurement(const struct column *column)
{
	return column->kind == COLUMN_NUMBER && strcasecmp(column->name, "label") != 0 &&
	       strcasecmp(column->name, "format") != 0;
}

/* `names` holds three for each column. Returns how many there are. */
static int name_features(const struct table *table, size_t window, const bool *excluded,
			 char **names)
{
	size_t count = 0, plain;

	for (size_t i = 0; i < table->column_count; i++)
		if (!excluded[i] && is_measurement(&table->columns[i]) &&
		    !(names[count++] = strdup(table->columns[i].name)))
			return error_no_memory();
	plain = count;
	for (size_t i = 0; window > 1 && i < 2 * plain; i++) {
		names[count] = window_name(i < plain ? WINDOW_MEAN : WINDOW_DEVIATION, window,
					   names[i < plain ? i : i - plain]);
		if (!names[count++])
			return error_no_memory();
	}
	return count;
}

static int start_with_features(struct builder *builder, const struct dataset_spec *spec)
{
	const struct table *table = builder->table;
	bool *excluded = calloc(table->column_count + 1, sizeof(*excluded));
	char **names = calloc(3 * table->column_count + 1, sizeof(*names));
	int err = excluded && names ? exclude_named_columns(table, spec, excluded)
				    : error_no_memory();
	int count = err ? err : name_features(table, spec->window, excluded, names);

	if (count > 0)
		err = builder__start(builder, spec->group ? table__find(table, spec->group) : NULL,
				     (const char *const *)names, count);
	else if (count < 0)
		err = count;
	else
		err = error_set(EINVAL, "%s: no column of numbers is left to learn from",
				table->source);
	for (size_t i = 0; names && names[i]; i++)
		free(names[i]);
	free(names);
	free(excluded);
	return err;
}

/* Give the dataset its labels and groups, in the rows' order. */
static int read_labels(struct builder *builder, const struct dataset_spec *spec)
{
	const struct table *table = builder->table;
	struct dataset *dataset = builder->dataset;
	label_set *labels = calloc(table->rows + 1, sizeof(*labels));
	int err = labels ? 0 : error_no_memory();

	if (!err && spec->slo)
		err = labels_from_predicate(dataset, table, spec->slo, labels);
	else if (!err && spec->label)
		err = labels_from_column(dataset, table, table__find(table, spec->label), labels);
	for (size_t i = 0; !err && i < table->rows; i++) {
		dataset->labels[i] = labels[builder->order->entries[i].row];
		dataset->groups[i] = builder->order->entries[i].group;
	}
	free(labels);
	return err;
}

/* Rows are dropped before any value is written, but windows still run over all of them. */
static int keep_rows(struct builder *builder, const struct dataset_spec *spec, size_t *origins)
{
	struct dataset *dataset = builder->dataset;
	size_t kept = 0;

	if (spec->horizon) {
		dataset->current = calloc(dataset->rows + 1, sizeof(*dataset->current));
		if (!dataset->current)
			return error_no_memory();
	}
	for (size_t i = 0; i < dataset->rows; i++) {
		label_set label = dataset__label_ahead(dataset, i, spec->horizon);

		builder->slots[i] = label || spec->keep_unlabelled ? kept : ROW_NONE;
		if (builder->slots[i] == ROW_NONE)
			continue;
		if (origins)
			origins[kept] = builder->order->entries[i].row;
		if (dataset->current)
			dataset->current[kept] = dataset->labels[i];
		dataset->labels[kept] = label;
		dataset->groups[kept++] = dataset->groups[i];
	}
	dataset->rows = kept;
	return 0;
}

struct dataset *dataset__from_table(const struct table *table, const struct dataset_spec *spec,
				    size_t *origins)
{
	struct builder builder = { .table = table };
	int err = spec->window > WINDOW_MAX_ROWS
			  ? error_set(EINVAL, "a window is at most %d rows", WINDOW_MAX_ROWS)
			  : start_with_features(&builder, spec);

	if (!err)
		err = read_labels(&builder, spec);
	if (!err)
		err = keep_rows(&builder, spec, origins);
	return builder__finish(&builder, err);
}

struct dataset *dataset__for_features(const struct table *table, const char *const *names,
				      size_t count, const char *group, size_t *absent)
{
	struct builder builder = { .table = table };
	int err = builder__start(&builder, group ? table__find(table, group) : NULL, names, count);

	for (size_t i = 0; !err && i < table->rows; i++) {
		const struct row_order_entry *entry = &builder.order->entries[i];

		builder.slots[i] = entry->row;
		builder.dataset->groups[entry->row] = entry->group;
	}
	*absent = 0;
	for (size_t i = 0; i < count; i++)
		*absent += !feature_column(table, names[i]);
	return builder__finish(&builder, err);
}

const struct column *feature_column(const struct table *table, const char *name)
{
	struct window_feature window;

	return source_of(table, name, &window);
}
