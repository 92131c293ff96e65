"""OOM kills and counted limits, each under a limit of the test's own. Guests do the host's."""
import os
import re
import subprocess
import sys

import pytest

from tests.live.watching import available
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Host
from tools.lab.rig.sandbox import MIB

UNUSED_UID = 61777
PRELUDE = """
import contextlib, ctypes, itertools, os, resource, socket, sys, threading, time
libc = ctypes.CDLL(None)
def ready():
    print(flush=True)
    sys.stdin.read()
def until_refused(step):
    with contextlib.suppress(OSError, RuntimeError):
        for number in itertools.count():
            step(number)
def sleep_in_thread(_):
    threading.Thread(target=time.sleep, args=[1000]).start()
"""


def start(stage, name, code, **options):
    """Returns once the code has called ready(), or has died."""
    process = stage.spawn(sys.executable, "-c", PRELUDE + code, name=name, stdin=subprocess.PIPE,
                          output=subprocess.PIPE, **options)
    process.stdout.readline()
    return process


def pids(parties):
    return [party["pid"] for party in parties]


def is_high(finding):
    return finding["severity"] == "high"


def test_a_kill_names_the_limit_above_and_a_process_that_no_sample_saw(stage, watch):
    pod = available(Cgroup, stage, "pod", "memory")
    pod.limit_memory(48 * MIB)
    container = Cgroup(stage, "container", "memory", inside=pod)
    for count in 1, 2:
        hog = stage.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=200M", name="hog",
                          cgroup=container)
        kill = watch.finding("oom_kill", pod.name)
        assert kill["where"] == f"cgroup {pod.path('memory')}"
        assert pids(kill["victims"]) == pids(kill["culprits"]) == [hog.pid]
        assert kill["victims"][0]["cgroup"].endswith(container.name)
        assert f"killed hog {hog.pid}" in kill["summary"] and "50.3 MB" in kill["summary"]
        assert {each["feature"]: each["value"] for each in kill["evidence"]} == {
            "oom_kills": 1, "oom_kills_in_row": count}


def test_who_took_the_memory_is_not_who_was_killed(stage, watch):
    pod = available(Cgroup, stage, "pod", "memory")
    pod.limit_memory(160 * MIB)
    database = start(stage, "database", "held = b'x' * (90 << 20); ready()", cgroup=pod)
    watch.during(2)
    job = start(stage, "job", "held = b'x' * (75 << 20); ready()", cgroup=pod)
    kill = watch.finding("oom_kill", pod.name)
    assert (pids(kill["victims"]), pids(kill["culprits"])[0]) == ([database.pid], job.pid)


@pytest.mark.parametrize("limit", [50, 3000])
def test_a_process_out_of_descriptors_is_named_until_it_ends(stage, watch, limit):
    server = start(stage, "server", f"""
resource.setrlimit(resource.RLIMIT_NOFILE, ({limit}, {limit}))
until_refused(lambda _: os.dup(0))
ready()""")
    where = f"fds process server {server.pid}"
    finding = watch.finding("limit_reached", where, is_high)
    assert finding["summary"].startswith(f"{limit} of the {limit} ")
    assert pids(finding["culprits"]) == pids(finding["victims"]) == [server.pid]
    assert "RLIMIT_NOFILE" in finding["advice"]
    stage.stop(server)
    watch.until(lambda seen: all(each["where"] != where for each in seen[-1]["faults"]))


def test_a_pool_that_sits_at_its_limit_is_low_until_a_fork_is_refused(stage, watch):
    pod = available(Cgroup, stage, "pod", "pids")
    pod.file("pids", "pids.max").write_text("20")
    container = Cgroup(stage, "container", "pids", inside=pod)
    pool = start(stage, "pool", """
for _ in range(19):
    if not os.fork():
        time.sleep(1000)
ready()
until_refused(sleep_in_thread)
time.sleep(1000)""", cgroup=container)
    where = f"pids cgroup {pod.path('pids')}"
    assert watch.finding("limit_reached", where)["severity"] != "high"
    pool.stdin.close()
    finding = watch.finding("limit_reached", where, is_high)
    assert (finding["where"], pids(finding["culprits"])) == (where, [pool.pid])
    assert "pids.max" in finding["advice"]


def test_a_user_out_of_threads(stage, watch):
    service = start(stage, "service", f"""
resource.setrlimit(resource.RLIMIT_NPROC, (24, 24))
os.setuid({UNUSED_UID})
until_refused(sleep_in_thread)
ready()""")
    finding = watch.finding("limit_reached", f"pids user {UNUSED_UID}", is_high)
    assert finding["summary"].startswith("24 of the 24 ")
    assert pids(finding["culprits"]) == [service.pid]


@pytest.mark.parametrize("kind, step", [
    ("instances", "libc.inotify_init()"),
    ("watches", "libc.inotify_add_watch(first, tempfile.mkdtemp(dir='.').encode(), 2)")],
    ids=["instances", "watches"])
def test_a_user_namespace_out_of_inotify(stage, watch, kind, step):
    watcher = start(stage, "watcher", f"""
import tempfile
assert not libc.unshare(0x10000000)
with open("/proc/sys/user/max_inotify_{kind}", "w") as file:
    file.write("12")
first = libc.inotify_init()
while {step} >= 0:
    pass
ready()""")
    finding = watch.finding("limit_reached", f"inotify {kind} of user {os.getuid()}",
                            lambda each: is_high(each) and each["culprits"])
    assert finding["summary"].startswith("12 of the 12 ")
    assert pids(finding["culprits"]) == [watcher.pid]


@pytest.mark.parametrize("address, where", [("127.0.0.1", "127.0.0.1:80"), ("::1", "[::1]:80")])
def test_who_holds_the_ports_is_not_who_is_refused(stage, watch, address, where):
    host = available(Host, stage)
    host.set("ipv4/ip_local_port_range", "40000 40029")
    holder = start(stage, "holder", f"""
listener = socket.create_server(({address!r}, 80), backlog=64,
                                family=socket.getaddrinfo({address!r}, 80)[0][0])
held = [socket.create_connection(({address!r}, 80)) for _ in range(30)]
ready()""", netns=host.name)
    client = start(stage, "client", f"""
print(flush=True)
while True:
    until_refused(lambda _: socket.create_connection(({address!r}, 80)))
    time.sleep(0.02)""", netns=host.name)
    finding = watch.finding("limit_reached", f"ports to {where}", lambda each: is_high(each) and (
        pids(each["victims"][:1]) == [client.pid] and pids(each["culprits"][:1]) == [holder.pid]))
    assert re.match("30 of the 30 .*EADDRNOTAVAIL", finding["summary"])
