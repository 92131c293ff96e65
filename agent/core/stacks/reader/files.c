#include "agent/core/stacks/reader/files.h"

#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/core/stacks/reader/target.h"
#include "agent/core/stacks/registers.h"

#define COPIED_BYTES_MAX (32 << 20)
#define COPY_CHUNK 65536

/* Opening a device or a pipe has effects, and a path may lead anywhere, so look first. */
static int open_regular(int directory, const char *path, int flags, struct stat *status)
{
	int place = openat(directory, path, O_PATH | flags), fd = -1;
	char again[64];

	if (place < 0)
		return -1;
	snprintf(again, sizeof(again), "/proc/self/fd/%d", place);
	if (!fstat(place, status) && S_ISREG(status->st_mode))
		fd = open(again, O_RDONLY | O_NONBLOCK);
	close(place);
	return fd;
}

/* Devices are not compared: overlayfs and btrfs show another in /proc/PID/maps than in stat(). */
static int open_if_mapped(int directory, const char *path, const struct module *module)
{
	struct stat status;
	int fd = open_regular(directory, path, 0, &status);

	if (fd < 0 || status.st_ino == module->inode)
		return fd;
	close(fd);
	return -1;
}

static int open_mapped_file(pid_t pid, int root, const struct module *module)
{
	struct stat status;
	char path[96];
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/map_files/%lx-%lx", pid, module->segments[0].start,
		 module->segments[0].end);
	fd = open_regular(AT_FDCWD, path, 0, &status);
	if (fd < 0)
		fd = open_if_mapped(root, module->path + 1, module);
	/* The path of a process that has only changed its root is as we see it. */
	if (fd < 0)
		fd = open_if_mapped(AT_FDCWD, module->path, module);
	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return fd < 0 ? open_if_mapped(AT_FDCWD, path, module) : fd;
}

static void copy_segment(pid_t pid, const struct segment *segment, int fd)
{
	char chunk[COPY_CHUNK];

	for (uint64_t done = 0; done < segment->end - segment->start; done += sizeof(chunk)) {
		uint64_t left = segment->end - segment->start - done;
		ssize_t size = target_read(pid, segment->start + done, chunk,
					   left < sizeof(chunk) ? left : sizeof(chunk));

		if (size <= 0 || pwrite(fd, chunk, size, segment->offset + done) != size)
			return;
	}
}

/*
 * The vDSO has no file, and a library may have been upgraded or be closed to us. What is loaded of
 * them has the unwind tables and the dynamic symbols, though no section headers.
 */
static int copy_loaded(pid_t pid, const struct module *module, uint64_t *room)
{
	uint64_t size = module_end(module) - module->segments[0].start;
	Elf64_Ehdr header;
	int fd;

	if (size > *room ||
	    target_read(pid, module->segments[0].start, &header, sizeof(header)) !=
		    sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0)
		return -1;
	fd = memfd_create("module", 0);
	if (fd < 0)
		return -1;
	*room -= size;
	for (size_t i = 0; i < module->segment_count; i++)
		copy_segment(pid, &module->segments[i], fd);
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	if (pwrite(fd, &header, sizeof(header), 0) == sizeof(header))
		return fd;
	close(fd);
	return -1;
}

/* Anyone may write to /tmp, so the map must be the process's own or root's. */
static int open_perf_map(pid_t pid, int root)
{
	struct stat status;
	char path[64];
	pid_t own_pid;
	uid_t user;
	int fd;

	if (!target_identify(pid, &user, &own_pid))
		return -1;
	snprintf(path, sizeof(path), "tmp/perf-%d.map", own_pid);
	fd = open_regular(root, path, O_NOFOLLOW, &status);
	if (fd < 0 || status.st_uid == user || !status.st_uid)
		return fd;
	close(fd);
	return -1;
}

static void mark(struct image *image, uint64_t address)
{
	struct module *module = image__module_of(image, address);

	if (module)
		module->used = true;
}

/* Every return address is in a register or on the stack, among words that only look like one. */
static void mark_used(struct image *image, const struct trace *trace)
{
	uint64_t word;

	for (unsigned i = 0; i < DWARF_REGISTERS; i++)
		mark(image, trace->snapshot.registers[register_of_dwarf(i)]);
	mark(image, trace->snapshot.registers[REGISTER_PC]);
	for (size_t at = 0; at + sizeof(word) <= trace->stack.size; at += sizeof(word)) {
		memcpy(&word, trace->stack.bytes + at, sizeof(word));
		mark(image, word);
	}
}

void files_open_used(pid_t pid, int root, struct image *image, const struct trace *traces,
		     size_t count)
{
	uint64_t room = COPIED_BYTES_MAX;
	bool generated = false;

	for (size_t i = 0; i < count; i++)
		if (traces[i].stack.size)
			mark_used(image, &traces[i]);
	for (size_t i = 0; i < image->module_count; i++) {
		struct module *module = &image->modules[i];
		bool is_file = module->inode && *module->path == '/';

		if (!module->used)
			continue;
		if (is_file && !module->segments[0].offset)
			module->fd = open_mapped_file(pid, root, module);
		if (module->fd < 0 && *module->path && !module->segments[0].offset)
			module->fd = copy_loaded(pid, module, &room);
		generated |= module->fd < 0 || !strncmp(module->path, "/memfd:", strlen("/memfd:"));
	}
	if (generated)
		image->perf_map = open_perf_map(pid, root);
}

/* The unwinder may be in a hostile binary's hands, so it gets programs and libraries only. */
static int open_debug_file(int root, const char *request)
{
	const char *path = request + 1;
	struct stat status;
	Elf64_Ehdr header;
	int fd = *request == IN_TARGET ? open_regular(root, path + strspn(path, "/"), 0, &status)
				       : open_regular(AT_FDCWD, path, 0, &status);

	if (fd < 0 || (status.st_size >= (off_t)sizeof(header) &&
		       pread(fd, &header, sizeof(header), 0) == sizeof(header) &&
		       !memcmp(header.e_ident, ELFMAG, SELFMAG) &&
		       (header.e_type == ET_DYN || header.e_type == ET_EXEC)))
		return fd;
	close(fd);
	return -1;
}

static void send_descriptor(int socket, int fd)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = { 0 };
	struct msghdr message = { .msg_iov = &(struct iovec){ "", 1 }, .msg_iovlen = 1 };
	struct cmsghdr *rights = (struct cmsghdr *)control;

	if (fd >= 0) {
		*rights = (struct cmsghdr){ CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS };
		memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
		message.msg_control = control;
		message.msg_controllen = sizeof(control);
	}
	sendmsg(socket, &message, MSG_NOSIGNAL);
}

void files_serve(int socket, int root)
{
	char request[PATH_MAX + 2];
	ssize_t size;

	while ((size = recv(socket, request, sizeof(request) - 1, 0)) > 0) {
		int fd;

		request[size] = '\0';
		fd = open_debug_file(root, request);
		send_descriptor(socket, fd);
		if (fd >= 0)
			close(fd);
	}
}
