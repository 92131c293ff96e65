"""Makes a guest's root one that systemd boots, and in which dpkg can install our package."""
import re
from pathlib import Path

from tools.guest.root import Root, installed_files, is_elf
from tools.lab.rig.sandbox import run

PACKAGE = "/stalldx.deb"
SYSTEM_PACKAGES = "systemd dpkg diffutils libc-bin adduser passwd perl-base".split()
UNITS = Path("/lib/systemd/system")
JOB_SERVICE = """\
[Unit]
Wants=multi-user.target
After=multi-user.target
FailureAction=poweroff-immediate

[Service]
ExecStart=/init
StandardOutput=tty
"""


def add_system_packages(root: Root) -> None:
    files = installed_files(SYSTEM_PACKAGES)
    for path in files:
        # A link among the units is an alias or a dependency, and a copy would be neither.
        if path.is_symlink() and path.parent.resolve().is_relative_to(UNITS.resolve()):
            link = root.directory / path.relative_to("/")
            link.parent.mkdir(parents=True, exist_ok=True)
            link.symlink_to(path.readlink())
        else:
            root.add(path)
    root.add_libraries(filter(is_elf, files))


def add_dpkg_database(root: Root, package: Path) -> None:
    """It lists what the package depends on, so dpkg checks those versions as it would anywhere."""
    needs = re.findall(r"(?:^|, )([^ ,]+)", run("dpkg-deb", "--field", package, "Depends"))
    database = root.directory / "var/lib/dpkg"
    for name in "info", "updates":
        (database / name).mkdir(parents=True, exist_ok=True)
    for name in needs:
        (database / f"info/{name}.list").touch()
    (database / "status").write_text(run(
        "dpkg-query", "--show", "--showformat",
        r"Package: ${Package}\nStatus: ${Status}\nVersion: ${Version}\nMaintainer: -\n"
        r"Architecture: ${Architecture}\nDescription: -\n\n", *needs) + "\n")


def add_systemd(root: Root, package: Path) -> None:
    """The package is put at PACKAGE, and not installed."""
    add_system_packages(root)
    add_dpkg_database(root, package)
    root.add(package, PACKAGE)
    etc, units = root.directory / "etc", root.directory / "etc/systemd/system"
    units.mkdir(parents=True, exist_ok=True)
    (root.directory / "var/log").mkdir(exist_ok=True)
    (etc / "group").write_text("root:x:0:\nnogroup:x:65534:\n")
    (etc / "os-release").write_text("ID=debian\n")
    # Without this file, systemd would ask questions on the console.
    (etc / "machine-id").touch()
    (units / "job.service").write_text(JOB_SERVICE)
    (units / "default.target").write_text("[Unit]\nWants=job.service\n")
    # With no udev, a login prompt would wait for its device. The others only take time.
    for name in ("getty.target", "systemd-logind.service", "ldconfig.service",
                 "systemd-journal-catalog-update.service"):
        (units / name).symlink_to("/dev/null")
