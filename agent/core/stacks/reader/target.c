#include "agent/core/stacks/reader/target.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "util/array.h"

#define STATUS_MAX 16384
#define MODULES_MAX 4096
#define DELETED " (deleted)"

ssize_t target_read(pid_t pid, uint64_t address, void *out, size_t size)
{
	return process_vm_readv(pid, &(struct iovec){ out, size }, 1,
				&(struct iovec){ (void *)address, size }, 1, 0);
}

static void read_status(pid_t tid, char status[STATUS_MAX])
{
	char path[64];
	ssize_t size;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/status", tid);
	fd = open(path, O_RDONLY);
	size = fd < 0 ? 0 : read(fd, status, STATUS_MAX - 1);
	status[size > 0 ? size : 0] = '\0';
	if (fd >= 0)
		close(fd);
}

/* `key` starts with a newline, which the kernel escapes in a process's name. */
static const char *value_of(const char *status, const char *key)
{
	const char *line = strstr(status, key);

	return line ? line + strlen(key) : "";
}

bool target_still_waits(const struct snapshot_head *head)
{
	char status[STATUS_MAX];

	read_status(head->tid, status);
	return *status && *value_of(status, "\nState:\t") != 'R' &&
	       strtoull(value_of(status, "\nvoluntary_ctxt_switches:"), NULL, 10) +
			       strtoull(value_of(status, "\nnonvoluntary_ctxt_switches:"), NULL,
					10) ==
		       head->switches;
}

bool target_identify(pid_t pid, uid_t *user, pid_t *own_pid)
{
	char status[STATUS_MAX], *end;

	read_status(pid, status);
	*own_pid = pid;
	for (const char *at = value_of(status, "\nNSpid:"); *at == '\t'; at = end)
		*own_pid = strtol(at, &end, 10);
	return sscanf(value_of(status, "\nUid:"), "%*u %u", user) == 1;
}

int target_open_root(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/root", pid);
	return open(path, O_PATH | O_DIRECTORY);
}

static struct module *add_module(struct image *image, const char *path, uint64_t inode)
{
	size_t length = strlen(path), suffix = strlen(DELETED);
	struct module *module;

	if (image->module_count == MODULES_MAX ||
	    array_reserve(&image->modules, &image->module_capacity, image->module_count + 1))
		return NULL;
	if (length > suffix && !strcmp(path + length - suffix, DELETED))
		length -= suffix;
	module = &image->modules[image->module_count];
	*module = (struct module){ .path = strndup(path, length), .inode = inode, .fd = -1 };
	if (!module->path)
		return NULL;
	image->module_count++;
	return module;
}

/* Mappings of one file that follow each other are one module. So is any other code. */
static void add_mapping(struct image *image, const char *line)
{
	struct module *module =
		image->module_count ? &image->modules[image->module_count - 1] : NULL;
	struct segment segment;
	char rights[5];
	uint64_t inode;
	int path = 0;

	if (sscanf(line, "%lx-%lx %4s %lx %*s %lu %n", &segment.start, &segment.end, rights,
		   &segment.offset, &inode, &path) != 5)
		return;
	segment.executable = rights[2] == 'x';
	if (!segment.executable && (!inode || rights[0] != 'r'))
		return;
	if (!module || !inode || module->inode != inode || module->segment_count == SEGMENTS_MAX) {
		/* A file with no code, such as a database's, needs no room. */
		if (module && !module->has_code)
			free(image->modules[--image->module_count].path);
		module = add_module(image, line + path, inode);
	}
	if (!module)
		return;
	module->segments[module->segment_count++] = segment;
	module->has_code |= segment.executable;
}

bool target_list_modules(pid_t pid, struct image *image)
{
	char path[64], *line = NULL;
	size_t size = 0;
	FILE *maps;

	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	maps = fopen(path, "r");
	if (!maps)
		return false;
	while (getline(&line, &size, maps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		add_mapping(image, line);
	}
	free(line);
	fclose(maps);
	return image->module_count;
}
