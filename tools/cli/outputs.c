/* Checks, before a command runs, that nothing it writes would destroy a file that matters. */
#include <dirent.h>
#include <fnmatch.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/history/store/store.h"
#include "tools/cli/cli.h"
#include "util/array.h"
#include "util/atomic_file.h"
#include "util/error.h"
#include "util/text.h"

#define STATE_FILES "@(" STORE_NAME "*|slo-*.jsonl*)"

/* SQLite keeps part of a store in these files beside it. */
static const char *const journal_suffixes[] = { "-wal", "-shm", "-journal" };

struct output {
	const struct cli_keyword *keyword; /* NULL for standard output */
	const char *path;
	bool exists; /* as a regular file; a device or a pipe holds nothing to lose */
	struct stat status;
};

static bool is_output(const struct cli_keyword *keyword)
{
	return !strncmp(keyword->value, "OUT", strlen("OUT")) || !strcmp(keyword->name, "out");
}

static bool is_input(const struct cli_keyword *keyword)
{
	return !is_output(keyword) && !fnmatch("@(FILE*|MODEL*|DIR)", keyword->value, FNM_EXTMATCH);
}

static bool same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool names(const char *path, const struct output *output)
{
	struct stat status;

	return output->exists && !stat(path, &status) && same_inode(&status, &output->status);
}

static bool holds_state(const char *path, const struct output *output)
{
	DIR *directory = output->exists ? opendir(path) : NULL;
	const struct dirent *entry;
	struct stat status;
	bool found = false;

	if (!directory)
		return false;
	while (!found && (entry = readdir(directory)))
		found = !fnmatch(STATE_FILES, entry->d_name, FNM_EXTMATCH) &&
			!fstatat(dirfd(directory), entry->d_name, &status, 0) &&
			same_inode(&status, &output->status);
	closedir(directory);
	return found;
}

/* Whether reading `input` reads the output's file. */
static bool reads(const char *input, const struct output *output)
{
	char real[PATH_MAX], journal[PATH_MAX + 16];
	struct stat status;

	if (!strcmp(input, "-"))
		return output->exists && !fstat(STDIN_FILENO, &status) &&
		       same_inode(&status, &output->status);
	if (names(input, output) || holds_state(input, output))
		return true;
	if (!path_is_store(input) || !realpath(input, real))
		return false;
	for (size_t i = 0; i < ARRAY_SIZE(journal_suffixes); i++) {
		snprintf(journal, sizeof(journal), "%s%s", real, journal_suffixes[i]);
		if (names(journal, output))
			return true;
	}
	return false;
}

static int refuse(const struct output *output, const char *conflict, const char *keyword,
		  const char *path)
{
	if (!output->keyword)
		return error_set(EEXIST, "standard output would overwrite the %s '%s %s'", conflict,
				 keyword, path);
	return error_set(EEXIST, "'%s %s' would overwrite the %s '%s %s'; choose another name",
			 output->keyword->name, output->path, conflict, keyword, path);
}

static int check_input(const struct output *output, const struct cli_keyword *keyword,
		       const char *value)
{
	const char *separators = strchr(keyword->value, ',') ? "," : "";
	char path[PATH_MAX];

	for (; *value; value += strspn(value, separators)) {
		int length = strcspn(value, separators);

		snprintf(path, sizeof(path), "%.*s", length, value);
		if (reads(path, output))
			return refuse(output, "input", keyword->name, path);
		value += length;
	}
	return 0;
}

/* Whether two paths, which need not exist, are one name in one directory. */
static bool same_entry(const char *first, const char *second)
{
	char a[PATH_MAX], b[PATH_MAX];
	struct stat above_a, above_b;

	text_copy(a, sizeof(a), first);
	text_copy(b, sizeof(b), second);
	if (strcmp(basename(a), basename(b)) != 0)
		return false;
	return !stat(dirname(a), &above_a) && !stat(dirname(b), &above_b) &&
	       same_inode(&above_a, &above_b);
}

static bool collides(const struct output *output, const char *other)
{
	/* Standard output has names of its own, such as /dev/stdout. */
	if (!fnmatch("@(-|/dev/*|/proc/*)", other, FNM_EXTMATCH))
		return false;
	return names(other, output) || (output->keyword && same_entry(output->path, other));
}

static bool is_store_file(const char *path)
{
	struct stat status;

	return !stat(path, &status) && S_ISREG(status.st_mode) && path_is_store(path);
}

/* A store need not be an input to be lost: the running agent's is named by no keyword. */
static int check_store(const struct output *output)
{
	bool adds =
		strstr(output->keyword->value, ".db") && path_has_extension(output->path, ".db");
	char path[PATH_MAX];

	if (!adds && is_store_file(output->path))
		return error_set(EEXIST, "'%s %s' is a store, which would be lost; %s",
				 output->keyword->name, output->path, "choose another name");
	if (!realpath(output->path, path))
		text_copy(path, sizeof(path), output->path);
	for (size_t i = 0; i < ARRAY_SIZE(journal_suffixes); i++) {
		if (!path_has_extension(path, journal_suffixes[i]))
			continue;
		*strrchr(path, '-') = '\0';
		return is_store_file(path)
			       ? error_set(EEXIST, "'%s %s' is part of the store %s; %s",
					   output->keyword->name, output->path, path,
					   "choose another name")
			       : 0;
	}
	return 0;
}

static int check_output(const struct cli_args *args, const struct cli_keyword *keyword,
			const char *path)
{
	struct output output = { .keyword = keyword, .path = path };
	int err = 0;

	output.exists =
		!(keyword ? stat(path, &output.status) : fstat(STDOUT_FILENO, &output.status)) &&
		S_ISREG(output.status.st_mode);
	for (size_t i = 0; !err && args->keywords[i].name; i++) {
		const struct cli_keyword *other = &args->keywords[i];

		if (!args->values[i] || other == keyword)
			continue;
		if (is_input(other))
			err = check_input(&output, other, args->values[i]);
		else if (is_output(other) && collides(&output, args->values[i]))
			err = refuse(&output, "output", other->name, args->values[i]);
	}
	return err || !keyword ? err : check_store(&output);
}

int cli_check_outputs(const struct cli_args *args)
{
	int err = args->keywords ? check_output(args, NULL, NULL) : 0;

	for (size_t i = 0; !err && args->keywords && args->keywords[i].name; i++)
		if (args->values[i] && is_output(&args->keywords[i]) &&
		    strcmp(args->values[i], "-") != 0)
			err = check_output(args, &args->keywords[i], args->values[i]);
	return err;
}
