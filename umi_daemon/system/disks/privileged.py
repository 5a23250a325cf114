"""What `umi-disk@ORDER.service` does as root: `mount-UUID`, `eject-UUID` or `format-ID`.

The order is all that comes from the daemon. Whether it is safe is judged here, from the disks
themselves. Why it failed is left in a file of the order's name, for the daemon to show.
"""

import fcntl
import os
import pwd
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.system.disks.listing import (
    FOLDER,
    MOUNTS,
    UUID,
    Disk,
    Obstacle,
    Volume,
    list_disks,
)
from umi_daemon.system.programs import exit_code, run

ANSWERS = Path("/run/umi-disk")
USER = "umi"
ORDER = re.compile(rf"(mount|eject)-{UUID}|format-[0-9a-f]{{16}}")
UNTRUSTED = "nosuid,nodev,noexec"
# No room is kept for root, and there is an inode for each 128 KiB, since takes are large.
MAKE_EXT4 = ("mkfs.ext4", "-q", "-F", "-m", "0", "-i", "131072", "-L", "umi-data")
FSCK_LEFT_ERRORS = 4
KEPT_FILES = {
    Obstacle.HOLDS_RECORDINGS: re.compile(r".*\.mcap(\.\w+)?|.*\.zarr\.zip|.*\.parquet", re.I),
    Obstacle.BOOTABLE: re.compile(r"boot\w*\.efi|boot\.scr|extlinux\.conf|start\w*\.elf", re.I),
}


class RefusedError(Exception):
    """Its argument is an `Obstacle`, or a sentence."""


@dataclass(frozen=True)
class Steps:
    uid: int
    gid: int
    mounts: Path = MOUNTS
    answers: Path = ANSWERS

    def carry_out(self, order: str) -> bool:
        if not ORDER.fullmatch(order):
            raise ValueError(f"not an order: {order!r}")
        verb, _, subject = order.partition("-")
        steps = {"mount": self._mount, "eject": self._eject, "format": self._format}
        with (self.answers / "lock").open("w") as lock:
            os.fchmod(lock.fileno(), 0o600)
            fcntl.flock(lock, fcntl.LOCK_EX)
            (self.answers / order).unlink(missing_ok=True)
            try:
                steps[verb](subject)
            except (RefusedError, OSError, subprocess.SubprocessError) as error:
                print(f"{order}: {error}", file=sys.stderr)
                (self.answers / order).write_text(str(error))
                return False
        return True

    def _mount(self, uuid: str) -> None:
        found = [(d, v) for d in list_disks(self.mounts) for v in d.volumes if v.uuid == uuid]
        if not (found and found[0][1].is_suitable):
            raise RefusedError(Obstacle.GONE)
        disk, volume = found[0]
        if disk.obstacle:
            raise RefusedError(disk.obstacle)
        point = self._mount_point(uuid)
        if not (volume.mount_points and _is_writable(point)):
            self._eject(uuid, "--lazy")  # what a disk that failed, or was pulled out, has left
            _require_idle(volume.path)
            if volume.format == "ext4" and not _repair(volume.path):
                raise RefusedError(Obstacle.DAMAGED)
            point.mkdir(0o755)
            options = f"{UNTRUSTED},noatime" + ",errors=remount-ro" * (volume.format == "ext4")
            run("mount", "-t", volume.format, "-o", options, volume.path, point)
        self._hand_over(point)

    def _eject(self, uuid: str, *options: str) -> None:
        point = self._mount_point(uuid)
        is_mounted = exit_code("findmnt", "--mountpoint", point) == 0
        if is_mounted and exit_code("umount", *options, point):
            raise RefusedError(Obstacle.IN_USE)
        with suppress(FileNotFoundError):
            point.rmdir()

    def _mount_point(self, uuid: str) -> Path:
        """It is root's, so that the daemon cannot record there while the disk is away."""
        self.mounts.mkdir(0o755, parents=True, exist_ok=True)
        facts = self.mounts.lstat()
        if facts.st_uid != os.geteuid() or facts.st_mode & 0o022:
            raise RefusedError(f"{self.mounts} must be a folder that only root can change")
        return self.mounts / uuid

    def _hand_over(self, point: Path) -> None:
        if (point / "projects").is_dir() and (point / "catalog.sqlite3").exists():
            run("umount", point)
            raise RefusedError(Obstacle.MISPLACED_DATA)  # its takes would seem to be gone
        point.chmod(point.stat().st_mode | 0o011)
        with suppress(FileExistsError):
            (point / FOLDER).mkdir(0o750)
        with _opened(point / FOLDER, os.O_DIRECTORY | os.O_NOFOLLOW) as folder:
            if os.fstat(folder).st_uid != self.uid:  # new, or from a backpack whose user differs
                for _, folders, files, parent in os.fwalk(dir_fd=folder):
                    for name in folders + files:
                        os.chown(name, self.uid, self.gid, dir_fd=parent, follow_symlinks=False)
                os.fchown(folder, self.uid, self.gid)  # last, so that a power cut has it repeated
                os.fsync(folder)

    def _format(self, disk_id: str) -> None:
        disk = next((disk for disk in list_disks(self.mounts) if disk.id == disk_id), None)
        if disk is None:
            raise RefusedError(Obstacle.GONE)
        if disk.obstacle or disk.volume:
            raise RefusedError(disk.obstacle or Obstacle.SUITABLE)
        with _opened(disk.path) as whole:
            fcntl.flock(whole, fcntl.LOCK_EX)  # udev then leaves its partitions alone
            _require_idle(disk.path)
            _require_partitions_known(disk)
            for volume in disk.volumes:
                self._require_nothing_to_keep(volume)
            partition = _erase(disk)
        exit_code("udevadm", "trigger", "--settle", disk.path, partition)

    def _require_nothing_to_keep(self, volume: Volume) -> None:
        # lsblk repeats what udev has noted, and to udev a disk that has just come is blank.
        probe = ("blkid", "--probe", "--match-tag", "TYPE", "--output", "value", volume.path)
        probed = subprocess.run(probe, capture_output=True, text=True, check=False)
        if (
            probed.returncode not in (0, 2)
            or probed.stderr
            or probed.stdout.strip() != volume.format
        ):
            raise RefusedError(Obstacle.UNKNOWN_CONTENT)
        if volume.format:
            with self._looking_into(volume) as top:
                for _, _, names in os.walk(top, onerror=_unreadable):
                    for obstacle, pattern in KEPT_FILES.items():
                        if any(map(pattern.fullmatch, names)):
                            raise RefusedError(obstacle)

    @contextmanager
    def _looking_into(self, volume: Volume) -> Iterator[Path]:
        (self.answers / "private").mkdir(0o700, exist_ok=True)
        (top := self.answers / "private" / "look").mkdir(exist_ok=True)
        if exit_code("mount", "-t", volume.format, "-o", f"ro,{UNTRUSTED}", volume.path, top):
            raise RefusedError(Obstacle.UNKNOWN_CONTENT)
        try:
            yield top
        finally:
            run("umount", top)


def _repair(device: str) -> bool:
    """Mends what needs no question, and says whether that was all."""
    return exit_code("e2fsck", "-p", device) < FSCK_LEFT_ERRORS


def _erase(disk: Disk) -> str:
    """Leaves one ext4 partition, and returns its path."""
    run(
        "wipefs",
        "--all",
        "--force",
        *(v.path for v in reversed(disk.volumes) if v.format),
        disk.path,
    )
    run("sfdisk", "--quiet", "--wipe-partitions", "always", disk.path, given="label: gpt\n,,L\n")
    exit_code("partx", "--update", disk.path)  # for a kernel that does not read the table itself
    partition = f"{disk.path}p1" if disk.path[-1].isdigit() else f"{disk.path}1"
    run(*MAKE_EXT4, partition)
    return partition


def _require_partitions_known(disk: Disk) -> None:
    """With a table that the kernel cannot read, a full disk looks blank."""
    command = ("partx", "--show", "--noheadings", disk.path)
    table = subprocess.run(command, capture_output=True, check=False).stdout
    if len(table.splitlines()) > len(disk.volumes[1:]):
        raise RefusedError(Obstacle.UNKNOWN_CONTENT)


def _require_idle(device: str) -> None:
    """The kernel also knows of mounts that lsblk cannot see."""
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError:
        raise RefusedError(Obstacle.IN_USE) from None


def _is_writable(point: Path) -> bool:
    return not os.statvfs(point).f_flag & os.ST_RDONLY


def _unreadable(error: OSError) -> None:
    raise RefusedError(Obstacle.UNKNOWN_CONTENT) from error


@contextmanager
def _opened(path: Path | str, flags: int = 0) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | flags)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


if __name__ == "__main__":
    user = pwd.getpwnam(USER)
    sys.exit(not Steps(user.pw_uid, user.pw_gid).carry_out(sys.argv[1]))
