"""The public tables, read for the peers, and stalldx run on them."""
import csv
import gzip
import json
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy


@dataclass(frozen=True)
class Task:
    name: str
    path: Path
    ignored: tuple[str, ...] = ()
    window: int = 0

    def words(self) -> list[str]:
        words = ["data", str(self.path), "kind", "gbdt", "label", "label", "group", "run"]
        if self.ignored:
            words += ["ignore", ",".join(self.ignored)]
        if self.window:
            words += ["window", str(self.window)]
        return words


@dataclass
class Table:
    values: Any
    labels: list[str]
    runs: list[str]


def with_windows(values: Any, runs: list[str], window: int) -> Any:
    """Add each column's trailing mean and deviation within its run, as `window N` does."""
    means, deviations = numpy.empty_like(values), numpy.empty_like(values)
    groups = numpy.array(runs)
    for run in set(runs):
        rows = numpy.flatnonzero(groups == run)
        padded = numpy.vstack([numpy.full((window - 1, values.shape[1]), numpy.nan), values[rows]])
        recent = numpy.lib.stride_tricks.sliding_window_view(padded, window, axis=0)
        means[rows], deviations[rows] = numpy.nanmean(recent, axis=2), numpy.nanstd(recent, axis=2)
    return numpy.hstack([values, means, deviations])


def read(task: Task) -> Table:
    with gzip.open(task.path, "rt", newline="") as file:
        reader = csv.reader(file)
        header = next(reader)
        label, run = header.index("label"), header.index("run")
        kept = [i for i, name in enumerate(header)
                if name not in ("label", "run", "time", *task.ignored)]
        rows = [(row[label], row[run], numpy.array([row[i] or "nan" for i in kept], dtype=float))
                for row in reader]
    values, runs = numpy.vstack([row[2] for row in rows]), [row[1] for row in rows]
    if task.window:
        values = with_windows(values, runs, task.window)
    return Table(values.astype(numpy.float32), [row[0] for row in rows], runs)


def evaluate(stalldx: str, task: Task, *settings: str) -> dict[str, Any]:
    """`model eval` over five folds. Its `seconds` are the whole command's, reading included."""
    start = time.perf_counter()
    output = subprocess.check_output([stalldx, "-j", "model", "eval", *task.words(), "folds", "5",
                                      *settings])
    report: dict[str, Any] = json.loads(output)
    report["seconds"] = time.perf_counter() - start
    return report
