"""What one take shows of one camera's latency. It decodes a few seconds, however long the take."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from pathlib import Path

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.export.align.resample import continuous, rotation_matrices
from umi_daemon.export.align.table import Floats, Ints
from umi_daemon.export.latency.gel import Jaws, Touch, is_at_rest, is_dented, latency_in_grasp
from umi_daemon.export.latency.scene import (
    ON_GRIPPER,
    ON_GRIPPER_FULL_HD,
    ON_HEAD,
    Clip,
    Trajectory,
    latency_in_scene,
)
from umi_daemon.export.s3 import open_ranges
from umi_daemon.imaging.grey import grey_eye, grey_jpeg
from umi_daemon.imaging.tracks import follow_corners
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.latency import LATENCY_RANGE_S, Evidence, Reading
from umi_daemon.model.poses import Pose, multiply
from umi_daemon.model.slots import EYE_SLOTS, FULL_HD, HEAD_FPS, TACTILE_SLOTS, TRACKERS, Body, Side
from umi_daemon.recording.h264 import steadied
from umi_daemon.recording.reader import EpisodeReader, FrameIndex, VideoIndex, read_picture

SCENE_WIDTH_PX = 320
CLIP_S = 1.0
CLIP_FPS = 30
MIN_STEP_S = 0.05  # between the pictures that are used
MIN_CHANGED_SHARE = 0.02  # of the pixels; less is a counter or a clock in a corner
MAX_CLIPS = 4
MIN_CLIPS = 2
LEAD_S = 0.2  # of poses, before the first clip
MAX_SILENCE_S = 0.1
MAX_SPEED_M_S = 3
SCENE_DISTANCE_M = 0.3  # to weigh a move against a turn
MIN_SWEEP_RAD = 0.012

GEL_WIDTH_PX = 40
GEL_FPS = 60
GEL_STRIDE = 6  # of those pictures, while the gel is at rest
MAX_GRASPS = 3
STROKE_S = 0.3  # for which the jaws may press on the gel while they close or open


def examine(path: Path, slot: str) -> Evidence:
    cv2.setNumThreads(1)  # a camera is examined on each core already
    with EpisodeReader.open(path) as reader:
        camera = _CameraPictures(reader, path, slot)
        readings = _of_gel(reader, camera) if slot in TACTILE_SLOTS else _of_scene(reader, camera)
        return Evidence(readings=list(filter(None, readings)), decoded=camera.decoded)


class _CameraPictures:
    """A camera's good pictures, dated as an export dates them but for the latency."""

    def __init__(self, reader: EpisodeReader, path: Path, slot: str) -> None:
        self.slot = slot
        self.size = reader.header.settings.cameras[slot].size
        self.decoded = 0
        self._path = path
        self._frames: FrameIndex = reader.frames(slot)
        times_ns = self._frames.capture_ns
        if not self._frames.good.any() and slot in (video := reader.video()).eye_slots:
            self._frames, times_ns = video, steadied(video.capture_ns, HEAD_FPS)
        self._times_s = times_ns / SECOND_NS

    def between(self, start_s: float, end_s: float, fps: int) -> Ints:
        """Frames at no more than about this rate."""
        inside = self._frames.good & (self._times_s >= start_s) & (self._times_s <= end_s)
        frames = np.flatnonzero(inside)
        return frames[:: max(round(len(frames) / (end_s - start_s) / fps), 1)]

    def times_s(self, frames: Ints) -> Floats:
        return self._times_s[frames]

    def pictures(self, frames: Ints, width: int) -> Iterator[MatLike]:
        """Small and grey. They end at the first that does not decode."""
        if isinstance(self._frames, VideoIndex):
            greys = self._from_h264(self._frames, frames)
        else:
            greys = self._from_jpeg(frames, width)
        full_width, full_height = self.size
        size = (width, width * full_height // full_width)
        return (cv2.resize(grey, size, interpolation=cv2.INTER_AREA) for grey in greys)

    def _from_jpeg(self, frames: Ints, width: int) -> Iterator[MatLike]:
        reduction = cv2.IMREAD_REDUCED_GRAYSCALE_2
        if width <= GEL_WIDTH_PX:
            reduction = cv2.IMREAD_REDUCED_GRAYSCALE_8
        elif self.size == FULL_HD:
            reduction = cv2.IMREAD_REDUCED_GRAYSCALE_4
        for jpeg in self._read(frames):
            if (grey := grey_jpeg(jpeg, reduction)) is None:
                return
            yield grey

    def _from_h264(self, video: VideoIndex, frames: Ints) -> Iterator[MatLike]:
        if not len(frames) or not video.good[frames[0] : frames[-1]].all():
            return
        first = np.flatnonzero(video.keyframe[: frames[0] + 1])[-1]
        packets = self._read(np.arange(first, frames[-1] + 1))
        for expected, (number, grey) in enumerate(grey_eye(packets, video.eye_slots, self.slot)):
            if number != expected:
                return
            if first + number in frames:
                yield grey

    def _read(self, frames: Ints) -> Iterator[bytes]:
        index = self._frames
        offsets, sizes = index.offset[frames].tolist(), index.size[frames].tolist()
        with open_ranges(self._path, dict(zip(offsets, sizes, strict=True))) as file:
            for offset, size, crc in zip(offsets, sizes, index.crc[frames].tolist(), strict=True):
                self.decoded += 1
                yield read_picture(file, self.slot, offset, size, crc)


def _side(slot: str) -> Side:
    return Side(slot.partition("_")[0])


def _of_scene(reader: EpisodeReader, camera: _CameraPictures) -> Iterator[Reading | None]:
    is_eye = camera.slot in EYE_SLOTS.values()
    trajectory = _trajectory(reader, None if is_eye else _side(camera.slot))
    starts_s = _clip_starts(trajectory)
    clips: list[Clip] = []
    for tried, start_s in enumerate(starts_s if len(starts_s) >= MIN_CLIPS else ()):
        if tried > MIN_CLIPS and not clips:
            break
        if clip := _clip(camera, start_s).of_the_scene():
            clips.append(clip)
    if len(clips) >= MIN_CLIPS:
        wrist = ON_GRIPPER_FULL_HD if camera.size == FULL_HD else ON_GRIPPER
        yield latency_in_scene(trajectory, clips, ON_HEAD if is_eye else wrist)


def _clip(camera: _CameraPictures, start_s: float) -> Clip:
    """A picture that only repeats the one before is older than its date, and is left out."""
    frames, times_s = camera.between(start_s, start_s + CLIP_S, CLIP_FPS), list[float]()

    def fresh() -> Iterator[MatLike]:
        pairs = pairwise(camera.pictures(frames, SCENE_WIDTH_PX))
        for time_s, (before, picture) in zip(camera.times_s(frames[1:]), pairs, strict=False):
            due = not times_s or time_s - times_s[-1] > MIN_STEP_S
            if due and np.mean(picture != before) > MIN_CHANGED_SHARE:
                times_s.append(time_s)
                yield picture

    corners = follow_corners(fresh())
    return Clip(np.array(times_s[: len(corners)]), corners)


def _trajectory(reader: EpisodeReader, side: Side | None) -> Trajectory:
    """Of a hand's TCP, or of the head, wherever it was tracked."""
    poses = reader.poses(TRACKERS[side] if side else Body.HEAD)
    good = poses.usable & np.isfinite(poses.position).all(axis=1)
    good &= abs(np.linalg.norm(poses.orientation, axis=1) - 1) < 0.1
    capture_ns, first = np.unique(poses.capture_ns[good], return_index=True)
    positions, quaternions = poses.position[good][first], continuous(poses.orientation[good][first])
    gripper = reader.header.rig.grippers.get(side) if side else None
    tcp = gripper.tcp_offset if gripper else Pose((0, 0, 0), (0, 0, 0, 1))
    positions = positions + rotation_matrices(quaternions) @ tcp.position
    quaternions = np.column_stack(multiply(tuple(quaternions.T), tcp.orientation))
    return Trajectory(capture_ns / SECOND_NS, positions, quaternions)


def _clip_starts(trajectory: Trajectory) -> list[float]:
    """Of clips apart from each other, where the speed changes most: an even one hides any shift."""
    if len(trajectory.times_s) < 2:
        return []
    steps_s = np.diff(trajectory.times_s)
    steps_m = np.linalg.norm(np.diff(trajectory.positions, axis=0), axis=1)
    broken = (steps_s > MAX_SILENCE_S) | (steps_m > MAX_SPEED_M_S * steps_s)
    starts_s = np.arange(
        trajectory.times_s[0] + LEAD_S, trajectory.times_s[-1] - CLIP_S, CLIP_S / 4
    )
    begun = np.searchsorted(trajectory.times_s[:-1][broken], starts_s + CLIP_S - LATENCY_RANGE_S[0])
    ended = np.searchsorted(trajectory.times_s[1:][broken], starts_s - LATENCY_RANGE_S[1])
    starts_s = starts_s[begun == ended]
    offsets_s = np.linspace(0, CLIP_S, 9)
    positions, rotations = trajectory.at((starts_s[:, None] + offsets_s).ravel())
    places = np.hstack([positions / SCENE_DISTANCE_M, rotations.reshape(-1, 9) / np.sqrt(2)])
    places = places.reshape(len(starts_s), len(offsets_s), 12)
    sweeps_rad = np.linalg.norm(np.ptp(places, axis=1), axis=1)
    changes = np.diff(places, axis=1).var(axis=1).sum(axis=1)
    chosen: list[float] = []
    for index in np.argsort(-changes, kind="stable"):
        apart = all(abs(starts_s[index] - other_s) > 0.7 * CLIP_S for other_s in chosen)
        if apart and sweeps_rad[index] > MIN_SWEEP_RAD and len(chosen) < MAX_CLIPS:
            chosen.append(starts_s[index])
    return chosen


def _of_gel(reader: EpisodeReader, camera: _CameraPictures) -> Iterator[Reading | None]:
    capture_ns, angles_rad, ok = reader.encoder(_side(camera.slot))
    ok &= np.isfinite(angles_rad)
    capture_ns, first = np.unique(capture_ns[ok], return_index=True)
    jaws = Jaws(capture_ns / SECOND_NS, angles_rad[ok][first])
    earliest_s, latest_s = LATENCY_RANGE_S
    for shut_s, opening_s in islice(jaws.grasps(), MAX_GRASPS):
        middle_s = (shut_s + opening_s) / 2 + LEAD_S
        spans_s = (
            (shut_s - STROKE_S + earliest_s, min(shut_s + latest_s, middle_s)),
            (max(opening_s + earliest_s, middle_s), opening_s + STROKE_S + latest_s),
        )
        first_s, last_s = spans_s[0][0] + earliest_s, spans_s[1][1]
        heard_s = jaws.times_s[(jaws.times_s > first_s) & (jaws.times_s < last_s)]
        if np.diff(heard_s).max(initial=0) > MAX_SILENCE_S:
            continue
        closing, opening = (camera.between(*span_s, GEL_FPS) for span_s in spans_s)
        if (pressed := _touch(camera, closing)) and (released := _touch(camera, opening)):
            yield latency_in_grasp(jaws, pressed, released)


def _touch(camera: _CameraPictures, frames: Ints) -> Touch | None:
    """Looks at both ends first, since jaws often close on nothing.

    The gel is at rest for most of the time, so the pictures in between are looked at only where
    those around them differ. The others are interpolated.
    """
    pictures: dict[int, Floats] = {}

    def look_at(places: Iterable[int]) -> bool:
        wanted = sorted(set(places) - pictures.keys())
        seen = camera.pictures(frames[wanted], GEL_WIDTH_PX)
        pictures.update(zip(wanted, (each.ravel().astype(float) for each in seen), strict=False))
        return pictures.keys() >= set(wanted)

    times_s, last = camera.times_s(frames), len(frames) - 1
    if len(frames) < 8 or np.diff(times_s).max() > MAX_SILENCE_S:
        return None
    if not look_at([0, last]) or not is_dented(pictures[0], pictures[last]):
        return None
    if not look_at([1, 2, *range(0, last, GEL_STRIDE), last - 2, last - 1]):
        return None
    dent = pictures[last] - pictures[0]
    changing = [
        place
        for before, after in pairwise(sorted(pictures))
        if not is_at_rest(pictures[before], pictures[after], dent)
        for place in range(before, after)
    ]
    if not look_at(changing):
        return None
    for before, after in pairwise(sorted(pictures)):
        pictures.update(
            enumerate(np.linspace(pictures[before], pictures[after], after - before + 1), before)
        )
    return Touch(times_s, np.array([pictures[place] for place in range(len(frames))]))
