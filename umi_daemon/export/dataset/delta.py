"""What writing did to a dataset, which is all that an upload needs to know."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.export.dataset.manifest import Manifest
from umi_daemon.model.base import Model


class Delta(Model):
    """Applied to the dataset as it was, it gives the dataset as it is: moves first, removals last.

    Names are relative to the dataset. The moves are simultaneous, so one may go to the name that
    another comes from, and they may form a cycle.
    """

    added: list[str] = []
    changed: list[str] = []
    moved: dict[str, str] = {}  # by its new name, the old name of a file that is otherwise the same
    removed: list[str] = []
    takes_changed: list[str] = []  # the ids of those that were relabelled or prepared again

    def __bool__(self) -> bool:
        return bool(self.added or self.changed or self.moved or self.removed)


@dataclass(frozen=True)
class RemoteFiles:
    """A dataset of which only the manifest and the list of files need be on this machine."""

    fetch: Callable[[str, Path], None]  # copies one of its files to a path, or raises
    rows: Path  # a folder outside it, for the copies of its rows
    returning: Sequence[Manifest] = ()  # of the takes that come back from being set aside
