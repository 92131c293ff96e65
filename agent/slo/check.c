#include "agent/slo/check.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "agent/slo/log/reader.h"
#include "agent/slo/measure/verdicts.h"
#include "util/error.h"
#include "util/text.h"
#include "util/whole_file.h"

#define EXAMPLES_MAX 3
#define EXAMPLE_BYTES 400

struct check {
	struct log_reader *reader;
	struct verdicts *verdicts;
	size_t lines, uses[LINE_USES], undated;
	json_t *parsed, *unparsed; /* examples */
	bool has_line_feeds;
	char buffer[LOG_LINE_MAX + 1];
};

static void add_example(json_t *examples, size_t number, const char *text, const char *key,
			json_t *value)
{
	json_array_append_new(examples, json_pack("{sI so so}", "line", (json_int_t)number, "text",
						  json_text(text), key, value));
}

/* `line` is NULL if it was too long. */
static void take_line(struct check *check, char *line)
{
	char text[EXAMPLE_BYTES];
	struct request request;
	enum line_use use;

	text_copy(text, sizeof(text), line ?: "");
	text[strcspn(text, "\r")] = '\0';
	use = log_reader__read(check->reader, line, &request);
	check->lines++;
	check->uses[use]++;
	if (use == LINE_UNPARSED && check->uses[use] <= EXAMPLES_MAX)
		add_example(check->unparsed, check->lines, text, "reason",
			    json_text(error_message()));
	if (use != LINE_COUNTED)
		return;
	if (check->uses[use] <= EXAMPLES_MAX)
		add_example(check->parsed, check->lines, text, "value_ms",
			    json_measure(request.ms));
	check->undated += isnan(request.time);
	verdicts__add(check->verdicts, &request);
}

/* As for the agent, a lone CR ends a line only until the log has shown a line feed. */
static int next_byte(struct check *check, gzFile file)
{
	int byte = gzgetc(file);

	if (byte == '\r' && !check->has_line_feeds) {
		byte = gzgetc(file);
		if (byte != '\n') {
			gzungetc(byte, file);
			return '\n';
		}
	}
	check->has_line_feeds |= byte == '\n';
	return byte;
}

static int refuse_other_than_text(const char *start, const char *path)
{
	if (!strncmp(start, "\xff\xfe", 2) || !strncmp(start, "\xfe\xff", 2))
		return error_set(EINVAL, "%s is UTF-16; save it as UTF-8", path);
	return refuse_binary_format(start, path);
}

static int read_lines(struct check *check, gzFile file, const char *path)
{
	size_t length = 0;
	int byte;

	do {
		byte = next_byte(check, file);
		if (byte == '\n' || (byte < 0 && length)) {
			check->buffer[length] = '\0';
			if (!check->lines && refuse_other_than_text(check->buffer, path))
				return -EINVAL;
			take_line(check, length < LOG_LINE_MAX ? check->buffer : NULL);
			length = 0;
		} else if ((byte || length) && length < LOG_LINE_MAX) {
			/* Truncation under a writer leaves a hole of zeros before a line. */
			check->buffer[length++] = byte;
		}
	} while (byte >= 0);
	return 0;
}

static int read_log(struct check *check, const char *path)
{
	gzFile file = gzopen(path, "rbe");
	const char *message;
	int code, err;

	if (!file)
		return error_from_errno("cannot read %s", path);
	err = read_lines(check, file, path);
	message = gzerror(file, &code);
	if (code != Z_OK)
		err = error_set(EIO, "cannot read %s", message);
	gzclose(file);
	return err;
}

static const char *problem_of(const struct check *check)
{
	const size_t *uses = check->uses;

	if (*log_reader__problem(check->reader))
		return log_reader__problem(check->reader);
	if (uses[LINE_UNPARSED] > uses[LINE_COUNTED] + uses[LINE_FILTERED])
		return "most lines are unparsed";
	if (uses[LINE_COUNTED])
		return NULL;
	if (uses[LINE_FILTERED])
		return "no line has passed the filters; check status, path and match";
	return "the log has no requests (PostgreSQL needs log_min_duration_statement = 0, and "
	       "messages in English)";
}

static json_t *report(const struct check *check, const struct objective *objective)
{
	const struct log_origin *origin = log_reader__origin(check->reader);
	const struct limits *limits = &objective->limits;
	bool timed = !isnan(limits->threshold_ms);
	char statistic[16];
	json_t *object =
		json_pack("{ss so ss? so ss? sb so ss? so so}", "name", objective->name, "log",
			  json_text(objective->target), "format", origin->format, "field",
			  json_text(timed && origin->unit ? origin->field : NULL), "unit",
			  timed && origin->unit ? origin->unit->name : NULL, "guessed",
			  timed && origin->guessed, "problem", json_text(problem_of(check)),
			  "statistic", timed ? objective__statistic(objective, statistic) : NULL,
			  "threshold_ms", json_measure(limits->threshold_ms), "interval_s",
			  json_measure(objective->interval));

	json_object_update_new(
		object, json_pack("{sI sI sI sI sI sI sO sO}", "lines", (json_int_t)check->lines,
				  "parsed", (json_int_t)check->uses[LINE_COUNTED], "unparsed",
				  (json_int_t)check->uses[LINE_UNPARSED], "filtered",
				  (json_int_t)check->uses[LINE_FILTERED], "skipped",
				  (json_int_t)check->uses[LINE_SKIPPED], "undated",
				  (json_int_t)check->undated, "parsed_examples", check->parsed,
				  "unparsed_examples", check->unparsed));
	json_object_set_new(object, "error_rate_limit",
			    json_measure(limits->error_rate < 1 ? limits->error_rate : NAN));
	json_object_update_new(object, verdicts__finish(check->verdicts));
	/* The few lines that were read may be only the quick ones. */
	if (*log_reader__problem(check->reader))
		json_object_update_new(object, json_pack("{ss sn}", "state",
							 slo_state_names[SLO_UNKNOWN], "value_ms"));
	return object;
}

json_t *slo_check(const struct objective *objective)
{
	struct check *check = calloc(1, sizeof(*check));
	json_t *result = NULL;

	if (!check) {
		error_no_memory();
		return NULL;
	}
	check->parsed = json_array();
	check->unparsed = json_array();
	check->reader = log_reader__new(&objective->log);
	check->verdicts = verdicts__new(objective);
	if (check->reader && check->verdicts && !read_log(check, objective->target))
		result = report(check, objective);
	verdicts__free(check->verdicts);
	log_reader__free(check->reader);
	json_decref(check->parsed);
	json_decref(check->unparsed);
	free(check);
	return result;
}
