#include "agent/runtime/socket/access.h"

#include <endian.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <pwd.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "util/error.h"

#define ACL_ATTRIBUTE "system.posix_acl_access"
#define ACL_FIXED_ENTRIES 4 /* the owner, the owning group, the mask and others */
/* A group's record lists its members. */
#define RECORD_BYTES (1 << 20)

struct acl {
	struct posix_acl_xattr_header header;
	struct posix_acl_xattr_entry entries[ACL_FIXED_ENTRIES + 2 * WRITERS_MAX];
};

int access_bind_private(int fd, const struct sockaddr_un *address, size_t length)
{
	/* Linux gives the file the mode that the unbound socket has, less the umask. */
	if (fchmod(fd, 0600) || bind(fd, (const struct sockaddr *)address, length))
		return -errno;
	return 0;
}

static struct posix_acl_xattr_entry acl_entry(int tag, int rights, id_t id)
{
	return (struct posix_acl_xattr_entry){ htole16(tag), htole16(rights), htole32(id) };
}

/* An ACL, since an agent without capabilities can give a file to no user and to few groups. */
int access_set_writers(const char *path, const struct writers *list, size_t count)
{
	struct acl acl = { .header = { htole32(POSIX_ACL_XATTR_VERSION) } };
	struct posix_acl_xattr_entry *next = acl.entries;

	/* The kernel wants them in this order. */
	*next++ = acl_entry(ACL_USER_OBJ, ACL_READ | ACL_WRITE, NO_ID);
	for (size_t i = 0; i < count; i++)
		if (list[i].user != NO_ID)
			*next++ = acl_entry(ACL_USER, ACL_WRITE, list[i].user);
	*next++ = acl_entry(ACL_GROUP_OBJ, 0, NO_ID);
	for (size_t i = 0; i < count; i++)
		if (list[i].group != NO_ID)
			*next++ = acl_entry(ACL_GROUP, ACL_WRITE, list[i].group);
	*next++ = acl_entry(ACL_MASK, ACL_WRITE, NO_ID);
	*next++ = acl_entry(ACL_OTHER, 0, NO_ID);
	/* This needs no ACLs of the filesystem, and masks every entry of an earlier one. */
	if (next - acl.entries == ACL_FIXED_ENTRIES)
		return fchmodat(AT_FDCWD, path, 0600, AT_SYMLINK_NOFOLLOW) ? -errno : 0;
	return lsetxattr(path, ACL_ATTRIBUTE, &acl, (char *)next - (char *)&acl, 0) ? -errno : 0;
}

static bool read_number(const char *text, id_t *id)
{
	unsigned long long number = strtoull(text, NULL, 10);

	*id = number;
	return *text && !text[strspn(text, "0123456789")] && number < NO_ID;
}

int access_find_user(const char *name, id_t *id)
{
	struct passwd user, *found = NULL;
	char *record;

	if (read_number(name, id))
		return 0;
	record = malloc(RECORD_BYTES);
	if (!record)
		return error_no_memory();
	getpwnam_r(name, &user, record, RECORD_BYTES, &found);
	free(record);
	*id = found ? user.pw_uid : NO_ID;
	return found ? 0 : error_set(ENOENT, "no user is called '%s'", name);
}

int access_find_group(const char *name, id_t *id)
{
	struct group group, *found = NULL;
	char *record;

	if (read_number(name, id))
		return 0;
	record = malloc(RECORD_BYTES);
	if (!record)
		return error_no_memory();
	getgrnam_r(name, &group, record, RECORD_BYTES, &found);
	free(record);
	*id = found ? group.gr_gid : NO_ID;
	return found ? 0 : error_set(ENOENT, "no group is called '%s'", name);
}
