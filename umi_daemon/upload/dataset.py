"""A dataset that grows at a destination, long after its first episodes have left the backpack.

- The destination's manifest is the truth about which episodes it holds. It is written last.
- The cursor folder mirrors the dataset without its pictures: enough for an export to append to.
  Whatever is lost from the mirror is fetched again.
- An addition is first written down whole, as a parcel. A parcel is delivered before anything else
  is added, so the files of an interrupted upload never stay behind as strays.
- The manifest keeps the checksums of each addition, so its files can be checked at any later time.
- A dataset that is replaced loses the files that its manifest lists, and no others. They go before
  the first new one arrives, so no reader ever finds the rows of both.
"""

import shutil
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import StringConstraints, ValidationError

from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import as_json, sync, write_json
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import Transfer

MANIFEST = "umi_upload.json"
PICTURE_SUFFIXES = (".mp4", ".mcap")
INFO = "meta/info.json"  # tells a reader how much there is, so it follows all that it counts
FILE_LIST = "meta/umi_export_files.txt"  # which a dataset of any format has

# No part starts with "..", so a name from a destination cannot lead out of the mirror.
FileName = Annotated[str, StringConstraints(pattern=r"^(\.?\w[\w.-]*/)*\.?\w[\w.-]*$")]
M = TypeVar("M", bound=Model)


class Addition(Model):
    episodes: list[str]
    checksums: dict[FileName, str]  # SHA-256 of their rows and pictures, which never change


class Manifest(Model):
    episodes: list[str] = []
    additions: list[Addition] = []
    checksums: dict[FileName, str] = {}  # SHA-256 of every file but the pictures

    @property
    def names(self) -> set[str]:
        return {*self.checksums, *(name for each in self.additions for name in each.checksums)}


class Parcel(Model):
    before: list[str]  # the episodes that it adds to
    after: Manifest
    files: dict[str, str]  # SHA-256 of each one to send
    removed: list[FileName] = []  # before that


class RemoteDataset:
    def __init__(self, transfer: Transfer, cursor: Path, version_tag: str | None) -> None:
        self._transfer = transfer
        self._version_tag = version_tag
        self._manifest = Manifest()
        self._checked: set[str] = set()  # episodes whose files this object has seen there
        self.mirror = cursor / "dataset"
        self._parcel_file = cursor / "parcel.json"

    @property
    def episodes(self) -> list[str]:
        """The ids of those that the manifest lists."""
        return self._manifest.episodes

    def first_damage(self, episodes: Collection[str]) -> tuple[str, list[str]] | None:
        """Reads back all that came with these. Gives a bad file, and the episodes it came with."""
        for addition in self._manifest.additions:
            if set(addition.episodes).intersection(episodes) - self._checked:
                for name, sha256 in addition.checksums.items():
                    if self._transfer.sha256(name) != sha256:
                        return name, addition.episodes
                self._checked.update(addition.episodes)
        return None

    def damaged_metadata(self) -> str | None:
        """A file without which the rows cannot be loaded. The card is its owner's to edit."""
        for name, sha256 in self._manifest.checksums.items():
            if name.startswith("meta/") and self._transfer.sha256(name) != sha256:
                return name
        return None

    def catch_up(self) -> None:
        """Finishes an interrupted upload, and makes the mirror agree with the destination."""
        self.mirror.parent.mkdir(parents=True, exist_ok=True)
        content, place = self._transfer.read(MANIFEST), self._transfer.place(MANIFEST)
        self._manifest = Manifest() if content is None else _parse(content, place, Manifest)
        if self._parcel_file.exists():
            parcel = _parse(self._parcel_file.read_bytes(), str(self._parcel_file), Parcel)
            if self.episodes in (parcel.before, parcel.after.episodes) and self._intact(parcel):
                self._deliver(parcel)
        if not self.episodes and self._transfer.sha256(FILE_LIST):
            raise self.changed(MANIFEST)  # to start afresh would write over its episodes
        self._parcel_file.unlink(missing_ok=True)
        self._mend_mirror()

    def changed(self, name: str) -> ConflictError:
        place = self._transfer.place(name)
        message = (
            f"{place} was changed or removed, so the dataset cannot be added to. Put it back, or "
            "move the whole dataset away and upload again"
        )
        return ConflictError("remote_dataset_changed", message)

    def extend(self, export: Callable[[Path], Sequence[str]]) -> None:
        """`export` appends to the dataset in a folder, and returns the ids of all it holds."""
        self._store_and_deliver(self._pack(export, self._manifest))

    def replace(self, export: Callable[[Path], Sequence[str]]) -> None:
        """`export` writes a new dataset. Until it has, the destination keeps the old one."""
        shutil.rmtree(self.mirror, ignore_errors=True)
        parcel = self._pack(export, Manifest())
        removed = sorted(self._manifest.names, key=lambda n: (n != INFO, _is_data(n), n))
        self._store_and_deliver(parcel.model_copy(update={"removed": removed}))

    def _pack(self, export: Callable[[Path], Sequence[str]], base: Manifest) -> Parcel:
        before = self._stamps()
        episodes = list(dict.fromkeys(export(self.mirror)))
        if episodes[: len(base.episodes)] != base.episodes:
            message = "With these options the episodes uploaded earlier would be replaced"
            raise ConflictError("cannot_append", message)
        stamps = self._stamps()
        changed = [name for name, stamp in stamps.items() if before.get(name) != stamp]
        files = {name: self._file(name).sha256 for name in changed}
        kept = {name: sha for name, sha in files.items() if not name.endswith(PICTURE_SUFFIXES)}
        present = base.checksums.keys() & stamps.keys()
        checksums = {name: base.checksums[name] for name in sorted(present)} | kept
        new = files.keys() - base.checksums.keys()
        addition = Addition(
            episodes=episodes[len(base.episodes) :],
            checksums={name: files[name] for name in sorted(new) if _is_data(name)},
        )
        additions = [*base.additions, addition]
        after = Manifest(episodes=episodes, additions=additions, checksums=checksums)
        return Parcel(before=self.episodes, after=after, files=files)

    def _store_and_deliver(self, parcel: Parcel) -> None:
        for name in parcel.files:
            sync(self.mirror / name)
        write_json(self._parcel_file, parcel)
        self._deliver(parcel)

    def _deliver(self, parcel: Parcel) -> None:
        files = [self._file(name) for name in parcel.files]
        data = [file for file in files if _is_data(file.name)]
        metadata = [file for file in files if not _is_data(file.name)]
        metadata.sort(key=lambda file: file.name == INFO)
        manifest = File(MANIFEST, as_json(parcel.after))
        self._transfer.remove(parcel.removed)
        self._transfer.send(data, metadata, [manifest])
        if self._version_tag:
            self._transfer.tag(self._version_tag)
        self._manifest = parcel.after
        self._checked.update(parcel.after.additions[-1].episodes)
        self._parcel_file.unlink()
        self._drop_unlisted()

    def _intact(self, parcel: Parcel) -> bool:
        return all(self._has(name, sha256) for name, sha256 in parcel.files.items())

    def _mend_mirror(self) -> None:
        self._drop_unlisted()
        for name, sha256 in self._manifest.checksums.items():
            if self._has(name, sha256):
                continue
            if not (self._transfer.fetch(name, self.mirror / name) and self._has(name, sha256)):
                raise self.changed(name)

    def _drop_unlisted(self) -> None:
        for name in self._stamps().keys() - self._manifest.checksums.keys():
            (self.mirror / name).unlink()
        for folder in sorted(self.mirror.glob("**/"), reverse=True):
            if not any(folder.iterdir()):
                folder.rmdir()

    def _has(self, name: str, sha256: str) -> bool:
        return (self.mirror / name).exists() and self._file(name).sha256 == sha256

    def _file(self, name: str) -> File:
        return File(name, self.mirror / name)

    def _stamps(self) -> dict[str, tuple[int, int, int]]:
        """What tells, without reading them, which of the mirror's files have been written."""
        paths = (path for path in sorted(self.mirror.rglob("*")) if path.is_file())
        stats = {str(path.relative_to(self.mirror)): path.stat() for path in paths}
        return {name: (s.st_ino, s.st_size, s.st_mtime_ns) for name, s in stats.items()}


def _is_data(name: str) -> bool:
    return name.startswith("data/") or name.endswith(PICTURE_SUFFIXES)


def _parse(content: bytes, place: str, model: type[M]) -> M:
    """These grow with the dataset, beyond the size that `read_json` accepts."""
    try:
        return model.model_validate_json(content)
    except ValidationError:
        message = f"{place} is damaged, so the dataset cannot be added to"
        raise ConflictError("remote_dataset_changed", message) from None
