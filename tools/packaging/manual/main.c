/* write-manual DIR: write the man pages into DIR, and the completion's tables to standard output.
 */
#include <limits.h>

#include "tools/packaging/manual/manual.h"
#include "util/atomic_file.h"
#include "util/error.h"

static int save_page(const char *directory, const struct cli_object *object)
{
	struct atomic_file *file;
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/stalldx%s%s.8", directory, object ? "-" : "",
		 object ? object->name : "");
	file = atomic_file__open(path);
	if (!file)
		return -errno;
	write_man_page(atomic_file__stream(file), object);
	return atomic_file__commit(file);
}

int main(int argc, char **argv)
{
	int err =
		argc == 2 ? save_page(argv[1], NULL) : error_set(EINVAL, "usage: write-manual DIR");

	for (size_t i = 0; !err && cli_objects[i]; i++)
		err = save_page(argv[1], cli_objects[i]);
	if (err) {
		cli_print_error();
		return 1;
	}
	write_completion_tables(stdout);
	return fflush(stdout) ? 1 : 0;
}
