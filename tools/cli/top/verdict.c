/* The top of the screen: what is wrong, who does it, who suffers, and what to do. */
#include <math.h>
#include <string.h>

#include "agent/core/names/parties.h"
#include "tools/cli/render.h"
#include "tools/cli/top/screen.h"

#define TERM_WIDTH 10
#define LONG_TEXT_ROWS 2

/* The rows that are left. Each part says how many of them later parts need. */
struct block {
	int row, end;
};

static int rows_for(const struct block *block, int wanted, int reserved)
{
	int room = block->end - block->row - reserved;

	if (block->row >= block->end)
		return 0;
	return room < 1 ? 1 : room < wanted ? room : wanted;
}

static struct pen begin_term(const struct block *block, const char *term)
{
	struct pen pen = pen_at(block->row, 1);

	pen__write(&pen, STYLE_FAINT, "%-*s", TERM_WIDTH, term);
	return pen;
}

static void write_term(struct block *block, const char *term, const char *text, int reserved)
{
	int rows = rows_for(block, LONG_TEXT_ROWS, reserved);

	if (rows && *text)
		block->row += pen__wrap(begin_term(block, term), STYLE_PLAIN, text, rows);
}

static void write_evidence(struct block *block, const json_t *list, int reserved)
{
	char line[768] = "", words[256];
	const json_t *evidence;
	size_t i;

	json_array_foreach(list, i, evidence)
		snprintf(line + strlen(line), sizeof(line) - strlen(line), "%s%s", i ? ", " : "",
			 render_evidence(words, sizeof(words), evidence));
	write_term(block, "evidence", line, reserved);
}

static void write_parties(struct block *block, const json_t *fault, bool waits, int reserved)
{
	const json_t *parties = json_object_get(fault, waits ? "victims" : "culprits");
	int rows = rows_for(block, render_parties_shown(parties), reserved);

	for (int i = 0; i < rows && i < (int)json_array_size(parties); i++, block->row++) {
		const json_t *party =
			waits && rows == 1 ? render_main_victim(fault) : json_array_get(parties, i);
		const char *service = party_service_or_cgroup(party);
		struct pen pen = begin_term(block, i ? "" : waits ? "victim" : "culprit");

		pen__write(&pen, STYLE_PLAIN | STYLE_BOLD, "%s", PARTY_NAME(party));
		pen__write(&pen, STYLE_PLAIN, "  %s", PARTY_AMOUNT(party, waits));
		pen__write(&pen, STYLE_FAINT, "  %s%s", *service == '/' ? "cgroup " : "", service);
	}
}

static void write_headline(struct block *block, const struct verdict *verdict,
			   const struct finding *finding)
{
	static const char *const badges[] = { "LOW", "MEDIUM", "HIGH" };
	int style = (STYLE_LOW + finding->severity) | STYLE_BOLD;
	struct pen pen = pen_at(block->row++, 1);

	pen__write(&pen, style | STYLE_INVERSE, " %s ", badges[finding->severity]);
	pen__write(&pen, style, " %s", finding->name);
	if (*finding->where)
		pen__write(&pen, STYLE_PLAIN | STYLE_BOLD, " on %s", finding->where);
	pen__write(&pen, STYLE_FAINT, "  p %.2f", finding->probability);
	if (finding->caused_by >= 0)
		pen__write(&pen, STYLE_PLAIN, "  from %s", fault_infos[finding->caused_by]->name);
	if (verdict->finding_count > 1)
		pen__write(&pen, STYLE_FAINT, "  also (Tab):");
	for (size_t i = 0; i < verdict->finding_count; i++)
		if (&verdict->findings[i] != finding)
			pen__write(&pen, STYLE_LOW + verdict->findings[i].severity, " %s",
				   verdict->findings[i].name);
}

static void write_finding(struct block *block, const struct verdict *verdict,
			  const struct finding *finding)
{
	json_t *fault = finding__to_json(finding);
	int victims = finding->victim_count > 0, culprits = finding->culprit_count > 0;

	write_headline(block, verdict, finding);
	block->row += pen__wrap(pen_at(block->row, 1), STYLE_PLAIN | STYLE_BOLD, finding->summary,
				rows_for(block, LONG_TEXT_ROWS + 1, 2 + culprits + victims));
	write_evidence(block, json_object_get(fault, "evidence"),
		       LONG_TEXT_ROWS + culprits + victims);
	write_parties(block, fault, false, LONG_TEXT_ROWS + victims);
	write_parties(block, fault, true, LONG_TEXT_ROWS);
	write_term(block, "next", finding->advice, 0);
	json_decref(fault);
}

static void write_normal(struct block *block, const struct verdict *verdict)
{
	struct pen pen = pen_at(block->row++, 1);
	const char *reason = "";
	char missing[512] = "";
	int assessed = 0;

	for (int fault = 0; fault < FAULT_COUNT; fault++) {
		assessed += !isnan(verdict->probabilities[fault]);
		if (!isnan(verdict->probabilities[fault]))
			continue;
		snprintf(missing + strlen(missing), sizeof(missing) - strlen(missing), "%s%s",
			 *missing ? ", " : "not assessed: ", fault_infos[fault]->name);
		reason = *reason ? reason : verdict->not_assessed[fault];
	}
	pen__write(&pen, (assessed ? STYLE_NORMAL : STYLE_LOW) | STYLE_BOLD | STYLE_INVERSE, " %s ",
		   assessed ? "NORMAL" : "NO VERDICT");
	pen__write(&pen, STYLE_PLAIN | STYLE_BOLD, " No fault holds among the %d assessed.",
		   assessed);
	if (verdict->stall_probability > 0.5F) {
		json_t *attributed =
			evidence_to_json(verdict->attributed, verdict->attributed_count);

		write_term(block, "stall", "Work is being held up, though no fault holds yet.", 0);
		write_evidence(block, attributed, 0);
		json_decref(attributed);
	}
	write_term(block, "missing", missing, 1);
	write_term(block, "because", reason, 0);
}

void draw_verdict(const struct verdict *verdict, size_t chosen, int top, int rows)
{
	/* A blank row sets the verdict off from the title when there is room for one. */
	struct block block = { top + (rows > 8), top + rows };

	if (verdict->finding_count)
		write_finding(&block, verdict, &verdict->findings[chosen % verdict->finding_count]);
	else
		write_normal(&block, verdict);
}
