"""What a drill is, and what it causes its incident with.

A drill sets up healthy work, starts the agent, injects, confirms without the product that the
injection took effect, and has the product's answers judged (judge.py).
"""
import random
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from tools.drills.agent import Agent, Json
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import Process, Sandbox, Word

Option = TypeVar("Option")
# Every sandbox is undone after this long, whatever has become of the drill.
LIFETIME_SECONDS = 120
BASELINE_SECONDS = 3
NAMES = ("alder", "basalt", "cobalt", "dune", "ember", "fjord", "garnet", "heron", "iris", "kelp")


class NotCaused(Exception):
    """The injection did not do what the drill says, so the product cannot be judged."""


@dataclass(frozen=True)
class Check:
    source: str
    right: str
    got: str
    mistakes: list[str]
    answer: Any = None  # the product's JSON


class Meter:
    """Gives the rate of a count since it last gave one."""

    def __init__(self, count: Callable[[], float]) -> None:
        self._count = count
        self._last = count(), time.monotonic()

    def rate(self) -> float:
        before, self._last = self._last, (self._count(), time.monotonic())
        return (self._last[0] - before[0]) / (self._last[1] - before[1])


class Drill(Sandbox):
    """All that it spawns runs below one cgroup, which tells its workloads from the machine's."""

    agent: Agent

    def __init__(self, row: int, seed: int) -> None:
        super().__init__(LIFETIME_SECONDS)
        self.seed = seed
        self.random = random.Random(f"{row} {seed}")
        self.facts: list[str] = []
        self.checks: list[Check] = []
        self.places = [str(self.directory), str(self.scratch), self.tag]
        self._pids: set[int] = set()

    def __enter__(self) -> "Drill":
        try:
            self._root = Cgroup(self, "drill", "freezer")
            self._common = self.cgroup("work")
        except BaseException:
            self.__exit__()
            raise
        return self

    def cgroup(self, name: str, *controllers: str) -> Cgroup:
        return Cgroup(self, name, "freezer", *controllers, inside=self._root)

    def spawn(self, *command: Word, cgroup: Iterable[Path] = (), **options: Any) -> Process:
        process = super().spawn(*command, cgroup=cgroup or self._common, **options)
        self._pids.add(process.pid)
        return process

    def owns(self, party: Json) -> bool:
        for members in self._root.file("freezer", "").glob("*/cgroup.procs"):
            self._pids.update(map(int, members.read_text().split()))
        return party["pid"] in self._pids or self.tag in (party["cgroup"] or "")

    def name(self, role: str) -> str:
        """One that fits a process's 15 bytes."""
        return f"{self.random.choice(NAMES)}-{role}"[:15]

    def variant(self, *options: Option) -> Option:
        """Consecutive seeds go through all of them."""
        return options[(self.seed - 1) % len(options)]

    def start_agent(self, config: str = "") -> None:
        self.agent = Agent(self, self._root.path("freezer"), config)

    def baseline(self, count: Callable[[], float] = lambda: 0,
                 seconds: float = BASELINE_SECONDS) -> float:
        """Lets the agent see health, and gives the rate of `count` meanwhile."""
        meter = Meter(count)
        time.sleep(seconds + self.random.random())
        return meter.rate()

    def confirm(self, holds: object, fact: str) -> None:
        """`fact` is a measurement that owes nothing to the product."""
        if not holds:
            raise NotCaused(fact)
        self.facts.append(fact)

    def confirm_slowed(self, what: str, before: float, after: float, factor: float = 4) -> None:
        self.confirm(after * factor < before,
                     f"{what} went from {before:.0f} to {after:.0f} a second")


Script = Callable[[Drill], None]


@dataclass(frozen=True)
class Case:
    row: int
    script: Script

    @property
    def title(self) -> str:
        return (self.script.__doc__ or "").partition("\n")[0]


CASES: list[Case] = []


def row(number: int) -> Callable[[Script], Script]:
    """Declare a drill, whose docstring is its title. A row may have several."""
    def register(script: Script) -> Script:
        CASES.append(Case(number, script))
        return script
    return register
