"""From a prepared episode to its timeline, without I/O. Only helpers import this."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from umi_daemon.export.camera_job import video_specs
from umi_daemon.export.episodes import PreparedEpisode
from umi_daemon.export.handheld import body_track
from umi_daemon.export.options import ExportOptions
from umi_daemon.export.robot import command_problem
from umi_daemon.export.streams import Streams
from umi_daemon.export.table import (
    ACTION,
    CAPTURE_TIME,
    STATE,
    SUBTASK_INDEX,
    VALID,
    Bools,
    Floats,
    Ints,
    column,
)
from umi_daemon.jobs.timeline import MAX_POINTS, Hand, Series, SubtaskSpan, Timeline, Track, Video
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.episode import EpisodeHeader, Flag
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.rig import Body, Side
from umi_daemon.model.settings import ActionSource

DECIMALS = 4
MAX_SPANS = 500


def forgiving_options(header: EpisodeHeader, streams: Streams) -> ExportOptions:
    """A plain export's, but for what would block it: a flawed take is the one to look at."""
    blind = [slot for slot, frames in streams.cameras.items() if not len(frames)]
    if len(blind) == len(streams.cameras):
        raise InvalidInputError("missing_camera", "No camera gave a frame, so there is no video")
    robot = header.settings.robot
    if robot and robot.action_source is ActionSource.COMMAND and command_problem(streams, robot):
        return ExportOptions(without_cameras=blind, action_source=ActionSource.NEXT_STATE)
    try:
        video_specs(header, ExportOptions(without_cameras=blind))
    except InvalidInputError:
        return ExportOptions(without_cameras=blind, raw_tactile=True)
    return ExportOptions(without_cameras=blind)


def draw_timeline(episode: PreparedEpisode, streams: Streams) -> Timeline:
    header, fps = episode.header, episode.header.settings.fps
    points = np.arange(0, episode.length, math.ceil(episode.length / MAX_POINTS))
    since_start_s = column(episode.features, CAPTURE_TIME) - header.started_wall_ns / SECOND_NS
    head = None
    if episode.anchor:
        track = body_track(streams, Body.HEAD, (since_start_s[points] * SECOND_NS).astype(np.int64))
        head = _track(track.values_from(episode.anchor))
    subtask_of_row = column(episode.features, SUBTASK_INDEX)
    return Timeline(
        episode_id=header.id,
        fps=fps,
        duration_s=episode.length / fps,
        times_s=(points / fps).round(DECIMALS).tolist(),
        videos=[
            Video(slot=slot, size=video.spec.size, rectified=bool(video.spec.rectification))
            for slot, video in episode.videos.items()
        ],
        hands={} if header.settings.robot else _hands(episode, points),
        head=head,
        series=_series(episode, points),
        subtasks=[
            SubtaskSpan(index=index, name=subtask.name, succeeded=subtask.succeeded, span_s=span_s)
            for index, subtask in enumerate(episode.subtasks)
            for span_s in _spans(subtask_of_row == index, fps)
        ],
        flags=[
            _on_video_clock(flag, since_start_s[0], episode.length / fps)
            for flag in episode.piece.source.flags
        ],
        invalid_spans_s=_spans(column(episode.features, VALID) == 0, fps),
    )


def _hands(episode: PreparedEpisode, points: Ints) -> dict[Side, Hand]:
    now, then = column(episode.features, STATE), column(episode.features, ACTION)
    hands = {}
    for side, first in zip(Side, (0, 10), strict=True):
        values = now[points, first : first + 10]
        step_m = np.linalg.norm(then[:, first : first + 3] - now[:, first : first + 3], axis=1)
        # The peak between two points, so that thinning hides no jump.
        speeds = np.maximum.reduceat(step_m, points) * episode.header.settings.fps
        hands[side] = Hand(
            **dict(_track(values)),
            openings=values[:, 9].round(DECIMALS).tolist(),
            speeds_m_s=speeds.round(DECIMALS).tolist(),
        )
    return hands


def _track(values: Floats) -> Track:
    forward, left = values[:, 3:6], values[:, 6:9]
    rotations = Rotation.from_matrix(np.stack([forward, left, np.cross(forward, left)], axis=2))
    return Track(
        positions=values[:, :3].round(DECIMALS).tolist(),
        orientations=rotations.as_quat().round(DECIMALS).tolist(),
    )


def _series(episode: PreparedEpisode, points: Ints) -> list[Series]:
    robot = episode.header.settings.robot
    return [
        Series(
            key=feature.key,
            names=list(feature.names),
            values=column([feature], feature.key)[points].T.round(DECIMALS).tolist(),
        )
        for feature in episode.features
        if robot and feature.names and feature.key in robot.columns.values()
    ]


def _spans(rows: Bools, fps: int) -> list[tuple[float, float]]:
    edges = np.flatnonzero(np.diff(rows, prepend=False, append=False)) / fps
    return [
        (start, end) for start, end in edges.reshape(-1, 2)[:MAX_SPANS].round(DECIMALS).tolist()
    ]


def _on_video_clock(flag: Flag, first_row_s: float, duration_s: float) -> Flag:
    spans = np.clip(np.array(flag.spans_s) - first_row_s, 0, duration_s).round(DECIMALS)
    return flag.model_copy(update={"spans_s": [(start, end) for start, end in spans.tolist()]})
