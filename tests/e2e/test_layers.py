"""Includes run one way (docs/architecture.md)."""
import re

import pytest

from tools.lab.rig.sandbox import ROOT

RESOURCES = sorted(path.name for path in (ROOT / "agent/resources").iterdir())
BELOW_CORE = ["bpf", "util", "model"]
BELOW_HISTORY = [*BELOW_CORE, "agent/core", "agent/runtime"]
MAY_INCLUDE = {
    "vmlinux": [],
    "bpf": ["vmlinux"],
    "util": [],
    "model": ["util"],
    "agent/runtime": ["util"],
    "agent/core": BELOW_CORE,
    **{f"agent/resources/{name}": [*BELOW_CORE, "agent/core"] for name in RESOURCES},
    "agent/history": BELOW_HISTORY,
    "agent/slo": [*BELOW_HISTORY, "agent/history"],
    "agent/daemon": [*BELOW_HISTORY, "agent/history", "agent/slo"],
}
INCLUDE = re.compile(r'^#include "(\w+/.*)"', re.MULTILINE)
DECLARED = re.compile(r"^(FEATURE|ACCOUNT|FAULT)\((\w+)", re.MULTILINE)


def sources(folder):
    return {path.relative_to(ROOT).as_posix(): path.read_text()
            for path in (ROOT / folder).rglob("*.[ch]")}


def within(path, folders):
    return path.startswith(tuple(f"{folder}/" for folder in folders))


def names_of(resource):
    text = (ROOT / "agent/resources" / resource / "names.def").read_text()
    return {f"{kind}_{name}" for kind, name in DECLARED.findall(text)} | {f"RESOURCE_{resource}"}


def test_every_source_of_the_agent_is_in_a_layer():
    assert [path for path in sources("agent") if not within(path, MAY_INCLUDE)] == []


@pytest.mark.parametrize("layer", MAY_INCLUDE)
def test_a_layer_includes_only_those_below_it(layer):
    assert [(path, included) for path, text in sources(layer).items()
            for included in INCLUDE.findall(text)
            if not within(included, [layer, *MAY_INCLUDE[layer]])] == []


@pytest.mark.parametrize("layer", ["agent/core", "agent/history", "agent/daemon",
                                   *(f"agent/resources/{name}" for name in RESOURCES)])
def test_only_a_resource_itself_uses_its_names(layer):
    foreign = set().union(*(names_of(name) for name in RESOURCES if not layer.endswith(name)))
    assert [(path, name) for path, text in sources(layer).items()
            for name in foreign.intersection(re.findall(r"\w+", text))] == []
