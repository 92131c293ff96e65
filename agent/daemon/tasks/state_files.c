#include "agent/daemon/tasks/state_files.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <grp.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "agent/runtime/log.h"
#include "agent/runtime/socket/sockets.h"

#define OUR_FILES "@(" STORE_NAME "*|slo-*.jsonl*)"
/* A copy has the first name while it is made, and the second until it is in place. */
#define COPYING "%s.copying"
#define COPIED "%s.copied"

mode_t state_file_mode(void)
{
	const struct group *group = getgrnam(SOCKET_GROUP);

	return group && group->gr_gid == getegid() ? 0640 : 0600;
}

/* A file that is closed to others already keeps the group that the operator gave it. */
static void close_to_others(const char *directory, mode_t mode)
{
	DIR *listing = opendir(directory);
	const struct dirent *entry;
	struct stat status;

	while (listing && (entry = readdir(listing))) {
		if (fnmatch(OUR_FILES, entry->d_name, FNM_EXTMATCH) ||
		    fstatat(dirfd(listing), entry->d_name, &status, 0) ||
		    !S_ISREG(status.st_mode) || !(status.st_mode & S_IRWXO))
			continue;
		if (fchmodat(dirfd(listing), entry->d_name,
			     status.st_gid == getegid() ? mode : mode & S_IRWXU, 0) &&
		    errno != EROFS)
			log_warning("other users can read %s/%s: %m", directory, entry->d_name);
	}
	if (listing)
		closedir(listing);
}

/* SQLite would create it for all to read. It gives its journals the mode that it finds. */
static int create(const char *path, mode_t mode)
{
	int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);

	if (fd < 0)
		return errno == EEXIST ? 0 : error_from_errno("cannot write %s", path);
	close(fd);
	return 0;
}

static int put_copy_in_place(const char *store, char aside[static PATH_MAX])
{
	char copied[PATH_MAX];
	int err;

	snprintf(copied, sizeof(copied), COPIED, store);
	if (access(copied, F_OK))
		return 0;
	err = store_set_aside(store, aside, PATH_MAX);
	if (!err && rename(copied, store))
		return error_from_errno("cannot put %s in place", copied);
	return err;
}

int state_files_prepare(const char *directory, const char *store, mode_t mode)
{
	if (access(directory, F_OK))
		mkdir(directory, 0750);
	close_to_others(directory, mode);
	return put_copy_in_place(store, (char[PATH_MAX]){ 0 }) ?: create(store, mode);
}

/* The disk may be the host's own, so the copy must not be what fills it. */
static bool has_room_for_copy(const char *store)
{
	struct statvfs disk;

	return statvfs(store, &disk) ||
	       (double)disk.f_bavail * disk.f_frsize > 1.25 * store_file_bytes(store);
}

int state_files_salvage(const char *store, mode_t mode, char aside[static PATH_MAX],
			struct loss *loss)
{
	char copying[PATH_MAX], copied[PATH_MAX];
	struct store *copy = NULL;
	int err;

	if (!has_room_for_copy(store)) {
		*loss = (struct loss){ "everything, for lack of room for a copy; 'data FILE' reads "
				       "what is sound in the damaged file",
				       true, true };
		return store_set_aside(store, aside, PATH_MAX);
	}
	snprintf(copying, sizeof(copying), COPYING, store);
	snprintf(copied, sizeof(copied), COPIED, store);
	unlink(copying);
	if (!create(copying, mode))
		copy = store_salvage(store, copying, loss);
	err = copy ? 0 : error_known_negative(-errno);
	store__close(copy);
	if (!err && rename(copying, copied))
		err = error_from_errno("cannot rename %s", copying);
	if (err)
		unlink(copying);
	return err ?: put_copy_in_place(store, aside);
}
