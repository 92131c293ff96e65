#include "agent/core/names/state_file.h"
#include "agent/core/names/cgroup_path.h"
#include "tests/fuzz/fuzz.h"

/* The input serves as a runtime's file and as a cgroup's path, since a user can choose both. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct state_file file = { .stream = fopen(fuzz_file(data, size), "re"),
				   .bytes_left = STATE_FILE_MAX_BYTES };
	char *path = fuzz_text(data, size), value[32];
	struct cgroup_path parsed;

	cgroup_path__parse(&parsed, path);
	free(path);
	while (state_file__next_key(&file))
		if (*file.key != '_')
			state_file__value(&file, value, sizeof(value));
	state_file__close(&file);
	return 0;
}
