"""The daemon's running parts, and the commands that need more than one of them.

Whatever could pull a task or an episode from under a take is refused during one, and a start waits
for it. A command that deletes logs its `asker` first, so that the log has refused ones too.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import TypeVar, TypeVarTuple

from umi_daemon.backpack.arm_models import ArmVerdict
from umi_daemon.backpack.curation import Curator
from umi_daemon.backpack.rig_pairing import RigPairing
from umi_daemon.backpack.setup import Setup
from umi_daemon.backpack.software import Software
from umi_daemon.backpack.target_arms import TargetArms
from umi_daemon.backpack.verdicts import Verdicts
from umi_daemon.calibrate.procedures import Procedures
from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import (
    NewProject,
    Project,
    ProjectChange,
    Task,
    TaskChange,
    TrashItem,
)
from umi_daemon.control.arm_watch import ArmWatch
from umi_daemon.control.controller import Controller
from umi_daemon.control.feedback import Feedback
from umi_daemon.control.machine import State
from umi_daemon.control.messages import Prompt, Tone
from umi_daemon.control.monitor import Monitor
from umi_daemon.control.notices import Notice
from umi_daemon.control.preferences import ChoiceFile, Preferences
from umi_daemon.control.selection import Selection, Target
from umi_daemon.control.starter import Starter
from umi_daemon.devices.rig import Rig
from umi_daemon.devices.robot import VECTORS_AT_A_TIME, Vector
from umi_daemon.devices.speaker import PlayResult, Speaker
from umi_daemon.doctor.encoder_checks import log_encoder
from umi_daemon.jobs.jobs import NICENESS, Jobs
from umi_daemon.jobs.suitability import require_suited
from umi_daemon.model.base import batches
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.settings import CameraSource
from umi_daemon.model.text import Text
from umi_daemon.processes.pool import NewPool
from umi_daemon.system.health import Host
from umi_daemon.system.network.network import Network

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")

log = logging.getLogger(__name__)


class Backpack:
    def __init__(self, config: Config, catalog: Catalog, clock: Clock, new_pool: NewPool) -> None:
        self.config, self.catalog, self.clock = config, catalog, clock
        self.rig = rig = Rig(config, clock)
        self.host = Host(clock)
        self.speaker = Speaker(config.voice, config.state_folder / "voice")
        self.choices = choices = ChoiceFile(config.state_folder / "preferences.json")
        self.selection = selection = Selection(catalog, rig, choices)
        self.jobs = Jobs(config, catalog, clock, new_pool)
        self.starter = Starter(config, rig, self.jobs.room, catalog, selection, choices, clock)
        self.feedback = Feedback(rig.grippers, self.speaker, choices)
        self.controller = Controller(rig, catalog, selection, self.starter, self.feedback, clock)
        self.network = Network(config, clock, lambda: not self.controller.state.between_takes)
        self.curator = Curator(catalog, self.controller, self.jobs.runner)
        self.arms = TargetArms(catalog, selection, self.jobs.judging, self.jobs.pool)
        self.verdicts = Verdicts(
            catalog,
            selection,
            self.controller,
            self.feedback,
            self.jobs.judging,
            new_pool(NICENESS),
        )
        self.arm_watch = ArmWatch(self.controller, rig, selection, self.feedback)
        self.monitor = Monitor(self.controller, rig, selection, self.jobs.room, self.feedback)
        self.calibration = Procedures(rig, new_pool(NICENESS), self.controller.between_takes)
        self.rig_pairing = RigPairing(
            config.http, self.controller, rig.grippers, self.speaker, choices, self.network, clock
        )
        self.setup = Setup(config, catalog, selection, self.controller, choices)
        self.warning_sources: list[Callable[[], list[Notice]]] = []  # such as the fleet agent
        self.software = Software(config.state_folder, self.controller, self.feedback, clock)
        self.starter.preconditions.append(self.software.hold_for_take)
        self.warning_sources.append(self.software.warnings)
        self.controller.on_state(self._pause_during_takes)

    @property
    def arm_verdict(self) -> ArmVerdict | None:
        return self.verdicts.current

    async def run(self) -> None:
        recording = (self.controller, self.monitor, self.selection, self.rig, self.verdicts)
        working = (self.host, self.speaker, self.jobs, self.calibration)
        upkeep = (self.rig_pairing, self.setup, self.software, self.network)
        async with asyncio.TaskGroup() as tasks:
            for part in (*recording, *working, *upkeep):
                tasks.create_task(part.run())
            tasks.create_task(log_encoder(self.jobs.pool, self.config.export.encoder))

    async def choose_target(self, task_id: str | None) -> Target | None:
        async with self.controller.between_takes():
            await self.selection.choose(task_id)
        return self.selection.target

    async def create_project(self, new: NewProject) -> Project:
        if trouble := self.starter.disk_trouble:  # it would vanish when the disk comes
            raise ConflictError("disk", trouble.message)
        require_suited(new.trainer, new.capture_mode)
        return await asyncio.to_thread(self.catalog.projects.create, new)

    async def change_project(self, project_id: str, change: ProjectChange) -> Project:
        before = await asyncio.to_thread(self.catalog.projects.get, project_id)
        require_suited(change.trainer, before.capture_mode)
        project = await asyncio.to_thread(self.catalog.projects.change, project_id, change)
        if project.trainer and project.trainer != before.trainer:
            self.jobs.prepare_for_trainer(project_id)
        await self.selection.refresh()
        return project

    async def change_task(self, task_id: str, change: TaskChange) -> Task:
        task = await asyncio.to_thread(self.catalog.tasks.change, task_id, change)
        await self.selection.refresh()
        return task

    async def set_camera_source(self, project_id: str, slot: str, source: CameraSource) -> Project:
        change = self.catalog.projects.set_camera_source
        return await self._between_takes(change, project_id, slot, source)

    async def delete_project(self, project_id: str, name: str, asker: str) -> TrashItem | None:
        log.info("%s asks to delete project %r", asker, project_id)
        return await self._between_takes(self.catalog.projects.delete, project_id, name)

    async def delete_task(self, task_id: str, name: str, asker: str) -> TrashItem | None:
        log.info("%s asks to delete task %r", asker, task_id)
        return await self._between_takes(self.catalog.tasks.delete, task_id, name)

    async def delete_episode(self, episode_id: str, asker: str) -> TrashItem | None:
        log.info("%s asks to delete episode %r", asker, episode_id)
        return await self._between_takes(self.catalog.episodes.delete, episode_id)

    async def restore_from_trash(self, item_id: str) -> TrashItem:
        return await self._between_takes(self.catalog.trash.restore, item_id)

    async def erase_from_trash(self, item_id: str, asker: str) -> None:
        log.info("%s asks to erase %r from the trash", asker, item_id)
        await self._between_takes(self.catalog.trash.erase, item_id)

    async def change_preferences(self, change: Preferences) -> Preferences:
        await self.choices.change(**change.model_dump(exclude_unset=True))
        self.feedback.warm_voice()
        return self.choices.preferences

    async def play_prompt(self, name: str) -> PlayResult:
        language, volume = self.choices.current.language, self.choices.current.volume
        if tone := Tone.__members__.get(name.upper()):
            play = self.speaker.alert if tone is Tone.ALERT else self.speaker.tone
            return await asyncio.shield(play(volume))
        if (prompt := Prompt.__members__.get(name.upper())) is None:
            raise NotFoundError("no_such_prompt", Text("There is no such prompt."))
        return await self.speaker.preview(prompt.value.within(language), language, volume)

    async def receive_vectors(self, vectors: Sequence[Vector], arrival_ns: int) -> None:
        refusal = None
        for index, some in enumerate(batches(vectors, VECTORS_AT_A_TIME)):
            if index:
                await asyncio.sleep(0)  # for the cameras
            refusal = self.rig.robot.receive(some, arrival_ns) or refusal
        if refusal:
            raise refusal

    def _pause_during_takes(self, state: State) -> None:
        self.jobs.set_recording(not state.between_takes)
        self.calibration.set_recording(not state.between_takes)

    async def _between_takes(self, change: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        async with self.controller.between_takes():
            return await asyncio.to_thread(change, *arguments)
