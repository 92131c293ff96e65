#include "bpf/filesystem.h"

#include "agent/collect/collector.h"
#include "agent/collect/filesystem/writers.h"
#include "bpf/filesystem.skel.h"
#include "model/base/array.h"

#define LEDGER_ROOM 256
#define CGROUP_NAME_ROOM 256
/* Writers are named only for a mount that is at least this full. */
#define WORTH_NAMING 0.8F

struct filesystem {
	struct filesystem_bpf *bpf;
	struct watcher *watcher;
	struct survey survey;
	struct writers writers;
};

static int load_hooks(struct collector *collector, struct filesystem_bpf *bpf)
{
	int err;

	bpf_map__set_max_entries(bpf->maps.ledger, LEDGER_ROOM);
	bpf_map__set_max_entries(bpf->maps.cgroup_names, CGROUP_NAME_ROOM);
	err = collector__load(collector, bpf->skeleton, NULL);
	return err ? err : collector_attach(bpf->skeleton);
}

static int open_filesystem(struct collector *collector)
{
	struct filesystem *filesystem = collector->state;

	/* The hooks only name culprits, so full filesystems are found without them too. */
	filesystem->bpf = filesystem_bpf__open_opts(collector_open_options());
	if (filesystem->bpf && load_hooks(collector, filesystem->bpf))
		collector->object = NULL;
	filesystem->watcher = watcher__start();
	return filesystem->watcher ? 0 : -errno;
}

static int note_mount(struct sample *sample, const struct mount_usage *mount)
{
	int place = sample__add_place(sample, PLACE_MOUNT, MOUNT_PLACE(mount->device), mount->path);

	if (!(mount->space_used <= sample->features[FEATURE_fs_space_used])) {
		sample->features[FEATURE_fs_space_free] = mount->bytes_free;
		sample->features[FEATURE_fs_fill_rate] = mount->fill_rate;
	}
	sample__note_worst(sample, place, FEATURE_fs_space_used, mount->space_used);
	sample__note_worst(sample, place, FEATURE_fs_inodes_used, mount->inodes_used);
	sample__note(sample, place, FEATURE_fs_space_free, mount->bytes_free);
	sample__note(sample, place, FEATURE_fs_fill_rate, mount->fill_rate);
	return place;
}

/* Only this collector knows the mounts, so it also speaks for the others' features. */
static void note_blind_spots(const struct survey *survey, struct sample *sample)
{
	static const char arc[] = "ZFS is mounted, and its ARC and write throttle bypass the page "
				  "cache: see arcstat and /proc/spl/kstat/zfs/dmu_tx";
	static const char writes[] = "ZFS is mounted, and does not mark the writes that tasks wait "
				     "for: see zpool iostat -lq";
	static const struct {
		enum feature feature;
		const char *reason;
	} on_zfs[] = {
		{ FEATURE_cache_miss_stall, arc },     { FEATURE_cache_refault_stall, arc },
		{ FEATURE_cache_refault_share, arc },  { FEATURE_cache_dirty_stall, arc },
		{ FEATURE_disk_write_queued, writes }, { FEATURE_disk_write_stall, writes },
		{ FEATURE_disk_write_delay, writes },
	};

	for (size_t i = 0; survey->has_zfs && i < ARRAY_SIZE(on_zfs); i++)
		sample__note_blind_spot(sample, on_zfs[i].feature, on_zfs[i].reason);
	if (*survey->blind_spot) {
		sample__note_blind_spot(sample, FEATURE_fs_space_used, survey->blind_spot);
		sample__note_blind_spot(sample, FEATURE_fs_inodes_used, survey->blind_spot);
	}
}

static int drain_filesystem(struct collector *collector, struct sample *sample)
{
	struct filesystem *filesystem = collector->state;
	int err = watcher__latest(filesystem->watcher, &filesystem->survey);
	int fullest_place = NO_PLACE;
	float fullest = WORTH_NAMING;

	writers__absorb(&filesystem->writers, &filesystem->survey, sample);
	note_blind_spots(&filesystem->survey, sample);
	if (err)
		return err;
	for (size_t i = 0; i < filesystem->survey.count; i++) {
		const struct mount_usage *mount = &filesystem->survey.mounts[i];
		int place = note_mount(sample, mount);

		if (mount_usage__fullness(mount) > fullest) {
			fullest = mount_usage__fullness(mount);
			fullest_place = place;
		}
	}
	if (fullest_place != NO_PLACE)
		writers__charge(&filesystem->writers, collector->ledger, sample, fullest_place);
	return 0;
}

static void close_filesystem(struct collector *collector)
{
	struct filesystem *filesystem = collector->state;

	watcher__stop(filesystem->watcher);
	filesystem_bpf__destroy(filesystem->bpf);
}

const struct collector_class filesystem_collector = {
	.name = "filesystem",
	.state_size = sizeof(struct filesystem),
	.open = open_filesystem,
	.drain = drain_filesystem,
	.close = close_filesystem,
};
