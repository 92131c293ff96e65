"""Counted resources that run out."""
import os
import resource
import sys

from tools.drills.answers import Fault, copies_of, who
from tools.drills.drill import Drill, Meter, row
from tools.drills.judge import expect
from tools.lab.rig.network import Host, redis

THREAD_LEAK = """
import contextlib, threading, time
while True:
    with contextlib.suppress(RuntimeError):
        threading.Thread(target=time.sleep, args=[1000]).start()
    time.sleep(0.02)
"""
# Effects that a server without descriptors, or a client without ports, may truly have.
WAITS = "slow_service", "upstream_wait"


@row(14)
def out_of_descriptors(drill: Drill) -> None:
    """Redis gets more clients than it has file descriptors."""
    host, limit = Host(drill), drill.random.randint(48, 128)
    server = redis(host)
    pid = server.process.pid
    # Under a limit that it starts with, Redis turns clients away before it runs out.
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (limit, limit))
    drill.start_agent()
    drill.baseline()
    host.spawn("redis-benchmark", "-p", server.port, "-I", "-c", limit + 20)
    expect(drill, Fault("limit_reached", ["fds"], culprit=who("redis-server", server.process)),
           beside=WAITS)
    used = len(os.listdir(f"/proc/{pid}/fd"))
    drill.confirm(used == limit, f"it has {used} of {limit} descriptors open")


@row(14)
def out_of_pids(drill: Drill) -> None:
    """A service leaks threads until its cgroup may have no more."""
    group, limit = drill.cgroup(drill.name("pod"), "pids"), drill.random.randint(20, 50)
    group.file("pids", "pids.max").write_text(str(limit))
    drill.start_agent()
    drill.baseline()
    name = drill.name("api")
    service = drill.spawn(sys.executable, "-c", THREAD_LEAK, name=name, cgroup=group)
    expect(drill, Fault("limit_reached", ["pids", group.name], culprit=who(name, service)))
    refused = group.counter("pids", "pids.events", "max")
    drill.confirm(refused, f"{refused} threads were refused at a limit of {limit}")


@row(14)
def out_of_ports(drill: Drill) -> None:
    """A client connects anew for each request, until all its ports are in TIME_WAIT."""
    host, rate = Host(drill), drill.random.randint(40, 80)
    host.set("ipv4/ip_local_port_range", f"40000 {40_000 + 2 * rate}")
    host.set("ipv4/tcp_tw_reuse", 0)
    server = redis(host)
    drill.start_agent()
    client = server.client(host, drill.name("client"), "visit", rate=rate)
    usual = drill.baseline(client.operations, seconds=2)
    meter = Meter(client.operations)
    expect(drill, Fault("limit_reached", ["ports"], culprit=copies_of(client)), beside=WAITS)
    closing = len(host.run("ss", "-Htn", "state", "time-wait").splitlines())
    drill.confirm(closing >= 2 * rate, f"{closing} sockets are in TIME_WAIT")
    drill.confirm_slowed("requests", usual, meter.rate())
