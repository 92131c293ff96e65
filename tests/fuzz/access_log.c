#include <math.h>

#include "agent/slo/feeds/log_line.h"
#include "tests/fuzz/fuzz.h"
#include "util/array.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char *const kinds[] = { NULL, "json", "nginx", "apache" };
	static const char *const fields[] = { "", "rt", "upstream.time", "2" };

	for (size_t kind = 0; kind < ARRAY_SIZE(kinds); kind++) {
		for (size_t field = 0; field < ARRAY_SIZE(fields); field++) {
			struct log_format format = { 0 };
			char *line = fuzz_text(data, size);
			struct request request;

			snprintf(format.field, sizeof(format.field), "%s", fields[field]);
			format.needs_time = true;
			if (field % 2) {
				snprintf(format.statuses, sizeof(format.statuses), "2xx !204");
				snprintf(format.paths, sizeof(format.paths), "/ !/health");
				snprintf(format.matches, sizeof(format.matches), "!method=P*");
			}
			if (log_format__set_kind(&format, kinds[kind]) ||
			    (log_format__parse(&format, line, 1710435960, &request) ==
				     LINE_COUNTED &&
			     !(request.ms >= 0 && isfinite(request.ms))))
				abort();
			free(line);
		}
	}
	return 0;
}
