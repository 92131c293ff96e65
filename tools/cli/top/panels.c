/* The resources' panels. Sparklines span the same time as the timelines. */
#include <curses.h>
#include <string.h>

#include "agent/core/resource.h"
#include "tools/cli/top/screen.h"
#include "tools/cli/view/ceiling.h"

#define LABEL_WIDTH 9
#define VALUE_WIDTH 12
#define GUTTER 2
#define PANEL_WIDTH 40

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

static void format_gauge(char out[VALUE_WIDTH + 1], const struct player *player,
			 const struct gauge *gauge)
{
	/* Thousandths at most, so that next to nothing still fits the column. */
	double value = round(player->shown.sample.features[gauge->feature] * 1000) / 1000;

	unit_format(out, VALUE_WIDTH + 1, value,
		    gauge->unit ? gauge->unit : feature_infos[gauge->feature].unit);
}

static void draw_gauge(struct pen pen, const struct player *player, const struct gauge *gauge)
{
	char value[VALUE_WIDTH + 1];

	format_gauge(value, player, gauge);
	pen__write(&pen, STYLE_FAINT, "%-*s", LABEL_WIDTH, gauge->label);
	pen__write(&pen, STYLE_PLAIN, "%*s ", VALUE_WIDTH, value);
	draw_sparkline(&pen, player, gauge->feature);
}

static int panel_columns(void)
{
	return COLS / PANEL_WIDTH > 2 ? COLS / PANEL_WIDTH : 2;
}

int panels_left_over(void)
{
	struct panel panels[RESOURCE_COUNT];
	int left = (int)resources_panels(panels) - PANEL_TIERS * panel_columns();

	return left > 0 ? left : 0;
}

/* As many of its values as fit, without their sparklines. */
static void draw_in_one_line(struct pen pen, const struct player *player, const struct panel *panel)
{
	pen__write(&pen, panel_style(panel, &player->shown.verdict) | STYLE_BOLD, "%-*s",
		   LABEL_WIDTH, panel->title);
	for (const struct gauge *gauge = panel->gauges; gauge < panel->gauges + PANEL_ROWS;
	     gauge++) {
		char value[VALUE_WIDTH + 1];

		if (!gauge->label)
			continue;
		format_gauge(value, player, gauge);
		if (pen.column + (int)(strlen(gauge->label) + strlen(value)) + 1 > pen.end)
			break;
		pen__write(&pen, STYLE_FAINT, "%s ", gauge->label);
		pen__write(&pen, STYLE_PLAIN, "%s   ", value);
	}
}

void draw_panels(const struct player *player, int top, int gauges, bool airy)
{
	struct panel panels[RESOURCE_COUNT];
	int count = resources_panels(panels), whole = count - panels_left_over();
	int columns = (whole + PANEL_TIERS - 1) / PANEL_TIERS, height = airy + 1 + gauges;
	int width = (COLS - 2 - (columns - 1) * GUTTER) / columns;

	for (int i = 0; i < whole; i++) {
		const struct panel *panel = &panels[i];
		int left = 1 + i % columns * (width + GUTTER);
		struct pen pen = { top + airy + i / columns * height, left, left + width };

		draw_heading(pen, panel_style(panel, &player->shown.verdict), panel->title);
		for (int gauge = 0; gauge < gauges; gauge++) {
			pen.row++;
			if (panel->gauges[gauge].label)
				draw_gauge(pen, player, &panel->gauges[gauge]);
		}
	}
	for (int i = count - 1; i >= whole; i--) {
		if (i > whole && panel_style(&panels[i], &player->shown.verdict) == STYLE_PLAIN)
			continue;
		draw_in_one_line(pen_at(top + PANEL_TIERS * height, 1), player, &panels[i]);
		break;
	}
}
