"""Corpus rows beside what the product says of them."""
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.lab.corpus import CORPUS, read_table
from tools.lab.labels import EVERY_FAULT
from tools.lab.recorder import Row
from tools.lab.rig.sandbox import STALLDX, run

FAULTS = ["cpu_load", "runqueue", "cpu_throttle", "page_in", "page_out", "cache_read",
          "cache_write", "cache_thrash", "disk_full", "disk_read", "disk_write", "io_throttle",
          "net_in", "net_out", "net_loss"]
# No model replaces a rule, so a rule has no rivals.
LEARNED_FAULTS = [fault for fault in FAULTS if fault != "disk_full"]


def names(cell: str) -> frozenset[str]:
    return frozenset(cell.split("+")) - {"", "normal"}


@dataclass(frozen=True)
class Case:
    row: Row
    truth: frozenset[str]
    left_out: frozenset[str]

    @property
    def settled(self) -> bool:
        return EVERY_FAULT not in self.left_out

    def judges(self, fault: str) -> bool:
        return self.settled and fault not in self.left_out

    def value(self, feature: str) -> float:
        return float(self.row.get(feature) or "nan")


def files(part: str) -> list[Path]:
    return sorted((CORPUS / part).glob("*.csv.gz"))


def read_cases(paths: Iterable[Path]) -> list[Case]:
    return [Case(row, names(row["label"]), names(row["unjudged"]) | names(row["borderline"]))
            for path in paths for row in read_table(path)]


def replay(paths: Iterable[Path], *options: str | Path) -> list[dict[str, Any]]:
    verdicts = []
    for path in paths:
        for line in run(STALLDX, "-j", "replay", "file", path, *options).splitlines():
            verdicts.append(json.loads(line))
            del verdicts[-1]["features"]
    return verdicts


def fault_sets(verdicts: list[dict[str, Any]]) -> list[frozenset[str]]:
    return [frozenset(fault["name"] for fault in verdict["faults"]) for verdict in verdicts]
