"""The care that UMI's dataset needs. It is one file, so a change makes all of it on this disk."""

import shutil
from dataclasses import replace
from pathlib import Path

from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.manifest import Manifest
from umi_daemon.export.dataset.staging import work_folder
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.upload.location import MIRROR

NO_ROOM = Text(
    "A dataset for UMI is one file, which an upload writes anew on this device, and the disk has "
    "no room for it. Archive some episodes, or upload only the raw files and export them on "
    "another computer"
)


def is_single_file(options: ExportOptions) -> bool:
    return options.dataset_format is ExportFormat.UMI_ZARR


def room_bytes(cache: Cache) -> float:
    """An upload may pass the gate, but must not fill the disk, which would stop a take."""
    return cache.spare_bytes(gate_percent=100) if cache.gate_percent else cache.spare_bytes()


def make_room(cache: Cache, manifests: list[Manifest], leaving: list[str]) -> None:
    """For the takes that stay. It refuses before any of their pictures is fetched in vain."""
    staying = (e for each in manifests for e in each.entries if e.episode_id not in leaving)
    needed_bytes = sum(video.size_bytes for entry in staying for video in entry.videos.values())
    lacking_bytes = needed_bytes - room_bytes(cache)
    if 0 < lacking_bytes <= (used_bytes := cache.used_bytes()):
        replace(cache, limit_bytes=used_bytes - lacking_bytes).trim()
    require_room(cache, needed_bytes)


def require_room(cache: Cache, needed_bytes: int = 0) -> None:
    if room_bytes(cache) < needed_bytes:
        raise ConflictError("no_room", NO_ROOM)


def drop_local_copy(cursor: Path) -> None:
    """Whole or half written. Kept for the next upload, it could hold the gate shut until then."""
    shutil.rmtree(work_folder(cursor / MIRROR), ignore_errors=True)
    for file in (cursor / MIRROR).glob("*.zip"):
        file.unlink()
