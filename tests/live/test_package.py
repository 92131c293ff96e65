"""The package, installed with dpkg in a guest that systemd booted. make test-package runs these."""
import json
import os
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.live.daemon.running import proc_fields, wait_for
from tools.guest.systemd import PACKAGE
from tools.lab.rig.sandbox import run

pytestmark = pytest.mark.skipif(
    not (os.environ.get("STALLDX_GUEST") and os.path.exists(PACKAGE)),
    reason="installs the package: make test-package runs it in a guest")

PATIENCE = 60
CAP_SYS_PTRACE = 19
SOCKET = "/run/stalldx/stalldx.sock"
CAP_DAC_READ_SEARCH, CAP_BPF = 2, 39
CONFIG, STATE = Path("/etc/stalldx/stalldx.conf"), Path("/var/lib/stalldx")
EVENTS, HOOK_STATUS = STATE / "hook-events", STATE / "hook-status"
AS_NOBODY = "setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"
# Mounted before the unit starts, since its sandbox leaves later mounts as they are.
MOUNTS = "/srv/memory", "/home/disk"


def ask(*words):
    return json.loads(run("/usr/bin/stalldx", "-j", *words))


def unit(name):
    return run("systemctl", "show", "--value", "--property", name, "stalldx")


def succeeds(*command):
    return subprocess.run(command, capture_output=True).returncode == 0


def assert_collectors_up(*options):
    collectors = ask(*options, "status")["collectors"]
    assert collectors and [each for each in collectors if not each["ok"]] == []


def holding():
    return ask("status")["faults"]


def hook_events():
    lines = EVENTS.read_text().split("\n")[:-1] if EVENTS.exists() else []
    return [json.loads(line) for line in lines]


def mount_filesystems():
    run("truncate", "-s", "16M", "/disk.img")
    run("mkfs.ext4", "-q", "/disk.img")
    for path in MOUNTS:
        os.makedirs(path)
        source = ("/disk.img",) if "disk" in path else ("-t", "tmpfs", "-o", "size=8M", "tmpfs")
        run("mount", *source, path)


@contextmanager
def filled(mount):
    run("fallocate", "--length", shutil.disk_usage(mount).free - (64 << 10), f"{mount}/filler")
    try:
        yield
    finally:
        os.unlink(f"{mount}/filler")


@pytest.fixture(scope="module", autouse=True)
def installed():
    assert Path("/sys/fs/cgroup/cgroup.controllers").exists()
    mount_filesystems()
    # The lab brought it, and the package does not depend on it.
    os.unlink("/bin/kill")
    run("dpkg", "--install", PACKAGE)
    assert unit("ActiveState") == "inactive"
    with CONFIG.open("a") as config:
        config.write("[hook]\ncommand = /bin/sh -c "
                     f"'cat /proc/self/status >{HOOK_STATUS}; cat >>{EVENTS}'\n")
    try:
        run("systemctl", "enable", "--now", "stalldx")
    except RuntimeError:
        pytest.fail(run("journalctl", "--unit", "stalldx"))


@pytest.fixture(autouse=True)
def journal():
    """pytest shows it if the test fails."""
    yield
    print(run("journalctl", "--unit", "stalldx", "--output=cat", "--lines=15"))


@pytest.fixture(scope="module")
def incident():
    """One of spinners that share a CPU, in a unit of their own."""
    def named():
        return any(fault["name"] == "runqueue" and "spinners.service" in str(fault["culprits"])
                   for fault in holding())

    run("systemd-run", "--unit=spinners", "--property=CPUAffinity=1",
        f"--property=RuntimeMaxSec={2 * PATIENCE}", "/bin/sh", "-c",
        "for i in 1 2 3 4 5 6; do while :; do :; done & done; wait")
    try:
        wait_for(named, PATIENCE)
        return ask("incident", "show", "last")
    finally:
        run("systemctl", "stop", "spinners")


def assert_runs_and_remembers(incident):
    assert unit("ActiveState") == "active"
    assert_collectors_up()
    assert incident["id"] in [record["id"] for record in ask("incident", "list")]
    assert "runqueue" in ask("incident", "show", incident["id"])["faults"]
    assert ask("history", "show", "until", incident["last"])


def test_the_unit_starts_with_every_collector_and_drops_its_rights():
    assert_collectors_up()
    for task in Path("/proc", unit("MainPID"), "task").iterdir():
        fields = proc_fields(task / "status")
        assert int(fields["CapPrm"], 16) & ~(1 << CAP_BPF) == 1 << CAP_DAC_READ_SEARCH
        assert int(fields["CapAmb"], 16) == 0
        assert "0" not in fields["Uid"].split()
    assert not run("journalctl", "--quiet", "--unit", "stalldx", "--priority=warning")


def test_under_the_unit_a_confined_process_reads_another_users_stack():
    run("systemd-run", "--unit=sleeper", "--uid=65534", f"--property=RuntimeMaxSec={PATIENCE}",
        "/bin/sh", "-c", "yes | sleep 1000")
    try:
        writer = wait_for(lambda: subprocess.run(["pgrep", "-x", "yes"], text=True,
                                                 capture_output=True).stdout.strip())
        wait_for(lambda: ";write;" in run("/usr/bin/stalldx", "--socket", SOCKET, "diagnose", "pid",
                                          writer, "folded", "-"), PATIENCE)
    finally:
        run("systemctl", "stop", "sleeper")
    keeper = proc_fields(Path("/proc", run("pgrep", "-x", "stalldx-stacks"), "status"))
    assert int(keeper["CapPrm"], 16) >> CAP_SYS_PTRACE & 1 and keeper["PPid"] == unit("MainPID")


def test_an_injected_fault_is_named_and_the_hook_hears_of_it(incident):
    assert "runqueue" in incident["faults"]
    wait_for(lambda: [each["event"] for each in hook_events() if each["id"] == incident["id"]]
             == ["open", "close"], PATIENCE)
    rights = proc_fields(HOOK_STATUS)
    assert [int(rights[name], 16) for name in ("CapInh", "CapPrm", "CapEff", "CapAmb")] == [0] * 4


def test_the_first_hook_event_names_the_unit(incident):
    events = wait_for(lambda: [each for each in hook_events() if each["id"] == incident["id"]],
                      PATIENCE)
    parties = [party for finding in events[0]["findings"]
               for party in finding["culprits"] + finding["victims"]
               if party["cgroup"] == "/system.slice/spinners.service"]
    assert {party["service"] for party in parties} == {"spinners.service"}


@contextmanager
def spinning(unit_name, *options):
    run("systemd-run", f"--unit={unit_name}", "--property=CPUAffinity=1", *options,
        f"--property=RuntimeMaxSec={PATIENCE}", "/bin/sh", "-c",
        "for i in 1 2 3; do while :; do :; done & done; wait")
    try:
        yield
    finally:
        run("systemctl", "stop", unit_name)


def test_the_unit_names_templates_users_and_a_container_from_private_files():
    """The container is a scope and a file as Docker would make them."""
    template, container = r"job@a\x2db.service", "d1" * 32
    config = Path("/var/lib/docker/containers", container, "config.v2.json")
    config.parent.mkdir(parents=True, mode=0o700)
    config.write_text(json.dumps({"ID": container, "Name": "/web"}))
    config.chmod(0o600)
    scope = subprocess.Popen(["systemd-run", "--scope", f"--unit=docker-{container}", "timeout",
                              str(PATIENCE), "taskset", "-c", "1", "sh", "-c",
                              "while :; do :; done"])

    def named():
        return {(party["service"], party["user"]) for fault in holding()
                for party in fault["culprits"] + fault["victims"]}

    try:
        with spinning(template, "--uid=stalldx"):
            wait_for(lambda: named() >= {(template, "stalldx"), ("web", "root")}, PATIENCE)
    finally:
        scope.terminate()
        scope.wait()


def test_the_sandbox_hides_neither_a_full_tmpfs_nor_a_full_disk():
    for mount in MOUNTS:
        with filled(mount):
            wait_for(lambda: ("disk_full", f"mount {mount}") in
                     [(fault["name"], fault["where"]) for fault in holding()], PATIENCE)


def test_a_reload_opens_a_statsd_socket_for_one_user():
    path, pid = "/run/stalldx/statsd.sock", unit("MainPID")
    with CONFIG.open("a") as config:
        config.write(f"[slo web]\nstatsd = {path}\nuser = nobody\nthreshold = 1s\n")
    run("systemctl", "reload", "stalldx")
    wait_for(lambda: ask("slo"), PATIENCE)
    assert unit("MainPID") == pid
    assert succeeds(*AS_NOBODY, "test", "-w", path)
    assert not succeeds("setpriv", "--reuid=1234", "--regid=1234", "--clear-groups",
                        "test", "-w", path)


def test_the_history_survives_a_restart(incident):
    pid = unit("MainPID")
    run("systemctl", "restart", "stalldx")
    assert unit("MainPID") != pid
    assert_runs_and_remembers(incident)


def test_an_upgrade_restarts_the_agent_and_keeps_its_config_and_history(incident):
    pid, config = unit("MainPID"), CONFIG.read_text()
    run("dpkg", "--install", PACKAGE)
    assert unit("MainPID") != pid and CONFIG.read_text() == config
    assert_runs_and_remembers(incident)


def test_the_agent_comes_back_with_its_history_after_a_kill(incident):
    os.kill(int(unit("MainPID")), 9)
    wait_for(lambda: unit("NRestarts") == "1" and unit("ActiveState") == "active", PATIENCE)
    assert_runs_and_remembers(incident)


def test_the_documented_drop_in_takes_the_right_to_read_every_file():
    manual = Path("/usr/share/doc/stalldx/install.md").read_text()
    drop_in = Path("/etc/systemd/system/stalldx.service.d/override.conf")
    drop_in.parent.mkdir()
    drop_in.write_text("\n".join(["[Service]", *re.findall(r"\w+=~CAP_\w+", manual)]))
    run("systemctl", "daemon-reload")
    run("systemctl", "restart", "stalldx")
    assert_collectors_up()
    assert "cap_dac_read_search" not in ask("status")["cost"]["capabilities"]


def test_only_the_agents_group_can_read_the_history():
    history = STATE / "history.db"
    assert (history.stat().st_mode & 0o777, history.group()) == (0o640, "stalldx")
    assert succeeds("setpriv", "--reuid=65534", "--regid=65534", "--groups=stalldx",
                    "/usr/bin/stalldx", "incident", "list")
    assert not [path for path in STATE.iterdir() if succeeds(*AS_NOBODY, "test", "-r", path)]
    assert succeeds(*AS_NOBODY, "/usr/bin/stalldx", "version")
    assert not succeeds(*AS_NOBODY, "/usr/bin/stalldx", "incident", "list")


def test_the_daemonsets_capabilities_suffice_under_a_containers_memlock_limit():
    manifest = Path("/usr/share/stalldx/daemonset.yaml").read_text()
    names = [f"CAP_{name}" for name in re.search(r"add: \[(.*)\]", manifest)[1].split(", ")]
    socket = "--socket", "/run/pod.sock"
    run("systemd-run", "--unit=pod", "--service-type=notify", "--property=LimitMEMLOCK=64K",
        f"--property=CapabilityBoundingSet={' '.join(names)}", "/usr/bin/stalldx", *socket,
        "agent", "run", "config", "/usr/share/stalldx/stalldx.conf", "state", "/tmp/pod")
    try:
        assert_collectors_up(*socket)
        assert set(ask(*socket, "status")["cost"]["capabilities"]) <= {"cap_bpf", "cap_ipc_lock"}
    finally:
        run("systemctl", "stop", "pod")


def test_a_purge_stops_the_agent_and_deletes_its_history():
    """Last, since it leaves nothing to test."""
    pid = unit("MainPID")
    assert Path("/usr/share/doc/stalldx/faults/runqueue.md").exists()
    run("dpkg", "--purge", "stalldx")
    assert not any(path.exists() for path in (Path("/proc", pid), STATE, CONFIG))
