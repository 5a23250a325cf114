"""The solving that is done in a helper process. Only there are OpenCV, PyAV and SciPy loaded."""

from collections.abc import Sequence

from umi_daemon.calibrate.models import (
    BoardView,
    BoardViews,
    GelCorners,
    Latency,
    Lattice,
    LensFit,
    RecipeProposal,
)
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.model.samples import CameraFrame, PoseSample, VideoPacket

MIN_SHARPNESS = 30


def find_board(picture: bytes, board: Lattice) -> BoardView:
    from umi_daemon.calibrate import fisheye, pictures

    return fisheye.find_board(pictures.decode(picture), board)


def fit_lens(seen: BoardViews) -> LensFit:
    from umi_daemon.calibrate import fisheye

    return fisheye.fit_lens(seen)


def propose_recipe(picture: bytes, marks: GelCorners | Lattice) -> RecipeProposal:
    from umi_daemon.calibrate import pictures, tactile

    bgr = pictures.decode(picture)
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
) -> Latency:
    from umi_daemon.calibrate import image_motion, latency

    latency.check_delivery(poses)
    latency.check_delivery(pictures)
    return latency.find_latency(slot, latency.swing_of(poses), image_motion.slides(slot, pictures))
