#include "agent/resources/filesystem/mounts.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "bpf/filesystem.h"
#include "util/array.h"
#include "util/error.h"

/* One line of mountinfo, pointing into its text. */
struct entry {
	char *text;
	const char *path, *type;
	unsigned long id, parent;
	uint32_t device;
	bool whole; /* not a bind mount of a part */
	bool wanted;
	bool mounted_read_only, read_only, emergency;
	bool may_hang;
	bool fuse_storage; /* it could fill up, but is not measured */
};

struct entries {
	struct entry *items;
	size_t count, capacity;
};

static bool among(const char *word, const char *const *words)
{
	while (*words && strcmp(word, *words) != 0)
		words++;
	return *words;
}

/* Spaces, tabs, newlines and backslashes are written as three octal digits. */
static const char *unescape(char *path)
{
	char *out = path;

	for (const char *in = path; *in; in++) {
		if (*in == '\\' && strspn(in + 1, "01234567") >= 3) {
			*out++ = (char)((in[1] - '0') << 6 | (in[2] - '0') << 3 | (in[3] - '0'));
			in += 3;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return path;
}

static bool writable(const char *options)
{
	return !strncmp(options, "rw", 2);
}

/* A FUSE filesystem counts as local storage unless it is known to be remote or to store nothing. */
static bool is_fuse_storage(const char *type)
{
	static const char *const others[] = {
		"lxcfs",	  "portal",	 "gvfsd-fuse", "fuse-overlayfs",
		"vmware-vmblock", "vmhgfs-fuse", "sshfs",      "s3fs",
		"gcsfuse",	  "rclone",	 "glusterfs",  "ceph-fuse",
		"juicefs",	  NULL
	};
	const char *subtype = strchr(type, '.');

	return !strncmp(type, "fuse", strlen("fuse")) && strcmp(type, "fusectl") != 0 &&
	       !(subtype && among(subtype + 1, others));
}

/*
 * A sandboxed service sees every disk through a read-only mount, so the filesystem's own flag
 * decides. A tmpfs has no such excuse: it is mounted read-only to hand over a few files.
 */
static void classify(struct entry *entry, bool on_device, const char *mount_options,
		     const char *filesystem_options)
{
	static const char *const pooled[] = { "btrfs", "zfs", "bcachefs", "ubifs", "jffs2", NULL };
	static const char *const remote[] = { "nfs",  "nfs4",	  "cifs",   "smb3", "ceph",
					      "9p",   "afs",	  "lustre", "gfs2", "ocfs2",
					      "coda", "virtiofs", "autofs", NULL };
	static const char *const self_protecting[] = { "ext2", "ext3", "ext4",	"btrfs",
						       "f2fs", "vfat", "exfat", NULL };
	bool container_root = !strcmp(entry->type, "overlay") && !strcmp(entry->path, "/");
	bool in_memory = !strcmp(entry->type, "tmpfs") && writable(mount_options);

	entry->may_hang =
		among(entry->type, remote) || !strncmp(entry->type, "fuse", strlen("fuse"));
	entry->fuse_storage = writable(filesystem_options) && is_fuse_storage(entry->type);
	entry->mounted_read_only = !writable(mount_options);
	entry->read_only = !writable(filesystem_options);
	entry->emergency = strstr(filesystem_options, ",emergency_ro");
	entry->wanted = !entry->may_hang &&
			(!entry->read_only || among(entry->type, self_protecting)) &&
			(on_device || container_root || in_memory || among(entry->type, pooled));
}

static bool parse_entry(struct entry *entry, char *text)
{
	char *rest = strstr(text, " - "), *fields[6], *filesystem[3], *minor;
	unsigned long major;

	*entry = (struct entry){ .text = text };
	if (!rest)
		return false;
	*rest = '\0';
	rest += strlen(" - ");
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		fields[i] = strsep(&text, " ");
	for (size_t i = 0; i < ARRAY_SIZE(filesystem); i++)
		filesystem[i] = strsep(&rest, " ");
	if (!fields[5] || !filesystem[2])
		return false;
	major = strtoul(fields[2], &minor, 10);
	if (*minor != ':')
		return false;
	entry->id = strtoul(fields[0], NULL, 10);
	entry->parent = strtoul(fields[1], NULL, 10);
	entry->device = KERNEL_DEVICE(major, strtoul(minor + 1, NULL, 10));
	entry->whole = !strcmp(fields[3], "/");
	entry->path = unescape(fields[4]);
	entry->type = filesystem[0];
	classify(entry, major != 0, fields[5], filesystem[2]);
	return true;
}

static bool at_or_below(const char *path, const char *top)
{
	size_t length = strlen(top);

	return !strncmp(path, top, length) && (!path[length] || path[length] == '/');
}

/* An automounter is no obstacle to the mount that it has already made. */
static bool obstructs(const struct entry *other, const struct entry *entry)
{
	if (other->parent == entry->id)
		return !strcmp(other->path, entry->path);
	if (other->parent == entry->parent)
		return at_or_below(entry->path, other->path) && other > entry;
	return other->may_hang && strcmp(other->type, "autofs") != 0 &&
	       at_or_below(entry->path, other->path);
}

static bool reachable(const struct entry *entry, const struct entry *entries, size_t count)
{
	for (const struct entry *other = entries; other < entries + count; other++)
		if (other != entry && obstructs(other, entry))
			return false;
	return true;
}

static bool listed(const struct mounts *mounts, uint32_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->items[i].device == device)
			return true;
	return false;
}

static enum filesystem_type type_of(const struct entry *entry)
{
	static const char *const ext4[] = { "ext2", "ext3", "ext4", NULL };

	if (among(entry->type, ext4))
		return FILESYSTEM_EXT4;
	if (!strcmp(entry->type, "xfs"))
		return FILESYSTEM_XFS;
	return strcmp(entry->type, "btrfs") ? FILESYSTEM_OTHER : FILESYSTEM_BTRFS;
}

static int add_entries(struct mounts *mounts, const struct entry *entries, size_t count, bool whole)
{
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		char *path;

		if (!entry->wanted || entry->whole != whole || listed(mounts, entry->device) ||
		    !reachable(entry, entries, count))
			continue;
		if (array_reserve(&mounts->items, &mounts->capacity, mounts->count + 1))
			return error_no_memory();
		path = strdup(entry->path);
		if (!path)
			return error_no_memory();
		mounts->items[mounts->count++] =
			(struct mount){ path, entry->device, type_of(entry), entry->read_only,
					entry->emergency };
	}
	return 0;
}

static int note_blind_spots(struct mounts *mounts, const struct entry *entries, size_t count)
{
	for (const struct entry *entry = entries; entry < entries + count; entry++) {
		mounts->has_zfs |= !strcmp(entry->type, "zfs");
		if (!entry->fuse_storage || mounts->fuse_path)
			continue;
		mounts->fuse_path = strdup(entry->path);
		if (!mounts->fuse_path)
			return error_no_memory();
	}
	return 0;
}

static int read_entries(struct entries *entries, FILE *mountinfo)
{
	char *line = NULL;
	size_t size = 0;
	int err = 0;

	rewind(mountinfo);
	while (!err && getline(&line, &size, mountinfo) > 0) {
		err = array_reserve(&entries->items, &entries->capacity, entries->count + 1);
		if (!err && parse_entry(&entries->items[entries->count], line)) {
			entries->count++;
			line = NULL;
			size = 0;
		}
	}
	free(line);
	return err;
}

static void release_entries(struct entries *entries)
{
	while (entries->count)
		free(entries->items[--entries->count].text);
	free(entries->items);
}

/*
 * Whoever asks for a read-only filesystem marks a mount of it too, and an error marks none. ext4
 * counts its errors, so for it a part that is bound read-only need not be taken for such a request.
 * Returns -1 if the view has no mount of the filesystem.
 */
static int was_asked_for(const struct entry *entry, const struct entries *view)
{
	int asked = -1;

	for (const struct entry *each = view->items; asked < 1 && each < view->items + view->count;
	     each++)
		if (each->device == entry->device)
			asked = each->mounted_read_only &&
				(each->whole || type_of(each) != FILESYSTEM_EXT4);
	return asked;
}

static int drop_read_only_on_purpose(struct entries *own, FILE *of_init)
{
	struct entries host = { 0 };
	int err = 0;

	for (struct entry *entry = own->items; !err && entry < own->items + own->count; entry++) {
		int asked;

		if (!entry->wanted || !entry->read_only || entry->emergency)
			continue;
		if (of_init && !host.items)
			err = read_entries(&host, of_init);
		asked = was_asked_for(entry, &host);
		entry->wanted = !(asked < 0 ? was_asked_for(entry, own) : asked);
	}
	release_entries(&host);
	return err;
}

int mounts__read(struct mounts *mounts, FILE *mountinfo, FILE *of_init)
{
	struct entries entries = { 0 };
	int err = read_entries(&entries, mountinfo);

	mounts__release(mounts);
	if (!err)
		err = drop_read_only_on_purpose(&entries, of_init);
	/* A filesystem goes by a mount of its root, if it has one. */
	if (!err)
		err = add_entries(mounts, entries.items, entries.count, true);
	if (!err)
		err = add_entries(mounts, entries.items, entries.count, false);
	if (!err)
		err = note_blind_spots(mounts, entries.items, entries.count);
	release_entries(&entries);
	return err;
}

void mounts__release(struct mounts *mounts)
{
	while (mounts->count)
		free(mounts->items[--mounts->count].path);
	free(mounts->items);
	free(mounts->fuse_path);
	*mounts = (struct mounts){ 0 };
}
