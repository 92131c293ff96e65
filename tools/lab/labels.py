"""The labelling rule (docs/lab.md). It sees what was injected and the victims, never a feature."""
import math
from dataclasses import dataclass

from tools.lab.performance import Phase
from tools.lab.rig.victims import Victim

HARMED_FROM = 1.5
UNHARMED_UP_TO = 1.2
# An injection needs this long to take hold, and a baseline to warm up.
SETTLING_SECONDS = 0.4
# A victim is timed over at least this long, since a shorter row holds too few operations.
SHORTEST_TIMING_SECONDS = 0.5
EVERY_FAULT = "all"


@dataclass(frozen=True)
class Label:
    faults: frozenset[str] = frozenset()
    injected: frozenset[str] = frozenset()
    borderline: frozenset[str] = frozenset()
    unjudged: frozenset[str] = frozenset()
    slowdown: float = math.nan  # the worst victim's latency over its baseline
    victim_slow: bool | None = None


def slowdown(victim: Victim, baseline: Phase, phase: Phase, start: float, end: float) -> float:
    margin = max(SHORTEST_TIMING_SECONDS - (end - start), 0) / 2
    usual = victim.latency(baseline.start + SETTLING_SECONDS, baseline.end)
    return victim.latency(max(start - margin, phase.start), min(end + margin, phase.end)) / usual


def label_row(phases: list[Phase], victims: list[Victim], start: float, end: float) -> Label:
    """`phases[0]` is the baseline. A step up in intensity interrupts no fault already injected."""
    first = next((phase for phase in phases[::-1] if phase.start <= start - SETTLING_SECONDS), None)
    last = next(phase for phase in phases if phase.end >= end)
    injected = frozenset(last.expected)
    leaves_baseline = first is phases[0] and last is not first
    if not first or first.expected.keys() != injected or leaves_baseline:
        return Label(injected=injected, unjudged=frozenset([EVERY_FAULT]))
    span = Phase(first.start, last.end, last.expected, last.side_effects)
    ratios = {victim: slowdown(victim, phases[0], span, start, end) for victim in victims}
    faults, borderline = set(), set()
    for fault, expectation in last.expected.items():
        ratio = ratios[expectation.victim] if expectation.victim else math.inf
        if ratio >= HARMED_FROM:
            faults.add(fault)
        elif not ratio <= UNHARMED_UP_TO:
            borderline.add(fault)
    worst = max(ratios.values(), default=math.nan)
    return Label(frozenset(faults), injected, frozenset(borderline),
                 last.side_effects - injected, worst,
                 True if worst >= HARMED_FROM else False if worst <= UNHARMED_UP_TO else None)
