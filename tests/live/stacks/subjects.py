"""Programs whose stacks are known, in a cgroup of the test's own, and a client to ask with."""
import json
import shutil
import subprocess
import time
from pathlib import Path

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.sandbox import STALLDX, wait_until

SUBJECT, SUBJECT_CXX, ASK = (STALLDX.with_name(name) for name in (
    "stacks-subject", "stacks-subject-c++", "ask-stacks"))
CALLERS = ["middle", "outer", "main"]
AS_NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"


def with_only(*capabilities):
    """As the unit runs the agent: another user, with just these."""
    listed = ",".join(f"+{name}" for name in capabilities)
    return ("setpriv", "--reuid=65533", "--regid=65533", "--clear-groups", f"--inh-caps={listed}",
            f"--ambient-caps={listed}")


def children(pid):
    try:
        return [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                for child in (task / "children").read_text().split()]
    except (FileNotFoundError, ProcessLookupError):
        return []


def descendants(pid):
    return [each for child in children(pid) for each in (child, *descendants(child))]


def has_ended(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return True


def holds(stack, *functions):
    """Whether it has these frames, one after the other."""
    return any(stack[i:i + len(functions)] == list(functions) for i in range(len(stack)))


class Subjects:
    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.cgroup = Cgroup(sandbox, "subjects", "freezer")
        self.scope = self.cgroup.path("freezer")
        self.mutex = None

    def copy(self, program=SUBJECT, name="subject"):
        folder = self.sandbox.directory / self.sandbox.unique("programs")
        folder.mkdir()
        return Path(shutil.copy(program, folder / name))

    def start(self, *command, inside=True):
        """The pid of the subject, which is the last descendant of a wrapper that forks."""
        process = self.sandbox.spawn(*command, cgroup=self.cgroup if inside else (),
                                     output=subprocess.PIPE)
        with process.stdout:
            self.mutex = int(process.stdout.readline().split()[1])
        return process.pid if command[0] != "unshare" else descendants(process.pid)[-1]

    def start_contended(self, *wrapper, program=SUBJECT):
        """The holder's id and the waiter's."""
        pid = self.start(*wrapper, program, "lock")
        tasks = Path(f"/proc/{pid}/task")
        wait_until(lambda: len(list(tasks.iterdir())) == 2, "the second thread")
        return pid, next(int(task.name) for task in tasks.iterdir() if int(task.name) != pid)

    def ask(self, *questions, scope=None, wrapper=()):
        return Asker(self.sandbox, *wrapper, self.copy(ASK, "ask") if wrapper else ASK,
                     scope or self.scope, *questions)


class Asker:
    def __init__(self, sandbox, *command):
        self.process = sandbox.spawn(*command, output=subprocess.PIPE)
        self.latest = None

    def until(self, question, condition):
        give_up = time.monotonic() + 40
        while not (self.latest and condition(self.latest[question])):
            assert time.monotonic() < give_up, self.latest
            self.latest = json.loads(self.process.stdout.readline())
            assert "kernel refused" not in str(self.latest)
        return self.latest[question]

    def stack(self, question, *functions):
        return self.until(question, lambda got: holds(got["answer"], *functions))["answer"]


def thread(pid, tid=None):
    return f"thread:{pid}:{tid or pid}"
