"""The oldest SQLite that a supported system has: Debian 11's 3.34."""
import os

from tests.live.daemon.running import wait_for
from tools.guest.packages import CACHE, Archive
from tools.lab.rig.sandbox import Unavailable, run


def old_library():
    directory = CACHE / "sqlite-bullseye"
    if not directory.exists():
        Archive("bullseye", run("dpkg", "--print-architecture")).unpack(directory, "libsqlite3-0")
    return next(directory.glob("**/libsqlite3.so.0.*"))


def test_history_is_written_pruned_and_recovered(stalldx, agent):
    library = old_library()
    old = {**os.environ, "LD_LIBRARY_PATH": str(library.parent)}
    agent.configure(hook={"command": "/bin/true"}, history={"max_age": "1h"})
    agent.start(env=old)
    if library.parent.resolve().as_posix() not in agent.proc("maps").read_text():
        raise Unavailable("a static binary has its own SQLite")
    agent.open_incident()
    agent.close_incident()
    agent.open_incident()
    wait_for(lambda: agent.status()["hook"]["runs"] >= 3)
    agent.run("incident", "label", 1, "disk_read")
    agent.kill()
    agent.start(env=old)
    wait_for(lambda: agent.status()["hook"]["runs"] >= 2)
    assert agent.status()["history"]["writable"] and not list(agent.state.glob("*corrupt*"))
    agent.stop()
    incidents = stalldx.json("incident", "list", "state", agent.state, env=old)
    assert [one["label"] for one in incidents] == ["disk_read", None, None]
