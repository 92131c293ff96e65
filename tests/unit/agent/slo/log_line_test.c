#include <criterion/criterion.h>
#include <math.h>
#include <string.h>

#include "agent/slo/feeds/log_line.h"
#include "util/array.h"
#include "util/text.h"

#define NOW 1800000000.0
#define STAMP 1709568360.0 /* 2024-03-04 16:06:00 UTC */
#define COMMON "10.0.0.1 - bob [04/Mar/2024:17:06:00 +0100] \"GET /a?rt=9.999 HTTP/1.1\" 200 612"
#define COMBINED COMMON " \"-\" \"curl \\\" 7.777 rt=8.888 55\""

static const struct example {
	const char *kind, *field, *unit, *line;
	double ms, time; /* ms is NaN for a line that must be refused */
} examples[] = {
	{ "nginx", "", NULL, COMBINED " 0.123", 123, STAMP + 1 },
	{ "NGINX", "", NULL, COMBINED " 0.123 0.100 .\r", 123, STAMP + 1 },
	{ "nginx", "", NULL, COMBINED " urt=0.500 rt=0.020 uct=\"0.001\"", 20, STAMP + 1 },
	{ "nginx", "", NULL, COMMON " \"0.250\"", 250, STAMP + 1 },
	{ "nginx", "urt", NULL, COMBINED " rt=0.020 urt=\"0.015\"", 15, STAMP + 1 },
	{ "nginx", "-2", "ms", COMBINED " 42 HIT", 42, STAMP + 1 },
	{ "nginx", "2", NULL, "GET 0.5", 500, NAN },
	{ "nginx", "", NULL, "1709568360.250 0.004", 4, STAMP + 0.25 },
	{ "nginx", "", NULL, "2024-03-04T17:06:00+01:00 0.004", 4, STAMP + 1 },
	{ "nginx", "", NULL, COMBINED, NAN, 0 },
	{ "nginx", "", NULL, COMMON, NAN, 0 },
	{ "nginx", "40", NULL, COMBINED " 0.123", NAN, 0 },
	{ "apache", "", NULL, COMBINED " 2000000", 2000, STAMP + 3 },
	{ "apache", "", NULL, COMMON " 500000", 500, STAMP + 1.5 },
	{ "apache", "", NULL, "1500", 1.5, NAN },
	{ "apache", "", NULL, COMMON, NAN, 0 },
	{ "apache", "", NULL, COMBINED, NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":0.25}", 250, NAN },
	{ "json", "", NULL, "\xef\xbb\xbf{\"request_time\":\"0.25\"}\r", 250, NAN },
	{ "json", "", NULL, "{\"ua\":\"\xff\\x22\\\\x\",\"request_time\":1}", 1000, NAN },
	{ "json", "a.b", "us", "{\"a\":{\"b\":1500},\"ts\":1709568360500}", 1.5, STAMP + 0.5 },
	{ "json", "t", NULL, "{\"t\":\"12ms\",\"time\":\"2024-03-04T16:06:00.5Z\"}", 12,
	  STAMP + 0.5 },
	{ "json", "", NULL, "{\"request_time\":1,\"msec\":1900000000.5}", 1000, NAN },
	{ "json", "", NULL, "{\"request_time\":\"-\"}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":-1}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":1e300}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":0.2", NAN, 0 },
	{ NULL, "", NULL, "{\"request_time\":0.25}", 250, NAN },
	{ NULL, "", NULL, COMBINED " 0.123", 123, STAMP + 1 },
};

Test(slo_log_line, finds_the_response_time_and_when_it_ended)
{
	for (const struct example *each = examples; each < examples + ARRAY_SIZE(examples);
	     each++) {
		struct log_format format = { 0 };
		struct request request;
		char line[512];

		cr_assert_eq(log_format__set_kind(&format, each->kind), 0);
		cr_assert(!each->unit || !log_format__set_unit(&format, each->unit));
		text_copy(format.field, sizeof(format.field), each->field);
		text_copy(line, sizeof(line), each->line);
		cr_assert_eq(log_format__parse(&format, line, NOW, &request), !isnan(each->ms),
			     "%s", each->line);
		if (isnan(each->ms))
			continue;
		cr_expect_float_eq(request.ms, each->ms, 1e-9, "%s", each->line);
		cr_expect_float_eq(request.time, isnan(each->time) ? NOW : each->time, 1e-4, "%s",
				   each->line);
	}
}
