"""The report and the evaluation page, from synthetic tables, as Chromium lays them out."""
import csv
import os
import random

import pytest

from tests.viewing import QUEUED, START, browse, two_incidents, write_table

UTC = {**os.environ, "TZ": "UTC"}
MARKUP = "<b onclick=x>&amp"


def with_objective(second):
    changes = dict(two_incidents(second))
    slow = 60 <= second < 100 or 150 <= second < 170
    if second % 10 == 9:
        changes.update({f"slo_{MARKUP}_{name}": value for name, value in {
            "interval_s": 10, "threshold_ms": 100, "ms": 400 if slow else 20,
            "violating": int(slow), "weight_cpu": 3 * (second < 100), "weight_disk": 0}.items()})
    return changes


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    columns = [name for name in with_objective(9) if name.startswith("slo_")]
    return write_table(tmp_path_factory.mktemp("report") / "host.csv", range(300), with_objective,
                       columns)


def test_a_recording_is_summed_up_first_and_drawn_to_scale(stalldx, tmp_path, table):
    page = tmp_path / "report.html"
    stalldx.run("report", "file", page, "data", table, env=UTC)
    seen = browse(page)
    assert seen["headings"][0].startswith("runqueue on host for 4")
    assert seen["headings"][0].endswith("and 1 other incident")
    chapter = ["Timeline", "Service level", "Evidence", "Other faults"]
    assert [heading.split(" for ")[0] for heading in seen["headings"][1:]] == [
        "Timeline", "Service level", "Incidents", "runqueue on host", *chapter,
        "cpu_throttle on host", *chapter, "The whole period", "Ruled out", "Not assessed",
        "The host"]
    assert "before 0.002 tasks, during 5." in seen["text"]
    assert "cpu_load" in seen["text"].split("Ruled out")[1].split("Not assessed")[0]
    assert "net_loss" in seen["text"].split("Not assessed")[1]

    runqueue, throttle, *_ = seen["drawn"]["fill high"]
    assert runqueue["width"] / throttle["width"] == pytest.approx(2, abs=0.2)
    assert runqueue["left"] < throttle["left"]

    assert MARKUP in seen["text"]
    assert "compliant (24) cpu (4) no host metric (2)" in seen["text"]
    by_cpu, unexplained = seen["drawn"]["fill blame1"][0], seen["drawn"]["fill blame5"][0]
    assert by_cpu["fill"] != unexplained["fill"]
    assert by_cpu["left"] == pytest.approx(runqueue["left"], abs=0.01)
    assert by_cpu["width"] == pytest.approx(2 * unexplained["width"], abs=0.01)


@pytest.mark.parametrize("words, faults", [
    (["incident", 1], ["runqueue"]),
    (["incident", "last"], ["cpu_throttle"]),
    (["since", "2026-03-01T03:02:00Z"], ["cpu_throttle"]),
    (["until", "2026-03-01T03:00:50Z"], []),
])
def test_an_incident_or_a_period_holds_only_its_own_faults(stalldx, tmp_path, table, words, faults):
    page = tmp_path / "report.html"
    outcome = stalldx.json("report", "file", page, "data", table, *words)
    assert [fault["name"] for fault in outcome["faults"]] == faults
    assert f"<h1>{faults[0] if faults else 'No host fault held'}" in page.read_text()
    for fault in outcome["faults"]:
        assert outcome["since"] <= fault["start"] - 30


def test_a_day_stays_under_two_megabytes_and_keeps_a_one_second_spike(stalldx, tmp_path):
    noise = random.Random(1)

    def restless(second):
        return {"disk_read_bytes": 777e6 if second == 50_000 else noise.randrange(10**7),
                "cpu_busy": round(noise.random() / 2, 3), **(QUEUED if second % 60 < 5 else {})}

    day = write_table(tmp_path / "day.csv", range(86_400), restless)
    page = tmp_path / "day.html"
    outcome = stalldx.json("report", "file", page, "data", day)
    assert outcome["samples"] == 86_400
    assert sum(fault["episodes"] for fault in outcome["faults"]) == 1440
    assert page.stat().st_size < 2_000_000
    chart = page.read_text().split("<b>read from disk</b>")[1].split("</figure>")[0]
    assert "peak 777 MB/s" in chart
    # The axis ends at 800 MB/s, 72 units above its base at 80.
    assert "V10.1H" in chart.split('class="line plain"')[1]


def test_an_objective_with_no_response_time_and_no_fault_still_leads(stalldx, tmp_path):
    def judged(second):
        return {"slo_p_interval_s": 1, "slo_p_violating": int(second >= 15)}

    page = tmp_path / "report.html"
    table = write_table(tmp_path / "predicate.csv", range(20), judged, judged(0))
    stalldx.run("report", "file", page, "data", table)
    text = page.read_text()
    assert "<h1>p missed its objective. No host fault held" in text
    assert "not learned yet (5)" in text
    assert '"fill blame6" d="M744.0 138V8H956.0V138"' in text


def test_one_sample_is_enough(stalldx, tmp_path):
    page = tmp_path / "one.html"
    one = write_table(tmp_path / "one.csv", [0], lambda second: {})
    assert stalldx.json("report", "file", page, "data", one)["until"] == START
    assert "nan" not in page.read_text().lower()


def test_a_refusal_leaves_every_file_as_it_was(stalldx, tmp_path, table):
    page = tmp_path / "report.html"
    page.write_text("earlier")
    recorded = table.read_bytes()
    for words, message in [(["incident", 9], "no incident 9"),
                           (["since", "2027-01-01"], "2026-03-01"),
                           (["incident", 1, "since", "1h"], "either")]:
        assert message in stalldx.error("report", "file", page, "data", table, *words, env=UTC)
    assert "is a recording" in stalldx.error("report", "file", table)
    assert (page.read_text(), table.read_bytes()) == ("earlier", recorded)


@pytest.mark.parametrize("name", ["slow.tsv", "slow.TSV.gz", "slow.csv.aside-1"])
def test_no_kind_of_recording_is_replaced(stalldx, tmp_path, table, name):
    (tmp_path / name).write_text("kept")
    assert "is a recording" in stalldx.error("report", "file", tmp_path / name, "data", table)
    assert (tmp_path / name).read_text() == "kept"


def test_the_evaluation_page_has_the_matrix_the_tree_and_the_sweep(stalldx, tmp_path):
    noise = random.Random(2)
    with open(tmp_path / "service.csv", "w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["rt", MARKUP, "disk"])
        for _ in range(300):
            cpu, disk = noise.random(), noise.random()
            writer.writerow([cpu + disk, cpu, disk])
    page = tmp_path / "evaluation.html"
    evaluation = stalldx.json("model", "eval", "data", file.name, "kind", "tan", "slo", "rt > p70",
                              "sweep", "60-64", "baseline", "disk", "report", page)
    seen = browse(page)
    assert seen["headings"][2:] == ["Confusion matrix", "The tree", "Threshold sweep"]
    assert f"{evaluation['balanced_accuracy']:.3f}" in seen["text"] and MARKUP in seen["text"]
    assert str(evaluation["confusion"]["matrix"][0][0]) in seen["text"].split("Confusion")[1]
    assert len(seen["drawn"]["fill plain"]) == len(evaluation["tree"]) == 2
    assert seen["drawn"]["line plain"][0]["width"] > 0.5


@pytest.fixture(scope="module")
def overlapping(tmp_path_factory):
    """A mount is full all the while that two other faults come and go."""
    return write_table(tmp_path_factory.mktemp("overlap") / "host.csv", range(300),
                       lambda second: {**two_incidents(second), "fs_space_used": 0.97},
                       ["fs_space_used"])


def test_a_standing_fault_is_no_part_of_another_incident(stalldx, tmp_path, overlapping):
    listed = stalldx.json("incident", "list", "data", overlapping)
    assert [one["faults"] for one in listed] == [["disk_full"], ["runqueue"], ["cpu_throttle"]]
    page = tmp_path / "report.html"
    for one in listed:
        outcome = stalldx.json("report", "file", page, "data", overlapping, "incident", one["id"])
        assert [fault["name"] for fault in outcome["faults"]] == one["faults"]
        assert "disk_full" not in page.read_text().split("Ruled out")[1].split("The host")[0]
    assert stalldx.json("incident", "similar", 2, "data", overlapping) == []


def test_a_period_counts_only_its_part_of_a_long_incident(stalldx, tmp_path, overlapping):
    [full] = stalldx.json("report", "file", tmp_path / "report.html", "data", overlapping,
                          "since", START + 11, "until", START + 40)["faults"]
    assert (full["start"], full["end"], full["seconds"]) == (START + 10, START + 40, 30)
