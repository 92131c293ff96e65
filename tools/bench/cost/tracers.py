"""What a process's BPF programs cost, by the kernel's run-time statistics."""
import contextlib
import ctypes
import json
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from tools.lab.rig.sandbox import ROOT, STALLDX, Process, Unavailable, Word, run

BPF_STATS_RUN_TIME = 0
ATTACH_SECONDS = 20


@contextlib.contextmanager
def statistics_enabled() -> Iterator[None]:
    """They stay on only while the descriptor is open."""
    descriptor = ctypes.CDLL("libbpf.so.1").bpf_enable_stats(BPF_STATS_RUN_TIME)
    if descriptor < 0:
        raise Unavailable("cannot enable BPF statistics: run as root")
    try:
        yield
    finally:
        os.close(descriptor)


def attached_ids(process: Process) -> set[int]:
    ids = set()
    for path in Path(f"/proc/{process.pid}/fdinfo").iterdir():
        with contextlib.suppress(FileNotFoundError):
            fields = dict(line.partition(":")[::2] for line in path.read_text().splitlines())
            if "link_id" in fields:
                ids.add(int(fields["prog_id"]))
    return ids


def run_times(process: Process, prefix: str) -> dict[str, int]:
    """Nanoseconds so far of each attached program whose name begins with `prefix`."""
    ids = attached_ids(process)
    listing = json.loads(run(run(ROOT / "tools/setup/find-bpftool.sh"), "--json", "prog"))
    return {program["name"]: program.get("run_time_ns", 0) for program in listing
            if program["id"] in ids and program.get("name", "").startswith(prefix)}


def wait_until_attached(process: Process, prefix: str) -> None:
    give_up = time.monotonic() + ATTACH_SECONDS
    while not run_times(process, prefix):
        if time.monotonic() > give_up:
            raise Unavailable(f"{process.args!r} attached no program named {prefix}*")
        time.sleep(0.1)


def spread(values: Sequence[float], digits: int = 0) -> str:
    """The median, then the least and the most."""
    return (f"{statistics.median(values):.{digits}f} "
            f"({min(values):.{digits}f} to {max(values):.{digits}f})")


def compare(peer: str, peer_command: list[Word], costs: Callable[[list[Word]], list[float]],
            cases: Sequence[str], rounds: int) -> None:
    """`costs` runs one tool alone, and gives its nanoseconds in each of the cases."""
    # With -d the ledger is always armed, as it is during a fault.
    tools: dict[str, list[Word]] = {
        "stalldx": [STALLDX, "-j", "watch"],
        peer: peer_command,
        "stalldx, naming culprits": [STALLDX, "-j", "-d", "watch"],
    }
    with statistics_enabled():
        results = [{name: costs(command) for name, command in tools.items()} for _ in range(rounds)]
    for column, case in enumerate(cases):
        for name in tools:
            times = [each[name][column] for each in results]
            ratios = [each[name][column] / each[peer][column] for each in results]
            print(f"{case:28} {name:26} {spread(times):>22} ns"
                  + ("" if name == peer else f", {spread(ratios, 2)} of {peer}"))
