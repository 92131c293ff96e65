"""Services that wait for a reader, a transaction or a peer, and ones that are quiet or busy."""
import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path

from tools.drills.answers import Fault, Time, who
from tools.drills.drill import Check, Drill, Meter, row
from tools.drills.judge import expect, expect_health, expect_time, is_ours
from tools.lab.rig.network import (Host, Link, Service, iperf3, iperf3_server, nginx, redis,
                                   start_nginx, wrk)
from tools.lab.rig.postgres import Postgres
from tools.lab.rig.sandbox import KIB, wait_until
from tools.lab.rig.victims import Load

# For faults that are told from what is usual, which takes this much traffic to learn.
LONG_BASELINE_SECONDS = 10
POSTGRES_PORT = 5432
OVER_TCP = "-h", "127.0.0.1", "postgres"
UNKNOWN_FRAMES = """
import socket, sys, time
wire = socket.socket(socket.AF_PACKET, socket.SOCK_RAW)
wire.bind((sys.argv[1], 0))
while True:
    wire.send(bytes.fromhex("ffffffffffff 020000000001 88b5") + bytes(46))
    time.sleep(1 / int(sys.argv[2]))
"""


class Site:
    """wrk and nginx on one host, and the application behind them on another."""

    def __init__(self, drill: Drill, answer_seconds: float = 0.02) -> None:
        self.link, self.log = Link(drill), drill.scratch / "access.json"
        shop, self._mode = application(drill, self.link.server, answer_seconds)
        self.application = who("shop", shop.process)
        self.port, self.address = shop.port, f"{shop.address}:{shop.port}"
        self.front = Service("127.0.0.1", 80, start_nginx(self.link.client, 80, f"""
            log_format timed '{{"msec":$msec,"request_time":$request_time,"status":$status}}';
            access_log {self.log} timed; proxy_connect_timeout 3s;
            server {{ listen 80; location / {{ proxy_pass http://{self.address}; }} }}"""))
        self.nginx = who("nginx", self.front.process)
        wrk(self.link.client, self.front, drill.random.randint(4, 8))

    def answer(self, status: int, seconds: float) -> None:
        set_answer(self._mode, status, seconds)

    def successes(self) -> int:
        return self.log.read_text().count('"status":200')


class Callers:
    """Clients whose connections each last for one request."""

    def __init__(self, drill: Drill, host: Host, address: str, port: int, count: int) -> None:
        name, self._dots = drill.name("caller"), drill.scratch / drill.unique("dots")
        with self._dots.open("wb") as dots:
            self.who = who(name, host.spawn(
                sys.executable, "-I", Path(__file__).with_name("caller.py"), address, port, count,
                count * drill.random.uniform(0.02, 0.04), name=name, output=dots.fileno()))

    def answers(self) -> int:
        return self._dots.stat().st_size


def application(drill: Drill, host: Host, seconds: float,
                cgroup: Iterable[Path] = ()) -> tuple[Service, Path]:
    """Gives the file that holds the status and the seconds of its answers, too."""
    port, mode = drill.random.randint(8000, 8999), drill.scratch / drill.unique("mode")
    set_answer(mode, 200, seconds)
    process = host.spawn(sys.executable, "-I", Path(__file__).with_name("upstream.py"), port, mode,
                         name="shop", cgroup=cgroup)
    host.wait_for_port(port)
    return Service(host.address, port, process), mode


def set_answer(mode: Path, status: int, seconds: float) -> None:
    draft = mode.with_suffix(".new")
    draft.write_text(f"{status} {seconds}")
    draft.replace(mode)


def expect_unjudged(drill: Drill) -> None:
    """With no past, it cannot tell these waits from long polls, and must not rule them out."""
    answer = drill.agent.start_alone("diagnose", "duration", "2s").answer()
    reasons = {each["name"]: each["reason"] for each in answer["not_assessed"]}
    elsewhere = {each["name"] for each in answer["faults"] if not is_ours(drill, each)}
    drill.checks.append(Check(
        "diagnose", "the two faults are not assessed", ", ".join(reasons) or "all are assessed",
        [f"{name} is ruled out" for name in ("slow_service", "upstream_wait")
         if "usual" not in reasons.get(name, "") and name not in elsewhere], answer))


def database_on_tcp(drill: Drill, host: Host) -> Postgres:
    return Postgres(drill, drill.scratch, "-h", "127.0.0.1", netns=host.name)


@row(8)
def unread_pipe(drill: Drill) -> None:
    """A service logs to a pipe, and the process at the other end does not read."""
    name, (reading, writing) = drill.name("logger"), os.pipe()
    command = drill.variant(["cat"], ["sleep", "infinity"])
    reader = drill.spawn(*command, name=name, stdin=reading)
    service = Load(drill, drill.name("api"), "print", output=writing, rate=200,
                   block=drill.random.randint(200, 2000)).wait_for()
    os.close(reading)
    os.close(writing)
    drill.start_agent()
    if command == ["cat"]:
        drill.baseline(service.operations)
        os.kill(reader.pid, signal.SIGSTOP)
    pid = service.processes[0].pid
    wait_until(lambda: "pipe_write" in Path(f"/proc/{pid}/wchan").read_text(), "the pipe to fill")
    time.sleep(1 + drill.random.random())
    lines = Meter(service.operations)
    expect_time(drill, pid, Time("pipe", on="pipe", holder=who(name, reader)))
    drill.confirm(not lines.rate(), f"it stays at line {service.operations()} before {command[0]}")


@row(9)
def idle_transaction(drill: Drill) -> None:
    """A session is left in a transaction, with rows locked that all of pgbench's clients update."""
    host, clients = Host(drill), drill.random.randint(20, 40)
    database = database_on_tcp(drill, host)
    bench = database.spawn("pgbench", "--no-vacuum", f"--client={clients}", "--rate=100",
                           "--time=100", *OVER_TCP, netns=host.name)
    drill.start_agent()
    usual = drill.baseline(database.transactions, LONG_BASELINE_SECONDS)
    database.spawn("psql", "-X", "-c", "BEGIN", "-c", "UPDATE pgbench_branches SET bbalance = 0",
                   "-f", "-", *OVER_TCP, netns=host.name, stdin=subprocess.PIPE)
    meter = Meter(database.transactions)
    expect(drill, Fault("slow_service", [POSTGRES_PORT], culprit=who("postgres", database.server),
                        function="ProcSleep|WaitOnLock", victim=who("pgbench", bench)),
           Fault("upstream_wait", [f"127.0.0.1:{POSTGRES_PORT}"], caused_by="slow_service"),
           alone=False, beside=["lock_wait"])
    expect_unjudged(drill)
    waiting = int(database.sql("SELECT count(*) FROM pg_locks WHERE NOT granted"))
    drill.confirm(waiting == clients, f"{waiting} of {clients} clients wait in pg_locks")
    drill.confirm_slowed("transactions", usual, meter.rate())


@row(9)
def cause_on_the_host(drill: Drill) -> None:
    """An application's requests wait for a file lock, or for its CPU quota."""
    host, group = Host(drill), drill.cgroup(drill.name("quota"), "cpu")
    shop, mode = application(drill, host, 0.005, group)
    callers = Callers(drill, host, "127.0.0.1", shop.port, drill.random.randint(12, 24))
    drill.start_agent()
    usual = drill.baseline(callers.answers, LONG_BASELINE_SECONDS)
    cause = drill.variant("lock_wait", "cpu_throttle")
    if cause == "lock_wait":
        drill.spawn("flock", mode, "sleep", "infinity")
    else:
        group.limit_cpu(0.002, period_us=500_000)
    meter = Meter(callers.answers)
    expect(drill, Fault("slow_service", [shop.port], victim=callers.who, caused_by=cause),
           alone=False, beside=[cause, "upstream_wait"])
    drill.confirm_slowed("answers", usual, meter.rate(), factor=2)


@row(10)
def slow_upstream(drill: Drill) -> None:
    """The application behind nginx starts to take a hundred times as long."""
    seconds = drill.random.uniform(0.01, 0.03)
    site = Site(drill, seconds)
    drill.start_agent()
    usual = drill.baseline(site.successes, LONG_BASELINE_SECONDS)
    site.answer(200, 100 * seconds)
    meter = Meter(site.successes)
    expect(drill, Fault("slow_service", [site.port], culprit=site.application),
           Fault("upstream_wait", [site.address], victim=site.nginx, caused_by="slow_service"),
           alone=False)
    drill.confirm_slowed("answers", usual, meter.rate())


@row(10)
def slow_after_restart(drill: Drill) -> None:
    """A quick application with brief connections slows down as the agent is restarted."""
    host = Host(drill)
    shop, mode = application(drill, host, 0.001)
    callers = Callers(drill, host, "127.0.0.1", shop.port, drill.variant(6, 1, 12))
    drill.start_agent()
    usual = drill.baseline(callers.answers, LONG_BASELINE_SECONDS + 2)
    drill.agent.restart()
    set_answer(mode, 200, drill.random.uniform(2, 4))
    meter = Meter(callers.answers)
    expect(drill, Fault("slow_service", [shop.port], culprit=who("shop", shop.process),
                        victim=callers.who, function=".*sleep.*"),
           alone=False, beside=["upstream_wait"])
    drill.confirm_slowed("answers", usual, meter.rate())


@row(10)
def blocked_event_loop(drill: Drill) -> None:
    """Redis is stopped, or runs one long command. Its clients use IPv6 or a Unix socket."""
    host, path = Host(drill), drill.scratch / "redis.sock"
    server = redis(host, "--unixsocket", path, "--enable-debug-command", "yes")
    over_ipv6, by_path = ["-h", "::1", "-p", str(server.port)], ["-s", str(path)]
    way, stop = drill.variant((over_ipv6, True), (by_path, False), (over_ipv6, False),
                              (by_path, True))
    drill.places.append(str(path))
    for _ in range(drill.random.randint(3, 6)):
        host.spawn("redis-cli", *way, "-r", -1, "-i", 0.02, "INCR", "calls")
    drill.start_agent()
    drill.baseline()
    if stop:
        os.kill(server.process.pid, signal.SIGSTOP)
    else:
        host.spawn("redis-cli", *way, "DEBUG", "SLEEP", 60)
    time.sleep(1)
    fault = Fault("slow_service", [server.port if way is over_ipv6 else path],
                  culprit=who("redis-server", server.process), says="not read")
    # A Unix socket keeps no time, so its wait is known only by watching.
    expect(drill, fault, alone=way is over_ipv6, beside=["upstream_wait"])
    unread = sum(int(line.split()[2]) > 0 for line in host.run("ss", "-Htx").splitlines())
    drill.confirm(unread >= 3, f"{unread} sockets hold unread requests")


@row(11)
def dropped_dependency(drill: Drill) -> None:
    """A firewall starts to drop all that nginx sends to its application."""
    site = Site(drill)
    drill.start_agent()
    usual = drill.baseline(site.successes, LONG_BASELINE_SECONDS)
    site.link.server.drop(f"tcp dport {site.port}")
    # Requests on connections that were open would take a minute to fail.
    wrk(site.link.client, site.front, drill.random.randint(20, 60))
    meter = Meter(site.successes)
    expect(drill, Fault("upstream_wait", [site.address], victim=site.nginx, says="(?i)connect"),
           beside=["slow_service", "net_loss"])
    repeated = site.link.client.counters()["TcpExtTCPSynRetrans"]
    drill.confirm(repeated > 20, f"{repeated} SYNs were sent again")
    drill.confirm_slowed("answers", usual, meter.rate())


@row(11)
def refused_dependency(drill: Drill) -> None:
    """An application dies, or a firewall starts to reject its clients."""
    link = Link(drill)
    shop, _ = application(drill, link.server, 0.005)
    callers = Callers(drill, link.client, shop.address, shop.port, drill.random.randint(2, 8))
    drill.start_agent()
    usual = drill.baseline(callers.answers)
    if drill.variant(True, False):
        drill.stop(shop.process)
    else:
        link.server.set("ipv4/icmp_ratelimit", 0)
        link.server.run("nft", "table inet lab { chain lab { type filter hook input priority 0; "
                        f"tcp dport {shop.port} reject; }}; }}")
    meter = Meter(callers.answers)
    expect(drill, Fault("upstream_wait", [f"{shop.address}:{shop.port}"], victim=callers.who,
                        says="(?i)connects .* fail"))
    drill.confirm_slowed("answers", usual, meter.rate())


@row(24)
def changing_traffic(drill: Drill) -> None:
    """A database's load ends beside its replica, and workers start to wait at a busy Redis."""
    host = Host(drill)
    database, server = database_on_tcp(drill, host), redis(host)
    database.spawn("pg_receivewal", "-h", "127.0.0.1", "--synchronous", "-D", database.socket,
                   netns=host.name)
    bench = database.spawn("pgbench", "--no-vacuum", f"--client={drill.variant(4, 1)}", "--rate=50",
                           "--time=100", *OVER_TCP, netns=host.name)
    for _ in range(3):
        host.spawn("redis-cli", "-p", server.port, "-r", -1, "-i", 0.05, "PING")
    drill.start_agent()
    usual = drill.baseline(database.transactions, LONG_BASELINE_SECONDS)
    drill.stop(bench)
    workers = drill.random.randint(4, 12)
    for _ in range(workers):
        host.spawn("redis-cli", "-p", server.port, "BLPOP", "jobs", 0)
    expect_health(drill, seconds=9)
    blocked = f"blocked_clients:{workers}" in host.run("redis-cli", "-p", server.port, "INFO")
    drill.confirm(blocked and usual > 10,
                  f"{workers} workers wait, and {usual:.0f} transactions a second have ended")


@row(24)
def quiet_connections(drill: Drill) -> None:
    """Long polls, unused keep-alive connections, an upload and a replication stream."""
    site = Site(drill, answer_seconds=drill.random.uniform(3, 6))
    host, spare = site.link.client, drill.random.randint(20, 60)
    page = nginx(host, KIB)
    os.kill(wrk_until_served(host, page, spare), signal.SIGSTOP)
    iperf3(host, iperf3_server(site.link.server), "--bitrate", "2M")
    database = database_on_tcp(drill, host)
    database.spawn("pg_receivewal", "-h", "127.0.0.1", "-D", database.socket, netns=host.name)
    database.bench(rate=drill.random.randint(1, 10))
    drill.start_agent()
    expect_health(drill, seconds=2 * LONG_BASELINE_SECONDS)
    connections, polls = host.counters()["TcpCurrEstab"], site.successes()
    state = database.sql("SELECT state FROM pg_stat_replication")
    drill.confirm(connections > 2 * spare and polls and state == "streaming",
                  f"{connections} sockets are open, {polls} polls ended, the replica is {state}")


def wrk_until_served(host: Host, page: Service, connections: int) -> int:
    """Gives the pid of a wrk that has used each of its connections."""
    process = wrk(host, page, connections)
    wait_until(lambda: host.run("ss", "-Hti", f"dport = {page.port}").count("bytes_received")
               >= connections, "wrk")
    return process.pid


@row(28)
def database_at_full_speed(drill: Drill) -> None:
    """pgbench asks PostgreSQL as fast as it answers."""
    host = Host(drill)
    database = database_on_tcp(drill, host)
    database.spawn("pgbench", "--no-vacuum", "--time=100", *OVER_TCP, netns=host.name)
    drill.start_agent()
    meter = Meter(database.transactions)
    expect_health(drill)
    rate = meter.rate()
    drill.confirm(rate > 200, f"{rate:.0f} transactions a second")


@row(28)
def web_server_at_full_speed(drill: Drill) -> None:
    """wrk asks nginx as fast as it answers."""
    host = Host(drill)
    wrk(host, nginx(host, drill.random.randint(1, 8) * KIB), drill.random.randint(1, 16))
    drill.start_agent()
    meter = Meter(lambda: host.counters()["TcpOutSegs"])
    expect_health(drill)
    rate = meter.rate()
    drill.confirm(rate > 2000, f"{rate:.0f} segments a second")


@row(28)
def harmless_waits_and_drops(drill: Drill) -> None:
    """Event loops wait in io_uring, and an interface drops frames of a type that nobody knows."""
    loops = Load(drill, drill.name("loop"), "ring", copies=drill.random.randint(2, 8))
    link = Link(drill)
    drill.places.append(link.downlink.device)
    link.client.spawn(sys.executable, "-c", UNKNOWN_FRAMES, link.uplink.device,
                      drill.random.randint(50, 300))
    drill.start_agent()
    expect_health(drill)
    waiting = sum("io_" in Path(f"/proc/{process.pid}/wchan").read_text()
                  for process in loops.processes)
    drill.confirm(waiting == len(loops.processes), f"{waiting} loops wait in io_uring")
    device, = json.loads(link.server.run("ip", "-j", "-s", "link", "show", link.downlink.device))
    dropped = device["stats64"]["rx"]["dropped"]
    drill.confirm(dropped > 200, f"{dropped} frames were dropped")
