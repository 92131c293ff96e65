"""The time from drain to verdict in a running agent, idle and under each fault."""
import statistics

from tools.bench.cost.agent import Agent
from tools.bench.cost.tracers import spread
from tools.lab.catalogue import select
from tools.lab.performance import injected
from tools.lab.rig.sandbox import Sandbox, Unavailable
from tools.lab.stage import Scenario


def first_ways() -> list[Scenario]:
    ways: dict[str, Scenario] = {}
    for scenario in select():
        if scenario.fault != "normal" and "+" not in scenario.fault:
            ways.setdefault(scenario.fault, scenario)
    return list(ways.values())


def measure(samples: int) -> None:
    ways = first_ways()
    with Sandbox((len(ways) + 4) * (2 * samples + 30)) as sandbox:
        agent = Agent(sandbox)
        agent.ticks(2)
        every = agent.ticks(3 * samples)
        print(f"{'idle':40} {spread(every)} us")
        for scenario in ways:
            try:
                with injected(scenario, 2 * samples + 300):
                    ticks = agent.ticks(samples)
            except Unavailable as reason:
                print(f"{scenario.name:40} skipped: {reason}")
                continue
            print(f"{scenario.name:40} {spread(ticks)} us")
            every += ticks
    worst = statistics.quantiles(every, n=100, method="inclusive")[-1]
    print(f"all {len(every)} samples: median {statistics.median(every):.0f} us, "
          f"99th percentile {worst:.0f} us")
