"""What the collector reads from real sockets, in a namespace of the test's own."""
import statistics
import subprocess
import sys
import time

import pytest

from tests.fixtures import conversations
from tests.fixtures.conversations import (ANSWERED, COUNT, GREETED, SLOW, SLOW_SECONDS, UNACCEPTED,
                                          UNANSWERED, UPLOAD)
from tests.live.watching import Watch, available
from tools.lab.rig.network import Host
from tools.lab.rig.sandbox import Sandbox


@pytest.fixture(scope="module")
def periods(stalldx):
    """The samples from just after the talk, and from after a keep-alive on each connection."""
    with Sandbox(120) as sandbox:
        host = available(Host, sandbox)
        watch = Watch(stalldx, sandbox.scratch)
        try:
            talker = host.spawn(sys.executable, conversations.__file__, name="talker",
                                output=subprocess.PIPE)
            assert talker.stdout.readline()
            first = watch.until(lambda seen: values(seen, "port", UNACCEPTED, "accept_queue"))
            time.sleep(2.5)
            return first, watch.during(1.5)
        finally:
            watch.close()


def values(samples, kind, port, feature):
    return [place["features"][feature] for sample in samples for place in sample["detail"]["places"]
            if place["kind"] == kind and f"{port} (talker" in place["name"]
            and place["features"].get(feature) is not None]


@pytest.mark.parametrize("period", [0, 1], ids=["fresh", "after a keep-alive"])
@pytest.mark.parametrize("kind", ["port", "peer"])
@pytest.mark.parametrize("port, waiting",
                         [(ANSWERED, 0), (UNANSWERED, COUNT), (UPLOAD, 0), (GREETED, 0)])
def test_only_a_request_without_its_answer_waits(periods, period, kind, port, waiting):
    # The quick client may be caught in the middle of a request.
    assert min(values(periods[period], kind, port, "requests_waiting")) - waiting in (0, 1)


@pytest.mark.parametrize("kind", ["port", "peer"])
def test_the_response_time_is_the_servers(periods, kind):
    slow, quick = (statistics.median(values(periods[1], kind, port, "response_time"))
                   for port in (SLOW, ANSWERED))
    assert slow > max(quick, SLOW_SECONDS * 1000 / 4)


def test_a_queue_that_stands_still_is_a_fault_without_a_past(periods):
    assert set(values(periods[1], "port", UNACCEPTED, "accept_queue")) == {COUNT}
    finding, = (each for each in periods[1][-1]["faults"] if "(talker" in each["where"])
    assert finding["name"] == "slow_service" and f"port {UNACCEPTED} " in finding["where"]
    assert f"not accepted {COUNT}" in finding["summary"]
