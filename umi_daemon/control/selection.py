"""The task being collected, kept in memory so that gates and status never wait for the disk."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Change, Episode, EpisodeState, Project, Task
from umi_daemon.catalog.project_arm import ProjectArm
from umi_daemon.control.gates import Quota
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import Model
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.slots import CaptureMode

log = logging.getLogger(__name__)

WITHOUT_A_TASK = CaptureSettings(capture_mode=CaptureMode.DUAL_GRIPPER)


class Target(Model):
    project: Project
    task: Task
    last_episode: Episode | None

    def quota(self, redo: bool = False) -> Quota:
        """A redo counts as if the last episode were already gone."""
        task, last = self.task, self.last_episode
        replaced = int(redo and last is not None and last.state is not EpisodeState.DISCARDED)
        if task.share and task.share.met and not replaced:
            return Quota(task.name, task.share.target_episodes, task.share.target_episodes)
        return Quota(task.name, task.episodes - replaced, task.target_episodes)


class Selection:
    def __init__(self, catalog: Catalog, rig: Rig, choices: ChoiceFile) -> None:
        self._catalog = catalog
        self._rig = rig
        self._choices = choices
        self._stale = asyncio.Event()
        self._loading = asyncio.Lock()
        self._listeners: list[Callable[[], None]] = []
        self.target: Target | None = None
        self.arm: ProjectArm | None = None  # of the target's project
        self.revision = 0  # rises with every change to the catalog, so that pages know to reload

    @property
    def settings(self) -> CaptureSettings:
        return self.target.project.settings if self.target else WITHOUT_A_TASK

    def on_refresh(self, listener: Callable[[], None]) -> None:
        self._listeners.append(listener)

    async def run(self) -> None:
        loop = asyncio.get_running_loop()

        def changed(change: Change) -> None:
            loop.call_soon_threadsafe(self._stale.set)

        self._catalog.on_change(changed)
        while True:
            await self._stale.wait()
            self._stale.clear()
            await self.refresh()
            self.revision += 1

    async def choose(self, task_id: str | None) -> None:
        if task_id is not None:
            await asyncio.to_thread(self._catalog.tasks.get, task_id)
        await self._choices.change(task_id=task_id)
        await self.refresh()

    async def refresh(self) -> None:
        async with self._loading:
            try:
                task_id = self._choices.current.task_id
                self.target, self.arm = await asyncio.to_thread(self._load, task_id)
            except ConflictError as error:  # the daemon must outlive its disk, to say what failed
                log.error("The target was not reloaded: %s", error)
            project = (self.target.project.id, self.target.project.name) if self.target else ()
            self._rig.configure(self.settings, *project)
            for listener in self._listeners:
                listener()

    def _load(self, task_id: str | None) -> tuple[Target | None, ProjectArm | None]:
        if task_id is not None:
            with suppress(NotFoundError):  # it was deleted
                task = self._catalog.tasks.get(task_id)
                project = self._catalog.projects.get(task.project_id)
                last = self._catalog.episodes.last(task_id)
                arm = self._catalog.arms.get(project.id) if project.target_arm else None
                return Target(project=project, task=task, last_episode=last), arm
        return None, None
