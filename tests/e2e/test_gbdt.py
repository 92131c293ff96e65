"""Boosted trees through `stalldx model`, on made-up tables whose answers are known."""
import json
import os
import random

import pytest

SIGNS = {"cpu": "busy", "disk": "queue", "net": "drops"}


def write(path, header, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def faults_table(path, counts, gaps=0.0):
    """Each fault lifts its own column by six deviations; `noise` says nothing."""
    chance, rows = random.Random(1), []
    for label, count in counts.items():
        for i in range(count):
            values = [chance.gauss(6 * (fault in label.split("+")), 1) for fault in SIGNS]
            cells = ["" if chance.random() < gaps else f"{value:.3f}" for value in values]
            rows.append([*cells, f"{chance.random():.3f}", f"run{i % 6}", label])
    return write(path, [*SIGNS.values(), "noise", "run", "label"], rows)


@pytest.fixture
def single(tmp_path):
    return faults_table(tmp_path / "single.csv", {"normal": 900, "cpu": 400, "disk": 60})


def task(data):
    return "data", data, "kind", "gbdt", "label", "label", "group", "run"


def train(stalldx, data, *words, **options):
    model = data.with_suffix(".json")
    stalldx.run("model", "train", *task(data), "out", model, *words, **options)
    return model


def predict(stalldx, model, *rows, verb="predict"):
    data = write(model.with_name("rows.csv"), [*SIGNS.values(), "noise"], rows)
    return stalldx.json("model", verb, "file", model, "data", data)


def settings(model):
    return json.loads(model.read_text())["training"]["settings"]


def test_one_label_a_row_gives_softmax(stalldx, single):
    rows = predict(stalldx, train(stalldx, single), [0, 0, 0, 0], [6, 0, 0, 0], [0, 6, 0, 0])
    assert [row["labels"] for row in rows] == [["normal"], ["cpu"], ["disk"]]
    assert [sum(row["scores"].values()) for row in rows] == pytest.approx([1, 1, 1], abs=1e-5)


def test_a_combination_that_training_never_saw_is_named(stalldx, tmp_path):
    counts = {"cpu": 150, "normal": 300, "disk": 150, "net": 150, "cpu+disk": 60}
    data = faults_table(tmp_path / "several.csv", counts)
    quiet, unseen = predict(stalldx, train(stalldx, data), [0, 0, 0, 0], [0, 6, 6, 0])
    assert quiet["labels"] == ["normal"] and quiet["scores"]["normal"] > 0.9
    assert sorted(unseen["labels"]) == ["disk", "net"]
    report = stalldx.json("model", "eval", *task(data))
    assert min(label["f1"] for label in report["labels"].values()) > 0.97
    assert "several labels" in stalldx.error("model", "eval", *task(data), "heads", "softmax")


def test_a_head_for_each_fault_can_be_asked_for(stalldx, single):
    both, = predict(stalldx, train(stalldx, single, "heads", "each"), [9, 9, 0, 0])
    assert sorted(both["labels"]) == ["cpu", "disk"]


def test_columns_of_a_narrow_table_can_interact(stalldx, tmp_path):
    chance = random.Random(2)
    points = [(chance.uniform(-1, 1), chance.uniform(-1, 1)) for _ in range(600)]
    data = write(tmp_path / "xor.csv", ["a", "b", "run", "label"],
                 [[a, b, i % 5, "odd" if a * b < 0 else "even"] for i, (a, b) in enumerate(points)])
    assert stalldx.json("model", "eval", *task(data))["accuracy"] > 0.95


def test_a_dozen_rows_are_enough_for_a_plain_rule(stalldx, tmp_path):
    data = faults_table(tmp_path / "few.csv", {"normal": 4, "cpu": 4, "disk": 4})
    rows = predict(stalldx, train(stalldx, data), [0, 0, 0, 0.5], [6, 0, 0, 0.5], [0, 6, 0, 0.5])
    assert [row["labels"] for row in rows] == [["normal"], ["cpu"], ["disk"]]


def test_a_model_that_learned_nothing_says_so(stalldx, tmp_path):
    data = faults_table(tmp_path / "few.csv", {"normal": 50, "cpu": 50})
    words = "model", "train", *task(data), "out", tmp_path / "model.json"
    assert "no tree has a split" in stalldx.run(*words, "preset", "published").stderr
    assert "no tree has a split" not in stalldx.run(*words).stderr


def test_importance_and_explanations_name_the_telling_columns(stalldx, single):
    model = train(stalldx, single)
    importance = stalldx.json("model", "show", "file", model)["gbdt"]["importance"]
    assert {item["feature"] for item in importance[:2]} == {"busy", "queue"}
    assert sum(item["share"] for item in importance) == pytest.approx(1, abs=1e-4)
    assert "%  queue" in stalldx.run("model", "show", "file", model).stdout
    row, = predict(stalldx, model, [0, 6, 0, 0], verb="explain")
    assert (row["label"], row["attributed"][0]["feature"]) == ("disk", "queue")


def test_the_published_preset_votes_over_balanced_subsets(stalldx, tmp_path):
    data = faults_table(tmp_path / "gaps.csv", {"normal": 1500, "cpu": 500, "disk": 40}, gaps=0.01)
    model = train(stalldx, data, "preset", "published")
    shown = stalldx.json("model", "show", "file", model)["gbdt"]
    assert shown["voters"] >= 3 and shown["trees"] == shown["voters"] * 20 * 3
    assert (settings(model)["rate"], settings(model)["min-leaf"]) == (0.05, 95)
    recall = {balance: stalldx.json("model", "eval", *task(data), "preset", "published", "balance",
                                    balance)["labels"]["disk"]["recall"]
              for balance in ("yes", "no")}
    assert recall["yes"] > 0.9 > recall["no"]


def test_grid_search_picks_the_setting_that_can_fit(stalldx, single):
    model = train(stalldx, single, "min-leaf", "5000,5,4000", "rounds", "10")
    assert settings(model)["min-leaf"] == 5


def test_early_stopping_cuts_the_rounds_short(stalldx, tmp_path):
    chance = random.Random(3)
    data = write(tmp_path / "noise.csv", ["a", "run", "label"],
                 [[chance.random(), i % 5, chance.choice("xy")] for i in range(400)])
    model = train(stalldx, data, "rounds", "1000", "patience", "5")
    rounds = settings(model)["rounds"]
    assert rounds < 50
    assert stalldx.json("model", "show", "file", model)["gbdt"]["trees"] == 2 * rounds


@pytest.mark.parametrize("words", [(), ("preset", "published")])
def test_the_file_depends_on_the_seed_and_not_on_the_cpus(stalldx, single, words):
    one_cpu = {min(os.sched_getaffinity(0))}
    first = train(stalldx, single, "seed", 5, *words).read_text()
    assert first == train(stalldx, single, "seed", 5, *words,
                          preexec_fn=lambda: os.sched_setaffinity(0, one_cpu)).read_text()
    other = train(stalldx, single, "seed", 6, *words).read_text()
    assert json.loads(first)["gbdt"] != json.loads(other)["gbdt"]


@pytest.mark.parametrize("words, message", [
    (("depth", "13"), "depth takes whole numbers from 1 to 12"),
    (("rounds", "2.5"), "rounds takes whole numbers"),
    (("rate", "0.1,"), "rate takes numbers"),
    (("subsample", "nan"), "subsample takes numbers"),
    (("fill", "zero"), "median"),
    (("depth", "1,2,3,4,5,6,7", "l2", "1,2,3,4,5,6,7", "rounds", "1,2,3,4,5,6"), "at most 256"),
])
def test_bad_settings_are_explained(stalldx, single, words, message):
    assert message in stalldx.error("model", "eval", *task(single), *words)
