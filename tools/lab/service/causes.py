"""What slows the service while its load is steady. Each is on for the length of a `with`."""
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager

from tools.lab.rig.network import iperf3, iperf3_server
from tools.lab.rig.sandbox import KIB, MIB
from tools.lab.rig.storage import fill_file
from tools.lab.rig.victims import Load
from tools.lab.service.tiers import APPLICATION_MEMORY, BACK_CPUS, FRONT_CPUS, Service
from tools.lab.service.workloads import STEADY_MIX, steady

# The resource that each one hogs.
RESOURCES = {"cpu": "cpu", "memory": "memory", "disk": "disk", "backup": "network",
             "upstream": None}


class Causes:
    """`strength` is from 1 to 2, so that two incidents of one cause are not copies."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self._sandbox = service.sandbox
        self._spool = fill_file(service.disk / "spool", 256 * MIB)

    def inject(self, name: str, strength: float) -> AbstractContextManager[None]:
        cause: Callable[[float], Iterator[None]] = getattr(self, name)
        return contextmanager(cause)(strength)

    def cpu(self, strength: float) -> Iterator[None]:
        hog = Load(self._sandbox, "cpu-hog", "spin", copies=round(6 * strength), cpus=BACK_CPUS,
                   nice=-5)
        yield
        hog.stop()

    def memory(self, strength: float) -> Iterator[None]:
        hog = Load(self._sandbox, "memory-hog", "touch", copies=round(2 * strength),
                   cgroup=self._service.memory, cpus=FRONT_CPUS, size=APPLICATION_MEMORY * 3 // 4,
                   batch=100)
        yield
        hog.stop()

    def disk(self, strength: float) -> Iterator[None]:
        hog = Load(self._sandbox, "disk-hog", "write", copies=round(8 * strength), cpus=FRONT_CPUS,
                   file=self._spool, block=4096 * KIB, direct=1, random=1)
        yield
        hog.stop()

    def backup(self, strength: float) -> Iterator[None]:
        """A copy to another host, over the link that the responses take."""
        server = iperf3_server(self._service.web)
        sender = iperf3(self._service.application, server, "--parallel", round(3 * strength),
                        "--congestion", "reno")
        yield
        self._sandbox.stop(server.process)
        self._sandbox.stop(sender)

    def upstream(self, strength: float) -> Iterator[None]:
        self._service.users.set_mix(**STEADY_MIX, upstream=0.35 * strength)
        yield
        steady(self._service.users)
