#include "agent/slo/learn/saved.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "util/atomic_file.h"
#include "util/error.h"
#include "util/whole_file.h"

#define FORMAT_NAME "stalldx-slo"
/* Several times what a full learner writes. Parsed JSON takes up to 80 times its text. */
#define FILE_MAX_BYTES (8 << 20)
#define LINE_MAX_BYTES (512 << 10)
#define SCORE_SHAPE "[FFFF]"
#define SCORE_FIELDS(score) &(score).seen[0], &(score).seen[1], &(score).right[0], &(score).right[1]

enum {
	SET_PRESENT,
	SET_AHEAD,
	SET_COUNT
};

struct snapshot {
	json_t *header;
	struct examples sets[SET_COUNT];
};

static json_t *score_json(const struct score *score)
{
	return json_pack("[ffff]", score->seen[0], score->seen[1], score->right[0],
			 score->right[1]);
}

static json_t *members_json(const struct ensemble *ensemble)
{
	json_t *list = json_array();

	for (size_t i = 0; i < ensemble->count; i++) {
		const struct member *member = &ensemble->members[i];

		json_array_append_new(
			list,
			json_pack("{sI si sI sf so so so}", "id", (json_int_t)member->id,
				  "resource", member->resource, "idle",
				  (json_int_t)(ensemble->clock - member->last_used), "validated",
				  member->validated, "later", score_json(&member->later), "recent",
				  score_json(&member->recent), "tan", tan__to_json(member->tan)));
	}
	return list;
}

struct snapshot *snapshot__take(const struct slo_learner *learner, const char *definition)
{
	const struct forecast *forecast = &learner->forecast;
	struct snapshot *snapshot = calloc(1, sizeof(*snapshot));
	json_t *columns;

	if (!snapshot)
		return NULL;
	columns = json_array();
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		json_array_append_new(columns, json_string(metric_names[metric]));
	examples__copy(&snapshot->sets[SET_PRESENT], &learner->examples);
	examples__copy(&snapshot->sets[SET_AHEAD], &forecast->examples);
	snapshot->header = json_pack(
		"{ss si so sI sI so so s{so? so so} so}", "format", FORMAT_NAME, "version",
		SAVED_FORMAT_VERSION, "definition", json_text(definition), "induced",
		(json_int_t)learner->ensemble.induced, "clock", (json_int_t)learner->ensemble.clock,
		"score", score_json(&learner->score), "models", members_json(&learner->ensemble),
		"forecast", "tan", forecast->tan ? tan__to_json(forecast->tan) : NULL, "score",
		score_json(&forecast->score), "same_as_now", score_json(&forecast->same_as_now),
		"columns", columns);
	if (snapshot->header)
		return snapshot;
	snapshot__free(snapshot);
	return NULL;
}

void snapshot__free(struct snapshot *snapshot)
{
	if (!snapshot)
		return;
	json_decref(snapshot->header);
	for (int set = 0; set < SET_COUNT; set++)
		examples__release(&snapshot->sets[set]);
	free(snapshot);
}

/* [set, state, value...] */
static void write_example(FILE *out, int set, int state, const struct metrics *metrics)
{
	fprintf(out, "[%d,%d", set, state);
	for (int metric = 0; metric < METRIC_COUNT; metric++)
		if (isfinite(metrics->of[metric]))
			fprintf(out, ",%.5g", metrics->of[metric]);
		else
			fputs(",null", out);
	fputs("]\n", out);
}

int snapshot__write(const struct snapshot *snapshot, const char *path)
{
	struct atomic_file *file = atomic_file__open(path);
	FILE *out;

	if (!file)
		return -EIO;
	out = atomic_file__stream(file);
	fchmod(fileno(out), 0600);
	json_dumpf(snapshot->header, out, JSON_COMPACT);
	fputc('\n', out);
	for (int set = 0; set < SET_COUNT; set++)
		for (int state = 0; state < SLO_KNOWN_STATES; state++)
			for (size_t age = examples__count(&snapshot->sets[set], state); age--;)
				write_example(out, set, state,
					      examples__at(&snapshot->sets[set], state, age));
	return atomic_file__commit(file);
}

static int damaged(void)
{
	return error_set(EINVAL, "it is damaged");
}

static int load_member(struct ensemble *ensemble, json_t *saved)
{
	struct score later, recent;
	json_int_t id, idle;
	struct member *member;
	double validated;
	struct tan *tan;
	json_t *model;
	int resource;

	if (json_unpack(saved, "{sI si sI sF s" SCORE_SHAPE " s" SCORE_SHAPE " so}", "id", &id,
			"resource", &resource, "idle", &idle, "validated", &validated, "later",
			SCORE_FIELDS(later), "recent", SCORE_FIELDS(recent), "tan", &model) ||
	    isnan(score__balanced(&recent)))
		return damaged();
	tan = tan__from_json(model);
	if (!tan)
		return -EINVAL;
	member = ensemble__add(ensemble, tan, validated);
	member->id = id;
	member->resource = resource;
	member->last_used -= idle;
	member->later = later;
	member->recent = recent;
	return 0;
}

static int load_models(struct slo_learner *learner, json_t *header)
{
	struct forecast *forecast = &learner->forecast;
	json_t *models, *model, *ahead;
	json_int_t induced, clock;
	struct tan *tan;
	size_t i;

	if (json_unpack(header,
			"{sI sI s" SCORE_SHAPE " so s{so s" SCORE_SHAPE " s" SCORE_SHAPE "}}",
			"induced", &induced, "clock", &clock, "score", SCORE_FIELDS(learner->score),
			"models", &models, "forecast", "tan", &ahead, "score",
			SCORE_FIELDS(forecast->score), "same_as_now",
			SCORE_FIELDS(forecast->same_as_now)))
		return damaged();
	learner->ensemble.clock = clock;
	json_array_foreach(models, i, model)
		if (load_member(&learner->ensemble, model))
			return -EINVAL;
	learner->ensemble.induced = induced;
	ensemble__rank(&learner->ensemble);
	if (json_is_null(ahead))
		return 0;
	tan = tan__from_json(ahead);
	if (!tan)
		return -EINVAL;
	forecast__set_model(forecast, tan);
	return 0;
}

static int check_header(json_t *header, const char *definition)
{
	const char *format, *saved;
	int version;

	if (json_unpack(header, "{ss si}", "format", &format, "version", &version) ||
	    strcmp(format, FORMAT_NAME) != 0)
		return error_set(EINVAL, "it is not a file of service-level models");
	if (version > SAVED_FORMAT_VERSION)
		return error_set(ENOTSUP,
				 "it has format version %d, and this release reads up to %d",
				 version, SAVED_FORMAT_VERSION);
	if (json_unpack(header, "{ss}", "definition", &saved))
		return damaged();
	if (strcmp(saved, definition) != 0)
		return error_set(ESTALE, "it was learned for '%s'", saved);
	return 0;
}

/* `places` gives each metric's index in a line, or 0: releases add features. */
static int load_example(struct slo_learner *learner, const json_t *line, const size_t *places)
{
	json_int_t set = json_integer_value(json_array_get(line, 0));
	json_int_t state = json_integer_value(json_array_get(line, 1));
	struct metrics metrics;

	if (!json_is_array(line) || set < 0 || set >= SET_COUNT || state < 0 ||
	    state >= SLO_KNOWN_STATES)
		return damaged();
	for (int metric = 0; metric < METRIC_COUNT; metric++) {
		const json_t *value = places[metric] ? json_array_get(line, places[metric]) : NULL;

		metrics.of[metric] = json_is_number(value) ? json_number_value(value) : NAN;
	}
	examples__add(set == SET_AHEAD ? &learner->forecast.examples : &learner->examples, state,
		      &metrics);
	return 0;
}

/* Parse the value at `text`, and move past it and the blanks after it. Bad JSON gives NULL. */
static int take_value(const char **text, const char *end, json_t **value)
{
	json_error_t problem;

	*value = json_loadb(*text, MIN(end - *text, LINE_MAX_BYTES), JSON_DISABLE_EOF_CHECK,
			    &problem);
	if (*value)
		*text += problem.position + strspn(*text + problem.position, " \t\r\n");
	else if (problem.position >= LINE_MAX_BYTES)
		return error_set(EFBIG, "a line is longer than the limit of %d KiB",
				 LINE_MAX_BYTES >> 10);
	return 0;
}

static int load_examples(struct slo_learner *learner, const json_t *header, const char *text,
			 const char *end)
{
	size_t places[METRIC_COUNT] = { 0 }, i;
	const json_t *column;
	int err = 0;

	json_array_foreach(json_object_get(header, "columns"), i, column) {
		int metric = metric_find(json_string_value(column));

		if (metric >= 0)
			places[metric] = i + 2;
	}
	while (!err && text < end) {
		json_t *line;

		err = take_value(&text, end, &line) ?: load_example(learner, line, places);
		json_decref(line);
	}
	return err;
}

int slo_learner__load(struct slo_learner *learner, const char *path, const char *definition)
{
	struct whole_file file;
	int err = whole_file__read(&file, path, FILE_MAX_BYTES);
	const char *text = file.data;
	json_t *header;

	if (err)
		return err;
	err = take_value(&text, file.data + file.size, &header) ?: check_header(header, definition);
	err = err ? err : load_models(learner, header);
	err = err ? err : load_examples(learner, header, text, file.data + file.size);
	json_decref(header);
	free(file.data);
	if (!err)
		return 0;
	slo_learner__release(learner);
	return error_set(-err, "cannot use %s: %s", path, error_message());
}
