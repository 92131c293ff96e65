#!/bin/busybox sh
# shellcheck shell=dash
# A guest's first process. It runs /job, then hands /results back on the second disk.
# A guest that has systemd is booted by it, and runs this again as job.service.
[ $$ != 1 ] || [ ! -e /etc/systemd/system/job.service ] || exec /lib/systemd/systemd
/bin/busybox mkdir /fallback
/bin/busybox --install -s /fallback
export PATH=/usr/sbin:/usr/bin:/fallback STALLDX_GUEST=1 PYTHONUNBUFFERED=1

if [ $$ = 1 ]; then
	busybox mount -t proc proc /proc
	busybox mount -t sysfs sysfs /sys
	busybox mount -t cgroup2 cgroup2 /sys/fs/cgroup
	[ -e /dev/null ] || busybox mount -t devtmpfs devtmpfs /dev
	mkdir /dev/shm
	busybox mount -t tmpfs tmpfs /dev/shm
	ln -s /proc/self/fd /dev/fd
	echo '+cpu +io +memory +pids' >/sys/fs/cgroup/cgroup.subtree_control
	ip link set lo up
fi
chmod 1777 /tmp /var/tmp
[ ! -d /lib/modules ] || modprobe -a loop dm-mod fuse virtio_pci virtio_net

cd /src && sh /job
echo $? >/results/status
# Disks are numbered in the order in which they happened to be found.
for disk in /sys/block/nvme*; do
	[ "$(cat "$disk/nsid")" != 2 ] || tar -cf "/dev/${disk##*/}" -C /results .
done
sync
busybox poweroff -f
