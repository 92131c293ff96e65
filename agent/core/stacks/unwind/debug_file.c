#include "agent/core/stacks/unwind/debug_file.h"

#include <elfutils/libdwelf.h>
#include <limits.h>
#include <stdarg.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>
#include <zlib.h>

#include "agent/core/stacks/unwind/image.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define BUILD_ID_MAX 64

struct search {
	int file_server, found;
	const unsigned char *build_id;
	int build_id_size;
	GElf_Word crc;
};

static int ask_for(int file_server, const char *request)
{
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
	char byte;
	struct msghdr message = { .msg_iov = &(struct iovec){ &byte, 1 },
				  .msg_iovlen = 1,
				  .msg_control = control,
				  .msg_controllen = sizeof(control) };
	int fd = -1;

	if (send(file_server, request, strlen(request), MSG_NOSIGNAL) > 0 &&
	    recvmsg(file_server, &message, 0) > 0 && CMSG_FIRSTHDR(&message))
		memcpy(&fd, CMSG_DATA((struct cmsghdr *)control), sizeof(fd));
	return fd;
}

/* One from another build would give wrong names. */
static bool belongs(const struct search *search, int fd)
{
	Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
	const void *bytes;
	size_t size;
	bool same;

	if (search->build_id_size > 0) {
		same = elf && dwelf_elf_gnu_build_id(elf, &bytes) == search->build_id_size &&
		       !memcmp(bytes, search->build_id, search->build_id_size);
	} else {
		bytes = elf_rawfile(elf, &size);
		same = bytes && crc32_z(0, bytes, size) == search->crc;
	}
	elf_end(elf);
	return same;
}

__attribute__((format(printf, 3, 4))) static void try_path(struct search *search, char where,
							   const char *format, ...)
{
	char request[PATH_MAX] = { where };
	va_list arguments;
	int fd;

	if (search->found >= 0)
		return;
	va_start(arguments, format);
	vsnprintf(request + 1, sizeof(request) - 1, format, arguments);
	va_end(arguments);
	fd = ask_for(search->file_server, request);
	if (fd >= 0 && belongs(search, fd))
		search->found = fd;
	else if (fd >= 0)
		close(fd);
}

int debug_file_open(int file_server, Dwfl_Module *module, const char *path, const char *link,
		    GElf_Word crc)
{
	struct search search = { .file_server = file_server, .found = -1, .crc = crc };
	const char *slash = strrchr(path, '/');
	char id[2 * BUILD_ID_MAX + 1] = "";
	GElf_Addr address;

	search.build_id_size = dwfl_module_build_id(module, &search.build_id, &address);
	for (int i = 0; i < search.build_id_size && i < BUILD_ID_MAX; i++)
		snprintf(id + 2 * i, 3, "%02x", search.build_id[i]);
	if (*id) {
		try_path(&search, IN_TARGET, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
		try_path(&search, IN_HOST, DEBUG_ROOT "/.build-id/%.2s/%s.debug", id, id + 2);
	}
	if (link && slash && !strchr(link, '/')) {
		int folder = slash - path;

		try_path(&search, IN_TARGET, "%.*s/%s", folder, path, link);
		try_path(&search, IN_TARGET, "%.*s/.debug/%s", folder, path, link);
		try_path(&search, IN_TARGET, DEBUG_ROOT "%.*s/%s", folder, path, link);
	}
	return search.found;
}
