"""Notices other people's work, which would put faults into rows that are labelled healthy."""
import contextlib
import ctypes
import os
from pathlib import Path

KERNEL_THREAD_PARENT = 2
PR_SET_CHILD_SUBREAPER = 36


def adopt_orphans() -> None:
    """Otherwise init reaps the children of what we kill, and their CPU time looks foreign."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def foreign_cpu_seconds() -> float:
    """Used so far by the processes, and their finished children, that are not ours."""
    parents, ticks = {}, {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            fields = path.read_text(errors="replace").rpartition(")")[2].split()
            parents[int(path.parent.name)] = int(fields[1])
            ticks[int(path.parent.name)] = sum(map(int, fields[11:15]))

    def foreign(pid: int) -> bool:
        while pid in parents and pid not in (os.getpid(), KERNEL_THREAD_PARENT):
            pid = parents[pid]
        return pid not in parents

    return sum(count for pid, count in ticks.items() if foreign(pid)) / os.sysconf("SC_CLK_TCK")
