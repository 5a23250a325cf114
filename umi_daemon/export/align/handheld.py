"""State and action of a handheld take: the hands' motion, in the form that the plan has chosen."""

import math
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from umi_daemon.deploy.forms import FORMS, JOINT_FORMS
from umi_daemon.deploy.forms.form import HEAD, Form, Motion
from umi_daemon.deploy.forms.full import FullForm
from umi_daemon.deploy.jaws import Jaws
from umi_daemon.deploy.poses import pose_of
from umi_daemon.export.align.resample import blend, latest, rotation_matrices
from umi_daemon.export.align.rows import Rows, in_motion
from umi_daemon.export.align.smoothing import smoothed
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import (
    ACTION,
    STATE,
    TRACKER_CONFIDENCE,
    Bools,
    Feature,
    Floats,
    Ints,
)
from umi_daemon.export.plan.options import TcpFrame
from umi_daemon.export.plan.plan import FeaturePlan, RowChoices
from umi_daemon.model.arm import Joint
from umi_daemon.model.calibration import gripper_geometry, start_boxes
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.poses import Pose
from umi_daemon.model.rig_record import GripperRecord
from umi_daemon.model.slots import TRACKERS, Body, Side
from umi_daemon.model.text import Text

BODIES: dict[str, Body] = {**{side.value: body for side, body in TRACKERS.items()}, HEAD: Body.HEAD}

# What a waiting hand stays within: 1 cm, about 5 degrees, and 5% of the jaws' travel.
IDLE_TOLERANCES = [0.01] * 3 + [0.09] * 6 + [0.05]
START_ROWS = 3


def form_of(choices: RowChoices) -> Form:
    hands = tuple(side.value for side in choices.hands)
    if robot := choices.robot:
        joints = {side.value: [*map(_described, robot.arms[side].joints)] for side in choices.hands}
        return JOINT_FORMS[choices.form_name](hands, joints=joints)
    return FORMS[choices.form_name](hands, choices.head, choices.tcp_frame is TcpFrame.MIRRORED)


def _described(joint: Joint) -> dict[str, object]:
    return {"name": joint.name, "unit": "m" if joint.slides else "rad", "limits": joint.limits}


def require_calibration(streams: Streams, choices: RowChoices) -> None:
    """Raises what making the rows would, without making them."""
    if not streams.header.settings.robot:
        for side in choices.hands:
            _gripper(streams, side)


def handheld_rows(streams: Streams, instants_ns: Ints, origin_ns: int, plan: FeaturePlan) -> Rows:
    """Nothing beyond `instants_ns` is smoothed in, since a cut may lie there."""
    choices, form = plan.rows, form_of(plan.rows)
    origin = origin_at(streams, form, origin_ns)
    motion, measured = motion_at(streams, form, instants_ns)
    if choices.smooth_ms:
        window = choices.smooth_ms * streams.header.settings.fps / 1000
        motion = replace(motion, poses={n: smoothed(p, window) for n, p in motion.poses.items()})
    if form.in_metres:
        motion = replace(motion, jaws={s.value: m for s, m in widths_of(motion, plan).items()})
    return rows_of(motion.seen_from(origin), streams, instants_ns, measured, origin, choices)


def rows_of(
    motion: Motion,
    streams: Streams,
    instants_ns: Ints,
    measured: Bools,
    origin: Floats,
    choices: RowChoices,
) -> Rows:
    form = form_of(choices)
    features = [
        _vector(STATE, form.states(motion)[:-1], (value.name for value in form.state_values)),
        _vector(ACTION, form.actions(motion), (value.name for value in form.action_values)),
    ]
    if not choices.trainer:  # which would take it for an input
        features.append(_confidences(streams, choices.hands, instants_ns[:-1]))
    half_rad = math.atan2(origin[1, 0], origin[0, 0]) / 2
    anchor = Pose(tuple(origin[:3, 3].tolist()), (0, 0, math.sin(half_rad), math.cos(half_rad)))
    return Rows(instants_ns, measured, features, anchor)


def hands_in_motion(streams: Streams, instants_ns: Ints, choices: RowChoices) -> slice:
    form = form_of(choices)
    motion = motion_at(streams, form, instants_ns[:-1])[0]
    values = FullForm(form.hands).states(motion.seen_from(origin_at(streams, form, instants_ns[0])))
    tolerances = np.tile(IDLE_TOLERANCES, len(form.hands))
    return in_motion(values, tolerances, streams.header.settings.fps)


def hands_outside_start_range(
    streams: Streams, instants_ns: Ints, choices: RowChoices
) -> list[Side]:
    """Only modes with headset video have a start range, and it matters only from the head."""
    settings = streams.header.settings
    if not settings.capture_mode.eye_slots or not choices.from_head or not len(instants_ns):
        return []
    form, boxes = form_of(choices), start_boxes(settings.mount)
    motion = motion_at(streams, form, instants_ns[:START_ROWS])[0]
    poses = motion.seen_from(origin_at(streams, form, instants_ns[0])).poses
    return [
        side
        for side in choices.hands
        if any(any(boxes[side].overshoot(tuple(pose[:3, 3]))) for pose in poses[side])
    ]


def as_matrix(pose: Pose) -> Floats:
    return pose_of(pose.position, rotation_matrices(np.array([pose.orientation]))[0])


def poses_at(streams: Streams, name: str, instants_ns: Ints) -> tuple[Floats, Bools]:
    """Of a hand's TCP or the head, in the headset's world, and whether each is measured."""
    samples = streams.poses[BODIES[name]]
    moving = blend(samples["capture_ns"], samples["usable"], instants_ns)
    rotations = rotation_matrices(moving.spherical(samples["orientation"]))
    poses = pose_of(moving.linear(samples["position"]), rotations)
    if name != HEAD:
        poses = poses @ as_matrix(_gripper(streams, Side(name)).tcp_offset)
    return poses, moving.measured


def openings_at(streams: Streams, side: Side, instants_ns: Ints) -> tuple[Floats, Bools]:
    """From 0, closed, to 1, and whether each is measured."""
    angles, travel_rad = streams.angles[side], _gripper(streams, side).travel_rad
    turning = blend(angles["capture_ns"], angles["good"], instants_ns)
    angles_rad = turning.linear(angles["angle_rad"][:, None])[:, 0]
    return np.clip(angles_rad / travel_rad, 0, 1), turning.measured


def widths_of(motion: Motion, plan: FeaturePlan) -> dict[Side, Floats]:
    """In metres, from openings."""
    return {side: _jaws(m).width_m(motion.jaws[side]) for side, m in plan.open_widths_m.items()}


def origin_at(streams: Streams, form: Form, time_ns: int) -> Floats:
    return form.origin(poses_at(streams, form.origin_body, np.array([time_ns]))[0][0])


def motion_at(streams: Streams, form: Form, instants_ns: Ints) -> tuple[Motion, Bools]:
    """With openings, and for each instant whether nothing is bridged."""
    poses, openings, measured = {}, {}, []
    for name in (*form.hands, *[HEAD] * form.head):
        poses[name], sound = poses_at(streams, name, instants_ns)
        measured.append(sound)
    for side in map(Side, form.hands):
        openings[side.value], sound = openings_at(streams, side, instants_ns)
        measured.append(sound)
    return Motion(poses, openings), np.all(measured, axis=0)


def _gripper(streams: Streams, side: Side) -> GripperRecord:
    if gripper := streams.header.rig.grippers.get(side):
        return gripper
    message = Text("the {side} gripper has no calibration", side=side.text)
    raise InvalidInputError("no_calibration", message)


def _jaws(open_width_m: float) -> Jaws:
    geometry = gripper_geometry()
    return Jaws(geometry.finger_length_m, geometry.hinge_offset_m, open_width_m)


def _confidences(streams: Streams, hands: list[Side], times_ns: Ints) -> Feature:
    samples = {TRACKERS[side]: streams.poses[TRACKERS[side]] for side in hands}
    values = [each["confidence"][latest(each["capture_ns"], times_ns)] for each in samples.values()]
    return _vector(TRACKER_CONFIDENCE, np.stack(values, 1), (f"{b}.confidence" for b in samples))


def _vector(key: str, values: Floats, names: Iterable[str]) -> Feature:
    return Feature(key, values.astype(np.float32), tuple(names))
