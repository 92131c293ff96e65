"""An agent of the test's own, with its own config, state and socket."""
import http.client
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

LONG = os.environ.get("SURVIVAL") == "long"


def wait_for(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def connect(address):
    client = socket.socket(socket.AF_INET if isinstance(address, tuple) else socket.AF_UNIX)
    client.settimeout(20)
    try:
        client.connect(address if isinstance(address, tuple) else str(address))
    except OSError:
        client.close()
        raise
    return client


def request(address, path, method="GET", **options):
    """The status and the body."""
    connection = http.client.HTTPConnection("agent")
    with connect(address) as connection.sock:
        connection.request(method, path, **options)
        response = connection.getresponse()
        return response.status, response.read()


class Agent:
    """`models` are those of the fixture of that name; without them, the stock model judges."""

    def __init__(self, stalldx, directory, models):
        self._stalldx, self._models, self.path = stalldx, models, stalldx.path
        self.directory = directory
        self.config, self.socket = directory / "stalldx.conf", directory / "socket"
        self.state, self._log = directory / "state", directory / "log"
        self.settings = {"agent": {"interval": "50ms", "model": models["calm"]}}
        self.process = None

    def configure(self, **sections):
        for section, keys in sections.items():
            self.settings.setdefault(section, {}).update(keys)
        self.config.write_text("".join(
            f"[{section}]\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
            for section, keys in self.settings.items()))

    def launch(self, *words, before=(), **options):
        self.configure()
        with self._log.open("a") as log:
            self.process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *before, self._stalldx.path, "--socket",
                 self.socket, "agent", "run", "config", self.config, "state", self.state, *words],
                stderr=options.pop("stderr", log), **options)

    def start(self, *words, **options):
        self.launch(*words, **options)
        wait_for(self._has_sampled)
        return self

    def _has_sampled(self):
        assert self.process.poll() is None, self.log
        try:
            return self.status()["samples"]
        except (FileNotFoundError, ConnectionError):
            return False

    def stop(self):
        self.process.terminate()
        assert self.process.wait(30) == 0, self.log

    def kill(self):
        self.process.kill()
        self.process.wait()

    def reload(self, **sections):
        """Returns why it failed, or None."""
        self.configure(**sections)
        before = self.status()["config"]["reloads"]
        self.process.send_signal(signal.SIGHUP)
        wait_for(lambda: self.status()["config"]["reloads"] > before)
        return self.status()["config"]["reload_failure"]

    def open_incident(self):
        assert self.reload(agent={"model": self._models["alarm"]}) is None
        return wait_for(self._alarm)

    def close_incident(self):
        assert self.reload(agent={"model": self._models["calm"]}) is None
        wait_for(lambda: not self._alarm())

    def _alarm(self):
        """The id of the open incident that the model raised. Rules may open others."""
        open_ids = self.status()["incidents"]
        return open_ids and next((each["id"] for each in self.json("incident", "list")
                                  if each["id"] in open_ids and "runqueue" in each["faults"]), None)

    def status(self):
        return json.loads(request(self.socket, "/status")[1])

    def wait_for_samples(self, count):
        target = self.status()["samples"] + count
        wait_for(lambda: self.status()["samples"] >= target)

    def metrics(self):
        lines = request(self.socket, "/metrics")[1].decode().splitlines()
        pairs = (line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
        return {series: float(value) for series, value in pairs}

    def run(self, *words, **options):
        return self._stalldx.run("--socket", self.socket, *words, **options)

    def json(self, *words):
        return self._stalldx.json("--socket", self.socket, *words)

    def proc(self, name):
        return Path("/proc", str(self.process.pid), name)

    @property
    def log(self):
        return self._log.read_text()


def proc_fields(path):
    return dict(line.split(":\t", 1) for line in path.read_text().splitlines() if ":\t" in line)
