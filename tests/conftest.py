import json
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
# No test reads the memory of the machine's other processes. One that needs user stacks passes
# `stacks` with a cgroup of its own.
os.environ["STALLDX_STACKS"] = "off"


class Stalldx:
    """The built command."""

    path = os.environ.get("STALLDX", str(ROOT / "build" / "stalldx"))

    def run(self, *words, status=0, **options):
        result = subprocess.run([self.path, *map(str, words)], capture_output=True, text=True,
                                timeout=options.pop("timeout", 120), **options)
        assert result.returncode == status, result.stdout + result.stderr
        return result

    def json(self, *words, **options):
        return json.loads(self.run("-j", *words, **options).stdout)

    def json_lines(self, *words, **options):
        return [json.loads(line) for line in self.run("-j", *words, **options).stdout.splitlines()]

    def error(self, *words, **options):
        return self.json(*words, status=255, **options)["error"]

    def start(self, *words, **options):
        return subprocess.Popen([self.path, *map(str, words)], text=True, **options)


@pytest.fixture(scope="session")
def stalldx():
    return Stalldx()


def pytest_runtest_setup(item):
    if ROOT / "tests" / "live" not in item.path.parents:
        return
    if os.geteuid() != 0:
        pytest.skip("live tests load BPF programs and need root")
    if not Path("/sys/kernel/btf/vmlinux").exists():
        pytest.skip("this kernel has no BTF")
