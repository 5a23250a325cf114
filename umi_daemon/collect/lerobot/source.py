"""Puts an episode together from its rows, streams, cameras and text."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from umi_daemon.collect.lerobot.cameras import Camera, is_camera, read_cameras
from umi_daemon.collect.lerobot.dataset import Dataset, Feature
from umi_daemon.collect.lerobot.files import UnusableError
from umi_daemon.collect.lerobot.names import as_name, quoted
from umi_daemon.collect.lerobot.rows import Rows
from umi_daemon.collect.lerobot.streams import read_streams
from umi_daemon.collect.lerobot.texts import read_texts
from umi_daemon.collect.lerobot.vectors import Vectors
from umi_daemon.model.robot_limits import MAX_FPS
from umi_daemon.model.samples import RobotStream

# An export makes these anew.
BOOKKEEPING = ("timestamp", "frame_index", "episode_index", "index", "task_index")


@dataclass(frozen=True)
class Choices:
    """The user's, by the dataset's own names."""

    columns: dict[str, list[str]] = field(default_factory=dict)  # by stream
    left_out: list[str] = field(default_factory=list)
    wanted: dict[RobotStream, str] = field(default_factory=dict)  # if the dataset has them


@dataclass(frozen=True)
class SourceEpisode:
    dataset_name: str
    fingerprint: str  # of the dataset
    index: int
    robot_type: str
    fps: int
    texts: list[str]  # one for each row
    streams: dict[RobotStream, Vectors]
    columns: dict[RobotStream, str]  # in a project
    cameras: dict[str, Camera]
    notes: list[str]  # all that is not kept as it is

    @property
    def length(self) -> int:
        return len(self.texts)

    @property
    def has_actions(self) -> bool:
        return any(stream.is_command for stream in self.streams)


def read_episode(root: Path, index: int | None, choices: Choices) -> SourceEpisode:
    notes: list[str] = []
    dataset = Dataset(root)
    entry = dataset.entry(index)
    rows = Rows(dataset, entry, notes)
    features = _features(dataset, rows, choices.left_out)
    filmed = {key: feature for key, feature in features.items() if is_camera(feature)}
    others = {key: feature for key, feature in features.items() if key not in filmed}
    chosen = {stream.value: [key] for stream, key in choices.wanted.items() if key in others}
    chosen |= {stream: keys for stream, keys in choices.columns.items() if keys}
    streams, columns = read_streams(rows, others, chosen, notes)
    times_s = _times_s(rows, dataset.info.fps, notes)
    episode = SourceEpisode(
        dataset_name=root.resolve().name,
        fingerprint=dataset.fingerprint([vectors.keys for vectors in streams.values()]),
        index=entry["episode_index"],
        robot_type=_robot_type(dataset.info.robot_type, notes),
        fps=_fps(dataset.info.fps, notes),
        texts=read_texts(dataset, entry, rows, notes),
        streams=streams,
        columns=columns,
        cameras=read_cameras(dataset, entry, rows, times_s, filmed, notes),
        notes=notes,
    )
    if extras := dataset.extras(entry):
        notes.append(f"left out of the metadata: {quoted(extras)}")
    if not episode.has_actions:
        notes.append("there is no action, so an export takes the next state and drops the last row")
    return episode


def _features(dataset: Dataset, rows: Rows, left_out: list[str]) -> dict[str, Feature]:
    """In v2, lerobot also reads a column that is not declared."""
    undeclared = (key for key in rows.types if key not in dataset.info.features)
    features = dataset.info.features | dict.fromkeys(undeclared, Feature())
    if unknown := [key for key in left_out if key not in features]:
        problem = f"has no {quoted(unknown)} to leave out; it has {quoted(features)}"
        raise UnusableError(dataset.root, problem)
    return {key: each for key, each in features.items() if key not in (*BOOKKEEPING, *left_out)}


def _times_s(rows: Rows, fps: float, notes: list[str]) -> NDArray[np.float64]:
    """Where each row's picture is in a video, from the episode's start."""
    even_s = np.arange(rows.length) / fps
    times_s = rows.scalars("timestamp") if "timestamp" in rows.types else even_s
    if not np.isfinite(times_s).all():
        raise UnusableError(rows.path, "a row has no timestamp")
    if (off_s := np.abs(times_s - times_s[0] - even_s).max()) > 0.5 / fps:
        notes.append(f"the rows are played evenly, up to {off_s:.3f} s from their timestamps")
    return times_s


def _fps(given: float, notes: list[str]) -> int:
    fps = min(max(round(given), 1), MAX_FPS)
    if fps != given:
        notes.append(f"every row is played, but at {fps} rows a second, and not {given:g}")
    return fps


def _robot_type(given: object, notes: list[str]) -> str:
    name = as_name(str(given or "unknown"))
    if given and name != given:
        notes.append(f"the robot's type {given!r} becomes {name!r}")
    return name
