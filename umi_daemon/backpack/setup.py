"""How far the setup wizard has come, and its test takes.

A test take is recorded in a project of its own and fails its review, so no export has it unasked.
Its task admits one take at a time, so a wizard that is left open cannot swallow a day's work.
"""

import asyncio
import logging
from contextlib import suppress
from enum import StrEnum

from pydantic import ConfigDict

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode, EpisodeChange, NewProject, NewTask, Task, TaskChange
from umi_daemon.control.controller import Controller
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.model.base import Model
from umi_daemon.model.config import Config
from umi_daemon.model.episode import Review, Verdict
from umi_daemon.model.errors import InvalidInputError, NotFoundError, UmiError
from umi_daemon.model.files import read_json, write_json
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.text import Text

TEST_PROJECT = Text("Test takes")
TEST_TASK = "test-take"
TEST_INSTRUCTION = Text("Move both grippers for five seconds, and open and close them.")
TEST_NOTE = Text("A test take, which exports leave out.")

log = logging.getLogger(__name__)


class SetupStep(StrEnum):
    LANGUAGE = "language"
    NAME = "name"
    DISK = "disk"
    DEVICES = "devices"
    CALIBRATION = "calibration"
    TASK = "task"
    TEST_TAKE = "test_take"
    NETWORK = "network"


class SetupProgress(Model):
    model_config = ConfigDict(extra="ignore")  # a newer version may add to its file

    step: SetupStep | None = None  # None while the wizard is closed
    test_task_id: str | None = None
    real_task_id: str | None = None  # which is selected again after the test


class Setup:
    def __init__(
        self,
        config: Config,
        catalog: Catalog,
        selection: Selection,
        controller: Controller,
        choices: ChoiceFile,
    ) -> None:
        self._catalog, self._selection, self._controller = catalog, selection, controller
        self._choices = choices
        self._file = config.state_folder / "setup.json"
        self._changing = asyncio.Lock()
        self._test_saved = asyncio.Event()
        self.progress = SetupProgress()
        if self._file.exists():
            with suppress(InvalidInputError):  # no reason to stop a backpack from recording
                self.progress = read_json(self._file, SetupProgress)
        elif config.state_dir and not catalog.projects.ids():  # as only the package sets it
            self.progress = SetupProgress(step=SetupStep.LANGUAGE)
        elif config.state_dir:  # or a new data disk would make it look new
            with suppress(OSError):
                write_json(self._file, self.progress)
        controller.on_saved(self._note_saved)

    async def run(self) -> None:
        while True:
            try:
                await asyncio.to_thread(self._fail_test_takes)  # first, any that a power cut left
            except (UmiError, OSError) as error:
                log.warning("A test take was not marked as failed: %s", error)
            await self._test_saved.wait()
            self._test_saved.clear()

    async def current(self) -> SetupProgress:
        """A backpack on which a script has made a project since it started is not new either."""
        if self.progress.step is not None and await asyncio.to_thread(self._was_set_up_otherwise):
            await self.go_to(None)
        return self.progress

    async def go_to(self, step: SetupStep | None) -> SetupProgress:
        async with self._changing:
            if step is SetupStep.TEST_TAKE:
                await self._begin_test()
            elif self._is_testing:
                await self._end_test()
            await self._store(step=step)
            return self.progress

    async def _begin_test(self) -> None:
        async with self._controller.between_takes():
            if target := self._selection.target:
                task = await asyncio.to_thread(self._test_task, target.project.settings)
                real_id = self.progress.real_task_id if self._is_testing else target.task.id
                await self._store(test_task_id=task.id, real_task_id=real_id)
                await self._selection.choose(task.id)

    async def _end_test(self) -> None:
        async with self._controller.between_takes():
            try:
                await self._selection.choose(self.progress.real_task_id)
            except NotFoundError:
                await self._selection.choose(None)

    @property
    def _is_testing(self) -> bool:
        target = self._selection.target
        return target is not None and target.task.id == self.progress.test_task_id

    def _was_set_up_otherwise(self) -> bool:
        return not self._file.exists() and bool(self._catalog.projects.ids())

    async def _store(self, **changes: object) -> None:
        changed = self.progress.model_copy(update=changes)
        await asyncio.to_thread(write_json, self._file, changed)
        self.progress = changed

    def _test_task(self, settings: CaptureSettings) -> Task:
        """With room for one more take, in these settings."""
        projects, tasks = self._catalog.projects, self._catalog.tasks
        with suppress(NotFoundError):
            task = tasks.get(self.progress.test_task_id or "")
            if projects.get(task.project_id).settings == settings:
                return tasks.change(task.id, TaskChange(target_episodes=task.episodes + 1))
        language = self._choices.current.language
        fields = dict(settings) | {"name": TEST_PROJECT.within(language)}
        project = projects.create(NewProject.model_validate(fields))
        instruction = TEST_INSTRUCTION.within(language)
        new = NewTask(name=TEST_TASK, instruction=instruction, target_episodes=1)
        return tasks.create(project.id, new)

    def _note_saved(self, episode: Episode) -> None:
        if episode.task_id == self.progress.test_task_id:
            self._test_saved.set()

    def _fail_test_takes(self) -> None:
        review = Review(verdict=Verdict.FAIL, note=TEST_NOTE.within(self._choices.current.language))
        with suppress(NotFoundError):
            if task_id := self.progress.test_task_id:
                last = self._catalog.episodes.last(task_id)
                if last and last.review is None:
                    self._catalog.episodes.change(last.id, EpisodeChange(review=review))
