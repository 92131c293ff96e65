"""BPF run time for each block request, beside biolatency's, under fio's random reads."""
import json
import time

from tools.bench.cost.tracers import compare, run_times, wait_until_attached
from tools.lab.rig.sandbox import MIB, Sandbox, Word, program, run
from tools.lab.rig.storage import LoopDevice

DEPTHS = 1, 32


def read_randomly(device: LoopDevice, depth: int) -> int:
    report = run(program("fio"), "--name=bench", f"--filename={device.path}", "--direct=1",
                 "--rw=randread", "--ioengine=libaio", f"--iodepth={depth}", "--time_based",
                 "--runtime=600ms", "--output-format=json")
    return int(json.loads(report)["jobs"][0]["read"]["total_ios"])


def costs(device: LoopDevice, command: list[Word]) -> list[float]:
    """Nanoseconds a request at each depth, with only this tool attached."""
    found = []
    with Sandbox() as sandbox:
        process = sandbox.spawn(*command)
        wait_until_attached(process, "block")
        time.sleep(0.2)
        for depth in DEPTHS:
            before = sum(run_times(process, "block").values())
            requests = read_randomly(device, depth)
            found.append((sum(run_times(process, "block").values()) - before) / requests)
    return found


def measure(rounds: int) -> None:
    with Sandbox(60 * rounds) as sandbox:
        device = LoopDevice(sandbox, 64 * MIB, in_memory=True, filled=True)
        compare("biolatency", ["biolatency"], lambda command: costs(device, command),
                [f"a request at depth {depth}" for depth in DEPTHS], rounds)
