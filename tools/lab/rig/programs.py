"""Real programs, kept running for as long as the sandbox lasts."""
import random
from collections.abc import Callable
from typing import Any

from tools.lab.rig.sandbox import ROOT, Process, Sandbox, Word, program


def forever(sandbox: Sandbox, *command: Word, **placement: Any) -> Process:
    program(command[0])
    return sandbox.spawn("sh", "-c", 'while "$@"; do :; done', "sh", *command, **placement)


def compile_forever(sandbox: Sandbox, **placement: Any) -> Process:
    """Compiles the lab's own sources; the work is done by cc1."""
    return forever(sandbox, "gcc", "-O2", "-D_GNU_SOURCE", "-I", ROOT, "-S", "-o", "/dev/null",
                   ROOT / "tools/lab/load/main.c", **placement)


def sort_forever(sandbox: Sandbox, lines: int = 200_000, **placement: Any) -> Callable[[], Process]:
    """Prepares the input, and gives a function that starts one more sort of it."""
    path = sandbox.scratch / sandbox.unique("lines")
    path.write_text(random.Random(lines).randbytes(32 * lines).hex("\n", 32))
    return lambda: forever(sandbox, "sort", "--parallel=1", "-S", "256M", path, **placement)
