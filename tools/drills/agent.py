"""The product as an operator meets it: a default agent, its hook, and `diagnose`."""
import json
import subprocess
import time
from typing import Any

from tools.lab.rig.sandbox import STALLDX, Sandbox, Word, wait_until

Json = dict[str, Any]
ANSWER_SECONDS = 20


class NoAnswer(Exception):
    """A command failed or hung; the text says how."""


class Command:
    """Runs in the background until its answer is wanted."""

    def __init__(self, sandbox: Sandbox, *words: Word) -> None:
        # Not through the sandbox's spawn(), which in a drill would count it among the workloads.
        self._process = subprocess.Popen(
            ["setpriv", "--pdeathsig", "KILL", str(STALLDX), "-j", *map(str, words)],
            stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, cwd=sandbox.scratch)

    def answer(self) -> Any:
        try:
            output, _ = self._process.communicate(timeout=ANSWER_SECONDS)
        except subprocess.TimeoutExpired as error:
            self._process.kill()
            raise NoAnswer(f"no answer in {ANSWER_SECONDS} s") from error
        if self._process.returncode:
            raise NoAnswer(f"exit {self._process.returncode}: {output.decode().strip()}")
        return json.loads(output)


class Agent:
    """`stacks` is the cgroup whose user stacks may be read. `config` adds sections."""

    def __init__(self, sandbox: Sandbox, stacks: str, config: str = "") -> None:
        self._sandbox = sandbox
        self._stacks = stacks
        home = sandbox.scratch / "agent"
        home.mkdir()
        self._socket, self._events = home / "socket", home / "events"
        self._events.touch()
        (home / "config").write_text(
            f"[hook]\ncommand = /bin/sh -c 'cat >>{self._events}'\n{config}\n"
            f"[stacks]\nuser = {stacks}\n")
        self._run()

    def restart(self) -> None:
        self._process.terminate()
        self._process.wait(ANSWER_SECONDS)
        self._run()

    def _run(self) -> None:
        home = self._socket.parent
        self._process = Sandbox.spawn(self._sandbox, STALLDX, "--socket", self._socket, "agent",
                                      "run", "config", home / "config", "state", home / "state")
        wait_until(self._socket.exists, "the agent to start (LAB_VERBOSE=1 shows its log)")
        wait_until(lambda: self.ask("status")["samples"], "the agent's first sample")
        self.started = time.time()

    def start(self, *words: Word) -> Command:
        return Command(self._sandbox, "--socket", self._socket, *words)

    def ask(self, *words: Word) -> Any:
        return self.start(*words).answer()

    def start_alone(self, *words: Word) -> Command:
        """A command that samples by itself, and has seen nothing of the past."""
        return Command(self._sandbox, *words, "stacks", self._stacks)

    def incidents(self) -> list[Json]:
        return [self.ask("incident", "show", each["id"]) for each in self.ask("incident", "list")]

    def events(self, *kinds: str) -> list[Json]:
        """What the hook has been told so far: of "open", "update" and "close"."""
        events = map(json.loads, self._events.read_text().split("\n")[:-1])
        return [event for event in events if event["event"] in kinds]
