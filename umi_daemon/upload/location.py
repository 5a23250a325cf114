"""Where a task's uploads go, so that no two tasks, formats or backpacks ever share a file."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from umi_daemon.model.episode import RemoteCopy
from umi_daemon.upload.destinations import Destination

RAW = "raw"  # the format of the episode files themselves
MIRROR = "dataset"  # in the cursor folder
LONGEST_NAME = 64


@dataclass(frozen=True)
class Location:
    destination: Destination
    format: str
    cursor: Path  # the local folder that tracks it, and bears its name

    @property
    def mirror(self) -> Path:
        return self.cursor / MIRROR

    @cached_property
    def copy(self) -> RemoteCopy:
        """What an episode's record says once it is there."""
        name = self.destination.name
        return RemoteCopy(destination=name, format=self.format, location=self.cursor.name)


def location_name(
    device_id: str, task_id: str, task_name: str, format: str, used: Iterable[str] = ()
) -> str:
    """One of those `used` so far if it is this task's, so that a renamed task keeps its location.

    The name suits a folder and a repository on either hub: at most 64 plain characters.
    """
    owner = hashlib.sha256(f"{device_id}/{task_id}".encode()).hexdigest()[:10]
    ending = f"-{owner}-{format}"
    words = f"{_plain(task_name, 24)}-{_plain(device_id, 14)}".strip("-")
    readable = words if words[:1].isalpha() else f"umi-{words}"[:39].strip("-")
    readable = readable[: LONGEST_NAME - len(ending)].strip("-")
    return next((name for name in used if name.endswith(ending)), f"{readable}{ending}")


def _plain(text: str, length: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:length].strip("-")
