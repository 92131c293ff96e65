/* The resources' panels. Sparklines span the same time as the timelines. */
#include <curses.h>

#include "agent/core/resource.h"
#include "tools/cli/top/screen.h"
#include "tools/cli/view/ceiling.h"

#define LABEL_WIDTH 9
#define VALUE_WIDTH 12
#define GUTTER 2

static int panel_style(const struct panel *panel, const struct verdict *verdict)
{
	int style = STYLE_PLAIN;

	for (size_t i = 0; i < verdict->finding_count; i++) {
		const struct finding *finding = &verdict->findings[i];
		int own = STYLE_LOW + finding->severity;

		if (panel__shows(panel, fault_info(finding->fault)->resource) &&
		    (style == STYLE_PLAIN || own > style))
			style = own;
	}
	return style;
}

static void draw_sparkline(struct pen *pen, const struct player *player, enum feature feature)
{
	const struct strip *strip = player->strip;
	double ceiling = chart_ceiling(strip__peak(strip, feature), feature_infos[feature].unit);
	size_t width = pen->end > pen->column ? pen->end - pen->column : 0;
	size_t cursor = player__cursor(player);

	for (size_t bar = 0; bar < width; bar++) {
		size_t first = bar * strip->slice_count / width;
		size_t end = (bar + 1) * strip->slice_count / width;
		float peak = strip->slices[first].peaks[feature];

		for (size_t i = first; i < end; i++)
			peak = fmaxf(peak, strip->slices[i].peaks[feature]);
		pen__write(pen, cursor >= first && cursor < end ? STYLE_PLAIN : STYLE_CHART, "%s",
			   glyph_for_height(peak / ceiling));
	}
}

static void draw_gauge(struct pen pen, const struct player *player, const struct gauge *gauge)
{
	/* Thousandths at most, so that next to nothing still fits the column. */
	double value = round(player->shown.sample.features[gauge->feature] * 1000) / 1000;

	pen__write(&pen, STYLE_FAINT, "%-*s", LABEL_WIDTH, gauge->label);
	pen__write(
		&pen, STYLE_PLAIN, "%*.*s ", VALUE_WIDTH, VALUE_WIDTH,
		WITH_UNIT(value, gauge->unit ? gauge->unit : feature_infos[gauge->feature].unit));
	draw_sparkline(&pen, player, gauge->feature);
}

void draw_panels(const struct player *player, int top, int gauges, bool airy)
{
	int height = airy + 1 + gauges, width = (COLS - 2 - GUTTER) / 2;
	struct panel panels[RESOURCE_COUNT];
	int count = resources_panels(panels);

	for (int i = 0; i < count; i++) {
		const struct panel *panel = &panels[i];
		int left = 1 + i % 2 * (width + GUTTER);
		struct pen pen = { top + airy + i / 2 * height, left, left + width };

		draw_heading(pen, panel_style(panel, &player->shown.verdict), panel->title);
		for (int gauge = 0; gauge < gauges; gauge++) {
			pen.row++;
			if (panel->gauges[gauge].label)
				draw_gauge(pen, player, &panel->gauges[gauge]);
		}
	}
}
