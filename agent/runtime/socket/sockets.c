#include "agent/runtime/socket/sockets.h"

#include <event2/util.h>
#include <fcntl.h>
#include <grp.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "agent/runtime/socket/access.h"
#include "util/error.h"

#define BACKLOG 256

/* A leading @ is the abstract namespace, as systemd writes it. */
static int unix_address(struct sockaddr_un *address, const char *path)
{
	size_t length = strlen(path);

	if (!length || length >= sizeof(address->sun_path))
		return error_set(ENAMETOOLONG, "a socket's path must have 1 to %zu bytes: '%s'",
				 sizeof(address->sun_path) - 1, path);
	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path, path, length);
	if (*path == '@')
		address->sun_path[0] = '\0';
	return offsetof(struct sockaddr_un, sun_path) + length;
}

static int close_failed(int fd, int err)
{
	if (fd >= 0)
		close(fd);
	return err;
}

int socket_connect(const char *path, int type, int seconds)
{
	struct timeval limit = { .tv_sec = seconds };
	struct sockaddr_un address;
	int length = unix_address(&address, path), fd;

	if (length < 0)
		return length;
	fd = socket(AF_UNIX, type | SOCK_CLOEXEC, 0);
	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof(limit)) ||
	    setsockopt(fd, SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof(limit)) ||
	    connect(fd, (struct sockaddr *)&address, length))
		return close_failed(fd, error_known_negative(-errno));
	return fd;
}

static int clear_the_way(const char *path)
{
	struct stat status;
	int fd;

	if (lstat(path, &status))
		return 0;
	if (!S_ISSOCK(status.st_mode))
		return error_set(EEXIST, "%s exists and is not a socket", path);
	fd = socket_connect(path, SOCK_STREAM, 1);
	if (fd >= 0 || fd == -EAGAIN)
		return close_failed(fd, error_set(EADDRINUSE, "another agent listens on %s", path));
	if (fd != -ECONNREFUSED || unlink(path))
		return error_from_errno("cannot replace the socket %s", path);
	return 0;
}

static int set_access(const char *path)
{
	const struct group *group = getgrnam(SOCKET_GROUP);

	if (group && lchown(path, -1, group->gr_gid)) {
		log_warning("cannot give %s to the group " SOCKET_GROUP ": %m", path);
		group = NULL;
	}
	return fchmodat(AT_FDCWD, path, group ? 0660 : 0600, AT_SYMLINK_NOFOLLOW);
}

/* The socket's own mode guards it, so a strict umask must not shut its group out. */
static void make_directory(const char *path)
{
	if (!mkdir(path, 0755))
		fchmodat(AT_FDCWD, path, 0755, AT_SYMLINK_NOFOLLOW);
}

int socket_listen_unix(const char *path)
{
	struct sockaddr_un address, copy;
	int length, err, fd;

	if (*path == '@')
		return error_set(EINVAL, "the socket must be a file, whose mode guards it: '%s'",
				 path);
	length = unix_address(&address, path);
	err = length < 0 ? length : clear_the_way(path);
	if (err)
		return err;
	copy = address;
	make_directory(dirname(copy.sun_path));
	fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || access_bind_private(fd, &address, length) || set_access(path) ||
	    listen(fd, BACKLOG))
		return close_failed(fd, error_from_errno("cannot listen on %s", path));
	return fd;
}

/* Returns the length of the result. */
static int parse_address(const char *address, struct sockaddr_storage *parsed)
{
	const char *port = strrchr(address, ':');
	int length = sizeof(*parsed);
	char numeric[128];

	if (port == address)
		snprintf(numeric, sizeof(numeric), "0.0.0.0%s", port);
	else if (port && !strncasecmp(address, "localhost:", port - address + 1))
		snprintf(numeric, sizeof(numeric), "127.0.0.1%s", port);
	else
		snprintf(numeric, sizeof(numeric), "%s", address);
	if (!port || port[1 + strspn(port + 1, "0123456789")] || strlen(port) > strlen(":65535") ||
	    (strchr(address, ':') != port && *address != '[') ||
	    evutil_parse_sockaddr_port(numeric, (struct sockaddr *)parsed, &length))
		return error_set(EINVAL,
				 "'%s' is not an IP address and port, such as 127.0.0.1:9477 or "
				 "[::]:9477",
				 address);
	return length;
}

int socket_check_address(const char *address)
{
	int length = parse_address(address, &(struct sockaddr_storage){ 0 });

	return length < 0 ? length : 0;
}

int socket_listen_tcp(const char *address)
{
	struct sockaddr_storage parsed = { 0 };
	int length = parse_address(address, &parsed), fd;

	if (length < 0)
		return length;
	fd = socket(parsed.ss_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
	if (fd < 0 || evutil_make_listen_socket_reuseable(fd) ||
	    bind(fd, (struct sockaddr *)&parsed, length) || listen(fd, BACKLOG))
		return close_failed(fd, error_from_errno("cannot listen on %s", address));
	return fd;
}
