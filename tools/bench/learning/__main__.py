"""Benchmark the boosted trees on public data: python3 -m tools.bench.learning STALLDX DATA."""
import argparse
from pathlib import Path
from typing import Callable

from tools.bench.learning import accuracy, cost
from tools.bench.learning.tables import Task

# hpas-peers adds every peer to the HPAS comparison, and takes far longer than all the rest.
USUAL_PARTS = ["dbsherlock", "hpas", "preset", "speed", "growth"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stalldx")
    parser.add_argument("data", type=Path)
    parser.add_argument("parts", nargs="*", default=USUAL_PARTS)
    arguments = parser.parse_args()
    stalldx = arguments.stalldx
    sherlock = Task("DBSherlock", arguments.data / "dbsherlock.csv.gz",
                    ignored=("dbmsCumFlushedPages", "avg_latency"))
    hpas = Task("HPAS, window 10", arguments.data / "hpas-ldms.csv.gz", window=10)
    parts: dict[str, Callable[[], None]] = {
        "dbsherlock": lambda: accuracy.compare_classes(stalldx, sherlock),
        "hpas": lambda: accuracy.compare_faults(stalldx, hpas, ["XGBoost tuned"]),
        "hpas-peers": lambda: accuracy.compare_faults(stalldx, hpas, list(accuracy.PEERS)),
        "preset": lambda: accuracy.compare_preset(stalldx, sherlock),
        "speed": lambda: cost.compare_speed(stalldx, sherlock),
        "growth": lambda: cost.check_growth(stalldx, Task("HPAS", hpas.path)),
    }
    for task in (sherlock, hpas):
        if not task.path.is_file():
            parser.error(f"{task.path} is missing")
    for name in arguments.parts:
        if name not in parts:
            parser.error(f"the parts are {', '.join(parts)}, not {name}")
    for name in arguments.parts:
        parts[name]()


if __name__ == "__main__":
    main()
