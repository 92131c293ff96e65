"""Scores what the running agent said while the causes were injected."""
import json
from collections import defaultdict
from pathlib import Path
from typing import Any

from tools.lab.service.agent import stalldx
from tools.lab.service.causes import RESOURCES


def top_attribution(violations: list[Any]) -> tuple[str, str | None]:
    weights: dict[tuple[str, str], float] = defaultdict(float)
    for violation in violations:
        for each in violation["attributed"]:
            weights[each["feature"], each["resource"]] += each["weight"]
    if not weights or 2 * sum(each["explained"] is False for each in violations) > len(violations):
        return "no host metric", None
    return max(weights, key=weights.__getitem__)


def report_hogs(history: list[Any], spells: list[Any]) -> None:
    print("\nTop attributed metric, over every violation of one cause, learned one after another")
    for cause, resource in RESOURCES.items():
        violations = [each for each in history if each["state"] == "violating" and any(
            spell["cause"] == cause and spell["start"] < each["time"] <= spell["end"]
            for spell in spells)]
        metric, blamed = top_attribution(violations)
        agreeing = sum(top_attribution([each])[1] == resource and each["explained"] is not None
                       for each in violations)
        print(f"{cause:10}{metric:28}{blamed or '-':9}"
              f"{'right' if violations and blamed == resource else 'WRONG':7}"
              f"{agreeing} of {len(violations)} violations agree")


def report_adaptation(recording: Path) -> None:
    replay = stalldx("slo", "replay", "data", recording, "slo", "slo_web_violating > 0")
    if replay["balanced_accuracy"] is None:
        print("\nToo few violations to compare the adapting models with the first")
        return
    print(f"\nAs the cause changes: {replay['balanced_accuracy']:.3f} with the adapting models "
          f"({replay['models_induced']} induced), {replay['first_model_accuracy']:.3f} with the "
          f"first kept fixed, on {replay['scored']} intervals")


def overlap(incident: Any, spell: Any) -> float:
    return float(min(incident["last"], spell["end"]) - max(incident["start"], spell["start"]))


def cause_of(incident: Any, spells: list[Any]) -> str | None:
    spell = max(spells, key=lambda each: overlap(incident, each))
    return spell["cause"] if overlap(incident, spell) > 0 else None


def report_similarity(state: Path, spells: list[Any]) -> None:
    """A repeat counts as missed if it made no incident, or if no earlier one resembles it."""
    incidents = stalldx("incident", "list", "state", state)
    repeats = [spell for spell in spells if not spell["first"]]
    right = 0
    for spell in repeats:
        incident = max(incidents, key=lambda each: overlap(each, spell))
        earlier = [each for each in stalldx("incident", "similar", incident["id"], "state", state,
                                            "count", len(incidents))
                   if each["last"] < spell["start"]]
        found = cause_of(earlier[0], spells) if earlier and overlap(incident, spell) > 0 else None
        right += found == spell["cause"]
        if found != spell["cause"]:
            print(f"incident {incident['id']} ({spell['cause']}) was matched with {found}")
    print(f"The nearest earlier incident has the same cause for {right} of {len(repeats)} repeats")


def report_incidents(directory: Path) -> None:
    if not (directory / "HOGS.csv.gz").exists():
        return
    state, spells = directory / "HOGS", json.loads((directory / "spells.json").read_text())
    report_hogs(stalldx("slo", "history", "state", state, "since", "3650d"), spells)
    report_adaptation(directory / "HOGS.csv.gz")
    report_similarity(state, spells)
