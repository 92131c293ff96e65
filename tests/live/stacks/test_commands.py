"""Stacks as the commands and the agent give them."""
import contextlib

from tests.live.daemon.running import Agent, proc_fields, wait_for
from tests.live.stacks.subjects import SUBJECT, descendants, has_ended

CAP_SYS_PTRACE, CAP_PERFMON = 19, 38


def test_diagnose_writes_the_folded_stacks_of_its_target_alone(stalldx, subjects, tmp_path):
    writer, _ = subjects.start(SUBJECT, "pipe"), subjects.start(SUBJECT, "spin")
    path = tmp_path / "out.folded"

    def folded():
        stalldx.json("diagnose", "pid", writer, "duration", "1s", "interval", "100ms", "stacks",
                     subjects.scope, "folded", path)
        return "fill_pipe" in path.read_text() and path.read_text()

    for line in wait_for(folded).splitlines():
        stack, milliseconds = line.rsplit(" ", 1)
        assert stack.startswith("stacks-subject;") and stack.endswith("pipe_write")
        assert int(milliseconds) > 0


def test_the_agent_follows_a_reload_and_holds_no_right_to_read_memory(stalldx, subjects, tmp_path):
    writer = subjects.start(SUBJECT, "pipe")
    agent = Agent(stalldx, tmp_path, {"calm": ""})
    agent.configure(stacks={"user": "off"})

    def answer():
        return agent.json("diagnose", "pid", writer, "duration", "500ms")

    with contextlib.ExitStack() as cleanup:
        agent.launch()
        cleanup.callback(agent.kill)
        wait_for(agent.socket.exists)
        wait_for(lambda: answer()["missing"] == "[stacks] user is off")
        assert agent.reload(stacks={"user": subjects.scope}) is None
        wait_for(lambda: "fill_pipe" in answer()["time"][0]["stack"])
        assert agent.reload(stacks={"user": "/nowhere"}) is None
        wait_for(lambda: "outside the cgroup" in (answer()["missing"] or ""))
        assert "fill_pipe" not in answer()["time"][0]["stack"]
        assert "is not all, off" in agent.reload(stacks={"user": "nowhere"})
        for task in agent.proc("task").iterdir():
            held = int(proc_fields(task / "status")["CapPrm"], 16)
            assert not held & (1 << CAP_SYS_PTRACE | 1 << CAP_PERFMON)
        helpers = descendants(agent.process.pid)
    assert helpers
    wait_for(lambda: all(map(has_ended, helpers)))
