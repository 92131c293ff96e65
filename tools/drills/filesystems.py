"""Filesystems that hold their users up, fill, or fail."""
import errno
import itertools
import os
import shutil
import signal
from pathlib import Path

from tools.drills.answers import Fault, copies_of, who
from tools.drills.drill import Drill, Meter, row
from tools.drills.judge import expect, expect_health
from tools.lab.rig.fuse import FuseMount, SlowFuseMount
from tools.lab.rig.sandbox import MIB, run
from tools.lab.rig.storage import LoopDevice, fill_until, freeze, room_until, share_used
from tools.lab.rig.victims import Load


def start_writers(drill: Drill, mount: Path, count: int, sync: bool) -> Load:
    """Each has a file of its own, so that none waits for another's inode."""
    writers = Load(drill, drill.name("writer"), "write", copies=0, size=MIB, sync=int(sync),
                   rate=drill.random.randint(10, 30))
    for number in range(count):
        writers.add(file=mount / f"part{number}")
    return writers.wait_for(count)


def uninterruptible(load: Load) -> int:
    return sum("State:\tD" in Path(f"/proc/{process.pid}/status").read_text()
               for process in load.processes)


@row(5)
def frozen_mount(drill: Drill) -> None:
    """A snapshot script freezes a filesystem under its writers, and never thaws it."""
    mount = LoopDevice(drill, drill.random.randint(64, 128) * MIB, in_memory=True).mount_ext4()
    count = drill.variant(9, drill.random.randint(2, 5), drill.random.randint(10, 16))
    writers = start_writers(drill, mount, count, sync=False)
    drill.start_agent()
    usual = drill.baseline(writers.operations)
    freeze(drill, mount)
    meter = Meter(writers.operations)
    expect(drill, Fault("fs_wait", [mount], says="frozen", innocent=[writers.name],
                        victim=copies_of(writers)))
    stuck = uninterruptible(writers)
    drill.confirm(stuck == count, f"{stuck} of {count} writers are in state D")
    drill.confirm_slowed("their writes", usual, meter.rate())


def expect_daemon(drill: Drill, mount: FuseMount, name: str, writers: Load, usual: float) -> None:
    meter = Meter(writers.operations)
    expect(drill, Fault("fs_wait", [mount.path], culprit=who(name, mount.daemon),
                        victim=copies_of(writers)))
    drill.confirm_slowed(f"commits of {len(writers.processes)} writers", usual, meter.rate())


@row(6)
def slow_fuse_daemon(drill: Drill) -> None:
    """A FUSE daemon needs seconds for each fsync."""
    name = drill.name("fs")
    mount = SlowFuseMount(drill, name)
    writers = start_writers(drill, mount.path, drill.variant(4, 1, 6, 2), sync=True)
    drill.start_agent()
    usual = drill.baseline(writers.operations)
    mount.delay_fsync(drill.random.uniform(1.5, 4))
    expect_daemon(drill, mount, name, writers, usual)


@row(6)
def stopped_fuse_daemon(drill: Drill) -> None:
    """bindfs is stopped by a signal while its mount is in use."""
    name = drill.name("bindfs")
    mount = FuseMount(drill, name, "bindfs", "-f")
    writers = start_writers(drill, mount.path, drill.variant(3, 5, 1, 8), sync=True)
    drill.start_agent()
    usual = drill.baseline(writers.operations)
    os.kill(mount.daemon.pid, signal.SIGSTOP)
    expect_daemon(drill, mount, name, writers, usual)


@row(16)
def growing_log(drill: Drill) -> None:
    """A log grows so fast that its mount will be full in seconds."""
    size = drill.random.randint(128, 256) * MIB
    mount = LoopDevice(drill, size, in_memory=True).mount_ext4("-m", 0)
    fill_until(mount, 0.45)
    drill.start_agent()
    drill.baseline()
    writer = Load(drill, drill.name("debug"), "write", file=mount / "debug.log", size=size,
                  block=room_until(mount, 0.85) // (7 * 50), rate=50)
    expect(drill, Fault("disk_full", [mount], culprit=copies_of(writer), seconds_left=15),
           alone=False, within=6)
    drill.confirm(0.6 < share_used(mount) < 0.95, f"it went from 45% to {share_used(mount):.0%}")


def refusal(path: Path, size: int) -> int:
    """The errno of writing a file, or 0."""
    try:
        path.write_bytes(bytes(size))
    except OSError as error:
        return error.errno
    return 0


def exhaust_metadata(mount: Path) -> int:
    """Gives the errno with which btrfs at last refuses a small file."""
    pieces = list(itertools.takewhile(lambda path: not refusal(path, MIB),
                                      (mount / f"piece{number}" for number in itertools.count())))
    run("sync", "--file-system", mount)
    # No chunk becomes empty, so none is given back.
    for path in pieces[::3]:
        path.unlink()
    run("sync", "--file-system", mount)
    # Files this small are kept in the metadata.
    errors = (refusal(mount / f"small{number}", 2000) for number in itertools.count())
    return next(filter(None, errors))


@row(17)
def btrfs_without_metadata(drill: Drill) -> None:
    """btrfs has given all its room to data, so it can make no file although it is half empty."""
    mount = LoopDevice(drill, drill.random.randint(256, 320) * MIB, in_memory=True).mount_btrfs()
    drill.start_agent()
    error = exhaust_metadata(mount)
    drill.confirm(error == errno.ENOSPC and share_used(mount) < 0.8,
                  f"a new file gets {errno.errorcode[error]} at {share_used(mount):.0%} used")
    expect(drill, Fault("disk_full", [mount], says="metadata"))


@row(17)
def ext4_error(drill: Drill) -> None:
    """ext4 meets an error, and stops taking writes."""
    device = LoopDevice(drill, drill.random.randint(32, 96) * MIB, in_memory=True)
    mount = device.mount_ext4("-e", "remount-ro")
    drill.places.append(device.name)
    writers = start_writers(drill, mount, drill.random.randint(1, 4), sync=True)
    drill.start_agent()
    drill.baseline(writers.operations)
    Path("/sys/fs/ext4", device.name, "trigger_fs_error").write_text("a drill")
    expect(drill, Fault("disk_error", [mount], says="read-only|shut down"))
    drill.confirm(refusal(mount / "new", 1) == errno.EROFS, "a new file gets EROFS")


@row(25)
def large_and_static(drill: Drill) -> None:
    """A huge filesystem is nearly full, has hundreds of gigabytes left, and does not grow."""
    size = drill.random.randint(6, 10) << 40
    # Large clusters keep the metadata small, and nothing else is written.
    mount = LoopDevice(drill, size, in_memory=True, written=256 * MIB).mount_ext4(
        "-m", 0, "-O", "bigalloc,^has_journal", "-C", MIB, "-N", 4096)
    fill_until(mount, drill.random.uniform(0.955, 0.965))
    drill.start_agent()
    expect_health(drill, low=["disk_full"])
    free = shutil.disk_usage(mount).free
    drill.confirm(share_used(mount) > 0.95 and free > 2e11,
                  f"it is {share_used(mount):.0%} used, with {free / 1e9:.0f} GB free")
