#include "tools/cli/report/report.h"

#include "tools/cli/report/page.h"
#include "tools/cli/source.h"

static void write_sections(FILE *out, const void *digest)
{
	report_summary(out, digest);
	report_timeline(out, digest);
	report_objectives(out, digest);
	report_evidence(out, digest);
	report_latencies(out, digest);
	report_parties(out, digest);
	report_flame_graph(out, digest);
	report_ruled_out(out, digest);
	report_resources(out, digest);
	report_services(out, digest);
	report_incidents(out, digest);
}

int report_write(const char *path, const struct digest *digest)
{
	char title[sizeof(digest->host) + 64];

	snprintf(title, sizeof(title), "stalldx report: %s%s%s", digest->host,
		 *digest->host ? ", " : "", LOCAL_TIME(digest->strip->since));
	return page_write(path, title, write_sections, digest);
}
