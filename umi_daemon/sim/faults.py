"""What can be broken in the simulated rig, and where."""

from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from umi_daemon.model.base import Choice, Model
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, Side

SLOTS = (*GRIPPER_SLOTS, *EYE_SLOTS.values())
GRIPPERS = {side: f"{side}_gripper" for side in Side}
HEADSET = "headset"


class FaultName(Choice):
    UNPLUG = "unplug"
    STALL = "stall"
    HALF_RATE = "half_rate"
    CORRUPT = "corrupt"
    FROZEN = "frozen"
    BLUR = "blur"
    OUT_OF_VIEW = "out_of_view"
    STILL = "still"
    JUMP = "jump"
    SERIAL_NOISE = "serial_noise"
    LOSE_REPLIES = "lose_replies"
    LOSE_APPLY_REPLY = "lose_apply_reply"
    FLASH_FAILS = "flash_fails"
    FLASH_CORRUPTS = "flash_corrupts"
    POSE_FREEZE = "pose_freeze"
    SWAP_TRACKERS = "swap_trackers"
    VIDEO_SIZE = "video_size"
    VIDEO_CLOCK_AHEAD = "video_clock_ahead"
    HEAD_VERTICAL = "head_vertical"
    RECENTRE = "recentre"


_OF_A_CAMERA = (
    FaultName.STALL,
    FaultName.HALF_RATE,
    FaultName.CORRUPT,
    FaultName.FROZEN,
    FaultName.BLUR,
)
_OF_A_HAND = (
    FaultName.OUT_OF_VIEW,
    FaultName.STILL,
    FaultName.JUMP,
    FaultName.SERIAL_NOISE,
    FaultName.LOSE_REPLIES,
    FaultName.LOSE_APPLY_REPLY,
    FaultName.FLASH_FAILS,
    FaultName.FLASH_CORRUPTS,
)
TARGETS: dict[FaultName, tuple[str, ...]] = {
    **dict.fromkeys(FaultName, ()),
    FaultName.UNPLUG: (*SLOTS, *GRIPPERS.values(), HEADSET),
    **dict.fromkeys(_OF_A_CAMERA, SLOTS),
    **dict.fromkeys(_OF_A_HAND, tuple(Side)),
}

# The faults that are on, each with its target.
Faults = set[tuple[FaultName, str | None]]


class FaultSwitch(Model):
    name: FaultName
    on: bool = True
    target: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None = None

    @model_validator(mode="after")
    def _target_fits(self) -> Self:
        targets = TARGETS[self.name]
        if self.target not in (targets or (None,)):
            raise ValueError(f"target: {self.name} takes {', '.join(targets) or 'none'}")
        return self
