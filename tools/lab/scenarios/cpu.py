"""Crowded CPUs, CPU quotas, and CPU work that harms nobody."""
from collections.abc import Iterator

from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.programs import compile_forever, sort_forever
from tools.lab.rig.victims import Load
from tools.lab.stage import CPUS, Stage, way

FIRST, LAST = CPUS[:1], CPUS[-1:]


def one_core_is_the_host(stage: Stage) -> None:
    if len(CPUS) == 1:
        stage.may_cause("cpu_load")


@way("cpu_load")
def spinner_on_each_cpu(stage: Stage) -> Iterator[None]:
    first = Load(stage, "solver", "spin", cpus=FIRST)
    stage.watch(first)
    yield
    for cpu in CPUS[1:]:
        Load(stage, "solver", "spin", cpus=[cpu])
    stage.expect("cpu_load", culprit="solver")
    yield
    yield


@way("cpu_load")
def stress_ng_matrices(stage: Stage) -> Iterator[None]:
    yield
    for cpu in CPUS:
        stage.spawn("stress-ng", "--matrix", 1, "--keep-name", name="matrix", cpus=[cpu])
    stage.expect("cpu_load", culprit="matrix")
    yield
    yield


@way("cpu_load")
def system_calls(stage: Stage) -> Iterator[None]:
    yield
    for cpu in CPUS:
        stage.spawn("dd", "if=/dev/zero", "of=/dev/null", "bs=512", cpus=[cpu])
    stage.expect("cpu_load", culprit="dd")
    yield
    yield


@way("cpu_load")
def a_sliver_of_idle(stage: Stage) -> Iterator[None]:
    yield
    for cpu in CPUS:
        stage.spawn("stress-ng", "--cpu", 1, "--cpu-load", 90, "--cpu-load-slice", 20,
                    "--cpu-method", "int64", "--keep-name", name="renderer", cpus=[cpu])
    stage.expect("cpu_load", culprit="renderer")
    yield
    yield


@way("cpu_load", set_aside=True)
def hashing(stage: Stage) -> Iterator[None]:
    yield
    for cpu in CPUS:
        stage.spawn("sha256sum", "/dev/zero", cpus=[cpu])
    stage.expect("cpu_load", culprit="sha256sum")
    yield
    yield


@way("runqueue")
def pinned_spinners(stage: Stage) -> Iterator[None]:
    encoder = Load(stage, "encoder", "spin", cpus=LAST)
    stage.watch(encoder)
    yield
    one_core_is_the_host(stage)
    stage.expect("runqueue", encoder, "encoder")
    for copies in 1, 1, 4:
        encoder.add(copies)
        yield


@way("runqueue")
def oversubscribed_host(stage: Stage) -> Iterator[None]:
    worker = Load(stage, "worker", "spin")
    stage.watch(worker)
    yield
    stage.expect("runqueue", worker, "worker")
    stage.expect("cpu_load", culprit="worker")
    for copies in 2 * len(CPUS) - 1, 2 * len(CPUS), 8 * len(CPUS):
        worker.add(copies)
        yield


@way("runqueue")
def server_behind_forks(stage: Stage) -> Iterator[None]:
    server = Load(stage, "server", "spin", cpus=FIRST, rate=50, steps=8_000_000)
    stage.watch(server)
    yield
    one_core_is_the_host(stage)
    jobs = Load(stage, "job", "fork", copies=0, cpus=FIRST, steps=5_000_000)
    stage.expect("runqueue", server, "job")
    for copies in 2, 2, 4:
        jobs.add(copies)
        yield


@way("runqueue")
def storm_of_switches(stage: Stage) -> Iterator[None]:
    pipeline = Load(stage, "pipeline", "switch", cpus=LAST, batch=100)
    stage.watch(pipeline)
    stage.may_cause("runqueue")
    yield
    one_core_is_the_host(stage)
    stage.expect("runqueue", pipeline, "pipeline")
    for copies in 3, 8:
        pipeline.add(copies)
        yield


@way("runqueue")
def bursts_of_jobs(stage: Stage) -> Iterator[None]:
    """The CPU has time to spare, but the work comes all at once."""
    jobs = Load(stage, "job", "spin", cpus=LAST, rate=10, steps=6_000_000, aligned=1)
    stage.watch(jobs)
    yield
    stage.expect("runqueue", jobs, "job")
    for copies in 5, 2, 3:
        jobs.add(copies)
        yield


@way("runqueue")
def part_time_rival(stage: Stage) -> Iterator[None]:
    worker = Load(stage, "worker", "spin", cpus=LAST)
    stage.watch(worker)
    yield
    one_core_is_the_host(stage)
    stage.expect("runqueue", worker)
    rival = Load(stage, "rival", "spin", cpus=LAST, rate=20, steps=1)
    for steps in 5_000_000, 14_000_000, 16_000_000, 18_000_000:
        rival.replace(steps=steps)
        yield


@way("runqueue")
def parallel_compile(stage: Stage) -> Iterator[None]:
    worker = Load(stage, "worker", "spin")
    stage.watch(worker)
    yield
    stage.expect("runqueue", worker, "cc1")
    stage.expect("cpu_load", culprit="cc1")
    for _ in range(2):
        for _ in range(2 * len(CPUS)):
            compile_forever(stage)
        yield


@way("runqueue", set_aside=True)
def sorts_on_one_cpu(stage: Stage) -> Iterator[None]:
    server = Load(stage, "server", "spin", cpus=LAST, rate=40, steps=10_000_000)
    stage.watch(server)
    start_sort = sort_forever(stage, cpus=LAST)
    yield
    one_core_is_the_host(stage)
    stage.expect("runqueue", server, "sort")
    for copies in 2, 1, 3:
        for _ in range(copies):
            start_sort()
        yield


@way("cpu_throttle")
def spinner_under_quota(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "batch", "cpu")
    worker = Load(stage, "worker", "spin", cgroup=group)
    stage.watch(worker)
    yield
    stage.expect("cpu_throttle", worker, "worker")
    for cpus in 0.6, 0.3, 0.05:
        group.limit_cpu(cpus)
        yield


@way("cpu_throttle")
def short_quota_periods(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "api", "cpu")
    server = Load(stage, "server", "spin", cgroup=group, rate=100, steps=4_000_000)
    stage.watch(server)
    yield
    stage.expect("cpu_throttle", server, "server")
    for cpus, period_us in (0.3, 20_000), (0.2, 50_000), (0.1, 250_000):
        group.limit_cpu(cpus, period_us)
        yield


@way("cpu_throttle")
def many_threads_under_quota(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "pool", "cpu")
    pool = Load(stage, "pool", "spin", cgroup=group)
    stage.watch(pool)
    yield
    stage.expect("cpu_throttle", pool, "pool")
    for cpus in 0.8, 0.4, 0.2:
        group.limit_cpu(cpus)
        pool.add(len(CPUS))
        yield


@way("cpu_throttle", set_aside=True)
def compile_under_quota(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "build", "cpu")
    server = Load(stage, "server", "spin", cgroup=group, rate=50, steps=1_000_000)
    stage.watch(server)
    yield
    compile_forever(stage, cgroup=group)
    stage.expect("cpu_throttle", server, "cc1")
    for cpus in 0.5, 0.35, 0.25:
        group.limit_cpu(cpus)
        yield


@way("normal")
def idle(stage: Stage) -> Iterator[None]:
    stage.watch(Load(stage, "server", "spin", rate=20, steps=5_000_000))
    yield
    yield


@way("normal")
def one_busy_core(stage: Stage) -> Iterator[None]:
    one_core_is_the_host(stage)
    stage.watch(Load(stage, "solver", "spin", cpus=FIRST))
    yield
    for steps in 4_000_000, 3_000_000:
        for cpu in CPUS[1:]:
            Load(stage, "server", "spin", cpus=[cpu], rate=40, steps=steps)
        yield


@way("normal")
def ping_pong(stage: Stage) -> Iterator[None]:
    Load(stage, "pipeline", "switch", batch=100)
    yield
    yield


@way("normal")
def quota_not_reached(stage: Stage) -> Iterator[None]:
    group = Cgroup(stage, "api", "cpu")
    stage.watch(Load(stage, "server", "spin", cgroup=group, rate=100, steps=3_000_000))
    yield
    for cpus in 1.0, 0.5:
        group.limit_cpu(cpus)
        yield


@way("normal")
def many_light_servers(stage: Stage) -> Iterator[None]:
    servers = Load(stage, "server", "spin", rate=97, steps=500_000)
    stage.watch(servers)
    yield
    for rate in range(61, 61 + 6 * len(CPUS)):
        servers.add(rate=rate)
    yield


@way("normal", set_aside=True)
def one_compile(stage: Stage) -> Iterator[None]:
    one_core_is_the_host(stage)
    stage.watch(Load(stage, "server", "spin", rate=20, steps=5_000_000))
    yield
    compile_forever(stage)
    yield
    yield
