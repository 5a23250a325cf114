"""A dataset's folder, which appears whole or not at all.

It is built in a hidden folder beside its place, synced, and renamed. It replaces only an empty
folder, or an earlier export that holds nothing but what that export's manifest lists.
"""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from umi_daemon.export.prepare.cache import locked
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import sync

MANIFEST = "meta/umi_export_files.txt"  # one path a line
SYNC_THREADS = 16  # syncs that wait together share one commit of the journal
FILE_BROWSER_LITTER = {".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class Draft:
    """Where a format writes. Names are relative to the dataset."""

    root: Path
    earlier: Path  # the dataset that this one will replace
    hard_links: bool
    mirror: bool  # whether the earlier dataset's pictures are elsewhere

    def path(self, name: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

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

    def keep(self, name: str, earlier_name: str) -> None:
        """Carries a file over, at no cost where the disk has links."""
        source = self.earlier / earlier_name
        if self.mirror and not source.exists():
            return
        try:
            os.link(source, self.path(name))
        except OSError:
            shutil.copy2(source, self.path(name))


def workshop(out: Path) -> Path:
    """The hidden folder. It is emptied before and removed after, so it serves for scratch too."""
    out = out.resolve()
    return out.parent / f".{out.name}.umi-export"


@contextmanager
def drafting(out: Path, hard_links: bool, mirror: bool = False) -> Iterator[Draft]:
    out = out.resolve()
    require_replaceable(out)
    work = workshop(out)
    new, old = work / "new", work / "old"
    with ExitStack() as stack:
        try:
            stack.enter_context(locked(work, fcntl.LOCK_EX | fcntl.LOCK_NB))
        except BlockingIOError:
            raise ConflictError("export_running", f"{out}: another export is writing it") from None
        stack.callback(shutil.rmtree, work, ignore_errors=True)
        stack.callback(_undo_half_swap, new, old, out)
        _undo_half_swap(new, old, out)
        for leftover in work.iterdir():
            shutil.rmtree(leftover)
        yield Draft(new, out, hard_links, mirror)
        _seal(new)
        require_replaceable(out)
        if out.exists():
            out.rename(old)
        new.rename(out)
        sync(out.parent)


def files_in(root: Path) -> list[str]:
    return sorted(
        Path(folder, name).relative_to(root).as_posix()
        for folder, _, names in os.walk(root)
        for name in names
    )


def _undo_half_swap(new: Path, old: Path, out: Path) -> None:
    """An export that was stopped between its two renames gives the earlier dataset back."""
    if new.exists() and old.exists() and not out.exists():
        old.rename(out)


def _seal(root: Path) -> None:
    (root / MANIFEST).parent.mkdir(parents=True, exist_ok=True)
    (root / MANIFEST).write_text("".join(f"{name}\n" for name in files_in(root)), encoding="utf-8")
    with ThreadPoolExecutor(SYNC_THREADS) as threads:
        list(threads.map(sync, (*root.rglob("*"), root)))


def require_replaceable(out: Path) -> None:
    if not out.exists():
        return
    if not out.is_dir():
        raise ConflictError("out_exists", f"{out}: is a file, not a folder")
    if out.is_mount() or out == Path.cwd():
        raise ConflictError("out_exists", f"{out}: cannot be replaced; name a new folder inside it")
    ours: set[str] = set()
    if (out / MANIFEST).is_file():
        ours = {MANIFEST, *(out / MANIFEST).read_text("utf-8", "replace").splitlines()}
    for path in out.rglob("*"):
        name = path.relative_to(out).as_posix()
        our_folder = bool(ours) and path.is_dir() and not path.is_symlink()
        if not (name in ours or our_folder or path.name in FILE_BROWSER_LITTER):
            problem = f"holds {name}, which no export wrote; name a new or empty folder"
            raise ConflictError("out_exists", f"{out}: {problem}")
