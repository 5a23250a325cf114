"""The formats that a dataset can have. A new one is a module, an `ExportFormat` and a row here."""

from collections.abc import Callable
from dataclasses import dataclass

from umi_daemon.export.dataset import lerobot_v3, lerobot_v21, training_mcap, umi_zarr
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.manifest import Entry, Manifest
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.formats import ExportFormat
from umi_daemon.model.progress import Progress


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[Contents, Staging, Progress], None]
    rows_name: Callable[[int], str]  # where it keeps an episode's rows, by `episode_index`
    picture_names: Callable[[Entry, int], list[str]]  # and its pictures


FORMATS = {
    name: Format(title, module.write, module.rows_name, module.picture_names)
    for name, title, module in (
        (ExportFormat.LEROBOT_V3, "LeRobot v3.0", lerobot_v3),
        (ExportFormat.LEROBOT_V21, "LeRobot v2.1", lerobot_v21),
        (ExportFormat.MCAP, "Training MCAP", training_mcap),
        (ExportFormat.UMI_ZARR, "Stanford UMI", umi_zarr),
    )
}


def files_by_take(manifest: Manifest) -> dict[str, list[str]]:
    """The files that hold each take's rows and pictures. No videos may be joined."""
    form = FORMATS[manifest.format]
    files: dict[str, list[str]] = {}
    for index, entry in enumerate(manifest.entries):
        names = (form.rows_name(index), *form.picture_names(entry, index))
        files.setdefault(entry.episode_id, []).extend(names)
    return files
