#include "tools/cli/folded.h"

#include <errno.h>
#include <string.h>

#include "agent/core/stacks/folded.h"
#include "util/atomic_file.h"

bool cli_prints_folded(const struct cli_args *args)
{
	return !strcmp(cli_text(args, "folded") ?: "", "-");
}

int cli_write_folded(const struct cli_args *args, const json_t *answer)
{
	const json_t *folded = json_object_get(answer, "folded");
	const char *path = cli_text(args, "folded");
	struct atomic_file *file;

	if (!path)
		return 0;
	file = atomic_file__open(path);
	if (!file)
		return -EIO;
	if (!json_object_size(folded))
		cli_warn("no stacks were taken, so %s is empty", path);
	folded_write(folded, atomic_file__stream(file));
	return atomic_file__commit(file);
}
