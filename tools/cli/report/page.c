#include "tools/cli/report/page.h"

#include <string.h>

#include "util/atomic_file.h"
#include "util/error.h"
#include "util/text.h"

/* A class that names a colour sets --c, which the element's own rule then uses. */
static const char style[] =
	":root{color-scheme:light dark;--ink:#1b2430;--soft:#5d6877;--rule:#dde2e8;--paper:#fff;"
	"--panel:#f4f6f9;--line:#2f6fbd}\n"
	"@media screen and (prefers-color-scheme:dark){:root{--ink:#e3e8ef;--soft:#9aa6b5;"
	"--rule:#323b47;--paper:#14181e;--panel:#1d232b;--line:#6aa7f0}}\n"
	".high{--c:#d13438}.medium{--c:#dd7a00}.low{--c:#b89a12}.normal{--c:#22884f}"
	".plain,.blame0{--c:var(--line)}.calm{--c:#94a0b0}.blame1{--c:#d13438}.blame2{--c:#8e55c9}"
	".blame3{--c:#dd7a00}.blame4{--c:#0e9aa0}.blame5{--c:#8a6a4f}.blame6{--c:#94a0b0}\n"
	"body{margin:0 auto;max-width:960px;padding:24px min(24px,3vw) "
	"48px;background:var(--paper);"
	"color:var(--ink);font:15px/1.45 system-ui,sans-serif;overflow-wrap:anywhere;"
	"print-color-adjust:exact}\n"
	"h1{font-size:clamp(18px,2.5vw,24px);line-height:1.2;text-wrap:balance;margin:6px 0 "
	"14px}h2{font-size:18px;margin:30px 0 2px}"
	"h3{font-size:15px;margin:14px 0 6px}p{margin:4px 0}\n"
	".hint,header,footer,small,dt,th{color:var(--soft);font-size:13px;font-weight:400}"
	".hint{margin-bottom:8px}footer{margin-top:32px}\n"
	".card{border-left:5px solid var(--c);background:var(--panel);border-radius:6px;"
	"padding:10px 16px;margin:10px 0;break-inside:avoid}.card h3{margin:0 0 "
	"4px;font-size:16px}\n"
	".effect{margin-left:min(24px,3vw)}.chain{line-height:1.9;margin-bottom:10px}"
	".chain span{background:var(--panel);border-radius:4px;padding:3px 7px}\n"
	"article,.part{border-top:3px solid var(--rule);margin-top:40px;padding-top:16px}"
	"article h1,.part{font-size:clamp(17px,2.2vw,21px)}article "
	"h2{font-size:16px;margin-top:22px}\n"
	".wide{overflow-x:auto}.wide svg{min-width:680px}"
	".long{overflow-wrap:anywhere;min-width:12em}.whole{white-space:nowrap}\n"
	".badge{background:var(--c);color:#fff;border-radius:4px;padding:2px 7px;font-size:11px;"
	"font-weight:700;text-transform:uppercase;vertical-align:2px;white-space:nowrap}\n"
	"dl{display:grid;grid-template-columns:max-content 1fr;gap:1px 12px;margin:6px 0 0;"
	"align-items:baseline}dd{margin:0;font-size:14px}\n"
	".figures{display:flex;flex-wrap:wrap;gap:8px 40px;margin:12px 0}"
	".figures b{display:block;font-size:24px}\n"
	".charts{display:grid;grid-template-columns:repeat(auto-fill,minmax(280px,1fr));"
	"gap:14px 24px}figure{margin:0;break-inside:avoid;display:flex;flex-direction:column}"
	"figcaption{font-size:13px;flex:1}"
	"figcaption b{display:block}\n"
	"svg{display:block;width:100%;height:auto}text{fill:var(--soft);font-size:11px}"
	"text.name{fill:var(--ink);font-size:13px}.end{text-anchor:end}.mid{text-anchor:middle}\n"
	".fill{fill:var(--c)}.wash{fill:var(--c);opacity:.12}.area{fill:var(--c);opacity:.25}"
	".bed{fill:var(--panel)}.rule{stroke:var(--rule);fill:none}"
	".line{stroke:var(--c);stroke-width:1.5;stroke-linejoin:round;fill:none}"
	".limit{stroke:var(--ink);stroke-dasharray:5 4;fill:none}\n"
	".flames text{fill:#1b2430;font-family:monospace;white-space:pre}.flame0{fill:#c3ccd8}"
	".flame1{fill:#f6b26b}.flame2{fill:#f9cf7a}.flame3{fill:#f29e7e}.flame4{fill:#efdc8d}\n"
	".key{margin-right:14px;white-space:nowrap}.key i{display:inline-block;width:10px;"
	"height:10px;border-radius:2px;margin-right:5px;background:var(--c)}\n"
	".scroll{overflow-x:auto}table{border-collapse:collapse;width:100%;font-size:14px;"
	"overflow-wrap:normal}td,th{text-align:left;padding:4px 12px 4px 0;"
	"border-bottom:1px solid var(--rule);vertical-align:baseline}"
	".n{text-align:right;font-variant-numeric:tabular-nums;white-space:nowrap}\n"
	".bar{display:inline-block;height:9px;border-radius:2px;margin-right:8px;"
	"background:var(--c)}\n"
	".matrix{width:auto}.matrix td{text-align:center;min-width:34px;padding:4px;"
	"border:1px solid var(--rule)}.matrix th{border:0;color:var(--ink)}"
	".matrix thead th{vertical-align:bottom;padding:0 0 6px;text-align:center}"
	".matrix thead span{writing-mode:vertical-rl;rotate:180deg}\n";

char *html_escape(char *out, size_t size, const char *text)
{
	char printable[size];
	size_t used = 0;

	for (const char *at = text_printable(printable, size, text);
	     *at && used + sizeof("&#00;") < size; at++) {
		if (strchr("&<>\"'", *at))
			used += sprintf(out + used, "&#%d;", *at);
		else
			out[used++] = *at;
	}
	out[used] = '\0';
	return out;
}

int page_write(const char *path, const char *title, void (*write)(FILE *out, const void *content),
	       const void *content)
{
	struct atomic_file *file = atomic_file__open(path);
	FILE *out;

	if (!file)
		return -EIO;
	out = atomic_file__stream(file);
	fprintf(out,
		"<!DOCTYPE html>\n<html lang=en><head><meta charset=utf-8>\n"
		"<meta http-equiv=Content-Security-Policy "
		"content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
		"<meta name=viewport content=\"width=device-width,initial-scale=1\">\n"
		"<title>%s</title>\n<style>\n%s</style></head><body>\n",
		HTML(title), style);
	write(out, content);
	fputs("<footer>Written by stalldx " STALLDX_VERSION ".</footer>\n</body></html>\n", out);
	return atomic_file__commit(file);
}

void page_section(FILE *out, const char *heading, const char *hint)
{
	fprintf(out, "<h2>%s</h2>\n<p class=hint>%s</p>\n", heading, hint);
}

void page_table(FILE *out, const char *headings)
{
	fputs("<div class=scroll><table><tr>", out);
	while (*headings) {
		bool numeric = *headings == '#';
		int length = strcspn(headings, "|");

		fprintf(out, "<th%s>%.*s", numeric ? " class=n" : "", length - numeric,
			headings + numeric);
		headings += length + (headings[length] == '|');
	}
	fputc('\n', out);
}

void page_table_end(FILE *out)
{
	fputs("</table></div>\n", out);
}

void page_key(FILE *out, const char *class, const char *meaning)
{
	fprintf(out, "<span class=\"key %s\"><i></i>%s</span> ", class, HTML(meaning));
}

void page_figure(FILE *out, const char *figure, const char *caption)
{
	fprintf(out, "<div><b>%s</b><small>%s</small></div>\n", HTML(figure), HTML(caption));
}
