#include "model/model.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "model/file/json_file.h"
#include "model/gbdt/gbdt.h"
#include "model/tan/tan.h"
#include "util/atomic_file.h"
#include "util/error.h"
#include "util/json.h"

#define FORMAT_NAME "stalldx-model"

static int lower_tan(struct model *model)
{
	size_t count = model->tan->metric_count;

	model->tan_scorer = calloc(1, sizeof(*model->tan_scorer));
	model->tan_inputs = calloc(count + 1, sizeof(*model->tan_inputs));
	if (!model->tan_scorer || !model->tan_inputs)
		return error_no_memory();
	for (size_t i = 0; i < count; i++)
		model->tan_inputs[i] = model->tan->metrics[i].name;
	tan__lower(model->tan, model->tan_inputs, count, model->tan_scorer);
	return 0;
}

int model__lower(struct model *model)
{
	if (model->gbdt && !(model->gbdt_scorer = gbdt__lower(model->gbdt)))
		return -ENOMEM;
	return model->tan ? lower_tan(model) : 0;
}

static int check_format(const json_t *json)
{
	const char *format = json_string_value(json_object_get(json, "format"));
	json_int_t version = json_integer_value(json_object_get(json, "version"));

	if (!format && json_object_get(json, "learner"))
		return error_set(
			EINVAL, "this is an XGBoost model; convert it with `stalldx model import`");
	if (!format || strcmp(format, FORMAT_NAME) != 0)
		return error_set(EINVAL,
				 "not a stalldx model: its 'format' is not \"" FORMAT_NAME "\"");
	if (version < 1)
		return error_set(EINVAL, "the model has no valid 'version'");
	if (version > MODEL_FORMAT_VERSION)
		return error_set(
			ENOTSUP,
			"the model has format version %lld, which is newer than this stalldx "
			"reads (%d); upgrade stalldx",
			version, MODEL_FORMAT_VERSION);
	return 0;
}

static int read_members(struct model *model, struct model_json *file)
{
	const json_t *json = file->root;
	json_t *gbdt = json_object_get(json, "gbdt"), *tan = json_object_get(json, "tan");

	if (!gbdt && !tan)
		return error_set(EINVAL, "the model holds neither a 'gbdt' nor a 'tan'");
	model->training = json_incref(json_object_get(json, "training"));
	if (model->training && !json_is_object(model->training))
		return error_set(EINVAL, "'training' is not an object");
	if ((gbdt && !(model->gbdt = gbdt__from_json(gbdt, file))) ||
	    (tan && !(model->tan = tan__from_json(tan))))
		return -EINVAL;
	return model__lower(model);
}

int model__load(struct model *model, const char *path)
{
	struct model_json file;
	int err = model_json__read(&file, path, "gbdt");

	*model = (struct model){ 0 };
	if (!err && (err = check_format(file.root) ?: read_members(model, &file))) {
		model__release(model);
		error_set(-err, "%s: %s", path_display_name(path), error_message());
	}
	model_json__release(&file);
	return err;
}

/* Takes over `value`. Each member has as many digits as its numbers need to read back exactly. */
static int write_member(FILE *out, const char *key, json_t *value, int digits)
{
	int err;

	fprintf(out, ",\n\"%s\":", key);
	err = json_print(value, out, JSON_COMPACT | JSON_REAL_PRECISION(digits));
	json_decref(value);
	return err;
}

static int write_members(const struct model *model, FILE *out)
{
	int err = 0;

	fprintf(out, "{\"format\":\"" FORMAT_NAME "\",\"version\":%d", MODEL_FORMAT_VERSION);
	if (model->training)
		err |= write_member(out, "training", json_incref(model->training), DBL_DIG);
	if (model->tan)
		err |= write_member(out, "tan", tan__to_json(model->tan), DBL_DECIMAL_DIG);
	if (model->gbdt)
		err |= write_member(out, "gbdt", gbdt__to_json(model->gbdt), FLT_DECIMAL_DIG);
	fputs("}\n", out);
	return err | ferror(out);
}

/* What the loader would refuse is not saved. */
static int save_text(const char *path, const char *text, size_t size)
{
	struct model_survey survey;
	int err = model_survey__take(&survey, text, size, "gbdt");

	if (err)
		return error_set(-err, "cannot write %s, which could not be loaded: %s", path,
				 error_message());
	return atomic_file_write(path, text, size);
}

int model__save(const struct model *model, const char *path)
{
	char *text = NULL;
	size_t size;
	FILE *out = open_memstream(&text, &size);
	int err;

	if (!out)
		return error_no_memory();
	err = write_members(model, out);
	err = fclose(out) || err ? error_no_memory() : save_text(path, text, size);
	free(text);
	return err;
}

void model__release(struct model *model)
{
	gbdt_scorer__free(model->gbdt_scorer);
	free(model->tan_scorer);
	free(model->tan_inputs);
	gbdt__free(model->gbdt);
	tan__free(model->tan);
	json_decref(model->training);
	*model = (struct model){ 0 };
}
