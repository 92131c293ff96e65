"""The block collector against the kernel's own accounts and fio's, on loop devices of our own."""
import contextlib
import json
import shutil
import sys
import time
from pathlib import Path
from statistics import median

import pytest

from tests.live.net.traffic import SEND_DATAGRAMS
from tests.live.watching import Watch, available
from tools.lab.rig.cgroups import Cgroup
from tools.lab.rig.network import Link
from tools.lab.rig.sandbox import KIB, MIB, run
from tools.lab.rig.storage import LoopDevice, fill_file
from tools.lab.rig.victims import Load
from tools.lab.stage import Stage

SIZE = 32 * MIB
COLUMNS = {"disk_reads": (0, 1), "disk_read_bytes": (2, 512), "disk_writes": (4, 1),
           "disk_write_bytes": (6, 512)}


@pytest.fixture
def device(stage):
    return available(LoopDevice, stage, SIZE, in_memory=True, filled=True)


def diskstats(device):
    line = next(line.split() for line in Path("/proc/diskstats").read_text().splitlines()
                if line.split()[2] == device.name)
    numbers = list(map(int, line[3:]))
    return {"disk_queue_length": (numbers[3] + numbers[7]) / 1000,
            **{name: numbers[column] * unit for name, (column, unit) in COLUMNS.items()}}


def fio(device, *options):
    return json.loads(run("fio", "--name=test", f"--filename={device.path}", "--direct=1",
                          "--ioengine=libaio", "--output-format=json", *options))["jobs"][0]


def reconcile(watch, device, work):
    watch.catch_up()
    before = diskstats(device)
    result = work()
    expected = {name: value - before[name] for name, value in diskstats(device).items()}
    samples = watch.catch_up()
    for name in COLUMNS:
        assert samples.total(device.name, name) == pytest.approx(expected[name], rel=0.02), name
    return samples, expected, result


def direct(stage, name, work, device, **settings):
    return Load(stage, name, work, file=device.path, direct=1, **settings).wait_for()


@pytest.mark.parametrize("scheduler", ["none", "mq-deadline"])
def test_counts_and_times_match_diskstats(watch, device, scheduler):
    if scheduler not in (device.sysfs / "queue/scheduler").read_text():
        pytest.skip(f"this kernel has no {scheduler} scheduler")
    device.tune("queue/scheduler", scheduler)
    samples, expected, job = reconcile(watch, device, lambda: fio(
        device, "--rw=randrw", "--bs=64k", "--iodepth=32", "--io_size=512m"))
    assert samples.total(device.name, "disk_read_bytes") == pytest.approx(
        job["read"]["io_bytes"], rel=0.02)
    assert samples.total(device.name, "disk_queue_length") == pytest.approx(
        expected["disk_queue_length"], rel=0.1)


def test_no_completion_is_lost_beside_a_flood_of_packets(watch, stage, device):
    link = available(Link, stage)
    link.client.spawn(sys.executable, "-IS", "-c", SEND_DATAGRAMS, link.server.address, 9,
                      10**9, 32)
    samples, expected, _ = reconcile(watch, device, lambda: fio(
        device, "--rw=randread", "--iodepth=32", "--time_based", "--runtime=1"))
    assert samples.host_total("net_packets_out") > 0
    assert samples.total(device.name, "disk_reads") == pytest.approx(expected["disk_reads"],
                                                                     rel=0.001)


def test_waiting_for_the_driver_is_total_time_and_no_device_time(stalldx, stage, device, tmp_path):
    if "mq-deadline" not in (device.sysfs / "queue/scheduler").read_text():
        pytest.skip("this kernel has no mq-deadline scheduler")
    if not (device.sysfs / "queue/wbt_lat_usec").exists():
        pytest.skip("without writeback throttling the kernel does not stamp the issue")
    device.tune("queue/scheduler", "mq-deadline")
    device.tune("queue/wbt_lat_usec", 75000)
    # The driver takes 128 requests, and the scheduler holds the rest.
    device.tune("queue/nr_requests", 1024)
    device.tune("queue/nomerges", 2)
    stage.spawn("fio", "--name=deep", "--thread", f"--filename={device.path}", "--direct=1",
                "--ioengine=libaio", "--rw=randread", "--bs=128k", "--iodepth=1024",
                "--iodepth_batch=1024", "--iodepth_low=1", "--time_based", "--runtime=60")
    stalldx.run("record", "file", tmp_path / "store.db", "interval", "200ms", "duration", "3s")
    mean = {each["name"]: each["mean_ms"] for each in stalldx.json(
        "hist", "show", "read", "device", device.name, "data", tmp_path / "store.db")}
    assert mean["disk_read_total_time"] > 2 * mean["disk_read_device_time"] > 0


def test_flushed_writes_count_once(watch, device):
    def work():
        fio(device, "--rw=randwrite", "--ioengine=psync", "--fsync=1", "--io_size=2m")
        run("dd", "if=/dev/zero", f"of={device.path}", "bs=4k", "count=500", "oflag=dsync")
    samples, expected, _ = reconcile(watch, device, work)
    assert expected["disk_writes"] >= 1000
    assert any(tally["name"] == "disk_flushes" and tally["place"] == device.name
               for sample in samples for tally in sample["detail"]["tallies"])


def test_split_requests_and_discards(watch, device):
    device.tune("queue/max_sectors_kb", 64)

    def work():
        fio(device, "--rw=read", "--bs=1m", "--io_size=64m")
        run("blkdiscard", "--force", device.path)
    _, expected, _ = reconcile(watch, device, work)
    assert expected["disk_reads"] >= 1024


def test_requests_are_timed_with_iostats_off(watch, device):
    device.tune("queue/iostats", 0)
    watch.catch_up()
    job = fio(device, "--rw=randread", "--bs=64k", "--iodepth=16", "--io_size=256m")["read"]
    samples = watch.catch_up()
    assert samples.total(device.name, "disk_reads") == pytest.approx(job["total_ios"], rel=0.02)
    # fio's clock starts before ours and stops after it.
    assert 0 < samples.total(device.name, "disk_queue_length") <= (
        job["lat_ns"]["mean"] * 1e-9 * job["total_ios"])


def test_host_totals_leave_out_stacked_devices(watch, device):
    watch.catch_up()
    fio(device, "--rw=randread", "--io_size=16m")
    for sample, _ in watch.catch_up().at(device.name):
        below = sum(place["features"].get("disk_reads", 0) for place in sample["detail"]["places"]
                    if not place["name"].startswith("loop"))
        assert sample["features"]["disk_reads"] <= below * 1.001


def test_a_device_made_again_starts_afresh(watch):
    for reads in 2048, 256:
        with Stage() as inner:
            device = available(LoopDevice, inner, SIZE, in_memory=True)
            _, expected, _ = reconcile(watch, device, lambda: fio(
                device, "--rw=randread", f"--io_size={4 * reads}k"))
            assert expected["disk_reads"] >= reads


@pytest.mark.parametrize("block", [4 * KIB, 4 * MIB])
def test_a_stream_of_depth_one_is_busy_but_has_no_queue(watch, stage, device, block):
    direct(stage, "stream", "read", device, block=block)
    samples = watch.during(0.5)
    assert max(samples.values(device.name, "disk_busy")) > 0
    assert median(samples.values(device.name, "disk_read_stall")) == 0


@pytest.mark.parametrize("work, other", [("read", "write"), ("write", "read")])
def test_a_queue_is_charged_to_the_hog(watch, stage, device, work, other):
    direct(stage, "victim", work, device, rate=200)
    stage.spawn("fio", "--name=hog", "--thread", f"--filename={device.path}", "--direct=1",
                "--ioengine=libaio", f"--rw=rand{work}", "--bs=256k", "--iodepth=64",
                "--time_based", "--runtime=60", name="hog")
    watch.until(lambda seen: max(seen.values(device.name, f"disk_{work}_queued"), default=0) > 4)
    samples = watch.during(0.5)
    assert samples.charged(device.name, f"disk_{work}_use")[0] == "hog"
    assert "victim" in samples.charged(device.name, f"disk_{work}_wait")
    assert max(samples.values(device.name, f"disk_{other}_queued")) == 0


def test_writeback_is_charged_to_whoever_dirtied_the_pages(watch, stage, device):
    mount = device.mount_ext4()
    watch.catch_up()
    run("dd", "if=/dev/zero", f"of={mount}/file", "bs=1M", "count=16")
    run("sync", "--file-system", mount)
    assert "dd" in watch.catch_up().charged(device.name, "disk_write_use")


@pytest.mark.parametrize("work, copies, limit", [("read", 1, {"read_iops": 50}),
                                                 ("write", 16, {"write_bps": 8 * MIB})])
def test_an_io_limit_is_no_queue(watch, stage, device, work, copies, limit):
    group = available(Cgroup, stage, "a:b", "blkio")
    group.limit_io(device.number, **limit)
    direct(stage, "tenant", work, device, cgroup=group, copies=copies, block=64 * KIB, random=1)
    samples = watch.during(0.8)
    path = next(place["name"] for sample in samples for place in sample["detail"]["places"]
                if place["name"].endswith(group.name))
    assert median(samples.values(path, "io_throttled_worst")) > 0.7
    assert samples.charged(path, "io_limit_wait") == ["tenant"]
    assert median(samples.values(device.name, f"disk_{work}_stall")) < 0.1


def test_a_limit_that_is_not_reached_holds_nothing_back(watch, stage, device):
    group = available(Cgroup, stage, "roomy", "blkio")
    group.limit_io(device.number, read_iops=20000)
    direct(stage, "tenant", "read", device, cgroup=group, rate=100)
    assert not any(place["name"].endswith(group.name) and "io_throttled_worst" in place["features"]
                   for sample in watch.during(0.4) for place in sample["detail"]["places"])


@pytest.fixture
def freezable(stage):
    """A device, and the filesystem of ours on which its file lies."""
    mount = available(LoopDevice, stage, SIZE, in_memory=True).mount_ext4()
    name = Path(run("losetup", "--find", "--show", fill_file(mount / "image", 4 * MIB))).name
    stage.undo("run", "losetup", "--detach", f"/dev/{name}")
    return name, mount


def hang_a_writer(stage, name, mount):
    Load(stage, "writer", "write", file=f"/dev/{name}", direct=1, rate=100).wait_for(3)
    stage.undo("run", "sh", "-c", 'fsfreeze --unfreeze "$0" || true', mount)
    run("fsfreeze", "--freeze", mount)


def test_hung_writes_are_seen_with_iostats_off(watch, stage, freezable):
    name, mount = freezable
    iostats = Path("/sys/block", name, "queue/iostats")
    stage.undo("write", iostats, 1)
    iostats.write_text("0")
    hang_a_writer(stage, name, mount)
    samples = watch.until(lambda seen: max(seen.values(name, "disk_write_delay"), default=0) >= 900,
                          timeout=10)
    assert samples.values(name, "disk_read_stall")[-1] == 0
    run("fsfreeze", "--unfreeze", mount)
    watch.until(lambda seen: seen.values(name, "disk_write_stall")[-1:] == [0])


def test_hung_writes_are_seen_even_if_they_began_before_us(stalldx, watch, stage, freezable,
                                                           tmp_path):
    name, mount = freezable
    hang_a_writer(stage, name, mount)
    while not int(Path("/sys/block", name, "inflight").read_text().split()[1]):
        time.sleep(0.01)
    with contextlib.closing(Watch(stalldx, tmp_path)) as late:
        for each in watch, late:
            samples = each.until(lambda seen: max(seen.values(name, "disk_write_delay"),
                                                  default=0) >= 900)
            assert samples.values(name, "disk_write_stall")[-1] == 1
            assert samples.values(name, "disk_read_stall")[-1] == 0
        fault = late.finding("disk_slow", name, lambda fault: fault["victims"])
    assert "hangs" in fault["summary"] and fault["severity"] == "high"
    assert "writer" in [victim["comm"] for victim in fault["victims"]]
    run("fsfreeze", "--unfreeze", mount)
    watch.until(lambda seen: seen.values(name, "disk_write_stall")[-1:] == [0])


def test_a_bio_based_device_matches_diskstats(watch, stage, device):
    if not shutil.which("dmsetup") or "device-mapper" not in Path("/proc/misc").read_text():
        pytest.skip("no device-mapper here to make a bio-based device with")
    run("dmsetup", "create", stage.tag, "--noudevsync", "--table",
        f"0 {SIZE // 512} linear {device.path} 0")
    stage.undo("run", "dmsetup", "remove", "--noudevsync", stage.tag)
    volume, = (device.sysfs / "holders").iterdir()
    samples, expected, _ = reconcile(watch, volume, lambda: run(
        "dd", "if=/dev/zero", f"of=/dev/{volume.name}", "bs=4k", "count=2000", "oflag=direct"))
    assert expected["disk_writes"] >= 2000
    assert samples.charged(volume.name, "disk_write_use")[0] == "dd"
