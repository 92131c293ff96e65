"""A stalldx agent of our own that follows the service's access log, or is told nothing."""
import json
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tools.lab.rig.sandbox import STALLDX, Sandbox, Word, run

SAMPLES_PER_INTERVAL = 4
STARTUP_SECONDS = 20


def stalldx(*words: Word) -> Any:
    return json.loads(run(STALLDX, "-j", *words))


@contextmanager
def agent(sandbox: Sandbox, log: Path | None, state: Path, interval: float,
          threshold_ms: float) -> Iterator[Path]:
    """Gives its socket. Leaves its history in `state`, and the same as a table beside it."""
    scratch = sandbox.scratch
    config, socket = scratch / "stalldx.conf", scratch / "stalldx.sock"
    config.write_text(f"[slo web]\nlog = {log}\nformat = json\n"
                      f"threshold = {threshold_ms:.3f}ms\ninterval = {interval}s\n" if log else "")
    process = sandbox.spawn(
        STALLDX, "--socket", socket, "agent", "run", "config", config, "state", state,
        "interval", f"{interval / SAMPLES_PER_INTERVAL}s")
    give_up = time.monotonic() + STARTUP_SECONDS
    while not socket.exists():
        if time.monotonic() > give_up:
            raise RuntimeError("the agent did not start; LAB_VERBOSE=1 shows why")
        time.sleep(0.05)
    yield socket
    process.send_signal(signal.SIGTERM)
    while socket.exists():
        time.sleep(0.05)
    stalldx("history", "export", "state", state, "file", state.with_suffix(".csv.gz"))
