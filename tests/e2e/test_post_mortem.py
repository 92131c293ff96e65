"""An incident as Markdown, and as a file of its own. The stores hold made-up samples."""
import json
import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path
from typing import Any

import pytest

FIXTURES = Path(__file__).parents[1] / "fixtures" / "history"
START = 1772334660
NOBODY = 65534
MARKUP = ("<b>x</b> *a* _b_ __c__ ~~d~~ [e](f) ![g](h) `i` ``j` |k| \\ l\\ &amp; #1 @all :tada: "
          "$m$ http://n.example www.o.example p@q.example")


def copy_of(name: str, folder: Path) -> Path:
    return Path(shutil.copyfile(FIXTURES / name, folder / name))


def alter(store: Path, sql: str, *values: Any) -> None:
    with closing(sqlite3.connect(store)) as database, database:
        database.execute(sql, values)


def test_outside_text_stays_text_in_markdown(stalldx, tmp_path):
    parser = pytest.importorskip("markdown_it").MarkdownIt().enable(["table", "strikethrough"])
    store = copy_of("v2.db", tmp_path)
    alter(store, "UPDATE properties SET value = ? WHERE name = 'host'", MARKUP)
    alter(store, """UPDATE incidents SET note = ?1 || char(10, 10) || '# x', record = json_set(
        record, '$.findings[0].where', ?1, '$.findings[0].summary', ?1, '$.findings[0].stack[0]',
        ?1, '$.findings[0].victims[0].service', ?1, '$.folded', json(?2))""",
          MARKUP, json.dumps({f"{MARKUP};main": 5}))
    stalldx.run("report", "file", tmp_path / "ticket.md", "incident", 1, "data", store)
    blocks = parser.parse((tmp_path / "ticket.md").read_text())
    lines = [block.children for block in blocks if block.type == "inline"]
    assert {token.type for line in lines for token in line} == {
        "text", "code_inline", "strong_open", "strong_close"}
    assert [block.tag for block in blocks if block.type == "heading_open"] == ["h1", *["h2"] * 4]
    prose = "".join(token.content for line in lines for token in line if token.type == "text")
    assert not any(linked in prose for linked in ["@", "#", ":tada:", ".example", "$"])
    texts = ["".join(token.content for token in line) for line in lines]
    for text in f"Host: {MARKUP}", f"What: {MARKUP}", f"Stack: {MARKUP} < main":
        assert text in texts
    assert texts[texts.index("peak") + 1:][:4] == [
        "waiters on the worst CPU", "0.12 tasks", "4 tasks", "4 tasks"]


def test_a_period_in_markdown_has_a_chapter_for_each_incident(stalldx, tmp_path):
    text = stalldx.run("report", "file", "-", "format", "markdown",
                       "data", copy_of("v1.db", tmp_path)).stdout
    assert [line for line in text.splitlines() if line.startswith("## Incident ")] == [
        "## Incident 1: runqueue on cpu 1 for 10 s", "## Incident 2: runqueue on cpu 1 for 2 s"]
    assert "\x1b" not in text


@pytest.mark.parametrize("name", ["v1.db", "v2.db"])
def test_an_export_gives_the_same_answers_and_holds_no_other_time(stalldx, tmp_path, name):
    store, out = copy_of(name, tmp_path), tmp_path / "incident.db"
    stalldx.run("incident", "label", 1, "runqueue", "note", "the build", "data", store)
    alter(store, "UPDATE properties SET value = 'db7' WHERE name = 'host'")
    stalldx.run("incident", "export", 1, "file", out, "data", store)
    shown, again = (stalldx.json("incident", "show", 1, "data", each) for each in (store, out))
    assert {**again, "before": None} == {**shown, "before": None}
    samples = stalldx.json("-d", "history", "show", "data", out)
    assert samples[0]["time"] == START + 10
    # The trailing means of the first three would need earlier samples.
    assert samples[3:] == stalldx.json("-d", "history", "show", "since", START + 13,
                                       "until", shown["last"], "data", store)
    tickets = [stalldx.run("report", "file", "-", "format", "markdown", "incident", 1,
                           "data", each).stdout for each in (store, out)]
    assert tickets[0] == tickets[1] and "db7" in tickets[1]
    assert "is a store" in stalldx.error("incident", "export", 1, "file", out, "data", store)


def test_an_export_names_nobody_of_another_incident(stalldx, tmp_path):
    out = tmp_path / "incident.db"
    stalldx.run("incident", "export", 2, "file", out, "data", copy_of("v1.db", tmp_path))
    assert [one["id"] for one in stalldx.json("incident", "list", "data", out)] == [2]
    assert [(sample["time"] - START, bool(fault["culprits"] + fault["victims"]))
            for sample in stalldx.json("history", "show", "data", out)
            for fault in sample["faults"]] == [
        *((second, False) for second in range(70, 80)), (85, True), (86, True)]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can become another user")
def test_another_user_opens_an_export_that_came_through_a_pipe(stalldx, tmp_path):
    piped = subprocess.run([stalldx.path, "incident", "export", "1", "file", "-", "data",
                            copy_of("v2.db", tmp_path)], check=True, capture_output=True).stdout
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        Path(folder, "incident.db").write_bytes(piped)
        os.chmod(Path(folder, "incident.db"), 0o444)
        program = shutil.copy(stalldx.path, folder)
        for words in ["incident", "show", "1"], ["report", "file", "-"]:
            assert b"check the affinity" in subprocess.run(
                [program, *words, "data", "incident.db"], cwd=folder, user=NOBODY, group=NOBODY,
                extra_groups=[], check=True, capture_output=True).stdout


@pytest.mark.parametrize("expired", ["1", f"first < {START + 75}"], ids=["all", "some"])
def test_an_incident_whose_samples_have_expired_rules_nothing_out(stalldx, tmp_path, expired):
    store = copy_of("v1.db", tmp_path)
    alter(store, f"DELETE FROM chunks WHERE {expired}")
    shown = stalldx.json("incident", "show", 1, "data", store)
    assert shown["ruled_out"] == [] and "no longer kept" in shown["not_assessed"][0]["reason"]
    page = stalldx.run("report", "file", "-", "incident", 1, "data", store).stdout
    assert "check the affinity" in page and "nan" not in page.lower()


def test_a_long_note_is_shown_whole(stalldx, tmp_path):
    store, note = copy_of("v2.db", tmp_path), "word " * 400 + "END"
    stalldx.run("incident", "note", 1, note, "data", store)
    report = ["report", "file", "-", "incident", 1]
    for words in ["incident", "show", 1], report, [*report, "format", "markdown"]:
        assert note in stalldx.run(*words, "data", store).stdout
