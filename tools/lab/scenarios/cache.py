"""Cold scans, throttled writers and caches that are too small."""
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from tools.lab.cgroups import Cgroup
from tools.lab.programs import forever
from tools.lab.sandbox import KIB, MIB, run
from tools.lab.stage import Stage, way
from tools.lab.storage import LoopDevice, data_file, uncache
from tools.lab.victims import Load, bytes_moved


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


def small_dirty_limit(stage: Stage, limit: int) -> Path:
    device = LoopDevice(stage, 512 * MIB, direct=True)
    device.limit_dirty(limit)
    return device.mount_ext4()


@way("cache_write")
def streaming_writer(stage: Stage) -> Iterator[None]:
    writer = Load(stage, "writer", "write", file=small_dirty_limit(stage, 16 * MIB) / "stream",
                  size=256 * MIB, block=64 * KIB, batch=4, rate=10)
    stage.watch(writer)
    yield
    stage.expect("cache_write", writer, "writer")
    stage.may_cause("disk_write")
    writer.replace(rate=0)
    yield
    writer.add(2, random=1)
    yield


@way("cache_write")
def scattered_writes(stage: Stage) -> Iterator[None]:
    table = Load(stage, "table", "write", file=small_dirty_limit(stage, 8 * MIB) / "table",
                 size=256 * MIB, random=1, batch=20, rate=10)
    stage.watch(table)
    yield
    stage.expect("cache_write", table, "table")
    stage.may_cause("disk_write")
    for rate in 1000, 0:
        table.replace(rate=rate)
        yield


@way("cache_write")
def logger_behind_fio(stage: Stage) -> Iterator[None]:
    mount = small_dirty_limit(stage, 4 * MIB)
    logger = Load(stage, "logger", "write", file=mount / "log", size=64 * MIB, block=32 * KIB,
                  rate=20)
    stage.watch(logger)
    yield
    stage.expect("cache_write", logger, "fio")
    stage.may_cause("disk_write")
    for block in "16k", "256k":
        stage.spawn("fio", "--name", block, "--thread", "--directory", mount, "--size=96m",
                    "--rw=write", f"--bs={block}", "--time_based", "--runtime=300")
        yield


@way("cache_write", set_aside=True)
def copying_with_dd(stage: Stage) -> Iterator[None]:
    mount = small_dirty_limit(stage, 6 * MIB)
    uploads = Load(stage, "uploads", "write", file=mount / "upload", size=64 * MIB,
                   block=48 * KIB, rate=20)
    stage.watch(uploads)
    yield
    forever(stage, "dd", "if=/dev/zero", f"of={mount}/image", "bs=1M", "count=200",
            "conv=notrunc", "status=none")
    stage.expect("cache_write", uploads, "dd")
    stage.may_cause("disk_write")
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
    mount = small_dirty_limit(stage, 64 * MIB)
    stage.watch(Load(stage, "recorder", "write", file=mount / "video", size=256 * MIB,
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
