"""Takes as people name them on the command line: by task and number, by id, or by file."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from umi_daemon.cli.flags import invalid_option
from umi_daemon.cli.holdings import Holdings, TakeName, printable_list
from umi_daemon.cli.paths import typed_path
from umi_daemon.export.s3 import located
from umi_daemon.model.episode import sidecar_path
from umi_daemon.model.errors import InvalidInputError, NotFoundError

NUMBERED = re.compile(r"(.+)/([0-9]{1,6}(?:-[0-9]{1,6})?(?:,[0-9]{1,6}(?:-[0-9]{1,6})?)*)")
ID = re.compile(r"[0-9a-f][0-9a-f-]{7,35}")  # or its start, as `umi list` shows it

T = TypeVar("T", bound=TakeName)


@dataclass
class Named:
    """The words of a command line, by kind. A folder only says where to look."""

    folders: list[Path] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    numbered: list[tuple[str, range]] = field(default_factory=list)  # with the task as typed
    ids: list[str] = field(default_factory=list)

    @property
    def names_takes(self) -> bool:
        return bool(self.files or self.numbered or self.ids)

    @property
    def sources(self) -> list[Path]:
        """An archived or deleted take is found through its folder, since its file is gone."""
        return [*self.folders, *(file if file.exists() else file.parent for file in self.files)]

    def tasks_in(self, holdings: Holdings, project: Sequence[str]) -> dict[str, str]:
        """The id of each task that is named."""
        return {typed: holdings.task(typed, project).id for typed, _ in self.numbered}

    def among(self, takes: Sequence[T], task_ids: dict[str, str], absent: str) -> list[T]:
        """Each word must find a take. `absent` says what it means if one does not."""
        found: list[T] = []
        for file in self.files:
            same = [take for take in takes if take.file and _is_same(take.file, file)]
            found += _one(same, str(file), absent)
        for typed, numbers in self.numbered:
            same = [t for t in takes if t.task.id == task_ids[typed] and t.number in numbers]
            if numbers[1:] and same:  # some numbers of a range may have been deleted
                found += same
            else:
                last = f"-{numbers[-1]}" * bool(numbers[1:])
                found += _one(same, f"{typed}/{numbers[0]}{last}", absent)
        for start in self.ids:
            found += _one([take for take in takes if take.id.startswith(start)], start, absent)
        return list({take.id: take for take in found}.values())


def read_words(words: Sequence[str]) -> Named:
    named = Named()
    for word in words:
        if not word.strip():  # a shell's variable that was never set
            raise invalid_option("one of the takes is named by an empty word")
        path = typed_path(word)
        if located(path) is not path:
            raise invalid_option(f"{word}: files on S3 cannot be edited; copy them here first")
        if path.is_dir():
            named.folders.append(path)
        elif file := _episode_file(path):
            named.files.append(file)
        elif found := NUMBERED.fullmatch(word.strip()):
            named.numbered += [(found[1], _range(part)) for part in found[2].split(",")]
        elif ID.fullmatch(start := word.strip().lower()):
            named.ids.append(start)
        else:
            raise NotFoundError(
                "not_found",
                f"{word}: no such file or folder. Name a take as TASK/NUMBER, by its id or by its "
                "file, or a whole task with --task",
            )
    return named


def _episode_file(path: Path) -> Path | None:
    """A sidecar stands for its take."""
    if path.suffix.lower() == ".json" and path.exists():
        return path.with_suffix(".mcap")
    was_here = path.suffix == ".mcap" and (
        sidecar_path(path).exists() or path.with_name("task.json").exists()
    )
    return path if was_here or path.exists() else None


def _range(typed: str) -> range:
    first, _, last = typed.partition("-")
    if not (numbers := range(int(first), int(last or first) + 1)):
        raise invalid_option(f"{typed}: give the lower number first")
    return numbers


def _is_same(one: Path, other: Path) -> bool:
    return one.name == other.name and one.parent.resolve() == other.parent.resolve()


def _one(same: list[T], typed: str, absent: str) -> list[T]:
    if not same:
        raise NotFoundError("episode_not_found", f"{typed}: {absent}")
    if len({take.id for take in same}) > 1:
        options = printable_list([f"{take} (id {take.id})" for take in same])
        raise InvalidInputError("ambiguous_name", f"{typed} could be any of {options}; use an id")
    return same[:1]
