"""Plays a scenario, and notes what was injected when."""
import contextlib
import time
from collections.abc import Iterator
from dataclasses import dataclass

from tools.lab.stage import Expectation, Scenario, Stage

POLL_SECONDS = 0.04


@dataclass(frozen=True)
class Phase:
    start: float
    end: float
    expected: dict[str, Expectation]
    side_effects: frozenset[str]


def hold(stage: Stage, seconds: float) -> Phase:
    start = time.time()
    while True:
        for victim in stage.victims:
            victim.poll()
        if time.time() >= start + seconds:
            return Phase(start, time.time(), dict(stage.expected), frozenset(stage.side_effects))
        time.sleep(POLL_SECONDS)


def steps(scenario: Scenario, stage: Stage) -> Iterator[None]:
    """Yields at the baseline and at each intensity. A script that ends early stays at its last."""
    scripts = [script(stage) for script in scenario.scripts]
    while any([next(script, False) is None for script in scripts]):
        yield


@contextlib.contextmanager
def injected(scenario: Scenario, lifetime: int = 300) -> Iterator[Stage]:
    """Hold a scenario at its highest intensity."""
    with Stage(lifetime) as stage:
        for _ in steps(scenario, stage):
            time.sleep(0.2)
        yield stage
