"""The daemon's side: it lists the disks, and has the root unit mount, eject or format one."""

import asyncio
from dataclasses import dataclass
from pathlib import Path
from subprocess import SubprocessError

from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text
from umi_daemon.system.bus import BusError, start_unit
from umi_daemon.system.disks.listing import FOLDER, MOUNTS, Disk, Obstacle, list_disks
from umi_daemon.system.disks.privileged import ANSWERS

LONGEST_S = 3600  # as in the unit

OBSTACLES: dict[str, Text] = {
    Obstacle.SYSTEM: Text("This disk belongs to the system, so the console leaves it alone."),
    Obstacle.IN_USE: Text("Something else on the backpack is using this disk."),
    Obstacle.READ_ONLY: Text("This disk is write-protected. Unlock it, and plug it in again."),
    Obstacle.TWIN: Text("This disk and another are copies of each other. Unplug one of them."),
    Obstacle.UNKNOWN_CONTENT: Text(
        "The backpack cannot tell what this disk holds, so it will not erase it. Erase it on "
        "another computer, as exFAT."
    ),
    Obstacle.GONE: Text("This disk is no longer connected, or has changed. Choose it again."),
    Obstacle.SUITABLE: Text("This disk can be used as it is, so it is not erased."),
    Obstacle.HOLDS_RECORDINGS: Text(
        "This disk holds recordings or a dataset, so it is not erased. Move them to another "
        "computer first."
    ),
    Obstacle.BOOTABLE: Text(
        "A computer can start from this disk, so it is not erased. Erase it on another computer."
    ),
    Obstacle.DAMAGED: Text("This disk is damaged. Have it checked on a Linux computer."),
    Obstacle.MISPLACED_DATA: Text(
        "This disk has a backpack's data at its top. On a Linux computer, move all of that into a "
        "folder named umi."
    ),
}


def refusal(obstacle: str) -> ConflictError:
    if obstacle in OBSTACLES:
        return ConflictError(f"disk_{obstacle}", OBSTACLES[obstacle])
    message = Text("The backpack could not work on the disk: {reason}", reason=obstacle)
    return ConflictError("disk_failed", message)


@dataclass(frozen=True)
class Disks:
    mounts: Path = MOUNTS
    answers: Path = ANSWERS

    def folder_on(self, uuid: str) -> Path:
        return self.mounts / uuid / FOLDER

    async def list(self) -> list[Disk]:
        try:
            return await asyncio.to_thread(list_disks, self.mounts)
        except (OSError, SubprocessError, ValueError) as error:
            raise refusal(str(error)) from None

    async def mount(self, uuid: str) -> None:
        await self._order(f"mount-{uuid}")

    async def eject(self, uuid: str) -> None:
        await self._order(f"eject-{uuid}")

    async def format(self, disk: Disk) -> None:
        await self._order(f"format-{disk.id}")

    async def _order(self, order: str) -> None:
        unit = f"umi-disk@{order}.service"
        try:
            if await start_unit(unit, LONGEST_S):
                return
            reason = await asyncio.to_thread((self.answers / order).read_text)
        except BusError as error:
            reason = str(error)
        except OSError:
            reason = f"{unit} failed"
        raise refusal(reason)
