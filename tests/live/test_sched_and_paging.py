"""Known loads, reconciled with the kernel's own accounts."""
import contextlib
import json
import os
import signal
import subprocess
import time
from pathlib import Path
from statistics import median

import pytest

from tests.live.watching import Samples, available
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Link
from tools.lab.rig.sandbox import MIB, Sandbox, Unavailable, run
from tools.lab.rig.storage import add_swap, data_file
from tools.lab.rig.victims import Load
from tools.lab.stage import CPUS

PAGE = os.sysconf("SC_PAGESIZE")


class Window:
    """What watch saw, and how the kernel's counters grew, around some work."""

    def __init__(self):
        self.samples, self.grew = [], {}

    def total(self, feature):
        return sum(each["features"][feature] * each["features"]["sample_length"]
                   for each in self.samples)

    def charged(self, comm):
        return [charge for each in self.samples for charge in each["detail"]["charges"]
                if charge["comm"] == comm]


def kernel_counters():
    run("cat", "/proc/sys/vm/stat_refresh")
    lines = (Path("/proc/vmstat").read_text() + Path("/proc/stat").read_text()).splitlines()
    counters = {line.split()[0]: int(line.split()[1]) for line in lines}
    hard, soft, steal = map(int, next(line for line in lines if line[:4] == "cpu ").split()[6:9])
    counters |= {"steal": steal, "in_interrupts": hard + soft}
    return counters


@pytest.fixture
def sandbox():
    with Sandbox() as made:
        yield made


@pytest.fixture
def observed(stalldx, tmp_path):
    @contextlib.contextmanager
    def observe():
        window, path = Window(), tmp_path / "samples"
        watch = stalldx.start("-j", "-d", "watch", "interval", "100ms", stdout=path.open("w"),
                              stderr=subprocess.DEVNULL)
        try:
            while not path.stat().st_size:
                assert watch.poll() is None
                time.sleep(0.01)
            before = kernel_counters()
            yield window
            after = kernel_counters()
            time.sleep(0.25)
        except Unavailable as reason:
            pytest.skip(str(reason))
        finally:
            watch.send_signal(signal.SIGINT)
            watch.wait()
        window.samples = [json.loads(line) for line in path.read_text().splitlines()[1:]]
        window.grew = {name: after[name] - before[name] for name in before}
    return observe


def waited(load):
    return sum(int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[1])
               for process in load.processes) * 1e-9


def test_waits_match_schedstat_across_cgroups(sandbox, observed):
    with observed() as window:
        groups = [Cgroup(sandbox, "a:b", "cpu") for _ in range(3)]
        loads = [Load(sandbox, "spinner", "spin", cpus=CPUS[-1:], cgroup=each) for each in groups]
        time.sleep(2)
        expected = sum(map(waited, loads))
        for load in loads:
            load.stop()
    others = sum(charge["amount"] for each in window.samples for charge in each["detail"]["charges"]
                 if charge["account"] == "cpu_wait" and charge["comm"] != "spinner") * 1e-9
    assert window.total("runq_wait_time") - others == pytest.approx(expected, rel=0.1)
    assert len({charge["cgroup"] for charge in window.charged("spinner")
                if "/a:b." in charge["cgroup"]}) == 3
    assert window.total("cpu_busy_worst") > 1.9


def test_waiters_are_the_runnable_tasks_and_no_sleepers(sandbox, observed):
    for _ in range(4):
        Load(sandbox, "spinner", "spin", cpus=CPUS[-1:], cgroup=Cgroup(sandbox, "own", "cpu"))
    sleepers = Load(sandbox, "sleeper", "spin", cpus=CPUS[-1:], copies=8, rate=2, steps=200_000)
    sleepers.wait_for(8)
    with observed() as window:
        time.sleep(1.5)
    assert median(each["features"]["runq_waiters_worst"]
                  for each in window.samples) == pytest.approx(3, abs=0.5)


def test_steal_and_time_in_interrupts_match_proc_stat(sandbox, observed):
    link = available(Link, sandbox)
    receiver = link.server.serve("receiver", "answer")
    with observed() as window:
        loads = [Load(sandbox, "spinner", "spin", cpus=CPUS[:1]),
                 receiver.client(link.client, "sender", "flood", cpus=CPUS[-1:])]
        time.sleep(1)
        for load in loads:
            load.stop()
    stolen, in_interrupts = (window.grew[name] / os.sysconf("SC_CLK_TCK")
                             for name in ("steal", "in_interrupts"))
    assert sum(Samples(window.samples).total(cpu, "cpu_in_interrupts_worst")
               for cpu in range(os.cpu_count())) == pytest.approx(in_interrupts, rel=0.3, abs=0.05)
    assert window.total("cpu_steal") * os.cpu_count() == pytest.approx(stolen, rel=0.3, abs=0.05)


def test_switches_and_interrupts_match_proc_stat(sandbox, observed):
    with observed() as window:
        loads = [Load(sandbox, "pipeline", "switch", cpus=CPUS[:1]),
                 Load(sandbox, "timers", "spin", cpus=CPUS[-1:], rate=15_000, steps=1)]
        time.sleep(2)
        for load in loads:
            load.stop()
    assert window.total("cpu_switches") == pytest.approx(window.grew["ctxt"], rel=0.02)
    assert window.total("cpu_interrupts") == pytest.approx(window.grew["intr"], rel=0.02)


def test_throttled_time_matches_cpu_stat_and_is_no_wait(sandbox, observed):
    with observed() as window:
        group = Cgroup(sandbox, "quota", "cpu")
        group.limit_cpu(0.1, 20_000)
        spinner = Load(sandbox, "spinner", "spin", cgroup=group, cpus=CPUS[-1:])
        time.sleep(2)
        stat = dict(map(str.split, group.file("cpu", "cpu.stat").read_text().splitlines()))
        spinner.stop()
    expected = int(stat.get("throttled_time") or int(stat["throttled_usec"]) * 1000) * 1e-9
    assert window.total("quota_throttled_time") == pytest.approx(expected, rel=0.1)
    assert window.total("runq_wait_time") < expected / 2


def test_a_sleeper_that_is_moved_does_not_wait(sandbox, observed):
    with observed() as window:
        for cpu in CPUS[:2]:
            Load(sandbox, "spinner", "spin", cpus=[cpu])
        sleeper = Load(sandbox, "sleeper", "spin", rate=6, steps=5_000_000).processes[0]
        for turn in range(40):
            os.sched_setaffinity(sleeper.pid, [CPUS[:2][turn % len(CPUS[:2])]])
            time.sleep(0.05)
    charges = window.charged("sleeper")
    assert charges and sum(charge["amount"] for charge in charges) * 1e-9 < 0.7


def test_fills_count_bytes_of_cold_reads_and_none_of_warm_ones(sandbox, observed):
    path = data_file(sandbox, 256 * MIB)
    with observed() as window:
        run("cksum", path, path)
    assert window.total("cache_fills") == pytest.approx(256 * MIB, rel=0.02, abs=max(
        window.grew["pgpgin"] * 1024 - 256 * MIB, 0) + 5 * MIB)
    assert window.total("paged_in") == pytest.approx(window.grew["pgpgin"] * 1024, rel=0.02)
    assert window.total("cache_miss_stall") > 5 * window.total("cache_refault_stall")


def test_dirtying_evictions_and_refaults_match_vmstat(sandbox, observed):
    with observed() as window:
        path, group = data_file(sandbox, 128 * MIB), Cgroup(sandbox, "small", "memory")
        group.limit_memory(64 * MIB)
        sandbox.spawn("cksum", path, path, path, cgroup=group).wait()
    for feature, counter in (("cache_dirtied", "nr_dirtied"), ("cache_evictions", "pgsteal_file"),
                             ("cache_refaults", "workingset_refault_file")):
        assert window.grew[counter] * PAGE > 64 * MIB
        assert window.total(feature) == pytest.approx(window.grew[counter] * PAGE, rel=0.02)
    assert window.total("swap_out_stall") == 0 and window.total("reclaim_stalls") > 0


def test_swap_and_major_faults_match_vmstat(sandbox, observed):
    with observed() as window:
        add_swap(sandbox, 256 * MIB)
        group = Cgroup(sandbox, "small", "memory")
        heap = Load(sandbox, "heap", "touch", cgroup=group, size=96 * MIB, random=1, readonly=1)
        heap.wait_for()
        group.limit_memory(8 * MIB)
        group.limit_memory(256 * MIB)
        time.sleep(1.5)
        heap.stop()
    for feature, counters in (("swap_out", "pswpout zswpout swpout_zero"),
                              ("swap_in", "pswpin zswpin swpin_zero"),
                              ("major_faults", "pgmajfault")):
        expected = sum(window.grew.get(counter, 0) for counter in counters.split())
        assert expected > 100 and window.total(feature) == pytest.approx(expected, rel=0.02)


def test_occupancy_matches_meminfo(stalldx, sandbox):
    Load(sandbox, "heap", "touch", size=os.sysconf("SC_PHYS_PAGES") * PAGE // 25, rate=1).wait_for()
    [sample] = stalldx.json_lines("watch", "count", 1, "interval", "50ms")
    info = {line.split(":")[0]: int(line.split()[1])
            for line in Path("/proc/meminfo").read_text().splitlines()}
    assert sample["features"]["memory_used"] == pytest.approx(
        1 - info["MemAvailable"] / info["MemTotal"], abs=0.05)
