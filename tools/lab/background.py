"""Light, healthy load beneath a scenario, so that no fault is learned on a silent host alone."""
from collections.abc import Callable

from tools.lab.rig.sandbox import KIB, MIB, Sandbox
from tools.lab.rig.storage import data_file
from tools.lab.rig.victims import Load


def silence(sandbox: Sandbox) -> None:
    pass


def timers(sandbox: Sandbox) -> None:
    Load(sandbox, "timers", "spin", copies=3, rate=100, steps=30_000)


def logging(sandbox: Sandbox) -> None:
    Load(sandbox, "logger", "write", file=sandbox.directory / "log", size=8 * MIB, block=KIB,
         rate=200)
    Load(sandbox, "cron", "fork", rate=20)


def database(sandbox: Sandbox) -> None:
    path = data_file(sandbox, 8 * MIB)
    Load(sandbox, "lookup", "read", file=path, direct=1, random=1, rate=40)
    Load(sandbox, "journal", "write", file=sandbox.directory / "journal", size=MIB, sync=1, rate=5)


BACKGROUNDS: list[Callable[[Sandbox], None]] = [silence, timers, logging, database]
