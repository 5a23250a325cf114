"""The choice of the data disk, and the watch over it.

One run of the daemon has one data folder. When the disk is changed, goes or comes, the disk gate
closes at once, and the daemon starts again with what there is.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from enum import StrEnum
from pathlib import Path

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.restart import Restart, RestartState
from umi_daemon.backpack.settings import FIXED
from umi_daemon.control.notices import Notice
from umi_daemon.devices.calibration_store import holds_calibration
from umi_daemon.devices.disk import Disk as Usage
from umi_daemon.model.errors import ConflictError, NotFoundError
from umi_daemon.model.layers import ChosenDisk, Layers, is_mounted, load_layers, store_disk
from umi_daemon.model.text import Advice, Text, Translated
from umi_daemon.system.disks.listing import Disk, Obstacle
from umi_daemon.system.disks.orders import OBSTACLES, Disks, refusal

SYSTEM = "system"  # the id of the disk that holds the state folder
LOOK_EVERY_S = 2
RETRY_S = 30  # of a disk that is there, but could not be mounted
LINGER_S = 10  # after the disk has gone, so that the operator hears what became of the take

MISSING = Advice(
    Text("The data disk “{name}” is not connected."),
    Text("Plug it in, or choose another under System, Data disk."),
    Text("The data disk is missing. Plug it in."),
)
UNUSABLE = Advice(
    Text("The data disk “{name}” cannot be used. {reason}"),
    Text("Plug it in again, or choose another under System, Data disk."),
    Text("The data disk cannot be used. Look at the console."),
)
UNKNOWN = Advice(
    Text("The backpack has lost its note of which disk to record on."),
    Text("Choose it again under System, Data disk."),
    Text("No data disk is chosen. Look at the console."),
)
CHANGING = Advice(
    Text("The backpack is about to open its data disk."),
    Text("Wait a moment."),
    Text("The data disk is not ready. Wait a moment."),
)
LEAVES_TAKES = Text(
    "The projects and takes on the present data disk stay there, and are not listed until you "
    "choose it again. Confirm that to go on."
)
CALIBRATION_LEFT = Text(
    "The calibration in {left} is not used, and this backpack has none. Before you record, "
    "calibrate under System, Calibration, or move that folder's files to {own}."
)
HAS_JOBS = Text("An export or an upload is using the data disk. Wait for it, or cancel it.")
NEEDS_FORMAT = Text("This disk must be formatted before it can hold recordings.")
IS_DATA_DISK = Text("This is the data disk. Choose another before you eject it.")
BUSY = Text("The backpack is working on a disk already. Wait until that is done.")

log = logging.getLogger(__name__)


class DiskUse(StrEnum):
    READY = "ready"
    NEEDS_FORMAT = "needs_format"
    REFUSED = "refused"


class ShownDisk(Translated):
    id: str
    name: str
    size_bytes: int
    formats: list[str]
    use: DiskUse
    problem: str | None = None  # why it is refused
    chosen: bool = False
    free_bytes: int | None = None  # these two are known once it is open
    takes: int | None = None


class DisksState(Translated):
    items: list[ShownDisk]
    fixed_by: str | None  # the file that sets `data_dir`
    folder: str | None  # the data folder, unless its disk is lacking
    problem: str | None
    restart: RestartState


async def mount_if_connected(chosen: ChosenDisk, disks: Disks) -> None:
    if any(each.uuid == chosen.uuid for disk in await disks.list() for each in disk.volumes):
        await disks.mount(chosen.uuid)


class DataDisk:
    def __init__(self, backpack: Backpack, layers: Layers, restart: Restart, disks: Disks) -> None:
        self._backpack, self._layers, self._restart, self._disks = backpack, layers, restart, disks
        self._working = asyncio.Lock()
        restart.holds.append(self._working.locked)
        if layers.lacks_disk:
            self._complain(layers.disk_fault)
        # As in a folder of the first release. It may be another rig's, so it is not taken over.
        left, own = layers.config.data_dir / "calibration", layers.config.calibration_folder
        if left.resolve() != own.resolve() and holds_calibration(left):
            message = CALIBRATION_LEFT.format(left=left, own=own)
            notice = Notice(code="calibration_left", message=message)
            store = backpack.rig.calibration
            backpack.warning_sources.append(lambda: [notice] if store.is_blank else [])

    async def run(self) -> None:
        if not (chosen := self._layers.disk):
            return
        if self._layers.lacks_disk and not self._layers.disk_fault:
            await self._until_mounted(chosen)
            self._start_again("the data disk has come")
            return
        while await asyncio.to_thread(is_mounted, chosen):
            await asyncio.sleep(LOOK_EVERY_S)
        self._complain()
        await asyncio.sleep(LINGER_S)
        self._restart.ask("the data disk has gone", urgent=True)

    async def state(self) -> DisksState:
        layers, trouble = self._layers, self._backpack.starter.disk_trouble
        is_fixed = layers.fixes("data_dir")
        disks = [] if is_fixed else await self._disks.list()
        return DisksState(
            items=await asyncio.to_thread(self._shown, disks),
            fixed_by=str(layers.path) if is_fixed else None,
            folder=None if trouble else str(layers.config.data_dir),
            problem=trouble.message if trouble else None,
            restart=self._restart.state,
        )

    async def open(self, disk_id: str) -> None:
        async with self._work():
            await self._mounted(await self._find(disk_id))

    async def eject(self, disk_id: str) -> None:
        async with self._work():
            disk = await self._find(disk_id)
            if self._is_chosen(disk):
                raise ConflictError("disk_in_use", IS_DATA_DISK)
            if disk.volume:
                await self._disks.eject(disk.volume.uuid)

    async def format(self, disk_id: str, asker: str) -> None:
        async with self._work():
            disk = await self._find(disk_id)
            log.info("%s asks to format %s (%s)", asker, disk.path, _name(disk))
            await self._disks.format(disk)

    async def choose(self, disk_id: str, leave_takes: bool, asker: str) -> None:
        async with self._work():
            disk = None if disk_id == SYSTEM else await self._find(disk_id)
            is_same = self._is_chosen(disk)
            if is_same and not self._backpack.starter.disk_trouble:
                return
            chosen = await self._mounted(disk) if disk else None
            async with self._backpack.controller.between_takes():
                if not (is_same or leave_takes) and await asyncio.to_thread(self._may_hold_takes):
                    raise ConflictError("leaves_takes", LEAVES_TAKES)
                if self._restart.has_jobs:
                    raise ConflictError("busy", HAS_JOBS)
                await asyncio.to_thread(load_layers, self._layers.path)  # or it could not start
                await asyncio.to_thread(store_disk, self._layers.config.state_folder, chosen)
                self._start_again(f"{asker} has chosen {chosen.folder if chosen else SYSTEM}")

    @asynccontextmanager
    async def _work(self) -> AsyncIterator[None]:
        if self._layers.fixes("data_dir"):
            message = FIXED.format(file=self._layers.path, key="data_dir")
            raise ConflictError("setting_fixed", message)
        if self._working.locked() or self._backpack.starter.disk_trouble is CHANGING:
            raise ConflictError("busy", BUSY)
        async with self._working:
            async with self._backpack.controller.between_takes():
                pass  # a start need not wait for work on another disk
            with self._backpack.software.holding_updates():
                yield

    async def _find(self, disk_id: str) -> Disk:
        disk = next((each for each in await self._disks.list() if each.id == disk_id), None)
        if disk is None:
            raise NotFoundError("disk_not_found", OBSTACLES[Obstacle.GONE])
        if disk.obstacle:
            raise refusal(disk.obstacle)
        return disk

    async def _mounted(self, disk: Disk) -> ChosenDisk:
        if not (volume := disk.volume):
            raise ConflictError("disk_needs_format", NEEDS_FORMAT)
        await self._disks.mount(volume.uuid)
        folder = self._disks.folder_on(volume.uuid)
        chosen = ChosenDisk(uuid=volume.uuid, name=_name(disk), folder=folder)
        if not await asyncio.to_thread(is_mounted, chosen):
            raise refusal(f"{folder} is not visible to the daemon")
        return chosen

    async def _until_mounted(self, chosen: ChosenDisk) -> None:
        while not await asyncio.to_thread(is_mounted, chosen):
            try:
                await mount_if_connected(chosen, self._disks)
            except ConflictError as error:
                self._complain(error.message)
                await asyncio.sleep(RETRY_S)
            else:
                self._complain()
                await asyncio.sleep(LOOK_EVERY_S)

    def _complain(self, reason: str | None = None) -> None:
        starter, chosen = self._backpack.starter, self._layers.disk
        advice = UNUSABLE if reason else MISSING
        advice = advice.format(name=chosen.name, reason=reason) if chosen else UNKNOWN
        if starter.disk_trouble not in (advice, CHANGING):
            log.warning("%s", advice.trouble)
            starter.disk_trouble = advice

    def _start_again(self, why: str) -> None:
        self._backpack.starter.disk_trouble = CHANGING
        self._restart.ask(why, urgent=True)

    def _is_chosen(self, disk: Disk | None) -> bool:
        """None is the system's."""
        if not (chosen := self._layers.disk):
            return disk is None and not self._layers.lacks_disk
        return disk is not None and any(each.uuid == chosen.uuid for each in disk.volumes)

    def _may_hold_takes(self) -> bool:
        return bool(self._backpack.starter.disk_trouble or self._backpack.catalog.projects.ids())

    def _shown(self, disks: list[Disk]) -> list[ShownDisk]:
        config, is_fixed = self._layers.config, self._layers.fixes("data_dir")
        folder = config.data_dir if is_fixed else config.state_folder
        own = ShownDisk(
            id=SYSTEM,
            name=str(folder) if is_fixed else Text("System disk"),
            size_bytes=Usage.measure(folder).total_bytes,
            formats=[],
            use=DiskUse.READY,
            chosen=self._is_chosen(None),
            **_contents(folder),
        )
        others = (disk for disk in disks if disk.obstacle is not Obstacle.SYSTEM)
        return [own, *map(self._shown_disk, others)]

    def _shown_disk(self, disk: Disk) -> ShownDisk:
        volume, obstacle = disk.volume, disk.obstacle
        is_open = volume and volume.mount_points and not obstacle
        return ShownDisk(
            id=disk.id,
            name=_name(disk),
            size_bytes=volume.size_bytes if volume else disk.size_bytes,
            formats=[each.format for each in disk.volumes if each.format],
            use=DiskUse.REFUSED if obstacle else DiskUse.READY if volume else DiskUse.NEEDS_FORMAT,
            problem=OBSTACLES[obstacle] if obstacle else None,
            chosen=self._is_chosen(disk),
            **(_contents(self._disks.folder_on(volume.uuid)) if volume and is_open else {}),
        )


def _name(disk: Disk) -> str:
    """With the end of its serial, since a site has many of one model."""
    label = next((each.label for each in disk.volumes if each.label), "")
    return " ".join(filter(None, [disk.model or label or Path(disk.path).name, disk.serial[-6:]]))


def _contents(folder: Path) -> dict[str, int]:
    with suppress(OSError):
        takes = sum(1 for _ in folder.glob("projects/*/*/episode_*.mcap"))
        return {"free_bytes": Usage.measure(folder).free_bytes, "takes": takes}
    return {}
