"""An incident's stacks, as a folded file and in the report."""
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.viewing import browse

FIXTURE = Path(__file__).parents[1] / "fixtures" / "history" / "v1.db"
MARKUP = "</text><script>x</script>\x1b[2J"
FOLDED = {"db;main;scan": 600, "db;main;scan2": 100, "db;main;scan;copy": 200,
          f"job;{MARKUP}": 700, f"db;main;{'語' * 60}": 400}


@pytest.fixture
def state(tmp_path):
    shutil.copyfile(FIXTURE, tmp_path / "history.db")
    with closing(sqlite3.connect(tmp_path / "history.db")) as database, database:
        database.execute("UPDATE incidents SET record = json_set(record, '$.folded', json(?))"
                         " WHERE id = 2", [json.dumps(FOLDED)])
    return tmp_path


def test_an_incidents_stacks_are_written_folded_and_left_out_of_lists(stalldx, state):
    path = state / "out.folded"
    shown = stalldx.json("incident", "show", "last", "folded", path, "state", state)
    assert shown["folded"] == FOLDED
    lines = path.read_text().splitlines()
    assert len(lines) == len(FOLDED) and "db;main;scan;copy 200" in lines
    assert "\x1b" not in path.read_text()
    assert "folded" not in stalldx.json("incident", "list", "state", state)[1]
    assert "no stacks" in stalldx.run("incident", "show", 1, "folded", path, "state", state).stderr


def test_the_flame_graph_is_to_scale_and_its_names_stay_text(stalldx, state):
    page = state / "report.html"
    stalldx.run("report", "file", page, "state", state)
    seen = browse(page)
    assert "In which code" in seen["headings"] and "<script>x</script>" in seen["text"]
    widths = sorted(box["width"] for name, boxes in seen["drawn"].items()
                    if name.startswith("flame") for box in boxes)
    assert widths == pytest.approx([0.05, 0.1, 0.2, 0.35, 0.35, 0.4, 0.65, 0.65], abs=0.005)
    stalldx.run("report", "file", page, "incident", 1, "state", state)
    assert "In which code" not in page.read_text()
