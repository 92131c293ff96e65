"""History, incidents and hooks of a running agent."""
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from tests.live.daemon.running import request, wait_for
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import run
from tools.lab.rig.storage import mount_tmpfs

RECORDER = """\
import json, sys
with open(sys.argv[1], "a") as out:
    print(json.dumps({"arguments": sys.argv[2:], **json.load(sys.stdin)}), file=out)
"""


def record_hook_calls(agent, arguments=""):
    """Gives a function that lists the calls so far, but for updates: those depend on the load."""
    script, calls = agent.directory / "hook.py", agent.directory / "calls"
    script.write_text(RECORDER)
    calls.touch()
    agent.configure(hook={"command": f"{sys.executable} -IS {script} {calls} {arguments}"})
    return lambda: [call for call in map(json.loads, calls.read_text().split("\n")[:-1])
                    if call["event"] != "update"]


def test_an_incident_from_opening_to_its_label(stalldx, agent):
    calls = record_hook_calls(agent, "'$HOME; x' *")
    agent.start()
    assert agent.open_incident() == 1
    agent.wait_for_samples(3)
    [opened] = agent.json("incident", "list")
    assert (opened["end"], opened["faults"]) == (None, ["runqueue"]) and opened["samples"] >= 3
    assert agent.metrics()['stalldx_fault_active{fault="runqueue"}'] == 1
    agent.run("incident", "label", 1, "cpu_load", "note", "a build")
    agent.close_incident()

    closed = agent.json("incident", "show", 1)
    assert closed["end"] > closed["start"] == opened["start"]
    assert (closed["label"], closed["note"]) == ("cpu_load", "a build")
    assert {sample["state"] for sample in closed["before"]} == {"normal"}
    faulty = [sample["time"] for sample in agent.json("history") if sample["state"] == "fault"]
    assert (faulty[0], faulty[-1]) == (closed["start"], closed["end"])
    assert len(faulty) == closed["samples"]
    wait_for(lambda: len(calls()) == 2)
    assert [(call["event"], call["id"], call["end"]) for call in calls()] == [
        ("open", 1, None), ("close", 1, closed["end"])]
    assert calls()[0]["arguments"] == ["$HOME; x", "*"]

    assert agent.open_incident() == 2
    agent.stop()
    assert "incident 1 opened: runqueue" in agent.log and "incident 2 closed" in agent.log
    assert calls()[-1]["event"] == "close"
    assert [one["label"] for one in stalldx.json("incident", "list", "state", agent.state)] == [
        "cpu_load", None]
    agent.start()
    assert wait_for(lambda: agent.status()["incident"]) == 3


def test_an_objective_alone_opens_an_incident_that_names_it(agent):
    agent.configure(**{"slo web": {"predicate": "cpu_count > 0", "interval": "100ms"}})
    agent.start()
    wait_for(lambda: agent.status()["incident"])
    assert "no host fault  slo web" in agent.run("incident").stdout
    assert "slo web  violations" in agent.run("incident", "show", 1).stdout
    wait_for(lambda: "Objective web" in agent.log)


def test_answers_include_what_is_unwritten_exactly_once(stalldx, agent):
    agent.start()
    agent.reload()
    agent.wait_for_samples(4)
    taken = agent.status()["samples"]
    for samples in agent.json("history"), stalldx.json("history", "show", "state", agent.state):
        times = [sample["time"] for sample in samples]
        assert len(times) >= taken and len(times) <= agent.status()["samples"]
        assert times == sorted(times)


def test_a_read_only_copy_from_a_dead_host(stalldx, agent, sandbox):
    agent.start()
    agent.open_incident()
    agent.close_incident()
    agent.run("incident", "note", 1, "after this, all is written")
    agent.kill()
    assert (agent.state / "history.db-wal").stat().st_size
    copy = mount_tmpfs(sandbox, 8 << 20)
    for name in "history.db", "history.db-wal":
        shutil.copy(agent.state / name, copy)
    run("mount", "-o", "remount,ro", copy)
    agent.start().open_incident()
    [incident] = stalldx.json("incident", "list", "state", copy)
    assert incident["note"] and stalldx.json("history", "show", "state", copy)


def test_a_hook_that_hangs_is_killed_with_its_children(agent):
    script, child = agent.directory / "hook.sh", agent.directory / "child"
    script.write_text(f"sleep 600 & echo $! > {child}; wait\n")
    agent.configure(hook={"command": f"/bin/sh {script}", "timeout": "1s"})
    agent.start().open_incident()
    wait_for(lambda: agent.status()["hook"]["failures"])
    command = Path("/proc", child.read_text().strip(), "cmdline")
    wait_for(lambda: not command.exists() or not command.read_bytes())
    wait_for(lambda: "killed at its time limit" in agent.log)
    agent.reload(hook={"command": ""})


def test_history_is_bounded_by_age(agent):
    agent.configure(history={"max_age": "500ms"})
    first = agent.start().json("history")[0]["time"]
    wait_for(lambda: agent.reload() is None and agent.json("history")[0]["time"] > first)


def test_record_writes_the_same_kind_of_store(stalldx, tmp_path):
    store = tmp_path / "run.db"
    stalldx.run("record", "file", store, "interval", "50ms", "duration", "500ms", "label", "normal")
    samples = stalldx.json("-d", "history", "show", "data", store)
    assert len(samples) == 10 and samples[0]["remarks"] == {"label": "normal"}
    assert "cpu" in {place["kind"] for place in samples[-1]["detail"]["places"]}
    assert list(tmp_path.iterdir()) == [store]


def test_hostile_names_break_no_output(agent, sandbox):
    calls = record_hook_calls(agent)
    group = Cgroup(sandbox, os.fsdecode(b"g\"'\\\x1b[2J\xff:"), "cpu")
    for _ in range(8):
        sandbox.spawn("sh", "-c", "while :; do :; done", name=os.fsdecode(b"p\"\\\n\x1b[2J\xff) "),
                      cgroup=group, cpus=[max(os.sched_getaffinity(0))])
    agent.start().open_incident()

    def is_named(findings):
        return any(party["comm"] == "p\"\\\n\x1b[2J\\xff) "
                   and "g\"'\\\x1b[2J\\xff:" in party["cgroup"]
                   for finding in findings for party in finding["culprits"] + finding["victims"])

    wait_for(lambda: is_named(agent.json("incident", "show", 1)["findings"]))
    wait_for(lambda: is_named(agent.json("status")["faults"]))
    subprocess.run(["promtool", "check", "metrics"], input=request(agent.socket, "/metrics")[1],
                   check=True)
    texts = [agent.run(*words).stdout for words in (
        ["status"], ["incident"], ["incident", "show", 1], ["history"],
        ["history", "export", "file", "-"])]
    agent.close_incident()
    wait_for(lambda: len(calls()) == 2)
    assert is_named(calls()[1]["findings"])
    assert any(is_named(sample["faults"]) for sample in agent.json("history"))
    agent.stop()
    assert not any("\x1b" in text for text in [*texts, agent.log])
    assert all(line.startswith("20") for line in agent.log.splitlines())
