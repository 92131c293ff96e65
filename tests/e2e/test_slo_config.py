"""Mistakes in an objective are named before the agent needs any rights."""
import pytest

LOG = "[slo web]\nlog = access.log\n"
TIMED = "threshold = 100ms\n"


@pytest.mark.parametrize("config, message", [
    ("[slo]\nlog = a\n" + TIMED, "needs a name"),
    ("[slo ../up]\nlog = a\n" + TIMED, "needs a name of up to 44"),
    ("[slo web]\n" + TIMED, "exactly one of"),
    (LOG + "statsd = 8125\n" + TIMED, "exactly one of"),
    (LOG, "threshold with its unit"),
    (LOG + "threshold = 100\n", "threshold with its unit"),
    (LOG + "threshold = soon\n", "not a duration"),
    (LOG + TIMED + "statistic = p101\n", "neither mean nor a percentile"),
    (LOG + TIMED + "format = iis\n", "json, nginx, apache, haproxy"),
    (LOG + TIMED + "log_format = $status $upstream_connect_time\n", "no exact response time"),
    (LOG + TIMED + "interval = 2h\n", "not between"),
    (LOG + TIMED + "feild = rt\n", "feild"),
    (LOG + TIMED + "[slo WEB]\nlog = b\n" + TIMED, "WEB"),
    ("[slo web]\nstatsd = 8125\nuser = root\n" + TIMED, "path of a socket"),
    ("[slo web]\nstatsd = /run/s\nuser = no such\n" + TIMED, "no user is called"),
    ("[slo web]\nstatsd = /run/s\ngroup = 4294967295\n" + TIMED, "no group is called"),
    ("[slo web]\nstatsd = nowhere\n" + TIMED, "loopback"),
    ("[slo web]\nprobe = health\n" + TIMED, "not a URL"),
    ("[slo web]\nprobe = tcp://127.0.0.1\n" + TIMED, "needs a port"),
    ("[slo web]\nprobe = tcp://127.0.0.1:1/health\n" + TIMED, "only connects"),
    ("[slo web]\nprobe = http://127.0.0.1:1\nca_file = a\n" + TIMED, "needs an https URL"),
    ("[slo web]\nprobe = https://127.0.0.1:1\nca_file = /dev/null\n" + TIMED, "no certificate"),
    ("[slo web]\nprobe = https://127.0.0.1:1\nhost = a b\n" + TIMED, "not a name"),
    (LOG + "error_rate = 0.5\n", "percentage"),
    (LOG + "error_rate = off\n", "threshold with its unit"),
    (LOG + TIMED + "status = 5xx, ok\n", "'ok' is not a status"),
    (LOG + TIMED + "path = api\n", "'api' is not a path"),
    (LOG + TIMED + "match = method!=GET\n", "not a field and its value"),
    ("[slo]\nautomatic = 33\n", "not on, off or a number"),
    ("[slo web]\npredicate = cpu_bussy > 0.5\n", "'cpu_bussy' is no feature"),
    ("[slo web]\npredicate = cpu_busy > p80\n", "give a number"),
    ("".join(f"[slo s{n}]\nlog = a\n{TIMED}" for n in range(13)), "at most 12"),
])
def test_a_bad_objective_is_refused(stalldx, tmp_path, config, message):
    path = tmp_path / "stalldx.conf"
    path.write_text(config)
    error = stalldx.error("--socket", tmp_path / "socket", "agent", "run", "config", path, "state",
                          tmp_path / "state", timeout=30)
    assert message in error and "stalldx.conf" in error
