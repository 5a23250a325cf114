"""The heavy part of each procedure. OpenCV, PyAV and SciPy load only in the child that does it."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from umi_daemon.calibrate.models import (
    BoardView,
    BoardViews,
    GelCorners,
    Lattice,
    LensFit,
    MeasuredLatency,
    RecipeProposal,
)
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.model.samples import CameraFrame, PoseSample, VideoPacket
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, WRIST_SIZES

MIN_SHARPNESS = 30

T = TypeVar("T")


def in_child(solve: Callable[[], T], reporter: object) -> T:
    """No solver reports its progress."""
    return solve()


def find_board(picture: bytes, board: Lattice) -> BoardView:
    from umi_daemon.calibrate import fisheye, pictures

    return fisheye.find_board(pictures.decode(picture, *WRIST_SIZES), board)


def fit_lens(seen: BoardViews) -> LensFit:
    from umi_daemon.calibrate import fisheye

    return fisheye.fit_lens(seen)


def propose_recipe(picture: bytes, marks: GelCorners | Lattice) -> RecipeProposal:
    from umi_daemon.calibrate import pictures, tactile

    bgr = pictures.decode(picture, GRIPPER_CAMERA_SIZE)
    if isinstance(marks, GelCorners):
        return tactile.propose(tactile.from_corners(marks), bgr)
    return tactile.propose(tactile.from_pins(bgr, marks), bgr)


def sharpness_baseline(jpegs: Sequence[bytes]) -> float:
    """A baseline taken through a dull lens would hide the very fault that it is there to show."""
    from umi_daemon.imaging.sharpness import sharpest, sharpness

    baseline = sharpest([sharpness(jpeg) or 0 for jpeg in jpegs])
    if baseline < MIN_SHARPNESS:
        raise Refusal.DULL_PICTURE.error(value=baseline, needed=MIN_SHARPNESS)
    return round(baseline, 1)


def find_latency(
    slot: str, poses: Sequence[PoseSample], pictures: Sequence[CameraFrame | VideoPacket]
) -> MeasuredLatency:
    from umi_daemon.calibrate import image_motion, latency

    latency.check_delivery(poses)
    latency.check_delivery(pictures)
    return latency.find_latency(slot, latency.swing_of(poses), image_motion.slides(slot, pictures))
