"""An episode's state and actions, as a robot's streams."""

from collections.abc import Mapping

import numpy as np

from umi_daemon.collect.lerobot.columns import columns_for
from umi_daemon.collect.lerobot.dataset import Feature
from umi_daemon.collect.lerobot.files import UnusableError
from umi_daemon.collect.lerobot.names import quoted
from umi_daemon.collect.lerobot.rows import Rows
from umi_daemon.collect.lerobot.vectors import Vectors, holds_numbers, read_vectors
from umi_daemon.model.samples import RobotStream

# What a project calls each stream's column, and then what it calls it if the dataset has other
# values under that name.
COLUMNS = {
    RobotStream.QPOS: ("observation.qpos", "observation.state"),
    RobotStream.EEF: ("observation.eef", "observation.replayed_eef"),
    RobotStream.ACTION_QPOS: ("action.qpos", "action"),
    RobotStream.ACTION_EEF: ("action.eef", "action.replayed_eef"),
}
STEMS = dict(zip(RobotStream, ("j", "eef", "a", "eef"), strict=True))  # of values with no name


def read_streams(
    rows: Rows, features: dict[str, Feature], chosen: Mapping[str, list[str]], notes: list[str]
) -> tuple[dict[RobotStream, Vectors], dict[RobotStream, str]]:
    """With the column that each gets. Every one of `features` that is not kept gets a note."""
    numeric = [key for key in features if key in rows.types and holds_numbers(rows.types[key])]
    if wrong := [key for keys in chosen.values() for key in keys if key not in numeric]:
        problem = f"has no column of numbers called {quoted(wrong)}; it has {quoted(numeric)}"
        raise UnusableError(rows.path, problem)
    if "action" in features and "action" not in numeric and not chosen.get(RobotStream.ACTION_QPOS):
        advice = "name another with --action-column, or replay without it with --leave-out"
        raise UnusableError(rows.path, f"'action' holds no numbers; {advice}")
    streams: dict[RobotStream, Vectors] = {}
    for stream in RobotStream:
        said: list[str] = []
        try:
            if keys := columns_for(stream, numeric, chosen):
                streams[stream] = read_vectors(rows, keys, features, STEMS[stream], said)
                notes += said
        except UnusableError:
            # A robot with no end effector may fill its column with NaN. It is listed below.
            has_joints = not stream.is_command or RobotStream.ACTION_QPOS in streams
            if not (stream in (RobotStream.EEF, RobotStream.ACTION_EEF) and has_joints):
                raise
    if RobotStream.QPOS not in streams:
        advice = f"name it with --state-column, among {quoted(numeric)}" if numeric else ""
        problem = f"a replay needs the robot's state; {advice or 'no column holds numbers'}"
        raise UnusableError(rows.path, problem)

    action = next((stream for stream in streams if stream.is_command), None)
    columns, kept = {}, set[str]()
    for stream, vectors in streams.items():
        usual, spare = COLUMNS[stream]
        is_taken = usual in numeric and not _holds(rows, usual, vectors)
        columns[stream] = column = spare if is_taken else usual
        exported = "action" if stream is action else spare if stream is RobotStream.QPOS else column
        kept.update(vectors.keys, () if is_taken else [usual])
        if vectors.keys != [exported]:
            becomes = "are joined as" if len(vectors.keys) > 1 else "is renamed to"
            notes.append(f"{quoted(vectors.keys)} {becomes} {exported!r}")
    if left_out := [key for key in features if key not in kept]:
        notes.append(f"left out, as a project has no place for them: {quoted(left_out)}")
    return streams, columns


def _holds(rows: Rows, key: str, vectors: Vectors) -> bool:
    """As in our own datasets, which have the state and the action under two names each."""
    return vectors.keys == [key] or all(
        np.array_equal(cell, vectors.values[row]) for row, cell in rows.cells(key, at_once=100)
    )
