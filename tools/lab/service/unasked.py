"""Scores nginx's automatic objective against the latencies that the load generator saw."""
import bisect
import json
import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.lab.service.agent import stalldx
from tools.lab.service.record import THRESHOLD_FACTOR


@dataclass(frozen=True)
class Interval:
    end: float
    slow: bool  # for the users
    flagged: bool
    predicted: bool | None  # by the TAN, from host metrics alone


def mean_latency(latencies: list[list[float]], start: float, end: float) -> float | None:
    chosen = latencies[bisect.bisect(latencies, [start]):bisect.bisect(latencies, [end])]
    return statistics.fmean(ms for _, ms in chosen) if chosen else None


def join(state: Path, users: Any, threshold: float) -> list[Interval]:
    """An interval in which no user got an answer is slow."""
    objective, intervals = users["objective"], []
    for each in stalldx("slo", "history", objective["name"], "state", state, "since", "3650d"):
        end, probability = each["time"], each["probability"]
        latency = mean_latency(users["latencies"], end - objective["interval_s"], end)
        intervals.append(Interval(end, latency is None or latency > threshold,
                                  each["state"] == "violating",
                                  None if probability is None else probability > 0.5))
    return intervals


def score(pairs: list[tuple[bool, bool]]) -> str:
    """Of what was so and what was said."""
    found, alarms = ([said for slow, said in pairs if slow == state] for state in (True, False))
    if not found or not alarms:
        return f"{'-':>36}"
    detection, false_alarm = statistics.fmean(found), statistics.fmean(alarms)
    return f"{(detection + 1 - false_alarm) / 2:12.3f}{detection:12.3f}{false_alarm:12.3f}"


def report_unasked(directory: Path) -> None:
    if not (directory / "users.json").exists():
        return
    users = json.loads((directory / "users.json").read_text())
    spans = users["spans"]
    threshold = THRESHOLD_FACTOR * (mean_latency(users["latencies"], *spans.pop("steady")) or 0)
    intervals = join(directory / "UNASKED", users, threshold)
    spans["all"] = min(spans.values())[0], max(spans.values())[1]
    print(f"An interval is slow if its users' mean latency is over {threshold:.1f} ms")
    print(f"{'':30}{'the objective':>36}{'its TAN, once it speaks':>48}")
    figures = f"{'accuracy':>12}{'detection':>12}{'false alarm':>12}"
    print(f"{'':6}{'intervals':>12}{'slow':>12}{figures}{'intervals':>12}{figures}")
    for name, (start, end) in spans.items():
        own = [each for each in intervals if start < each.end <= end]
        predicted = [(each.slow, each.predicted) for each in own if each.predicted is not None]
        print(f"{name:6}{len(own):12}{sum(each.slow for each in own):12}"
              f"{score([(each.slow, each.flagged) for each in own])}"
              f"{len(predicted):12}{score(predicted)}")
