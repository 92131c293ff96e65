"""Looking at top through tmux and at pages through Chromium, and made-up tables to show in them."""
import csv
import html
import json
import os
import re
import shlex
import shutil
import subprocess
import time

import pytest

PATIENCE_SECONDS = 30
# 2026-03-01 03:00:00 UTC
START = 1772334000


def require(program):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")


def eventually(probe, describe):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := probe()):
        assert time.monotonic() < deadline, describe()
        time.sleep(0.03)
    return result


class Terminal:
    """One command in a tmux server of its own. The shell then says how it left the terminal."""

    def __init__(self, folder, command, size=(80, 24), **environment):
        require("tmux")
        self.folder = folder
        settings = {"LC_ALL": "C.UTF-8", "TZ": "UTC", "TERM": "screen", **environment}
        words = ["env", "-u", "NO_COLOR", *(f"{name}={value}" for name, value in settings.items()),
                 *map(str, command)]
        script = (f"echo earlier output; before=$(stty -g); "
                  f"sh -c 'echo $$ > pid; exec \"$@\"' sh {shlex.join(words)}; status=$?; "
                  f"[ \"$(stty -g)\" = \"$before\" ] && echo modes restored; "
                  f"echo exit $status; exec sleep 120")
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", folder,
                  "sh", "-c", script)

    def tmux(self, *words):
        return subprocess.run(["tmux", "-u", "-f", os.devnull, "-S", "tmux", *map(str, words)],
                              cwd=self.folder, check=True, capture_output=True,
                              encoding="utf-8").stdout

    def screen(self, *flags):
        return self.tmux("capture-pane", "-p", *flags)

    def shows(self, *patterns):
        """Wait for a screen that matches every pattern."""
        def matching():
            screen = self.screen()
            return all(re.search(pattern, screen, re.M) for pattern in patterns) and screen
        return eventually(matching, lambda: f"{patterns} never appeared in:\n{self.screen()}")

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def signal(self, number):
        os.kill(int((self.folder / "pid").read_text()), number)

    def assert_restored(self):
        self.shows("earlier output", "modes restored", "exit 0")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}").split() == ["0", "1"]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")


MEASURING_SCRIPT = """<script>
const all = selector => [...document.querySelectorAll(selector)];
const box = element => element.getBoundingClientRect();
const drawn = {};
for (const shape of all("svg rect, svg path, svg circle")) {
  const frame = box(shape.closest("svg")), own = box(shape);
  if (own.width > 0)
    (drawn[shape.getAttribute("class")] ??= []).push({
      left: (own.left - frame.left) / frame.width, width: own.width / frame.width,
      height: own.height, fill: getComputedStyle(shape).fill});
}
const result = {
  text: document.body.innerText, headings: all("h1, h2").map(heading => heading.innerText), drawn,
  tags: [...new Set(all("body *").map(element => element.localName))],
  fetched: performance.getEntriesByType("resource").length,
  overflows: document.documentElement.scrollWidth > innerWidth,
  clipped: all("svg text").filter(text => box(text).left < box(text.closest("svg")).left - 2 ||
    box(text).right > box(text.closest("svg")).right + 2).map(text => text.textContent)};
document.body.textContent = JSON.stringify(result);
</script>"""


def browse(path):
    """What Chromium lays out for a page. A copy is measured, since the page forbids scripts."""
    require("chromium")
    page = path.read_text()
    assert "default-src 'none'" in page
    assert not re.search(r"<(script|link|img|iframe)|\b(src|href)=|url\(|@import", page)
    copy = path.with_suffix(".measured.html")
    copy.write_text(re.sub("<meta http-equiv[^>]*>", "", page) + MEASURING_SCRIPT)
    dom = subprocess.run(
        ["chromium", "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage",
         "--disable-background-networking", "--no-proxy-server",
         "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={path.parent / 'browser'}",
         "--window-size=1100,900", "--dump-dom", copy.as_uri()],
        check=True, capture_output=True, encoding="utf-8", timeout=120).stdout
    seen = json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.S)[1]))
    assert not seen["fetched"] and not seen["overflows"] and not seen["clipped"], seen["clipped"]
    return seen


IDLE = {"sample_length": 1, "cpu_busy": 0.05, "cpu_busy_worst": 0.08, "runq_waiters": 0.001,
        "runq_waiters_worst": 0.002, "runq_wait_p99": 0.05, "quota_throttled_worst": 0,
        "runq_long_waiters_worst": 0, "memory_used": 0.25, "disk_read_bytes": 0}
QUEUED = {"cpu_busy": 0.5, "cpu_busy_worst": 1, "runq_waiters": 3, "runq_waiters_worst": 6,
          "runq_long_waiters_worst": 6, "runq_wait_p99": 40}
THROTTLED = {"quota_throttled_worst": 0.9}


def write_table(path, seconds, changes, extra_columns=()):
    """A synthetic recording of an idle host, with `changes(second)` laid over each row."""
    with open(path, "w", newline="") as file:
        writer = csv.DictWriter(file, ["time", *IDLE, *extra_columns])
        writer.writeheader()
        writer.writerows({"time": START + second, **IDLE, **changes(second)} for second in seconds)
    return path


def two_incidents(second):
    """A run queue from 03:01:00 for 40 s, and a CPU quota from 03:04:00 for 20 s."""
    return QUEUED if 60 <= second < 100 else THROTTLED if 240 <= second < 260 else {}
