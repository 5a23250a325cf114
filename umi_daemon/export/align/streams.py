"""All that alignment needs of a recording: every stream's samples, but no picture.

Times count from the start of the take, are sorted, and have each camera's latency taken off.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from umi_daemon.export.align.table import Bools, Ints
from umi_daemon.export.plan.plan import Subtask, TimedMark
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import EpisodeHeader, EpisodeResult, Flag
from umi_daemon.model.latency import Latency, recorded_latencies
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import RobotStream, Tracking
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.slots import HEAD_FPS, Body, Side
from umi_daemon.recording.h264 import steadied
from umi_daemon.recording.messages import CONFIDENCE
from umi_daemon.recording.parts import Places
from umi_daemon.recording.quality.gaps import LARGEST_VALUE, repeats
from umi_daemon.recording.quality.jumps import NOTICED_WITHIN_NS, SHORTEST_QUATERNION
from umi_daemon.recording.quality.rest import STEP_NS, Rest
from umi_daemon.recording.reader import EpisodeReader, FrameIndex, Part

Records = NDArray[np.void]  # each has `capture_ns`


@dataclass(frozen=True)
class Streams:
    header: EpisodeHeader
    result: EpisodeResult
    latencies: Mapping[str, Latency]  # by slot
    cameras: dict[str, Records]  # good, true pictures: `offset`, `size`, `crc`; H.264's `keyframe`
    repeats_ns: dict[str, Ints]  # by slot: when a frozen camera repeated its picture
    poses: dict[Body, Records]  # `position`, `orientation`, `usable`, `confidence`
    angles: dict[Side, Records]  # `angle_rad`, `good`
    marks: list[TimedMark]
    vectors: dict[RobotStream, dict[Places, Records]]  # of each part: `values`, `good`

    @property
    def duration_ns(self) -> int:
        return round(self.result.duration_s * SECOND_NS)

    @property
    def from_one_loop(self) -> bool:
        """Whether a robot's program published whole vectors, cycle by cycle.

        A bridge's topics and the parts of a vector share no cycle: each is true at its own time.
        """
        robot = self.header.settings.robot
        return (
            robot is not None
            and not self.header.rig.bridge
            and all(
                len(places) == len(robot.value_names(stream))
                for stream, parts in self.vectors.items()
                for places in parts
            )
        )

    @property
    def subtasks(self) -> list[Subtask]:
        """One more than there are marks."""
        marked = (Subtask(name=mark.name, succeeded=mark.succeeded) for mark in self.marks)
        return [*marked, Subtask(name="", succeeded=True)]

    def retimed(self, latencies: Mapping[str, Latency]) -> Self:
        """As if it had been read with these."""
        if latencies == self.latencies:
            return self
        cameras, repeats_ns = {}, {}
        for slot, frames in self.cameras.items():
            later_ns = self.latencies[slot].shift_ns - latencies[slot].shift_ns
            cameras[slot], repeats_ns[slot] = frames.copy(), self.repeats_ns[slot] + later_ns
            cameras[slot]["capture_ns"] += later_ns
        return replace(self, latencies=latencies, cameras=cameras, repeats_ns=repeats_ns)

    def with_tcp_offsets(self, offsets: Mapping[Side, Pose]) -> Self:
        """As if they had been recorded."""
        rig = self.header.rig
        grippers = rig.grippers | {
            side: rig.grippers[side].model_copy(update={"tcp_offset": offset})
            for side, offset in offsets.items()
        }
        rig = rig.model_copy(update={"grippers": grippers})
        return replace(self, header=self.header.model_copy(update={"rig": rig}))

    def since_the_stop(self, flags: list[Flag]) -> list[Flag]:
        return [flag for flag in flags if flag not in self.result.flags]


def read_streams(path: Path, latencies: Mapping[str, Latency] | None = None) -> Streams:
    """Without `latencies`, those frozen in the recording are used."""
    with EpisodeReader.open(path) as reader:
        settings = reader.header.settings
        latencies = latencies or recorded_latencies(reader.header.rig, settings)
        frames = {slot: _frames(reader, slot, latencies[slot]) for slot in settings.cameras}
        vectors = _robot_vectors(reader)
        rest = _rest(settings.robot, vectors.get(RobotStream.QPOS, {}))
        old = {
            slot: rest.stale(each["capture_ns"], repeats(each[["size", "crc"]]))
            for slot, each in frames.items()
        }
        return Streams(
            header=reader.header,
            result=reader.result,
            latencies=latencies,
            cameras={slot: each[~old[slot]] for slot, each in frames.items()},
            repeats_ns={slot: each["capture_ns"][old[slot]] for slot, each in frames.items()},
            poses={body: _poses(reader, body) for body in Body},
            angles={side: _angles(reader, side) for side in Side},
            marks=[
                TimedMark(capture_ns=mark.capture_ns, name=mark.name, succeeded=mark.succeeded)
                for mark in sorted(reader.marks(), key=lambda mark: mark.capture_ns)
            ],
            vectors=vectors,
        )


def _rest(robot: RobotSchema | None, qpos: Mapping[Places, Records]) -> Rest:
    rest = Rest(len(robot.value_names(RobotStream.QPOS)) if robot else 0, needed=True)
    for places, readings in qpos.items():
        good = np.flatnonzero(readings["good"])
        kept = readings[good[~repeats(readings["capture_ns"][good] // STEP_NS)]]
        for capture_ns, joints in zip(kept["capture_ns"].tolist(), kept["values"], strict=True):
            rest.add(capture_ns, joints.tolist(), places)
    return rest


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
    with np.errstate(over="ignore"):
        far, length = np.linalg.norm(position, axis=1), np.linalg.norm(orientation, axis=1)
    is_a_pose = (far <= LARGEST_VALUE) & (length > SHORTEST_QUATERNION) & (length <= LARGEST_VALUE)
    columns = {
        "position": position,
        "orientation": orientation,
        "usable": usable & is_a_pose,
        "confidence": confidence,
    }
    poses = _in_time_order(_records(capture_ns, columns))
    poses["usable"] &= ~_stuck_until_lost(poses)
    return poses


def _stuck_until_lost(poses: Records) -> Bools:
    """The poses that `quality.jumps` counts as lost before their loss was reported."""
    capture_ns, index = poses["capture_ns"], np.arange(len(poses))
    stuck = repeats(poses["position"])
    doubtful = stuck & poses["usable"] & (poses["confidence"] != CONFIDENCE[Tracking.STILL])
    verdict = np.minimum.accumulate(np.where(doubtful, len(poses) - 1, index)[::-1])[::-1]
    last_turn = np.maximum.accumulate(np.where(repeats(poses["orientation"]), -1, index))
    turned = last_turn > np.maximum.accumulate(np.where(doubtful, -1, index))
    recent = capture_ns[verdict] - capture_ns <= NOTICED_WITHIN_NS
    return np.asarray((stuck & ~poses["usable"])[verdict] & (recent | turned))


def _angles(reader: EpisodeReader, side: Side) -> Records:
    capture_ns, angle_rad, ok = reader.encoder(side)
    good = ok & (np.abs(angle_rad) <= LARGEST_VALUE)
    return _in_time_order(_records(capture_ns, {"angle_rad": angle_rad, "good": good}))


def _robot_vectors(reader: EpisodeReader) -> dict[RobotStream, dict[Places, Records]]:
    robot = reader.header.settings.robot
    if robot is None:
        return {}
    return {
        stream: {
            places: _vectors(part)
            for places, part in reader.parts(stream, len(robot.value_names(stream))).items()
        }
        for stream in robot.streams
    }


def _vectors(part: Part) -> Records:
    """One that is misshapen, or has a value that a row cannot hold, is not good."""
    good = np.asarray((np.abs(part.values) <= LARGEST_VALUE).all(axis=1))
    return _in_time_order(_records(part.capture_ns, {"values": part.values, "good": good}))


def _records(capture_ns: Ints, columns: Mapping[str, NDArray[np.generic]]) -> Records:
    columns = {"capture_ns": capture_ns, **columns}
    fields = [(name, values.dtype, values.shape[1:]) for name, values in columns.items()]
    records: Records = np.zeros(len(capture_ns), fields)
    for name, values in columns.items():
        records[name] = values
    return records


def _in_time_order(records: Records) -> Records:
    return records[np.argsort(records["capture_ns"], kind="stable")]
