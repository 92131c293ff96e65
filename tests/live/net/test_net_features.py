"""What tells the three network faults apart, and who is charged for each."""
import json
from statistics import median

import pytest

from tests.live.net.traffic import place
from tests.live.watching import available
from tools.lab.rig.network import Link, iperf3, iperf3_server
from tools.lab.rig.sandbox import run


def test_the_queue_delay_is_the_backlog_over_the_rate(stage, watch):
    link = available(Link, stage)
    # 50 packets of 1,250 bytes take 100 ms at 5 Mbit/s.
    link.uplink.shape_ports(5, 9, packets=50)
    link.client.load("streamer", "flood", host=link.server.address, port=9, rate=1000, size=1208)
    where = place(link.uplink)
    watch.until(lambda seen: seen.total(where, "net_queue_drops"))
    samples = watch.during(0.6)
    assert 70 < median(samples.values(where, "net_queue_delay")) < 130
    assert median(samples.values(where, "net_queue_busy")) > 0.9


def test_a_queue_behind_a_full_driver_is_a_backlog(stage, watch):
    link = available(Link, stage)
    # The far end becomes a slow NIC with a ring, which a thread empties through a long firewall.
    available(link.client.run, "ethtool", "-K", link.uplink.device, "tso", "off")
    link.server.run("ethtool", "-K", link.downlink.device, "gro", "on")
    try:
        run("ip", "netns", "exec", link.server.name, "sh", "-c",
            f"echo 1 > /sys/class/net/{link.downlink.device}/threaded")
    except RuntimeError:
        pytest.skip("this kernel cannot give a veth a thread")
    link.server.drop("".join(f"udp sport {port} drop\n" for port in range(1, 3000)) + "udp dport 9")
    link.client.ip(f"link set {link.uplink.device} txqueuelen 100")
    link.client.tc(f"qdisc add dev {link.uplink.device} root pfifo_fast")
    link.client.load("streamer", "flood", host=link.server.address, port=9, copies=4, rate=500,
                     batch=100).wait_for(100)
    samples, where = watch.during(0.6), place(link.uplink)
    qdisc, = json.loads(link.client.run("tc", "-json", "-stats", "qdisc", "show", "dev",
                                        link.uplink.device))
    if qdisc["drops"] < qdisc["packets"]:
        pytest.skip("this kernel's veth does not hold its queue back")
    assert median(samples.values(where, "net_queue_busy")) > 0.3
    assert median(samples.values(where, "net_queue_drop_share")) > 0.3


# tbf drops what it has segmented by another path.
@pytest.mark.parametrize("segments", [1, 64])
def test_a_shaper_on_the_way_is_no_loss_and_its_sender_is_charged(stage, watch, segments):
    link = available(Link, stage, routed=True)
    link.uplink.limit_segments(segments)
    link.onward.shape(50, queue_ms=2, burst="2kb")
    available(iperf3, link.client, available(iperf3_server, link.server), "--parallel", 8,
              "--congestion", "reno")
    sender, shaper = place(link.uplink), place(link.onward)
    samples = watch.until(lambda seen: seen.total(sender, "tcp_retransmits") > 300 and
                          seen.charged(shaper, "net_out_use")[:1] == ["iperf3"])
    resent = samples.total(sender, "tcp_retransmits") / samples.total(sender, "net_packets_out")
    assert samples.total(shaper, "net_queue_drops") > 100
    assert median(samples.values(sender, "tcp_loss_share")) < resent / 4


def test_a_class_that_passes_the_queue_is_not_charged_for_it(stage, watch):
    link = available(Link, stage)
    archive = link.server.serve("archive", "reply")
    link.uplink.shape_ports(5, archive.port)
    link.client.load("bystander", "flood", host=link.server.address, port=9, rate=1000, batch=5,
                     size=1400)
    archive.client(link.client, "backup", "request", size=60_000).wait_for()
    where = place(link.uplink)
    watch.until(lambda seen: "backup" in seen.charged(where, "net_out_use"))
    assert watch.during(0.5).charged(where, "net_out_use")[0] == "backup"


def test_a_small_lossy_link_shows_beside_a_busy_one(stage, watch):
    busy, lossy = available(Link, stage), available(Link, stage)
    busy.server.serve("archive", "reply").client(busy.client, "bulk", "request", size=60_000,
                                                 rate=2000)
    lossy.uplink.limit_segments(1)
    lossy.server.lose(0.1, "meta length > 1000")
    lossy.server.serve("api", "reply").client(lossy.client, "client", "request", size=30_000,
                                              copies=4, rate=50)
    where = place(lossy.uplink)
    samples = watch.until(lambda seen: seen.total(where, "tcp_retransmits") > 150 and
                          seen.charged(where, "net_retransmit"))
    assert 0.04 < max(sample["features"]["tcp_loss_share"] for sample in samples)
    assert median(samples.values(place(busy.uplink), "tcp_loss_share")) < 0.005
    assert samples.charged(where, "net_retransmit") == ["client"]
    assert samples.total(where, "net_queue_drops") == 0


def test_a_peer_that_is_not_there_is_no_loss(stage, watch):
    link = available(Link, stage)
    link.server.drop("meta l4proto tcp")
    link.client.load("visitor", "visit", host=link.server.address, port=80, copies=10)
    where = place(link.uplink)
    samples = watch.until(lambda seen: seen.total(where, "tcp_retransmits") > 9)
    assert not any(samples.values(where, "tcp_loss_share"))
