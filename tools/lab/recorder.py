"""Records a scenario through the product's own collectors, and labels the rows."""
import json
import math
import time
import zlib
from collections.abc import Iterable
from typing import Any

from tools.lab.background import BACKGROUNDS
from tools.lab.disturbance import foreign_cpu_seconds
from tools.lab.labels import Label, label_row
from tools.lab.performance import Phase, hold, steps
from tools.lab.rig.sandbox import STALLDX, Sandbox
from tools.lab.stage import Scenario, Stage

Row = dict[str, str]
Sample = dict[str, Any]

RECORDING_FORMAT = "1"


class Watcher:
    def __init__(self, sandbox: Sandbox, interval: str) -> None:
        self.interval = interval
        path = sandbox.scratch / sandbox.unique("samples")
        with path.open("w") as output:
            self._process = sandbox.spawn(STALLDX, "-j", "watch", "interval", interval,
                                          output=output, stderr=None, nice=-10)
        self._lines = path.open()
        self._partial = ""
        while not self.take():
            if self._process.poll() is not None:
                raise RuntimeError(f"stalldx watch failed: {path.read_text()}")
            time.sleep(0.05)

    def take(self) -> list[Sample]:
        *lines, self._partial = (self._partial + self._lines.read()).split("\n")
        return [sample for sample in map(json.loads, lines) if "features" in sample]


def number(value: float | None) -> str:
    return "" if value is None or math.isnan(value) else f"{min(value, 1e15):.4g}"


def joined(names: Iterable[str]) -> str:
    return "+".join(sorted(names))


def culprits_named(sample: Sample, label: Label, phases: list[Phase], right: bool) -> str:
    """The labelled faults whose first culprit, in the live verdict, was right or was wrong.

    A scenario names the program that does the work, which may be the main child of a script.
    """
    expected = next((phase for phase in phases if phase.end >= sample["time"]), phases[-1]).expected
    named = {fault["name"]: [name for party in fault["culprits"][:1]
                             for name in (party["comm"], *party["children"][:1])]
             for fault in sample["faults"]}
    return joined(fault for fault in label.faults & named.keys() if expected[fault].culprit and
                  (expected[fault].culprit in named[fault]) == right)


def to_row(run: str, sample: Sample, label: Label, phases: list[Phase]) -> Row:
    features = {name: number(value) for name, value in sample["features"].items()
                if not name.endswith(("_mean", "_var"))}
    return {
        "time": f"{sample['time']:.3f}", "format": RECORDING_FORMAT, "run": run,
        "label": joined(label.faults) or "normal", "injected": joined(label.injected),
        "borderline": joined(label.borderline), "unjudged": joined(label.unjudged),
        "victim_slow": number(label.victim_slow), "victim_slowdown": number(label.slowdown),
        "culprit_right": culprits_named(sample, label, phases, True),
        "culprit_wrong": culprits_named(sample, label, phases, False), **features,
    }


def record(scenario: Scenario, watchers: list[Watcher], baseline_seconds: float,
           phase_seconds: float, tolerated_share: float) -> list[Row]:
    phases: list[Phase] = []
    with Stage(int(300 + 10 * phase_seconds)) as stage:
        BACKGROUNDS[zlib.crc32(scenario.name.encode()) % len(BACKGROUNDS)](stage)
        foreign_before = foreign_cpu_seconds()
        for _ in steps(scenario, stage):
            phases.append(hold(stage, phase_seconds if phases else baseline_seconds))
        foreign = foreign_cpu_seconds() - foreign_before
    if foreign > tolerated_share * (phases[-1].end - phases[0].start):
        raise RuntimeError(f"other processes used {foreign:.1f} s of CPU time")
    rows = []
    for watcher in watchers:
        for sample in watcher.take():
            end = sample["time"]
            start = end - sample["features"]["sample_length"]
            if start >= phases[0].start and end <= phases[-1].end:
                rows.append(to_row(f"{scenario.name}@{watcher.interval}", sample,
                                   label_row(phases, stage.victims, start, end), phases))
    return rows
