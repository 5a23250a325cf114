"""What can be broken in the simulated rig, and where."""

from typing import Annotated, Self

from pydantic import StringConstraints, model_validator

from umi_daemon.model.base import Choice, Model
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, Side

SLOTS = (*GRIPPER_SLOTS, *EYE_SLOTS.values())
GRIPPERS = {side: f"{side}_gripper" for side in Side}
HEADSET = "headset"


class Fault(Choice):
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
    POSE_FREEZE = "pose_freeze"
    SWAP_TRACKERS = "swap_trackers"
    VIDEO_SIZE = "video_size"
    VIDEO_CLOCK_AHEAD = "video_clock_ahead"
    HEAD_VERTICAL = "head_vertical"
    RECENTRE = "recentre"


_OF_A_CAMERA = (Fault.STALL, Fault.HALF_RATE, Fault.CORRUPT, Fault.FROZEN, Fault.BLUR)
_OF_A_HAND = (Fault.OUT_OF_VIEW, Fault.STILL, Fault.JUMP, Fault.SERIAL_NOISE)
TARGETS: dict[Fault, tuple[str, ...]] = {
    **dict.fromkeys(Fault, ()),
    Fault.UNPLUG: (*SLOTS, *GRIPPERS.values(), HEADSET),
    **dict.fromkeys(_OF_A_CAMERA, SLOTS),
    **dict.fromkeys(_OF_A_HAND, tuple(Side)),
}

# The faults that are on, each with its target.
Faults = set[tuple[Fault, str | None]]


class FaultSwitch(Model):
    name: Fault
    on: bool = True
    target: Annotated[str, StringConstraints(strip_whitespace=True, to_lower=True)] | None = None

    @model_validator(mode="after")
    def _target_fits(self) -> Self:
        targets = TARGETS[self.name]
        if self.target not in (targets or (None,)):
            raise ValueError(f"target: {self.name} takes {', '.join(targets) or 'none'}")
        return self
