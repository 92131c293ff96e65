"""What the tests of installation and of fleets share."""
import os
import subprocess
from pathlib import Path

from tests.conftest import ROOT, Stalldx

BUILD = Path(Stalldx.path).parent
PACKAGING = ROOT / "tools" / "packaging"


def output(*words, **options):
    """Everything that a command prints. It must succeed."""
    result = subprocess.run(list(map(str, words)), text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT, **options)
    assert result.returncode == 0, result.stdout
    return result.stdout


def make(*words):
    """Run a target on the build that is under test, apart from any make that runs the tests."""
    environment = {name: value for name, value in os.environ.items() if name != "MAKEFLAGS"}
    build = os.path.relpath(BUILD, ROOT)
    return output("make", "-C", ROOT, f"BUILD={build}", *words, env=environment)


def unit_settings():
    """A key that is given again adds to its list."""
    settings = {}
    for line in (PACKAGING / "systemd" / "stalldx.service.in").read_text().splitlines():
        if "=" in line and line[0] != "#":
            key, value = line.split("=", 1)
            settings[key] = f"{settings.get(key, '')} {value}".strip()
    return settings


def unpack_deb(folder):
    make("deb", f"DEB_DIR={folder}")
    (deb,) = folder.glob("stalldx_*.deb")
    output("dpkg-deb", "--raw-extract", deb, folder / "unpacked")
    return folder / "unpacked"
