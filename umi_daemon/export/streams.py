"""All that alignment needs of a recording: every stream's samples, but no picture.

Times count from the start of the take, are sorted, and have each camera's latency taken off.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.resample import steadied
from umi_daemon.export.table import Bools, Ints
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.latency import Latency, recorded_latencies
from umi_daemon.model.rig import HEAD_FPS, Body, Side
from umi_daemon.model.samples import Mark, RobotStream, Tracking
from umi_daemon.recording.messages import CONFIDENCE
from umi_daemon.recording.reader import EpisodeReader, FrameIndex

NOTICED_WITHIN_NS = 500 * MILLISECOND_NS

Records = NDArray[np.void]  # each has `capture_ns`


@dataclass(frozen=True)
class Streams:
    cameras: dict[str, Records]  # good frames: `offset`, `size`, `crc`; for H.264, `keyframe` too
    poses: dict[Body, Records]  # `position`, `orientation`, `usable`, `confidence`
    angles: dict[Side, Records]  # good readings: `angle_rad`
    marks: list[Mark]
    vectors: dict[RobotStream, Records] = field(default_factory=dict)  # `values`, `good`


def read_streams(path: Path, latencies: Mapping[str, Latency] | None = None) -> Streams:
    """Without `latencies`, those frozen in the recording are used."""
    with EpisodeReader.open(path) as reader:
        settings = reader.header.settings
        latencies = latencies or recorded_latencies(reader.header.rig, settings)
        return Streams(
            cameras={slot: _frames(reader, slot, latencies[slot]) for slot in settings.cameras},
            poses={body: _poses(reader, body) for body in Body},
            angles={side: _angles(reader, side) for side in Side},
            marks=sorted(reader.marks(), key=lambda mark: mark.capture_ns),
            vectors=_robot_vectors(reader),
        )


def _frames(reader: EpisodeReader, slot: str, latency: Latency) -> Records:
    frames = reader.frames(slot)
    if not frames.good.any() and slot in (video := reader.video()).eye_slots:
        capture_ns = steadied(video.capture_ns, HEAD_FPS) - latency.shift_ns
        return _records(capture_ns, {**_places(video), "keyframe": video.keyframe})[video.good]
    capture_ns = frames.capture_ns - latency.shift_ns
    return _in_time_order(_records(capture_ns, _places(frames))[frames.good])


def _places(frames: FrameIndex) -> dict[str, Ints]:
    return {"offset": frames.offset, "size": frames.size, "crc": frames.crc}


def _poses(reader: EpisodeReader, body: Body) -> Records:
    capture_ns, position, orientation, usable, confidence = reader.poses(body)
    finite = np.isfinite(position).all(axis=1) & np.isfinite(orientation).all(axis=1)
    columns = {
        "position": position,
        "orientation": orientation,
        "usable": usable & finite & (np.linalg.norm(orientation, axis=1) > 0.5),
        "confidence": confidence,
    }
    poses = _in_time_order(_records(capture_ns, columns))
    poses["usable"] &= ~_stuck_until_lost(poses)
    return poses


def _stuck_until_lost(poses: Records) -> Bools:
    """A live link must see a position repeat for a while to call it lost. It was lost all along."""
    count, position, capture_ns = len(poses), poses["position"], poses["capture_ns"]
    repeats = np.zeros(count, bool)
    repeats[1:] = (position[1:] == position[:-1]).all(axis=1)
    doubtful = repeats & poses["usable"] & (poses["confidence"] != CONFIDENCE[Tracking.STILL])
    verdict = np.minimum.accumulate(np.where(doubtful, count - 1, np.arange(count))[::-1])[::-1]
    lost = (repeats & ~poses["usable"])[verdict]
    return np.asarray(lost & (capture_ns[verdict] - capture_ns <= NOTICED_WITHIN_NS))


def _angles(reader: EpisodeReader, side: Side) -> Records:
    capture_ns, angle_rad, ok = reader.encoder(side)
    angles = _records(capture_ns, {"angle_rad": angle_rad})
    return _in_time_order(angles[ok & np.isfinite(angle_rad)])


def _robot_vectors(reader: EpisodeReader) -> dict[RobotStream, Records]:
    robot = reader.header.settings.robot
    if robot is None:
        return {}
    return {s: _vectors(reader, s, len(robot.value_names(s))) for s in robot.streams}


def _vectors(reader: EpisodeReader, stream: RobotStream, width: int) -> Records:
    """Zeros stand for a value that float32 cannot hold, and for all of a misshapen vector."""
    capture_ns, vectors = reader.vectors(stream)
    misshapen = np.full(width, np.nan)
    values = np.array([v if len(v) == width else misshapen for v in vectors]).reshape(-1, width)
    finite = np.abs(values) <= np.finfo(np.float32).max
    columns = {"values": np.where(finite, values, 0), "good": np.asarray(finite.all(axis=1))}
    return _in_time_order(_records(capture_ns, columns))


def _records(capture_ns: Ints, columns: Mapping[str, NDArray[np.generic]]) -> Records:
    columns = {"capture_ns": capture_ns, **columns}
    fields = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    records: Records = np.zeros(len(capture_ns), fields)
    for name, values in columns.items():
        records[name] = values
    return records


def _in_time_order(records: Records) -> Records:
    return records[np.argsort(records["capture_ns"], kind="stable")]
