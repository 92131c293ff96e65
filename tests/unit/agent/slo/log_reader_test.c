#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "agent/slo/log/reader.h"
#include "util/array.h"
#include "util/error.h"
#include "util/text.h"

#define STAMP 1709568360.0 /* 2024-03-04 16:06:00 UTC */
#define COMMON "10.0.0.1 - bob [04/Mar/2024:17:06:00 +0100] \"GET /a?rt=9.999 HTTP/1.1\" 200 612"
#define COMBINED COMMON " \"-\" \"curl \\\" 7.777 rt=8.888 55\""
#define SYSLOG "Mar  4 16:06:00 lb server[100]: "
#define HAPROXY "::1:40000 [04/Mar/2024:16:06:00.100] fe~ be/s1 "
#define ENVOY "[2024-03-04T16:06:00.100Z] \"GET /a HTTP/2\" "
#define POSTGRES "2024-03-04 17:06:00.100 CET [40] app@shop "

static void use_utc(void)
{
	setenv("TZ", "UTC", 1);
}

TestSuite(slo_log, .init = use_utc);

static struct log_reader *open_reader(const char *kind, const char *layout, const char *field,
				      const char *unit)
{
	struct log_format format = { .threshold_ms = 100, .errors = "5xx" };

	cr_assert_eq(log_format__set_kind(&format, kind), 0);
	cr_assert(!unit || !log_format__set_unit(&format, unit));
	text_copy(format.field, sizeof(format.field), field);
	text_copy(format.layout, sizeof(format.layout), layout);
	return log_reader__new(&format);
}

static enum line_use read_text(struct log_reader *reader, const char *text, struct request *request)
{
	char line[1024];

	cr_assert(reader, "%s: %s", text, error_message());
	text_copy(line, sizeof(line), text);
	return log_reader__read(reader, line, request);
}

/* `ms` is NaN for a line that must be refused, and `time` for one with no timestamp. */
static void expect_only_line(struct log_reader *reader, const char *text, double ms, double time)
{
	struct request request;

	cr_expect_eq(read_text(reader, text, &request) == LINE_COUNTED, !isnan(ms), "%s: %s", text,
		     error_message());
	log_reader__free(reader);
	if (isnan(ms))
		return;
	cr_expect(fabs(request.ms - ms) < 1e-9, "%s: %g", text, request.ms);
	cr_expect(isnan(time) ? isnan(request.time) : fabs(request.time - time) < 1e-4, "%s: %f",
		  text, request.time - STAMP);
}

static const struct example {
	const char *kind, *field, *unit, *line;
	double ms, time;
} examples[] = {
	{ "nginx", "", NULL, COMBINED " 0.123", 123, STAMP + 1 },
	{ "nginx", "", NULL, COMBINED NO_BREAK_SPACE "0.123", 123, STAMP + 1 },
	{ "auto", "", NULL, POSTGRES "LOG: " NO_BREAK_SPACE "duration: 22.500" NO_BREAK_SPACE "ms",
	  22.5, STAMP + 0.1 },
	{ "auto", "", NULL, POSTGRES "СООБЩЕНИЕ:  продолжительность: 22.500 мс", NAN, NAN },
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
	{ "json", "", NULL, "{\"request_time\":1,\"msec\":1900000000.5}", 1000, 1900000000.5 },
	{ "json", "", NULL, "{\"request_time\":\"-\"}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":-1}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":1e300}", NAN, 0 },
	{ "json", "", NULL, "{\"request_time\":0.2", NAN, 0 },
	{ "auto", "", NULL, "{\"request_time\":0.25}", 250, NAN },
	{ "auto", "", NULL, COMBINED " 0.123", 123, STAMP + 1 },
	{ "auto", "", NULL, COMBINED " 0.301 0.100, 0.200 : - .", 301, STAMP + 1 },
	{ "auto", "", NULL, COMBINED " - - 0.002", 2, STAMP + 1 },
	{ "auto", "", NULL, COMBINED " 0.000 0.003", 3, STAMP + 1 },
	{ "auto", "", NULL, COMBINED " uct=0.001 urt=\"0.100, 0.200\"", 300, STAMP + 1 },
	{ "auto", "", NULL, COMBINED " 0.001 0.300 0.300", NAN, 0 },
	{ "auto", "", NULL, COMBINED " 0.001 0.002, 0.300", NAN, 0 },
	{ "auto", "", NULL, COMBINED " 300000", NAN, 0 },
	{ "auto", "", NULL, COMBINED " 0.301, 0.300", NAN, 0 },
	{ "auto", "", NULL, "::1 - 9.999 [04/Mar/2024:16:06:00 +0000] \"GET /\" 200 1 0.005", 5,
	  STAMP + 1 },
	{ "auto", "", NULL, "GET /a 200 12.345 ms - 612", 12.345, NAN },
	{ "auto", "", NULL, "level=info duration_ms=12.345", 12.345, NAN },
	{ "auto", "", NULL, COMBINED " 4711 \"web@docker\" \"http://[::1]:80\" 12ms", 12,
	  STAMP + 1 },
	{ "auto", "", NULL,
	  COMBINED " 90 0.020 [shop-80] [] a:80, b:80 0, 5 0.010, 0.030 502, 200 f0", 20,
	  STAMP + 1 },
	{ "apache", "", NULL, COMBINED " 90 700", NAN, 0 },
	{ "apache", "", NULL, COMBINED " 300000 90 700", NAN, 0 },
	{ "apache", "", NULL, COMBINED " 90 700 500000", 500, STAMP + 1.5 },
	{ "apache", "", NULL, COMBINED " 2 2000000", 2000, STAMP + 3 },
	{ "apache", "", NULL, COMBINED " 2", NAN, 0 },
	{ "apache", "", "s", COMBINED " 2", 2000, STAMP + 3 },
	{ "apache", "", NULL, "500000 " COMBINED, 500, STAMP + 1.5 },
	{ "apache", "", NULL, SYSLOG COMBINED, NAN, 0 },
	{ "apache", "", NULL,
	  SYSLOG HAPROXY "0/0/1/300/301 200 512 - - ---- 1/1/0/0/0 0/0 \"GET /\"", 301,
	  STAMP + 0.401 },
	{ "auto", "Tr", NULL,
	  HAPROXY "0/0/1/300/+301 200 +5 - - ---- 1/1/0/0/+1 0/0 {a b} {} \"GET /cut", 300,
	  STAMP + 0.4 },
	{ "auto", "Tr", NULL, HAPROXY "0/0/1/-1/301 -1 0 - - CH-- 1/1/0/0/0 0/0 \"GET /\"", NAN,
	  0 },
	{ "auto", "", NULL,
	  "<134>1 2024-03-04T16:06:00Z lb haproxy 1 - - " HAPROXY "0/1/5007 212 -- 0/0/0/0/3 0/0",
	  5007, STAMP + 5.107 },
	{ "auto", "", NULL,
	  "::1 - - [04/Mar/2024:16:06:00 +0000] \"GET /\" 200 116 \"\" \"\" 50830 124 \"fe\" "
	  "\"be\" "
	  "\"s1\" 0 0 0 24 25 ---- 1 1 0 0 0 0 0 \"\" \"\" ",
	  25, STAMP + 1.025 },
	{ "haproxy", "", NULL, SYSLOG "Server be/s1 is DOWN, check duration: 0.500", NAN, 0 },
	{ "auto", "", NULL, ENVOY "200 - 154 0 226 100 \"-\" \"1.000\"", 226, STAMP + 0.326 },
	{ "auto", "7", "ms", ENVOY "200 - 154 0 226 100 \"-\"", 226, STAMP + 0.326 },
	{ "auto", "", NULL,
	  "2024-03-04T16:06:09.123456789Z stdout F " ENVOY
	  "200 - via_upstream - \"-\" 0 135 4 3 \"-\"",
	  4, STAMP + 0.104 },
	{ "auto", "", NULL,
	  "{\"ts\":1709568360.5,\"logger\":\"http.log.access.log0\",\"duration\":2.5e-5}", 0.025,
	  STAMP + 0.5 },
	{ "auto", "", NULL, "{\"resp_headers\":{},\"duration\":\"1m2.5s\"}", 62500, NAN },
	{ "auto", "", NULL, "{\"Duration\":250000000,\"StartUTC\":\"2024-03-04T16:06:00.5Z\"}", 250,
	  STAMP + 0.75 },
	{ "json", "duration", NULL, "{\"response_flags\":\"-\",\"duration\":12}", 12, NAN },
	{ "json", "elapsedMs", NULL, "{\"elapsedMs\":12}", 12, NAN },
	{ "auto", "", NULL, "{\"request\":{\"uri\":\"/\"},\"duration\":12}", NAN, 0 },
	{ "auto", "", NULL, COMBINED " 0.300 US", 300, STAMP + 1 },
	{ "auto", "", NULL, "local0.info haproxy[1]: " HAPROXY "0/1/50 212 -- 0/0/0/0/0 0/0", 50,
	  STAMP + 0.15 },
	{ "haproxy", "", NULL, SYSLOG "LOG:  duration: 22.500 ms", NAN, 0 },
	{ "auto", "", NULL, "{\"log\":\"a\",\"stream\":\"stdout\",\"request_time\":0.25}", 250,
	  NAN },
	{ "auto", "", NULL, SYSLOG "{\"request_time\":0.25}", 250, NAN },
	{ "auto", "", NULL, "{\"log\":\"1709568360.250 0.004\\n\",\"stream\":\"stdout\"}", 4,
	  STAMP + 0.25 },
	{ "auto", "", NULL, POSTGRES "LOG:  duration: 22.500 ms  statement: select 1.000\r", 22.5,
	  STAMP + 0.1 },
	{ "nginx", "", NULL, "LOG:  00000: duration: 22.500 ms", 22.5, NAN },
	{ "auto", "", NULL, "2024-03-04 16:06:00 IST LOG:  duration: 1.500 ms", 1.5, STAMP + 1 },
	{ "auto", "", NULL,
	  "{\"timestamp\":\"2024-03-04 16:06:00.100 UTC\",\"error_severity\":\"LOG\","
	  "\"message\":\"duration: 2.500 ms  execute s1: select 1\"}",
	  2.5, STAMP + 0.1 },
	{ "auto", "", NULL, COMMON " \"-\" \"LOG:  duration: 9.000 ms\" 0.005", 5, STAMP + 1 },
};

Test(slo_log, finds_the_response_time_and_when_it_ended)
{
	for (const struct example *each = examples; each < examples + ARRAY_SIZE(examples); each++)
		expect_only_line(open_reader(each->kind, "", each->field, each->unit), each->line,
				 each->ms, each->time);
}

static const struct laid_out {
	const char *kind, *layout, *field, *line;
	double ms, time;
} laid_out[] = {
	{ "auto",
	  "log_format x escape=none '$upstream_addr $upstream_status ' \"$msec $request_time\";",
	  "", "a:80, b:80 : c 502, 504 : 200 1709568360.250 0.300", 300, STAMP + 0.25 },
	{ "nginx", "$upstream_connect_time $upstream_response_time $pipe", "",
	  SYSLOG "0.001, - 0.100 : 0.200 .", 300, NAN },
	{ "nginx", "$request_time $upstream_header_time", "upstream_header_time", "0.300 0.200\r",
	  200, NAN },
	{ "nginx", "\"$time_local\" \"$request_time\"", "",
	  "\"04/Mar/2024:16:06:00 +0000\" \"0.300\"", 300, STAMP + 1 },
	{ "nginx", "$http_user_agent $request_time $connection_time", "", "a 9.999 b 0.300 7.000",
	  300, NAN },
	{ "nginx", "$time_iso8601|$host$request_uri|${request_time}s\\t$x", "",
	  "2024-03-04T16:06:00+00:00|h/a|0.300s\t", 300, STAMP + 1 },
	{ "json", "'{\"a\":\"$http_a\",\"t\":$request_time}'", "",
	  "{\"a\":\"\\\",\\\"t\\\":9}\",\"t\":0.300}", 300, NAN },
	{ "nginx", "\"$request\" $request_time", "", "\"GET /\" 0.001 0.300", NAN, 0 },
	{ "nginx", "\"$request\" $request_time", "", "\"GET /\" 0.001 \"x\" 0.300", NAN, 0 },
	{ "auto", "LogFormat \"%h %l %u %t \\\"%r\\\" %>s %b %T %D %I %O\" timed", "",
	  COMMON " 0 500000 90 700", 500, STAMP + 1.5 },
	{ "apache", "%{end:msec}t %!200,304{Referer}i 100%% %{ms}T", "", "1709568360250 - 100% 303",
	  303, STAMP + 0.25 },
	{ "apache", "%T %O", "%T", "2 700", 2000, NAN },
	{ "auto", "log-format \"%{+Q}o %{-Q}ci [%t] %[capture.req.method] %hr %ST %Tr %Ta %r\"", "",
	  SYSLOG "::1 [04/Mar/2024:16:06:00.100] \"GET\" 504 -1 201 \"GET / HTTP/1.1\"", 201,
	  STAMP + 0.301 },
	{ "haproxy", "%ci\\ %Tq/%Tt\\ %B", "", "::1 5/40 700", 40, NAN },
	{ "envoy", "%REQ(:PATH):20% %RESPONSE_DURATION% %DURATION%\\n", "", "/a 5 40", 40, NAN },
	{ "auto", "log_line_prefix = '%s %m [%p] %q%-10u@%d '", "",
	  "2024-03-04 10:00:00 UTC 2024-03-04 16:06:00.100 UTC [40] app       @shop LOG:  "
	  "duration: 1.500 ms",
	  1.5, STAMP + 0.1 },
	{ "postgres", "%n:", "", SYSLOG "[5-1] 1709568360.250:LOG:  duration: 1.500 ms", 1.5,
	  STAMP + 0.25 },
	{ "postgresql", "<%m>", "", POSTGRES "LOG:  duration: 1.500 ms", NAN, 0 },
};

Test(slo_log, follows_the_servers_format_string)
{
	for (const struct laid_out *each = laid_out; each < laid_out + ARRAY_SIZE(laid_out); each++)
		expect_only_line(open_reader(each->kind, each->layout, each->field, NULL),
				 each->line, each->ms, each->time);
}

Test(slo_log, refuses_a_format_string_with_no_clear_time)
{
	static const char *const cases[][4] = {
		{ "auto", "%h %D", "", "whose format" },
		{ "nginx", "combined", "", "not its name" },
		{ "apache", "%h %b %I %O", "", "no exact response time" },
		{ "apache", "%h %T", "", "set field to %T" },
		{ "nginx", "$request_time", "rt", "its times are $request_time" },
		{ "nginx", "$sent_http_x_runtime", "sent_http_x_runtime", "set unit" },
		{ "nginx", "$status$request_time", "", "nothing parts" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		cr_expect_null(open_reader(cases[i][0], cases[i][1], cases[i][2], NULL));
		cr_expect(strstr(error_message(), cases[i][3]), "%s", error_message());
	}
}

Test(slo_log, once_in_doubt_it_asks_and_does_not_count_the_quick_lines_alone)
{
	struct log_reader *reader = open_reader("auto", "", "", NULL);
	struct request request;

	cr_expect_eq(read_text(reader, COMBINED " 0.000 0.001", &request), LINE_COUNTED);
	cr_expect_eq(read_text(reader, COMBINED " 0.001 0.300", &request), LINE_UNPARSED);
	for (int i = 0; i < 100; i++)
		cr_expect_eq(read_text(reader, COMBINED " 0.000 0.001", &request), LINE_UNPARSED);
	cr_expect(strstr(log_reader__problem(reader), "word 10 (0.001), word 11 (0.300)"));
	log_reader__free(reader);
}

Test(slo_log, one_odd_line_does_not_stop_a_log_that_has_proved_its_order)
{
	struct log_reader *reader = open_reader("auto", "", "", NULL);
	struct request request;

	for (int i = 0; i < 30; i++)
		read_text(reader, COMBINED " 0.020 0.021", &request);
	cr_expect_float_eq(request.ms, 20, 1e-9);
	cr_expect_eq(read_text(reader, COMBINED " 0.010 0.300", &request), LINE_COUNTED);
	cr_expect_float_eq(request.ms, 10, 1e-9);
	cr_expect_eq(read_text(reader, "stray", &request), LINE_UNPARSED);
	cr_expect_str_empty(log_reader__problem(reader));
	log_reader__free(reader);
}

Test(slo_log, a_retry_moves_no_field)
{
	struct log_reader *reader = open_reader("auto", "", "12", NULL);
	struct request request;

	read_text(reader, COMBINED " 10.0.0.2:80 200 0.020 612", &request);
	cr_expect_float_eq(request.ms, 20, 1e-9);
	read_text(reader, COMBINED " [::1]:80 200 0.030 612", &request);
	cr_expect_float_eq(request.ms, 30, 1e-9);
	read_text(reader, COMBINED " [::1]:80, 10.0.0.2:80 502, 200 0.001, 0.020 612", &request);
	cr_expect_float_eq(request.ms, 21, 1e-9);
	expect_only_line(reader, COMBINED " 10.0.0.2:80, unix:/a 502, 200 0.100, 0.200 612", 300,
			 STAMP + 1);
}

#define CSV                                                                               \
	"2024-03-04 16:06:00.100 "                                                        \
	"UTC,\"a,\"\"b\",\"shop\",40,\"[local]\",6b.10,1,\"SELECT\",2024-03-04 10:00:00 " \
	"UTC,3/0,0,LOG,00000,"

Test(slo_log, counts_each_postgresql_statement_once)
{
	static const char *const logs[][12] = {
		{ POSTGRES "LOG:  checkpoint complete: write=0.013 s",
		  POSTGRES "STATEMENT:  select 'LOG:  duration: 9.000 ms",
		  "\t" POSTGRES "LOG:  duration: 9.000 ms",
		  POSTGRES "LOG:  duration: 0.100 ms  parse <unnamed>: select 1",
		  POSTGRES "LOG:  duration: 200.000 ms  bind <unnamed>: select 1",
		  POSTGRES "LOG:  duration: 5.000 ms  execute <unnamed>: select 1",
		  POSTGRES "LOG:  duration: 5.000 ms  plan:", "archived in 1.500", "" },
		{ CSV "\"duration: 200.000 ms  statement: select '",
		  POSTGRES "LOG:  duration: 9.000 ms", "1.500'\",,,",
		  CSV "\"checkpoint complete: write=0.013 s\",,,",
		  CSV "\"duration: 5.000 ms\",,," },
	};

	for (size_t i = 0; i < ARRAY_SIZE(logs); i++) {
		struct log_reader *reader = open_reader("auto", "", "", NULL);
		size_t uses[LINE_USES] = { 0 };
		struct request request;
		double sum = 0;

		for (const char *const *line = logs[i]; *line; line++) {
			enum line_use use = read_text(reader, *line, &request);

			uses[use]++;
			sum += use == LINE_COUNTED ? request.ms : 0;
		}
		cr_expect(uses[LINE_COUNTED] == 2 && !uses[LINE_UNPARSED] && sum == 205, "log %zu",
			  i);
		log_reader__free(reader);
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
	{ { .kind = LOG_APACHE, .layout = "%h \"%m %U%q %H\" %>s", .paths = "!/health" },
	  "::1 \"GET /health?a HTTP/1.1\" 200",
	  LINE_FILTERED,
	  0 },
	{ { .layout = "$status $uri$is_args$args", .paths = "/api" },
	  "200 /api/a?b",
	  LINE_COUNTED,
	  0 },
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
	{ { .errors = "5xx", .field = "Tr", .threshold_ms = 1 },
	  HAPROXY "0/0/-1/-1/3 503 0 - - SC-- 1/1/0/0/0 0/0 \"GET /\"",
	  LINE_COUNTED,
	  ANSWER_FAILED },
	{ { .errors = "5xx" }, HAPROXY "0/-1/3 0 SC 1/1/0/0/3 0/0", LINE_COUNTED, ANSWER_FAILED },
	{ { .errors = "5xx" }, HAPROXY "0/1/3 0 cD 1/1/0/0/0 0/0", LINE_COUNTED, ANSWER_GOOD },
	{ { .paths = "/a", .matches = "b=be" },
	  HAPROXY "0/0/0/1/1 200 0 - - ---- 1/1/0/0/0 0/0 {/b} \"GET /a HTTP/1.1\"",
	  LINE_COUNTED,
	  0 },
	{ { .matches = "d=shop" }, CSV "\"duration: 5.000 ms\"", LINE_COUNTED, 0 },
	{ { .kind = LOG_POSTGRESQL, .layout = "%m [%p] %u@%d", .matches = "!u=app" },
	  POSTGRES "LOG:  duration: 5.000 ms",
	  LINE_FILTERED,
	  0 },
};

Test(slo_log, rates_and_filters_by_status_path_and_field)
{
	for (const struct choice *each = choices; each < choices + ARRAY_SIZE(choices); each++) {
		struct log_format format = each->format;
		struct log_reader *reader;
		struct request request;

		format.threshold_ms = format.threshold_ms ?: NAN;
		reader = log_reader__new(&format);
		cr_expect_eq(read_text(reader, each->line, &request), each->use, "%s", each->line);
		cr_expect(!*format.errors || request.answer == each->answer, "%s", each->line);
		log_reader__free(reader);
	}
}
