#include "agent/daemon/process/usage.h"

#include <fcntl.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double number_after(const char *path, const char *marker)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	char text[1024] = "";
	const char *found;

	if (fd < 0)
		return NAN;
	found = read(fd, text, sizeof(text) - 1) > 0 ? strstr(text, marker) : NULL;
	close(fd);
	return found ? strtod(found + strlen(marker), NULL) : NAN;
}

double usage_resident_bytes(void)
{
	return number_after("/proc/self/statm", " ") * getpagesize();
}

double usage_map_bytes(const struct bpf_object *const objects[RESOURCE_COUNT])
{
	double bytes = 0;

	for (int id = 0; id < RESOURCE_COUNT; id++) {
		struct bpf_map *map = NULL;

		while (objects[id] && (map = bpf_object__next_map(objects[id], map))) {
			char path[64];

			if (bpf_map__fd(map) < 0)
				continue;
			snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", bpf_map__fd(map));
			bytes += number_after(path, "memlock:");
		}
	}
	return bytes;
}
