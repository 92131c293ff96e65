"""Filesystems that hold their users up, fill, or fail."""
import os
import signal
from pathlib import Path

from tools.drills.answers import Fault, who
from tools.drills.drill import Drill, Meter, row
from tools.drills.judge import expect
from tools.lab.rig.fuse import FuseMount, SlowFuseMount
from tools.lab.rig.sandbox import MIB
from tools.lab.rig.storage import LoopDevice, freeze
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
                        victim=who(writers.name, *writers.processes)))
    stuck = uninterruptible(writers)
    drill.confirm(stuck == count, f"{stuck} of {count} writers are in state D")
    drill.confirm_slowed("their writes", usual, meter.rate())


def expect_daemon(drill: Drill, mount: FuseMount, name: str, writers: Load, usual: float) -> None:
    meter = Meter(writers.operations)
    expect(drill, Fault("fs_wait", [mount.path], culprit=who(name, mount.daemon),
                        victim=who(writers.name, *writers.processes)))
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
