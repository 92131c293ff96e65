"""Writes an access log at a steady rate, rotating it, and counts what the agent missed."""
import argparse
import json
import time
from pathlib import Path

from tools.lab.rig.sandbox import Sandbox
from tools.lab.service.agent import agent, stalldx

BATCHES_PER_SECOND = 200
ROTATE_SECONDS = 2
INTERVAL = 0.4


def write_log(path: Path, rate: int, seconds: int) -> int:
    batch, start = rate // BATCHES_PER_SECOND, time.monotonic()
    for number in range(seconds * BATCHES_PER_SECOND):
        if number and number % (ROTATE_SECONDS * BATCHES_PER_SECOND) == 0:
            path.replace(path.with_suffix(".1"))
        line = json.dumps({"msec": round(time.time(), 3), "remote_addr": "10.77.1.2",
                           "request": "GET /shop/browse?page=2 HTTP/1.1", "status": 200,
                           "bytes": 2048, "agent": "wrk", "request_time": 0.004})
        with path.open("a") as file:
            file.write(batch * (line + "\n"))
        time.sleep(max(start + (number + 1) / BATCHES_PER_SECOND - time.monotonic(), 0))
    return batch * seconds * BATCHES_PER_SECOND


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=20_000, help="lines a second")
    parser.add_argument("--seconds", type=int, default=10)
    options = parser.parse_args()
    with Sandbox(options.seconds + 60) as sandbox:
        log = sandbox.scratch / "access.json"
        with agent(sandbox, log, sandbox.directory / "state", INTERVAL, 100) as socket:
            # What a log holds when the agent first looks is passed over, so let it look first.
            while not stalldx("--socket", socket, "slo")[0]["input"]["problem"]:
                time.sleep(0.05)
            written = write_log(log, options.rate, options.seconds)
            time.sleep(2 * INTERVAL)
            judged = sum(each["requests"] for each in stalldx("--socket", socket, "slo", "history"))
            status = stalldx("--socket", socket, "status")
    print(f"{written} lines written, {written - judged} lost")
    print(f"{status['samples']} samples taken, {status['missed_samples']} missed")


main()
