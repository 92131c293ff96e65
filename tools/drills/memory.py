"""Memory that leaks, and memory that only grows for a while."""
import mmap
import os
import sys
import time

from tools.drills.answers import Fault, Who, copies_of
from tools.drills.drill import Check, Drill, Meter, row
from tools.drills.judge import expect, expect_health, incidents_about
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Host, redis
from tools.lab.rig.sandbox import MIB, wait_until
from tools.lab.rig.storage import data_file
from tools.lab.rig.victims import Load

KILLS = 5
STEPS_PER_SECOND = 50
RECLAIM = "page_in", "page_out", "cache_read", "cache_thrash", "disk_read"
CACHE_FILL = "redis.call('set', redis.call('incr', 'n'), string.rep('x', 100000))"
PREFORK = """
import os, sys, time
held = b"x" * int(sys.argv[1])
while os.fork():
    time.sleep(0.5)
time.sleep(1000)
"""


def limited(drill: Drill, size: int) -> Cgroup:
    group = drill.cgroup(drill.name("pod"), "memory")
    group.limit_memory(size)
    return group


def grow(drill: Drill, name: str, group: Cgroup, size: int, per_second: float) -> Load:
    """At `size` it frees all, and starts again."""
    return Load(drill, name, "allocate", cgroup=group, size=size, rate=STEPS_PER_SECOND,
                batch=int(per_second / STEPS_PER_SECOND / mmap.PAGESIZE))


def await_end(pid: int) -> int:
    wait_until(lambda: os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT),
               "a process to end", seconds=30)
    return pid


def await_kill(leaker: Load) -> int:
    return await_end(leaker.processes[0].pid)


def kill_count(group: Cgroup) -> int:
    return group.counter("memory", "memory.events" if group.on_v2 else "memory.oom_control",
                         "oom_kill")


def check_each_kill(drill: Drill, killed: set[int]) -> Check:
    named = killed & {party["pid"] for sample in drill.agent.ask("history", "show")
                      for finding in sample["faults"] if finding["name"] == "oom_kill"
                      for party in finding["culprits"] + finding["victims"]}
    return Check("history", f"oom_kill for each of {len(killed)} processes", f"for {len(named)}",
                 [f"the kill of {pid} is missing" for pid in sorted(killed - named)])


def check_forecast(drill: Drill, group: Cgroup, began: float, killed_at: float) -> Check:
    """The first sample in the last third of the time."""
    sample = next(sample for sample in drill.agent.ask("history", "show")
                  if killed_at - sample["time"] <= (killed_at - began) / 3)
    left = killed_at - sample["time"]
    said = next((finding["seconds_left"] for finding in sample["faults"]
                 if finding["name"] == "memory_leak" and group.name in finding["where"]), None)
    return Check("history", f"{left:.1f} s left, within a quarter", f"{said} s",
                 [] if said and abs(said - left) <= left / 4 else ["the forecast is off"])


def check_one_incident(drill: Drill, fault: Fault) -> Check:
    count = len(incidents_about(drill, fault, drill.agent.incidents()))
    return Check("incident list", f"one incident of {fault.name}", str(count),
                 [] if count == 1 else ["the loop is not one incident"])


@row(13)
def leak_and_restart(drill: Drill) -> None:
    """A service leaks until the kernel kills it at its cgroup's limit, time after time."""
    limit, name = drill.random.randint(96, 192) * MIB, drill.name("api")
    group = limited(drill, limit)
    drill.start_agent()
    leaker = grow(drill, name, group, 2 * limit, per_second=limit / 9)
    expect(drill, Fault("memory_leak", [group.name], culprit=copies_of(leaker), seconds_left=20),
           alone=False, within=7)
    killed = {await_kill(leaker)}
    while len(killed) < KILLS:
        killed.add(await_kill(grow(drill, name, group, 2 * limit, per_second=limit / 2)))
    count = kill_count(group)
    drill.confirm(count == KILLS, f"the cgroup counts {count} kills")
    kill = Fault("oom_kill", [group.name], culprit=Who(name, killed), victim=Who(name, killed))
    expect(drill, kill, alone=False, beside=["memory_leak", *RECLAIM], within=3)
    drill.checks += [check_each_kill(drill, killed), check_one_incident(drill, kill)]


@row(13)
def leak_beside_a_larger_process(drill: Drill) -> None:
    """In a cgroup that is full of page cache, a leak gets its larger neighbour killed."""
    limit = drill.random.randint(192, 256) * MIB
    group, seconds = limited(drill, limit), drill.random.randint(15, 20)
    database = Load(drill, drill.name("db"), "touch", cgroup=group, size=limit * 11 // 20,
                    rate=1).wait_for()
    await_end(drill.spawn("dd", "if=/dev/zero", f"of={drill.directory}/log", "bs=1M", "conv=fsync",
                          f"count={limit // MIB // 2}", cgroup=group).pid)
    drill.start_agent()
    drill.baseline()
    began = time.time()
    leaker = grow(drill, drill.name("sidecar"), group, limit, per_second=limit * 0.45 / seconds)
    await_kill(database)
    killed_at = time.time()
    drill.confirm(kill_count(group) == 1, f"the larger one died after {killed_at - began:.0f} s")
    drill.stop(leaker.processes[0])
    expect(drill, Fault("memory_leak", [group.name], culprit=copies_of(leaker),
                        innocent=[database.name]),
           Fault("oom_kill", [group.name], culprit=copies_of(leaker), victim=copies_of(database)),
           alone=False, beside=RECLAIM, within=2)
    drill.checks.append(check_forecast(drill, group, began, killed_at))


@row(19)
def leaker_evicts_its_neighbour(drill: Drill) -> None:
    """One process takes most of a cgroup's memory, so another's mapped file no longer fits."""
    limit = drill.random.randint(224, 288) * MIB
    group = limited(drill, limit)
    index = Load(drill, drill.name("search"), "map", cgroup=group, random=1, rate=100, batch=200,
                 file=data_file(drill, drill.random.randint(56, 72) * MIB)).wait_for(200)
    drill.start_agent()
    drill.baseline(index.operations)
    leaker = Load(drill, drill.name("leaker"), "touch", cgroup=group, size=limit - 28 * MIB,
                  rate=10).wait_for()
    refaults = Meter(lambda: group.counter("memory", "memory.stat", "workingset_refault_file"))
    expect(drill, Fault("cache_thrash", [group.name], culprit=copies_of(leaker), first=True,
                        innocent=[index.name], victim=copies_of(index)),
           beside=["memory_leak", "page_in", "disk_read"])
    rate = refaults.rate()
    drill.confirm(rate > 500, f"{rate:.0f} pages a second are read again")


@row(26)
def heap_and_cache(drill: Drill) -> None:
    """A heap is collected again and again, and Redis fills up to its own maxmemory."""
    size, host = drill.random.randint(40, 60) * MIB, Host(drill)
    heap_group, cache_group = limited(drill, 2 * size), limited(drill, 2 * size)
    cache = redis(host, "--maxmemory", size, "--maxmemory-policy", "allkeys-lru",
                  cgroup=cache_group)
    drill.start_agent()
    heap = grow(drill, drill.name("jvm"), heap_group, size, size / drill.random.uniform(2, 4))
    host.spawn("redis-cli", "-p", cache.port, "-r", -1, "-i", 0.01, "EVAL", CACHE_FILL, 0)
    expect_health(drill, seconds=14)
    stats = host.run("redis-cli", "-p", cache.port, "INFO", "stats")
    evicted = int(stats.partition("evicted_keys:")[2].split()[0])
    drill.confirm(evicted, f"Redis is full, and has evicted {evicted} keys")
    age = heap.operations() / STEPS_PER_SECOND
    drill.confirm(age > 8, f"the heap has allocated for {age:.0f} s, and lives within its limit")


@row(26)
def cache_and_workers(drill: Drill) -> None:
    """Page cache fills one cgroup beside a heap's first growth; in another, a server forks."""
    limit = drill.random.randint(96, 160) * MIB
    cached, forking = limited(drill, limit), limited(drill, limit)
    drill.start_agent()
    grow(drill, drill.name("jvm"), cached, limit // 2, limit / 24)
    Load(drill, drill.name("backup"), "read", cgroup=cached, rate=200, block=MIB // 4,
         file=data_file(drill, 2 * limit))
    drill.spawn(sys.executable, "-c", PREFORK, limit * 6 // 10, name=drill.name("web"),
                cgroup=forking)
    expect_health(drill, seconds=12, unjudged=RECLAIM)
    workers = len(forking.file("memory", "cgroup.procs").read_text().split())
    drill.confirm(workers > 10, f"{workers} processes share one heap")
    hits = (cached.counter("memory", "memory.events", "max") if cached.on_v2
            else int(cached.file("memory", "memory.failcnt").read_text()))
    drill.confirm(hits, f"the cache has filled its cgroup {hits} times")
