"""The inspection commands with no agent: on a recording, or saying what to do."""
import pytest

from tests.viewing import two_incidents, write_table


@pytest.mark.parametrize("words", ["fault", "fault list", "fault explain runqueue", "feature",
                                   "hist", "prog", "map", "map dump name ledger",
                                   "report file never.html"])
def test_without_an_agent_it_says_how_to_start_one(stalldx, tmp_path, words):
    message = stalldx.error("--socket", "absent.sock", *words.split(), cwd=tmp_path)
    assert "agent run" in message and "diagnose" in message


def test_a_mistyped_name_gets_the_choices(stalldx, tmp_path):
    def error(*words):
        return stalldx.error("--socket", "absent.sock", *words, cwd=tmp_path)

    assert "cpu_load, cpu_throttle" in error("fault", "explain", "cpu")
    assert "feature show" in error("feature", "show", "nonesuch")
    assert "name NAME" in error("map", "dump")


def test_a_feature_has_its_value_and_its_range_over_the_last_five_minutes(stalldx, tmp_path):
    table = write_table(tmp_path / "host.csv", range(500), two_incidents)

    def figures(*words):
        feature = stalldx.json("feature", "show", *words, "data", table)
        return [feature[key] for key in ("value", "min", "max", "unit")]

    assert figures("CPU_busy") == [0.05, 0.05, 0.05, "share"]
    assert figures("cpu_busy", "since", "2026-03-01T00:00:00Z") == [0.05, 0.05, 0.5, "share"]
    assert figures("quota_throttled_worst_mean") == [0, 0, 0.9, "share"]
    assert figures("swap_in") == [None, None, None, "pages/s"]
    listed = stalldx.run("feature", "show", "runq", "data", table).stdout.splitlines()
    assert len(listed) > 3 and all(line.startswith("runq_") for line in listed[1:])
    assert "record to a .db" in stalldx.error("hist", "data", table)
