#include "agent/resources/filesystem/open_files.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "bpf/filesystem.skel.h"
#include "util/duration.h"

/* The rest after a search is so many times its CPU time, or a tenth of that for new trouble. */
#define REST_PER_COST 1000
#define SHORTEST_REST_SECONDS 3

static bool is_in_trouble(const struct mount_usage *mount)
{
	return mount->stopped || mount_usage__is_short(mount);
}

static const struct sought_mount *find_sought(const struct open_files *files,
					      const struct mount_usage *mount)
{
	const struct sought_mount *sought = files->bpf->bss->sought_mounts;

	for (int i = 0; i < SOUGHT_MOUNTS; i++)
		if (sought[i].device == mount->device && sought[i].stopped == !!mount->stopped)
			return &sought[i];
	return NULL;
}

static bool is_due(const struct open_files *files, const struct survey *survey, double now)
{
	double rested = now - files->searched_at, rest = REST_PER_COST * files->cost;
	int troubled = 0;

	for (size_t i = 0; i < survey->count && troubled < SOUGHT_MOUNTS; i++) {
		if (!is_in_trouble(&survey->mounts[i]))
			continue;
		if (!find_sought(files, &survey->mounts[i]))
			return rested >= rest / 10;
		troubled++;
	}
	return troubled && rested >= fmax(rest, SHORTEST_REST_SECONDS);
}

static void search(struct open_files *files, const struct survey *survey)
{
	struct filesystem_bpf__bss *shared = files->bpf->bss;
	int count = 0, iterator;
	char nothing;

	memset(shared->sought_mounts, 0, sizeof(shared->sought_mounts));
	for (const struct mount_usage *mount = survey->mounts;
	     mount < survey->mounts + survey->count && count < SOUGHT_MOUNTS; mount++)
		if (is_in_trouble(mount))
			shared->sought_mounts[count++] =
				(struct sought_mount){ .device = mount->device,
						       .stopped = !!mount->stopped };
	__atomic_add_fetch(&shared->search_number, 1, __ATOMIC_SEQ_CST);
	iterator = bpf_iter_create(bpf_link__fd(files->bpf->links.find_open_files));
	if (iterator < 0)
		return;
	/* The kernel pauses after each million files. */
	while (read(iterator, &nothing, 1) < 0 && errno == EAGAIN)
		;
	close(iterator);
}

void open_files__search(struct open_files *files, struct survey *survey)
{
	double now = clock_seconds(CLOCK_MONOTONIC);

	if (!files->bpf)
		return;
	if (is_due(files, survey, now)) {
		double before = clock_seconds(CLOCK_THREAD_CPUTIME_ID);

		search(files, survey);
		files->cost = clock_seconds(CLOCK_THREAD_CPUTIME_ID) - before;
		files->searched_at = now;
	}
	for (size_t i = 0; i < survey->count; i++) {
		const struct sought_mount *sought = find_sought(files, &survey->mounts[i]);

		if (sought && is_in_trouble(&survey->mounts[i]))
			survey->mounts[i].deleted = sought->deleted;
	}
}
