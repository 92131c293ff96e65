"""Past a limit, each reader refuses with the limit's name, and within 256 MB of address space."""
import gzip
import json
import resource
import subprocess
from pathlib import Path

import pytest

MIB = 1 << 20
HEAD = b'{"format":"stalldx-model","version":1,'
GBDT = HEAD + b'"gbdt":{"link":"logistic","inputs":["x"],"heads":["y"],"voters":1,"bases":[0],'
STUMP = b'{"output":0,"nodes":[[0,1,true,1,2,0,1],0.25,-0.25]},'
XGBOOST = b'{"learner":{"gradient_booster":{"model":{"trees":['
SADF = "# hostname;interval;timestamp;DEV;tps\n"


def packed(start, repeated, mebibytes):
    """Members of a gzip file follow one another, so a vast one is quick to make."""
    return gzip.compress(start) + gzip.compress(repeated * (MIB // len(repeated))) * mebibytes


def sparse_sadf(times, devices):
    rows = (f"h;1;{1700000000 + i};d{i % devices};1\n" for i in range(times))
    return "".join([SADF, *rows]).encode()


MODELS = {
    "gzip bomb": (lambda: packed(HEAD + b'"x":[', b"0,", 120), "100 times its size"),
    "wide": (lambda: HEAD + b'"x":[' + b"{}," * (4 * MIB) + b"0]}", "limit of 32 MiB"),
    "deep": (lambda: HEAD + b'"x":' + b"[" * MIB, "limit of 64 levels"),
    "long name": (lambda: HEAD + b'"x":"' + b"a" * (40 * MIB) + b'"}', "limit of 32 MiB"),
    "metrics": (lambda: HEAD + b'"tan":{"metrics":[' + b"[]," * MIB + b"0]}}", "limit of 32 MiB"),
    "inputs": (lambda: HEAD + b'"gbdt":{"inputs":[' + b'"a",' * 65536, "limit of 65535 inputs"),
    "outputs": (lambda: HEAD + b'"gbdt":{"bases":[' + b"0," * 4097, "limit of 4096 outputs"),
    "one tree": (lambda: GBDT + b'"trees":[{"x":[' + b"{}," * MIB + b"0]}]}}", "limit of 64 MiB"),
    "nodes": (lambda: GBDT + b'"trees":[' + STUMP * 666_667 + b"0]}}", "limit of 2000000 nodes"),
}
XGBOOST_MODELS = {
    "gzip bomb": (lambda: packed(XGBOOST, b"[],", 120), "100 times its size"),
    "nodes": (lambda: XGBOOST + (b'{"left_children":[' + b"1," * 999 + b"1]},") * 2001,
              "limit of 2000000 nodes"),
    "one tree": (lambda: XGBOOST + b'{"parents":[' + b"1," * (2 * MIB), "limit of 64 MiB"),
    "base score": (lambda: json.dumps({"learner": {
        "gradient_booster": {"name": "gbtree"}, "objective": {"name": "binary:logistic"},
        "learner_model_param": {"num_feature": "1", "base_score": "[" + "{}," * (2 * MIB)},
    }}).encode(), "does not suit"),
}
TABLES = {
    "gzip bomb": (lambda: packed(b"a,b\n", b"1," + b"2" * 250 + b"\n", 3000), "100 times its size"),
    "blank lines": (lambda: packed(b"a\n", b"\n", 3000), "100 times its size"),
    "zeros": (lambda: packed(b"", b"\0", 3000), "NUL byte"),
    "endless cell": (lambda: packed(b"a\n", b"x", 1000), "limit of 65536 bytes"),
    "endless quote": (lambda: packed(b'a\n"', b"x\n", 1000), "quote is never closed"),
    "endless row": (lambda: packed(b"a,b\n", b"1,", 1000), "limit of 10000 columns"),
    "rows": (lambda: b"a\n" + b"1\n" * 10_000_000 + b"1", "limit of 10000000 rows"),
    "UTF-16": (lambda: packed("a,b\n".encode("utf-16"), "1,".encode("utf-16-le"), 1000),
               "limit of 10000 columns"),
    "sadf cells": (lambda: sparse_sadf(60_000, 9000), "500000000 cells"),
    "sparse sadf": (lambda: sparse_sadf(40_000, 9000), "200 cells for each value"),
}
ANNOTATIONS = {"size": (lambda: packed(b"", b"1,2,a\n", 1000), "limit of 16 MiB")}
CONFIGS = {
    "size": (lambda: packed(b"", b"\n", 1000), "limit of 1 MiB"),
    "keys": (lambda: b"".join(b"k%d=1\n" % i for i in range(100_000)), "limit of 1000 keys"),
}
READERS = {
    "model show file": MODELS,
    "model import out model.json xgboost": XGBOOST_MODELS,
    "data show file": TABLES,
    "replay file": {"gzip bomb": TABLES["gzip bomb"]},
    "replay file table.csv model": {"gzip bomb": MODELS["gzip bomb"]},
    "data annotate file table.csv out out.csv spans": ANNOTATIONS,
    "data annotate file table.csv out out.csv log": ANNOTATIONS,
    "agent check config": CONFIGS,
}


def confine():
    resource.setrlimit(resource.RLIMIT_AS, (256_000_000, 256_000_000))


@pytest.fixture
def path(stalldx, tmp_path, monkeypatch):
    if b"__asan_init" in Path(stalldx.path).read_bytes():
        pytest.skip("AddressSanitizer cannot run under a limit on address space")
    monkeypatch.chdir(tmp_path)
    Path("table.csv").write_text("time,x\n1700000000,0\n1700000001,2\n")
    yield Path("input")
    Path("input").unlink(missing_ok=True)


@pytest.mark.parametrize("command, case", [(command, case) for command in READERS
                                           for case in READERS[command]])
def test_a_file_past_a_limit_is_refused(stalldx, path, command, case):
    make, reason = READERS[command][case]
    path.write_bytes(make())
    assert reason in stalldx.error(*command.split(), path, preexec_fn=confine)


@pytest.mark.parametrize("command", READERS)
def test_an_endless_file_is_refused(stalldx, path, command):
    message = stalldx.error(*command.split(), "/dev/zero", preexec_fn=confine)
    assert "/dev/zero" in message and ("limit" in message or "NUL byte" in message)


def test_an_endless_pipe_is_refused(stalldx, path):
    with subprocess.Popen(["yes", "1,2,3"], stdout=subprocess.PIPE) as endless:
        assert "limit of 10000000 rows" in stalldx.error("data", "show", "file", "-",
                                                         stdin=endless.stdout, preexec_fn=confine)


def test_a_gzip_bomb_in_a_pipe_is_refused(stalldx, path):
    path.write_bytes(TABLES["blank lines"][0]())
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as bomb:
        assert "100 times its size" in stalldx.error("data", "show", "file", "-",
                                                     stdin=bomb.stdout, preexec_fn=confine)


@pytest.mark.parametrize("condition, reason", [("(" * 100_000, "16 levels"),
                                               ("x>1 or " * 10_000, "32 comparisons")],
                         ids=["deep", "long"])
def test_a_condition_past_a_limit_is_refused(stalldx, path, condition, reason):
    assert reason in stalldx.error("model", "eval", "data", "table.csv", "slo", condition,
                                   preexec_fn=confine)


@pytest.mark.parametrize("form", ["plain", "gzip", "cut gzip", "pipe", "gzip pipe", "UTF-16"])
def test_a_table_longer_than_what_is_held_at_first_is_read_whole(stalldx, path, form):
    rows, note = 34_000, '"a ""b"", c\n' + "d" * 1000 + '"'
    text = "x,note\r\n" + "".join(f"{i * i},{note}\r\n" for i in range(rows))
    content = text.encode("utf-16" if form == "UTF-16" else "utf-8")
    if "gzip" in form:
        content = gzip.compress(content, 1)[:-8 if form == "cut gzip" else None]
    path.write_bytes(content)
    with subprocess.Popen(["cat", path], stdout=subprocess.PIPE) as pipe:
        shown = stalldx.json("data", "show", "file", "-" if "pipe" in form else path,
                             stdin=pipe.stdout)
    assert shown["rows"] == rows
    assert shown["columns"][0]["max"] == pytest.approx((rows - 1) ** 2, rel=1e-6)


def test_a_model_of_many_trees_is_loaded_one_tree_at_a_time(stalldx, path):
    opposite = STUMP.replace(b"0.25,-0.25", b"-0.25,0.25")
    path.write_bytes(GBDT + b'"trees":[' + (STUMP + opposite) * 150_000 + STUMP[:-1] + b"]}}")
    rows = stalldx.json("model", "predict", "file", path, "data", "table.csv", preexec_fn=confine)
    assert [row["scores"]["y"] for row in rows] == pytest.approx([0.5621765, 0.4378235])


@pytest.mark.parametrize("trees", [STUMP, STUMP[:-1] + STUMP[:-1], b"," + STUMP[:-1], b","],
                         ids=["last comma", "no comma", "first comma", "only a comma"])
def test_the_list_of_trees_is_still_strict_json(stalldx, path, trees):
    path.write_bytes(GBDT + b'"trees":[' + trees + b"]}}")
    assert "not valid JSON" in stalldx.error("model", "show", "file", path)


def test_an_error_after_the_trees_names_its_place(stalldx, path):
    path.write_bytes(GBDT + b'"trees":[' + STUMP + b"\n" + STUMP[:-1] + b"],}}")
    assert f"input:2:{len(STUMP) + 2}: not valid" in stalldx.error("model", "show", "file", path)


def test_a_model_that_could_not_be_loaded_is_not_saved(stalldx, path):
    names = [f"{i}" + "x" * 60_000 for i in range(300)]
    path.write_text(",".join([*names, "label"]) + "\n" + "".join(
        f"{i}," * len(names) + "ab"[i % 2] + "\n" for i in range(20)))
    assert "could not be loaded" in stalldx.error("model", "train", "data", path, "label", "label",
                                                  "rounds", 1, "out", "model.json")
    assert not Path("model.json").exists()
