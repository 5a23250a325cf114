"""What disks there are, and what may be done with each.

The daemon shows this judgement, and the root unit makes it again for itself. So it imports only the
standard library.
"""

import hashlib
import json
import re
import subprocess
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum, auto
from pathlib import Path
from typing import Any

MOUNTS = Path("/media/umi")  # each volume is mounted here, under its UUID
FOLDER = "umi"  # on a volume, all that the daemon is given
UUID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
# Recording needs owners, hard links and a journal.
SUITABLE = ("ext4", "xfs", "btrfs")
# What disks are sold with. They can be searched for recordings before they are erased.
ERASABLE = ("vfat", "exfat", "ntfs")
# Partitions that never hold anything: Microsoft's reserved one, and MBR's extended ones.
EMPTY_TYPES = ("e3c9e316-0b5c-4db8-817d-f92df00215ae", "0x5", "0xf")
SMALLEST_BYTES = 256 * 1024 * 1024  # less is an empty card slot, or a board's boot flash
COLUMNS = "NAME,PATH,TYPE,SIZE,RO,MODEL,SERIAL,FSTYPE,UUID,LABEL,PARTTYPE,MOUNTPOINTS"
LIST_S = 20


class Obstacle(StrEnum):
    SYSTEM = auto()
    IN_USE = auto()
    READ_ONLY = auto()
    TWIN = auto()
    UNKNOWN_CONTENT = auto()
    # Only the root unit meets these.
    GONE = auto()
    SUITABLE = auto()
    HOLDS_RECORDINGS = auto()
    BOOTABLE = auto()
    DAMAGED = auto()
    MISPLACED_DATA = auto()


@dataclass(frozen=True)
class Volume:
    """A partition, or a disk as a whole."""

    path: str
    size_bytes: int
    format: str
    uuid: str
    label: str
    is_empty: bool  # which a partition is not, merely because its format is unknown
    mount_points: tuple[str, ...]

    @property
    def is_suitable(self) -> bool:
        return self.format in SUITABLE and re.fullmatch(UUID, self.uuid) is not None


@dataclass(frozen=True)
class Disk:
    path: str
    size_bytes: int
    model: str
    serial: str
    volumes: tuple[Volume, ...]
    obstacle: Obstacle | None

    @property
    def volume(self) -> Volume | None:
        """The one to record on. Without one, and without an obstacle, it may be formatted."""
        suitable = (volume for volume in self.volumes if volume.is_suitable)
        return max(suitable, key=lambda volume: volume.size_bytes, default=None)

    @property
    def id(self) -> str:
        """Another disk in the same socket has another, and so has this one once it is formatted."""
        facts = [self.path, self.size_bytes, self.serial, [each.uuid for each in self.volumes]]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:16]


def list_disks(mounts: Path = MOUNTS) -> list[Disk]:
    """It blocks. Raises `OSError` or `SubprocessError`."""
    tree = _json("lsblk", "--json", "--bytes", "--output", COLUMNS, check=True)
    # It fails if the table is empty.
    table = _json("findmnt", "--fstab", "--evaluate", "--json", "--output", "SOURCE", check=False)
    in_fstab = {row["source"] for row in table.get("filesystems", [])}
    return judged(tree.get("blockdevices", []), in_fstab, mounts)


def judged(
    devices: Sequence[dict[str, Any]], in_fstab: Collection[str], mounts: Path
) -> list[Disk]:
    """`devices` are as lsblk gives them."""
    names = {device["name"] for device in devices}
    disks = [
        device
        for device in devices
        if device["type"] == "disk"
        and device["size"] >= SMALLEST_BYTES
        and not device["name"].startswith(("zram", "mtdblock"))
    ]
    uuids = [node["uuid"] for disk in disks for node in _nodes(disk)]

    def judge(disk: dict[str, Any]) -> Disk:
        nodes = list(_nodes(disk))
        volumes = tuple(map(_volume, nodes))
        elsewhere = [p for v in volumes for p in v.mount_points if Path(p) != mounts / v.uuid]
        suitable = [volume for volume in volumes if volume.is_suitable]
        obstacles = {
            Obstacle.SYSTEM: "/" in elsewhere
            or any(volume.path in in_fstab for volume in volumes)
            or f"{disk['name']}boot0" in names,  # eMMC, from which a board starts
            Obstacle.IN_USE: elsewhere or any(node["type"] != "part" for node in nodes[1:]),
            Obstacle.READ_ONLY: disk["ro"],
            Obstacle.TWIN: any(uuids.count(volume.uuid) > 1 for volume in suitable),
            Obstacle.UNKNOWN_CONTENT: not suitable
            and not all(volume.is_empty or volume.format in ERASABLE for volume in volumes),
        }
        obstacle = next((obstacle for obstacle, applies in obstacles.items() if applies), None)
        model, serial = ((disk[key] or "").strip() for key in ("model", "serial"))
        return Disk(disk["path"], disk["size"], model, serial, volumes, obstacle)

    return [judge(disk) for disk in disks]


def _nodes(device: dict[str, Any]) -> Iterator[dict[str, Any]]:
    yield device
    for child in device.get("children", []):
        yield from _nodes(child)


def _volume(node: dict[str, Any]) -> Volume:
    return Volume(
        path=node["path"],
        size_bytes=node["size"],
        format=node["fstype"] or "",
        uuid=node["uuid"] or "",
        label=node["label"] or "",
        is_empty=not node["fstype"] and (node["type"] == "disk" or node["parttype"] in EMPTY_TYPES),
        mount_points=tuple(filter(None, node["mountpoints"])),
    )


def _json(*command: str, check: bool) -> dict[str, Any]:
    output = subprocess.run(command, capture_output=True, check=check, timeout=LIST_S).stdout
    answer: dict[str, Any] = json.loads(output.decode(errors="replace") or "{}")
    return answer
