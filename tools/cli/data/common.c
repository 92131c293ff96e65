#include <strings.h>

#include "model/base/array.h"
#include "model/base/error.h"
#include "tools/cli/data/data.h"

int data_table_opts(const struct cli_args *args, struct table_opts *opts)
{
	static const char *const orders[] = { "month-first", "day-first" };
	const char *dates = cli_text(args, "dates"), *zone = cli_text(args, "zone");

	*opts = (struct table_opts){ 0 };
	if (dates) {
		int index = cli_match(dates, orders, ARRAY_SIZE(orders), "order of dates");

		if (index < 0)
			return index;
		opts->times.order = index ? DATE_DAY_FIRST : DATE_MONTH_FIRST;
	}
	opts->times.local = zone && !strcasecmp(zone, "local");
	if (zone && !opts->times.local)
		return timestamp_parse_zone(zone, &opts->times.utc_offset);
	return 0;
}

struct table *data_read(const struct cli_args *args, const char *path)
{
	struct table_opts opts;

	return data_table_opts(args, &opts) ? NULL : table__read_opts(path, &opts);
}
