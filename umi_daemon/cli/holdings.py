"""The tasks and takes of a folder or of a daemon, and how a selection's names find them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from umi_daemon.catalog.models import Episode
from umi_daemon.model.edits import Place
from umi_daemon.model.errors import InvalidInputError, NotFoundError
from umi_daemon.model.selection import Selection
from umi_daemon.model.terminal import printable
from umi_daemon.model.text import listed

MAX_LISTED = 30  # names, in an error


@dataclass(frozen=True)
class KnownTask:
    """Under its present names."""

    project_id: str
    project_name: str
    id: str
    name: str
    instruction: str

    def __str__(self) -> str:
        return f"{self.project_name}/{self.name}"

    def is_called(self, typed: str) -> bool:
        return is_one_of(typed, self.id, self.name, str(self), f"{self.project_id}/{self.name}")

    def is_in(self, typed: str) -> bool:
        return is_one_of(typed, self.project_id, self.project_name)

    def place(self, number: int) -> Place:
        return Place(
            project_id=self.project_id,
            project_name=self.project_name,
            task_id=self.id,
            task_name=self.name,
            number=number,
        )


@dataclass(frozen=True)
class TakeName:
    task: KnownTask
    id: str
    number: int
    file: Path | None  # where it lies or once lay, unless a daemon was asked

    def __str__(self) -> str:
        return f"{self.task}/{self.number}"


@dataclass(frozen=True)
class Take(TakeName):
    episode: Episode

    @classmethod
    def of(cls, task: KnownTask, episode: Episode, file: Path | None = None) -> Self:
        return cls(task, episode.id, episode.number, file, episode)


class Holdings(ABC):
    projects: dict[str, str]  # names by id, with those that have no task
    tasks: list[KnownTask]

    @abstractmethod
    def matching(self, task: KnownTask, selection: Selection) -> list[Take]:
        """By number. The selection names no project and no task."""

    @abstractmethod
    def labels(self) -> tuple[set[str], set[str]]:
        """The tags and the operators in use."""

    def chosen(self, selection: Selection) -> Iterator[Take]:
        for task in self.chosen_tasks(selection):
            yield from self.matching(task, without_names(selection))

    def chosen_tasks(self, selection: Selection, *, apart: bool = False) -> list[KnownTask]:
        """Refuses a name that means nothing here, since the result would quietly lack its takes.

        It refuses a task's name that several projects have, unless they are named or kept `apart`.
        """
        if selection.tag or selection.operator:
            tags, operators = self.labels()
            _require("tag", selection.tag, tags)
            _require("operator", selection.operator, operators)
        _require("project", selection.project, self.projects.values(), self.projects)
        tasks = [
            task
            for task in self.tasks
            if not selection.project or any(map(task.is_in, selection.project))
        ]
        for typed in selection.task:
            if (found := tasks_called(typed, tasks))[1:] and not (apart or selection.project):
                raise _ambiguous(typed, found)
        return [t for t in tasks if not selection.task or any(map(t.is_called, selection.task))]

    def task(self, typed: str, project: Sequence[str] = ()) -> KnownTask:
        found = tasks_called(typed, self.chosen_tasks(Selection(project=list(project))))
        if found[1:]:
            raise _ambiguous(typed, found)
        return found[0]

    def notes_on(self, selection: Selection) -> list[str]:
        """A tag that is to be left out need not be in use yet, but it may be misspelt."""
        tags = self.labels()[0] if selection.without_tag else set()
        unused = [tag for tag in selection.without_tag if tag not in tags]
        return [f"--without-tag: {_unknown('tag', tag, tags)}" for tag in unused]


def without_names(selection: Selection) -> Selection:
    return selection.model_copy(update={"project": [], "task": []})


def is_one_of(typed: str, *names: str) -> bool:
    return typed.strip().casefold() in map(str.casefold, names)


def tasks_called(typed: str, tasks: Sequence[KnownTask]) -> list[KnownTask]:
    if not (found := [task for task in tasks if task.is_called(typed)]):
        raise _unknown("task", typed, map(str, tasks))
    return found


def _require(noun: str, wanted: list[str], names: Iterable[str], ids: Iterable[str] = ()) -> None:
    names = list(names)
    for typed in wanted:
        if not is_one_of(typed, *names, *ids):
            raise _unknown(noun, typed, names)


def _unknown(noun: str, typed: str, names: Iterable[str]) -> NotFoundError:
    known = sorted(set(filter(None, names)))
    there = f"The {noun}s are: {printable_list(known)}" if known else f"There are no {noun}s at all"
    return NotFoundError(f"{noun}_not_found", f"there is no {noun} {typed!r}. {there}")


def _ambiguous(typed: str, tasks: list[KnownTask]) -> InvalidInputError:
    options = printable_list([f"{task} (id {task.id})" for task in tasks])
    message = f"the task {typed!r} could be any of {options}; write PROJECT/TASK, or use its id"
    return InvalidInputError("ambiguous_name", message)


def printable_list(names: Sequence[str]) -> str:
    return printable(listed(names, MAX_LISTED))
