"""Filesystems that run out of blocks or inodes, and ones that only look like it."""
import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from tools.lab.rig.sandbox import KIB, MIB, Word, run
from tools.lab.rig.storage import LoopDevice, mount_tmpfs, room_until
from tools.lab.stage import Stage, way

SIZE = 64 * MIB
# The agent measures each mount once a second.
SURVEY_SECONDS = 0.7


def ext4(stage: Stage, *mkfs_options: Word) -> Path:
    return LoopDevice(stage, SIZE, in_memory=True).mount_ext4("-b", 4096, *mkfs_options)


def fill(*command: Word) -> None:
    """The command may well fail for want of space."""
    subprocess.run([str(word) for word in command], capture_output=True)
    time.sleep(SURVEY_SECONDS)


def append_until(path: Path, share: float) -> None:
    fill("dd", "if=/dev/zero", f"of={path}", "bs=64k", "oflag=append", "conv=notrunc",
         f"count={room_until(path.parent, share) // (64 * KIB)}")


def touch_until(stage: Stage, mount: Path, share: float) -> None:
    status = os.statvfs(mount)
    prefix, wanted = stage.unique("session"), status.f_ffree - int((1 - share) * status.f_files)
    fill("touch", *(mount / f"{prefix}.{number}" for number in range(wanted)))


@way("disk_full")
def preallocation(stage: Stage) -> Iterator[None]:
    mount = ext4(stage)
    yield
    stage.expect("disk_full", culprit="fallocate")
    for share in 0.93, 1.0:
        fill("fallocate", "-l", room_until(mount, share), mount / stage.unique("segment"))
        yield


@way("disk_full")
def log_in_tmpfs(stage: Stage) -> Iterator[None]:
    log = mount_tmpfs(stage, SIZE) / "log"
    append_until(log, 0.89)
    yield
    stage.expect("disk_full", culprit="dd")
    for share in 0.95, 1.0:
        append_until(log, share)
        yield


@way("disk_full")
def empty_files(stage: Stage) -> Iterator[None]:
    mount = ext4(stage, "-N", 1024)
    touch_until(stage, mount, 0.89)
    yield
    stage.expect("disk_full", culprit="touch")
    for share in 0.93, 1.0:
        touch_until(stage, mount, share)
        yield


@way("disk_full", set_aside=True)
def archives(stage: Stage) -> Iterator[None]:
    mount = ext4(stage, "-m", 0)
    source = stage.scratch / stage.unique("source")
    yield
    stage.expect("disk_full", culprit="tar")
    for share in 0.96, 0.98, 1.1:
        source.write_bytes(bytes(room_until(mount, share)))
        fill("tar", "-cf", mount / stage.unique("backup"), source)
        yield


@way("normal")
def full_image_and_roomy_disk(stage: Stage) -> Iterator[None]:
    image, mount = ext4(stage, "-m", 0), ext4(stage, "-N", 1024)
    run("fallocate", "-l", room_until(image, 0.99), image / "contents")
    run("mount", "-o", "remount,ro", image)
    time.sleep(SURVEY_SECONDS)
    yield
    append_until(mount / "log", 0.85)
    touch_until(stage, mount, 0.85)
    yield
