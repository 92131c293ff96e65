"""make eval: the stock model on the set-aside runs, as Markdown."""
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tools.lab.evaluate import as_model, baselines, measures, two_thresholds
from tools.lab.evaluate.measures import Predictions, share
from tools.lab.evaluate.rows import (FAULTS, LEARNED_FAULTS, Case, fault_sets, files, names,
                                     read_cases, replay)
from tools.lab.rig.sandbox import STALLDX, run

# The TAN watches stalls, and these two need not cause one.
FAULTS_WITHOUT_STALL = {"cpu_load", "disk_full"}


def print_table(header: list[str], rows: Iterable[Iterable[object]]) -> None:
    for row in [header, ["---"] * len(header), *rows]:
        print("|", " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell)
                              for cell in row), "|")
    print()


def raised_as_unknown(cases: list[Case], fault: str) -> float:
    """Among the rows in which the withheld fault is all there is to find."""
    with tempfile.TemporaryDirectory() as directory:
        model = Path(directory, "model.json")
        run(STALLDX.with_name("train-stock"), "-w", fault, model, *files("train"))
        predictions = fault_sets(replay(files("holdout"), "model", model))
    return share("unknown" in predicted for case, predicted in zip(cases, predictions)
                 if case.truth == {fault} and not predicted & case.left_out)


def false_alarms() -> list[object]:
    cases, verdicts = read_cases(files("soak")), replay(files("soak"))
    minutes = sum(case.value("sample_length") for case in cases) / 60
    serious = sum(any(fault["severity"] != "low" for fault in verdict["faults"])
                  for verdict in verdicts)
    return [f"false alarms in {minutes:.0f} minutes of healthy load", "none medium or high; 0.5%",
            f"{serious} medium or high; {share(bool(v['faults']) for v in verdicts):.2%}"]


def print_faults(cases: list[Case], rivals: list[Predictions], unknown: dict[str, float]) -> None:
    right = Counter(fault for case in cases for fault in names(case.row["culprit_right"]))
    wrong = Counter(fault for case in cases for fault in names(case.row["culprit_wrong"]))
    rows = []
    for fault in FAULTS:
        ours, *others = (measures.score(cases, each, fault) for each in rivals)
        rows.append([fault, ours.hits + ours.misses, ours.precision, ours.recall, ours.f1,
                     *(other.f1 if fault in LEARNED_FAULTS else "" for other in others),
                     share([True] * right[fault] + [False] * wrong[fault]),
                     unknown.get(fault, "")])
    print_table(["fault", "rows", "precision", "recall", "F1", "F1, two thresholds",
                 "F1, one threshold", "F1, usual rules", "first culprit", "unknown if withheld"],
                rows)


def print_confusion(cases: list[Case], predictions: Predictions) -> None:
    cells = measures.confusion(cases, predictions)
    classes = ["normal", *FAULTS]
    verdicts = [*classes, "unknown"]
    print_table(["label, then verdict", *map(str, range(len(classes))), "unknown"],
                ([f"{number} {truth}", *(cells[truth, said] or "" for said in verdicts)]
                 for number, truth in enumerate(classes)))


def main() -> None:
    training, cases = read_cases(files("train")), read_cases(files("holdout"))
    verdicts = replay(files("holdout"))
    ours = fault_sets(verdicts)
    pairs = two_thresholds.fit(training, two_thresholds.inputs_of_the_trees())
    two, one, rules = (as_model.replay_pairs(each, files("holdout")) for each in (
        pairs, baselines.best_thresholds(training), baselines.USUAL_RULES))
    stalling = [fault for fault in FAULTS if fault not in FAULTS_WITHOUT_STALL]
    with ThreadPoolExecutor(2) as pool:
        unknown = dict(zip(stalling, pool.map(lambda fault: raised_as_unknown(cases, fault),
                                              stalling)))
    stall = [(case.row["victim_slow"] == "1", verdict["stall"]["probability"] > 0.5)
             for case, verdict in zip(cases, verdicts) if case.row["victim_slow"]]

    for part, rows in ("Training", training), ("Set aside", cases):
        print(f"{part}: {len({case.row['run'] for case in rows})} recordings, {len(rows)} rows, of "
              f"which {sum(not case.settled for case in rows)} are settling and "
              f"{sum(bool(case.row['borderline']) for case in rows)} borderline.")
    print()
    print_table(["measure", "target", "measured"], [
        ["macro-F1", 0.95, measures.macro_f1(cases, ours)],
        ["macro-F1 of two thresholds per fault", "", measures.macro_f1(cases, two)],
        ["macro-F1 of one threshold per fault", "", measures.macro_f1(cases, one)],
        ["macro-F1 of the usual rules", "", measures.macro_f1(cases, rules)],
        ["lowest recall of a fault", 0.9,
         min(measures.score(cases, ours, fault).recall for fault in FAULTS)],
        ["exact set on combinations", 0.85, measures.exact_on_combinations(cases, ours)],
        ["stall, balanced accuracy", 0.92, measures.balanced_accuracy(stall)],
        ["unknown if withheld, mean over faults", 0.8, statistics.mean(unknown.values())],
        ["first culprit right", 0.9, share(
            column == "culprit_right" for case in cases
            for column in ("culprit_right", "culprit_wrong") for _ in names(case.row[column]))],
        ["samples from onset to verdict, median", 3,
         f"{statistics.median(measures.samples_to_verdict(cases, ours)):g}"],
        false_alarms(),
    ])
    print_faults(cases, [ours, two, one, rules], unknown)
    print_table(["fault", "two thresholds"], pairs.items())
    print_confusion(cases, ours)


if __name__ == "__main__":
    main()
