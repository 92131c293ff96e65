"""A running agent with everything on, and what any process costs."""
import contextlib
import http.client
import json
import socket
import time
from pathlib import Path
from typing import Any

from tools.lab.rig.sandbox import KIB, STALLDX, Process, Sandbox

STARTUP_SECONDS = 30


def fields(path: Path) -> dict[str, str]:
    return dict(line.partition(":")[::2] for line in path.read_text().splitlines())


def cpu_seconds(process: Process) -> float:
    """Over all its threads, those that have ended too. The id is that of clock_getcpuclockid."""
    return time.clock_gettime(~process.pid << 3 | 2)


def family(pid: int) -> list[int]:
    """A process and its descendants."""
    found = [pid]
    for children in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            found += [each for child in children.read_text().split() for each in family(int(child))]
    return found


def resident_bytes(process: Process) -> int:
    """Over it and its descendants. A page that two of them share counts twice."""
    total = 0
    for pid in family(process.pid):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            total += int(fields(Path(f"/proc/{pid}/status")).get("VmRSS", "0").split()[0]) * KIB
    return total


def map_bytes(process: Process) -> int:
    sizes = {}
    for path in [each for pid in family(process.pid)
                 for each in Path(f"/proc/{pid}/fdinfo").glob("*")]:
        with contextlib.suppress(FileNotFoundError):
            found = fields(path)
            if "map_id" in found:
                sizes[found["map_id"]] = int(found["memlock"])
    return sum(sizes.values())


class Agent:
    """At the default interval, with history and the stock model."""

    def __init__(self, sandbox: Sandbox) -> None:
        self._socket = sandbox.scratch / sandbox.unique("socket")
        config = sandbox.scratch / sandbox.unique("config")
        config.touch()
        self.process = sandbox.spawn(STALLDX, "--socket", self._socket, "agent", "run", "config",
                                     config, "state", sandbox.directory / sandbox.unique("state"))
        give_up = time.monotonic() + STARTUP_SECONDS
        while not self._answers():
            if time.monotonic() > give_up:
                raise RuntimeError("the agent did not start")
            time.sleep(0.05)

    def _answers(self) -> bool:
        try:
            return bool(self.status())
        except (FileNotFoundError, ConnectionError):
            return False

    def status(self) -> Any:
        connection = http.client.HTTPConnection("agent")
        with socket.socket(socket.AF_UNIX) as connection.sock:
            connection.sock.connect(str(self._socket))
            connection.request("GET", "/status")
            return json.load(connection.getresponse())

    def memory_bytes(self) -> int:
        """The maps that it reads directly are in both terms."""
        return resident_bytes(self.process) + map_bytes(self.process)

    def _tick_totals(self) -> tuple[int, float]:
        status = self.status()
        return status["samples"], status["samples"] * (status["cost"]["mean_tick_us"] or 0)

    def ticks(self, count: int) -> list[float]:
        """The tick_us of each of the next samples, from how far the mean moves."""
        found: list[float] = []
        samples, total = self._tick_totals()
        while len(found) < count:
            time.sleep(0.45)
            (samples_before, total_before), (samples, total) = (samples, total), self._tick_totals()
            if samples == samples_before + 1:
                found.append(total - total_before)
        return found
