"""Runs the experiments, and leaves everything that the evaluation needs in one directory."""
import json
import random
import statistics
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tools.lab.rig.sandbox import Sandbox
from tools.lab.service.agent import agent, stalldx
from tools.lab.service.causes import RESOURCES, Causes
from tools.lab.service.tiers import Service
from tools.lab.service.workloads import WORKLOADS, play, steady

# The threshold, in mean response times under the steady load.
THRESHOLD_FACTOR = 3
WARM_UP_SECONDS = 2
# Of steady load, for an agent that is given no threshold.
LEARNING_SECONDS = 15
# In intervals: a cause's first spell is long enough to learn from, and its repeats are brief.
FIRST_QUIET, FIRST_SPELL, REPEATED_SPELL, RECOVERY = 40, 55, 11, 12


@dataclass(frozen=True)
class Plan:
    experiments: list[str]
    seconds: float
    interval: float
    repeats: int
    unasked: bool

    def duration(self) -> float:
        spells = FIRST_SPELL + RECOVERY + self.repeats * (REPEATED_SPELL + RECOVERY)
        hogs = (FIRST_QUIET + len(RESOURCES) * spells) * self.interval
        return (sum(hogs if name == "HOGS" else self.seconds for name in self.experiments)
                + self.unasked * LEARNING_SECONDS)


def steady_response_ms(service: Service) -> float:
    time.sleep(WARM_UP_SECONDS)
    steady(service.users)
    time.sleep(WARM_UP_SECONDS / 2)
    offset = service.access_log.stat().st_size
    time.sleep(WARM_UP_SECONDS)
    lines = service.access_log.read_text()[offset:].splitlines()[1:-1]
    return 1000 * statistics.fmean(float(json.loads(line)["request_time"]) for line in lines)


def inject_causes(causes: Causes, plan: Plan) -> list[dict[str, Any]]:
    chance = random.Random(1)
    repeats = [name for _ in range(plan.repeats)
               for name in chance.sample(list(RESOURCES), len(RESOURCES))]
    spells = []
    time.sleep(FIRST_QUIET * plan.interval)
    for number, name in enumerate([*RESOURCES, *repeats]):
        first = number < len(RESOURCES)
        start = time.time()
        with causes.inject(name, 1.5 if first else chance.uniform(1, 2)):
            time.sleep((FIRST_SPELL if first else REPEATED_SPELL) * plan.interval)
        spells.append({"cause": name, "first": first, "start": start, "end": time.time()})
        time.sleep(RECOVERY * plan.interval)
    return spells


def record_unasked(plan: Plan, directory: Path, service: Service, causes: Causes) -> None:
    """One agent with an empty config meets every experiment in turn."""
    spans = {}
    with agent(service.sandbox, None, directory / "UNASKED", plan.interval, 0) as socket:
        for name in "steady", *plan.experiments:
            print(f"recording {name}", flush=True)
            steady(service.users)
            start = time.time()
            if name in WORKLOADS:
                play(WORKLOADS[name], service.users, plan.seconds)
            elif name == "HOGS":
                inject_causes(causes, plan)
            else:
                time.sleep(LEARNING_SECONDS)
            spans[name] = start, time.time()
        found = [each for each in stalldx("--socket", socket, "slo", "list")
                 if each["target"].startswith(f"{service.port} (nginx")]
    if not found:
        raise RuntimeError("nginx got no objective; other listeners may have taken all the room")
    (directory / "users.json").write_text(json.dumps({
        "objective": found[0], "spans": spans, "latencies": service.users.latencies()}))


def record(plan: Plan, directory: Path) -> None:
    with Sandbox(lifetime=int(plan.duration()) + 120) as sandbox:
        service = Service(sandbox)
        causes = Causes(service)
        threshold = THRESHOLD_FACTOR * steady_response_ms(service)
        if plan.unasked:
            record_unasked(plan, directory, service, causes)
            return
        for name in plan.experiments:
            print(f"recording {name}, threshold {threshold:.1f} ms", flush=True)
            WORKLOADS.get(name, steady)(service.users, 0)
            with agent(sandbox, service.access_log, directory / name, plan.interval, threshold):
                if name in WORKLOADS:
                    play(WORKLOADS[name], service.users, plan.seconds)
                else:
                    (directory / "spells.json").write_text(json.dumps(inject_causes(causes, plan)))
