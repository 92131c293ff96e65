"""Slight stalls in work that mostly computes. Without them any stall at all would be a fault."""
import time
from collections.abc import Iterator

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import KIB, MIB
from tools.lab.rig.storage import LoopDevice, add_swap, data_file
from tools.lab.rig.victims import Load
from tools.lab.stage import Stage, way


@way("normal")
def quota_barely_reached(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "batch", "cpu")
    worker = Load(stage, "worker", "spin", cgroup=group)
    stage.watch(worker)
    yield
    stage.expect("cpu_throttle", worker, "worker")
    for cpus in 0.96, 0.92, 0.88:
        group.limit_cpu(cpus)
        yield


@way("normal")
def io_limit_barely_reached(stage: Stage) -> Iterator[None]:
    device, group = LoopDevice(stage, 16 * MIB, in_memory=True), Cgroup(stage, "tenant", "blkio")
    reader = Load(stage, "reader", "read", file=device.path, direct=1, cgroup=group,
                  think=1_000_000)
    stage.watch(reader)
    yield
    stage.expect("io_throttle", reader, "reader")
    usual_iops = 1 / reader.latency(time.time() - 1, time.time())
    for part in 0.96, 0.9:
        group.limit_io(device.number, read_iops=int(part * usual_iops))
        yield


@way("normal")
def few_cold_reads(stage: Stage) -> Iterator[None]:
    path = data_file(stage, 64 * MIB)
    reader = Load(stage, "reader", "read", file=path, size=16 * KIB, random=1, think=4_000_000)
    stage.watch(reader)
    yield
    stage.expect("cache_read", reader, "reader")
    for batch in 1, 2:
        reader.replace(size=64 * MIB, cold=1, batch=batch)
        yield


@way("normal")
def few_major_faults(stage: Stage) -> Iterator[None]:
    path = data_file(stage, 64 * MIB)
    index = Load(stage, "index", "map", file=path, size=16 * KIB, random=1, think=4_000_000)
    stage.watch(index)
    yield
    stage.expect("page_in", index, "index")
    for batch in 1, 2:
        index.replace(size=64 * MIB, cold=1, batch=batch)
        yield


@way("normal")
def few_refaults(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "files", "memory")
    reader = Load(stage, "reader", "read", cgroup=group, file=data_file(stage, 16 * MIB))
    reader.wait_for(4096).replace(random=1, batch=4, think=4_000_000)
    stage.watch(reader)
    yield
    stage.expect("cache_thrash", reader, "reader")
    for limit in 14, 9:
        group.limit_memory(limit * MIB)
        yield


@way("normal")
def trickle_to_swap(stage: Stage) -> Iterator[None]:
    add_swap(stage, 64 * MIB)
    group = Cgroup(stage, "leak", "memory")
    leaker = Load(stage, "leaker", "allocate", cgroup=group, size=256 * MIB, think=2_000_000)
    stage.watch(leaker)
    yield
    group.limit_memory(3 * MIB)
    stage.expect("page_out", leaker, "leaker")
    yield
    yield


@way("normal")
def rare_dirty_pauses(stage: Stage) -> Iterator[None]:
    device = LoopDevice(stage, 512 * MIB, direct=True)
    writer = Load(stage, "writer", "write", file=device.mount_ext4() / "output", size=400 * MIB,
                  block=32 * KIB, think=2_000_000)
    stage.watch(writer)
    yield
    device.limit_dirty(4 * MIB)
    stage.expect("cache_write", writer, "writer")
    for batch in 1, 2:
        writer.replace(batch=batch)
        yield
