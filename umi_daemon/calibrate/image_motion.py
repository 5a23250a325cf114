"""How far a camera's picture slides from each frame to the next."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

import av
import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.imaging.jpeg import normalised
from umi_daemon.imaging.rectify import Points
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.samples import CameraFrame, VideoPacket
from umi_daemon.model.slots import HEAD_FPS
from umi_daemon.recording.h264 import steadied

SMALL = (160, 120)
MAX_GAP_S = 0.11  # two frames may be missing
FEATURES = 60
MIN_FEATURES = 8
MIN_CHANGE = 0.3  # of the change in the liveliest tenth of the picture

Frame = tuple[int, MatLike]  # its capture time, and the picture small and grey


class Slides(NamedTuple):
    times_s: Points  # of the frames
    shifts_px: Points  # x and y between each two of them; NaN where it is not known


def slides(slot: str, samples: Sequence[CameraFrame | VideoPacket]) -> Slides:
    jpegs = [sample for sample in samples if isinstance(sample, CameraFrame)]
    packets = [sample for sample in samples if isinstance(sample, VideoPacket)]
    frames = list(_from_jpeg(jpegs) if jpegs else _from_h264(slot, packets))
    times_s = np.array([capture_ns for capture_ns, _ in frames]) / SECOND_NS
    pictures = [picture for _, picture in frames]
    if len(pictures) < 2:
        return Slides(times_s, np.empty((0, 2)))
    scenery = _scenery(pictures)
    shifts_px = np.array([_shift(before, after, scenery) for before, after in pairwise(pictures)])
    shifts_px[np.diff(times_s) > MAX_GAP_S] = np.nan
    return Slides(times_s, shifts_px)


def _from_jpeg(frames: Sequence[CameraFrame]) -> Iterator[Frame]:
    for frame in frames:
        jpeg = np.frombuffer(normalised(frame.jpeg), np.uint8)
        if (grey := cv2.imdecode(jpeg, cv2.IMREAD_REDUCED_GRAYSCALE_4)) is not None:
            yield frame.capture_ns, cv2.resize(grey, SMALL, interpolation=cv2.INTER_AREA)


def _from_h264(slot: str, packets: Sequence[VideoPacket]) -> Iterator[Frame]:
    codec = av.CodecContext.create("h264", "r")
    # As an export dates them, so that the latency found here is the one that it needs.
    times_ns = steadied(np.array([sample.capture_ns for sample in packets], np.int64), HEAD_FPS)
    for sample, time_ns in zip(packets, times_ns.tolist(), strict=True):
        packet, eyes = av.Packet(sample.data), sample.eye_slots
        packet.pts = time_ns
        with suppress(av.FFmpegError):  # the next keyframe mends it
            for frame in codec.decode(packet):
                grey = np.asarray(frame.to_ndarray(format="gray"), np.uint8)
                eye = np.array_split(grey, len(eyes), axis=1)[eyes.index(slot)]
                small = cv2.resize(eye, SMALL, interpolation=cv2.INTER_AREA)
                yield frame.pts or time_ns, small


def _scenery(pictures: Sequence[MatLike]) -> MatLike:
    """A mask without what turns with the camera, and so never changes: fingers and lens rim."""
    change = np.std(np.array(pictures, np.float32), axis=0)
    lively = change > MIN_CHANGE * np.percentile(change, 90)
    return cv2.erode(lively.astype(np.uint8), np.ones((7, 7), np.uint8))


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
