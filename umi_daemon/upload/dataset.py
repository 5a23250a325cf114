"""A dataset that grows at a destination, long after its first episodes have left the backpack.

- The destination's manifest is the truth about which episodes it holds. It is written last.
- The cursor folder mirrors the dataset without its pictures: enough for an export to append to.
  Whatever is lost from the mirror is fetched again.
- An addition is first written down whole, as a parcel. A parcel is delivered before anything else
  is added, so the files of an interrupted upload never stay behind as strays.
- The manifest keeps the checksums of each addition, so its files can be checked at any later time.
"""

from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import StringConstraints, ValidationError

from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import sync, write_json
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


class Parcel(Model):
    before: list[str]  # the episodes that it adds to
    after: Manifest
    files: dict[str, str]  # SHA-256 of each one to send


class Holdings:
    """What a destination holds of a dataset. It writes nothing, there or here."""

    def __init__(self, transfer: Transfer) -> None:
        self._transfer = transfer
        self._manifest = Manifest()
        self._checked: set[str] = set()  # episodes whose files this object has seen there

    @property
    def episodes(self) -> list[str]:
        """The ids of those that the manifest lists."""
        return self._manifest.episodes

    def read_manifest(self) -> None:
        content, place = self._transfer.read(MANIFEST), self._transfer.place(MANIFEST)
        self._manifest = Manifest() if content is None else _parse(content, place, Manifest)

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


class RemoteDataset(Holdings):
    def __init__(self, transfer: Transfer, cursor: Path, version_tag: str | None) -> None:
        super().__init__(transfer)
        self._version_tag = version_tag
        self.mirror = cursor / "dataset"
        self._parcel_file = cursor / "parcel.json"
        self._manifest_file = cursor / MANIFEST

    def catch_up(self) -> None:
        """Finishes an interrupted upload, and makes the mirror agree with the destination."""
        self.mirror.parent.mkdir(parents=True, exist_ok=True)
        self.read_manifest()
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
        before = self._stamps()
        episodes = list(dict.fromkeys(export(self.mirror)))
        if episodes[: len(self.episodes)] != self.episodes:
            message = "With these options the episodes uploaded earlier would be replaced"
            raise ConflictError("cannot_append", message)
        changed = [name for name, stamp in self._stamps().items() if before.get(name) != stamp]
        files = {name: self._file(name).sha256 for name in changed}
        kept = {name: sha for name, sha in files.items() if not name.endswith(PICTURE_SUFFIXES)}
        present = self._manifest.checksums.keys() & self._stamps().keys()
        checksums = {name: self._manifest.checksums[name] for name in sorted(present)} | kept
        new = files.keys() - self._manifest.checksums.keys()
        addition = Addition(
            episodes=episodes[len(self.episodes) :],
            checksums={name: files[name] for name in sorted(new) if _is_data(name)},
        )
        additions = [*self._manifest.additions, addition]
        after = Manifest(episodes=episodes, additions=additions, checksums=checksums)
        parcel = Parcel(before=self.episodes, after=after, files=files)
        for name in changed:
            sync(self.mirror / name)
        write_json(self._parcel_file, parcel)
        self._deliver(parcel)

    def _deliver(self, parcel: Parcel) -> None:
        write_json(self._manifest_file, parcel.after)
        files = [self._file(name) for name in parcel.files]
        data = [file for file in files if _is_data(file.name)]
        metadata = [file for file in files if not _is_data(file.name)]
        metadata.sort(key=lambda file: file.name == INFO)
        self._transfer.send(data, metadata, [File(MANIFEST, self._manifest_file)])
        if self._version_tag:
            self._transfer.tag(self._version_tag)
        self._manifest = parcel.after
        self._checked.update(parcel.after.episodes[len(parcel.before) :])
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
