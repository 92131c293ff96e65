"""Mixed healthy load: steady services, and one heavy job at a time, which changes every shift."""
from collections.abc import Callable, Iterator
from functools import partial

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Link, iperf3, iperf3_server, nginx, wrk
from tools.lab.rig.postgres import Postgres
from tools.lab.rig.programs import compile_forever, forever, sort_forever
from tools.lab.rig.sandbox import KIB, MIB, ROOT, Process
from tools.lab.rig.storage import data_file
from tools.lab.rig.victims import Load
from tools.lab.stage import Scenario, Stage

SHIFT_SECONDS = 10.2
SHIFTS_A_MINUTE = 6


def start_services(stage: Stage, link: Link) -> None:
    Postgres(stage, stage.directory).bench(rate=50)
    group = Cgroup(stage, "api", "cpu", "memory")
    group.limit_cpu(0.5)
    group.limit_memory(128 * MIB)
    Load(stage, "api", "spin", cgroup=group, rate=50, steps=1_000_000)
    Load(stage, "logger", "write", cgroup=group, file=stage.directory / "access.log",
         size=64 * MIB, block=4 * KIB, rate=100)
    link.uplink.shape(2000, burst="1mb")


def heavy_jobs(stage: Stage, link: Link) -> list[Callable[[], Process]]:
    site, sink = nginx(link.server, 16 * KIB), iperf3_server(link.server)
    table = data_file(stage, 64 * MIB)
    return [
        partial(compile_forever, stage),
        partial(wrk, link.client, site, 1),
        sort_forever(stage),
        partial(iperf3, link.client, sink, "--bitrate", "300M"),
        partial(forever, stage, "tar", "-czPf", "/dev/zero", ROOT / "tools"),
        partial(stage.spawn, "fio", "--name=scan", "--thread", f"--filename={table}",
                "--rw=randread", "--direct=1", "--time_based", "--runtime=60"),
        partial(stage.spawn, "stress-ng", "--vm", 1, "--vm-bytes", "512M"),
        partial(stage.spawn, "fio", "--name=export", "--thread", "--size=256m", "--rw=write",
                "--bs=128k", "--rate=20m", "--time_based", "--runtime=60"),
        partial(stage.spawn, "sleep", 60),
    ]


def healthy_minute(number: int) -> Scenario:
    def script(stage: Stage) -> Iterator[None]:
        link = Link(stage)
        start_services(stage, link)
        jobs = heavy_jobs(stage, link)
        for shift in range(number * SHIFTS_A_MINUTE, (number + 1) * SHIFTS_A_MINUTE):
            job = jobs[shift % len(jobs)]()
            yield
            stage.stop(job)
    return Scenario(f"soak/{number:03}", "normal", True, (script,))
