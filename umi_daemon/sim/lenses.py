"""The simulated wrist cameras' lenses, and what their grippers hold of them."""

from firmware_protocol.gripper_messages import FisheyeRecord
from umi_daemon.model.calibration import Fisheye, FisheyeSource, default_fisheye
from umi_daemon.model.slots import FULL_HD, WRIST_SLOTS, Side, Size

# Like real ones, each is near the maker's reference, and none is the same.
LENSES = {
    WRIST_SLOTS[Side.LEFT]: Fisheye(
        fx=213.41, fy=213.12, cx=321.1, cy=240.2, k=(-0.0181, 0.0096, -0.0148, 0.0051)
    ),
    WRIST_SLOTS[Side.RIGHT]: Fisheye(
        fx=212.66, fy=212.47, cx=321.7, cy=239.6, k=(-0.0164, 0.0087, -0.0145, 0.0051)
    ),
}
_FULL_HD = {"fx": 480.2, "fy": 479.6, "cx": 962.5, "cy": 539.1}


def true_lens(slot: str, size: Size) -> Fisheye:
    return LENSES[slot].model_copy(update=_FULL_HD) if size == FULL_HD else LENSES[slot]


def stored_record(side: Side, source: FisheyeSource, size: Size) -> FisheyeRecord:
    if source is FisheyeSource.NONE:
        return FisheyeRecord(0, 0, 0, 0, 0, 0, 0, 0, 0)
    lens = true_lens(WRIST_SLOTS[side], FULL_HD if source is FisheyeSource.OTHER_SIZE else size)
    if source is FisheyeSource.REFERENCE:
        lens = default_fisheye(size)
    return FisheyeRecord(0, lens.fx, lens.fy, lens.cx, lens.cy, *lens.k)
