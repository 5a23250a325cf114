"""How far a camera's picture slides from each frame to the next."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.imaging.grey import grey_eye, grey_jpeg
from umi_daemon.imaging.tracks import Points
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.samples import CameraFrame, VideoPacket
from umi_daemon.model.slots import HEAD_FPS
from umi_daemon.recording.h264 import steadied

HEIGHT_PX = 120
MAX_GAP_S = 0.11  # two frames may be missing
FEATURES = 60
MIN_FEATURES = 8
MIN_CHANGE = 0.3  # of the change in the tenth of the picture that changes most


class Slides(NamedTuple):
    times_s: Points  # of the frames
    shifts_px: Points  # x and y between each two of them; NaN where it is not known


def slides(slot: str, samples: Sequence[CameraFrame | VideoPacket]) -> Slides:
    times_ns, pictures = [], []
    for time_ns, grey in _decoded(slot, samples):
        times_ns.append(time_ns)
        small = (HEIGHT_PX * grey.shape[1] // grey.shape[0], HEIGHT_PX)
        pictures.append(cv2.resize(grey, small, interpolation=cv2.INTER_AREA))
    times_s = np.array(times_ns) / SECOND_NS
    if len(pictures) < 2:
        return Slides(times_s, np.empty((0, 2)))
    scenery = _scenery(pictures)
    shifts_px = np.array([_shift(before, after, scenery) for before, after in pairwise(pictures)])
    shifts_px[np.diff(times_s) > MAX_GAP_S] = np.nan
    return Slides(times_s, shifts_px)


def _decoded(
    slot: str, samples: Sequence[CameraFrame | VideoPacket]
) -> Iterator[tuple[int, MatLike]]:
    if jpegs := [sample for sample in samples if isinstance(sample, CameraFrame)]:
        for frame in jpegs:
            if (grey := grey_jpeg(frame.jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_4)) is not None:
                yield frame.capture_ns, grey
    elif packets := [sample for sample in samples if isinstance(sample, VideoPacket)]:
        # As an export dates them, so that the latency found here is the one that it needs.
        times_ns = steadied(np.array([packet.capture_ns for packet in packets]), HEAD_FPS)
        for number, grey in grey_eye((each.data for each in packets), packets[0].eye_slots, slot):
            yield int(times_ns[number]), grey


def _scenery(pictures: Sequence[MatLike]) -> MatLike:
    """A mask without what turns with the camera, and so never changes: fingers and lens rim."""
    change = np.std(np.array(pictures, np.float32), axis=0)
    changing = change > MIN_CHANGE * np.percentile(change, 90)
    return cv2.erode(changing.astype(np.uint8), np.ones((7, 7), np.uint8))


def _shift(before: MatLike, after: MatLike, scenery: MatLike) -> Points:
    features = cv2.goodFeaturesToTrack(before, FEATURES, 0.01, 6, mask=scenery)
    if features is not None:
        moved, found, _ = cv2.calcOpticalFlowPyrLK(
            before, after, features, features.copy(), winSize=(13, 13)
        )
        shifts = np.asarray(moved - features, float).reshape(-1, 2)[found.ravel() == 1]
        if len(shifts) >= MIN_FEATURES:
            return np.asarray(np.median(shifts, axis=0))
    return np.full(2, np.nan)
