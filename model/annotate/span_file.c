#include <math.h>

#include "model/annotate/annotate.h"
#include "util/error.h"

struct places {
	int start, end, label;
};

/* The first row of spans. Without a header they start at once, in the usual order. */
static size_t read_header(const struct grid *grid, struct places *places)
{
	for (size_t i = 0; i < grid->row_count; i++) {
		const struct grid_row *row = &grid->rows[i];

		*places = (struct places){ grid_row__find(row, "start from begin start_time"),
					   grid_row__find(row, "end to stop until end_time"),
					   grid_row__find(row, "label fault type class") };
		if (places->start >= 0 && places->end >= 0 && places->label >= 0)
			return i + 1;
	}
	*places = (struct places){ 0, 1, 2 };
	return 0;
}

static int refuse(const struct grid *grid, const struct grid_row *row, int place,
		  const char *reason)
{
	return error_set(EINVAL, "%s: line %u, column %d: %s", grid->source, row->line, place + 1,
			 reason);
}

static int read_span(struct annotator *annotator, const struct grid *grid,
		     const struct grid_row *row, const struct places *places,
		     const struct timestamp_opts *style)
{
	const char *label = grid_row__cell(row, places->label);
	const char *until = grid_row__cell(row, places->end);
	double start, end = INFINITY;

	if (annotator__parse_time(annotator, grid_row__cell(row, places->start), style, &start))
		return refuse(grid, row, places->start, error_message());
	if (*until && annotator__parse_time(annotator, until, style, &end))
		return refuse(grid, row, places->end, error_message());
	if (end < start)
		return refuse(grid, row, places->end, "the span ends before it starts");
	if (!*label)
		return refuse(grid, row, places->label, "no label; a row is start,end,label");
	/* A span of no length marks the row at that instant. */
	if (annotator__add_span(annotator, start, end > start ? end : nextafter(end, INFINITY),
				label))
		return refuse(grid, row, places->label, error_message());
	return 0;
}

int annotator__read_spans(struct annotator *annotator, const struct grid *spans)
{
	struct places places;
	size_t first = read_header(spans, &places);
	struct timestamp_opts style = annotator__time_style(annotator, spans, places.start);
	int err = 0;

	if (first == spans->row_count)
		return error_set(EINVAL, "%s holds no spans; a row is start,end,label",
				 spans->source);
	if (!first && *spans->rows->cells != '#' && !strpbrk(spans->rows->cells, "0123456789"))
		return error_set(EINVAL, "%s: line %u: a header must name start, end and label",
				 spans->source, spans->rows->line);
	for (size_t i = first; !err && i < spans->row_count; i++)
		if (spans->rows[i].cells[0] != '#')
			err = read_span(annotator, spans, &spans->rows[i], &places, &style);
	return err;
}
