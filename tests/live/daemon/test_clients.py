"""What the sockets serve, and to whom."""
import contextlib
import signal
import time
from concurrent.futures import ThreadPoolExecutor

from tests.live.daemon.running import LONG, connect, free_port, request, wait_for

MISBEHAVIOUR = [
    b"", b"GET /metrics HTTP/1.1\r\nHost: a", bytes(range(256)), b"GET\r\n\r\n",
    b"POST /status HTTP/1.1\r\nContent-Length: 100\r\n\r\n{",
    b"POST /status HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
    b"POST /status HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n",
    b"GET /history/chunks HTTP/1.1\r\n\r\n", b"GET /metrics HTTP/1.1\r\n\r\n" * 20,
]


def listen(agent):
    address = ("127.0.0.1", free_port())
    agent.start("listen", "%s:%d" % address)
    return address


def tcp_sockets(agent):
    own = set()
    for path in agent.proc("fd").iterdir():
        with contextlib.suppress(FileNotFoundError):
            own.add(path.readlink().name)
    return [line for table in ("net/tcp", "net/tcp6") if agent.proc(table).exists()
            for line in agent.proc(table).read_text().splitlines()[1:]
            if f"socket:[{line.split()[9]}]" in own]


def test_tcp_is_off_until_asked_for_and_then_read_only(agent):
    agent.start()
    assert not tcp_sockets(agent)
    address = ("127.0.0.1", free_port())
    agent.reload(agent={"listen": "%s:%d" % address})
    assert tcp_sockets(agent) and request(address, "/healthz") == (200, b"ok\n")
    assert b"stalldx_collector_up" in request(address, "/metrics?x=1")[1]
    assert request(address, "/metrics", "HEAD") == (200, b"")
    for path in "/", "/status", "/incidents", "/history/pending", "/incidents/annotate", "/maps":
        assert request(address, path)[0] == 404
    assert request(address, "/metrics", "POST")[0] in (405, 501)


def test_metrics_leave_out_what_was_not_measured(agent):
    agent.start().wait_for_samples(3)
    metrics = agent.metrics()
    assert metrics['stalldx_fault_assessed{fault="net_in"}'] == 0
    assert 'stalldx_fault_probability{fault="net_in"}' not in metrics
    assert metrics['stalldx_fault_probability{fault="runqueue"}'] < 0.5
    assert metrics["stalldx_samples_total"] >= 3 and metrics["stalldx_bpf_map_bytes"] > 0
    assert any(series.startswith("stalldx_latency_seconds_count") for series in metrics)


def test_scrapes_are_served_from_the_last_sample(agent):
    def measured(_):
        return {series: value for series, value in agent.metrics().items()
                if series.startswith(("stalldx_feature", "stalldx_samples_total"))}

    agent.start().wait_for_samples(2)
    assert agent.reload(agent={"interval": "1h"}) is None
    time.sleep(0.2)
    with ThreadPoolExecutor(4) as scrapers:
        first, *rest = scrapers.map(measured, range(40))
    assert len(first) > 20 and all(each == first for each in rest)


def test_a_descriptor_that_a_client_had_is_watched_when_it_is_used_again(agent):
    """Here the listener of a reload gets it, with no other client in between."""
    agent.start()
    address = ("127.0.0.1", free_port())
    agent.configure(agent={"listen": "%s:%d" % address})
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "reloaded" in agent.log)
    assert request(address, "/healthz")[0] == 200


def first_line(address, data):
    """A server that hangs up on unread data may reset the connection before we read its answer."""
    with connect(address) as client:
        try:
            client.sendall(data)
            return client.recv(64).partition(b"\r")[0]
        except ConnectionError:
            return b"HTTP/1.1 4xx, or a reset"


def test_oversized_and_malformed_requests_are_refused(agent):
    for address in listen(agent), agent.socket:
        for data in (b"GET /" + b"a" * 100_000, b"GET /metrics HTTP/1.1\r\n" + b"A: b\r\n" * 20_000,
                     b"GET /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n"):
            assert first_line(address, data).startswith(b"HTTP/1.1 4")
    for body in "[1]", "{", '{"id": "x", "label": 5}':
        status, answer = request(agent.socket, "/incidents/annotate", "POST", body=body)
        assert status >= 400 and b'"error"' in answer


def test_misbehaving_clients_delay_no_sample_and_lock_nobody_out(agent):
    agent.configure(agent={"interval": "250ms"})
    address = listen(agent)
    descriptors = len(list(agent.proc("fd").iterdir()))
    before = agent.status()
    with contextlib.ExitStack() as stack:
        for target, count in (address, 400), (agent.socket, 200):
            for index in range(count):
                client = stack.enter_context(wait_for(lambda: try_to_connect(target)))
                client.sendall(MISBEHAVIOUR[index % len(MISBEHAVIOUR)])
        time.sleep(20 if LONG else 1)
        assert request(address, "/healthz")[0] == 200
        after = agent.status()
        assert len(list(agent.proc("fd").iterdir())) < descriptors + 256 + 200 + 10
    assert after["samples"] >= before["samples"] + 3
    assert after["missed_samples"] - before["missed_samples"] <= (0 if LONG else 1)
    wait_for(lambda: len(list(agent.proc("fd").iterdir())) <= descriptors + 3)


def try_to_connect(address):
    """A Unix socket whose backlog is full turns a client with a time limit away."""
    with contextlib.suppress(BlockingIOError):
        return connect(address)
