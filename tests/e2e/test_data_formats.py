"""The exports of other tools. The small ones are the fuzzer's seeds too."""
import csv
import io
import shutil
import subprocess
from pathlib import Path

import pytest

SEEDS = Path(__file__).parent.parent / "fuzz" / "seeds" / "table"
SADC = Path("/usr/lib/sysstat/sadc")
NOON = 1710417600  # 2024-03-14T12:00:00Z
MIDNIGHT = NOON + 43200

# For each file: its format, its times, and its other columns.
EXPORTS = {
    "prometheus.json": ("prometheus", [NOON, NOON + 60.5], {
        'up{errorType="none",result="ok"}': [1, None], "value": [0.25, 1e9]}),
    "sadf.json": ("sadf-json", [NOON, NOON + 10], {
        "%user": [15, 25], "cpu0.%user": [30, 50], "kbmemfree": [800, 700], "%memused": [2, 3],
        "sda.tps": [7, None], "eth0.rxkB/s": [4, None]}),
    "sar.txt": ("sar", [MIDNIGHT - 600, MIDNIGHT, MIDNIGHT + 1200], {
        "%user": [1.5, 2.5, 9], "%idle": [98.5, 97.5, 91], "cpu0.%user": [3, 5, None],
        "cpu0.%idle": [97, 95, None], "sda.tps": [7, 8, None], "sda.await": [0.5, 0.25, None]}),
    "vmstat.txt": ("vmstat", [NOON, NOON + 1], {
        "r": [1, 4], "b": [0, 2], "swpd": [0, 0], "free": [800, 790], "si": [0, 3], "so": [0, 0]}),
    "dstat.csv": ("dstat", [1704067199, 1704067204, NOON], {
        "total cpu usage.usr": [10.5, 11.5, 80], "dsk/sda.read": [1, 2, None],
        "dsk/sda.writ": [3, 4, None], "dsk/sdb.read": [5, 6, 7]}),
    "nmon.nmon": ("nmon", [NOON, NOON + 60], {"CPU_ALL.User%": [10, 80], "MEM.memfree": [50, 40]}),
    "grafana-long.csv": ("long", [NOON, NOON + 60], {"cpu": [10, 90], "wait (s)": [0.02, 1.5]}),
    "k6.csv": ("k6", [NOON, NOON + 1], {
        "http_reqs": [2, 1], "http_req_duration": [1510, 30], "vus": [None, 5]}),
    "zabbix.csv": ("long", [NOON, NOON + 60], {
        "web1.load": [0.5, 0.75], "web2.load": [3, 4], "web1.agent.version": ["6.0 lts", None]}),
}
SAVED = {
    "as written": str.encode,
    "on Windows": lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
    "by PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
}


def seed(name):
    return (SEEDS / name).read_text()


def value(cell):
    try:
        return float(cell)
    except ValueError:
        return cell or None


@pytest.fixture
def path(tmp_path):
    return tmp_path / "export"


@pytest.fixture
def read(stalldx, path):
    """The times and the other columns, from a join of the file with itself."""
    def columns(content, *words):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        joined = stalldx.run("data", "join", "files", f"{path},{path}", "prefixes", ",again",
                             "out", "-", *words).stdout
        table = {name: [value(cell) for cell in cells]
                 for name, *cells in zip(*csv.reader(io.StringIO(joined)))
                 if not name.startswith("again.")}
        return table.pop("time"), table
    return columns


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_its_values(stalldx, read, path, name, saved):
    assert read(SAVED[saved](seed(name))) == EXPORTS[name][1:]
    assert stalldx.json("data", "show", "file", path)["format"] == EXPORTS[name][0]


@pytest.mark.parametrize("name", ["dstat.csv", "nmon.nmon", "k6.csv"])
def test_an_export_survives_a_spreadsheet(read, name):
    rows = list(csv.reader(io.StringIO(seed(name))))
    width = max(map(len, rows))
    padded = "".join(";".join(row + [""] * (width - len(row))) + "\r\n" for row in rows)
    assert read(padded.replace(".5", ",5")) == EXPORTS[name][1:]


@pytest.mark.parametrize("date, clocks, mark", [
    ("14.03.2024", ["23:40:00", "23:50:00", "00:00:00", "00:10:00", "00:20:00"], ","),
    ("2024年03月14日", ["23時40分00秒", "23時50分00秒", "00時00分00秒", "00時10分00秒", "00時20分00秒"], "."),
])
def test_sar_in_other_locales(read, date, clocks, mark):
    text = seed("sar.txt").replace(".", mark).replace("03/14/2024", date)
    for old, new in zip(["11:40:00 PM", "11:50:00 PM", "12:00:00 AM", "12:10:00 AM", "12:20:00 AM"],
                        clocks):
        text = text.replace(old, new)
    assert read(text.replace("Average:", "Durchschn.:")) == EXPORTS["sar.txt"][1:]


def test_lists_of_promtool_may_follow_each_other(read):
    one = '[{"metric":{"__name__":"%s"},"values":[[1710417600,"1"]]}]\n'
    assert read(one % "a" + one % "b") == ([NOON], {"a": [1], "b": [1]})


def test_an_unfinished_line_of_nmon_is_left_out(read):
    cut = "ZZZZ,T0003,12:02:00,14-MAR-2024\nCPU_ALL,T0003,8"
    assert read(seed("nmon.nmon") + cut) == EXPORTS["nmon.nmon"][1:]


def test_sar_survives_a_spreadsheet(read):
    banner, *lines = seed("sar.txt").splitlines()
    text = "\r\n".join([banner.replace("\t", ","), *(line + ",,," for line in lines)])
    assert read(text) == EXPORTS["sar.txt"][1:]


def test_a_later_day_of_sar_settles_the_order_of_an_earlier_one(read):
    times, _ = read(seed("sar.txt").replace("03/14/", "03/04/") + seed("sar.txt"))
    assert times[::3] == [MIDNIGHT - 600 - 10 * 86400, MIDNIGHT - 600]


def test_sar_stays_in_its_day_after_a_long_gap(read):
    text = "Linux 6.1 (a) 2024-03-14\n00:00:00 CPU %idle\n23:00:00 all 5.00\n"
    assert read(text, "zone", "+01:00")[0] == [MIDNIGHT - 7200]


@pytest.mark.parametrize("cell", ["04-03 12:00:00", "03-04 12:00:00", "Mar-04 12:00:00"])
def test_dstat_takes_the_order_of_its_dates_from_its_notes(read, cell):
    text = "Dstat 0.7.4 CSV output\nCmdline:,dstat,Date:,04 Mar 2024 12:00:00 UTC\nsystem,cpu\n"
    assert read(f"{text}time,usr\n{cell},1\n", "dates", "month-first")[0] == [NOON - 10 * 86400]


def test_vmstat_with_times_in_front_or_none(stalldx, read, path):
    header, row = " r  b   swpd   free\n", " 1  0      0    800\n"
    assert read(f"{header}{NOON}{row}") == (
        [NOON], {"r": [1], "b": [0], "swpd": [0], "free": [800]})
    assert read(f"2024-03-14 12:00:00{header}2024-03-14 12:00:00{row}")[0] == [NOON]
    path.write_text(row + header + row * 2)
    shown = stalldx.json("data", "show", "file", path)
    assert (shown["rows"], len(shown["columns"])) == (2, 4)
    assert "1 rows have no header above them and are left out" in shown["warnings"]


@pytest.mark.skipif(not SADC.exists() or not shutil.which("sadf"), reason="needs sysstat")
def test_all_forms_of_a_real_sysstat_recording_agree(read, tmp_path):
    recording = tmp_path / "sa"
    subprocess.run([SADC, "-S", "XDISK", "1", "2", recording], check=True)
    tables = [read(subprocess.check_output(command, env={"TZ": "UTC", "PATH": "/usr/bin"}))
              for command in (["sadf", "-d", recording, "--", "-A"], ["sar", "-A", "-f", recording],
                              ["sadf", "-j", recording, "--", "-A"])]
    assert "%idle" in tables[0][1] and tables[1] == tables[0]
    assert tables[2][0] == tables[0][0] and tables[2][1].items() >= tables[0][1].items()


LONG = {
    "a label for each time": ("time,metric,value,label\n1,a,1,ok\n1,b,2,ok\n2,a,3,slow\n", "",
                              {"a": [1, 3], "b": [2, None], "label": ["ok", "slow"]}),
    "one host": ("time,host,metric,value\n1,web,a,1\n1,web,b,2\n", "", {"a": [1], "b": [2]}),
    "a tag that tells values apart": ("id,time,metric,mode,value\n1,1,cpu,user,1\n2,1,cpu,sys,2\n",
                                      "", {"user.cpu": [1], "sys.cpu": [2]}),
    "a numbered tag": ("time,metric,code,value\n1,req,200,9\n1,req,500,2\n", "",
                       {"200.req": [9], "500.req": [2]}),
    "numbered processors": ("time,cpu,mode,value\n1,0,idle,9\n1,1,idle,2\n1,0,user,3\n", "",
                            {"0.idle": [9], "1.idle": [2], "0.user": [3]}),
    "Zabbix's type of value": ("key,clock,valuetype,value\na,{0},0,1\nb,{0},3,2\n".format(NOON), "",
                               {"a": [1], "b": [2]}),
    "Grafana's table": ("Time,instance,Value #A\n1,a,1\n1,b,2\n", "", {"a": [1], "b": [2]}),
    "any name": ("time,what,value\n1,a,1\n1,b,2\n", "", {"a": [1], "b": [2]}),
    "a column of units": ("time,name,value,unit\n1,a,1,ms\n1,b,2,MiB\n", "",
                          {"a (ms)": [1], "b (MiB)": [2]}),
    "named series": ("time,host,cpu,mem\n1,a,1,2\n1,b,3,4\n", "series host",
                     {"a.cpu": [1], "b.cpu": [3], "a.mem": [2], "b.mem": [4]}),
    "no series": ("time,metric,value\n1,a,1\n2,b,2\n", "series none",
                  {"metric": ["a", "b"], "value": [1, 2]}),
    "a wide table": ("time,name,value,cpu\n1,a,1,2\n", "",
                     {"name": ["a"], "value": [1], "cpu": [2]}),
    "a date and a time": ("date,time,state,value\n2024-03-14,12:00:00,ok,1\n"
                          "2024-03-14,12:01:00,slow,2\n", "",
                          {"state": ["ok", "slow"], "value": [1, 2]}),
    "series out of step": (f"itemid,clock,value,ns\n7,{NOON + 7},1,5\n8,{NOON + 8},2,6\n",
                           "step 1m", {"7": [1], "8": [2]}),
}


@pytest.mark.parametrize("case", LONG)
def test_long_form(read, case):
    content, words, columns = LONG[case]
    assert read(content, *words.split())[1] == columns


@pytest.mark.parametrize("text, times, columns", [
    ("time (ms),x\n0,1\n500,2\n", [0, 0.5], {"x": [1, 2]}),
    ("ts,time (ms)\n1,20\n2,30\n", [1, 2], {"time (ms)": [20, 30]}),
    ("time (ms),ts\n30,1\n20,2\n", [1, 2], {"time (ms)": [30, 20]}),
    ("time,x\n3/14/2024 12:00:00\u202fPM,1.5K req/s\n", [NOON], {"x": [1500]}),
    ("timeStamp,responseCode\n1,200\n2,200\n3,Non HTTP response code\n", [1, 2, 3],
     {"responseCode": [200, 200, "Non HTTP response code"]}),
    ('"(PDH-CSV 4.0)","x"\n"03/14/2024 12:00:00.000","1"\nExiting, please wait...\nDone.\n',
     [NOON], {"x": [1]}),
])
def test_what_other_tools_put_in_a_column(read, text, times, columns):
    assert read(text) == (times, columns)


def test_times_that_a_spreadsheet_has_rounded_get_a_warning(stalldx, path):
    path.write_text("timeStamp,elapsed\n1.71042E+12,20\n1.71042E+12,30\n")
    assert "has rounded the times" in stalldx.run("data", "show", "file", path).stderr


REFUSED = {
    "is truncated": seed("prometheus.json")[:150],
    "line 2: not valid JSON": seed("prometheus.json").replace('"1"]', '"1"}'),
    "a sample of 'value' is not": seed("prometheus.json").replace("0.25", "many"),
    "failed: parse error": '{"status":"error","errorType":"bad_data","error":"parse error"}',
    "failed: timeout": '{"status":"error","errorType":"timeout","error":"timeout"}\n'
                       + seed("prometheus.json"),
    "holds no samples": '{"data":{"resultType":"matrix","result":[]}}',
    "limit of 4 MiB": '{"resultType":"matrix","result":["' + "x" * (4 << 20) + '"]}',
    "k6 run --out csv": '{"type":"Metric","metric":"vus"}\n',
    "give 'dates day-first'": seed("sar.txt").replace("03/14/", "03/04/"),
    "'7.0k' is not a plain number": seed("sar.txt").replace(" 7.00", " 7.0k"),
    "'IST' is not AM, PM or a value": seed("sar.txt").replace(" PM", " IST"),
    "line 4, column 3: the row has 2 cells": seed("sar.txt").replace("98.50", ""),
    "pidstat": "12:00:00 UID PID %usr Command\n12:00:01 0 1 0.50 init\n",
    "'31-12 23:59:59' has no year": seed("dstat.csv").replace("Date:", "Day:"),
    "iostat": "avg-cpu:  %user   %idle\n           1,50   98,50\n\nDevice  tps\nsda  7,00\n",
    "query_range": '# TYPE up gauge\nup{job="a"} 1\nup{job="b"} 0\n',
    "aligned by spaces; save it as CSV": "name   size\nsda    10\nsdb    20\n",
    "column 'unit' changes": "time,metric,value,unit\n1,a,900,ms\n2,a,1.2,s\n",
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_the_cause(stalldx, path, cause):
    path.write_text(REFUSED[cause])
    message = stalldx.error("data", "show", "file", path)
    assert str(path) in message and cause in message
