"""BPF run time for each context switch, beside runqlat's, under a ping-pong through pipes."""
import time
from pathlib import Path

from tools.bench.cost.tracers import compare, run_times, wait_until_attached
from tools.lab.rig.sandbox import Sandbox, Word
from tools.lab.rig.victims import Load
from tools.lab.stage import CPUS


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
    compare("runqlat", ["runqlat"], lambda command: [cost(command)], ["a switch"], rounds)
