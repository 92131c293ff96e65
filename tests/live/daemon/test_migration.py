"""The agent takes over a store that release 0.1.0 wrote."""
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from tests.e2e.test_history import FIXTURE, START

THEN = "until", START + 100


def ask(agent, sql):
    with closing(sqlite3.connect(agent.state / "history.db")) as database, database:
        return database.execute(sql).fetchall()


@pytest.fixture
def old(stalldx, agent):
    """Gives a function that reads all that was in it."""
    agent.state.mkdir()
    shutil.copyfile(FIXTURE, agent.state / "history.db")
    stalldx.run("incident", "label", 1, "disk_read", "note", "kept", "state", agent.state)
    ask(agent, "UPDATE sqlite_sequence SET seq = 40")
    assert ask(agent, "PRAGMA user_version") == [(1,)]
    return lambda: [stalldx.json("-d", *words, "state", agent.state) for words in (
        ("history", "show", *THEN), ("incident", "show", 1), ("incident", "show", 2))]


def test_nothing_is_lost_and_ids_go_on(agent, old):
    before = old()
    assert agent.start().open_incident() == 41
    assert old() == before
    agent.stop()
    assert old() == before and ask(agent, "PRAGMA user_version") == [(2,)]
    agent.start().stop()
    assert ask(agent, "SELECT id, last_id FROM rollups")[0] == (1, 12)


def test_a_kill_halfway_leaves_the_old_store(agent, old):
    """With many incidents to copy, the journal shows that the migration is under way."""
    before, journal = old(), agent.state / "history.db-wal"
    ask(agent, "WITH RECURSIVE n(i) AS (SELECT 100 UNION ALL SELECT i + 1 FROM n WHERE i < 30099)"
               " INSERT INTO incidents SELECT i, i + 2e9, i + 2e9, 'x', NULL, record"
               " FROM n, incidents WHERE id = 1")
    agent.launch()
    deadline = time.monotonic() + 30
    while not (journal.exists() and journal.stat().st_size > 1 << 20):
        assert time.monotonic() < deadline
        time.sleep(0.001)
    agent.kill()
    assert old() == before and ask(agent, "PRAGMA user_version") == [(1,)]
    agent.start().stop()
    assert old() == before and ask(agent, "PRAGMA user_version") == [(2,)]
    assert ask(agent, "SELECT count(*) FROM incidents") == [(30002,)]
