"""Starting, rights, reloading and supervision."""
import os
import shutil
import signal
import socket
import subprocess
import time

import pytest

from tests.live.daemon.running import connect, free_port, proc_fields, request, wait_for
from tools.lab.rig.storage import mount_tmpfs

CAP_DAC_READ_SEARCH, CAP_IPC_LOCK, CAP_BPF = 1 << 2, 1 << 14, 1 << 39


def test_defaults_and_the_socket_group(stalldx, sandbox):
    """In a mount namespace, where the default paths and the group are our own."""
    (sandbox.scratch / "group").write_text("stalldx:x:4242:\n")
    shutil.copy(stalldx.path, sandbox.scratch / "stalldx")
    script = """
        mount -t tmpfs none /run; mount -t tmpfs none /var/lib; mount --bind group /etc/group
        if [ -d /etc/stalldx ]; then mount -t tmpfs none /etc/stalldx; fi
        ./stalldx agent run & first=$!
        trap 'kill $first $second; wait' EXIT
        until ./stalldx -j status > /dev/null; do kill -0 $first; sleep 0.05; done
        stat -c '%a %g' /run/stalldx/stalldx.sock; ls /var/lib/stalldx/history.db
        setpriv --reuid 65534 --regid 65534 --groups 4242 ./stalldx -j incident list
        setpriv --reuid 65534 --regid 65534 --clear-groups ./stalldx -j status || true
        ./stalldx agent run state other & second=$!
        until ./stalldx -j --socket other/stalldx.sock status > /dev/null; do
            kill -0 $second; sleep 0.05
        done
    """
    result = subprocess.run(["unshare", "--mount", "sh", "-ec", script], cwd=sandbox.scratch,
                            capture_output=True, text=True, timeout=60)
    assert result.returncode == 0, result.stderr
    mode, store, member, stranger = result.stdout.splitlines()
    assert (mode, store) == ("660 4242", "/var/lib/stalldx/history.db")
    assert member.startswith("[") and "join the group stalldx" in stranger


def test_every_thread_drops_its_capabilities(agent):
    status = agent.start().status()
    threads = [proc_fields(task / "status") for task in agent.proc("task").iterdir()]
    assert len(threads) >= 4
    for thread in threads:
        assert int(thread["CapPrm"], 16) & ~(CAP_DAC_READ_SEARCH | CAP_IPC_LOCK | CAP_BPF) == 0
        assert thread["CapBnd"] == thread["CapPrm"] and thread["NoNewPrivs"] == "1"
    assert all(collector["ok"] for collector in status["collectors"]), status["collectors"]
    if not any("libasan" in line for line in agent.proc("maps").open()):
        assert status["cost"]["memory_locked"] and threads[0]["VmLck"].split()[0] != "0"


def test_two_capabilities_are_enough_for_another_user(stalldx, agent, models, monkeypatch):
    monkeypatch.setattr(stalldx, "path", shutil.copy(stalldx.path, agent.directory / "stalldx"))
    os.chown(agent.directory, 65534, 65534)
    agent.configure(agent={"model": shutil.copy(models["calm"], agent.directory)})
    agent.start(before=["--reuid=65534", "--regid=65534", "--clear-groups",
                        "--inh-caps=+bpf,+perfmon", "--ambient-caps=+bpf,+perfmon"])
    status = agent.status()
    assert set(status["cost"]["capabilities"]) <= {"cap_bpf"}
    assert status["history"]["writable"]
    assert all(collector["ok"] for collector in status["collectors"]), status["collectors"]


def test_a_second_agent_on_the_same_state_or_socket_is_refused(stalldx, agent):
    agent.start()
    run = ["agent", "run", "config", agent.config, "state"]
    assert "already running" in stalldx.error("--socket", agent.directory / "2", *run, agent.state)
    assert "another agent listens" in stalldx.error("--socket", agent.socket, *run,
                                                    agent.directory / "other")
    assert "not a socket" in stalldx.error("--socket", agent.config, *run,
                                           agent.directory / "other")
    assert agent.status()["pid"] == agent.process.pid and agent.config.exists()


def test_a_reload_is_all_or_nothing_and_keywords_stay_on_top(agent, models):
    first, second = (("127.0.0.1", free_port()) for _ in range(2))
    agent.configure(agent={"listen": "%s:%d" % first, "state": "/proc/overridden"})
    agent.start()
    (agent.directory / "broken").write_text("{")
    changes = {"interval": "20ms", "listen": "%s:%d" % second, "model": agent.directory / "broken"}
    assert "broken" in agent.reload(agent=changes)
    assert "RELOAD FAILED" in agent.run("status").stdout
    assert agent.status()["interval_s"] == 0.05 and request(first, "/healthz")[0] == 200
    assert agent.metrics()["stalldx_config_reload_failures_total"] == 1

    assert agent.reload(agent={"model": models["alarm"]}) is None
    wait_for(lambda: agent.status()["state"] == "fault")
    wait_for(lambda: agent.metrics()['stalldx_feature{feature="sample_length",unit="s"}'] < 0.03)
    assert request(second, "/healthz")[0] == 200
    with pytest.raises(ConnectionRefusedError):
        connect(first)


def test_a_reload_can_respell_the_address_and_survives_a_taken_one(agent):
    address = ("127.0.0.1", free_port())
    agent.configure(agent={"listen": "%s:%d" % address})
    assert agent.start().reload(agent={"listen": f"localhost:{address[1]}"}) is None
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in agent.reload(agent={"listen": "%s:%d" % taken.getsockname()})
    assert request(address, "/healthz")[0] == 200


def test_a_mount_below_a_private_directory_is_still_measured(agent, sandbox):
    os.chown(sandbox.directory, 65534, 65534)
    sandbox.directory.chmod(0o700)
    agent.start()
    later = mount_tmpfs(sandbox, 1 << 20)
    (later / "filler").write_bytes(bytes(1 << 20))
    wait_for(lambda: str(later) in str(agent.json("-d", "history", "show", "since", "1s")))


def test_systemd_is_notified_and_its_watchdog_fed(agent):
    path = str(agent.directory / "notify")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(path)
        systemd.settimeout(30)

        def next_news():
            return next(text for text in iter(lambda: systemd.recv(256), None)
                        if text != b"WATCHDOG=1")

        agent.launch(env={**os.environ, "NOTIFY_SOCKET": path, "WATCHDOG_USEC": "600000"})
        assert systemd.recv(256) == b"READY=1" and agent.status()["history"]["writable"]
        assert [systemd.recv(256), systemd.recv(256)] == [b"WATCHDOG=1"] * 2
        agent.process.send_signal(signal.SIGHUP)
        assert next_news().startswith(b"RELOADING=1\nMONOTONIC_USEC=") and next_news() == b"READY=1"
        agent.process.terminate()
        assert next_news() == b"STOPPING=1"
    assert agent.process.wait(30) == 0 and not agent.socket.exists()


def test_a_pause_is_a_marked_gap_and_no_spike(agent):
    agent.start()
    agent.process.send_signal(signal.SIGSTOP)
    time.sleep(2.5)
    agent.process.send_signal(signal.SIGCONT)
    wait_for(lambda: agent.status()["gaps"])
    gap = next(sample for sample in agent.json("history") if sample.get("gap"))
    assert gap["features"]["sample_length"] > 2 and 0 <= gap["features"]["cpu_busy"] <= 1
    assert agent.status()["missed_samples"] >= 40 and "-- gap" in agent.run("history").stdout


STEPPED_CLOCK = """
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now)
{
    int result = syscall(SYS_clock_gettime, clock, now);

    if (clock == CLOCK_REALTIME && !access(getenv("STEPPED"), F_OK))
        now->tv_sec -= 3600;
    return result;
}
"""


def test_a_clock_step_is_a_marked_gap_and_loses_nothing(agent, sandbox):
    """A preloaded library sets the agent's own wall clock back by an hour."""
    library, stepped = sandbox.directory / "clock.so", agent.directory / "stepped"
    subprocess.run(["cc", "-shared", "-fPIC", "-xc", "-o", library, "-"], input=STEPPED_CLOCK,
                   text=True, check=True)
    agent.start(env={**os.environ, "LD_PRELOAD": str(library), "STEPPED": str(stepped),
                     "ASAN_OPTIONS": "verify_asan_link_order=0"})
    if str(library) not in agent.proc("maps").read_text():
        pytest.skip("a static binary preloads nothing")
    agent.open_incident()
    stepped.touch()
    wait_for(lambda: agent.status()["incident"] == 2)
    taken = agent.status()["samples"]
    samples = agent.json("history")
    [step] = [now for last, now in zip(samples, samples[1:]) if now["time"] < last["time"]]
    assert len(samples) >= taken and step["gap"] and 0 < step["features"]["sample_length"] < 60
    assert all(one["last"] >= one["start"] for one in agent.json("incident"))
    stepped.unlink()


def test_a_log_that_nobody_reads_stops_nothing(agent):
    reader, writer = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(writer, bytes(4096))
    os.set_blocking(writer, True)
    agent.start(stderr=writer)
    agent.open_incident()
    agent.wait_for_samples(5)
    os.close(reader)
    os.close(writer)
