"""The corpus: for each machine, one gzipped table to train on and one that is set aside."""
import csv
import gzip
import io
from operator import itemgetter
from pathlib import Path

from tools.lab.recorder import Row
from tools.lab.rig.sandbox import ROOT

CORPUS = ROOT / "model" / "corpus"


def read_table(path: Path) -> list[Row]:
    with gzip.open(path, "rt", newline="") as file:
        return list(csv.DictReader(file))


def replace_runs(path: Path, rows: list[Row]) -> None:
    """Keeps the file's other runs, so that one scenario can be recorded again by itself."""
    runs = {row["run"] for row in rows}
    kept = [row for row in read_table(path) if row["run"] not in runs] if path.exists() else []
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), extrasaction="ignore", lineterminator="\n")
    writer.writeheader()
    writer.writerows(sorted(kept + rows, key=itemgetter("run")))
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(".new")
    draft.write_bytes(gzip.compress(text.getvalue().encode(), mtime=0))
    draft.replace(path)
