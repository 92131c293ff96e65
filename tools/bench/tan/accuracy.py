"""The TAN's balanced accuracy on the public tables: accuracy.py STALLDX DATA_FOLDER."""
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

# The table, the violating condition, further keywords, and the target.
TASKS: list[tuple[str, str, list[str], float]] = [
    ("kth-vod.csv.gz", "video_fps < 18", [], 0.92),
    ("dbsherlock.csv.gz", "avg_latency > 10 or avg_latency == 0",
     ["ignore", "dbmsCumFlushedPages"], 0.93),
]
VARIANTS = [
    ("tan, never on logs", ["kind", "tan", "transform", "none"]),
    ("tan, one metric", ["kind", "tan", "metrics", "1"]),
    ("tan, random folds", ["kind", "tan", "split", "random"]),
    ("gbdt", ["kind", "gbdt"]),
]


def evaluate(command: list[str], words: list[str]) -> Any:
    output = subprocess.run(command + words, stdout=subprocess.PIPE, text=True).stdout
    result = json.loads(output)
    if "error" in result:
        sys.exit(result["error"])
    return result


def show(name: str, result: Any, remark: str = "") -> None:
    print(f"  {name:20}{result['balanced_accuracy']:.4f}  {remark}".rstrip())


def main(stalldx: str, folder: str) -> None:
    for table, slo, extra, target in TASKS:
        command = [stalldx, "-j", "model", "eval", "data", str(Path(folder) / table),
                   "slo", slo, "group", "run", *extra]
        print(f"{table}, '{slo}', five folds by run")
        tan = evaluate(command, ["kind", "tan"])
        verdict = "met" if tan["balanced_accuracy"] >= target else "MISSED"
        show("tan", tan, f"target {target} {verdict}; {len(tan['metrics'])} metrics")
        for name, words in VARIANTS:
            show(name, evaluate(command, words))
        forecast = evaluate(command, ["kind", "tan", "ahead", "3"])
        show("tan, 3 rows ahead", forecast, f"the same as now {forecast['same_as_now']:.4f}")


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    main(sys.argv[1], sys.argv[2])
