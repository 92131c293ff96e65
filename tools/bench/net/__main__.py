"""BPF run time for each small UDP packet over a veth, beside empty programs on the same hooks."""
import argparse
import sys
import time
from pathlib import Path

from tools.bench.hooks import run_times, spread, statistics_enabled, wait_until_attached
from tools.lab.rig.network import Link
from tools.lab.rig.sandbox import STALLDX, Process, Sandbox, Unavailable, Word

PATHS = "plain", "through a qdisc", "all overflowing"
PEER = "empty programs"
# With -d the ledger is always armed, as it is during a fault.
TOOLS: dict[str, list[Word]] = {
    "stalldx": [STALLDX, "-j", "watch"],
    PEER: [sys.executable, Path(__file__).with_name("hold.py"),
           STALLDX.parent / "tools/bench/net/empty.bpf.o"],
    "stalldx, naming culprits": [STALLDX, "-j", "-d", "watch"],
}


class Route:
    def __init__(self, sandbox: Sandbox, path: str) -> None:
        self._link = Link(sandbox)
        reader = {"pause": 10**9} if path == "all overflowing" else {"buffer": 8_000_000}
        self._sink = self._link.server.serve("sink", "answer", **reader)
        if path == "through a qdisc":
            self._link.uplink.shape(10_000, burst="1mb")

    def cost(self, tool: Process) -> float:
        """Nanoseconds a packet."""
        client = self._link.client
        time_before, packets_before = run_times(tool, "net_"), client.counters()["IpOutRequests"]
        sender = self._sink.client(client, "sender", "flood", size=32)
        time.sleep(0.4)
        sender.stop()
        spent = sum(run_times(tool, "net_").values()) - sum(time_before.values())
        return spent / (client.counters()["IpOutRequests"] - packets_before)


def costs(routes: list[Route], command: list[Word]) -> list[float]:
    with Sandbox() as sandbox:
        tool = sandbox.spawn(*command)
        wait_until_attached(tool, "net_")
        time.sleep(0.2)
        return [route.cost(tool) for route in routes]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with statistics_enabled(), Sandbox(60 * options.rounds) as sandbox:
        routes = [Route(sandbox, path) for path in PATHS]
        rounds = [{name: costs(routes, command) for name, command in TOOLS.items()}
                  for _ in range(options.rounds)]
    for column, path in enumerate(PATHS):
        for name in TOOLS:
            times = [each[name][column] for each in rounds]
            ratios = [each[name][column] / each[PEER][column] for each in rounds]
            print(f"{path:16} {name:26} {spread(times):>18} ns a packet"
                  + ("" if name == PEER else f", {spread(ratios, 2)} of {PEER}"))


if __name__ == "__main__":
    try:
        main()
    except Unavailable as reason:
        sys.exit(f"cannot run here: {reason}")
