"""The host's own memory and tables, which only a guest may run out of."""
import os
from pathlib import Path

import pytest

from tests.live.test_running_out import UNUSED_UID, is_high, pids, start
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import MIB, run
from tools.lab.rig.storage import data_file

pytestmark = pytest.mark.skipif(not os.environ.get("STALLDX_GUEST"),
                                reason="exhausts the whole machine: make test-kernels runs it")

LEAK = """
held, began = [], time.monotonic()
print(flush=True)
for step in itertools.count():
    held.append(b"x" * ({per_second} // 10))
    time.sleep(max(began + step / 10 - time.monotonic(), 0))
"""


def sysctl(name):
    return Path("/proc/sys", name.replace(".", "/"))


def lower(stage, name, value):
    stage.undo("write", sysctl(name), sysctl(name).read_text())
    sysctl(name).write_text(str(value))


def test_a_leak_is_foreseen_and_then_killed_for_the_hosts_memory(stage, watch):
    roomy = Cgroup(stage, "roomy", "memory")
    roomy.limit_memory(8192 * MIB)
    leaker = start(stage, "leaker", LEAK.format(per_second=80 * MIB), cgroup=roomy)
    leak = watch.finding("memory_leak", "host", timeout=120)
    assert pids(leak["culprits"])[0] == leaker.pid and leak["seconds_left"] > 0
    kill = watch.finding("oom_kill", "", timeout=120)
    assert kill["where"] == "host"
    assert pids(kill["victims"]) == pids(kill["culprits"][:1]) == [leaker.pid]


def test_a_leak_that_pushes_out_the_cache_is_forecast_within_a_quarter(stage, watch):
    pod, rate = Cgroup(stage, "pod", "memory"), 6 * MIB
    pod.limit_memory(160 * MIB)
    leaker = start(stage, "leaker", f"""
with open({str(data_file(stage, 200 * MIB))!r}, "rb") as file:
    os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    while file.read(1 << 20):
        pass
""" + LEAK.format(per_second=rate), cgroup=pod)
    assert pod.counter("memory", "memory.stat", "file") > 120 * MIB
    leak = watch.finding("memory_leak", pod.name)
    left = (160 * MIB - pod.counter("memory", "memory.stat", "anon")) / rate
    print(f"forecast {leak['seconds_left']:.1f} s, left {left:.1f} s")
    assert leak["seconds_left"] == pytest.approx(left, rel=0.25) and left > 5
    assert pids(leak["culprits"]) == [leaker.pid]


def test_a_group_kill_is_one_finding_with_all_its_victims(stage, watch):
    pod = Cgroup(stage, "pod", "memory")
    pod.limit_memory(64 * MIB)
    pod.file("memory", "memory.oom.group").write_text("1")
    others = [stage.spawn("sleep", 1000, cgroup=pod).pid for _ in range(3)]
    hog = stage.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=200M", cgroup=pod)

    def kills(samples):
        return [each for sample in samples for each in sample["faults"]
                if each["name"] == "oom_kill"]
    found = kills(watch.until(lambda seen: {
        pid for each in kills(seen) for pid in pids(each["victims"])} == {hog.pid, *others}))
    assert {each["where"] for each in found} == {f"cgroup {pod.path('memory')}"}
    assert pids(found[0]["culprits"])[0] == hog.pid


def check(watch, where, holder, setting):
    finding = watch.finding("limit_reached", where, lambda each: is_high(each) and each["culprits"])
    assert (finding["where"], pids(finding["culprits"])[0]) == (where, holder.pid)
    assert setting in finding["advice"]


def test_the_host_out_of_open_files(stage, watch):
    lower(stage, "fs.file-max", int(sysctl("fs.file-nr").read_text().split()[0]) + 3000)
    holder = start(stage, "holder", f"""
resource.setrlimit(resource.RLIMIT_NOFILE, (50000, 50000))
os.setuid({UNUSED_UID})
until_refused(lambda _: os.open("/dev/null", os.O_RDONLY))
ready()""")
    check(watch, "fds host", holder, "fs.file-max")


@pytest.mark.parametrize("setting, value", [("kernel.threads-max", 400), ("kernel.pid_max", 600)])
def test_the_host_out_of_pids(stage, watch, setting, value):
    holder = start(stage, "holder", """
threading.stack_size(1 << 16)
ready()
until_refused(sleep_in_thread)
time.sleep(1000)""")
    lower(stage, setting, value)
    holder.stdin.close()
    try:
        check(watch, "pids host", holder, setting)
    finally:
        stage.stop(holder)
    watch.until(lambda seen: all(each["where"] != "pids host" for each in seen[-1]["faults"]))


def test_the_host_out_of_conntrack(stage, watch):
    run("nft", f"add table ip {stage.tag}; add chain ip {stage.tag} out "
        f"{{ type filter hook output priority 0; }}; add rule ip {stage.tag} out ct state new")
    stage.undo("run", "nft", "delete", "table", "ip", stage.tag)
    lower(stage, "net.netfilter.nf_conntrack_max", 200)
    holder = start(stage, "holder", """
time.sleep(1)
listener, held = socket.create_server(("127.0.0.1", 80), backlog=1000), []
until_refused(lambda _: held.append(socket.create_connection(("127.0.0.1", 80), timeout=1)))
ready()""")
    check(watch, "conntrack host", holder, "nf_conntrack_max")


def test_a_user_out_of_the_hosts_inotify_watches(stage, watch):
    lower(stage, "fs.inotify.max_user_watches", 100)
    holder = start(stage, "holder", f"""
import tempfile
os.setuid({UNUSED_UID})
first = libc.inotify_init()
while libc.inotify_add_watch(first, tempfile.mkdtemp(dir="/dev/shm").encode(), 2) >= 0:
    pass
ready()""")
    check(watch, f"inotify watches of user {UNUSED_UID}", holder, "max_user_watches")
