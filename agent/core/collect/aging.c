#include "agent/core/collect/aging.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>

#include "bpf/lib/aging.h"

static int compare_times(const void *a, const void *b)
{
	aging_time first = *(const aging_time *)a, second = *(const aging_time *)b;

	return (first > second) - (first < second);
}

/* Entries of one age go or stay together, so no cgroup's name outlives its parent's. */
static __u32 keep_older_half(uint64_t *keys, const aging_time *values, size_t stride,
			     aging_time *sorted, __u32 count)
{
	__u32 older = 0;

	for (__u32 i = 0; i < count; i++)
		sorted[i] = values[i * stride];
	qsort(sorted, count, sizeof(*sorted), compare_times);
	for (__u32 i = 0; i < count; i++)
		if (values[i * stride] <= sorted[count / 2])
			keys[older++] = keys[i];
	return older;
}

bool aging__make_room(struct aging *aging, const struct bpf_map *map, uint64_t added)
{
	size_t stride = bpf_map__value_size(map) / sizeof(aging_time);
	__u32 count = bpf_map__max_entries(map), position;
	aging_time *values, *sorted;
	uint64_t *keys;
	int err;

	/* A tracer counts just after it inserts, so the count may lag what was deleted. */
	if (added <= aging->deleted + count / 4 * 3)
		return false;
	keys = calloc(count, (2 + stride) * sizeof(*keys));
	if (!keys)
		return true;
	sorted = (aging_time *)keys + count;
	values = sorted + count;
	err = bpf_map_lookup_batch(bpf_map__fd(map), NULL, &position, keys, values, &count, NULL);
	if (!err || err == -ENOENT) {
		count = keep_older_half(keys, values, stride, sorted, count);
		if (!bpf_map_delete_batch(bpf_map__fd(map), keys, &count, NULL))
			aging->deleted += count;
	}
	free(keys);
	return true;
}
