"""Swapping, in cgroups of our own that are short of memory."""
from collections.abc import Iterator

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.programs import sort_forever
from tools.lab.rig.sandbox import MIB, Unavailable
from tools.lab.rig.storage import add_swap, data_file
from tools.lab.rig.victims import Load, bytes_moved
from tools.lab.stage import Stage, way


def group_with_swap(stage: Stage, name: str) -> Cgroup:
    add_swap(stage, 768 * MIB)
    return Cgroup(stage, name, "memory")


@way("page_in")
def working_set_over_limit(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "cache")
    store = Load(stage, "store", "touch", cgroup=group, size=128 * MIB, random=1, batch=100,
                 rate=100, readonly=1)
    stage.watch(store.wait_for())
    yield
    stage.expect("page_in", store, "store")
    stage.may_cause("page_out", "disk_read", "disk_write")
    for limit in 112, 88, 56:
        group.limit_memory(limit * MIB)
        yield


@way("page_in")
def waking_from_swap(stage: Stage) -> Iterator[None]:
    """The pressure is over, and what it pushed out comes back."""
    group = group_with_swap(stage, "desk")
    editor = Load(stage, "editor", "touch", cgroup=group, size=256 * MIB, random=1, readonly=1,
                  rate=100, batch=40)
    stage.watch(editor.wait_for())
    yield
    group.limit_memory(16 * MIB)
    group.limit_memory(1024 * MIB)
    stage.expect("page_in", editor, "editor")
    yield
    yield


@way("page_in")
def cold_mapped_file(stage: Stage) -> Iterator[None]:
    index = Load(stage, "index", "map", file=data_file(stage, 64 * MIB), size=MIB, random=1,
                 rate=100, batch=20)
    stage.watch(index.wait_for(20))
    yield
    stage.expect("page_in", index, "index")
    # Such a reader misses the cache too, though it never calls read().
    stage.may_cause("cache_read")
    for batch in 20, 60, 400:
        index.replace(size=64 * MIB, cold=1, batch=batch)
        yield


@way("page_in", set_aside=True)
def interpreter_heap_swapped(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "script")
    perl = stage.spawn("perl", "-e", """
        $| = 1; my @table = map { 'x' x 2000 } 1 .. 50000;
        while (1) { index($table[rand @table], 'y') for 1 .. 100; print '.' }""", cgroup=group)
    lookups = bytes_moved(perl, "wchar")
    stage.watch(lookups)
    yield
    stage.expect("page_in", lookups, "perl")
    stage.may_cause("page_out", "disk_read", "disk_write")
    for limit in 92, 84, 76:
        group.limit_memory(limit * MIB)
        yield


@way("page_out")
def growing_heap(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "leak")
    leaker = Load(stage, "leaker", "allocate", cgroup=group, size=512 * MIB, rate=50, batch=100)
    stage.watch(leaker)
    yield
    group.limit_memory(24 * MIB)
    stage.expect("page_out", leaker, "leaker")
    stage.may_cause("disk_write")
    for rate in 50, 200, 0:
        leaker.replace(rate=rate)
        yield


@way("page_out")
def stress_ng_vm(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "hogs")
    group.limit_memory(96 * MIB)
    server = Load(stage, "server", "allocate", cgroup=group, size=8 * MIB, rate=50, batch=400)
    stage.watch(server)
    yield
    stage.expect("page_out", server, "hog")
    stage.may_cause("page_in", "disk_read", "disk_write")
    stage.spawn("stress-ng", "--vm", 1, "--vm-bytes", "400M", "--vm-method", "write64",
                "--keep-name", name="hog", cgroup=group)
    yield
    yield


@way("page_out")
def filling_tmpfs(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "spool")
    spooler = Load(stage, "spooler", "write", cgroup=group, file=stage.scratch / "spool",
                   size=512 * MIB, block=MIB // 2, rate=50)
    stage.watch(spooler)
    yield
    group.limit_memory(32 * MIB)
    stage.expect("page_out", spooler, "spooler")
    stage.may_cause("disk_write")
    yield
    spooler.replace(rate=150, file=stage.scratch / "second")
    yield


@way("page_out")
def over_memory_high(stage: Stage) -> Iterator[None]:
    """There is no swap to relieve it."""
    group = Cgroup(stage, "heap", "memory")
    if not group.on_v2:
        raise Unavailable("memory.high needs cgroup v2")
    group.file("memory", "memory.swap.max").write_text("0")
    heap = Load(stage, "heap", "allocate", cgroup=group, size=16 * MIB, batch=50)
    stage.watch(heap)
    yield
    stage.expect("page_out", heap, "heap")
    for high in 15, 14, 13:
        group.file("memory", "memory.high").write_text(str(high * MIB))
        yield


@way("page_out", set_aside=True)
def sort_over_limit(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "report")
    server = Load(stage, "server", "allocate", cgroup=group, size=4 * MIB, rate=50, batch=400)
    stage.watch(server)
    start_sort = sort_forever(stage, lines=800_000, cgroup=group)
    yield
    stage.expect("page_out", server, "sort")
    stage.may_cause("page_in", "disk_read", "disk_write")
    group.limit_memory(56 * MIB)
    start_sort()
    for limit in 56, 40, 32:
        group.limit_memory(limit * MIB)
        yield


@way("normal")
def memory_churn_within_limit(stage: Stage) -> Iterator[None]:
    group = group_with_swap(stage, "heap")
    group.limit_memory(256 * MIB)
    stage.watch(Load(stage, "collector", "allocate", cgroup=group, size=192 * MIB, batch=100)
                .wait_for(1000))
    yield
    yield


@way("normal")
def idle_memory_in_swap(stage: Stage) -> Iterator[None]:
    """A page comes back now and then, and nobody notices."""
    group = group_with_swap(stage, "dormant")
    Load(stage, "dormant", "touch", cgroup=group, size=64 * MIB, random=1, rate=60).wait_for()
    group.limit_memory(8 * MIB)
    group.limit_memory(256 * MIB)
    stage.watch(Load(stage, "server", "spin", rate=20, steps=5_000_000))
    yield
    yield
