"""The state directory full, read-only, frozen, damaged or gone."""
import contextlib
import shutil
import sqlite3

import pytest

from tests.live.daemon.running import request, wait_for
from tools.lab.rig.sandbox import MIB, run
from tools.lab.rig.storage import LoopDevice, mount_tmpfs


def history(agent):
    return agent.status()["history"]


def check_carries_on(agent, cause):
    """Returns the id of an incident that exists only in memory."""
    incident = agent.open_incident()
    wait_for(lambda: not history(agent)["writable"])
    agent.close_incident()
    assert cause in history(agent)["failure"]
    assert "NOT BEING WRITTEN" in agent.run("status").stdout
    assert agent.metrics()["stalldx_history_writable"] == 0
    assert request(agent.socket, "/healthz")[0] == 200
    taken = agent.status()["samples"]
    assert len(agent.json("history")) >= taken
    assert agent.json("incident", "show", incident)["end"]
    return incident


def check_resumes(stalldx, agent, incident):
    wait_for(lambda: history(agent)["writable"])
    taken = agent.status()["samples"]
    agent.stop()
    samples = stalldx.json("history", "show", "state", agent.state)
    assert len({sample["time"] for sample in samples}) >= taken - 1
    stored = stalldx.json("incident", "list", "state", agent.state)
    assert [one["id"] for one in stored] == [incident]
    assert not list(agent.state.glob("*corrupt*"))


def test_full(stalldx, agent, sandbox):
    agent.state = mount_tmpfs(sandbox, MIB)
    agent.start()
    with pytest.raises(OSError, match="No space"):
        (agent.state / "filler").write_bytes(bytes(MIB))
    incident = check_carries_on(agent, "full")
    (agent.state / "filler").unlink()
    check_resumes(stalldx, agent, incident)


def test_read_only(stalldx, agent, sandbox):
    agent.state = mount_tmpfs(sandbox, MIB)
    run("mount", "-o", "remount,ro", agent.state)
    incident = check_carries_on(agent.start(), "")
    assert "read-only" in history(agent)["failure"].lower()
    run("mount", "-o", "remount,rw", agent.state)
    check_resumes(stalldx, agent, incident)


def test_frozen(stalldx, agent, sandbox):
    agent.state = LoopDevice(sandbox, 16 * MIB).mount_ext4()
    sandbox.undo("run", "sh", "-c", 'fsfreeze --unfreeze "$0"; true', agent.state)
    agent.start().reload()
    run("fsfreeze", "--freeze", agent.state)
    try:
        incident = check_carries_on(agent, "frozen")
    finally:
        run("fsfreeze", "--unfreeze", agent.state)
    check_resumes(stalldx, agent, incident)


@pytest.mark.parametrize("offset", [0, 2048])
def test_a_corrupt_store_is_set_aside_as_it_was(agent, offset):
    agent.start().stop()
    store = agent.state / "history.db"
    damaged = bytearray(store.read_bytes())
    damaged[offset:offset + 4096] = b"\xa5" * 4096
    store.write_bytes(damaged)
    health = history(agent.start())
    assert health["writable"] and "set aside" in agent.run("status").stdout
    with open(health["set_aside"], "rb") as aside:
        assert aside.read() == damaged


def test_a_newer_store_is_refused_and_left_alone(stalldx, agent):
    agent.start().stop()
    with contextlib.closing(sqlite3.connect(agent.state / "history.db")) as database:
        database.execute("PRAGMA user_version = 9")
    before = (agent.state / "history.db").read_bytes()
    agent.launch()
    assert agent.process.wait(30) == 255 and "store format 9" in agent.log
    assert [path.read_bytes() for path in agent.state.iterdir()] == [before]


def test_a_deleted_store_is_begun_again(stalldx, agent):
    agent.start()
    shutil.rmtree(agent.state)
    agent.open_incident()
    agent.stop()
    assert len(stalldx.json("incident", "list", "state", agent.state)) == 1
