"""A NIC's rx_dropped, which holds the driver's drops and the stack's."""
import contextlib
import os
import socket
import time
from pathlib import Path

import pytest

from tools.lab.rig.sandbox import run

pytestmark = pytest.mark.skipif(not os.environ.get("STALLDX_GUEST"),
                                reason="uses the machine's NIC: make test-kernels runs it")

DROPPED = Path("/sys/class/net/eth0/statistics/rx_dropped")
UNKNOWN_TYPE = 0x88b5
UNKNOWN_FRAME = b"\xff" * 6 + b"\x02" * 6 + UNKNOWN_TYPE.to_bytes(2, "big") + bytes(50)


@pytest.fixture
def receive(stage):
    """Has eth0 receive frames of an unknown type for some seconds, fast enough to be polled."""
    run("ip", "link", "add", "feed", "type", "veth", "peer", "name", "fed")
    stage.undo("run", "ip", "link", "delete", "feed")
    stage.undo("run", "ip", "link", "set", "eth0", "down")
    for device in "feed", "fed", "eth0":
        run("ip", "link", "set", device, "addrgenmode", "none", "up")
    run("tc", "qdisc", "add", "dev", "fed", "ingress")
    run("tc", *"filter add dev fed ingress u32 match u32 0 0 action mirred ingress redirect "
        "dev eth0".split())
    with contextlib.closing(socket.socket(socket.AF_PACKET, socket.SOCK_RAW)) as sender:
        def send(seconds):
            end, sent = time.monotonic() + seconds, 0
            while time.monotonic() < end:
                sender.sendto(UNKNOWN_FRAME, ("feed", 0))
                sent += 1
            if sent < 1200 * seconds:
                pytest.skip(f"this guest sent only {sent} frames in {seconds} s")
            return sent
        yield send


def test_unknown_frames_are_no_overflow(watch, receive):
    before = int(DROPPED.read_text())
    sent = receive(5)
    assert int(DROPPED.read_text()) - before >= sent
    assert watch.catch_up().host_total("net_overflows") == 0


def test_the_drivers_part_of_rx_dropped_is_an_overflow(watch, receive, stage):
    """No emulated NIC counts as ENA does, so a file stands for the counter: the kernel's own
    value, which is the stack's part, and then 5,000 more."""
    receive(1)
    # From here the frames have a reader, so that the stack's part stands still.
    with socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(UNKNOWN_TYPE)):
        stacks_part, stand_in = int(DROPPED.read_text()), stage.scratch / "rx_dropped"
        stand_in.write_text(f"{stacks_part}\n")
        run("mount", "--bind", stand_in, DROPPED)
        stage.undo("run", "umount", DROPPED)
        receive(3)
        with stand_in.open("r+") as file:
            file.write(f"{stacks_part + 5000}\n")
        receive(3)
    assert watch.catch_up().total("eth0", "net_overflows") == pytest.approx(5000, rel=0.01)
