"""No command writes over a file that it reads, by whatever name, or over a store."""
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"

# Each command with the inputs that its output, OUT, is made to name in turn.
COMMANDS = {
    "data join files a.csv,b.csv out OUT": "a.csv b.csv",
    "data annotate file a.csv spans spans.csv out OUT": "a.csv spans.csv",
    "data annotate file a.csv log spans.csv map b.csv out OUT": "spans.csv b.csv",
    "data prepare file a.csv out OUT": "a.csv",
    "model train data a.csv label label out OUT": "a.csv",
    "model train state state out OUT": "state/history.db state/history.db-wal",
    "model eval data a.csv label label report OUT": "a.csv",
    "model eval data a.csv slo x>p80 sweep 60-62 report OUT": "a.csv",
    "model compile file model.json out OUT": "model.json",
    "model import xgboost xgboost.json out OUT": "xgboost.json",
    "history export state state file OUT": "state/history.db state/slo-web.jsonl",
    "history export data state/history.db file OUT": "state/history.db-wal",
    "history export data a.csv file OUT": "a.csv",
    "report state state file OUT": "state/history.db-wal",
    "report data a.csv file OUT": "a.csv",
    "record duration 1s model model.json file OUT": "model.json",
    "watch count 1 model model.json file OUT": "model.json",
}


def contents():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = "time,x,label\n" + "".join(f"{1700000000 + i},{i % 7},{'ab'[i % 7 > 3]}\n"
                                       for i in range(60))
    Path("a.csv").write_text(table)
    Path("b.csv").write_text(table)
    Path("spans.csv").write_text("1700000001,1700000009,disk_read\n")
    shutil.copy(FIXTURES / "models" / "version-1.json", "model.json")
    shutil.copy(FIXTURES / "xgboost" / "binary.json", "xgboost.json")
    os.mkdir("state")
    shutil.copy(FIXTURES / "history" / "v1.db", "state/history.db")
    shutil.copy(FIXTURES / "slo-v1.jsonl", "state/slo-web.jsonl")
    Path("state/history.db-wal").write_text("frames")


@pytest.mark.parametrize("link", [None, os.symlink, os.link])
@pytest.mark.parametrize("command, victim", [(command, victim) for command in COMMANDS
                                             for victim in COMMANDS[command].split()])
def test_an_output_that_is_an_input_is_refused(stalldx, command, victim, link):
    output = "link" if link else f"./{victim}"
    if link:
        link(victim, output)
    before = contents()
    message = stalldx.error(*command.replace("OUT", output).split())
    assert f" {output}' would overwrite the input" in message
    assert victim.split("/")[0] in message.partition("the input")[2]
    assert contents() == before


def test_standard_input_is_an_input(stalldx):
    before = contents()
    with open("a.csv") as table:
        assert "'out a.csv' would overwrite the input 'file -'" in stalldx.error(
            *"data prepare file - out a.csv".split(), stdin=table)
    assert contents() == before


@pytest.mark.parametrize("command, target, role", [
    ("model predict file model.json data a.csv", "a.csv", "input"),
    ("data prepare file a.csv out -", "a.csv", "input"),
    ("history show state state", "state/history.db", "input"),
    ("model eval data a.csv label label report b.csv", "b.csv", "output"),
])
def test_standard_output_is_an_output(stalldx, command, target, role):
    before = contents()
    with open(target, "a") as output:
        result = subprocess.run([stalldx.path, *command.split()], stdout=output, text=True,
                                stderr=subprocess.PIPE)
    assert result.returncode == 255
    assert f"standard output would overwrite the {role}" in result.stderr
    assert contents() == before


@pytest.mark.parametrize("command", ["data prepare file a.csv out", "record duration 1s file",
                                     "model compile file model.json out", "history export file"])
def test_a_store_that_is_no_input_is_kept_too(stalldx, command):
    os.symlink("state/history.db", "link.csv")
    before = contents()
    assert "is a store" in stalldx.error(*command.split(), "link.csv")
    for journal in "state/history.db-wal", "state/history.db-shm":
        assert "is part of the store" in stalldx.error(*command.split(), journal)
    assert contents() == before


def test_other_outputs_are_still_replaced(stalldx):
    os.remove("state/history.db-wal")
    for output in "b.csv", "state/export.csv", "state/export.csv", "/dev/null":
        stalldx.run("history", "export", "state", "state", "file", output)
    assert Path("b.csv").read_text() == Path("state/export.csv").read_text()
    with open("b.csv", "w") as output:
        subprocess.run([stalldx.path, *"model compile file model.json out /dev/stdout".split()],
                       stdout=output, check=True)
    assert "stalldx_gbdt_predict" in Path("b.csv").read_text()


def test_every_keyword_that_writes_a_file_says_so(stalldx):
    objects = re.findall(r"^    ([a-z]+)  ", stalldx.run("help").stderr, re.M)
    lines = [line for name in objects for line in stalldx.run(name, "help").stderr.splitlines()]
    written = [found[1] for line in lines
               if (found := re.match(r"    [a-z]+ ((?:FILE|MODEL|PATH|OUT)\S*)  .*\bwrite", line))]
    assert written and all(placeholder.startswith("OUT") for placeholder in written)
