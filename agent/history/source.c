#include <stdlib.h>
#include <sys/stat.h>

#include "agent/history/incident.h"
#include "agent/history/sources/class.h"
#include "agent/history/store_recording.h"
#include "model/base/timestamp.h"

struct source *source__open_file(const char *path)
{
	struct stat status;

	if (!stat(path, &status) && S_ISDIR(status.st_mode))
		return source__open_state(path);
	return path_is_store(path) ? store_source__open(path) : table_source__open(path);
}

void source__close(struct source *source)
{
	int code = errno;

	if (source) {
		source->class->release(source);
		free(source->socket);
		free(source);
	}
	errno = code;
}

const char *source__socket(const struct source *source)
{
	return source->socket;
}

const char *source__host(const struct source *source)
{
	return source->host;
}

const char *source__warning(const struct source *source)
{
	return source->warning[0] ? source->warning : NULL;
}

int source__extent(struct source *source, double *first, double *last)
{
	*first = *last = NAN;
	return source->class->extent(source, first, last);
}

int source__explain_nothing(struct source *source)
{
	char from[TIMESTAMP_TEXT_MAX], to[TIMESTAMP_TEXT_MAX];
	double first, last;
	int err = source__extent(source, &first, &last);

	if (err)
		return err;
	if (isnan(first))
		return error_set(ENODATA, "the history holds no samples yet");
	return error_set(ENODATA, "no sample is from that time; the history runs from %s to %s",
			 timestamp_format(from, floor(first)), timestamp_format(to, ceil(last)));
}

int source__scan(struct source *source, struct span span, moment_visitor visit, void *context)
{
	return source->class->scan(source, span, visit, context);
}

json_t *source__incidents(struct source *source, struct span span)
{
	return source->class->incidents(source, span, ANY_INCIDENT);
}

json_t *source__incident(struct source *source, long id)
{
	json_t *records = source->class->incidents(source, ALL_TIME, id), *record, *found = NULL;
	size_t i;

	if (!records)
		return NULL;
	json_array_foreach(records, i, record)
		if (!found && incident_id(record) == id)
			found = json_incref(record);
	json_decref(records);
	if (!found)
		error_set(ENOENT, "there is no incident %ld; 'stalldx incident list' shows them",
			  id);
	return found;
}

int source__annotate(struct source *source, long id, const char *label, const char *note)
{
	return source->class->annotate(source, id, label, note);
}
