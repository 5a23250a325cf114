"""Reads a recording's motion: the path of its hands or joints, and where its jaws closed."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from umi_daemon.deploy.forms.full import FullForm
from umi_daemon.deploy.poses import inverse
from umi_daemon.export.align.handheld import openings_at, poses_at
from umi_daemon.export.align.resample import nearest
from umi_daemon.export.align.streams import Streams, read_streams
from umi_daemon.export.align.table import Floats, Ints
from umi_daemon.export.align.vectors import Vectors
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.slots import Body, Side
from umi_daemon.overview.motion import Closing, Motion

FPS = 30
MAX_POINTS = 120
MAX_CLOSINGS = 200  # of each hand
JAWS_M = 0.1  # opening the jaws fully counts as much as moving a hand so far
# Shares of the jaws' travel. They have closed once they have gone so far, and then come to rest.
CLOSING = 0.1
AT_REST, REST_ROWS = 0.02, 5


def read_motion(file: Path) -> Motion:
    try:
        streams = read_streams(file)
        instants_ns = np.arange(0, streams.duration_ns, SECOND_NS // FPS)
        of_its_kind = _of_joints if streams.header.settings.robot else _of_hands
        return of_its_kind(streams, instants_ns) if len(instants_ns) else Motion()
    except InvalidInputError:
        return Motion()


def closing_rows(openings: Floats) -> Iterator[int]:
    """Where the jaws come to rest after closing. A later squeeze is part of the same grasp."""
    widest, narrowest, closed = 0.0, 1.0, False
    for row, opening in enumerate(openings.tolist()):
        if closed:
            narrowest = min(narrowest, opening)
            widest, closed = opening, opening < narrowest + CLOSING
        elif opening > widest - CLOSING:
            widest = max(widest, opening)
        elif opening - openings[row : row + REST_ROWS].min() < AT_REST:
            narrowest, closed = opening, True
            yield row


def _of_hands(streams: Streams, instants_ns: Ints) -> Motion:
    samples = [poses["usable"] for poses in streams.poses.values()]
    if not all(each.any() for each in [*samples, *(a["good"] for a in streams.angles.values())]):
        return Motion()
    head = poses_at(streams, Body.HEAD, instants_ns[:1])[0][0]
    from_world = inverse(FullForm(()).origin(head))
    columns, closings = [], []
    for side in Side:
        poses, tracked = poses_at(streams, side, instants_ns)
        positions = (from_world @ poses)[:, :3, 3].round(3)
        openings = openings_at(streams, side, instants_ns)[0]
        columns += [positions, openings * JAWS_M]
        closings += [
            Closing(time_s=round(row / FPS, 2), side=side, position=positions[row].tolist())
            for row in closing_rows(openings)
            if tracked[row]
        ][:MAX_CLOSINGS]
    return _thinned(np.column_stack(columns), Motion(closings=closings))


def _of_joints(streams: Streams, instants_ns: Ints) -> Motion:
    """A robot does not say which way its gripper closes, so it has no grasps."""
    readings = Vectors.of(streams, RobotStream.QPOS)
    if readings.never_given:
        return Motion()
    joints = np.empty((len(instants_ns), len(readings.names)))
    for group in (each.true for each in readings.groups):
        joints[:, group.places] = group.values[nearest(group.stamps_ns, instants_ns)]
    return _thinned(joints, Motion(handheld=False))


def _thinned(values: Floats, motion: Motion) -> Motion:
    rows = np.arange(0, len(values), math.ceil(len(values) / MAX_POINTS))
    times_s, points = (rows / FPS).round(2).tolist(), values[rows].round(3).tolist()
    return motion.model_copy(update={"times_s": times_s, "points": points})
