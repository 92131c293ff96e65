"""`slo check` needs no agent and no rights."""
import gzip
import json
import lzma

import pytest

NOON = 1710417600
START = '192.0.2.1 - - [14/Mar/2024:12:00:{:02} +0000] "GET {} HTTP/1.1" {} 512 "-" "client" '
LAYOUT = ("log_format timed '$remote_addr - $remote_user [$time_local] \"$request\" $status ' "
          "'$body_bytes_sent \"$http_referer\" \"$http_user_agent\" $upstream_connect_time "
          "$request_time';")


def line(second, times, path="/a", status=200):
    return START.format(second, path, status) + times + "\n"


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "access.log"
    path.write_text(line(0, "0.001 0.020") + line(2, "0.001 0.300") + line(1, "0.001 0.040")
                    + "\x1b[2J stray\n\n" + line(4, "- 0.001", status=502)
                    + line(5, "- 0.001", "/health"))
    return path


@pytest.mark.parametrize("save", [
    lambda data: data, gzip.compress, lambda data: 5000 * b"\0" + data,
    lambda data: data.replace(b"\n", b"\r"), lambda data: data.replace(b" ", "\xa0".encode()),
    lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n").rstrip()])
def test_the_configs_objective_is_judged_by_interval(stalldx, tmp_path, log, save):
    log.write_bytes(save(log.read_bytes()))
    config = tmp_path / "stalldx.conf"
    config.write_text(f"[slo other]\nstatsd = 8125\nthreshold = 1s\n[slo web]\nlog = {log}\n"
                      f"log_format = {LAYOUT}\nthreshold = 100ms\npath = !/health\ninterval = 1m\n")
    [found] = stalldx.json("slo", "check", "config", config, "interval", "2s")
    assert [found[key] for key in ("name", "field", "unit", "guessed", "problem")] == [
        "web", "$request_time", "s", False, None]
    assert [found[key] for key in ("lines", "parsed", "unparsed", "filtered", "skipped")] == [
        7, 4, 1, 1, 1]
    assert [each["line"] for each in found["unparsed_examples"]] == [4]
    assert [(each["time"] - NOON, each["state"], each["value_ms"], each["error_rate"])
            for each in found["verdicts"]] == [
        (2, "compliant", 30, 0), (4, "violating", 300, 0), (6, "violating", 1, 1)]
    assert found["intervals"] == {"compliant": 1, "violating": 2}


def test_it_names_the_candidates_and_takes_the_answer(stalldx, log):
    words = ["slo", "check", "log", log, "threshold", "100ms"]
    [found] = json.loads(stalldx.run("-j", *words, status=1).stdout)
    assert found["state"] == "unknown" and not found["parsed"]
    assert "word 10 (0.001), word 11 (0.020)" in found["problem"]
    text = stalldx.run(*words, "field", "11").stdout
    assert "word 11  unit s" in text and "line 2 as 300 ms" in text and "\x1b" not in text


def test_a_slow_request_also_counts_where_it_was_overdue(stalldx, log):
    log.write_text(line(0, "0.010") + line(9, "7.000") + 70000 * "x" + "\n")
    [found] = stalldx.json("slo", "check", "log", log, "threshold", "2s", "interval", "2s")
    assert [each["time"] - NOON for each in found["verdicts"]
            if each["state"] == "violating"] == [6, 8, 10]
    assert "longer than 64 KiB" in found["unparsed_examples"][0]["reason"]


def test_mistakes_are_named(stalldx, tmp_path, log):
    check = ["slo", "check", "log"]
    assert stalldx.error(*check, log).startswith("an objective needs a threshold")
    assert stalldx.error(*check, log, "threshold", "1s", "unit", "x").startswith("unit: 'x'")
    assert "Is a directory" in stalldx.error(*check, tmp_path, "threshold", "1s")
    log.write_bytes(gzip.compress(log.read_bytes())[:-20])
    assert "unexpected end" in stalldx.error(*check, log, "threshold", "1s")
    assert "no [slo web]" in stalldx.error("slo", "check", "web", "config", "/dev/null")
    for data, cause in (lzma.compress(b"a\n"), "xz"), ("a\n".encode("utf-16"), "is UTF-16"):
        log.write_bytes(data)
        assert cause in stalldx.error(*check, log, "threshold", "1s")


@pytest.mark.parametrize("words", [("status_field", "cod"), ("errors", "5xx,429")])
def test_a_status_that_was_asked_for_must_be_found(stalldx, log, words):
    log.write_text('{"request_time":0.01,"code":500}\n' * 10)
    assert "has no status" in stalldx.run("slo", "check", "log", log, "threshold", "1s", *words,
                                          status=1).stdout


@pytest.mark.parametrize("layout, text", [
    ("%m [%p] ", "2024-03-14 12:00:00.100 UTC [40] LOG:  duration: 22.500 ms"),
    ("%h %l %>s %D", "192.0.2.1 - 200 22500"),
    ("log_format a '$status '\n    '$request_time';", "200 0.0225"),
])
def test_a_pasted_format_shows_whose_it_is(stalldx, log, layout, text):
    log.write_text(text + "\n")
    assert "mean 22.5 ms" in stalldx.run("slo", "check", "log", log, "threshold", "100ms",
                                         "log_format", layout).stdout
