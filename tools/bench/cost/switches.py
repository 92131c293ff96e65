"""BPF run time for each context switch, beside runqlat's, under a ping-pong through pipes."""
import time
from pathlib import Path

from tools.bench.hooks import run_times, spread, statistics_enabled, wait_until_attached
from tools.lab.rig.sandbox import STALLDX, Sandbox, Word
from tools.lab.rig.victims import Load
from tools.lab.stage import CPUS

PEER = "runqlat"
# With -d the ledger is always armed, as it is during a fault.
TOOLS: dict[str, list[Word]] = {
    "stalldx": [STALLDX, "-j", "watch"],
    PEER: [PEER],
    "stalldx, naming culprits": [STALLDX, "-j", "-d", "watch"],
}


def host_switches() -> int:
    return int(Path("/proc/stat").read_text().split("\nctxt ")[1].split()[0])


def cost(command: list[Word]) -> float:
    """Nanoseconds a switch, over every program that the tool has attached."""
    with Sandbox() as sandbox:
        tool = sandbox.spawn(*command)
        wait_until_attached(tool, "")
        time.sleep(0.7)
        spent, switches = sum(run_times(tool, "").values()), host_switches()
        pair = Load(sandbox, "pipeline", "switch", batch=100, cpus=CPUS[-1:])
        time.sleep(0.6)
        pair.stop()
        return (sum(run_times(tool, "").values()) - spent) / (host_switches() - switches)


def measure(rounds: int) -> None:
    with statistics_enabled():
        results = [{name: cost(command) for name, command in TOOLS.items()} for _ in range(rounds)]
    for name in TOOLS:
        ratios = [each[name] / each[PEER] for each in results]
        print(f"{name:26} {spread([each[name] for each in results]):>22} ns a switch"
              + ("" if name == PEER else f", {spread(ratios, 2)} of {PEER}"))
