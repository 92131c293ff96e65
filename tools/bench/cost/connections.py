"""BPF run time for each outgoing TCP connection, beside the CPU time of the connection itself."""
import sys

from tools.bench.cost.tracers import run_times, spread, statistics_enabled, wait_until_attached
from tools.lab.rig.network import Host
from tools.lab.rig.sandbox import STALLDX, Sandbox

PROGRAM = "follow_ports"
CONNECTIONS = 10_000
CLIENT = f"""
import socket, time
listener, began = socket.create_server(("127.0.0.1", 80)), time.process_time_ns()
for _ in range({CONNECTIONS}):
    with socket.socket() as client:
        client.connect(("127.0.0.1", 80))
        listener.accept()[0].close()
print(time.process_time_ns() - began)
"""


def measure(rounds: int) -> None:
    """Both ends are on this host, and no data is sent."""
    times, shares = [], []
    with statistics_enabled(), Sandbox() as sandbox:
        tool = sandbox.spawn(STALLDX, "-j", "watch")
        wait_until_attached(tool, PROGRAM)
        for _ in range(rounds):
            before = run_times(tool, PROGRAM)[PROGRAM]
            own = int(Host(sandbox).run(sys.executable, "-c", CLIENT))
            spent = run_times(tool, PROGRAM)[PROGRAM] - before
            times.append(spent / CONNECTIONS)
            shares.append(spent / own)
    print(f"a connection: {spread(times)} ns, {spread(shares, 3)} of its CPU time")
