"""No compiled object has a map that evicts by itself (bpf/lib/aging.h says why)."""
import json
from pathlib import Path

import pytest

from tools.lab.rig.sandbox import ROOT, STALLDX, run

SOURCES = sorted(path.relative_to(ROOT) for path in (ROOT / "bpf").glob("*.bpf.c"))
LRU_TYPES = {9, 10}  # BPF_MAP_TYPE_LRU_HASH and BPF_MAP_TYPE_LRU_PERCPU_HASH


def map_types(path):
    """libbpf writes each number of a map's definition as a pointer to an array of that length."""
    dump = run(run(ROOT / "tools/setup/find-bpftool.sh"), "-j", "btf", "dump", "file", path)
    types = {each["id"]: each for each in json.loads(dump)["types"]}
    section, = (each for each in types.values() if each["name"] == ".maps")
    variables = [types[each["type_id"]] for each in section["vars"]]
    return {variable["name"]: types[types[member["type_id"]]["type_id"]]["nr_elems"]
            for variable in variables for member in types[variable["type_id"]]["members"]
            if member["name"] == "type"}


@pytest.mark.parametrize("source", SOURCES, ids=str)
def test_no_map_is_one_of_the_kernels_lru_maps(source):
    path = STALLDX.parent / Path(source).with_suffix(".o")
    if not path.exists():
        pytest.skip(f"{path} is not built; make test builds it")
    types = map_types(path)
    assert types
    assert [name for name in types if types[name] in LRU_TYPES] == []
