/* The build's step from a model to C: embed-model PREFIX MODEL OUT.c. It links only model/. */
#include <stdlib.h>
#include <string.h>

#include "model/compile/compile.h"
#include "model/file/survey.h"
#include "util/atomic_file.h"
#include "util/error.h"
#include "util/text.h"
#include "util/whole_file.h"

/* C with another prefix would link and never be used; with another layout it would be misread. */
static int copy_compiled(const char *prefix, const char *path, const char *out)
{
	struct whole_file file;
	char mark[128];
	int err = whole_file__read(&file, path, MODEL_MAX_BYTES);

	if (err)
		return err;
	snprintf(mark, sizeof(mark), COMPILED_MARK, prefix, COMPILED_LAYOUT);
	if (strstr(file.data, mark))
		err = atomic_file_write(out, file.data, file.size);
	else
		err = error_set(
			EINVAL,
			"%s was not written by this release's `stalldx model compile` with the "
			"default prefix; give MODEL the model file itself",
			path);
	free(file.data);
	return err;
}

static int compile(const char *prefix, const char *path, const char *out)
{
	struct model model;
	int err = model__load(&model, path);

	if (!err)
		err = model__compile_to(&model, prefix, out);
	model__release(&model);
	return err;
}

int main(int argc, char **argv)
{
	int err = argc == 4 ? 0 : error_set(EINVAL, "usage: embed-model PREFIX MODEL OUT.c");

	if (!err)
		err = (path_has_extension(argv[2], ".c") ? copy_compiled
							 : compile)(argv[1], argv[2], argv[3]);
	if (err)
		fprintf(stderr, "Error: %s\n", PRINTABLE(error_message()));
	return err ? EXIT_FAILURE : EXIT_SUCCESS;
}
