"""A gripper's firmware update, as the status shows it."""

from enum import StrEnum

from umi_daemon.model.text import Translated


class UpdateStage(StrEnum):
    SENDING = "sending"  # the old firmware is untouched
    RESTARTING = "restarting"
    REPLUG = "replug"  # until then the gripper looks well, but loses samples
    DONE = "done"
    FAILED = "failed"

    @property
    def under_way(self) -> bool:
        return self not in (UpdateStage.DONE, UpdateStage.FAILED)


class GripperUpdate(Translated):
    stage: UpdateStage
    serial: str
    version: str | None  # that was sent, if it is known
    share: float = 0  # of the image that has been sent
    message: str  # what is happening, and what to do
