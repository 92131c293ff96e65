"""Receive paths that overflow, saturated links, lossy paths, and traffic that harms nobody."""
from collections.abc import Iterator
from typing import Any

from tools.lab.rig.network import Link, Service, iperf3, iperf3_server, nginx, wrk
from tools.lab.rig.victims import Load, Victim, bytes_moved
from tools.lab.stage import Stage, way

# Servers take this long over a reply, so that a late wake-up does not pass for harm.
THINK_US = 1000


def requests(stage: Stage, link: Link, **settings: Any) -> tuple[Load, Service]:
    """A client that makes requests over lasting TCP connections, and is watched."""
    service = link.server.serve("api", "reply", pause=THINK_US)
    client = service.client(link.client, "client", "request", **{"rate": 100, **settings})
    stage.watch(client)
    return client, service


def questions(stage: Stage, link: Link, **settings: Any) -> tuple[Load, Service]:
    """The same over UDP."""
    service = link.server.serve("resolver", "answer", **{"pause": THINK_US, **settings})
    client = service.client(link.client, "client", "ask", rate=100)
    stage.watch(client)
    return client, service


def delivered_stream(stage: Stage, link: Link, **settings: Any) -> tuple[Load, Victim]:
    """Datagrams that ask for nothing, watched by how many are sent for each that arrives."""
    sink = link.server.serve("player", "answer", buffer=4_000_000)
    delivery = Victim(lambda: (link.server.counters()["UdpInDatagrams"],
                               link.client.counters()["IpOutRequests"]))
    stage.watch(delivery)
    return sink.client(link.client, "streamer", "flood", size=1400, **settings), delivery


def web_traffic_is_cpu_work(stage: Stage) -> None:
    stage.may_cause("cpu_load", "runqueue")


@way("net_in")
def flooded_udp_server(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    client, service = questions(stage, link, pause=400, buffer=32_000)
    yield
    stage.expect("net_in", client, "resolver")
    for batch in 3, 2, 25:
        service.client(link.client, "flood", "flood", rate=800, batch=batch)
        yield


@way("net_in")
def bursts_into_small_buffer(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    iperf3(link.client, iperf3_server(link.server), "--udp", "--bitrate", "80M", "--window", "2M")
    client, service = questions(stage, link, buffer=64_000)
    yield
    stage.expect("net_in", client, "resolver")
    bursts = service.client(link.client, "flood", "flood", rate=5, batch=100, size=200)
    yield
    bursts.replace(rate=4, batch=3000)
    yield


@way("net_in")
def slow_accept(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    service = link.server.serve("shop", "greet", backlog=2, pause=3 * THINK_US)
    visitors = service.client(link.client, "visitor", "visit", rate=100)
    stage.watch(visitors)
    yield
    stage.expect("net_in", visitors, "shop")
    for copies in 9, 10, 30:
        visitors.add(copies)
        yield


@way("net_in")
def small_socket_beside_bulk(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    iperf3(link.client, iperf3_server(link.server), "--bitrate", "2G")
    client, service = questions(stage, link, pause=8 * THINK_US, buffer=8000)
    yield
    stage.expect("net_in", client, "resolver")
    for rate in 140, 400:
        service.client(link.client, "flood", "flood", rate=rate)
        yield


@way("net_in", set_aside=True)
def nginx_with_short_backlog(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    site = nginx(link.server, 200_000, backlog=4)
    visitors = site.client(link.client, "visitor", "visit", copies=4, rate=50)
    stage.watch(visitors)
    yield
    web_traffic_is_cpu_work(stage)
    stage.expect("net_in", visitors, "nginx")
    for connections in 100, 200, 400:
        wrk(link.client, site, connections, "--header", "Connection: close")
        yield


@way("net_out")
def upload_through_shaper(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    client, _ = requests(stage, link)
    server = iperf3_server(link.server)
    link.uplink.shape(400)
    yield
    iperf3(link.client, server)
    stage.expect("net_out", client, "iperf3")
    for megabits in 400, 80, 10:
        link.uplink.shape(megabits)
        yield


@way("net_out")
def udp_into_short_queue(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    link.uplink.shape(50, queue_ms=0.2, burst="4kb")
    stream, delivery = delivered_stream(stage, link, rate=1000, batch=2)
    yield
    stage.expect("net_out", delivery, "streamer")
    for batch in 7, 10, 25:
        stream.replace(batch=batch)
        yield


@way("net_out")
def bursts_into_short_queue(stage: Stage) -> Iterator[None]:
    """The queue is nearly always empty, and only its drops tell."""
    link = Link(stage)
    link.uplink.shape(100, queue_ms=0.1, burst="8kb")
    stream, delivery = delivered_stream(stage, link, rate=200, batch=2)
    yield
    stage.expect("net_out", delivery, "streamer")
    for rate, batch in (50, 25), (10, 60), (5, 400):
        stream.replace(rate=rate, batch=batch)
        yield


@way("net_out")
def small_class_beside_bulk(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    client, api = requests(stage, link)
    archive = link.server.serve("archive", "reply")
    link.uplink.shape_ports(20, api.port, archive.port)
    iperf3(link.client, iperf3_server(link.server), "--bitrate", "1G")
    yield
    archive.client(link.client, "backup", "request", copies=2, size=60_000)
    stage.expect("net_out", client, "backup")
    for megabits in 20, 4:
        link.uplink.shape_ports(megabits)
        yield


@way("net_out")
def shaper_on_router(stage: Stage) -> Iterator[None]:
    """The sender cannot see this queue, so it overruns it and retransmits: that is no net_loss."""
    link = Link(stage, routed=True)
    client, _ = requests(stage, link)
    server = iperf3_server(link.server)
    link.onward.shape(200, queue_ms=3)
    yield
    iperf3(link.client, server, "--congestion", "cubic", "--parallel", 4)
    stage.expect("net_out", client, "iperf3")
    for megabits, queue_ms in (200, 3), (20, 10), (20, 200):
        link.onward.shape(megabits, queue_ms)
        yield


@way("net_out", set_aside=True)
def downloads_from_nginx(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    client, api = requests(stage, link)
    site = nginx(link.server, 500_000)
    link.downlink.shape_ports(300, api.port, site.port, packets=200)
    yield
    wrk(link.client, site, 8)
    stage.expect("net_out", client, "nginx")
    for megabits in 300, 100, 25:
        link.downlink.shape_ports(megabits)
        yield


# With no distance to cross, a quick resend costs next to nothing. So where transfers are long
# enough for those, rows are labelled by the injected loss alone, and not by a victim.
@way("net_loss")
def upload_over_lossy_path(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    link.uplink.limit_segments(1)
    server = iperf3_server(link.server)
    requests(stage, link, copies=8, rate=200)
    iperf3(link.client, server, "--bitrate", "100M", "--parallel", 2)
    yield
    stage.expect("net_loss", culprit="iperf3")
    for share in 0.01, 0.03, 0.1:
        link.server.lose(share)
        yield


@way("net_loss")
def requests_over_lossy_path(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    client, _ = requests(stage, link, copies=4, rate=400)
    yield
    stage.expect("net_loss", client, "client")
    for share in 0.02, 0.06, 0.2:
        link.server.lose(share)
        yield


@way("net_loss")
def policer_on_router(stage: Stage) -> Iterator[None]:
    link = Link(stage, routed=True)
    link.uplink.limit_segments(4)
    server = iperf3_server(link.server)
    iperf3(link.client, server, "--bitrate", "60M", "--parallel", 4, "--congestion", "cubic")
    received = bytes_moved(server.process)
    stage.watch(received)
    yield
    stage.expect("net_loss", received, "iperf3")
    for kilobytes in 10_000, 2000:
        link.router.drop(f"limit rate over {kilobytes} kbytes/second")
        yield


@way("net_loss")
def small_link_beside_bulk(stage: Stage) -> Iterator[None]:
    healthy, link = Link(stage), Link(stage)
    iperf3(healthy.client, iperf3_server(healthy.server), "--bitrate", "2G")
    link.uplink.limit_segments(1)
    requests(stage, link, copies=3, size=20_000)
    yield
    stage.expect("net_loss", culprit="client")
    for share in 0.02, 0.1:
        link.server.lose(share)
        yield


@way("net_loss", set_aside=True)
def pages_over_lossy_path(stage: Stage) -> Iterator[None]:
    link = Link(stage, routed=True)
    link.downlink.limit_segments(2)
    site = nginx(link.server, 30_000)
    pages = bytes_moved(wrk(link.client, site, 3))
    stage.watch(pages)
    web_traffic_is_cpu_work(stage)
    yield
    stage.expect("net_loss", pages, "nginx")
    for share in 0.04, 0.08, 0.15:
        link.router.lose(share, f"tcp sport {site.port}")
        yield


@way("normal")
def fast_link(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    requests(stage, link)
    yield
    iperf3(link.client, iperf3_server(link.server), "--bitrate", "400M", "--parallel", 3)
    yield
    # The odd lost packet, which every real path has.
    link.server.lose(0.0005, "meta length > 1000")
    yield


@way("normal")
def shaper_with_room(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    sink = link.server.serve("archive", "reply")
    link.uplink.shape(100, burst="16kb")
    requests(stage, link)
    yield
    for rate in 100, 60, 40:
        sink.client(link.client, "backup", "request", rate=rate, size=36_000)
        yield


@way("normal")
def firewall_and_closed_port(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    requests(stage, link)
    closed, filtered = link.server.new_port(), link.server.new_port()
    link.server.drop(f"th dport {filtered}")
    yield
    for port in closed, filtered:
        link.client.load("scanner", "flood", host=link.server.address, port=port, rate=500,
                         batch=20)
        link.client.load("scanner", "visit", host=link.server.address, port=port, copies=8)
        yield


@way("normal")
def udp_that_is_read_in_time(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    requests(stage, link)
    sink = link.server.serve("player", "answer", buffer=4_000_000)
    sink.client(link.client, "streamer", "flood", rate=1000, batch=20, size=1200)
    yield
    # A socket that its owner has forgotten, and that gets the odd announcement.
    forgotten = link.server.serve("applet", "answer", buffer=2000, pause=1_000_000_000)
    forgotten.client(link.client, "announcer", "flood", rate=2, size=1400)
    yield
    yield


@way("normal")
def rare_overflow(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    requests(stage, link)
    sink = link.server.serve("player", "answer", buffer=4_000_000)
    sink.client(link.client, "streamer", "flood", rate=500, batch=20, size=1200)
    shop = link.server.serve("shop", "greet")
    shop.client(link.client, "visitor", "visit", rate=600)
    yield
    small = link.server.serve("applet", "answer", buffer=2000, pause=THINK_US)
    bursts = small.client(link.client, "announcer", "flood", rate=1, batch=15, size=1400)
    yield
    bursts.replace(rate=2, batch=28)
    yield
    # Listeners overflow too: each of these visitors is turned away once a second.
    bursts.stop()
    stuck = link.server.serve("admin", "greet", backlog=0, pause=1_000_000_000)
    stuck.client(link.client, "prober", "visit", copies=4)
    yield


@way("normal")
def background_loss(stage: Stage) -> Iterator[None]:
    """What a host that faces the internet always has."""
    link = Link(stage)
    link.uplink.limit_segments(1)
    iperf3(link.client, iperf3_server(link.server), "--bitrate", "40M", "--parallel", 4)
    link.server.serve("api", "reply").client(link.client, "client", "request", copies=4, rate=300)
    yield
    for share in 0.001, 0.002, 0.003:
        link.server.lose(share)
        yield


@way("normal")
def rare_queue_drop(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    link.uplink.shape(200, queue_ms=0.5, burst="16kb")
    delivered_stream(stage, link, rate=1000, batch=8)
    yield
    link.client.load("announcer", "flood", host=link.server.address, port=9, rate=1, batch=55,
                     size=1400)
    yield
    yield


@way("normal", set_aside=True)
def busy_web_server(stage: Stage) -> Iterator[None]:
    link = Link(stage)
    site = nginx(link.server, 10_000)
    link.downlink.shape(20_000, burst="1mb")
    web_traffic_is_cpu_work(stage)
    yield
    wrk(link.client, site, 16)
    yield
    wrk(link.client, site, 16, "--header", "Connection: close")
    yield
