"""What a scenario is, and what it may say about itself.

A scenario is a generator. It sets up healthy work and yields for the baseline; then it injects,
says what it expects, and yields once for each intensity. It must not depend on how long a yield
lasts, and should spend little time between two of them.
"""
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tools.lab.rig.sandbox import Sandbox
from tools.lab.rig.victims import Victim

CPUS = sorted(os.sched_getaffinity(0))


@dataclass(frozen=True)
class Expectation:
    victim: Victim | None
    culprit: str


class Stage(Sandbox):
    def __init__(self, lifetime: int = 300) -> None:
        super().__init__(lifetime)
        self.victims: list[Victim] = []
        self.expected: dict[str, Expectation] = {}
        self.side_effects: set[str] = set()

    def watch(self, *victims: Victim) -> None:
        """Call before the baseline, for every victim."""
        self.victims += victims

    def expect(self, fault: str, victim: Victim | None = None, culprit: str = "") -> None:
        """From now on `fault` is injected; with a victim, it holds only while that suffers."""
        assert victim is None or victim in self.victims, "watch the victim before the baseline"
        self.expected[fault] = Expectation(victim, culprit)

    def may_cause(self, *faults: str) -> None:
        """Side effects that may truly hold, but that no victim measures: they go unjudged."""
        self.side_effects.update(faults)


Script = Callable[[Stage], Iterator[None]]


@dataclass(frozen=True)
class Scenario:
    name: str
    fault: str  # the one it is a way to cause; "normal" for healthy load; several joined by +
    set_aside: bool
    scripts: tuple[Script, ...]


SCENARIOS: dict[str, Scenario] = {}


def way(fault: str, *, set_aside: bool = False) -> Callable[[Script], Script]:
    """Declare a way to cause `fault`, or "normal". Nothing is trained on one that is set aside."""
    def register(script: Script) -> Script:
        name = f"{fault}/{script.__name__}"
        SCENARIOS[name] = Scenario(name, fault, set_aside, (script,))
        return script
    return register


def combine(*names: str, set_aside: bool = False) -> None:
    """Declare that several ways run at once."""
    parts = [SCENARIOS[name] for name in names]
    assert set_aside or not any(part.set_aside for part in parts)
    fault = "+".join(part.fault for part in parts)
    name = fault + "/" + "+".join(part.name.partition("/")[2] for part in parts)
    SCENARIOS[name] = Scenario(name, fault, set_aside,
                               tuple(script for part in parts for script in part.scripts))
