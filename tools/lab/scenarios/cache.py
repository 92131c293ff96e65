"""Cold scans, throttled writers and caches that are too small."""
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.programs import forever
from tools.lab.rig.sandbox import KIB, MIB, run
from tools.lab.rig.storage import LoopDevice, data_file, uncache
from tools.lab.rig.victims import Load, Victim, bytes_moved
from tools.lab.stage import Stage, way


def small_files(directory: Path, count: int, size: int) -> Path:
    directory.mkdir()
    content = os.urandom(size)
    for number in range(count):
        (directory / str(number)).write_bytes(content)
    run("sync", "--file-system", directory)
    return directory


def forgetting(stage: Stage, directory: Path) -> None:
    """Makes a small tree read like an endless one, of which nothing was seen before."""
    stage.spawn(sys.executable, "-IS", "-c", """if True:
        import os, sys, time
        files = [os.open(entry, os.O_RDONLY) for entry in os.scandir(sys.argv[1])]
        while not time.sleep(0.01):
            for file in files:
                os.posix_fadvise(file, 0, 0, os.POSIX_FADV_DONTNEED)""", directory, name="forget")


@way("cache_read")
def sequential_scan(stage: Stage) -> Iterator[None]:
    scanner = Load(stage, "scanner", "read", file=data_file(stage, 128 * MIB), block=128 * KIB)
    stage.watch(scanner.wait_for(1024))
    yield
    scanner.replace(cold=1)
    stage.expect("cache_read", scanner, "scanner")
    yield
    yield


@way("cache_read")
def random_cold_lookups(stage: Stage) -> Iterator[None]:
    lookup = Load(stage, "lookup", "read", file=data_file(stage, 64 * MIB), size=MIB, random=1,
                  rate=100, batch=20)
    stage.watch(lookup.wait_for(20))
    yield
    stage.expect("cache_read", lookup, "lookup")
    for batch in 20, 60, 400:
        lookup.replace(size=64 * MIB, cold=1, batch=batch)
        yield


@way("cache_read")
def grep_over_cold_tree(stage: Stage) -> Iterator[None]:
    tree = small_files(stage.directory / "tree", 500, 32 * KIB)
    search = bytes_moved(forever(stage, "grep", "-rvc", "needle", tree))
    stage.watch(search)
    yield
    forgetting(stage, tree)
    stage.expect("cache_read", search, "grep")
    yield
    yield


@way("cache_read", set_aside=True)
def backup_with_tar(stage: Stage) -> Iterator[None]:
    tree = small_files(stage.directory / "home", 600, 96 * KIB)
    backup = bytes_moved(forever(stage, "tar", "-cPf", "/dev/zero", tree))
    stage.watch(backup)
    yield
    forgetting(stage, tree)
    stage.expect("cache_read", backup, "tar")
    for _ in range(3):
        yield


@way("cache_thrash")
def lookups_in_small_cache(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "database", "memory")
    lookup = Load(stage, "lookup", "read", cgroup=group, file=data_file(stage, 64 * MIB), batch=50)
    stage.watch(lookup.wait_for(400))
    lookup.replace(random=1)
    yield
    stage.expect("cache_thrash", lookup, "lookup")
    for limit in 60, 40, 16:
        group.limit_memory(limit * MIB)
        yield


@way("cache_thrash")
def looping_scan(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "analytics", "memory")
    scanner = Load(stage, "scanner", "read", cgroup=group, file=data_file(stage, 96 * MIB),
                   block=64 * KIB)
    stage.watch(scanner.wait_for(1536))
    yield
    stage.expect("cache_thrash", scanner, "scanner")
    for limit in 64, 24:
        group.limit_memory(limit * MIB)
        yield


@way("cache_thrash")
def mapped_file_in_small_cache(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "search", "memory")
    index = Load(stage, "index", "map", cgroup=group, file=data_file(stage, 64 * MIB), rate=100,
                 batch=1000)
    stage.watch(index.wait_for(20))
    index.replace(random=1, batch=100)
    yield
    stage.expect("cache_thrash", index, "index")
    stage.expect("page_in", index, "index")
    for limit in 48, 32, 12:
        group.limit_memory(limit * MIB)
        yield


@way("cache_thrash", set_aside=True)
def checksums_in_small_cache(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "mirror", "memory")
    tree = small_files(stage.directory / "mirror", 1000, 48 * KIB)
    files = list(tree.iterdir())
    for path in files:
        uncache(path)
    checks = bytes_moved(forever(stage, "cksum", *files, cgroup=group))
    stage.watch(checks)
    yield
    stage.expect("cache_thrash", checks, "cksum")
    for limit in 32, 24, 12:
        group.limit_memory(limit * MIB)
        yield


class Volume:
    """A filesystem of our own, on which a writer is unthrottled until its dirty limit is cut."""

    def __init__(self, stage: Stage) -> None:
        self._stage = stage
        self.device = LoopDevice(stage, 512 * MIB, direct=True)
        self.mount = self.device.mount_ext4()

    def throttle(self, limit: int, victim: Victim, culprit: str) -> None:
        self.device.limit_dirty(limit)
        # Writing to a page that is already dirty is never throttled.
        run("sync", "--file-system", self.mount)
        self._stage.expect("cache_write", victim, culprit)
        # Writeback through a loop device runs in kernel threads, beside the writer.
        self._stage.may_cause("disk_write", "runqueue")


@way("cache_write")
def streaming_writer(stage: Stage) -> Iterator[None]:
    volume = Volume(stage)
    writer = Load(stage, "writer", "write", file=volume.mount / "stream", size=32 * MIB,
                  block=256 * KIB)
    stage.watch(writer)
    yield
    writer.replace(size=256 * MIB)
    volume.throttle(16 * MIB, writer, "writer")
    yield
    writer.add(2, random=1)
    yield


@way("cache_write")
def scattered_writes(stage: Stage) -> Iterator[None]:
    volume = Volume(stage)
    table = Load(stage, "table", "write", file=volume.mount / "table", size=16 * MIB, random=1,
                 batch=200, rate=20)
    stage.watch(table.wait_for(10))
    yield
    volume.throttle(2 * MIB, table, "table")
    for rate in 40, 0:
        table.replace(rate=rate, size=256 * MIB)
        yield


@way("cache_write")
def fio_buffered(stage: Stage) -> Iterator[None]:
    volume = Volume(stage)
    fio = stage.spawn("fio", "--name=load", "--thread", "--directory", volume.mount, "--size=32m",
                      "--rw=write", "--bs=64k", "--invalidate=0", "--time_based", "--runtime=300")
    written = bytes_moved(fio, "wchar")
    stage.watch(written)
    yield
    volume.throttle(4 * MIB, written, "fio")
    yield
    yield


@way("cache_write", set_aside=True)
def copying_with_dd(stage: Stage) -> Iterator[None]:
    volume = Volume(stage)
    copy = bytes_moved(forever(stage, "dd", "if=/dev/zero", f"of={volume.mount}/image", "bs=32k",
                               "count=512", "conv=notrunc", "status=none"), "wchar")
    stage.watch(copy)
    yield
    volume.throttle(6 * MIB, copy, "dd")
    for _ in range(3):
        yield


@way("normal")
def warm_reads(stage: Stage) -> Iterator[None]:
    stage.watch(Load(stage, "scanner", "read", file=data_file(stage, 64 * MIB), block=64 * KIB)
                .wait_for(1024))
    yield
    yield


@way("normal")
def occasional_misses(stage: Stage) -> Iterator[None]:
    """A full cache that evicts and refaults a little is doing its job."""
    group = Cgroup(stage, "files", "memory")
    group.limit_memory(16 * MIB)
    path = data_file(stage, 64 * MIB)
    Load(stage, "stream", "read", cgroup=group, file=path, block=256 * KIB, rate=200)
    stage.watch(Load(stage, "server", "spin", rate=20, steps=5_000_000))
    yield
    Load(stage, "lookup", "read", cgroup=group, file=path, random=1, rate=100)
    Load(stage, "browse", "read", file=data_file(stage, 32 * MIB), random=1, cold=1, rate=100)
    yield
    yield


@way("normal")
def writer_within_dirty_limit(stage: Stage) -> Iterator[None]:
    volume = Volume(stage)
    volume.device.limit_dirty(64 * MIB)
    stage.watch(Load(stage, "recorder", "write", file=volume.mount / "video", size=256 * MIB,
                     block=256 * KIB, rate=80))
    yield
    yield
    yield


@way("normal", set_aside=True)
def warm_tree_archived(stage: Stage) -> Iterator[None]:
    tree = small_files(stage.directory / "home", 300, 64 * KIB)
    stage.watch(bytes_moved(forever(stage, "tar", "-cPf", "/dev/zero", tree)))
    yield
    yield
    yield
