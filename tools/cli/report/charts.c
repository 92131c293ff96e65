/* The sections of the report that are drawn against time. */
#include "agent/core/resource.h"
#include "tools/cli/report/page.h"
#include "tools/cli/report/plot.h"
#include "tools/cli/report/report.h"
#include "tools/cli/view/ceiling.h"
#include "tools/cli/view/period.h"

#define TRACK_HEIGHT 24
#define TRACK_SPACING 5
#define OBJECTIVE_HEIGHT 130
#define CHARTS_PER_ROW 3
#define ANY_TRACK TRACKS_MAX

/* A value for each slice. */
#define FILL(values, strip, expression)                             \
	for (size_t each = 0; each < REPORT_SLICES; each++) {       \
		const struct slice *slice = &(strip)->slices[each]; \
		(values)[each] = (expression);                      \
	}

static double fraction_at(size_t slice)
{
	return (double)slice / REPORT_SLICES;
}

static double time_at(const struct strip *strip, size_t slice)
{
	return strip->since + (strip->until - strip->since) * fraction_at(slice);
}

static size_t run_end(const float values[REPORT_SLICES], size_t start)
{
	size_t end = start + 1;

	while (end < REPORT_SLICES && values[end] == values[start])
		end++;
	return end;
}

static int level_of(const struct slice *slice, size_t track)
{
	int level = track == ANY_TRACK ? 0 : slice->levels[track];

	for (size_t i = 0; track == ANY_TRACK && i < TRACKS_MAX; i++)
		level = slice->levels[i] > level ? slice->levels[i] : level;
	return level;
}

/* One path for each severity, which stays small however often a fault comes and goes. */
static void shade_faults(const struct plot *plot, const struct strip *strip, size_t track)
{
	for (enum severity severity = SEVERITY_LOW; severity <= SEVERITY_HIGH; severity++) {
		float held[REPORT_SLICES];
		char class[32];

		FILL(held, strip,
		     level_of(slice, track) == (int)LEVEL_OF(severity) ? plot->ceiling : NAN);
		snprintf(class, sizeof(class), "wash %s", severity_name(severity));
		plot__steps(plot, held, REPORT_SLICES, STEPS_AREA, class);
	}
}

/* One row of the timeline as a plot of its own, from 0 to 1. */
static struct plot row_of(const struct plot *timeline, size_t row)
{
	struct plot plot = *timeline;

	plot.top += row * TRACK_HEIGHT;
	plot.height = TRACK_HEIGHT - TRACK_SPACING;
	return plot;
}

static void draw_row(const struct plot *row, const struct strip *strip, const char *name,
		     const float probabilities[REPORT_SLICES])
{
	float sampled[REPORT_SLICES];

	plot__label_left(row, 0.5, "name", name);
	FILL(sampled, strip, slice->samples ? 1 : 0);
	for (size_t start = 0, end; start < REPORT_SLICES; start = end) {
		end = run_end(sampled, start);
		if (sampled[start])
			plot__box(row, (struct box){ fraction_at(start), fraction_at(end), 0, 1 },
				  "bed", NULL);
	}
	plot__steps(row, probabilities, REPORT_SLICES, STEPS_AREA, "area plain");
}

static void draw_track(const struct plot *row, const struct strip *strip, size_t track)
{
	float values[REPORT_SLICES];

	FILL(values, strip, slice->levels[track] ? NAN : slice->probabilities[track]);
	draw_row(row, strip, strip->tracks[track], values);
	FILL(values, strip, slice->levels[track]);
	for (size_t start = 0, end; start < REPORT_SLICES; start = end) {
		char class[32], tip[64];

		end = run_end(values, start);
		if (!values[start])
			continue;
		snprintf(class, sizeof(class), "fill %s", severity_name(values[start] - 1));
		snprintf(tip, sizeof(tip), "%.8s to %.8s", CLOCK("%T", time_at(strip, start)),
			 CLOCK("%T", time_at(strip, end)));
		plot__box(row, (struct box){ fraction_at(start), fraction_at(end), 0, 1 }, class,
			  tip);
	}
}

void report_timeline(FILE *out, const struct digest *digest)
{
	const struct strip *strip = digest->strip;
	size_t tracks[TRACKS_MAX], count = 0;
	struct plot timeline, row;
	float stall[REPORT_SLICES];

	for (size_t track = 0; track < strip->track_count; track++)
		if (strip__level(strip, track))
			tracks[count++] = track;
	fputs("<h2>Timeline</h2>\n<p class=hint>", out);
	for (int severity = SEVERITY_HIGH; severity >= SEVERITY_LOW; severity--)
		page_key(out, severity_name(severity), severity_name(severity));
	fputs("Blue is a probability: of a fault before it holds, and that work is stalling.</p>\n",
	      out);
	timeline = plot_wide(out, TRACK_HEIGHT * (count + 1) - TRACK_SPACING, 1);
	plot__open(&timeline, "when each fault held");
	for (size_t i = 0; i < count; i++) {
		row = row_of(&timeline, i);
		draw_track(&row, strip, tracks[i]);
	}
	FILL(stall, strip, slice->stall_probability);
	row = row_of(&timeline, count);
	draw_row(&row, strip, "stalling", stall);
	plot__time_axis(&timeline, strip->since, strip->until);
	plot__close(&timeline);
}

static void draw_objective(FILE *out, const struct strip *strip, size_t index)
{
	const struct strip_objective *objective = &strip->objectives[index];
	float values[REPORT_SLICES], peak = 0;
	struct plot plot;

	for (const struct slice *slice = strip->slices; slice < strip->slices + REPORT_SLICES;
	     slice++)
		peak = fmaxf(peak, fmaxf(slice->responses[index].ms,
					 slice->responses[index].threshold_ms));
	fprintf(out, "<h3>%s</h3>\n<p class=hint>", HTML(objective->name));
	for (enum blame blame = 0; blame < BLAME_COUNT; blame++) {
		char class[16], meaning[64];

		snprintf(class, sizeof(class), "blame%u", blame);
		snprintf(meaning, sizeof(meaning), "%s (%zu)", blame_names[blame],
			 objective->intervals[blame]);
		if (objective->intervals[blame])
			page_key(out, class, meaning);
	}
	fputs("</p>\n", out);
	plot = plot_wide(out, OBJECTIVE_HEIGHT, chart_ceiling(peak, ""));
	plot__open(&plot, "response time against its threshold");
	if (peak > 0)
		plot__value_axis(&plot, "ms");
	for (enum blame blame = 0; blame < BLAME_COUNT; blame++) {
		char class[32];

		snprintf(class, sizeof(class), "%s blame%u", blame ? "fill" : "area", blame);
		FILL(values, strip,
		     slice->responses[index].blame == blame
			     ? plot.ceiling *
				       response__height(slice->responses[index], plot.ceiling)
			     : NAN);
		if (objective->intervals[blame])
			plot__steps(&plot, values, REPORT_SLICES, STEPS_AREA, class);
	}
	FILL(values, strip, slice->responses[index].threshold_ms);
	plot__steps(&plot, values, REPORT_SLICES, STEPS_LINE, "limit");
	plot__time_axis(&plot, strip->since, strip->until);
	plot__close(&plot);
}

void report_objectives(FILE *out, const struct digest *digest)
{
	if (digest->strip->objective_count)
		page_section(out, "Service level",
			     "Response time against its threshold (dashed). A violation has the "
			     "colour of "
			     "the metrics that it is attributed to, which shows correlation and "
			     "not cause.");
	for (size_t i = 0; i < digest->strip->objective_count; i++) {
		draw_objective(out, digest->strip, i);
		report_attributions(out, digest, digest->strip->objectives[i].name);
	}
}

/* With a `card`, the caption compares before and during. */
static void draw_feature(FILE *out, const struct digest *digest, enum feature feature,
			 const struct card *card)
{
	const struct feature_info *info = &feature_infos[feature];
	const struct strip *strip = digest->strip;
	struct plot plot = plot_small(out, chart_ceiling(strip__peak(strip, feature), info->unit));
	float values[REPORT_SLICES];

	fprintf(out, "<figure><figcaption title=\"%s: %s\"><b>%s</b><small>",
		feature_names[feature], HTML(info->meaning), HTML(info->label));
	if (card && !isnan(digest__before(digest, card, feature)))
		fprintf(out, "before %s, ",
			WITH_UNIT(digest__before(digest, card, feature), info->unit));
	if (card)
		fprintf(out, "during %s, ",
			WITH_UNIT(digest__during(digest, card, feature), info->unit));
	fprintf(out, "peak %s</small></figcaption>\n",
		WITH_UNIT(strip__peak(strip, feature), info->unit));
	plot__open(&plot, info->meaning);
	shade_faults(&plot, strip, card ? card->track : ANY_TRACK);
	plot__value_axis(&plot, info->unit);
	FILL(values, strip, slice__mean(slice, feature));
	plot__steps(&plot, values, REPORT_SLICES, STEPS_AREA, "area plain");
	FILL(values, strip, slice->peaks[feature]);
	plot__steps(&plot, values, REPORT_SLICES, STEPS_LINE, "line plain");
	plot__time_axis(&plot, strip->since, strip->until);
	plot__close(&plot);
	fputs("</figure>\n", out);
}

/* One row of charts, each of a different feature that was measured. */
struct chart_row {
	enum feature features[CHARTS_PER_ROW];
	size_t count;
};

static void chart_row__offer(struct chart_row *row, const struct strip *strip, int feature)
{
	if (feature < 0 || row->count == CHARTS_PER_ROW ||
	    isnan(strip__peak(strip, FEATURE_MEASURED(feature))))
		return;
	for (size_t i = 0; i < row->count; i++)
		if ((int)row->features[i] == FEATURE_MEASURED(feature))
			return;
	row->features[row->count++] = FEATURE_MEASURED(feature);
}

static void chart_row__offer_panel(struct chart_row *row, const struct strip *strip,
				   const struct panel *panel)
{
	for (size_t i = 0; i < PANEL_ROWS; i++)
		if (panel->gauges[i].label)
			chart_row__offer(row, strip, panel->gauges[i].feature);
}

static void chart_row__draw(const struct chart_row *row, FILE *out, const char *heading,
			    const struct digest *digest, const struct card *card)
{
	fprintf(out, "<h3>%s</h3>\n<div class=charts>\n%s", HTML(heading),
		row->count ? "" : "<small>Not measured.</small>");
	for (size_t i = 0; i < row->count; i++)
		draw_feature(out, digest, row->features[i], card);
	fputs("</div>\n", out);
}

/* The model's evidence, then its other inputs, then the fault's resource. */
static struct chart_row evidence_row(const struct strip *strip, const struct card *card)
{
	struct chart_row row = { 0 };
	struct panel panels[RESOURCE_COUNT];
	const struct fault_info *info;
	const json_t *evidence;
	size_t index;

	json_array_foreach(json_object_get(card->fault, "evidence"), index, evidence)
		chart_row__offer(&row, strip, feature_find(json_text_at(evidence, "feature")));
	if (card->track >= FAULT_COUNT)
		return row;
	info = fault_infos[card->track];
	for (size_t i = 0; i < FAULT_INPUTS_MAX && info->inputs[i].direction; i++)
		chart_row__offer(&row, strip, info->inputs[i].feature);
	for (size_t i = 0; i < resources_panels(panels); i++)
		if (panel__shows(&panels[i], info->resource))
			chart_row__offer_panel(&row, strip, &panels[i]);
	return row;
}

void report_evidence(FILE *out, const struct digest *digest)
{
	bool drawn[TRACKS_MAX] = { 0 };

	if (digest->card_count)
		page_section(out, "Evidence",
			     "Shaded while the fault held. The line is the highest sample at each "
			     "point, "
			     "and the area under it the mean.");
	for (size_t i = 0; i < digest->card_count; i++) {
		const struct card *card = &digest->cards[i];
		struct chart_row row;

		if (card->track < 0 || drawn[card->track])
			continue;
		drawn[card->track] = true;
		row = evidence_row(digest->strip, card);
		chart_row__draw(&row, out, json_text_at(card->fault, "name"), digest, card);
	}
}

void report_resources(FILE *out, const struct digest *digest)
{
	struct panel panels[RESOURCE_COUNT];
	size_t count = resources_panels(panels);

	page_section(out, "The host", "Shaded while any fault held.");
	for (size_t i = 0; i < count; i++) {
		struct chart_row row = { 0 };

		chart_row__offer_panel(&row, digest->strip, &panels[i]);
		chart_row__draw(&row, out, panels[i].title, digest, NULL);
	}
}
