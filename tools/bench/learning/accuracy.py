"""stalldx beside other learners, on the folds that stalldx dealt."""
import os
import time
from typing import Any, Callable

import numpy
from sklearn import ensemble, metrics, tree
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBClassifier

from tools.bench.learning.tables import Table, Task, evaluate, read

THREADS = len(os.sched_getaffinity(0))
# Each peer, and whether its rows are weighted so that every class counts alike.
PEERS: dict[str, tuple[Callable[[], Any], bool]] = {
    "XGBoost defaults": (lambda: XGBClassifier(tree_method="hist", n_jobs=THREADS), False),
    "XGBoost tuned": (lambda: XGBClassifier(tree_method="hist", n_jobs=THREADS, max_depth=4,
                                            learning_rate=0.15, colsample_bytree=0.3), True),
    "random forest": (lambda: ensemble.RandomForestClassifier(n_jobs=THREADS, random_state=0),
                      False),
    "decision tree": (lambda: tree.DecisionTreeClassifier(random_state=0), False),
    "AdaBoost": (lambda: ensemble.AdaBoostClassifier(random_state=0), False),
}


def folds_of(report: dict[str, Any], table: Table) -> Any:
    return numpy.array([report["fold_of_group"][run] for run in table.runs])


def out_of_fold(peer: str, values: Any, targets: Any, folds: Any) -> Any:
    make, weighted = PEERS[peer]
    predicted = numpy.empty_like(targets)
    for fold in numpy.unique(folds):
        training = folds != fold
        weights = compute_sample_weight("balanced", targets[training]) if weighted else None
        model = make().fit(values[training], targets[training], sample_weight=weights)
        predicted[~training] = model.predict(values[~training])
    return predicted


def print_row(name: str, figures: list[float], seconds: float) -> None:
    print(f"  {name:28}{''.join(f'{figure:12.4f}' for figure in figures)}{seconds:10.1f} s",
          flush=True)


def print_heading(title: str, columns: list[str]) -> None:
    print(f"\n{title:30}{''.join(f'{column:>12}' for column in columns)}{'five folds':>12}")


def compare_classes(stalldx: str, task: Task) -> None:
    table, ours = read(task), evaluate(stalldx, task)
    targets = numpy.unique(table.labels, return_inverse=True)[1]
    print_heading(task.name, ["macro-F1", "balanced"])
    print_row("stalldx", [ours["macro_f1"], ours["balanced_accuracy"]], ours["seconds"])
    for peer in PEERS:
        start = time.perf_counter()
        predicted = out_of_fold(peer, table.values, targets, folds_of(ours, table))
        print_row(peer, [metrics.f1_score(targets, predicted, average="macro"),
                         metrics.balanced_accuracy_score(targets, predicted)],
                  time.perf_counter() - start)


def compare_faults(stalldx: str, task: Task, peers: list[str]) -> None:
    """Each fault's balanced accuracy, where rows may have several: a peer learns each alone."""
    table, ours = read(task), evaluate(stalldx, task)
    faults = sorted(set(ours["labels"]) - {"normal"})
    print_heading(task.name, faults)
    print_row("stalldx", [ours["labels"][fault]["balanced_accuracy"] for fault in faults],
              ours["seconds"])
    for peer in peers:
        start, figures = time.perf_counter(), []
        for fault in faults:
            targets = numpy.array([int(fault in label.split("+")) for label in table.labels])
            predicted = out_of_fold(peer, table.values, targets, folds_of(ours, table))
            figures.append(metrics.balanced_accuracy_score(targets, predicted))
        print_row(peer, figures, time.perf_counter() - start)


def compare_preset(stalldx: str, task: Task) -> None:
    measures = {"accuracy": "accuracy", "balanced": "balanced_accuracy", "macro-F1": "macro_f1",
                "precision": "average_precision", "F2": "average_f2"}
    print_heading(f"{task.name}, published preset", list(measures))
    for name, balance in (("with balancing", "yes"), ("without", "no")):
        report = evaluate(stalldx, task, "preset", "published", "balance", balance)
        print_row(name, [report[key] for key in measures.values()], report["seconds"])
