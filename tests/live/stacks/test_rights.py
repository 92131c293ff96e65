"""Whose memory is read, by which process, and what a bad target can do to it."""
import contextlib
import os
import shutil
import signal
from pathlib import Path

import pytest

from tests.live.daemon.running import proc_fields, wait_for
from tests.live.stacks.subjects import (AS_NOBODY, CALLERS, SUBJECT, children, descendants,
                                        has_ended, thread, with_only)
from tests.live.watching import available
from tools.lab.rig.fuse import FuseMount

OWNER_WORD = 4 + 2
CAP_SYS_ADMIN, CAP_NET_ADMIN, CAP_DAC_OVERRIDE = 21, 12, 1


def missing(asker, question):
    """Why the user frames of a subject that fills a pipe are missing. It has the kernel's."""
    got = asker.until(question, lambda got: "vfs_write" in got["answer"] and got["missing"] and
                      "in time" not in got["missing"])
    assert "write" not in got["answer"]
    return got["missing"]


def named(pid, name):
    for each in descendants(pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            if Path(f"/proc/{each}/comm").read_text().strip() == name:
                return each
    return None


def test_lock_words_are_read_only_at_the_futex_that_a_thread_waits_on(subjects):
    holder, waiter = subjects.start_contended()
    right, wrong = (f"words:{holder}:{tid}:{subjects.mutex}" for tid in (waiter, holder))
    asker = subjects.ask(right, wrong, thread(holder))
    assert asker.until(right, lambda got: got["answer"])["answer"][OWNER_WORD] == holder
    asker.stack(thread(holder), "sleep_long")
    assert asker.latest[wrong]["answer"] == []


def test_only_the_cgroup_of_the_setting_is_read(subjects):
    inside = thread(subjects.start(SUBJECT, "pipe"))
    outside = thread(subjects.start(SUBJECT, "pipe", inside=False))
    runner = f"running:{subjects.start(SUBJECT, 'kernel', inside=False)}"
    asker = subjects.ask(inside, outside, runner)
    asker.stack(inside, "fill_pipe", *CALLERS)
    assert "outside the cgroup" in missing(asker, outside)
    assert "call_kernel" not in asker.stack(runner, "vfs_read")
    assert "outside the cgroup" in asker.latest[runner]["missing"]


@pytest.mark.parametrize("scope, rights, reason", [
    ("off", ["sys_ptrace"], "[stacks] user is off"), (None, [], "CAP_SYS_PTRACE")])
def test_without_leave_or_right_there_are_kernel_frames_and_a_reason(subjects, scope, rights,
                                                                     reason):
    path = subjects.copy()
    writer = thread(subjects.start(*AS_NOBODY, path, "pipe"))
    holder, waiter = subjects.start_contended(*AS_NOBODY, program=path)
    words = f"words:{holder}:{waiter}:{subjects.mutex}"
    asker = subjects.ask(writer, words, scope=scope, wrapper=with_only("bpf", "perfmon", *rights))
    assert reason in missing(asker, writer)
    assert asker.until(words, lambda got: reason in (got["missing"] or ""))["answer"] == []


def test_nothing_but_a_sleeping_process_is_there_until_something_is_asked(subjects):
    asker = subjects.ask()
    asker.until("folded", lambda got: got == {})
    keeper, = descendants(asker.process.pid)
    status = Path(f"/proc/{keeper}/status")
    wait_for(lambda: proc_fields(status)["Seccomp"] == "2")
    held = int(proc_fields(status)["CapPrm"], 16)
    assert not held & (1 << CAP_SYS_ADMIN | 1 << CAP_NET_ADMIN | 1 << CAP_DAC_OVERRIDE)
    assert len(os.listdir(f"/proc/{keeper}/fd")) == 4 and children(keeper) == []


def test_all_of_it_dies_with_its_client(subjects):
    question = f"running:{subjects.start(SUBJECT, 'spin')}"
    asker = subjects.ask(question)
    asker.stack(question, "spin")
    helpers = descendants(asker.process.pid)
    assert len(helpers) >= 2
    asker.process.send_signal(signal.SIGKILL)
    wait_for(lambda: all(map(has_ended, helpers)))


def test_binaries_on_a_stopped_mount_hold_up_no_other_answer(subjects):
    if not os.path.exists("/dev/fuse"):
        pytest.skip("this kernel has no FUSE")
    mount = available(FuseMount, subjects.sandbox, "bindfs", "bindfs", "-f")
    path = shutil.copy(SUBJECT, mount.path)
    stuck = [thread(subjects.start(path, "pipe")) for _ in range(3)]
    sound = thread(subjects.start(SUBJECT, "nap"))
    mount.daemon.send_signal(signal.SIGSTOP)
    try:
        asker = subjects.ask(*stuck, sound)
        asker.stack(sound, "sleep_briefly", *CALLERS)
        for question in stuck:
            asker.stack(question, "vfs_write")
            assert "did not answer in time" in asker.latest[question]["missing"]
        helpers = descendants(asker.process.pid)
        assert len(helpers) >= 2 + len(stuck)
        asker.process.kill()
        wait_for(lambda: all(map(has_ended, helpers)))
    finally:
        mount.daemon.send_signal(signal.SIGCONT)


def test_the_unwinder_has_no_rights_and_its_crash_costs_only_that_process(subjects):
    """A perf map of a terabyte, all of it a hole, keeps the unwinder busy."""
    pid = subjects.start("unshare", "--mount", "--fork", "--kill-child", "sh", "-ec",
                         f"mount -t tmpfs none /tmp; exec {subjects.copy()} jit")
    perf_map = Path(f"/proc/{pid}/root/tmp/perf-{pid}.map")
    wait_for(lambda: perf_map.exists() and perf_map.stat().st_size)
    os.truncate(perf_map, 1 << 40)
    asker = subjects.ask(f"running:{pid}")
    unwinder = wait_for(lambda: named(asker.process.pid, "stalldx-unwind"))
    status = Path(f"/proc/{unwinder}/status")
    wait_for(lambda: proc_fields(status)["Seccomp_filters"] > proc_fields(
        Path(f"/proc/{children(asker.process.pid)[0]}/status"))["Seccomp_filters"])
    assert int(proc_fields(status)["CapPrm"], 16) == 0
    assert "bpf" not in Path(f"/proc/{unwinder}/maps").read_text().replace("libbpf", "")
    os.kill(unwinder, signal.SIGKILL)
    asker.until(f"running:{pid}", lambda got: "could not be read" in (got["missing"] or ""))
    assert named(asker.process.pid, "stalldx-reader")
