"""Looks at the rig as the gates see it, and turns a start that passes them into a take."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode
from umi_daemon.control.gates import Snapshot, first_refusal
from umi_daemon.control.messages import Refusal
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.start_pose import RecentPoses
from umi_daemon.control.take import SOFTWARE_VERSION, StartOptions, Take
from umi_daemon.devices.rig import Rig
from umi_daemon.jobs.room import Room
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.samples import PoseSample
from umi_daemon.model.text import Advice
from umi_daemon.recording.repair import current_boot_id

RETRY_S = 0.02


class StartRefusedError(ConflictError):
    """A start that did not pass the gates."""

    def __init__(self, code: str, advice: Advice) -> None:
        super().__init__(code, advice.message)
        self.spoken = advice.spoken


@dataclass
class Starter:
    config: Config
    rig: Rig
    room: Room
    catalog: Catalog
    selection: Selection
    choices: ChoiceFile
    clock: Clock
    disk_trouble: Advice | None = None  # the data disk is missing, or is being changed

    def __post_init__(self) -> None:
        self.preconditions: list[Callable[[], None]] = []  # each may raise `StartRefusedError`
        self.recent = RecentPoses()
        self.rig.subscribe(self.recent.add, PoseSample, patient=True)

    def snapshot(self, now_ns: int, replaced: Episode | None = None) -> Snapshot:
        """For a redo, it is as if the episode to be replaced were gone."""
        target, disk = self.selection.target, self.room.disk
        replaced_bytes = replaced.size_bytes if replaced and replaced.local else 0
        return Snapshot(
            disk_used_percent=disk.kept_percent(replaced_bytes),
            disk_limit_percent=disk.gate_percent(self.config.disk.limit_percent),
            quota=target.quota(redo=replaced is not None) if target else None,
            settings=self.selection.settings,
            rig=self.rig.status(now_ns),
            recent_poses=self.recent.of,
            tcp_offsets=self.rig.calibration.tcp_offsets,
            disk_trouble=self.disk_trouble,
            bridged_take=self.rig.bridges.feed_a_take,
        )

    async def begin(self, options: StartOptions, replaced: Episode | None) -> Take:
        """Raises `StartRefusedError` for the first gate that fails."""
        for require in self.preconditions:
            require()
        target = self.selection.target
        try:
            place = await asyncio.to_thread(self._look_at_disk, target.task.id if target else None)
        except (UmiError, OSError) as error:
            advice = self.disk_trouble or Refusal.DISK_FAILED.value
            raise StartRefusedError("disk", advice) from error
        passed = await self._pass_gates(replaced)
        assert target and place  # the task gate has passed
        number, path = place
        header = EpisodeHeader(
            id=str(uuid4()),
            number=number,
            started_wall_ns=self.clock.wall_ns(),
            started_monotonic_ns=self.clock.now_ns(),
            boot_id=current_boot_id(),
            device_id=self.config.device_id,
            software_version=SOFTWARE_VERSION,
            operator=self.choices.current.operator,
            project_id=target.project.id,
            project_name=target.project.name,
            settings=target.project.settings,
            task_id=target.task.id,
            task_name=target.task.name,
            instruction=target.task.instruction,
            trial=options.trial,
            replaces=replaced.id if replaced else None,
            rig=self.rig.record(passed.rig, passed.settings),
        )
        head = passed.rig.headset.head
        anchor, longest_s = head.levelled() if head else None, 60 * target.project.max_take_minutes
        return Take(path, header, anchor, options.lease_s, longest_s, replaced, self.clock)

    def _look_at_disk(self, task_id: str | None) -> tuple[int, Path] | None:
        self.room.look()
        self.rig.calibration.reload()
        return self.catalog.episodes.next_file(task_id) if task_id else None

    async def _pass_gates(self, replaced: Episode | None) -> Snapshot:
        asked_ns = self.clock.now_ns()
        while True:
            now_ns = self.clock.now_ns()
            snapshot = self.snapshot(now_ns, replaced)
            refusal = first_refusal(snapshot)
            if refusal is None:
                return snapshot
            gate, advice = refusal
            if now_ns - asked_ns >= gate.patience_s * SECOND_NS:
                raise StartRefusedError(gate.id, advice)
            await asyncio.sleep(RETRY_S)
