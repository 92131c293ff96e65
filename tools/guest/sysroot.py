"""python3 -m tools.guest.sysroot DIRECTORY PACKAGE...: arm64 libraries to build against."""
import os
import platform
import sys
from pathlib import Path

from tools.guest.packages import Archive
from tools.lab.rig.sandbox import Unavailable


def make_links_relative(root: Path) -> None:
    """An absolute link would lead out of the tree, to this machine's own library."""
    for path in list(root.rglob("*")):
        if path.is_symlink() and (target := path.readlink()).is_absolute():
            path.unlink()
            path.symlink_to(os.path.relpath(root / target.relative_to("/"), path.parent))


def main() -> None:
    directory = Path(sys.argv[1])
    archive = Archive(platform.freedesktop_os_release()["VERSION_CODENAME"], "arm64")
    archive.unpack(directory, *archive.with_dependencies(*sys.argv[2:]))
    make_links_relative(directory)


if __name__ == "__main__":
    try:
        main()
    except Unavailable as reason:
        sys.exit(f"cannot run here: {reason}")
