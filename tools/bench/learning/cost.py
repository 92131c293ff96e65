"""Training time beside XGBoost's, and how time and memory grow with the rows."""
import gzip
import statistics
import subprocess
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy
import xgboost

from tools.bench.learning.accuracy import THREADS, folds_of
from tools.bench.learning.tables import Task, evaluate, read

ROUNDS, RATE, REPEATS = 100, 0.15, 3


def spread(times: list[float]) -> str:
    return f"{statistics.median(times):5.2f} s ({min(times):.2f} to {max(times):.2f})"


def compare_speed(stalldx: str, task: Task) -> None:
    """Both train on every row and column of the same five folds, binning included."""
    table = read(task)
    classes, targets = numpy.unique(table.labels, return_inverse=True)
    print(f"\n{task.name}, training five folds, {ROUNDS} rounds, {THREADS} threads")
    for depth in (4, 6):
        settings = {"objective": "multi:softprob", "num_class": len(classes), "eta": RATE,
                    "max_depth": depth, "tree_method": "hist", "nthread": THREADS}
        ours, theirs = [], []
        for _ in range(REPEATS):
            report = evaluate(stalldx, task, "rounds", str(ROUNDS), "depth", str(depth),
                              "rate", str(RATE), "subsample", "1", "colsample", "1",
                              "class-weight", "0", "l2", "1", "min-weight", "1")
            ours.append(report["train_seconds"])
            folds = folds_of(report, table)
            matrices = [xgboost.DMatrix(table.values[folds != fold], targets[folds != fold])
                        for fold in numpy.unique(folds)]
            start = time.perf_counter()
            for matrix in matrices:
                xgboost.train(settings, matrix, ROUNDS)
            theirs.append(time.perf_counter() - start)
        print(f"  depth {depth}  stalldx {spread(ours)}  XGBoost hist {spread(theirs)}  "
              f"ratio {statistics.median(ours) / statistics.median(theirs):.2f}", flush=True)


def measure_training(stalldx: str, task: Task, folder: Path) -> tuple[float, float]:
    """The seconds and peak megabytes of a whole `model train`."""
    # A child of this process would start with its peak memory; a child of time(1) does not.
    usage = folder / "usage"
    subprocess.run(["time", "-f", "%e %M", "-o", str(usage), stalldx, "model", "train",
                    *task.words(), "out", str(folder / "model.json")],
                   check=True, stdout=subprocess.DEVNULL)
    seconds, kibibytes = map(float, usage.read_text().split())
    return seconds, kibibytes / 1024


def check_growth(stalldx: str, task: Task) -> None:
    """Every tenth row of a table against all of it."""
    with gzip.open(task.path, "rb") as file:
        header, *rows = file.readlines()
    print(f"\n{task.name}, `model train` on ten times the rows")
    figures = []
    with tempfile.TemporaryDirectory() as name:
        part = replace(task, path=Path(name) / "rows.csv")
        for kept in (rows[::10], rows):
            part.path.write_bytes(header + b"".join(kept))
            seconds, megabytes = sorted(measure_training(stalldx, part, Path(name))
                                        for _ in range(REPEATS))[REPEATS // 2]
            figures.append((seconds, megabytes))
            print(f"  {len(kept):6} rows  {seconds:5.2f} s  {megabytes:5.0f} MiB")
    small, large = figures
    print(f"  {large[0] / small[0]:.1f} times the time, {large[1] / small[1]:.1f} times the memory")
