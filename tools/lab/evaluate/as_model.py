"""Thresholds written as a model file, so that the product judges them as it judges its trees."""
import json
import tempfile
from pathlib import Path

from tools.lab.evaluate.measures import Predictions
from tools.lab.evaluate.rows import fault_sets, replay
from tools.lab.evaluate.two_thresholds import Cut, Pair

CERTAIN = 10.0  # log odds
FLOAT_STEP = 2 ** -22
YES, NO = 2, 3  # the leaves' places in a tree, after its two splits


def nodes_of(pair: Pair, inputs: list[str]) -> list[object]:
    def split(cut: Cut, holds: int, fails: int) -> list[object]:
        below, above = (fails, holds) if cut.sign > 0 else (holds, fails)
        # The scorer counts a value at the bound as above it, so step past the bound.
        bound = cut.bound + abs(cut.bound) * FLOAT_STEP * (cut.sign > 0)
        return [inputs.index(cut.feature), bound, cut.sign > 0, below, above, 0, 1]

    # A leaf has one parent, so the first split gets one of its own, at the end.
    both = pair.join == "and"
    return [split(pair.first, 1, 4) if both else split(pair.first, 4, 1),
            split(pair.second, YES, NO), CERTAIN, -CERTAIN, -CERTAIN if both else CERTAIN]


def replay_pairs(pairs: dict[str, Pair], paths: list[Path]) -> Predictions:
    inputs = sorted({cut.feature for pair in pairs.values() for cut in (pair.first, pair.second)})
    trees = [{"output": head, "nodes": nodes_of(pair, inputs)}
             for head, pair in enumerate(pairs.values())]
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        model.write_text(json.dumps({"format": "stalldx-model", "version": 1, "gbdt": {
            "link": "logistic", "inputs": inputs, "heads": list(pairs), "voters": 1,
            "bases": [0] * len(pairs), "trees": trees}}))
        return fault_sets(replay(paths, "model", model))
