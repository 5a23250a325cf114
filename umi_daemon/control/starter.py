"""Looks at the rig as the gates see it, and turns a start that passes them into a take."""

import asyncio
from pathlib import Path
from typing import Protocol

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.catalog.models import Episode
from umi_daemon.control.gates import Snapshot, first_refusal
from umi_daemon.control.messages import DISCARDS
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.start_pose import RecentPoses
from umi_daemon.control.take import StartOptions, Take, new_header
from umi_daemon.devices.disk import Disk
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.episode import DiscardReason
from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.text import Text

RETRY_S = 0.02


class StartRefusedError(ConflictError):
    """A start that did not pass the gates."""

    message: Text


class DiskRoom(Protocol):
    disk: Disk

    def look(self) -> None:
        """Measures the disk, after freeing what gives way to a take. It blocks."""


class Starter:
    def __init__(
        self,
        config: Config,
        rig: Rig,
        room: DiskRoom,
        catalog: Catalog,
        selection: Selection,
        choices: ChoiceFile,
        clock: Clock,
    ) -> None:
        self._clock = clock
        self._config = config
        self._rig = rig
        self._room = room
        self._catalog = catalog
        self._selection = selection
        self._choices = choices
        self.recent = RecentPoses()
        rig.subscribe(self.recent.add)

    @property
    def disk(self) -> Disk:
        return self._room.disk

    def snapshot(self, now_ns: int, replaced: Episode | None = None) -> Snapshot:
        """For a redo, it is as if the episode to be replaced were gone."""
        target, disk = self._selection.target, self.disk
        replaced_bytes = replaced.size_bytes if replaced and replaced.local else 0
        return Snapshot(
            disk_used_percent=disk.kept_percent(replaced_bytes),
            disk_limit_percent=disk.gate_percent(self._config.disk.limit_percent),
            quota=target.quota(redo=replaced is not None) if target else None,
            settings=self._selection.settings,
            rig=self._rig.status(now_ns),
            recent_poses=self.recent.of,
            tcp_offsets=self._rig.calibration.tcp_offsets,
        )

    async def begin(self, options: StartOptions, replaced: Episode | None) -> Take:
        """Raises `StartRefusedError` for the first gate that fails."""
        target = self._selection.target
        try:
            place = await asyncio.to_thread(self._look_at_disk, target.task.id if target else None)
        except (UmiError, OSError) as error:
            raise StartRefusedError("disk", DISCARDS[DiscardReason.DISK_FAILED]) from error
        passed = await self._pass_gates(replaced)
        assert target and place  # the task gate has passed
        number, path = place
        rig = self._rig.record(passed.rig, passed.settings)
        device_id, operator = self._config.device_id, self._choices.current.operator
        header = new_header(
            target, number, rig, device_id, operator, options.trial, replaced, self._clock
        )
        head = passed.rig.headset.head
        anchor, longest_s = head.levelled() if head else None, 60 * target.project.max_take_minutes
        return Take(path, header, anchor, options.lease_s, longest_s, replaced, self._clock)

    def _look_at_disk(self, task_id: str | None) -> tuple[int, Path] | None:
        self._room.look()
        self._rig.calibration.reload()
        return self._catalog.episodes.next_file(task_id) if task_id else None

    async def _pass_gates(self, replaced: Episode | None) -> Snapshot:
        asked_ns = self._clock.now_ns()
        while True:
            now_ns = self._clock.now_ns()
            snapshot = self.snapshot(now_ns, replaced)
            refusal = first_refusal(snapshot)
            if refusal is None:
                return snapshot
            gate, text = refusal
            if now_ns - asked_ns >= gate.patience_s * SECOND_NS:
                raise StartRefusedError(gate.id, text)
            await asyncio.sleep(RETRY_S)
