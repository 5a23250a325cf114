"""How each trainer is started on a dataset, and the files that it needs beside the format's."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from umi_daemon.export.dataset import groot, lerobot, umi_zarr
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.plan import Layout
from umi_daemon.model.settings import Trainer

FOLDER_VARIABLE = "$DATASET"


@dataclass(frozen=True)
class Training:
    arguments: Callable[[str], list[str]]  # from the dataset's folder
    where: str  # the command is run
    write: Callable[[Contents, Staging], None] | None = None
    reads_stats: bool = True  # or else it makes its own, which we cannot floor

    def command(self, folder: Path | None = None) -> str:
        """For a shell. Without a folder, it names the variable `DATASET`."""
        if folder:
            return shlex.join(self.arguments(str(folder.absolute())))
        words = self.arguments(FOLDER_VARIABLE)
        return " ".join(f'"{word}"' if FOLDER_VARIABLE in word else word for word in words)


def training_of(layout: Layout) -> Training | None:
    trainings = {
        Trainer.LEROBOT: Training(lerobot.command, "where lerobot is installed"),
        Trainer.UMI: Training(
            partial(umi_zarr.command, layout), "in UMI's repository", reads_stats=False
        ),
        Trainer.GROOT: Training(groot.command, "in Isaac-GR00T's repository", groot.write),
    }
    return trainings[layout.rows.trainer] if layout.rows.trainer else None
