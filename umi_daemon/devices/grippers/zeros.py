"""The grippers whose zero is in doubt. An empty file for each outlasts any restart."""

from pathlib import Path

from umi_daemon.devices.grippers.identity import file_name
from umi_daemon.model.files import remove_for_good, sync, write_atomically
from umi_daemon.model.slots import Side
from umi_daemon.model.status import GripperStatus
from umi_daemon.model.text import Text

PROBLEM = Text(
    "its zero is in doubt, so its openings may be wrong; "
    "calibrate its jaws again (`umi calibrate jaws {side}`)"
)


class ZerosInDoubt:
    """`add` and `remove` block. The rest answers from memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._names = {path.name for path in folder.glob("*")}

    def has(self, side: Side, serial: str) -> bool:
        return file_name(side, serial) in self._names

    def add(self, side: Side, serial: str) -> None:
        self._folder.mkdir(exist_ok=True)
        write_atomically(self._folder / file_name(side, serial), b"")
        sync(self._folder.parent)
        self._names.add(file_name(side, serial))

    def remove(self, side: Side, serial: str) -> None:
        remove_for_good(self._folder / file_name(side, serial))
        self._names.discard(file_name(side, serial))

    def shown_in(self, side: Side, gripper: GripperStatus) -> GripperStatus:
        if not (gripper.zero_in_doubt or (gripper.port and self.has(side, gripper.serial))):
            return gripper
        problem = gripper.problem or PROBLEM.format(side=side)
        return gripper.model_copy(update={"zero_in_doubt": True, "problem": problem})
