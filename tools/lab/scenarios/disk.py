"""Queues at block devices, I/O limits, and disk work that harms nobody."""
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.postgres import Postgres
from tools.lab.rig.programs import forever
from tools.lab.rig.sandbox import KIB, MIB, Process, Word
from tools.lab.rig.storage import LoopDevice, data_file, fill_file
from tools.lab.rig.victims import Load
from tools.lab.stage import Stage, way

SIZE = 64 * MIB


def disk(stage: Stage) -> LoopDevice:
    return LoopDevice(stage, SIZE, direct=True, filled=True)


def direct(stage: Stage, name: str, work: str, path: Path, **settings: Any) -> Load:
    settings.setdefault("random", 1)
    return Load(stage, name, work, file=path, direct=1, **settings)


def fio(stage: Stage, path: Path, *options: Word, **placement: Any) -> Process:
    """In threads, since the jobs that fio forks leave its process group."""
    return stage.spawn("fio", "--name=load", "--thread", f"--filename={path}", "--direct=1",
                       "--ioengine=libaio", "--time_based", "--runtime=1h", *options, **placement)


def takes_cpu(stage: Stage) -> None:
    """A fast device is driven by the CPUs, and each batch of completions wakes many tasks."""
    stage.may_cause("runqueue", "cpu_load")


def deepening_queue(stage: Stage, path: Path, pattern: str) -> Iterator[None]:
    takes_cpu(stage)
    for depth, block in (32, "16k"), (12, "256k"), (128, "64k"):
        hog = fio(stage, path, f"--rw={pattern}", f"--iodepth={depth}", f"--bs={block}")
        yield
        if depth < 128:
            stage.stop(hog)


@way("disk_read")
def many_readers(stage: Stage) -> Iterator[None]:
    readers = direct(stage, "reader", "read", disk(stage).path, block=64 * KIB)
    stage.watch(readers)
    yield
    takes_cpu(stage)
    stage.expect("disk_read", readers, "reader")
    for copies in 7, 8, 32:
        readers.add(copies)
        yield


@way("disk_read")
def lookups_behind_fio(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    lookups = direct(stage, "lookup", "read", device.path, rate=500)
    stage.watch(lookups)
    yield
    stage.expect("disk_read", lookups, "fio")
    yield from deepening_queue(stage, device.path, "randread")


@way("disk_read")
def parallel_scans(stage: Stage) -> Iterator[None]:
    path = data_file(stage, SIZE)
    scans = direct(stage, "scan", "read", path, block=MIB, random=0)
    stage.watch(scans)
    yield
    takes_cpu(stage)
    stage.expect("disk_read", scans, "scan")
    for copies in 5, 10:
        scans.add(copies)
        yield


@way("disk_read", set_aside=True)
def surface_checks(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    device.tune("queue/scheduler", "mq-deadline")
    lookups = direct(stage, "lookup", "read", device.path, rate=300, block=16 * KIB)
    stage.watch(lookups)
    yield
    takes_cpu(stage)
    stage.expect("disk_read", lookups, "badblocks")
    for copies in 8, 6, 10:
        for _ in range(copies):
            forever(stage, "badblocks", "-b", 4096, "-c", 128, device.path)
        yield


@way("disk_write")
def flush_storm(stage: Stage) -> Iterator[None]:
    writers = direct(stage, "committer", "write", disk(stage).path, block=16 * KIB, sync=1)
    stage.watch(writers)
    yield
    takes_cpu(stage)
    stage.expect("disk_write", writers, "committer")
    for copies in 11, 12, 24:
        writers.add(copies)
        yield


@way("disk_write")
def journal_behind_fio(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    journal = direct(stage, "journal", "write", device.path, rate=300)
    stage.watch(journal)
    yield
    stage.expect("disk_write", journal, "fio")
    yield from deepening_queue(stage, device.path, "randwrite")


@way("disk_write")
def pgbench_behind_bulk_load(stage: Stage) -> Iterator[None]:
    mount = LoopDevice(stage, 512 * MIB, direct=True).mount_ext4()
    bulk = direct(stage, "bulk", "write", fill_file(mount / "bulk", SIZE), copies=0, block=MIB)
    transactions = Postgres(stage, mount).bench(rate=400)
    stage.watch(transactions)
    yield
    takes_cpu(stage)
    stage.expect("disk_write", transactions, "bulk")
    for copies in 5, 11:
        bulk.add(copies)
        yield


@way("disk_write", set_aside=True)
def parallel_copies(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    journal = direct(stage, "journal", "write", device.path, rate=200, sync=1)
    stage.watch(journal)
    yield
    takes_cpu(stage)
    stage.expect("disk_write", journal, "dd")
    for copies in 8, 6, 10:
        for _ in range(copies):
            forever(stage, "dd", "if=/dev/zero", f"of={device.path}", "bs=512k", "count=128",
                    "oflag=direct")
        yield


@way("io_throttle")
def reads_over_iops_limit(stage: Stage) -> Iterator[None]:
    device, group = disk(stage), Cgroup(stage, "tenant", "blkio")
    reader = direct(stage, "reader", "read", device.path, cgroup=group, rate=1000)
    stage.watch(reader)
    yield
    stage.expect("io_throttle", reader, "reader")
    for limit in 650, 300, 30:
        group.limit_io(device.number, read_iops=limit)
        yield


@way("io_throttle")
def deep_writes_over_bandwidth_limit(stage: Stage) -> Iterator[None]:
    device, group = disk(stage), Cgroup(stage, "ingest", "blkio")
    journal = direct(stage, "journal", "write", device.path, cgroup=group, rate=100)
    stage.watch(journal)
    yield
    group.limit_io(device.number, write_bps=100 * MIB)
    fio(stage, device.path, "--rw=randwrite", "--iodepth=32", "--bs=64k", cgroup=group)
    stage.expect("io_throttle", journal, "fio")
    for limit in 100 * MIB, 4 * MIB:
        group.limit_io(device.number, write_bps=limit)
        yield


@way("io_throttle")
def copy_over_bandwidth_limit(stage: Stage) -> Iterator[None]:
    device, group = disk(stage), Cgroup(stage, "backup", "blkio")
    copy = direct(stage, "copy", "read", device.path, cgroup=group, block=256 * KIB, random=0)
    stage.watch(copy)
    yield
    stage.expect("io_throttle", copy, "copy")
    for limit in 300 * MIB, 2 * MIB:
        group.limit_io(device.number, read_bps=limit)
        yield


@way("io_throttle", set_aside=True)
def dd_over_iops_limit(stage: Stage) -> Iterator[None]:
    device = LoopDevice(stage, SIZE, in_memory=True)
    group = Cgroup(stage, "export", "blkio")
    journal = direct(stage, "journal", "write", device.path, cgroup=group, rate=50)
    stage.watch(journal)
    yield
    stage.expect("io_throttle", journal, "dd")
    group.limit_io(device.number, write_iops=2000)
    forever(stage, "dd", "if=/dev/zero", f"of={device.path}", "bs=4k", "count=16000",
            "oflag=direct", cgroup=group)
    for limit in 2000, 500, 120:
        group.limit_io(device.number, write_iops=limit)
        yield


@way("normal")
def one_reader(stage: Stage) -> Iterator[None]:
    reader = direct(stage, "reader", "read", disk(stage).path)
    yield
    for block in 64 * KIB, 4 * MIB:
        reader.replace(block=block)
        yield


@way("normal")
def one_writer(stage: Stage) -> Iterator[None]:
    writer = direct(stage, "writer", "write", data_file(stage, SIZE), sync=1)
    yield
    for block in 128 * KIB, 4 * MIB:
        writer.replace(block=block, random=0)
        yield


@way("normal")
def paced_clients(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    lookups = direct(stage, "lookup", "read", device.path, rate=500)
    stage.watch(lookups)
    yield
    for rate in range(701, 711, 2):
        direct(stage, "client", "read", device.path, rate=rate)
        direct(stage, "logger", "write", device.path, rate=rate // 2)
    yield


@way("normal")
def two_streams(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    takes_cpu(stage)
    readers = direct(stage, "reader", "read", device.path, copies=2, block=64 * KIB)
    yield
    readers.stop()
    direct(stage, "writer", "write", device.path, copies=2, block=64 * KIB)
    yield


@way("normal")
def short_bursts(stage: Stage) -> Iterator[None]:
    device = disk(stage)
    yield
    for pattern in "randread", "randwrite":
        fio(stage, device.path, f"--rw={pattern}", "--iodepth=64", "--bs=64k", "--thinktime=300ms",
            "--thinktime_blocks=256")
        yield


@way("normal")
def io_limit_not_reached(stage: Stage) -> Iterator[None]:
    device, group = disk(stage), Cgroup(stage, "tenant", "blkio")
    stage.watch(direct(stage, "reader", "read", device.path, cgroup=group, rate=200))
    yield
    for limit in 2000, 400:
        group.limit_io(device.number, read_iops=limit)
        yield


@way("normal", set_aside=True)
def pgbench_at_ease(stage: Stage) -> Iterator[None]:
    server = Postgres(stage, stage.directory)
    stage.watch(server.bench(rate=300))
    yield
    server.bench(rate=200, clients=2)
    yield
    yield
