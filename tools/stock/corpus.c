#include "tools/stock/corpus.h"

#include <math.h>
#include <string.h>

#include "agent/history/table_recording.h"
#include "model/table/table.h"
#include "util/array.h"
#include "util/error.h"

struct label_columns {
	const struct column *label, *injected, *borderline, *unjudged, *victim_slow;
};

/* Whether a cell of names joined by + has this one. A column with no names is not text. */
static bool lists(const struct column *column, size_t row, const char *name)
{
	const char *names = column->kind == COLUMN_TEXT ? column__text(column, row) : NULL;

	while (names && *names) {
		size_t length = strcspn(names, "+");

		if (length == strlen(name) && !strncmp(names, name, length))
			return true;
		names += length + (names[length] == '+');
	}
	return false;
}

/* Where nothing was injected, work without a victim to time it is taken to be unharmed. */
static void read_labels(const struct label_columns *columns, size_t row, struct corpus_row *out)
{
	bool settling = lists(columns->unjudged, row, "all");
	double slow = columns->victim_slow->numbers[row];

	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		const char *name = fault_infos[fault]->name;

		if (settling || lists(columns->unjudged, row, name) ||
		    lists(columns->borderline, row, name))
			out->faults[fault] = UNJUDGED;
		else
			out->faults[fault] = lists(columns->label, row, name);
	}
	if (!isnan(slow))
		out->victim_slow = slow > 0;
	else
		out->victim_slow = column__is_missing(columns->injected, row) &&
						   column__is_missing(columns->unjudged, row)
					   ? false
					   : UNJUDGED;
}

static int add_rows(struct corpus *corpus, const struct table_recording *recording)
{
	const struct table *table = table_recording__table(recording);
	struct label_columns columns = { table__require(table, "label"),
					 table__require(table, "injected"),
					 table__require(table, "borderline"),
					 table__require(table, "unjudged"),
					 table__require(table, "victim_slow") };
	struct trailing trailing = { 0 };
	struct sample sample = { 0 };

	if (!columns.label || !columns.injected || !columns.borderline || !columns.unjudged ||
	    !columns.victim_slow)
		return -EINVAL;
	if (array_reserve(&corpus->rows, &corpus->capacity, corpus->count + table->rows))
		return error_no_memory();
	for (size_t row = 0; row < table->rows; row++) {
		struct corpus_row *out = &corpus->rows[corpus->count++];

		if (table_recording__sample(recording, row, &sample)) {
			trailing.seen = 0;
			corpus->runs++;
		}
		trailing__extend(&trailing, sample.features);
		memcpy(out->features, sample.features, sizeof(out->features));
		read_labels(&columns, row, out);
		out->run = corpus->runs - 1;
	}
	return 0;
}

int corpus__add_file(struct corpus *corpus, const char *path)
{
	struct table_recording *recording = table_recording__read(path);
	int err = recording ? add_rows(corpus, recording) : -EINVAL;

	table_recording__free(recording);
	return err;
}
