"""Undoes what a sandbox made. It is a process of its own, so it outlives a kill of the lab.

It reads one JSON step a line, and takes them in reverse when its input closes or time is up.
"""
import contextlib
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

PATIENCE_SECONDS = 20


def kill_group(leader: str) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(int(leader), signal.SIGKILL)


def empty_cgroup(path: str) -> None:
    for pid in Path(path, "cgroup.procs").read_text().split():
        with contextlib.suppress(ProcessLookupError):
            os.kill(int(pid), signal.SIGKILL)


def remove_cgroup(path: str) -> None:
    empty_cgroup(path)
    os.rmdir(path)


def run(*command: str) -> None:
    subprocess.run(command, check=True, capture_output=True)


def write(path: str, text: str) -> None:
    Path(path).write_text(text)


ACTIONS: dict[str, Callable[..., None]] = {
    "kill": kill_group, "empty": empty_cgroup, "cgroup": remove_cgroup, "run": run,
    "write": write, "remove": shutil.rmtree,
}


def take(step: list[str]) -> bool:
    """A mount or a cgroup stays busy for a moment after its processes are killed."""
    give_up = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            ACTIONS[step[0]](*step[1:])
            return True
        except FileNotFoundError:
            return True
        except (OSError, subprocess.CalledProcessError) as error:
            if time.monotonic() > give_up:
                print(f"lab: could not undo {step}: {error}", file=sys.stderr)
                return False
            time.sleep(0.02)


def main() -> int:
    steps: list[list[str]] = []
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, signal.SIG_IGN)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.alarm(int(sys.argv[1]))
    with contextlib.suppress(KeyboardInterrupt):
        for line in sys.stdin:
            steps.append(json.loads(line))
        signal.alarm(0)
    steps.reverse()
    # Processes go first whatever their order, since they keep the rest busy.
    # One that has left its process group is found through its cgroup.
    steps += [["empty", step[1]] for step in steps if step[0] == "cgroup"]
    steps.sort(key=lambda step: step[0] not in ("kill", "empty"))
    return 0 if all([take(step) for step in steps]) else 1


if __name__ == "__main__":
    sys.exit(main())
