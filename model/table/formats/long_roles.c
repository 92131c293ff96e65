#include "model/table/formats/long_roles.h"

#include "model/learn/name_list.h"
#include "model/table/read/cell.h"
#include "util/array.h"
#include "util/text.h"

#define SAMPLE_ROWS 100
#define VALUE_NAMES "value _value metric_value value_avg val values value_#a"
#define SOURCE_NAMES                                                                            \
	"host hostname host_name instance node server device dev disk interface pod container " \
	"job service _measurement measurement"
#define ID_NAMES "itemid item_id hostid host_id series_id table"
#define BOOKKEEPING "ns id valuetype value_type" /* as numbers */
#define CODE_TAGS "code status status_code le quantile port"
#define PROCESSOR_TAGS "cpu core gpu"
#define K6_TAGS "check extra_tags expected_response scenario"
#define ROW_NAMES "label labels class run group note notes comment"

/* Best first. One rank is too common to mean a long table by itself. */
static const char *const metric_names[] = {
	"series series_name metric metric_name metricname __name__ _field variable",
	"key_ item_key item item_name itemname counter counter_name",
	"key name field measurement sensor parameter",
	"itemid item_id",
};
#define COMMON_METRIC_NAMES 2

static bool is_called(const char *name, const char *words)
{
	char word[32];
	size_t stem;

	unit_in_name(name, &stem);
	text_copy(word, stem < sizeof(word) ? stem + 1 : sizeof(word), name);
	for (char *space = word; (space = strchr(space, ' '));)
		*space = '_';
	return cell_is_one_of(word, words);
}

int long_roles__first(const struct long_roles *roles, enum role role)
{
	for (size_t i = 0; i < roles->width; i++)
		if (roles->of[i] == role)
			return i;
	return -1;
}

static bool has_column(const struct long_roles *roles, const char *names)
{
	for (size_t i = 0; i < roles->width; i++)
		if (is_called(roles->names[i], names))
			return true;
	return false;
}

static size_t count_role(const struct long_roles *roles, enum role role)
{
	size_t count = 0;

	for (size_t i = 0; i < roles->width; i++)
		count += roles->of[i] == role;
	return count;
}

static const char *first_cell(const struct grid *grid, size_t column)
{
	for (size_t row = 0; row < grid->row_count && row < SAMPLE_ROWS; row++)
		if (!cell_is_no_number(grid_row__cell(&grid->rows[row], column)))
			return grid_row__cell(&grid->rows[row], column);
	return "";
}

/* How much a column looks like the time; 0 if not at all. */
static int time_likeness(const char *name, const char *cell)
{
	struct quantity count;

	if (!cell_is_value(cell) || is_called(name, VALUE_NAMES))
		return 0;
	if (is_time_name(name))
		return 3;
	if (!cell_is_number(cell))
		return 2;
	return hints_at_time(name) && cell_quantity(cell, '.', &count) && count.value > 1e7;
}

static enum role plain_role(const char *name, const char *cell)
{
	if (!*name || (is_called(name, BOOKKEEPING) && cell_is_number(cell)) ||
	    time_likeness(name, cell) > 1)
		return ROLE_NONE;
	if (is_called(name, VALUE_NAMES))
		return ROLE_VALUE;
	if (is_called(name, "unit units"))
		return ROLE_UNIT;
	if (is_called(name, ID_NAMES))
		return ROLE_ID;
	if (is_called(name, SOURCE_NAMES) && (!cell_is_number(cell) || is_naming_column(name)))
		return ROLE_SOURCE;
	return cell_is_number(cell) && !is_naming_column(name) ? ROLE_MEASURE : ROLE_TEXT;
}

static void assign_plain_roles(struct long_roles *roles, const struct grid *grid)
{
	int likeness[LONG_FORM_MAX_COLUMNS], best = 1;

	for (size_t i = 0; i < roles->width; i++) {
		const char *cell = first_cell(grid, i);

		roles->of[i] = plain_role(roles->names[i], cell);
		if (roles->of[i] == ROLE_VALUE && long_roles__first(roles, ROLE_VALUE) < (int)i)
			roles->of[i] = ROLE_MEASURE;
		likeness[i] = time_likeness(roles->names[i], cell);
		best = likeness[i] > best ? likeness[i] : best;
	}
	for (size_t i = 0; i < roles->width; i++)
		if (likeness[i] == best)
			roles->of[i] = ROLE_TIME;
}

static int take_given(struct long_roles *roles, const char *given, struct table *table)
{
	struct name_list list;
	int err = name_list__split(&list, given);

	for (size_t i = 0; !err && i < list.count; i++) {
		size_t column = 0;

		while (column < roles->width &&
		       strcasecmp(roles->names[column], list.names[i]) != 0)
			column++;
		if (column < roles->width)
			roles->of[column] = ROLE_METRIC;
		else
			table__warn(table, "it has no column '%s' to name series by",
				    list.names[i]);
	}
	name_list__release(&list);
	return err;
}

/* A date and a time of day may be apart. */
static bool same_time(const struct long_roles *roles, const struct grid_row *a,
		      const struct grid_row *b)
{
	for (size_t i = 0; i < roles->width; i++)
		if (roles->of[i] == ROLE_TIME &&
		    strcmp(grid_row__cell(a, i), grid_row__cell(b, i)) != 0)
			return false;
	return true;
}

/* Whether a row with the first one's time has another cell in `column`. */
static bool shares_first_time(const struct long_roles *roles, const struct grid *grid,
			      size_t column)
{
	const char *name = grid_row__cell(grid->rows, column);

	for (const struct grid_row *row = grid->rows; row < grid->rows + grid->row_count; row++)
		if (same_time(roles, row, grid->rows) &&
		    strcmp(grid_row__cell(row, column), name) != 0)
			return true;
	return false;
}

/* Beside a value, some numbers tell series apart. `cpu` may also be a load, but that seldom starts
 * at 0. */
static void find_numbered_tags(struct long_roles *roles, const struct grid *grid)
{
	for (size_t i = 0; count_role(roles, ROLE_VALUE) && i < roles->width; i++)
		if (roles->of[i] == ROLE_MEASURE &&
		    (is_called(roles->names[i], CODE_TAGS) ||
		     (is_called(roles->names[i], PROCESSOR_TAGS) &&
		      !strcmp(first_cell(grid, i), "0") && shares_first_time(roles, grid, i))))
			roles->of[i] = ROLE_TEXT;
}

/* The column that names the series, or -1. */
static int find_metric(const struct long_roles *roles, const struct grid *grid)
{
	size_t values = count_role(roles, ROLE_VALUE), measures = count_role(roles, ROLE_MEASURE);
	bool only_value = values && !measures && !has_column(roles, ROW_NAMES);

	for (size_t rank = 0; rank < ARRAY_SIZE(metric_names); rank++) {
		bool fits = rank == COMMON_METRIC_NAMES ? only_value : values || measures == 1;

		for (size_t i = 0; fits && i < roles->width; i++)
			if (roles->of[i] != ROLE_MEASURE &&
			    is_called(roles->names[i], metric_names[rank]))
				return i;
	}
	for (size_t i = roles->width; only_value && i--;)
		if ((roles->of[i] == ROLE_TEXT || roles->of[i] == ROLE_SOURCE) &&
		    shares_first_time(roles, grid, i))
			return i;
	return -1;
}

/* k6's tags are left out, and a lone number is the value whatever its name. */
static void settle_values(struct long_roles *roles)
{
	roles->k6 = has_column(roles, "metric_value") && has_column(roles, K6_TAGS);
	for (size_t i = 0; roles->k6 && i < roles->width; i++)
		if (roles->of[i] != ROLE_METRIC && roles->of[i] != ROLE_TIME &&
		    roles->of[i] != ROLE_VALUE)
			roles->of[i] = ROLE_NONE;
	if (!count_role(roles, ROLE_VALUE) && count_role(roles, ROLE_MEASURE) == 1)
		roles->of[long_roles__first(roles, ROLE_MEASURE)] = ROLE_VALUE;
}

int long_roles__find(struct long_roles *roles, const struct grid *grid,
		     const struct grid_row *header, struct pivot *pivot)
{
	const char *given = pivot->opts->series;
	int err, metric;

	*roles = (struct long_roles){ .width = grid_row__extent(header) };
	if (roles->width > LONG_FORM_MAX_COLUMNS || !grid->row_count ||
	    (given && !strcmp(given, "none")))
		return 0;
	for (size_t i = 0; i < roles->width; i++)
		roles->names[i] = grid_row__cell(header, i);
	assign_plain_roles(roles, grid);
	if (!count_role(roles, ROLE_TIME))
		return 0;
	find_numbered_tags(roles, grid);
	err = given ? take_given(roles, given, pivot->converter.table) : 0;
	if (err)
		return err;
	if (!count_role(roles, ROLE_METRIC)) {
		metric = find_metric(roles, grid);
		if (metric < 0)
			return 0;
		roles->of[metric] = ROLE_METRIC;
		if (!is_called(roles->names[metric], metric_names[0]))
			table__warn(pivot->converter.table,
				    "each '%s' becomes a column; 'series none' reads the rows as "
				    "they are",
				    roles->names[metric]);
	}
	settle_values(roles);
	return 1;
}
