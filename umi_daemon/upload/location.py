"""Where a task's uploads go, so that no two tasks, formats or backpacks ever share a file."""

import hashlib
import re
from pathlib import Path

RAW = "raw"  # the format of the episode files themselves


def find_cursor(cursors: Path, device_id: str, task_id: str, task_name: str, format: str) -> Path:
    """The local folder that tracks one location, whose name it bears. A renamed task keeps it.

    The name suits a folder and a repository on either hub: at most 64 plain characters.
    """
    owner = hashlib.sha256(f"{device_id}/{task_id}".encode()).hexdigest()[:10]
    ending = f"-{owner}-{format}"
    words = f"{_plain(task_name, 24)}-{_plain(device_id, 14)}".strip("-")
    readable = words if words[:1].isalpha() else f"umi-{words}"[:39].strip("-")
    return next(cursors.glob(f"*{ending}"), cursors / f"{readable}{ending}")


def _plain(text: str, length: int) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:length].strip("-")
