"""What the users do, as functions of how far a run has come, from 0 to 1."""
import math
import time
from collections.abc import Callable

from tools.lab.service.tiers import Users

STEADY_USERS = 14
STEADY_MIX = {"search": 0.15, "buy": 0.15}
STEP_BURSTS = 8

Workload = Callable[[Users, float], None]


def wave(progress: float, cycles: float) -> float:
    return math.sin(2 * math.pi * cycles * progress)


def steady(users: Users, progress: float = 0) -> None:
    users.set_count(STEADY_USERS)
    users.set_mix(**STEADY_MIX)


def ramp(users: Users, progress: float) -> None:
    """Rising concurrency under a sinusoid, with a drifting mix."""
    users.set_count(10 + 42 * progress + 10 * wave(progress, 5))
    users.set_mix(search=0.25 + 0.05 * wave(progress, 1.5), buy=0.1 + 0.05 * wave(progress, 2.3))


def step(users: Users, progress: float) -> None:
    """A steady background, and ever larger bursts that are on half of the time."""
    burst, phase = divmod(progress * STEP_BURSTS, 1)
    users.set_count(STEADY_USERS + (6 * (burst + 1) if phase >= 0.5 else 0))
    users.set_mix(search=0.25, buy=0.1)


def buggy(users: Users, progress: float) -> None:
    """A ramp, with spells in which the application throws errors and logs them to disk."""
    users.set_count(10 + 44 * progress)
    users.set_mix(search=0.2, buy=0.1, broken=0.4 * max(wave(progress, 6), 0))


WORKLOADS: dict[str, Workload] = {"RAMP": ramp, "STEP": step, "BUGGY": buggy}


def play(workload: Workload, users: Users, seconds: float) -> None:
    start = time.monotonic()
    while (progress := (time.monotonic() - start) / seconds) < 1:
        workload(users, progress)
        time.sleep(0.1)
