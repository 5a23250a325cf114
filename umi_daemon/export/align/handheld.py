"""State and action of a handheld take, in the vendor's layout.

A pose is x, y, z and the first two columns of its rotation matrix. The origin is the head at the
first row: its position and level heading. An opening runs from 0, closed, to 1.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from umi_daemon.export.align.resample import blend, latest, rotation_matrices
from umi_daemon.export.align.rows import Rows, in_motion
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import (
    ACTION,
    STATE,
    TRACKER_CONFIDENCE,
    Bools,
    Feature,
    Floats,
    Ints,
    column,
)
from umi_daemon.export.plan.options import TcpFrame
from umi_daemon.model.calibration import start_boxes
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import TRACKERS, Body, Side
from umi_daemon.model.text import Text

POSE_NAMES = ("x", "y", "z", "r1", "r2", "r3", "r4", "r5", "r6")
HAND_NAMES = tuple(
    name
    for side in Side
    for name in (*(f"{side}_tcp.{value}" for value in POSE_NAMES), f"{side}_gripper.pos")
)
HEAD_NAMES = tuple(f"head.{value}" for value in POSE_NAMES)
CONFIDENCE_NAMES = tuple(f"{body}.confidence" for body in TRACKERS.values())

HALF_TURN_ABOUT_X = Pose((0.0, 0.0, 0.0), (1.0, 0.0, 0.0, 0.0))
# What a waiting hand stays within: 1 cm, about 5 degrees, and 5% of the jaws' travel.
IDLE_TOLERANCES = np.tile([0.01] * 3 + [0.09] * 6 + [0.05], len(Side))
START_ROWS = 3


@dataclass(frozen=True)
class Track:
    """One body's pose at each instant."""

    positions: Floats
    rotations: Floats
    measured: Bools

    def carrying(self, offset: Pose) -> Self:
        turn = rotation_matrices(np.array([offset.orientation]))[0]
        positions = self.positions + self.rotations @ offset.position
        return type(self)(positions, self.rotations @ turn, self.measured)

    def values_from(self, origin: Pose) -> Floats:
        axes = rotation_matrices(np.array([origin.orientation]))[0]
        rotations = axes.T @ self.rotations
        positions = (self.positions - origin.position) @ axes
        return np.hstack([positions, rotations[..., 0], rotations[..., 1]])


def handheld_rows(streams: Streams, instants_ns: Ints, anchor: Pose, tcp_frame: TcpFrame) -> Rows:
    header = streams.header
    blocks, measured, confidences = [], [], []
    for side, body in TRACKERS.items():
        gripper = header.rig.grippers.get(side)
        if gripper is None:
            raise InvalidInputError(
                "no_calibration", Text("the {side} gripper has no calibration", side=side.text)
            )
        tcp = body_track(streams, body, instants_ns).carrying(gripper.tcp_offset)
        if side is Side.LEFT and tcp_frame is TcpFrame.MIRRORED:
            tcp = tcp.carrying(HALF_TURN_ABOUT_X)
        jaws, poses = streams.angles[side], streams.poses[body]
        turning = blend(jaws["capture_ns"], jaws["good"], instants_ns)
        opening = np.clip(turning.linear(jaws["angle_rad"][:, None]) / gripper.travel_rad, 0, 1)
        blocks += [tcp.values_from(anchor), opening]
        measured += [tcp.measured, turning.measured]
        confidences.append(poses["confidence"][latest(poses["capture_ns"], instants_ns[:-1])])
    names = HAND_NAMES
    if header.settings.capture_mode.eye_slots:
        head = body_track(streams, Body.HEAD, instants_ns)
        blocks.append(head.values_from(anchor))
        measured.append(head.measured)
        names += HEAD_NAMES
    states = np.hstack(blocks).astype(np.float32)
    features = [
        Feature(STATE, states[:-1], names),
        Feature(ACTION, states[1:], names),
        Feature(TRACKER_CONFIDENCE, np.stack(confidences, 1).astype(np.float32), CONFIDENCE_NAMES),
    ]
    return Rows(instants_ns, np.all(measured, axis=0), features, anchor)


def hands_in_motion(rows: Rows, fps: int) -> slice:
    return in_motion(column(rows.features, STATE)[:, : len(HAND_NAMES)], IDLE_TOLERANCES, fps)


def hands_outside_start_range(rows: Rows, header: EpisodeHeader) -> list[Side]:
    """Only modes with headset video have a start range."""
    if not header.settings.capture_mode.eye_slots:
        return []
    states = column(rows.features, STATE)
    outside = []
    for side, box in start_boxes(header.settings.mount).items():
        x = HAND_NAMES.index(f"{side}_tcp.x")
        if any(any(box.overshoot(tuple(state[x : x + 3]))) for state in states):
            outside.append(side)
    return outside


def anchor_at(streams: Streams, time_ns: int) -> Pose:
    head = streams.poses[Body.HEAD]
    first = blend(head["capture_ns"], head["usable"], np.array([time_ns]))
    position, orientation = first.linear(head["position"]), first.spherical(head["orientation"])
    return Pose(tuple(position[0].tolist()), tuple(orientation[0].tolist())).levelled()


def body_track(streams: Streams, body: Body, instants_ns: Ints) -> Track:
    poses = streams.poses[body]
    moving = blend(poses["capture_ns"], poses["usable"], instants_ns)
    rotations = rotation_matrices(moving.spherical(poses["orientation"]))
    return Track(moving.linear(poses["position"]), rotations, moving.measured)
