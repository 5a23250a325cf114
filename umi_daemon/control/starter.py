"""Looks at the rig as the gates see it, and turns a start that passes them into a take."""

import asyncio
import time
from pathlib import Path

from umi_daemon.catalog.catalog import Catalog
from umi_daemon.control.gates import Snapshot, first_refusal
from umi_daemon.control.messages import DISCARDS
from umi_daemon.control.preferences import ChoiceFile
from umi_daemon.control.selection import Selection
from umi_daemon.control.start_pose import RecentPoses
from umi_daemon.control.take import StartOptions, Take, new_header
from umi_daemon.devices.host import Host
from umi_daemon.devices.rig import Rig
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.config import Config
from umi_daemon.model.episode import DiscardReason
from umi_daemon.model.errors import UmiError, WordedError

RETRY_S = 0.02


class RefusedError(WordedError):
    """A start that did not pass the gates."""


class Starter:
    def __init__(
        self,
        config: Config,
        rig: Rig,
        host: Host,
        catalog: Catalog,
        selection: Selection,
        choices: ChoiceFile,
    ) -> None:
        self._config = config
        self._rig = rig
        self._host = host
        self._catalog = catalog
        self._selection = selection
        self._choices = choices
        self.recent = RecentPoses()
        rig.subscribe(self.recent.add)

    def snapshot(self, now_ns: int, redo: bool = False) -> Snapshot:
        target = self._selection.target
        return Snapshot(
            disk_used_percent=self._host.disk.used_percent,
            disk_limit_percent=self._config.disk.limit_percent,
            quota=target.quota(redo) if target else None,
            settings=self._selection.settings,
            rig=self._rig.status(now_ns),
            recent_poses=self.recent.of,
            tcp_offsets=self._rig.calibration.tcp_offsets,
        )

    async def begin(self, options: StartOptions, redo: bool) -> Take:
        """Raises `RefusedError` for the first gate that fails."""
        target = self._selection.target
        try:
            place = await asyncio.to_thread(self._look_at_disk, target.task.id if target else None)
        except (UmiError, OSError) as error:
            raise RefusedError("disk", DISCARDS[DiscardReason.DISK_FAILED]) from error
        passed = await self._pass_gates(redo)
        assert target and place  # the task gate has passed
        number, path = place
        rig = self._rig.record(passed.rig, passed.settings)
        operator = self._choices.current.operator
        header = new_header(target, number, rig, self._config.device_id, operator, options.trial)
        head = passed.rig.headset.head
        return Take(path, header, head.levelled() if head else None, options.lease_s)

    def _look_at_disk(self, task_id: str | None) -> tuple[int, Path] | None:
        self._host.measure_disk()
        self._rig.calibration.reload()
        return self._catalog.episodes.next_file(task_id) if task_id else None

    async def _pass_gates(self, redo: bool) -> Snapshot:
        asked_ns = time.monotonic_ns()
        while True:
            now_ns = time.monotonic_ns()
            snapshot = self.snapshot(now_ns, redo)
            refusal = first_refusal(snapshot)
            if refusal is None:
                return snapshot
            gate, text = refusal
            if now_ns - asked_ns >= gate.patience_s * SECOND_NS:
                raise RefusedError(gate.id, text)
            await asyncio.sleep(RETRY_S)
