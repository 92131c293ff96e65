/* Who may use a Unix socket's file. Failures are a negative errno, and set no message. */
#pragma once

#include <stddef.h>
#include <sys/types.h>
#include <sys/un.h>

#define NO_ID ((id_t)-1)
#define WRITERS_MAX 32

/* Either may be NO_ID. */
struct writers {
	id_t user, group;
};

/* Binds so that the file is at no time open to anyone but its owner, whatever the umask. */
int access_bind_private(int fd, const struct sockaddr_un *address, size_t length);

/* From now on only the owner and up to WRITERS_MAX others may write. Needs no capability. */
int access_set_writers(const char *path, const struct writers *list, size_t count);

/* A name or a number. These set a message. */
int access_find_user(const char *name, id_t *id);
int access_find_group(const char *name, id_t *id);
