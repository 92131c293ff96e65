from collections import Counter

import pytest

from tools.lab.catalogue import select
from tools.lab.corpus import read_table
from tools.lab.evaluate.rows import FAULTS, files
from tools.lab.labels import label_row
from tools.lab.performance import Phase
from tools.lab.stage import Expectation


class SlowedVictim:
    def __init__(self, factor):
        self.factor = factor

    def latency(self, start, end):
        return self.factor if start >= 10 else 1


def label(factor, start):
    victim = SlowedVictim(factor)
    phases = [Phase(0, 10, {}, frozenset()),
              Phase(10, 20, {"runqueue": Expectation(victim, "")}, frozenset(["cpu_load"]))]
    return label_row(phases, [victim], start, start + 1)


@pytest.mark.parametrize("factor, faults, borderline, slow", [
    (1.1, set(), set(), False), (1.3, set(), {"runqueue"}, None), (2, {"runqueue"}, set(), True)])
def test_the_victim_decides(factor, faults, borderline, slow):
    row = label(factor, 12)
    assert (row.faults, row.borderline, row.victim_slow) == (faults, borderline, slow)
    assert row.unjudged == {"cpu_load"}


def test_the_baseline_is_healthy_and_the_change_is_left_out():
    assert not label(2, 5).faults and not label(2, 5).unjudged
    assert label(2, 9.5).unjudged == label(2, 10.2).unjudged == {"all"}


def test_each_fault_has_three_ways_to_train_on_and_one_set_aside():
    ways = Counter((scenario.fault, scenario.set_aside) for scenario in select())
    assert all(ways[fault, False] >= 3 and ways[fault, True] >= 1 for fault in FAULTS)


def test_nothing_set_aside_is_trained_on():
    trained = {row["run"].partition("@")[0] for path in files("train") for row in read_table(path)}
    assert trained <= {scenario.name for scenario in select() if not scenario.set_aside}
