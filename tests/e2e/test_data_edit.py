"""data join, annotate and prepare."""
import csv
import gzip
import resource
import signal
from collections import Counter

import pytest

NOON = 1514030400  # 2017-12-23T12:00:00Z
LOG = """\
12/23/2017 12:00:01, warning raised, busy, very busy, High, Total CPU Usage (Average Total Percent)
12/23/2017 12:00:02, warning raised, paging, Medium, Page reads (Page ins)
12/23/2017 12:00:03, warning cancelled, idle, Normal, Total CPU Usage (Average Total Percent)
12/23/2017 12:00:04, warning downgraded from Medium, paging, Low, Page reads (Page ins)
12/23/2017 99:99, warning raised, garbled, High, Page reads (Page ins)
12/23/2017 12:00:05, warning cancelled, calm, Low, Page reads (Page ins)
12/23/2017 12:00:07, warning raised, filling, Low, Disk 1-Used MB (Used Disk 1)
"""
LOG_LABELS = ["normal", "cpu_load", "cpu_load+page_in", "page_in", "page_in", "normal", "normal",
              "disk_full"]


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda name, text: (tmp_path / name).write_text(text)


def read(name="out.csv"):
    with (gzip.open if name.endswith(".gz") else open)(name, "rt") as file:
        return list(csv.DictReader(file))


def cells(column):
    return [row[column] for row in read()]


def series(times):
    return "time,x\n" + "".join(f"{time},{i}\n" for i, time in enumerate(times))


def data(line):
    return ["data", *line.split()]


class TestJoin:
    @pytest.fixture(autouse=True)
    def tables(self, write):
        write("web.csv", series([NOON + 20, NOON, NOON + 10, NOON + 30]))
        write("db.tsv", "When\tx\n2017-12-23T13:00:01+01:00\t7\n2017-12-23T13:00:09+01:00\t8\n"
                        "2017-12-23T13:00:33+01:00\t9\n")

    def test_takes_the_nearest_row_and_leaves_gaps_empty(self, stalldx):
        report = stalldx.json(*data("join files web.csv,db.tsv out out.csv.gz"))
        assert report["matched"] == {"web.csv": 4, "db.tsv": 3}
        assert read("out.csv.gz") == [
            {"time": str(NOON + second), "web.x": web, "db.x": db}
            for second, web, db in [(0, "1", "7"), (10, "2", "8"), (20, "0", ""), (30, "3", "9")]]

    def test_prefixes_tolerance_and_standard_output(self, stalldx):
        result = stalldx.run(*data("join files web.csv,db.tsv prefixes ,b tolerance 1s out -"))
        assert result.stdout.splitlines()[::4] == ["time,x,b.x", f"{NOON + 30},3,"]

    @pytest.mark.parametrize("words, expected", [
        ("", ["2340", "30", "", "7"]),
        ("aggregate max", ["4000", "30", "", "7"]),
        ("aggregate median", ["3000", "30", "", "7"]),
        ("aggregate p90", ["3800", "30", "", "7"]),
        ("aggregate count", ["3", "1", "", "1"]),
        ("aggregate nearest", ["20", "30", "", "7"]),
    ])
    def test_every_row_counts_in_one_step(self, stalldx, write, words, expected):
        write("load.csv", "timeStamp,elapsed,class\n" + "".join(
            f"{(NOON + second) * 1000},{elapsed},{elapsed % 3}\n"
            for second, elapsed in [(0, 20), (3, 3000), (4, 4000), (8, 30), (31, 7), (99, 1)]))
        said = stalldx.run(*data(f"join files web.csv,load.csv out out.csv {words}")).stderr
        assert cells("load.elapsed") == expected and cells("load.class") == ["2", "0", "", "1"]
        assert f"3 rows in one step, which give their {words[10:] or 'mean'}" in said
        assert "1 rows of load.csv lie in no step" in said

    def test_a_long_table_gives_a_column_for_each_series(self, stalldx, write):
        write("long.csv", f"metric,time,value\na,{NOON},1\na,{NOON},1\nb,{NOON},5\na,{NOON + 2},1")
        stalldx.run(*data("join files web.csv,long.csv aggregate count out out.csv"))
        assert (cells("long.a")[0], cells("long.b")[0]) == ("3", "1")

    @pytest.mark.parametrize("words, cause", [
        ("files web.csv", "at least two"),
        ("files web.csv,db.tsv prefixes a", "one name for each"),
        ("files web.csv,web.csv", "two columns would be called 'web.x'"),
        ("files web.csv,late.csv", "no time in late.csv (2017-12-23T13:00:00Z to"),
        ("files web.csv,timeless.csv", "timeless.csv has no time column"),
    ])
    def test_an_error_leaves_the_old_result(self, stalldx, write, words, cause):
        write("late.csv", series([NOON + 3600]))
        write("timeless.csv", "x\n1\n")
        write("out.csv", "x\nold\n")
        assert cause in stalldx.error(*data(f"join {words} out out.csv"))
        assert cells("x") == ["old"]

    def test_a_failed_write_leaves_the_old_result(self, stalldx, write, tmp_path):
        def limit_file_size():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))

        write("out.csv", "x\nold\n")
        assert "cannot write out.csv" in stalldx.error(
            *data("join files web.csv,db.tsv out out.csv"), preexec_fn=limit_file_size)
        assert cells("x") == ["old"] and len(list(tmp_path.iterdir())) == 3

    def test_a_formula_stays_text(self, stalldx, write):
        write("notes.csv", f"time,note\n{NOON},=1+1\n")
        stalldx.run(*data("join files notes.csv,web.csv out out.csv"))
        assert cells("notes.note") == ["'=1+1"]


class TestAnnotate:
    @pytest.fixture
    def annotate(self, write):
        def words(kind, text):
            write("t.csv", series(range(NOON, NOON + 8)))
            write("in.csv", text)
            return data(f"annotate file t.csv {kind} in.csv out out.csv")
        return words

    @pytest.mark.parametrize("log", [
        LOG,
        "Time,Status,Description,Level,Component\n" + LOG,
        "".join(reversed(LOG.splitlines(keepends=True))),
        LOG.upper().replace("12/23/", "23/12/").replace(",", ";"),
        LOG.replace("2017 ", "2017,"),
        "Date,Time,Status,Description,Level,Component\n" + LOG.replace("2017 ", "2017,"),
        "Time,Duration,Status,Description,Level,Component\n" + LOG.replace(", warn", ",00:05,warn"),
    ], ids=["plain", "header", "newest first", "european", "time apart", "time apart, header",
            "duration"])
    def test_warning_log(self, stalldx, annotate, log):
        report = stalldx.json(*annotate("log", log))
        assert cells("label") == LOG_LABELS
        assert report["set_aside"] == 1 and report["labels"]["page_in"] == 2

    def test_a_mapping_extends_and_overrides(self, stalldx, annotate, write):
        words = annotate("log", LOG.replace("Page ins", "Queue 7"))
        assert "no mapping has 'Queue 7'" in stalldx.run(*words).stderr
        assert cells("label")[3] == "Queue 7"
        write("map.csv", "component,label\nqueue *,runqueue\nUsed Disk 1,logs_full\n")
        stalldx.run(*words, "map", "map.csv")
        assert cells("label")[3::4] == ["runqueue", "logs_full"]

    @pytest.mark.parametrize("spans", [
        f"{NOON + 1},{NOON + 3},b\n{NOON + 2},{NOON + 2},a\n{NOON + 6}000,,a + b\n",
        "Outages\nLabel;Start;End\nb;23.12.2017 12:00:01;23.12.2017 12:00:03\n"
        "a;23.12.2017 12:00:02;23.12.2017 12:00:03\nB+a;23.12.2017 12:00:06;24.12.2017\n",
        "43092.50001157,43092.50003472,b\n43092.50002315,43092.50003472,a\n43092.50006944,,a+b\n",
        f"Start Time,End Time,Label\n{NOON + 1},{NOON + 2},b\n{NOON + 2},{NOON + 3},a+b\n"
        f"{NOON + 6},,a+b\n",
    ], ids=["epoch", "spreadsheet", "day numbers", "spaces in names"])
    def test_spans(self, stalldx, annotate, spans):
        stalldx.run(*annotate("spans", spans))
        assert cells("label") == ["normal", "b", "a+b", "normal", "normal", "normal", "a+b", "a+b"]

    @pytest.mark.parametrize("name, first, last", [
        ("Zeit", "2017-12-23 12:00:00", "2017-12-23 12:00:01.5"),
        ("Uhrzeit", "23:59:59", "00:00:01.5"),
        ("time (ms)", "0", "500"),
    ])
    def test_the_times_read_back_as_they_were(self, stalldx, annotate, write, name, first, last):
        def times(file):
            column = stalldx.json(*data(f"show file {file}"))["columns"][0]
            return column["kind"], column["min"], column["max"]

        words = annotate("spans", "1,2,a\n")
        write("t.csv", f"{name},x\n{first},1\n{last},2\n")
        stalldx.run(*words)
        assert times("out.csv") == times("t.csv") and times("t.csv")[0] == "time"

    def test_an_ambiguous_date_is_read_to_meet_the_table(self, stalldx, annotate, write):
        words = annotate("spans", "03/04/2024 12:00,03/04/2024 13:00,a\n")
        for day in ("2024-03-04", "2024-04-03"):
            write("t.csv", series([f"{day} 12:30"]))
            stalldx.run(*words)
            assert cells("label") == ["a"]
        write("t.csv", series(["2024-03-04 12:30", "2024-04-03 12:30"]))
        assert "day first or month first" in stalldx.error(*words)

    def test_spans_that_miss_every_row_are_reported(self, stalldx, annotate):
        words = annotate("spans", "2017-12-23 13:00,2017-12-23 14:00,a\n")
        said = stalldx.run(*words).stderr
        assert "check 'zone'" in said and "UTC is assumed" in said
        stalldx.run(*words, "zone", "+01:00")
        assert set(cells("label")) == {"a"}

    @pytest.mark.parametrize("kind, text, cause", [
        ("spans", "start,end,label\n5,4,a\n", "in.csv: line 2, column 2: the span ends before"),
        ("spans", "1,2,a\nsoon,4,a\n", "in.csv: line 2, column 1: 'soon' is not a time"),
        ("spans", "start,end,why\n1,2,a\n", "line 1: a header must name start, end and label"),
        ("spans", "1,2\n", "line 1, column 3: no label"),
        ("log", LOG.replace("High", "Loud", 1), "line 1, column 5: the level 'Loud'"),
        ("log", "nothing here\n", "no line with a time"),
    ])
    def test_errors(self, stalldx, annotate, kind, text, cause):
        assert cause in stalldx.error(*annotate(kind, text))


class TestPrepare:
    @pytest.fixture(autouse=True)
    def table(self, write):
        rows = [f"{i},{i},1,1,16496009217,normal" for i in range(30)]
        rows += [f"{30 + i},{100 + i},2,2,2,busy" for i in range(10)]
        rows += ["40,200,3,3,3,rare", "41,201,3,3,3,rare", "42,208,3,3,3,rare", "43,,3,3,3,rare",
                 "44,,,3,3,rare", "45,1,1,1,1,"]
        write("t.csv", "time,a,b,c,d,label\n" + "\n".join(rows) + "\n")

    @pytest.mark.parametrize("fill, value", [("mean", "203"), ("median", "201"), ("none", "")])
    def test_drops_and_fills(self, stalldx, fill, value):
        report = stalldx.json(*data(f"prepare file t.csv fill {fill} balance none out out.csv"))
        assert (report["rows"], report["dropped"], report["filled"]) == (44, 2, fill != "none")
        assert cells("a")[-1] == value and cells("d")[0] == "16496009217"

    def test_balances_and_marks_what_it_made(self, stalldx):
        report = stalldx.json(*data("prepare file t.csv out out.csv"))
        made = [row for row in read() if row["synthetic"] == "yes"]
        assert Counter(cells("label")) == {"normal": 10, "busy": 10, "rare": 10}
        assert report["combinations"] == 3 and report["synthetic"] == len(made) == 6
        assert all(row["label"] == "rare" and 200 <= float(row["a"]) <= 208 for row in made)

    def test_the_seed_and_the_combination_choose_the_rows(self, stalldx):
        def normal_rows(words):
            stalldx.run(*data(f"prepare file t.csv {words} out out.csv"))
            return {row["time"] for row in read() if row["label"] == "normal"}

        assert normal_rows("seed 1") == normal_rows("seed 1") != normal_rows("seed 2")
        assert not normal_rows("combination 1") & normal_rows("combination 2")
        assert "only 3" in stalldx.error(*data("prepare file t.csv combination 4 out out.csv"))

    def test_a_misspelt_label_gets_the_nearest_name(self, stalldx):
        assert "'label'" in stalldx.error(*data("prepare file t.csv label lable out out.csv"))
