"""The online learner on made-up tables, where the right answer is known."""
import random

import pytest


def write_table(path, spells):
    """Two samples make an interval, and only the second has its response time."""
    chance = random.Random(1)
    names = ["runq_waiters", "disk_write_stall", "net_packets_out"]
    lines = [",".join([*names, "slo_web_ms"])]
    for cause in (cause for cause, length in spells for _ in range(length)):
        for response_time in "", 500 if cause else 5:
            values = {name: 0.005 * chance.random() + (name == cause) for name in names}
            values["net_packets_out"] += 500 if cause else 1000
            lines.append(",".join(map(str, [*values.values(), response_time])))
    path.write_text("\n".join(lines) + "\n")
    return path


@pytest.fixture
def changing(tmp_path):
    return write_table(tmp_path / "changing.csv", [
        (None, 40), ("runq_waiters", 40), *4 * [(None, 20), ("disk_write_stall", 30)]])


def test_the_adapting_models_beat_the_first_when_the_cause_changes(stalldx, changing):
    replay = stalldx.json("slo", "replay", "data", changing, "slo", "slo_web_ms > 100")
    assert (replay["intervals"], replay["violations"]) == (280, 160)
    assert replay["balanced_accuracy"] > 0.9 and replay["first_model_accuracy"] < 0.6
    last = replay["history"][-1]
    assert last["attributed"][0]["feature"] == "disk_write_stall"
    assert last["exonerated"] == ["cpu"]
    assert "first model kept fixed" in stalldx.run(
        "slo", "replay", "data", changing, "slo", "slo_web_ms > 100").stdout


def test_a_slow_upstream_is_not_blamed_on_the_host(stalldx, tmp_path):
    table = write_table(tmp_path / "upstream.csv", [(None, 40), ("upstream", 40)])
    last = stalldx.json("slo", "replay", "data", table, "slo", "slo_web_ms > 100")["history"][-1]
    assert (last["explained"], last["attributed"]) == (False, [])
    assert last["summary"] == "no host metric explains this"


def test_a_feature_in_the_condition_explains_nothing(stalldx, changing):
    replay = stalldx.json("slo", "replay", "data", changing, "slo", "runq_waiters > 0.5")
    assert replay["models"]
    assert not any("runq_waiters" in model["metrics"] for model in replay["models"])


def test_a_table_without_our_features_is_refused(stalldx, tmp_path):
    (tmp_path / "other.csv").write_text("a,rt\n1,2\n")
    assert "none of the agent's features" in stalldx.error(
        "slo", "replay", "data", tmp_path / "other.csv", "slo", "rt > 1")
