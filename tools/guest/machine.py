"""Runs a shell script in a QEMU guest that has cgroup v2, NVMe disks and an unconnected NIC."""
import struct
import subprocess
import tarfile
from dataclasses import dataclass
from pathlib import Path

from tools.guest.packages import Kernel, emulator
from tools.guest.root import Root
from tools.lab.rig.sandbox import MIB, Word, program, run

# The root, the results, and one that tests may use as they like.
DISK_SIZES = 6144 * MIB, 256 * MIB, 256 * MIB
SIGNATURE = 0x57A11D00
SECTOR = 512
# The package, the program, the console and the board.
EMULATORS = {
    "amd64": ("qemu-system-x86", "qemu-system-x86_64", "ttyS0", "-machine", "q35"),
    "arm64": ("qemu-system-arm", "qemu-system-aarch64", "ttyAMA0", "-machine", "virt", "-cpu",
              "cortex-a72"),
}


def make_root_disk(disk: Path, root: Root) -> None:
    """One partition, since the kernel finds that by signature but names disks as they come."""
    run(program("mkfs.ext4"), "-q", "-E", f"offset={MIB},lazy_journal_init", "-d", root.directory,
        disk, f"{DISK_SIZES[0] // MIB - 1}M")
    with disk.open("r+b") as file:
        file.write(struct.pack("<440xI2x4xB3xII48xH", SIGNATURE, 0x83, MIB // SECTOR,
                               (DISK_SIZES[0] - MIB) // SECTOR, 0xAA55))


@dataclass(frozen=True)
class Machine:
    kernel: Kernel
    cpus: int = 2
    possible_cpus: int = 0
    kernel_options: str = ""

    def _command(self, disks: list[Path]) -> list[Word]:
        package, name, console, *board = EMULATORS[self.kernel.architecture]
        command: list[Word] = [
            *emulator(package, name), *board, "-accel", "tcg", "-m", "3G", "-nographic",
            "-nodefaults", "-serial", "stdio", "-no-reboot", "-kernel", self.kernel.image,
            "-smp", f"{self.cpus},maxcpus={self.possible_cpus or self.cpus}",
            "-append", f"console={console} root=PARTUUID={SIGNATURE:08x}-01 rootwait rw init=/init "
                       f"quiet panic=-1 mitigations=off {self.kernel_options}",
            "-device", "nvme,serial=guest",
            "-netdev", "user,id=nowhere,restrict=on",
            "-device", "virtio-net-pci,netdev=nowhere,romfile="]
        for number, disk in enumerate(disks, 1):
            command += ["-drive", f"file={disk},if=none,format=raw,cache=unsafe,id=disk{number}",
                        "-device", f"nvme-ns,drive=disk{number},nsid={number}"]
        return command

    def run(self, root: Root, script: str, results: Path, seconds: int) -> int:
        """Gives the script's exit status, and what it left in /results."""
        (root.directory / "job").write_text(script)
        disks = [root.directory.with_name(f"disk{number}") for number in range(len(DISK_SIZES))]
        for disk, size in zip(disks, DISK_SIZES):
            disk.unlink(missing_ok=True)
            run("truncate", "-s", size, disk)
        make_root_disk(disks[0], root)
        subprocess.run([str(word) for word in self._command(disks)], stdin=subprocess.DEVNULL,
                       timeout=seconds, check=True)
        results.mkdir(parents=True, exist_ok=True)
        with tarfile.open(disks[1]) as archive:
            for member in filter(tarfile.TarInfo.isfile, archive):
                file = archive.extractfile(member)
                assert file
                (results / Path(member.name).name).write_bytes(file.read())
        if not (results / "status").exists():
            raise RuntimeError("the guest stopped before its script ended")
        return int((results / "status").read_text())
