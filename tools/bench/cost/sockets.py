"""The whole agent's CPU time on a host with many sockets, beside that of ss."""
import resource
import subprocess

from tools.bench.cost.agent import Agent
from tools.bench.cost.growth import python
from tools.bench.cost.threads import ROUNDS, cpu_shares
from tools.bench.cost.tracers import spread
from tools.lab.rig.network import Host
from tools.lab.rig.sandbox import Sandbox, Unavailable

COMPARED, MANY = 10_000, 100_000
# Both ends of each connection are in one process, which keeps to the usual limit on descriptors.
SOCKETS_PER_PROCESS = 1000
HOLD_CONNECTIONS = """
import os, socket, sys, time
def hold(count):
    listener = socket.create_server(("127.0.0.1", 0))
    held = []
    for _ in range(count // 2):
        client = socket.create_connection(listener.getsockname())
        server, _ = listener.accept()
        for speaker, hearer in (client, server), (server, client):
            speaker.send(b"x")
            hearer.recv(1)
        held += client, server
    os.write(1, b"\\n")
    time.sleep(3600)
for _ in range(int(sys.argv[1]) // int(sys.argv[2])):
    if not os.fork():
        hold(int(sys.argv[2]))
os.wait()
"""


def open_sockets(host: Host, count: int) -> None:
    process = host.spawn(*python(HOLD_CONNECTIONS, count, SOCKETS_PER_PROCESS),
                         output=subprocess.PIPE)
    for _ in range(count // SOCKETS_PER_PROCESS):
        if not process.stdout or not process.stdout.readline():
            raise Unavailable(f"cannot open {count} sockets")


def ss_seconds(host: Host) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    host.run("ss", "-tin")
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def coverage(agent: Agent) -> str:
    return f"{agent.status()['sockets']['sampled']:.0%} of the sockets in a sample"


def measure(seconds: int) -> None:
    with Sandbox(120 + 2 * ROUNDS * seconds) as sandbox:
        host = Host(sandbox)
        open_sockets(host, COMPARED)
        agent = Agent(sandbox)
        ours, = cpu_shares([agent.process], seconds)
        theirs = [ss_seconds(host) for _ in ours]
        print(f"{COMPARED} sockets, CPU a sample: agent {spread([s * 1e3 for s in ours], 2)} ms, "
              f"ss -tin {spread([s * 1e3 for s in theirs])} ms, ratio "
              f"{spread([one / other for one, other in zip(ours, theirs)], 3)}; {coverage(agent)}")
        open_sockets(host, MANY - COMPARED)
        ours, = cpu_shares([agent.process], seconds)
        print(f"{MANY} sockets: agent {spread([s * 100 for s in ours], 2)}% of a CPU, "
              f"{agent.memory_bytes() / 1e6:.1f} MB; {coverage(agent)}")
