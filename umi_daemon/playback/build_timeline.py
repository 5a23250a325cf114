"""From a prepared episode to its timeline, without I/O. Only a child process imports this."""

import math

import numpy as np
from scipy.spatial.transform import Rotation

from umi_daemon.deploy.poses import as_columns, inverse
from umi_daemon.export.align.handheld import as_matrix, poses_at
from umi_daemon.export.align.resample import continuous
from umi_daemon.export.align.streams import Streams
from umi_daemon.export.align.table import (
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
from umi_daemon.export.plan.plan import Span, TakePlan, Usage
from umi_daemon.export.prepare.prepared import PreparedEpisode
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.slots import Body, Side
from umi_daemon.playback.timeline import (
    MAX_POINTS,
    CameraVideo,
    Hand,
    Series,
    SubtaskSpan,
    Timeline,
    Track,
)
from umi_daemon.recording.quality.rest import runs

DECIMALS = 4
MAX_SPANS = 500


def build_timeline(
    take: TakePlan, episode: PreparedEpisode, streams: Streams, usage: Usage
) -> Timeline:
    """`episode` is the whole take."""
    header, fps = episode.header, episode.header.settings.fps
    points = np.arange(0, episode.length, math.ceil(episode.length / MAX_POINTS))
    since_start_s = column(episode.features, CAPTURE_TIME) - header.started_wall_ns / SECOND_NS
    head = None
    if episode.anchor:
        times_ns = (since_start_s[points] * SECOND_NS).astype(np.int64)
        poses = poses_at(streams, Body.HEAD, times_ns)[0]
        head = _track(as_columns(inverse(as_matrix(episode.anchor)) @ poses))
    subtask_of_row = column(episode.features, SUBTASK_INDEX)

    def on_video_clock(span_s: Span) -> Span:
        start_s, end_s = np.clip(np.array(span_s) - since_start_s[0], 0, episode.length / fps)
        return round(float(start_s), DECIMALS), round(float(end_s), DECIMALS)

    stretches_s = list(map(on_video_clock, usage.stretches_s))
    cuts = [cut.model_copy(update={"span_s": on_video_clock(cut.span_s)}) for cut in usage.cuts]
    used = np.zeros(episode.length, bool)
    for start_s, end_s in stretches_s:
        used[round(start_s * fps) : round(end_s * fps)] = True
    return Timeline(
        episode_id=header.id,
        fps=fps,
        duration_s=episode.length / fps,
        times_s=(points / fps).round(DECIMALS).tolist(),
        videos=[
            CameraVideo(slot=slot, size=spec.size, rectified=bool(spec.rectification))
            for slot, spec in take.videos.items()
        ],
        hands={} if header.settings.robot else _hands(episode, points),
        head=head,
        series=_series(episode, points),
        subtasks=[
            SubtaskSpan(index=index, name=subtask.name, succeeded=subtask.succeeded, span_s=span_s)
            for index, subtask in enumerate(take.labels.named(episode.subtasks))
            for span_s in _spans(subtask_of_row == index, fps)
        ],
        flags=[
            flag.model_copy(update={"spans_s": list(map(on_video_clock, flag.spans_s))})
            for flag in [*take.labels.flags, *take.spans.flags]
        ],
        usage=usage.model_copy(update={"stretches_s": stretches_s, "cuts": cuts}),
        invalid_spans_s=_spans(used & (column(episode.features, VALID) == 0), fps),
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
        orientations=continuous(rotations.as_quat()).round(DECIMALS).tolist(),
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
    spans_s = (runs(rows)[:MAX_SPANS] / fps).round(DECIMALS)
    return [(start, end) for start, end in spans_s.tolist()]
