"""history and incident on a store, with no agent and no rights."""
import csv
import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

FIXTURE = Path(__file__).parents[1] / "fixtures" / "history" / "v1.db"
START = 1772334660
HOSTILE = "a\"b'\\\n\x1b[2J\\xff<i>"
NEW_IN_PARTY = "service", "user", "nice", "parent", "children"
UTC = {**os.environ, "TZ": "UTC0"}


@pytest.fixture
def state(tmp_path):
    shutil.copyfile(FIXTURE, tmp_path / "history.db")
    return tmp_path


def alter(state, sql):
    with closing(sqlite3.connect(state / "history.db")) as database:
        database.executescript(sql)


def test_a_store_of_format_1_opens(stalldx, state):
    samples = stalldx.json("-d", "history", "show", "data", state / "history.db")
    assert [sample["time"] - START for sample in samples] == list(range(90))
    assert [sample["features"]["cpu_switches"] for sample in samples] == list(range(90))
    sample = samples[70]
    assert sample["features"]["swap_in"] is None
    assert {"name": "net_in", "reason": "no tracepoint"} in sample["not_assessed"]
    assert sample["faults"][0]["culprits"][0]["comm"] == HOSTILE
    assert sample["detail"]["places"][0]["features"] == {"runq_waiters_worst": 4}
    assert [sample["faults"][0]["culprits"][0][key] for key in NEW_IN_PARTY] == [None] * 5
    assert sample["histograms"][0]["buckets"][3] == 7
    assert [path.name for path in state.iterdir()] == ["history.db"]


def test_a_store_of_format_2_opens(stalldx, tmp_path):
    store = shutil.copy(FIXTURE.with_name("v2.db"), tmp_path)
    samples = stalldx.json("history", "show", "data", store)
    assert [sample["features"]["cpu_switches"] for sample in samples] == list(range(700))
    incident = stalldx.json("incident", "show", 1, "data", store)
    assert (incident["start"] - START, incident["end"] - START) == (70, 86)
    for fault in samples[70]["faults"][0], incident["findings"][0]:
        assert (fault["seconds_left"], fault["stack"]) == (8, ["spin", "main"])
        assert [fault["culprits"][0][key] for key in NEW_IN_PARTY] == [
            HOSTILE, "build", -5, {"pid": 1, "comm": "init"}, ["sed", HOSTILE]]
    stalldx.run("report", "file", tmp_path / "report.html", "data", store)
    assert "check the affinity" in (tmp_path / "report.html").read_text()


def test_incidents_are_listed_and_shown_with_the_minute_before(stalldx, state):
    listed = stalldx.json("incident", "list", "state", state)
    assert [(one["id"], one["start"] - START, one["end"] - START, one["faults"], one["severity"])
            for one in listed] == [(1, 70, 79, ["runqueue"], "high"),
                                   (2, 85, 86, ["runqueue"], "high")]
    shown = stalldx.json("incident", "show", 1, "state", state)
    assert [sample["time"] - START for sample in shown["before"]] == list(range(10, 70))
    assert shown["evidence"][0]["feature"] == "runq_waiters_worst"
    assert (shown["culprits"][0]["pid"], shown["victims"][0]["comm"]) == (4411, "web")
    assert [shown["culprits"][0][key] for key in NEW_IN_PARTY] == [None] * 5
    assert (shown["cause"], shown["where"], shown["findings"][0]["seconds"]) == (
        "runqueue", "cpu 1", 10)
    assert stalldx.json("incident", "show", "last", "state", state)["id"] == 2
    assert "no incident 3" in stalldx.error("incident", "show", 3, "state", state)
    text = stalldx.run("incident", "show", 1, "state", state, env=UTC).stdout
    assert text.startswith("1: 2026-03-01 03:12:10") and "the minute before" in text
    assert "\x1b" not in text and "\\x0a\\x1b[2J\\xff" in text


def test_since_and_until_choose_samples_and_incidents(stalldx, state):
    span = ["since", "2026-03-01 03:12:15", "until", "03:12:20", "state", state]
    assert len(stalldx.json("history", "show", *span, env=UTC)) == 6
    assert [one["id"] for one in stalldx.json("incident", "list", *span, env=UTC)] == [1]
    assert stalldx.json("history", "show", "until", "2020-01-01", "state", state) == []
    assert "runs from 2026-03-01T03:11:00Z" in stalldx.run(
        "history", "show", "until", "2020-01-01", "state", state).stderr
    assert "since" in stalldx.error("history", "show", "since", "teatime", "state", state)


def test_labels_and_notes_are_kept_and_exported(stalldx, state):
    note = "'); DROP TABLE incidents; --\n\x1b[2J"
    stalldx.run("incident", "label", 1, "Disk_Read+page_in", "note", note, "state", state)
    first = stalldx.json("incident", "list", "state", state)[0]
    assert (first["label"], first["note"]) == ("disk_read+page_in", note)
    assert "\x1b" not in stalldx.run("incident", "list", "state", state).stdout

    stalldx.run("history", "export", "file", state / "out.csv.gz", "state", state)
    with gzip.open(state / "out.csv.gz", "rt") as file:
        rows = list(csv.DictReader(file))
    labels = [(row["verdict"], row["operator"], row["label"]) for row in rows]
    assert labels[69] == ("normal", "", "normal")
    assert labels[70] == ("runqueue", "disk_read+page_in", "disk_read+page_in")
    assert labels[85] == ("runqueue", "", "runqueue")
    assert len(stalldx.json_lines("replay", "file", state / "out.csv.gz")) == 90
    assert len(stalldx.json("history", "show", "data", state / "out.csv.gz")) == 90

    stalldx.run("incident", "unlabel", 1, "state", state)
    first = stalldx.json("incident", "list", "state", state)[0]
    assert (first["label"], first["note"]) == (None, note)


@pytest.mark.parametrize("label", ["", "a b", "normal+runqueue", "runqueue+", "=1", "x" * 300])
def test_a_bad_label_changes_nothing(stalldx, state, label):
    stalldx.error("incident", "label", 1, label, "state", state)
    assert (state / "history.db").read_bytes() == FIXTURE.read_bytes()


def test_a_failed_export_overwrites_nothing(stalldx, state):
    assert "would overwrite" in stalldx.error("history", "export", "file", state / "history.db",
                                              "state", state)
    (state / "out.csv").write_text("old")
    assert "no sample" in stalldx.error("history", "export", "file", state / "out.csv",
                                        "until", "2020-01-01", "state", state)
    assert (state / "out.csv").read_text() == "old"


def test_a_table_is_judged_into_incidents(stalldx, tmp_path):
    """The stock model must call eight waiters on a fully busy host a fault."""
    table = tmp_path / "run.csv"
    loads = ["0,0,0,0"] * 20 + ["1,1,8,8"] * 20 + ["0,0,0,0"] * 20
    table.write_text("time,sample_length,cpu_busy,cpu_busy_worst,runq_waiters,runq_waiters_worst\n"
                     + "".join(f"{START + second},1,{load}\n" for second, load in enumerate(loads)))
    [incident] = stalldx.json("incident", "list", "data", table)
    assert "runqueue" in incident["faults"]
    assert 20 <= incident["start"] - START <= 24 and 39 <= incident["end"] - START <= 47
    assert "table" in stalldx.error("incident", "label", 1, "normal", "data", table)


def test_damaged_samples_cost_only_themselves(stalldx, state):
    alter(state, "UPDATE chunks SET data = substr(data, 1, 20) WHERE id = 2")
    result = stalldx.run("-j", "history", "show", "state", state)
    assert len(json.loads(result.stdout)) == 82 and "damaged" in result.stderr


@pytest.mark.parametrize("sql, message", [("PRAGMA user_version = 99", "store format 99"),
                                          ("PRAGMA application_id = 0", "no stalldx store"),
                                          ("DROP TABLE chunks", "damaged")])
def test_other_databases_are_refused_by_name(stalldx, state, sql, message):
    alter(state, sql)
    assert message in stalldx.error("history", "show", "state", state)


@pytest.mark.parametrize("command", ["status", "history", "incident"])
def test_without_an_agent_the_error_says_what_to_do(stalldx, tmp_path, command):
    error = stalldx.error("--socket", tmp_path / "none", command)
    assert "agent run" in error and "diagnose" in error
