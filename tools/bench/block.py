"""BPF run time for each block request, beside biolatency's, under fio's random reads."""
import argparse
import json
import sys
import time

from tools.bench.hooks import run_times, spread, statistics_enabled, wait_until_attached
from tools.lab.rig.sandbox import MIB, STALLDX, Sandbox, Unavailable, Word, program, run
from tools.lab.rig.storage import LoopDevice

DEPTHS = 1, 32
PEER = "biolatency"
# With -d the ledger is always armed, as it is during a fault.
TOOLS: dict[str, list[Word]] = {
    "stalldx": [STALLDX, "-j", "watch"],
    PEER: [PEER],
    "stalldx, naming culprits": [STALLDX, "-j", "-d", "watch"],
}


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with statistics_enabled(), Sandbox(60 * options.rounds) as sandbox:
        device = LoopDevice(sandbox, 64 * MIB, in_memory=True, filled=True)
        rounds = [{name: costs(device, command) for name, command in TOOLS.items()}
                  for _ in range(options.rounds)]
    for column, depth in enumerate(DEPTHS):
        for name in TOOLS:
            times = [each[name][column] for each in rounds]
            ratios = [each[name][column] / each[PEER][column] for each in rounds]
            print(f"depth {depth:<3} {name:26} {spread(times):>22} ns a request"
                  + ("" if name == PEER else f", {spread(ratios, 2)} of {PEER}"))


if __name__ == "__main__":
    try:
        main()
    except Unavailable as reason:
        sys.exit(f"cannot run here: {reason}")
