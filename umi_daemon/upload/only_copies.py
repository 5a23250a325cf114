"""Moves takes of which a dataset is the only copy out of it and back, within its own updates."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

from umi_daemon.export.dataset.delta import Delta
from umi_daemon.export.dataset.manifest import (
    MANIFEST,
    SET_ASIDE,
    Manifest,
    aside_name,
    read_manifest,
    write_manifest,
)
from umi_daemon.export.dataset.set_aside import can_return, set_aside
from umi_daemon.export.plan.findings import Finding
from umi_daemon.model.text import Text
from umi_daemon.upload.order import Take
from umi_daemon.upload.remote_dataset import RemoteDataset

DAMAGED = Text("episode {number} cannot return, as its files in {place} were changed or removed")
UNFIT = Text("episode {number} stays in {place}, as the dataset was written differently since")


class OnlyCopies:
    def __init__(self, remote: RemoteDataset, notify: Callable[[Finding], None]) -> None:
        self._remote = remote
        self._mirror = remote.mirror
        self._notify = notify

    def setting_aside(self, episode_ids: Collection[str], before: Manifest, delta: Delta) -> Delta:
        """`delta` takes them out of the dataset that `before` describes."""
        added, moved = [*delta.added], dict(delta.moved)
        for episode_id in sorted(episode_ids):
            manifest, names = set_aside(before, episode_id)
            added.append(aside_name(episode_id, MANIFEST))
            write_manifest(self._mirror, manifest, added[-1])
            moved |= names
        return delta.model_copy(update={"added": added, "moved": moved})

    def returning(self, takes: Iterable[Take]) -> list[Manifest]:
        """The manifest of each that can come back. It says why any other cannot."""
        remote = self._remote
        mirrored = cache(lambda: read_manifest(self._mirror))  # most uploads need not read it
        returning: list[Manifest] = []
        for take in takes:
            if remote.first_damaged(remote.manifest.set_aside[take.id]):
                problem = DAMAGED
            else:
                aside = self._manifest_of(take.id)
                there = [mirrored()] if remote.manifest.episodes else returning
                if all(can_return(aside, dataset) for dataset in there[:1]):
                    returning.append(aside)
                    continue
                problem = UNFIT
            message = problem.format(number=take.number, place=remote.place(SET_ASIDE))
            self._notify(Finding(code="cannot_return", message=message))
        return returning

    def without(self, returning: Sequence[Manifest], delta: Delta) -> Delta:
        """`delta` brings them back, which leaves nothing in their folders."""
        aside = self._remote.manifest.set_aside
        names = [name for each in returning for name in aside[each.entries[0].episode_id]]
        return delta.model_copy(update={"removed": [*delta.removed, *names]})

    def manifests(self) -> Iterator[Manifest]:
        """Of those that are sound. Each is fetched only when it is asked for."""
        for episode_id, names in self._remote.manifest.set_aside.items():
            if not self._remote.first_damaged(names):
                yield self._manifest_of(episode_id)

    def _manifest_of(self, episode_id: str) -> Manifest:
        with TemporaryDirectory(dir=self._mirror.parent) as folder:
            self._remote.fetch(aside_name(episode_id, MANIFEST), Path(folder, MANIFEST))
            return read_manifest(Path(folder))
