"""Kills, overload and churn. `make test-survival` runs them at full length."""
import contextlib
import ctypes
import os
import platform
import random
import signal
import sqlite3
import struct
import subprocess
import time

import pytest

from tests.live.daemon.running import LONG, proc_fields, wait_for
from tools.lab.catalogue import select
from tools.lab.performance import injected
from tools.lab.rig.cgroups import own_cgroup
from tools.lab.rig.network import Host

BPF_SYSCALL = {"x86_64": 321, "aarch64": 280}
BPF_GET_NEXT_ID = {"prog_id": 11, "map_id": 12, "link_id": 31}


def bpf_objects(agent):
    objects = set()
    for path in agent.proc("fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            objects |= {(kind, int(value)) for kind, value in proc_fields(path).items()
                        if kind in BPF_GET_NEXT_ID}
    return objects


def bpf_object_exists(kind, number):
    attributes = ctypes.create_string_buffer(struct.pack("III", number - 1, 0, 0), 12)
    failed = ctypes.CDLL(None).syscall(BPF_SYSCALL[platform.machine()], BPF_GET_NEXT_ID[kind],
                                       attributes, 12)
    return not failed and struct.unpack("III", attributes)[1] == number


def run_until_killed(agent, chance, seconds):
    """Returns the incidents that had closed, the newest sample's time and the BPF objects."""
    agent.start()
    objects = bpf_objects(agent)
    assert objects and all(bpf_object_exists(*one) for one in objects)
    for _ in range(chance.randint(1, 2)):
        agent.open_incident()
        agent.close_incident()
    closed = [one for one in agent.json("incident") if one["end"]]
    time.sleep(seconds)
    newest = agent.status()["time"]
    if chance.random() < 0.5:
        agent.process.send_signal(signal.SIGHUP)  # a reload writes, so this may hit a commit
        time.sleep(chance.uniform(0, 0.005))
    agent.kill()
    return closed, newest, objects


@pytest.mark.parametrize("seed", range(4 if LONG else 1))
def test_kill_9_at_random_moments(stalldx, agent, sandbox, seed):
    chance = random.Random(seed)
    if LONG:
        agent.state = sandbox.directory / "state"
    objects = set()
    for number in range(25 if LONG else 5):
        if number % 4 == 3:
            agent.launch()
            time.sleep(chance.uniform(0, 0.6))
            agent.kill()
        started = time.time()
        seconds = 12 if LONG and number == 0 else chance.uniform(0, 0.2)
        closed, newest, loaded = run_until_killed(agent, chance, seconds)
        objects |= loaded
        stored = stalldx.json("incident", "list", "state", agent.state)
        assert {(one["id"], one["start"]) for one in closed} <= {
            (one["id"], one["start"]) for one in stored}
        samples = stalldx.json("history", "show", "since", started, "state", agent.state)
        assert newest - max([started] + [sample["time"] for sample in samples]) <= 10
    with contextlib.closing(sqlite3.connect(agent.state / "history.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert stored and not list(agent.state.glob("*corrupt*"))
    wait_for(lambda: not any(bpf_object_exists(*one) for one in objects))


def test_samples_reach_the_disk_unprompted(stalldx, agent):
    agent.configure(agent={"interval": "1s"})
    agent.start()
    journal = agent.state / "history.db-wal"
    size = journal.stat().st_size
    wait_for(lambda: journal.stat().st_size > size)
    agent.wait_for_samples(1)
    agent.kill()
    assert 3 <= len(stalldx.json("history", "show", "state", agent.state)) <= 9


@contextlib.contextmanager
def overload(kind, sandbox):
    if kind != "runnable":
        with injected(select(kind)[0]):
            yield
        return
    crowd = sandbox.spawn("sh", "-c", f"""for task in $(seq {50 * len(os.sched_getaffinity(0))})
                                          do while :; do :; done & done; wait""")
    yield
    sandbox.stop(crowd)


@pytest.mark.parametrize("kind", ["runnable", "page_in/working_set_over_limit",
                                  "disk_write/journal_behind_fio"])
def test_samples_are_taken_on_an_overloaded_host(agent, sandbox, kind):
    if not LONG and kind != "runnable":
        pytest.skip("a long form: make test-survival")
    agent.state = sandbox.directory / "state"
    agent.configure(agent={"interval": "100ms" if LONG else "500ms", "model": ""})
    agent.start()
    with overload(kind, sandbox):
        before = agent.status()
        time.sleep(20 if LONG else 2.5)
        after = agent.status()
    taken = after["samples"] - before["samples"]
    due = round((after["time"] - before["time"]) / after["interval_s"])
    print(f"\n{kind}: {taken} of {due} samples")
    assert due >= 3 and taken >= (0.99 * due if LONG else due - 1)
    assert len(agent.json("history")) >= after["samples"]


def churn_processes(sandbox, count):
    loop = f"n=0; while [ $((n += 1)) -le {count // 4} ]; do (:); done"
    subprocess.run(["sh", "-c", f"for shell in 1 2 3 4; do {loop} & done; wait"], check=True)


def churn_cgroups(sandbox, count):
    group = own_cgroup("cpu")[0] / f"churn.{sandbox.tag}"
    sandbox.undo("cgroup", group)
    for _ in range(count):
        group.mkdir()
        subprocess.run(["sh", "-c", 'echo 0 > "$0"', group / "cgroup.procs"], check=True)
        group.rmdir()


def churn_veths(sandbox, count):
    host = Host(sandbox)
    for first in range(0, count, 50):
        names = [f"v{number}" for number in range(first, min(first + 50, count))]
        host.ip(*(line for name in names for line in (
            f"link add {name} group 7 type veth peer name {name}p",
            f"link set {name} up", f"link set {name}p up")), "link delete group 7")


@pytest.mark.parametrize("churn, count", [(churn_processes, 100_000), (churn_cgroups, 1000),
                                          (churn_veths, 1000)])
def test_churn_leaves_memory_flat(agent, sandbox, models, churn, count):
    """The alarm model keeps attribution armed, so that every process and cgroup is charged."""
    def kilobytes():
        agent.wait_for_samples(3)
        return (int(proc_fields(agent.proc("status"))["RssAnon"].split()[0])
                + agent.status()["cost"]["map_bytes"] // 1024)

    agent.configure(agent={"model": models["alarm"], "interval": "100ms"})
    agent.start(env={**os.environ, "ASAN_OPTIONS": "quarantine_size_mb=0"})
    churn(sandbox, min(count // (5 if LONG else 40), 1000))
    before = kilobytes()
    churn(sandbox, count if LONG else count // 40)
    after = kilobytes()
    print(f"\n{churn.__name__}: {before} kB of anonymous memory and maps, then {after} kB")
    assert after - before < (8192 if "libasan" in agent.proc("maps").read_text() else 1024)
