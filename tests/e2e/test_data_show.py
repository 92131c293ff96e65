"""How files are understood."""
import gzip
import os
import re
import subprocess
from pathlib import Path

import pytest

NOON = 1710417600  # 2024-03-14T12:00:00Z
HEADER = "time,load,bytes,label\n"
ROWS = ("2024-03-14 12:00:00,0.5,1200,normal\n"
        "2024-03-14 12:00:01,,2400,normal\n"
        "2024-03-14 12:00:02,-1.25,3600,disk_read\n")
CLEAN = HEADER + ROWS
SEMICOLONS = CLEAN.replace(",", ";")

SAME_TABLE = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "semicolons": SEMICOLONS,
    "decimal comma": SEMICOLONS.replace(".", ","),
    "grouped digits": SEMICOLONS.replace(".", ",").replace("200;", ".200;"),
    "thousands commas": CLEAN.replace("1200", '"1,200"'),
    "spaces": CLEAN.replace(",", " , "),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "byte-order mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "gzip": gzip.compress(CLEAN.encode()),
    "no final newline": CLEAN.rstrip(),
    "empty rows": "\n" + CLEAN.replace("\n", "\n  \n,,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "title": "Load of web1,,,\nExported,2024-03-15\n\n" + CLEAN,
    "excel's separator line": "sep=;\n" + SEMICOLONS,
    "comments": "# by hand, at noon\n# " + CLEAN + "# the end\n",
    "units row": HEADER + "UTC,%,bytes,\n" + ROWS,
    "dashes for units": HEADER + "-,-,-,-\n" + ROWS,
    "group row": ",host,host,\n" + CLEAN,
    "total row": CLEAN + "Total,-0.75,7200,\n",
    "repeated header": HEADER + ROWS.replace("\n", "\n" + HEADER, 1),
    "pandas index": "," + HEADER + "".join(f"{i},{row}\n" for i, row in
                                           enumerate(ROWS.splitlines())),
    "missing spelt out": CLEAN.replace(",,", ",N/A,"),
    "spreadsheet error": CLEAN.replace(",,", ",#DIV/0!,"),
    "units in cells": CLEAN.replace("1200", "1.2 kB").replace("2400", "2400 B"),
    "minus sign": CLEAN.replace("-1.25", "\u22121.25"),
    "day first": CLEAN.replace("2024-03-14", "14/03/2024"),
    "zone": re.sub(r" 12:00:(..)", r"T17:30:\1+05:30", CLEAN),
    "epoch milliseconds": re.sub(r"2024.*:(..)", lambda at: f"{NOON + int(at[1])}000", CLEAN),
    "compact": re.sub(r"2024-03-14 12:00:", "20240314T1200", CLEAN),
    "compact number": re.sub(r"2024-03-14 12:00:", "202403141200", CLEAN),
    "compact and apart": "date," + CLEAN.replace("2024-03-14 12:00:", "20240314,1200"),
    "date and time apart": "date," + CLEAN.replace("14 12", "14,12"),
    "date beside a whole time": "date," + CLEAN.replace("\n2", "\n2024-03-14,2"),
    "unfinished last line": CLEAN + "2024-03-14 12:00:03,0.",
}

REFUSED = {
    "": "is empty",
    "1,2\n3,4\n": "header",
    "a,a\n1,2\n": "line 1, column 2: the name 'a' is a duplicate",
    CLEAN.replace("2400", "24oo"): "line 3, column 3 (bytes): '24oo' is not a number",
    CLEAN.replace("12:00:01", "12:61:01"): "line 3, column 1 (time)",
    CLEAN.replace(",2400,normal", ""): "line 3, column 3: the row has 2 cells",
    CLEAN.replace("2400", "2,400"): "line 3, column 5: the row has 5 cells",
    CLEAN.replace("2400", '"2400'): "line 3, column 3: the quote is never closed",
    'a,b\n"x\ny",1\nz,2\nz,oops\n': "line 5, column 2",
    CLEAN + "\0": "line 5 holds a NUL",
    "PK\3\4": "workbook",
    '{"a": 1}\n': "JSON",
    "time,x\n03/04/2024 12:00,1\n04/04/2024 12:00,2\n": "give 'dates day-first'",
    "time,x\n24-03-14 12:00,1\n": "may have its year first or last",
    "time,x\n14-03 10:05:00,1\n": "line 2, column 1 (time): '14-03 10:05:00' has no year",
    "time,x\nMar 14 10:05:00,1\n": "as in 'year 2024'",
    "a," * 10001: "limit of 10000 columns",
    "a\n" + "x" * 70000: "limit of 65536 bytes",
}

SADF = """\
web;-1;2024-03-14 11:59:00 UTC;LINUX-RESTART\t(2 CPU)
# hostname;interval;timestamp;CPU;%user;%idle
web;10;2024-03-14 12:00:00 UTC;-1;15.00;85.00
web;10;2024-03-14 12:00:00 UTC;0;30.00;70.00
web;10;2024-03-14 12:00:10 UTC;-1;25.00;75.00
web;10;2024-03-14 12:00:10 UTC;0;50.00;50.00
# hostname;interval;timestamp;DEV;tps
web;10;2024-03-14 12:00:10 UTC;sda;7.00
web;-1;2024-03-14 12:00:15 UTC;COM a note
# hostname;interval;timestamp;INTR;CPU*
web;10;2024-03-14 12:00:00 UTC;sum;9.00;4.00;5.00
# hostname;interval;timestamp;CPU;%user;%idle
web;10;2024-03-14 12:00:20 UTC;-1;35.00;65.00
"""


@pytest.fixture
def path(tmp_path):
    return tmp_path / "table.csv"


@pytest.fixture
def show(stalldx, path):
    def read(content, *words):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return stalldx.json("data", "show", "file", path, *words)
    return read


def summary(shown):
    return {column["name"]: [column[key] for key in ("kind", "missing", "min", "max", "mean")]
            for column in shown["columns"]}


@pytest.mark.parametrize("variant", SAME_TABLE)
def test_a_table_reads_the_same_however_it_was_saved(show, variant):
    shown = show(SAME_TABLE[variant])
    assert shown["rows"] == 3
    assert summary(shown) == {
        "time": ["time", 0, NOON, NOON + 2, NOON + 1],
        "load": ["number", 1, -1.25, 0.5, -0.375],
        "bytes": ["number", 0, 1200, 3600, 2400],
        "label": ["text", 0, None, None, None],
    }


@pytest.mark.parametrize("content", REFUSED, ids=REFUSED.values())
def test_an_error_names_the_file_the_place_and_the_cause(stalldx, path, content):
    path.write_text(content)
    message = stalldx.error("data", "show", "file", path)
    assert str(path) in message and REFUSED[content] in message


def test_limits_on_size(stalldx, path):
    path.write_text("x\n" + "1\n" * 10_000_001)
    assert "limit of 10000000 rows" in stalldx.error("data", "show", "file", path)
    os.truncate(path, 3 << 30)
    assert "limit of 2048 MiB" in stalldx.error("data", "show", "file", path)
    path.unlink()


def test_gzip_on_standard_input(stalldx):
    result = subprocess.run([stalldx.path, "data", "show", "file", "-"], check=True,
                            input=gzip.compress(CLEAN.encode()), capture_output=True)
    assert b"3 rows" in result.stdout and b"normal (2)" in result.stdout


def test_a_truncated_gzip_gives_its_whole_rows_and_a_corrupt_one_nothing(show, stalldx, path):
    packed = gzip.compress(("x,y\n" + "".join(f"{i},123456\n" for i in range(5000))).encode())
    shown = show(packed[:len(packed) // 2])
    assert 1000 < shown["rows"] < 5000 and "truncated" in shown["warnings"][0]
    assert summary(shown)["y"] == ["number", 0, 123456, 123456, 123456]
    path.write_bytes(packed[:-8] + bytes(8))
    assert "corrupt" in stalldx.error("data", "show", "file", path)


def test_what_is_ambiguous_is_said(show):
    assert "with its year last" in show("time,x\n14/03/24 12:00,1\n")["warnings"][0]
    assert "taken for the header" in show("host,web1\nlabel,x\na,1\nb,2\n")["warnings"][0]
    assert "read as text" in show("time,x\nteatime,1\n")["warnings"][0]
    assert "decimals or thousands" in show("x;y\n1,234;1\n")["warnings"][0]


@pytest.mark.parametrize("cells, words, first, last", [
    (["03/04/2024 12:00"], "dates day-first zone +02:00", 1712138400, 1712138400),
    (["03/04/2024 23:00", "04/04/2024 01:00"], "zone UTC", 1712185200, 1712192400),
    (["03/04/2024 23:00", "03/05/2024 01:00"], "zone UTC", 1709593200, 1709600400),
    (["24-03-14 12:00"], "dates year-first zone UTC", NOON, NOON),
    (["24/03/14 23:00", "24/03/15 01:00"], "zone UTC", NOON + 39600, NOON + 46800),
    (["Dec 31 23:59:59", "Jan  1 00:00:01"], "year 2023 zone UTC", 1704067199, 1704067201),
    (["20240314", "20240315"], "zone UTC-12", NOON, NOON + 86400),
    (["2024-03-14T12:00:00Z"], "", NOON, NOON),
])
def test_what_a_date_lacks_comes_from_the_file_or_a_keyword(show, cells, words, first, last):
    shown = show("time,x\n" + "".join(f"{cell},1\n" for cell in cells), *words.split())
    assert summary(shown)["time"][2:4] == [first, last] and not shown["warnings"]


@pytest.mark.parametrize("name, hour, zone", [
    ("Time (UTC+2)", 14, ""), ("Time (UTC -05:00)", 7, ""), ("time_utc", 12, "zone +01:00"),
    ("outcome", 13, "zone +01:00")])
def test_a_zone_in_the_name_is_that_columns_own(show, name, hour, zone):
    shown = show(f"{name},x\n2024-03-14 {hour:02}:00:00,1\n", *zone.split())
    assert summary(shown)[name][2] == NOON and not shown["warnings"]


@pytest.mark.parametrize("name, zone, cells", [
    ("timestamp", "UTC", "14,12:00"), ("Time", "+13:00", "15,01:00"),
    ("Time", "-05:00", "14,07:00"), ("Time (UTC)", "+13:00", "14,12:00"),
    ("Time (UTC+2)", "UTC", "14,14:00")])
def test_a_time_of_day_takes_the_date_beside_it(show, name, zone, cells):
    shown = show(f"Date,{name}\n2024-03-{cells}\n", "zone", zone)
    assert summary(shown) == {name: ["time", 0, NOON, NOON, NOON]}


def test_a_time_of_day_follows_a_change_to_summer_time(show, monkeypatch):
    monkeypatch.setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3")
    shown = show("date,time\n2024-03-31,14:00:00\n", "zone", "local")
    assert summary(shown)["time"][2] == NOON + 17 * 86400


@pytest.mark.parametrize("name, date", [("time", "2024-03-14 12:00"), ("time (s)", "2024-03-14")])
def test_a_duration_is_not_added_to_the_date(show, name, date):
    columns = summary(show(f"date,{name}\n{date},0.25\n"))
    assert "date" in columns and columns[name][2] == 0.25


@pytest.mark.parametrize("separator", ",;")
def test_addresses_are_no_grouped_digits(show, separator):
    text = "peer,rtt\n192.168.100.101,12.345\n192.168.100.102,12.345\n192.168.100.99,12.345\n"
    columns = summary(show(text.replace(",", separator)))
    assert (columns["peer"][0], columns["rtt"][2]) == ("text", 12.345)


def test_an_assumed_zone_is_said(show):
    assert show(CLEAN)["warnings"] == [
        "its times state no known zone, so UTC is assumed; 'zone' gives another"]
    assert "UTC is assumed" in show('"(PDH-CSV 4.0) (RTZ 2 (","x"\n"03/04/2024 12:00","1"\n')[
        "warnings"][0]


@pytest.mark.parametrize("name, values, kind", [
    ("clock", [NOON, NOON + 60], "time"),
    ("createdAt", [NOON * 1000, NOON * 1000 + 5], "time"),
    ("clock", [1_200_000_000, 2_400_000_000], "number"),
    ("clock", [2_400_000_000, 2_400_000_000], "number"),
    ("bytes", [NOON, NOON + 60], "number"),
])
def test_a_count_is_a_time_if_its_name_and_its_values_agree(show, name, values, kind):
    shown = show(f"{name},x\n" + "".join(f"{value},1\n" for value in values))
    assert summary(shown)[name][::2][:2] == [kind, NOON if kind == "time" else values[0]]


@pytest.mark.parametrize("encoding, name", [("cp1251", "Память"), ("shift_jis", "使用率"),
                                            ("utf-16le", "Größe")])
def test_another_encoding_is_read_when_it_is_named(show, encoding, name):
    text = f"x,{name}\r\n1,2\r\n"
    assert list(summary(show(text.encode(encoding), "encoding", encoding))) == ["x", name]
    assert list(summary(show(text.encode("utf-8-sig"), "encoding", encoding))) == ["x", name]


def test_another_encoding_is_not_guessed(show, stalldx, path):
    assert "is not UTF-8; name the file's encoding" in show(b"x,\xcf\xe0\n1,2\n")["warnings"][0]
    assert "iconv -l" in stalldx.error("data", "show", "file", path, "encoding", "klingon")


@pytest.mark.parametrize("content", ["x,wait\n1,20 ms\n", "x,wait [ms]\n1,20\n",
                                     "x,wait\n-,ms\n1,20\n", "x,wait (ms)\n1,0.02 s\n",
                                     "x,wait (ms)\n1,20\n2,0.01 s\n",
                                     "x,wait\n-,ms\n1,20\n2,0.01 s\n3,5 us\n"])
def test_a_unit_comes_from_the_cells_the_name_or_a_row(show, content):
    column = show(content)["columns"][1]
    assert (column["unit"], column["max"]) == ("ms", 20)


def test_a_row_of_groups_tells_equal_names_apart(show):
    assert list(summary(show(f",sda,,sdb,\ntime,read,writ,read,writ\n{NOON},1,2,3,4\n"))) == [
        "time", "sda.read", "sda.writ", "sdb.read", "sdb.writ"]


def test_times_of_day_pass_midnight(show):
    assert summary(show("time,x\n23:59:59,1\n00:00:01,2\n"))["time"][2:4] == [86399, 86401]


def test_a_column_with_many_words_among_its_numbers_is_text(show):
    shown = show("x,status\n" + "1,200\n2,200\n3,timeout\n" * 4)
    assert shown["columns"][1]["kind"] == "text" and "line 4" in shown["warnings"][0]


def test_a_label_in_another_case_is_not_a_new_class(show):
    shown = show("x,label\n1,Normal.\n2,normal\n3,normal\n")
    assert shown["columns"][1]["values"] == [{"value": "normal", "rows": 3}]


def test_sadf_becomes_a_row_per_time_and_a_column_per_device(show):
    columns = summary(show(SADF))
    assert list(columns) == ["timestamp", "%user", "%idle", "cpu0.%user", "cpu0.%idle", "sda.tps",
                             "intr/s"]
    assert columns["timestamp"] == ["time", 0, NOON, NOON + 20, NOON + 10]
    assert columns["%user"] == ["number", 0, 15, 35, 25]
    assert columns["sda.tps"] == ["number", 2, 7, 7, 7]


def test_perfmon_dates_are_month_first_in_the_stated_zone(show):
    shown = show('"(PDH-CSV 4.0) (India Standard Time)(-330)","\\\\H\\Memory\\Pages/sec"\n'
                 '"03/04/2024 17:30:00.500"," "\n"03/04/2024 17:30:01.500","12.5"\n')
    assert summary(shown) == {
        "time": ["time", 0, 1709553600.5, 1709553601.5, 1709553601],
        "\\\\H\\Memory\\Pages/sec": ["number", 1, 12.5, 12.5, 12.5],
    }


def test_names_from_the_file_cannot_steer_the_terminal(stalldx, path):
    path.write_bytes(b"a\x1b[2J\xff,label\n1,x\x1b[0m\n")
    assert "\x1b" not in stalldx.run("data", "show", "file", path).stdout
    assert stalldx.json("data", "show", "file", path)["columns"][0]["name"] == "a\x1b[2J\\xff"


@pytest.mark.skipif("DATA" not in os.environ, reason="set DATA to the folder of public data")
@pytest.mark.parametrize("name, rows", [("grafana-cpu.csv", 120), ("grafana-memory.csv", 120),
                                        ("perfmon.csv", 120), ("sadf-d-qu.txt", 5),
                                        ("sadf-d-all.txt", 5)])
def test_real_exports(stalldx, name, rows):
    shown = stalldx.json("data", "show", "file", Path(os.environ["DATA"], "exports", name))
    assert shown["rows"] == rows and shown["columns"][0]["kind"] == "time"
    assert all("UTC is assumed" in warning for warning in shown["warnings"])
