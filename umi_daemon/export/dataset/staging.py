"""A dataset's folder, which appears whole or not at all.

It is built in a hidden folder beside its place, synced, and renamed. It replaces only an empty
folder, or an earlier export that holds nothing but what that export listed, and litter.

A file that stays is linked into the new version. A folder that stays whole is moved there, between
the rename that hides the old version and the one that shows the new.
"""

import fcntl
import json
import os
import shutil
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from umi_daemon.export.cache import locked
from umi_daemon.export.dataset.delta import Delta, RemoteFiles
from umi_daemon.export.dataset.litter import is_litter
from umi_daemon.export.dataset.manifest import (
    FILE_LIST,
    PICTURE_SUFFIXES,
    fingerprint,
    listed_files,
)
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import SYNC_THREADS, sync
from umi_daemon.model.text import Text


@dataclass(frozen=True)
class Staging:
    """Where a format writes the next version of the dataset in `out`. Names are relative to it."""

    root: Path
    out: Path
    hard_links: bool = False
    remote: RemoteFiles | None = None
    kept: dict[str, str] = field(default_factory=dict)  # by name, the name that it has in `out`
    edited: dict[str, bytes] = field(default_factory=dict)  # by name, the user's own version
    # The fingerprints of the files in `out`, if it has the layout that is written now.
    earlier: dict[str, int] = field(default_factory=dict)
    _folders: set[str] = field(default_factory=set)

    def path(self, name: str) -> Path:
        self._make_folder(name)
        return self.root / name

    def _make_folder(self, name: str) -> None:
        if (folder := name.rpartition("/")[0]) not in self._folders:
            (self.root / folder).mkdir(parents=True, exist_ok=True)
            self._folders.add(folder)

    def write_json(self, name: str, value: object) -> None:
        text = json.dumps(value, indent=2, allow_nan=False)  # ASCII: lerobot reads in any locale
        self.path(name).write_text(text + "\n", encoding="ascii")

    def add_file(self, name: str, source: Path) -> None:
        """A user may edit a file in place, and through a link that would corrupt the cache."""
        if self.hard_links:
            with suppress(OSError):  # another disk, or one that has no links
                os.link(source, self.path(name))
                return
        shutil.copyfile(source, self.path(name))

    def keep(self, name: str, old_name: str) -> None:
        """Carries a file over, at no cost where the disk has links or the file is remote."""
        self.kept[name] = old_name

    def earlier_content(self, name: str) -> bytes:
        """Of a file as the last export wrote it. Empty unless it is on this machine, and intact."""
        path = self.out / name
        is_intact = path.is_file() and fingerprint(path) == self.earlier.get(name)
        return path.read_bytes() if is_intact else b""

    @contextmanager
    def old_file(self, name: str) -> Iterator[Path]:
        """A file of the dataset as it is now, to be read. A remote one is fetched."""
        if not self.remote or (self.out / name).exists():
            yield self.out / name
            return
        fetched = self.root.with_name("fetched") / Path(name).name
        fetched.parent.mkdir(exist_ok=True)
        self.remote.fetch(name, fetched)
        yield fetched
        fetched.unlink()

    def written(self) -> list[str]:
        return [n for n in files_in(self.root) if n not in self.kept and not is_litter(n)]

    def publish(self, old_names: Collection[str]) -> Delta:
        """Puts it in the place of `out`, which has the files `old_names`."""
        for name, content in self.edited.items():  # only now, so the manifest has our fingerprint
            self.path(name).write_bytes(content)
        written = self.written()
        if names := sorted([*written, *self.kept]):
            self.path(FILE_LIST).write_text("".join(f"{name}\n" for name in names), "utf-8")
            written = sorted([*written, FILE_LIST])
        delta = Delta(
            added=[name for name in written if name not in old_names],
            changed=[name for name in written if name in old_names and self._differs(name)],
            moved={name: old for name, old in self.kept.items() if name != old},
            removed=sorted(set(old_names).difference(written, self.kept)),
        )
        self.root.mkdir(exist_ok=True)
        whole, copied = self._carry_over()
        # A linked file was synced when it was written, and its new name is with its folder's.
        folders = {each for name in self._folders for each in Path(name, "_").parents} | {Path()}
        _sync_all(self.root, [*written, *copied, *folders])
        require_replaceable(self.out)
        strangers = set(files_in(self.root)).difference(names)
        for name in filter(is_litter, strangers):  # lerobot would read `._x.parquet`
            (self.root / name).unlink()
        old = self.root.with_name("old")
        if self.out.exists():
            self.out.rename(old)
        for folder in whole:
            (old / folder).rename(self.root / folder)
        self.root.rename(self.out)
        _sync_all(self.out, {"..", *(Path(folder).parent for folder in whole)})
        return delta

    def _carry_over(self) -> tuple[list[str], list[str]]:
        """Links what is kept. Returns the folders that stay whole instead, and any copies."""
        here = set(files_in(self.out)) if self.remote else None
        by_folder: dict[str, dict[str, str]] = defaultdict(dict)
        for name, old_name in self.kept.items():
            if here is None or old_name in here:
                by_folder[name.rpartition("/")[0]][name] = old_name
        whole, copied = [], []
        for folder, kept in sorted(by_folder.items(), reverse=True):  # inner ones first
            if self._stays_whole(folder, kept):
                self._make_folder(folder)  # the one above
                whole.append(folder)
                continue
            for name, old_name in kept.items():
                self._make_folder(name)
                source, path = f"{self.out}/{old_name}", f"{self.root}/{name}"  # a `Path` is slow
                try:
                    os.link(source, path)
                except OSError:
                    shutil.copy2(source, path)
                    copied.append(name)
        return whole, copied

    def _stays_whole(self, folder: str, kept: dict[str, str]) -> bool:
        if (self.root / folder).exists() or list(kept) != list(kept.values()):
            return False
        there = os.listdir(self.out / folder)  # noqa: PTH208
        return kept.keys() == {f"{folder}/{name}" for name in there}

    def _differs(self, name: str) -> bool:
        """Pictures that were written again are too large to compare."""
        old, new = self.out / name, self.root / name
        comparable = old.exists() and old.suffix not in PICTURE_SUFFIXES
        return not comparable or old.read_bytes() != new.read_bytes()


def work_folder(out: Path) -> Path:
    """The hidden folder. It is emptied before and removed after, so it serves for scratch too."""
    out = out.resolve()
    return out.parent / f".{out.name}.umi-export"


@contextmanager
def staged(
    out: Path, hard_links: bool = False, remote: RemoteFiles | None = None
) -> Iterator[Staging]:
    """`out` stays as it is until `publish` is called."""
    out = out.resolve()
    require_replaceable(out)
    work = work_folder(out)
    new, old = work / "new", work / "old"
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(work, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            message = Text("{out}: another export is writing it", out=out)
            raise ConflictError("export_running", message) from None

        @stack.callback
        def clear() -> None:
            _undo_half_swap(new, old, out)  # if that fails, the folder has the only copy
            shutil.rmtree(work, ignore_errors=True)

        _undo_half_swap(new, old, out)
        for leftover in filter(Path.is_dir, work.iterdir()):
            shutil.rmtree(leftover)
        yield Staging(new, out, hard_links, remote)


def files_in(root: Path) -> list[str]:
    return sorted(name for name, entry in _entries(root) if not entry.is_dir())


def size_of(root: Path) -> int:
    return sum(entry.stat().st_size for _, entry in _entries(root) if not entry.is_dir())


def _entries(root: Path) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """All that is under it, by name. A dataset has too many files to make a `Path` of each."""
    folders = [""]
    for folder in folders:
        with suppress(FileNotFoundError, PermissionError), os.scandir(root / folder) as entries:
            for entry in entries:
                yield folder + entry.name, entry
                if entry.is_dir(follow_symlinks=False):
                    folders.append(f"{folder}{entry.name}/")


def _sync_all(root: Path, names: Iterable[str | Path]) -> None:
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        list(threads.map(sync, (root / name for name in names)))


def _undo_half_swap(new: Path, old: Path, out: Path) -> None:
    """An export that was stopped between its two renames gives the earlier dataset back."""
    if new.exists() and old.exists() and not listed_files(out):
        for folder in {name.rpartition("/")[0] for name in listed_files(old)}:
            if (new / folder).exists() and not (old / folder).exists():
                (new / folder).rename(old / folder)
        old.rename(out)  # also over an empty folder that somebody made meanwhile
        sync(out.parent)


def require_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise ConflictError("out_exists", Text("{out}: is a file, not a folder", out=out))
    if out.is_mount() or out == Path.cwd():
        message = Text("{out}: cannot be replaced; name a new folder inside it", out=out)
        raise ConflictError("out_exists", message)
    ours = listed_files(out)
    for name, entry in _entries(out):
        our_folder = bool(ours) and entry.is_dir(follow_symlinks=False)
        if not (name in ours or our_folder or is_litter(name, ours)):
            message = Text("{out}: holds {name}, which no export wrote; name a new or empty folder")
            raise ConflictError("out_exists", message.format(out=out, name=name))
