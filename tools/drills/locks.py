"""Threads that wait for a lock, and ones that only look like it."""
import os
import signal
import sys
from pathlib import Path

from tools.drills.answers import Fault, Who, copies_of, who
from tools.drills.drill import Drill, Meter, row
from tools.drills.judge import expect, expect_health
from tools.lab.rig.sandbox import wait_until
from tools.lab.rig.victims import Load

FOREVER_US = 1_000_000_000
PYTHON_POOL = """
import concurrent.futures, sys, threading, time
count = int(sys.argv[1])
pool, all_started = concurrent.futures.ThreadPoolExecutor(count), threading.Barrier(count)
list(pool.map(lambda _: all_started.wait(), range(count)))
while True:
    pool.submit(time.sleep, 0.01).result()
    time.sleep(0.5)
"""


def lock_waiters(path: Path) -> int:
    status = path.stat()
    key = f" {os.major(status.st_dev):02x}:{os.minor(status.st_dev):02x}:{status.st_ino} "
    return sum("->" in line and key in line for line in Path("/proc/locks").read_text().split("\n"))


def thread_count(pid: int) -> int:
    return len(os.listdir(f"/proc/{pid}/task"))


@row(3)
def sleeping_mutex_holder(drill: Drill) -> None:
    """A thread sleeps with a mutex that the rest of its process needs."""
    shape, turns, hold_us = drill.variant(
        ("again and again", 0, drill.random.randint(300_000, 1_500_000)),
        ("for good", 0, FOREVER_US),
        ("each in its turn", 1, drill.random.randint(20_000, 100_000)))
    threads = drill.random.randint(8, 16)
    server = Load(drill, drill.name("api"), "mutex", threads=threads, hold=hold_us, turns=turns,
                  rate=drill.random.randint(40, 80)).wait_for()
    drill.start_agent()
    usual = drill.baseline(server.operations)
    os.kill(server.processes[0].pid, signal.SIGUSR1)
    meter, process = Meter(server.operations), copies_of(server)
    expect(drill, Fault("lock_wait", [server.name], culprit=process, victim=process,
                        function="refresh_under_lock"))
    drill.confirm_slowed(f"held {shape}: requests of {threads} threads", usual, meter.rate())


def start_job(drill: Drill, how: str, lock: Path) -> Who:
    name = drill.name("backup")
    if how == "fcntl":
        return who(name, *Load(drill, name, "lockfile", file=lock, posix=1,
                               hold=FOREVER_US).processes)
    if how == "a script's descriptor":
        # The kernel records the pid of flock, which is gone at once.
        script = 'exec 9>>"$0"; flock 9; while sleep 0.5 9>&-; do :; done'
        return who(name, drill.spawn("sh", "-c", script, lock, name=name))
    return who(name, drill.spawn("flock", "--close", lock, "sleep", "infinity", name=name))


@row(4)
def held_lock_file(drill: Drill) -> None:
    """A job keeps a lock file that workers take for each piece of work."""
    how = drill.variant("flock", "fcntl", "a script's descriptor")
    lock = drill.directory / f"{drill.name('queue')}.lock"
    workers = Load(drill, drill.name("worker"), "lockfile", copies=drill.random.randint(3, 9),
                   file=lock, posix=int(how == "fcntl"),
                   rate=drill.random.randint(20, 100)).wait_for()
    drill.start_agent()
    usual = drill.baseline(workers.operations)
    job = start_job(drill, how, lock)
    meter = Meter(workers.operations)
    expect(drill, Fault("lock_wait", [lock], culprit=job, innocent=[workers.name],
                        victim=copies_of(workers)))
    drill.confirm(lock_waiters(lock) == len(workers.processes),
                  f"held by {how}: {lock_waiters(lock)} workers wait in /proc/locks")
    drill.confirm_slowed("their work", usual, meter.rate())


@row(23)
def idle_pools_and_standbys(drill: Drill) -> None:
    """Thread pools have nothing to do, and standbys wait for the leader's lock file."""
    native, scripted = 2 * drill.random.randint(100, 250), drill.random.randint(30, 80)
    pool = Load(drill, drill.name("pool"), "pool", idle=native, rate=drill.random.randint(1, 10))
    python = drill.spawn(sys.executable, "-c", PYTHON_POOL, scripted, name=drill.name("tasks"))
    lock, name = drill.directory / "leader.lock", drill.name("node")
    lock.touch()
    for _ in "leader", "standby":
        drill.spawn("flock", lock, "sleep", "infinity", name=name)
    wait_until(lambda: lock_waiters(lock) and thread_count(python.pid) > scripted, "the pools")
    pool.wait_for()
    drill.start_agent()
    # The agent sees this one start and go straight to its wait.
    drill.spawn("flock", lock, "sleep", "infinity", name=name)
    expect_health(drill)
    threads = thread_count(pool.processes[0].pid) + thread_count(python.pid)
    drill.confirm(threads > native + scripted, f"the pools have {threads} threads")
    drill.confirm(lock_waiters(lock) == 2, f"{lock_waiters(lock)} standbys wait in /proc/locks")
