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
		struct log_format format = { .needs_time = true };
		struct request request;
		char line[512];

		cr_assert_eq(log_format__set_kind(&format, each->kind), 0);
		cr_assert(!each->unit || !log_format__set_unit(&format, each->unit));
		text_copy(format.field, sizeof(format.field), each->field);
		text_copy(line, sizeof(line), each->line);
		cr_assert_eq(log_format__parse(&format, line, NOW, &request) == LINE_COUNTED,
			     !isnan(each->ms), "%s", each->line);
		if (isnan(each->ms))
			continue;
		cr_expect_float_eq(request.ms, each->ms, 1e-9, "%s", each->line);
		cr_expect_float_eq(request.time, isnan(each->time) ? NOW : each->time, 1e-4, "%s",
				   each->line);
	}
}

#define GET(path, status) \
	"::1 - - [04/Mar/2024:17:06:00 +0100] \"GET " path " HTTP/1.1\" " status " 5"

static const struct choice {
	struct log_format format;
	const char *line;
	enum line_use use;
	enum answer answer;
} choices[] = {
	{ { .errors = "5xx" }, GET("/", "502"), LINE_COUNTED, ANSWER_FAILED },
	{ { .errors = "5xx" },
	  GET("/ 500 ", "200") " \"status=500\" 500",
	  LINE_COUNTED,
	  ANSWER_GOOD },
	{ { .errors = "5XX, 429 !501" }, GET("/", "429"), LINE_COUNTED, ANSWER_FAILED },
	{ { .errors = "5xx, 429 !501" }, GET("/", "501"), LINE_COUNTED, ANSWER_GOOD },
	{ { .errors = "5xx" }, "path=/a status=503 rt=0.001", LINE_COUNTED, ANSWER_FAILED },
	{ { .errors = "5xx" }, "{\"status\":\"500\"}", LINE_COUNTED, ANSWER_FAILED },
	{ { .errors = "5xx" },
	  "{\"status\":\"info\",\"status_code\":500}",
	  LINE_COUNTED,
	  ANSWER_FAILED },
	{ { .errors = "5xx" }, "{\"request_time\":1}", LINE_COUNTED, ANSWER_UNRATED },
	{ { .errors = "5xx", .status_field = "a.b" },
	  "{\"status\":200,\"a\":{\"b\":500}}",
	  LINE_COUNTED,
	  ANSWER_FAILED },
	{ { .needs_status = true }, "{\"request_time\":1}", LINE_UNPARSED, 0 },
	{ { .needs_status = true }, "{\"status\":5000}", LINE_UNPARSED, 0 },
	{ { .statuses = "200-299" }, GET("/", "404"), LINE_FILTERED, 0 },
	{ { .statuses = "!404" }, GET("/", "404"), LINE_FILTERED, 0 },
	{ { .paths = "/api !/api/health" }, GET("/api/a?b=/c", "200"), LINE_COUNTED, 0 },
	{ { .paths = "/api/ !/api/health" }, GET("http://h/api", "200"), LINE_COUNTED, 0 },
	{ { .paths = "/api !/api/health" }, GET("/api/health?a", "200"), LINE_FILTERED, 0 },
	{ { .paths = "/api" }, GET("/apiary", "200"), LINE_FILTERED, 0 },
	{ { .paths = "!*.png" }, GET("/a/b.png", "200"), LINE_FILTERED, 0 },
	{ { .paths = "/api" }, "{\"request\":{\"uri\":\"/api/a\"}}", LINE_COUNTED, 0 },
	{ { .paths = "/api" }, "{\"request\":\"GET /api HTTP/2.0\"}", LINE_COUNTED, 0 },
	{ { .paths = "/api" }, "{\"status\":200}", LINE_UNPARSED, 0 },
	{ { .matches = "m=GET m=HEAD h=*.org" },
	  "{\"m\":\"HEAD\",\"h\":\"a.org\"}",
	  LINE_COUNTED,
	  0 },
	{ { .matches = "m=GET m=HEAD h=*.org" },
	  "{\"m\":\"GET\",\"h\":\"a.com\"}",
	  LINE_FILTERED,
	  0 },
	{ { .matches = "port=443 !bot=true" }, "{\"port\":443,\"bot\":false}", LINE_COUNTED, 0 },
	{ { .matches = "!ua=kube-probe*" }, "ua=\"kube-probe/1.2\" rt=0.001", LINE_FILTERED, 0 },
	{ { .matches = "1=::1" }, GET("/", "200"), LINE_COUNTED, 0 },
	{ { .matches = "h=a" }, "{}", LINE_FILTERED, 0 },
};

Test(slo_log_line, rates_and_filters_by_status_path_and_field)
{
	for (const struct choice *each = choices; each < choices + ARRAY_SIZE(choices); each++) {
		struct request request;
		char line[512];

		text_copy(line, sizeof(line), each->line);
		cr_expect_eq(log_format__parse(&each->format, line, NOW, &request), each->use, "%s",
			     each->line);
		cr_expect(!*each->format.errors || request.answer == each->answer, "%s",
			  each->line);
	}
}
