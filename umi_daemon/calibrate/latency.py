"""A camera's latency: the shift in time at which its picture slides as its pose turns.

- Only the turn about the wave's main axis is used, with a free gain. So nothing need be known of
  the lens or its mount, and no second axis can stand in for a shift in time.
- Slides are summed over a few frames, which evens out their noise.
- A result needs prompt samples, motion, a good fit, no rival shift, and halves that agree.

This asks for a wave, and is true to a millisecond or two. `export.latency` makes do with any take.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial.transform import Rotation

from umi_daemon.calibrate.image_motion import Slides
from umi_daemon.calibrate.models import MeasuredLatency
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.imaging.tracks import Points
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.latency import LATENCY_RANGE_S
from umi_daemon.model.samples import PoseSample, Sample

CANDIDATES_S = np.arange(*LATENCY_RANGE_S, 0.00025)
SPAN_FRAMES = 4
MIN_SPANS = 40
MAX_POSE_GAP_S = 0.1
PROMPT_PERCENT = 3  # of the samples must come within PROMPT_S of the quickest
PROMPT_S = 0.008
MIN_SPEED_RAD_S = 0.3  # as a standard deviation, since an even turn looks the same at any shift
MIN_CORRELATION = 0.9
RIVAL_DISTANCE_S = 0.05
MIN_RIVAL_MISFIT = 1.5  # times that of the best shift
PERFECT_MISFIT = 0.002  # smaller ones differ only by chance
MAX_DISAGREEMENT_S = 0.015  # between the halves, whose mean is then within half of that


class Swing(NamedTuple):
    """The angle about the main axis of a wave."""

    times_s: Points
    angles_rad: Points


def check_delivery(samples: Sequence[Sample]) -> None:
    """A device's clock is mapped by its quickest deliveries.

    While even those are held up, the mapping is late too, and that would pass for latency.
    """
    delays_s = np.array([sample.arrival_ns - sample.capture_ns for sample in samples]) / SECOND_NS
    spread_s = np.percentile(delays_s, PROMPT_PERCENT) - delays_s.min() if samples else 0
    if spread_s > PROMPT_S:
        raise Refusal.UNEVEN_DELIVERY.error(spread_ms=1000 * spread_s)


def swing_of(poses: Sequence[PoseSample]) -> Swing:
    poses = [sample for sample in poses if sample.tracking.usable]
    times_s = np.array([sample.capture_ns for sample in poses]) / SECOND_NS
    if len(poses) < MIN_SPANS or np.diff(times_s).max() > MAX_POSE_GAP_S:
        raise Refusal.NOT_TRACKED.error()
    rotations = Rotation.from_quat([sample.pose.orientation for sample in poses])
    steps = (rotations[:-1].inv() * rotations[1:]).as_rotvec()
    main_axis = np.linalg.eigh(steps.T @ steps).eigenvectors[:, -1]
    steps_rad = steps @ main_axis
    if steps_rad.std() < MIN_SPEED_RAD_S * np.diff(times_s).mean():
        raise Refusal.TOO_LITTLE_MOTION.error()
    return Swing(times_s, np.concatenate([[0], np.cumsum(steps_rad)]))


def find_latency(slot: str, swing: Swing, seen: Slides) -> MeasuredLatency:
    turns_rad, slides_px = _spans(slot, swing, seen)
    misfits = _misfits(turns_rad, slides_px)
    best = misfits.argmin()
    latency_s, correlation = CANDIDATES_S[best], np.sqrt(1 - misfits[best])
    if correlation < MIN_CORRELATION or best in (0, len(misfits) - 1):
        raise Refusal.PICTURE_DOES_NOT_FOLLOW.error(slot=slot)

    rival = misfits[abs(CANDIDATES_S - latency_s) > RIVAL_DISTANCE_S].min()
    halves = np.array_split(np.arange(len(slides_px)), 2)
    first, second = (_misfits(turns_rad[:, half], slides_px[half]).argmin() for half in halves)
    if (
        rival < MIN_RIVAL_MISFIT * max(misfits[best], PERFECT_MISFIT)
        or abs(CANDIDATES_S[first] - CANDIDATES_S[second]) > MAX_DISAGREEMENT_S
    ):
        raise Refusal.LATENCY_UNSURE.error(slot=slot)
    return MeasuredLatency(latency_ms=round(1000 * latency_s, 1), correlation=round(correlation, 3))


def _spans(slot: str, swing: Swing, seen: Slides) -> tuple[Points, Points]:
    """For each span of frames: the turn, by candidate latency, and the picture's slide."""
    if len(seen.shifts_px) < MIN_SPANS:
        raise Refusal.CAMERA_OFFLINE.error(slot=slot)
    slides_px = sliding_window_view(seen.shifts_px, SPAN_FRAMES, axis=0).sum(axis=2)
    exposed_s = seen.times_s - CANDIDATES_S[:, None]
    angles_rad = np.interp(exposed_s, *swing, left=np.nan, right=np.nan)
    turns_rad = angles_rad[:, SPAN_FRAMES:] - angles_rad[:, :-SPAN_FRAMES]
    known = np.isfinite(turns_rad).all(axis=0) & np.isfinite(slides_px).all(axis=1)
    if known.sum() < MIN_SPANS:
        raise Refusal.PICTURE_DOES_NOT_FOLLOW.error(slot=slot)
    return turns_rad[:, known], slides_px[known]


def _misfits(turns_rad: Points, slides_px: Points) -> Points:
    """By candidate, the share of the slide along its own main axis that the turn leaves over."""
    slides_px = slides_px - slides_px.mean(axis=0)
    along_px = slides_px @ np.linalg.eigh(slides_px.T @ slides_px).eigenvectors[:, -1]
    turns_rad = turns_rad - turns_rad.mean(axis=1, keepdims=True)
    most = (turns_rad**2).sum(axis=1) * (along_px**2).sum() + np.finfo(float).tiny
    return np.asarray(1 - (turns_rad @ along_px) ** 2 / most)
