"""Write what the scoring benchmark needs into a folder: a model, rows, and the model as if/else."""
import json
import sys
from pathlib import Path
from typing import Any

import numpy
import xgboost

CLASSES, ROUNDS, DEPTH, INPUTS = 11, 100, 4, 92
TRAINING_ROWS, SCORED_ROWS = 10000, 1024


def made_up_rows() -> tuple[Any, Any]:
    """Heavy-tailed and overlapping, so that trees stay full: the costly case for every scorer."""
    random = numpy.random.default_rng(1)
    labels = random.integers(CLASSES, size=TRAINING_ROWS)
    centres = random.normal(scale=0.3, size=(CLASSES, INPUTS))
    rows = numpy.exp(centres[labels] + random.normal(size=(TRAINING_ROWS, INPUTS)))
    rows[random.random(rows.shape) < 0.01] = numpy.nan
    return rows.astype(numpy.float32), labels


def branches(tree: dict[str, Any], node: int, output: int) -> str:
    number = f"{tree['split_conditions'][node]:.9e}F"
    if tree["left_children"][node] < 0:
        return f"odds[{output}] += {number};\n"
    value = f"row[{tree['split_indices'][node]}]"
    test = f"!({value} >= {number})" if tree["default_left"][node] else f"{value} < {number}"
    left, right = (branches(tree, tree[side][node], output)
                   for side in ("left_children", "right_children"))
    return f"if ({test}) {{\n{left}}} else {{\n{right}}}\n"


def main(folder: Path) -> None:
    rows, labels = made_up_rows()
    settings = {"objective": "multi:softprob", "num_class": CLASSES, "max_depth": DEPTH,
                "eta": 0.15, "tree_method": "hist"}
    booster = xgboost.train(settings, xgboost.DMatrix(rows, labels), ROUNDS)
    booster.save_model(folder / "xgboost.json")
    rows[:SCORED_ROWS].tofile(folder / "rows.bin")
    saved = json.loads((folder / "xgboost.json").read_text())
    model = saved["learner"]["gradient_booster"]["model"]
    body = "".join(branches(tree, 0, output)
                   for tree, output in zip(model["trees"], model["tree_info"]))
    (folder / "if_else.c").write_text(
        f"void if_else_odds(const float *restrict row, float *restrict odds)\n{{\n{body}}}\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
