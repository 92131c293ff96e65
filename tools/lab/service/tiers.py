"""wrk, nginx, the application and PostgreSQL, each in a network namespace of ours."""
import os
import signal
import sys
import time
from pathlib import Path

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Host, join, start_nginx
from tools.lab.rig.postgres import Postgres
from tools.lab.rig.sandbox import MIB, Sandbox
from tools.lab.rig.storage import LoopDevice, add_swap
from tools.lab.stage import CPUS

HERE = Path(__file__).parent
FRONT_CPUS, BACK_CPUS = CPUS[:1], CPUS[-1:]
USERS_PER_GROUP, GROUPS = 2, 32
THINK_MS = 60
UPLINK_MEGABITS = 100
APPLICATION_MEMORY = 128 * MIB


class Users:
    """Groups of users, each a wrk that is stopped while it is not wanted."""

    def __init__(self, host: Host, url: str) -> None:
        self._mix = host.sandbox.scratch / "mix"
        self.set_mix()
        self._latencies = [host.sandbox.scratch / f"latencies{seed}" for seed in range(GROUPS)]
        self._resumed: list[list[float]] = [[] for _ in range(GROUPS)]
        self._groups = [
            host.spawn("wrk", "--threads", USERS_PER_GROUP, "--connections", USERS_PER_GROUP,
                       "--duration", "2h", "--timeout", "5s", "--script", HERE / "users.lua", url,
                       "--", self._mix, THINK_MS, seed, self._latencies[seed], cpus=FRONT_CPUS)
            for seed in range(GROUPS)]
        self._active = GROUPS

    def set_count(self, users: float) -> None:
        wanted = min(max(round(users / USERS_PER_GROUP), 1), GROUPS)
        for group in range(wanted, self._active):
            os.kill(self._groups[group].pid, signal.SIGSTOP)
        for group in range(self._active, wanted):
            self._resumed[group].append(time.time())
            os.kill(self._groups[group].pid, signal.SIGCONT)
        self._active = wanted

    def latencies(self) -> list[tuple[float, float]]:
        """Each request's end and milliseconds, but for those during which we stopped the user."""
        found = []
        for path, resumed in zip(self._latencies, self._resumed):
            for line in path.read_text().split("\n")[:-1]:
                start, end = map(float, line.split())
                if not any(start < each < end for each in resumed):
                    found.append((end, round(1000 * (end - start), 3)))
        return sorted(found)

    def set_mix(self, **shares: float) -> None:
        draft = self._mix.with_suffix(".new")
        draft.write_text("".join(f"{page} {share:.4f}\n" for page, share in shares.items()))
        draft.replace(self._mix)


class Service:
    """The application and the database share a CPU and a disk; a slow link leads to nginx."""

    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        outside, self.web, self.application, database = (Host(sandbox) for _ in range(4))
        uplink, _ = join(self.application, self.web, 2)
        uplink.shape(UPLINK_MEGABITS)
        join(self.web, outside, 1)
        self.disk = LoopDevice(sandbox, 1024 * MIB, direct=True).mount_ext4()
        add_swap(sandbox, 1024 * MIB)
        self.memory = Cgroup(sandbox, "shop", "memory")
        self.memory.limit_memory(APPLICATION_MEMORY)
        self.access_log = sandbox.scratch / "access.json"

        postgres = Postgres(sandbox, self.disk, netns=database.name, cpus=BACK_CPUS)
        port = self.application.new_port()
        self.application.spawn(sys.executable, HERE / "application.py", port, postgres.socket,
                               self.disk / "errors.log", cgroup=self.memory, cpus=BACK_CPUS)
        self.application.wait_for_port(port)
        self.users = Users(outside, self._start_nginx(f"{self.application.address}:{port}"))

    def _start_nginx(self, application: str) -> str:
        self.port = port = self.web.new_port()
        start_nginx(self.web, port, f"""
            log_format timed escape=json '{{"msec":$msec,"request_time":$request_time}}';
            access_log {self.access_log} timed; keepalive_timeout 1h;
            server {{ listen {port}; location / {{ proxy_pass http://{application}; }} }}""",
                    cpus=FRONT_CPUS)
        return f"http://{self.web.address}:{port}/"
