"""Throughput of real programs with the agent on, against off."""
import contextlib
import json
import os
import re
import time
from collections.abc import Callable, Iterator

from tools.bench.cost.agent import Agent
from tools.bench.hooks import spread
from tools.lab.network import Link, nginx
from tools.lab.postgres import Postgres
from tools.lab.sandbox import MIB, Sandbox, program, run
from tools.lab.stage import CPUS
from tools.lab.storage import LoopDevice

Work = Callable[[int], float]


def number_after(label: str, report: str) -> float:
    found = re.search(re.escape(label) + r"\s*([\d.]+)", report)
    if not found:
        raise RuntimeError(f"no {label!r} in: {report}")
    return float(found[1])


def web(sandbox: Sandbox) -> Work:
    link = Link(sandbox)
    site = nginx(link.server, 1000)
    return lambda seconds: number_after("Requests/sec:", link.client.run(
        "wrk", "--threads", 1, "--connections", 16, "--duration", seconds,
        f"http://{site.address}:{site.port}/"))


def database(sandbox: Sandbox) -> Work:
    server = Postgres(sandbox, sandbox.scratch)
    return lambda seconds: number_after("tps =", server.pgbench(
        "--no-vacuum", "--builtin=select-only", "--client=2", f"--time={seconds}"))


def disk(sandbox: Sandbox) -> Work:
    device = LoopDevice(sandbox, 64 * MIB, in_memory=True, filled=True)
    return lambda seconds: float(json.loads(run(
        program("fio"), "--name=bench", f"--filename={device.path}", "--direct=1", "--rw=randread",
        "--ioengine=libaio", "--iodepth=8", "--time_based", f"--runtime={seconds}",
        "--output-format=json"))["jobs"][0]["read"]["iops"])


def throughputs(works: dict[str, Work], seconds: int, with_agent: bool) -> dict[str, float]:
    with Sandbox() as sandbox:
        if with_agent:
            Agent(sandbox)
        # The kernel frees the last agent's programs in the background.
        time.sleep(0.3)
        return {name: work(seconds) for name, work in works.items()}


@contextlib.contextmanager
def on_one_cpu() -> Iterator[None]:
    """In a VM, waking another CPU takes a time that varies by more than the agent costs."""
    os.sched_setaffinity(0, CPUS[-1:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, CPUS)


def measure(rounds: int, seconds: int) -> None:
    with on_one_cpu(), Sandbox(60 + 20 * rounds * seconds) as sandbox:
        works = {"nginx with wrk": web(sandbox), "pgbench": database(sandbox), "fio": disk(sandbox)}
        throughputs(works, 1, False)
        results = [{on: throughputs(works, seconds, on) for on in (bool(turn % 2), not turn % 2)}
                   for turn in range(rounds)]
    for name in works:
        off, on = ([each[state][name] for each in results] for state in (False, True))
        change = [100 * (with_agent / without - 1) for without, with_agent in zip(off, on)]
        print(f"{name:15} off {spread(off)}/s, on {spread(on)}/s, change {spread(change, 1)}%")
