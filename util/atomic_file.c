#include "util/atomic_file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "util/error.h"
#include "util/text.h"

struct atomic_file {
	FILE *stream;
	char path[PATH_MAX];
	char temporary[PATH_MAX + 32]; /* empty when writing directly */
};

bool path_has_extension(const char *path, const char *extension)
{
	size_t length = strlen(path), wanted = strlen(extension);

	return length >= wanted && !strcasecmp(path + length - wanted, extension);
}

static const char *directory_of(const char *path, char copy[static PATH_MAX])
{
	text_copy(copy, PATH_MAX, path);
	return dirname(copy);
}

static int open_temporary(struct atomic_file *file, const struct stat *old)
{
	char directory[PATH_MAX];
	unsigned long long unique;
	int fd;

	if (getrandom(&unique, sizeof(unique), 0) < 0)
		return -1;
	snprintf(file->temporary, sizeof(file->temporary), "%s/.stalldx-%016llx",
		 directory_of(file->path, directory), unique);
	fd = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, old ? 0600 : 0666);
	if (fd < 0) {
		file->temporary[0] = '\0';
	} else if (old) {
		/* Only root may give a file away; anyone else becomes its owner. */
		(void)!fchown(fd, old->st_uid, old->st_gid);
		fchmod(fd, old->st_mode & 0777);
	}
	return fd;
}

static int open_target(struct atomic_file *file, const char *path)
{
	struct stat old;

	text_copy(file->path, sizeof(file->path), path);
	if (!strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		fflush(stdout);
		return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
	}
	if (stat(path, &old))
		return errno == ENOENT ? open_temporary(file, NULL) : -1;
	if (!S_ISREG(old.st_mode))
		return open(path, O_WRONLY | O_CLOEXEC);
	return realpath(path, file->path) ? open_temporary(file, &old) : -1;
}

struct atomic_file *atomic_file__open(const char *path)
{
	struct atomic_file *file = calloc(1, sizeof(*file));
	int fd = file ? open_target(file, path) : -1;

	if (fd >= 0) {
		file->stream = fdopen(fd, "w");
		if (file->stream)
			return file;
		close(fd);
	}
	error_from_errno("cannot write %s", path);
	atomic_file__discard(file);
	return NULL;
}

FILE *atomic_file__stream(struct atomic_file *file)
{
	return file->stream;
}

/* The content is in place whatever happens here; this only makes its name survive a power cut. */
static void sync_directory(const char *path)
{
	char directory[PATH_MAX];
	int fd = open(directory_of(path, directory), O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

int atomic_file__commit(struct atomic_file *file)
{
	bool failed = fflush(file->stream) || ferror(file->stream);
	int err;

	if (!failed && file->temporary[0]) {
		failed = fsync(fileno(file->stream)) || rename(file->temporary, file->path);
		if (!failed) {
			file->temporary[0] = '\0';
			sync_directory(file->path);
		}
	}
	err = failed ? error_from_errno("cannot write %s", file->path) : 0;
	atomic_file__discard(file);
	return err;
}

void atomic_file__discard(struct atomic_file *file)
{
	int saved_errno = errno;

	if (!file)
		return;
	if (file->stream)
		fclose(file->stream);
	if (file->temporary[0])
		unlink(file->temporary);
	free(file);
	errno = saved_errno;
}

static bool write_gzipped(FILE *stream, const void *data, size_t size)
{
	gzFile gz = gzdopen(dup(fileno(stream)), "wb");
	bool written = gz && gzfwrite(data, 1, size, gz) == size;

	return gzclose(gz) == Z_OK && written;
}

int atomic_file_write(const char *path, const void *data, size_t size)
{
	struct atomic_file *file = atomic_file__open(path);
	int err;

	if (!file)
		return error_known_negative(-errno);
	if (path_has_extension(path, ".gz") ? write_gzipped(file->stream, data, size)
					    : fwrite(data, 1, size, file->stream) == size)
		return atomic_file__commit(file);
	err = error_from_errno("cannot write %s", path);
	atomic_file__discard(file);
	return err;
}
