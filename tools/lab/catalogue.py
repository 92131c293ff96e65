"""Every scenario under scenarios/."""
import importlib
from fnmatch import fnmatchcase
from pathlib import Path

from tools.lab.stage import SCENARIOS, Scenario


def select(*patterns: str) -> list[Scenario]:
    """By name, such as runqueue/pinned_spinners, by shell pattern, or by fault."""
    modules = [path.stem for path in Path(__file__).with_name("scenarios").glob("*.py")]
    for module in sorted(modules, key=lambda name: (name == "combinations", name)):
        importlib.import_module(f"tools.lab.scenarios.{module}")
    return [scenario for name, scenario in SCENARIOS.items() if not patterns or any(
        pattern == scenario.fault or fnmatchcase(name, pattern) for pattern in patterns)]
