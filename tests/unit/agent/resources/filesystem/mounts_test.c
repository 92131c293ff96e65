#include "agent/resources/filesystem/mounts.h"

#include <criterion/criterion.h>
#include <string.h>

#define ROOT "1 0 8:1 / / rw,relatime shared:1 - ext4 /dev/sda1 rw,errors=remount-ro\n"

static const char *of_init = "\n";

static struct mounts read_mounts(const char *mountinfo)
{
	FILE *file = fmemopen((char *)mountinfo, strlen(mountinfo), "r");
	FILE *host = fmemopen((char *)of_init, strlen(of_init), "r");
	struct mounts mounts = { 0 };

	cr_assert_eq(mounts__read(&mounts, file, host), 0);
	fclose(host);
	fclose(file);
	return mounts;
}

/* The paths that are measured, each followed by a bar. */
static const char *measured(const char *mountinfo)
{
	struct mounts mounts = read_mounts(mountinfo);
	static char paths[256];
	size_t length = 0;

	paths[0] = '\0';
	for (size_t i = 0; i < mounts.count; i++)
		length += snprintf(paths + length, sizeof(paths) - length, "%s|",
				   mounts.items[i].path);
	mounts__release(&mounts);
	return paths;
}

Test(mounts, takes_local_writable_filesystems)
{
	cr_assert_str_eq(measured(ROOT "2 1 0:4 / /proc rw - proc proc rw\n"
				       "3 1 0:5 / /run rw - tmpfs tmpfs rw,size=4m\n"
				       "4 1 0:6 /@home /home rw - btrfs /dev/sdb rw\n"
				       "5 1 7:0 / /snap/a ro - squashfs /dev/loop0 ro\n"
				       "6 1 0:7 / /secrets ro - tmpfs tmpfs rw\n"
				       "7 1 0:8 / /merged rw - overlay overlay rw\n"),
			 "/|/run|/home|");
}

Test(mounts, sees_through_a_sandbox_and_into_a_container)
{
	cr_assert_str_eq(measured("1 0 8:1 / / ro - xfs /dev/sda1 rw\n"), "/|");
	cr_assert_str_eq(measured("1 0 0:9 / / rw - overlay overlay rw\n"), "/|");
}

Test(mounts, never_touches_what_can_hang)
{
	cr_assert_str_eq(measured(ROOT "2 1 0:4 / /nfs rw - nfs4 host:/ rw\n"
				       "3 2 0:5 / /nfs/tmp rw - tmpfs tmpfs rw\n"
				       "4 1 8:2 / /ntfs rw - fuseblk /dev/sda2 rw\n"
				       "5 1 0:6 / /ssh rw - fuse.sshfs host: rw\n"
				       "6 1 8:3 / /nfs2 rw - ext4 /dev/sda3 rw\n"
				       "7 1 0:7 / /efi rw - autofs systemd-1 rw\n"
				       "8 7 8:4 / /efi rw - vfat /dev/sda4 rw\n"),
			 "/|/nfs2|/efi|");
}

Test(mounts, fuse_storage_and_zfs_are_blind_spots)
{
	struct mounts mounts = read_mounts(ROOT "2 1 8:2 / /ntfs ro - fuseblk /dev/sda2 rw\n"
						"3 1 0:5 / /tank rw - zfs tank rw,xattr\n");

	cr_assert_str_eq(mounts.fuse_path, "/ntfs");
	cr_assert(mounts.has_zfs);
	mounts__release(&mounts);
}

Test(mounts, fuse_that_cannot_fill_a_local_disk_is_no_blind_spot)
{
	struct mounts mounts = read_mounts(ROOT "2 1 0:4 / /connections rw - fusectl fusectl rw\n"
						"3 1 0:5 / /lxcfs rw - fuse.lxcfs lxcfs rw\n"
						"4 1 0:6 / /snap/a ro - fuse.snapfuse snapfuse ro\n"
						"5 1 0:7 / /ssh rw - fuse.sshfs host: rw\n");

	cr_assert_null(mounts.fuse_path);
	cr_assert_not(mounts.has_zfs);
	mounts__release(&mounts);
}

Test(mounts, counts_a_filesystem_once_and_a_hidden_one_never)
{
	cr_assert_str_eq(measured(ROOT "2 1 8:2 /www /srv rw - ext4 /dev/sda2 rw\n"
				       "3 1 8:2 / /data rw - ext4 /dev/sda2 rw\n"
				       "4 1 8:3 / /mnt rw - ext4 /dev/sda3 rw\n"
				       "5 4 7:0 / /mnt ro - iso9660 /dev/loop0 ro\n"
				       "6 1 8:4 / /opt/a rw - ext4 /dev/sda4 rw\n"
				       "7 1 7:1 / /opt ro - erofs /dev/loop1 ro\n"),
			 "/|/data|");
}

Test(mounts, unescapes_paths_and_skips_broken_lines)
{
	cr_assert_str_eq(measured("\n1 0 8 / /a rw - ext4 x rw\n2 0 - \n3 0 8:1 / /b rw - ext4\n"
				  "4 0 8:2 / /my\\040-\\040disk\\134\\7 rw - ext4  rw"),
			 "/my - disk\\\\7|");
}

Test(mounts, keeps_a_read_only_filesystem_only_if_nobody_asked_for_that)
{
	cr_assert_str_eq(measured(ROOT "2 1 8:2 / /failed rw - ext4 /dev/sda2 ro\n"
				       "3 1 8:2 /www /bound ro - ext4 /dev/sda2 ro\n"
				       "4 1 8:3 / /asked ro - ext4 /dev/sda3 ro\n"
				       "5 1 8:3 / /again rw - ext4 /dev/sda3 ro\n"
				       "6 1 0:9 /@a /a rw - btrfs /dev/sdb ro\n"
				       "7 1 0:9 /@b /b ro - btrfs /dev/sdb ro\n"
				       "8 1 7:0 / /image rw - squashfs /dev/loop0 ro\n"
				       "9 1 8:4 / /both ro - ext4 /dev/sda4 ro,emergency_ro\n"),
			 "/|/failed|/both|");
}

Test(mounts, asks_init_what_was_asked_for_since_a_sandbox_does_not_show_it)
{
	of_init = "2 1 0:9 / /home rw - btrfs /dev/sdb ro\n3 1 0:8 / /srv ro - btrfs /dev/sdc ro\n";
	cr_assert_str_eq(measured(ROOT "2 1 0:9 / /home ro - btrfs /dev/sdb ro\n"
				       "3 1 0:8 / /srv rw - btrfs /dev/sdc ro\n"),
			 "/|/home|");
}
