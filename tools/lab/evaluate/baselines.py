"""The thresholds that the model must beat."""
import math
from dataclasses import dataclass

from tools.lab.evaluate.measures import Predictions, Score
from tools.lab.evaluate.rows import FAULTS, Case


@dataclass(frozen=True)
class Rule:
    feature: str
    above: float


# A veth has no line rate, so a NIC is as busy as its send queue.
USUAL_RULES = {
    "cpu_load": Rule("cpu_busy", 0.9), "runqueue": Rule("runq_wait_p99", 5),
    "page_in": Rule("swap_out", 10), "page_out": Rule("swap_out", 10),
    "disk_full": Rule("fs_space_used", 0.9), "disk_read": Rule("disk_busy", 0.9),
    "disk_write": Rule("disk_busy", 0.9), "net_out": Rule("net_queue_busy", 0.9),
}


def apply(rules: dict[str, Rule], cases: list[Case]) -> Predictions:
    return [frozenset(fault for fault, rule in rules.items()
                      if case.value(rule.feature) > rule.above) for case in cases]


def best_thresholds(training: list[Case]) -> dict[str, Rule]:
    """For each fault, the one feature and threshold with the best F1."""
    columns = list(training[0].row)
    cases = [case for case in training if case.settled]
    support = {fault: sum(fault in case.truth for case in cases) for fault in FAULTS}
    best: dict[str, tuple[float, Rule]] = {}
    for feature in columns[columns.index("sample_length"):]:
        ranked = sorted(((value, case) for case in cases
                         if not math.isnan(value := case.value(feature))),
                        key=lambda pair: -pair[0])
        for fault in FAULTS:
            hits = false_alarms = 0
            for (value, case), (lower, _) in zip(ranked, ranked[1:]):
                if fault in case.truth:
                    hits += 1
                elif fault not in case.left_out:
                    false_alarms += 1
                if hits and lower < value:
                    f1 = Score(hits, false_alarms, support[fault] - hits).f1
                    if fault not in best or f1 > best[fault][0]:
                        best[fault] = f1, Rule(feature, (value + lower) / 2)
    return {fault: rule for fault, (_, rule) in best.items()}
