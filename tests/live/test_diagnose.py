"""Real faults, injected by the lab. The machine may be doing other things, hence the retries."""
import os

import pytest

from tools.lab.catalogue import select
from tools.lab.performance import injected
from tools.lab.rig.sandbox import Unavailable

ATTEMPTS = 3


def diagnose_until(stalldx, scenario, satisfied):
    try:
        with injected(select(scenario)[0]) as stage:
            for _ in range(ATTEMPTS):
                diagnosis = stalldx.json("diagnose", "duration", "1250ms", "interval", "250ms")
                faults = {fault["name"]: fault for fault in diagnosis["faults"]}
                if satisfied(faults, stage):
                    return diagnosis, faults
    except Unavailable as reason:
        pytest.skip(str(reason))
    pytest.fail(f"{scenario}: {diagnosis}")


@pytest.mark.parametrize("scenario", [
    "cpu_load/spinner_on_each_cpu", "runqueue/pinned_spinners", "cpu_throttle/spinner_under_quota",
    "page_in/cold_mapped_file", "page_out/stress_ng_vm", "cache_read/random_cold_lookups",
    "cache_write/fio_buffered", "cache_thrash/lookups_in_small_cache", "disk_full/preallocation",
    "disk_read/many_readers", "disk_write/flush_storm", "io_throttle/reads_over_iops_limit",
    "net_in/flooded_udp_server", "net_out/upload_through_shaper",
    "net_loss/requests_over_lossy_path",
])
def test_an_injected_fault_is_named_with_evidence_and_its_culprit(stalldx, scenario):
    name = scenario.partition("/")[0]

    def named(faults, stage):
        # A filesystem that was filled before we looked has no writer to see.
        return name in faults and (name == "disk_full" or [stage.expected[name].culprit] == [
            party["comm"] for party in faults[name]["culprits"][:1]])

    diagnosis, faults = diagnose_until(stalldx, scenario, named)
    assert diagnosis["state"] == "fault"
    assert faults[name]["evidence"][0]["weight"] > 0
    assert all(faults[name][key] for key in ("where", "summary", "advice", "severity"))


@pytest.mark.parametrize("scenario", ["normal/idle", "normal/warm_reads"])
def test_an_idle_host_and_one_busy_core_are_normal(stalldx, scenario):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("one busy core is the whole of this machine")
    # The machine's own disks may really be full.
    diagnosis, _ = diagnose_until(stalldx, scenario, lambda faults, _: set(faults) <= {"disk_full"})
    assert diagnosis["not_assessed"] == [] and diagnosis["stall"]["probability"] < 0.5


def test_check_is_critical_under_a_crowded_cpu(stalldx):
    with injected(select("runqueue/pinned_spinners")[0]):
        line = stalldx.run("check", "duration", "1s", "interval", "250ms", status=2).stdout
    assert line.startswith("STALLDX CRITICAL: ") and "runqueue (high" in line
