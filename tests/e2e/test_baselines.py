"""The rivals in `make eval` are fitted in earnest, and judged as the trees are."""
import itertools

import pytest

from tools.lab.evaluate import as_model, two_thresholds
from tools.lab.evaluate.rows import Case
from tools.lab.evaluate.two_thresholds import Cut, Pair

GRID = list(itertools.product(range(10), repeat=2))
RULES = {
    "and": (lambda a, b: a > 3 and b > 6, {Cut("cpu_busy", 1, 3.5), Cut("disk_busy", 1, 6.5)}),
    "or": (lambda a, b: a > 7 or b < 2, {Cut("cpu_busy", 1, 7.5), Cut("disk_busy", -1, 1.5)}),
}


@pytest.mark.parametrize("join", RULES)
def test_a_rule_of_two_thresholds_is_found_and_replayed(tmp_path, join):
    holds, cuts = RULES[join]
    cases = [Case({"cpu_busy": str(a), "disk_busy": str(b), "swap_out": str(a * b % 3)},
                  frozenset(["runqueue"] * holds(a, b)), frozenset()) for a, b in GRID]
    pairs = two_thresholds.fit(cases, {"runqueue": ["swap_out", "cpu_busy", "disk_busy"]})
    pair = pairs["runqueue"]
    assert ({pair.first, pair.second}, pair.join) == (cuts, join)

    # Each row is a run of its own, so that no verdict depends on the row before.
    table = tmp_path / "grid.csv"
    table.write_text("run,cpu_busy,disk_busy\n" + "".join(f"r{a}{b},{a},{b}\n" for a, b in GRID))
    assert ["runqueue" in each for each in as_model.replay_pairs(pairs, [table])] == [
        holds(a, b) for a, b in GRID]


def test_a_rival_is_steadied_like_the_trees(tmp_path):
    table = tmp_path / "blip.csv"
    table.write_text("cpu_busy\n0\n1\n0\n0.9\n0.9\n1\n1\n")
    verdicts = as_model.replay_pairs({"cpu_load": Pair.alone(Cut("cpu_busy", 1, 0.9))}, [table])
    assert ["cpu_load" in each for each in verdicts] == [False] * 6 + [True]
