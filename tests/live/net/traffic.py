"""Known amounts of traffic, and where the collector should show them."""
import os
import sys
from collections import Counter

SEND_DATAGRAMS = """
import socket, sys
address, port, count, size = sys.argv[1], *map(int, sys.argv[2:])
sender = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET, socket.SOCK_DGRAM)
for _ in range(count):
    sender.sendto(bytes(size), (address, port))
"""
HOLD_SOCKET = """
import signal, socket, sys
held = socket.socket(socket.AF_INET6 if ":" in sys.argv[1] else socket.AF_INET, socket.SOCK_DGRAM)
held.bind((sys.argv[1], int(sys.argv[2])))
signal.pause()
"""
SEND_STREAM = """
import socket, sys
with socket.create_connection((sys.argv[1], int(sys.argv[2]))) as connection:
    connection.sendall(bytes(int(sys.argv[3]) - 1) + b"\\n")
    connection.recv(1)
"""


def place(end):
    return f"{end.device} (netns {os.stat(f'/run/netns/{end.host.name}').st_ino})"


def datagrams(host, address, port, count, size=32):
    host.run(sys.executable, "-IS", "-c", SEND_DATAGRAMS, address, port, count, size)


def deaf_socket(host, address, port):
    """A process named deaf, which never reads its UDP socket."""
    host.spawn(sys.executable, "-IS", "-c", HOLD_SOCKET, address, port, name="deaf")
    host.wait_for_port(port)


def transfer(link, size):
    sink = link.server.serve("sink", "reply")
    link.client.run(sys.executable, "-IS", "-c", SEND_STREAM, sink.address, sink.port, size)


def drops(samples, end):
    reasons, where = Counter(), place(end)
    for sample in samples:
        for tally in sample["detail"]["tallies"]:
            if tally["name"] == "net_drops" and tally["place"] == where:
                reasons[tally["label"]] += tally["count"]
    return reasons
