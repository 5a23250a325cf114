"""A dataset's files at a destination, and how an export's delta is carried to them.

The destination's manifest lists every file with its SHA-256, and no other file is touched but
for litter. An update leads from one manifest to the next, in three steps that can each be repeated:

1. Send. New content goes into the staging folder, and last the new manifest. Readers notice
   nothing, and from here on the destination alone holds all that is needed to finish.
2. Clear. Rows and pictures that change leave their names, `info.json` before them, so a reader
   finds an error and never one take's rows with another's video. What is needed under another name
   is renamed into the staging folder. An update that only adds has nothing to clear.
3. Place. All that is staged is renamed into place, ending with `info.json` and the manifest.

The cursor folder keeps a mirror of the few files that the next export needs, and an update until
it is finished. Both can be lost.
"""

import shutil
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import ConfigDict, StringConstraints, ValidationError

from umi_daemon.export.dataset.delta import Delta
from umi_daemon.export.dataset.manifest import FILE_LIST, MANIFEST, PICTURE_SUFFIXES, SET_ASIDE
from umi_daemon.export.plan.plan import Presentation
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import sync, write_json
from umi_daemon.model.text import Text
from umi_daemon.upload.location import MIRROR
from umi_daemon.upload.remote import File
from umi_daemon.upload.transfer import Transfer

UPLOAD_MANIFEST = "umi_upload.json"
STAGING = "umi_staging"
# The next manifest, whose name says which step is done.
SENT = f"{STAGING}/sent.json"
CLEARED = f"{STAGING}/cleared.json"
PENDING = "parcel.json"  # in the cursor folder, as the first release named it

INFO = "meta/info.json"
GLOBBED = ("data/", "meta/episodes/")  # lerobot reads every table there, whatever its name
MIRRORED = (FILE_LIST, MANIFEST)
SPARE = ("meta/episodes.jsonl", "meta/episodes_stats.jsonl")  # their lines need not be made again

# No part starts with "..", so a name from a destination cannot lead out of its location.
FileName = Annotated[str, StringConstraints(pattern=r"^(\.?\w[\w.-]*/)*\.?\w[\w.-]*$")]
M = TypeVar("M", bound=Model)


class Addition(Model):
    episodes: list[str]
    checksums: dict[FileName, str]


class UploadManifest(Model):
    episodes: list[str] = []  # the ids of its takes, in order
    corrected: list[str] = []  # those that the last update changed
    taken_out: list[str] = []  # takes that it once had, and that return when they are wanted
    checksums: dict[FileName, str] = {}
    additions: list[Addition] = []  # where the first release kept the checksums of pictures
    presentation: Presentation = Presentation()  # of the dataset that was here, while none is

    @cached_property
    def files(self) -> dict[str, str]:
        pairs = (pair for each in self.additions for pair in each.checksums.items())
        return dict(pairs) | self.checksums

    @property
    def dataset_files(self) -> list[str]:
        return [name for name in self.files if not name.startswith(f"{SET_ASIDE}/")]

    @cached_property
    def set_aside(self) -> dict[str, list[str]]:
        """The files of the takes that are kept beside the dataset, by id."""
        takes: dict[str, list[str]] = {}
        for name in self.checksums:
            if name.startswith(f"{SET_ASIDE}/"):
                takes.setdefault(name.split("/")[1], []).append(name)
        return takes


class Pending(Model):
    model_config = ConfigDict(extra="ignore")

    before: list[str]  # the takes of the manifest that it follows
    after: UploadManifest


class Update:
    """The steps between two manifests. They follow from those alone, so anyone can resume them."""

    def __init__(self, before: Mapping[str, str], after: Mapping[str, str]) -> None:
        differing = [name for name in sorted(before) if after.get(name) != before[name]]
        cleared = [name for name in differing if is_data(name) or name not in after]
        self.cleared = dict.fromkeys([INFO, *cleared] if cleared and INFO in before else cleared)
        incoming = [n for n in after if before.get(n) != after[n] or n in self.cleared]
        incoming.sort(key=lambda name: (name == INFO, not is_data(name), name))
        # No reader opens a picture that the metadata does not name, so a new one needs no staging.
        self.staged = {
            name: f"{STAGING}/{name}"
            for name in incoming
            if name in before or not name.endswith(PICTURE_SUFFIXES)
        }
        reusable = defaultdict(list)
        for name in reversed(self.cleared):
            reusable[before[name]].append(name)
        self.renamed: dict[str, str] = {}  # where each cleared file goes whose content is needed
        self.sent: dict[str, str] = {}  # the SHA-256 of the others, by where they go
        for name in incoming:
            if sources := reusable[after[name]]:
                self.renamed[sources.pop()] = self.staged.get(name, name)
            else:
                self.sent[self.staged.get(name, name)] = after[name]


class RemoteDataset:
    """`on_update` is given the manifests before and after each update that is finished."""

    def __init__(
        self,
        transfer: Transfer,
        cursor: Path,
        version_tag: str | None,
        on_update: Callable[[UploadManifest, UploadManifest], None],
    ) -> None:
        self._transfer = transfer
        self._version_tag = version_tag
        self._on_update = on_update
        self._pending = cursor / PENDING
        self._verified: set[str] = set()  # names whose content this object has compared
        self.place = transfer.place
        self.manifest = UploadManifest()
        self.mirror = cursor / MIRROR

    def catch_up(self) -> None:
        """Finishes an interrupted update, and makes the mirror agree with the destination."""
        self.mirror.parent.mkdir(parents=True, exist_ok=True)
        self.manifest = self._read_manifest(UPLOAD_MANIFEST) or UploadManifest()
        if after := self._read_manifest(CLEARED):
            self._transfer.remove([SENT])
            self._place(after)
        elif after := self._read_manifest(SENT):
            self._clear(after)
            self._place(after)
        elif self._pending.exists():
            self._resume(_parse(self._pending.read_bytes(), str(self._pending), Pending))
        if not self.manifest.files and self._transfer.present([FILE_LIST]):
            raise self.changed(UPLOAD_MANIFEST)  # to start afresh would write over its episodes
        self._pending.unlink(missing_ok=True)
        self._trim_mirror()
        if lost := [n for n in MIRRORED if n in self.manifest.files and not self._mirrors(n)]:
            for name in lost:
                self.fetch(name, self.mirror / name)
            self._tag()  # what was lost may have included an update that lacked only this

    def sweep(self) -> None:
        """Removes what a Mac has left beside the tables, since lerobot would read it as one."""
        tables = defaultdict(list)
        for name in self.manifest.dataset_files:
            if name.startswith(GLOBBED):
                tables[name.rpartition("/")[0]].append(name)
        found = (n for each in tables.items() for n in self._transfer.attribute_files(*each))
        self._transfer.remove(sorted(name for name in found if name.endswith(".parquet")))

    def apply(
        self,
        delta: Delta,
        episodes: list[str],
        replacing: bool = False,
        presentation: Presentation | None = None,
    ) -> None:
        """`delta` is of an export into the mirror, and `episodes` are the takes that it holds.

        With no take, there is no dataset to keep its `presentation`.
        """
        before = self.manifest
        removed = set(before.dataset_files if replacing else delta.removed)
        written = [File(name, self.mirror / name) for name in (*delta.added, *delta.changed)]
        checksums = {name: sha for name, sha in before.files.items() if name not in removed}
        checksums |= {new: before.files[old] for new, old in delta.moved.items()}
        checksums |= {file.name: file.sha256 for file in written}
        after = UploadManifest(
            episodes=episodes,
            corrected=delta.takes_changed,
            taken_out=sorted({*before.taken_out, *before.episodes} - set(episodes)),
            checksums=dict(sorted(checksums.items())),
        )
        if presentation and not episodes:
            after = after.model_copy(update={"presentation": presentation})
        for file in written:
            sync(self.mirror / file.name)
        write_json(self._pending, Pending(before=before.episodes, after=after))
        self._carry_out(after, written)

    def fetch(self, name: str, out: Path) -> None:
        found = self._transfer.fetch(name, out)
        if not found or File(name, out).sha256 != self.manifest.files.get(name):
            out.unlink(missing_ok=True)
            raise self.changed(name)

    def first_damaged(self, names: Iterable[str]) -> str | None:
        """Reads back those that have not just been sent or read."""
        for name in names:
            if name not in self._verified:
                if self._transfer.sha256(name) != self.manifest.files[name]:
                    return name
                self._verified.add(name)
        return None

    def changed(self, name: str) -> ConflictError:
        return _changed(self._transfer.place(name))

    def _resume(self, pending: Pending) -> None:
        """Unless the destination has moved on, or the mirror has lost some of the files."""
        known = self.manifest.set_aside.keys() <= {
            *pending.after.episodes,
            *pending.after.taken_out,
        }
        if known and self.manifest.episodes in (pending.before, pending.after.episodes):
            paths = {name: self.mirror / name for name in pending.after.files}
            here = [File(name, path) for name, path in paths.items() if path.exists()]
            sent = Update(self.manifest.files, pending.after.files).sent
            if {file.sha256 for file in here}.issuperset(sent.values()):
                self._carry_out(pending.after, here)
            else:  # the next update may not write over what this one had sent
                self._transfer.take_back(sent)

    def _carry_out(self, after: UploadManifest, here: list[File]) -> None:
        update = Update(self.manifest.files, after.files)
        sources = {file.sha256: file.source for file in here}
        self._transfer.send([File(name, sources[sha]) for name, sha in update.sent.items()])
        content = after.model_dump_json(indent=2, exclude_unset=True).encode()
        self._transfer.send([File(SENT if update.cleared else CLEARED, content)])
        if update.cleared:
            self._clear(after)
        self._place(after)
        self._verified -= update.staged.keys()
        self._verified |= {name.removeprefix(f"{STAGING}/") for name in update.sent}
        self._pending.unlink()
        self._trim_mirror()

    def _clear(self, after: UploadManifest) -> None:
        update = Update(self.manifest.files, after.files)
        names = list(update.cleared)
        for group in (names[:1], names[1:]):  # `info.json`, and then the rest
            self._transfer.rename({n: update.renamed[n] for n in group if n in update.renamed})
            self._transfer.remove([name for name in group if name not in update.renamed])
        self._transfer.rename({SENT: CLEARED})

    def _place(self, after: UploadManifest) -> None:
        staged = Update(self.manifest.files, after.files).staged
        self._transfer.rename(
            {old: new for new, old in staged.items()} | {CLEARED: UPLOAD_MANIFEST}
        )
        self._tag()
        before, self.manifest = self.manifest, after
        self._on_update(before, after)

    def _tag(self) -> None:
        if self._version_tag:
            self._transfer.tag(self._version_tag)

    def _read_manifest(self, name: str) -> UploadManifest | None:
        content = self._transfer.read(name)
        return (
            None if content is None else _parse(content, self._transfer.place(name), UploadManifest)
        )

    def _mirrors(self, name: str) -> bool:
        path = self.mirror / name
        return path.exists() and File(name, path).sha256 == self.manifest.files.get(name)

    def _trim_mirror(self) -> None:
        names = filter(self._mirrors, (*MIRRORED, *SPARE))
        kept = {name: (self.mirror / name).read_bytes() for name in names}
        shutil.rmtree(self.mirror, ignore_errors=True)
        for name, content in kept.items():
            (self.mirror / name).parent.mkdir(parents=True, exist_ok=True)
            (self.mirror / name).write_bytes(content)


def is_data(name: str) -> bool:
    return name.startswith(("data/", "meta/rows/")) or name.endswith(PICTURE_SUFFIXES)


def _parse(content: bytes, place: str, model: type[M]) -> M:
    """These grow with the dataset, beyond the size that `read_json` accepts."""
    try:
        return model.model_validate_json(content)
    except ValidationError:
        raise _changed(place) from None


def _changed(place: str) -> ConflictError:
    message = Text(
        "{place} was changed or removed, so the dataset cannot be added to. Put it back, or move "
        "the whole dataset away and upload again",
        place=place,
    )
    return ConflictError("remote_dataset_changed", message)
