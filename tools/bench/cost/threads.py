"""The whole agent's CPU time on a host with many threads, beside atop's."""
import os
import subprocess
import time

from tools.bench.cost.agent import Agent, cpu_seconds
from tools.bench.cost.growth import SLEEP_IN_THREADS, python
from tools.bench.cost.tracers import spread
from tools.lab.rig.sandbox import Process, Sandbox, Unavailable

COMPARED, MANY = 2000, 20_000
ROUNDS = 3


def start_threads(sandbox: Sandbox, count: int) -> None:
    process = sandbox.spawn(*python(SLEEP_IN_THREADS, count), output=subprocess.PIPE)
    if not process.stdout or not process.stdout.readline():
        raise Unavailable(f"cannot start {count} threads")


def cpu_shares(processes: list[Process], seconds: int) -> list[list[float]]:
    """For each process, its share of a CPU in each round."""
    time.sleep(3)
    rounds = []
    for _ in range(ROUNDS):
        before = [cpu_seconds(process) for process in processes]
        time.sleep(seconds)
        rounds.append([(cpu_seconds(process) - start) / seconds
                       for process, start in zip(processes, before)])
    return [list(shares) for shares in zip(*rounds)]


def coverage(agent: Agent) -> str:
    threads = agent.status()["threads"]
    return f"{threads['sampled']:.0%} of {threads['total']:.0f} threads in a sample"


def measure(seconds: int) -> None:
    with Sandbox(120 + 2 * ROUNDS * seconds) as sandbox:
        start_threads(sandbox, COMPARED)
        agent = Agent(sandbox)
        # Without this it would switch on the host's process accounting.
        atop = sandbox.spawn("atop", "-w", sandbox.scratch / "atop", 1,
                             env={**os.environ, "ATOPACCT": ""})
        ours, theirs = cpu_shares([agent.process, atop], seconds)
        sandbox.stop(atop)
        print(f"{COMPARED} threads, CPU a sample: agent {spread([s * 1e3 for s in ours], 2)} ms, "
              f"atop {spread([s * 1e3 for s in theirs])} ms, ratio "
              f"{spread([one / other for one, other in zip(ours, theirs)], 3)}; {coverage(agent)}")
        start_threads(sandbox, MANY - COMPARED)
        ours, = cpu_shares([agent.process], seconds)
        print(f"{MANY} threads: agent {spread([s * 100 for s in ours], 2)}% of a CPU, "
              f"{agent.memory_bytes() / 1e6:.1f} MB; {coverage(agent)}")
