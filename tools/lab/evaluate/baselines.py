"""Rivals of one threshold for each fault."""
import math

from tools.lab.evaluate.measures import Score
from tools.lab.evaluate.rows import LEARNED_FAULTS, Case
from tools.lab.evaluate.two_thresholds import Cut, Pair


def above(feature: str, bound: float) -> Pair:
    return Pair.alone(Cut(feature, 1, bound))


# A veth has no line rate, so a NIC is as busy as its send queue.
USUAL_RULES = {
    "cpu_load": above("cpu_busy", 0.9), "runqueue": above("runq_wait_p99", 5),
    "page_in": above("swap_out", 10), "page_out": above("swap_out", 10),
    "disk_read": above("disk_busy", 0.9), "disk_write": above("disk_busy", 0.9),
    "net_out": above("net_queue_busy", 0.9),
}


def best_thresholds(training: list[Case]) -> dict[str, Pair]:
    """For each fault, the one feature and threshold with the best F1."""
    columns = list(training[0].row)
    cases = [case for case in training if case.settled]
    support = {fault: sum(fault in case.truth for case in cases) for fault in LEARNED_FAULTS}
    best: dict[str, tuple[float, Pair]] = {}
    for feature in columns[columns.index("sample_length"):]:
        ranked = sorted(((value, case) for case in cases
                         if not math.isnan(value := case.value(feature))),
                        key=lambda pair: -pair[0])
        for fault in LEARNED_FAULTS:
            hits = false_alarms = 0
            for (value, case), (lower, _) in zip(ranked, ranked[1:]):
                if fault in case.truth:
                    hits += 1
                elif fault not in case.left_out:
                    false_alarms += 1
                if hits and lower < value:
                    f1 = Score(hits, false_alarms, support[fault] - hits).f1
                    if fault not in best or f1 > best[fault][0]:
                        best[fault] = f1, above(feature, (value + lower) / 2)
    return {fault: rule for fault, (_, rule) in best.items()}
