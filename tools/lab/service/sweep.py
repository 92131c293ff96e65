"""The published test procedure: a TAN at each of 31 thresholds, and the same three ahead."""
import csv
import gzip
import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from tools.lab.rig.sandbox import Word
from tools.lab.service.agent import stalldx

RESPONSE_TIME = "slo_web_ms"
COLUMNS = ["metrics", "accuracy", "false alarm", "detection", "CPU only", "fixed model",
           "forecast", "same as now"]
# Cohen et al., OSDI 2004.
PUBLISHED: dict[str, list[float | None]] = {
    "RAMP": [3, 0.94, 0.064, 0.93, 0.90, 0.84, 0.918, None],
    "STEP": [8, 0.927, 0.066, 0.919, 0.56, 0.899, 0.80, None],
    "BUGGY": [4, 0.873, 0.169, 0.916, 0.634, 0.864, 0.797, None],
}


def intervals(recording: Path) -> Iterator[dict[str, Word]]:
    """Each interval's response time, and the mean and variance of every measured feature."""
    samples = []
    with gzip.open(recording, "rt") as file:
        for sample in csv.DictReader(file):
            samples.append(sample)
            if not sample["slo_web_interval_s"]:
                continue
            row: dict[str, Word] = {name: sample[name] for name in ("time", RESPONSE_TIME)}
            for name in sample:
                if f"{name}_var" in sample and name != "sample_length":
                    values = [float(each[name]) for each in samples if each[name]]
                    row[name] = statistics.fmean(values) if values else ""
                    row[f"{name}_var"] = statistics.pvariance(values) if values else ""
            samples = []
            yield row


def write_intervals(recording: Path) -> Path:
    rows = list(intervals(recording))
    path = recording.with_name(recording.name.replace(".csv.gz", "-intervals.csv"))
    with path.open("w") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


def sweep(table: Path, split: str, *more: Word) -> Any:
    return stalldx("model", "eval", "data", table, "kind", "tan", "slo", f"{RESPONSE_TIME} > p60",
                   "sweep", "60-90", "baseline", "cpu_busy_worst", "split", split, "folds", 10,
                   *more)


def print_row(name: str, source: str, figures: list[float | None]) -> None:
    cells = ["-" if figure is None else f"{figure:.3f}" if number else f"{figure:.2g}"
             for number, figure in enumerate(figures)]
    print(f"{name:6}{source:12}" + "".join(f"{cell:>12}" for cell in cells), flush=True)


def report_sweep(name: str, table: Path) -> None:
    print_row(name, "published", PUBLISHED[name])
    for split in "random", "interleaved":
        present = sweep(table, split)
        now, ahead = present["sweep_mean"], sweep(table, split, "ahead", 3)["sweep_mean"]
        keys = "metric_count balanced_accuracy false_alarm detection single_metric fixed".split()
        print_row("", split, [*(now[key] for key in keys), ahead["balanced_accuracy"],
                              ahead["same_as_now"]])
    print(f"{'':6}most picked: " + ", ".join(f"{each['metric']} ({each['count']})"
                                             for each in present["picked"][:4]))


def report_sweeps(directory: Path) -> None:
    recorded = [name for name in PUBLISHED if (directory / f"{name}.csv.gz").exists()]
    if recorded:
        print("Balanced accuracy, mean over the 60th to 90th percentile thresholds, 10 folds")
        print(f"{'':18}" + "".join(f"{column:>12}" for column in COLUMNS))
    for name in recorded:
        report_sweep(name, write_intervals(directory / f"{name}.csv.gz"))
