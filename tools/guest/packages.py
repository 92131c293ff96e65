"""Debian packages of any release and architecture, unpacked without being installed."""
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from tools.lab.rig.sandbox import STALLDX, Unavailable, Word, program, run

CACHE = STALLDX.parent / "guests"
KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# The Debian release that has each kernel series.
RELEASES = {"5.10": "bullseye", "6.1": "bookworm", "6.12": "trixie"}
# Under Debian 12's QEMU, a guest of several CPUs can hang when its kernel patches the scheduler's
# code, as it does to attach or detach any program there.
EMULATOR_RELEASE = "trixie"
FETCH_SECONDS = 120


def mirror() -> str:
    """The one that this machine already uses."""
    uris = run(program("apt-get"), "indextargets", "--format", "$(REPO_URI)", "Label: Debian")
    if not uris or not KEYRING.exists():
        raise Unavailable("apt knows no Debian mirror here")
    return uris.split()[0]


class Archive:
    """apt with lists of its own, so that the machine's sources and packages stay as they are."""

    def __init__(self, release: str, architecture: str) -> None:
        self._state = CACHE / f"apt-{release}-{architecture}"
        (self._state / "lists/partial").mkdir(parents=True, exist_ok=True)
        (self._state / "status").touch()
        (self._state / "sources.list").write_text(
            f"deb [signed-by={KEYRING}] {mirror()} {release} main\n")
        settings = {
            "Dir::Etc::sourcelist": self._state / "sources.list", "Dir::Etc::sourceparts": "-",
            "Dir::State::lists": self._state / "lists",
            "Dir::State::status": self._state / "status",
            "Dir::Cache": self._state, "APT::Architecture": architecture,
            "APT::Architectures::": architecture, "Acquire::Languages": "none",
            "Debug::NoLocking": "true",
        }
        self._options = [f"-o{name}={value}" for name, value in settings.items()]
        self._apt("apt-get", "update", "--error-on=any")

    def _apt(self, tool: str, *words: Word, directory: Path | None = None) -> str:
        try:
            return subprocess.run([tool, "-qq", *self._options, *map(str, words)], check=True,
                                  capture_output=True, text=True, cwd=directory,
                                  timeout=FETCH_SECONDS).stdout
        except subprocess.CalledProcessError as error:
            raise Unavailable(f"{tool} {words[0]} failed: {error.stderr.strip()}") from error
        except subprocess.TimeoutExpired as error:
            raise Unavailable(f"{tool} {words[0]} timed out") from error

    def newest(self, pattern: str) -> str:
        names = re.findall(f"^{pattern}$", self._apt("apt-cache", "pkgnames"), re.MULTILINE)
        if not names:
            raise Unavailable(f"the mirror has no package like {pattern}")
        return str(max(names, key=lambda name: [int(part) for part in re.findall(r"\d+", name)]))

    def with_dependencies(self, *names: str) -> list[str]:
        plan = self._apt("apt-get", "install", "--simulate", "--no-install-recommends", *names)
        return re.findall(r"^Inst (\S+)", plan, re.MULTILINE)

    def unpack(self, directory: Path, *names: str) -> None:
        """The directory appears only when it is complete."""
        partial = directory.with_name(directory.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        partial.mkdir()
        self._apt("apt-get", "download", *names, directory=partial)
        for package in list(partial.glob("*.deb")):
            run("dpkg-deb", "--extract", package, partial)
            package.unlink()
        partial.rename(directory)


@dataclass(frozen=True)
class Kernel:
    architecture: str
    directory: Path

    @property
    def image(self) -> Path:
        return next(self.directory.glob("boot/vmlinuz-*"))

    @property
    def modules(self) -> Path:
        return next(self.directory.glob("**/lib/modules/*"))


def kernel(series: str, architecture: str = "amd64") -> Kernel:
    """Debian's cloud kernel of a series, fetched on first use."""
    directory = CACHE / f"linux-{series}-{architecture}"
    if not directory.exists():
        archive = Archive(RELEASES[series], architecture)
        archive.unpack(directory, archive.newest(
            rf"linux-image-{re.escape(series)}\.\S+-cloud-{architecture}"))
    return Kernel(architecture, directory)


def emulator(package: str, name: str) -> list[Word]:
    """The command that runs a QEMU with the libraries of its own release, fetched on first use."""
    directory = CACHE / package
    if not directory.exists():
        archive = Archive(EMULATOR_RELEASE, run("dpkg", "--print-architecture"))
        archive.unpack(directory, *archive.with_dependencies(package))
    loader = next(directory.glob("usr/lib/*-linux-*/ld-linux*"))
    return [loader, "--library-path", loader.parent, directory / "usr/bin" / name,
            "-L", directory / "usr/share/qemu", "-L", directory / "usr/share/seabios"]
