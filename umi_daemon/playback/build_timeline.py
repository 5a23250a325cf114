"""From a prepared episode to what playback keeps of it, without I/O. Only a child imports this."""

import numpy as np
from scipy.spatial.transform import Rotation

from umi_daemon.deploy.poses import as_columns, inverse
from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.edits import shown_marks
from umi_daemon.export.align.handheld import as_matrix, poses_at
from umi_daemon.export.align.resample import continuous
from umi_daemon.export.align.table import ACTION, STATE, VALID, Bools, Floats, Ints, column
from umi_daemon.export.plan.plan import Span, TakePlan, TimedMark
from umi_daemon.export.prepare.prepared import PreparedEpisode, undecodable_in
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.settings import ActionSource
from umi_daemon.model.slots import TRACKERS, Body, Side
from umi_daemon.playback.kept import WholeTake
from umi_daemon.playback.stand_ins import Missing
from umi_daemon.playback.timeline import (
    DECIMALS,
    CameraVideo,
    Hand,
    Recorded,
    Series,
    Track,
    shown_rows,
)
from umi_daemon.recording.quality.rest import runs

MAX_SPANS = 500


def build_whole_take(
    take: TakePlan,
    episode: PreparedEpisode,
    alignment: Alignment,
    recorded_marks: list[TimedMark],
    missing: Missing,
) -> WholeTake:
    """`episode` has every row of the take."""
    header, fps, times_ns = episode.header, episode.header.settings.fps, alignment.whole.times_ns
    points = np.array(shown_rows(episode.length))
    head = None
    if episode.anchor and Body.HEAD not in missing.bodies:
        poses = poses_at(alignment.streams, Body.HEAD, times_ns[points])[0]
        head = _track(as_columns(inverse(as_matrix(episode.anchor)) @ poses))
    files = {slot: video.path for slot, video in episode.videos.items()}
    recorded = Recorded(
        episode_id=header.id,
        fps=fps,
        duration_s=episode.length / fps,
        times_s=(points / fps).round(DECIMALS).tolist(),
        videos=[
            CameraVideo(
                slot=slot,
                size=spec.size,
                rectified=bool(spec.rectification),
                version=files[slot].stem,
            )
            for slot, spec in take.videos.items()
        ],
        hands={} if header.settings.robot else _hands(episode, points, missing),
        head=head,
        series=_series(episode, points, take.features.actions),
    )
    return WholeTake(
        recorded=recorded,
        videos={slot: file.name for slot, file in files.items()},
        first_row_s=int(times_ns[0]) / SECOND_NS,
        marks=shown_marks(recorded_marks, alignment.whole, fps),
        invalid_spans_s=_spans(column(episode.features, VALID) == 0, fps),
        undecodable=undecodable_in([episode]),
        flags=episode.flags,
    )


def _hands(episode: PreparedEpisode, points: Ints, missing: Missing) -> dict[Side, Hand]:
    now, then = column(episode.features, STATE), column(episode.features, ACTION)
    hands = {}
    for side, first in zip(Side, (0, 10), strict=True):
        if TRACKERS[side] in missing.bodies:
            continue
        values = now[points, first : first + 10]
        step_m = np.linalg.norm(then[:, first : first + 3] - now[:, first : first + 3], axis=1)
        # The peak between two points, so that thinning hides no jump.
        speeds = np.maximum.reduceat(step_m, points) * episode.header.settings.fps
        hands[side] = Hand(
            **dict(_track(values)),
            openings=[] if side in missing.jaws else values[:, 9].round(DECIMALS).tolist(),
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


def _series(episode: PreparedEpisode, points: Ints, actions: ActionSource | None) -> list[Series]:
    robot = episode.header.settings.robot
    streams = {key: stream for stream, key in robot.streams.items()} if robot else {}
    if actions is ActionSource.NEXT_STATE:  # then that column holds no commands
        streams.pop(ACTION, None)
    return [
        Series(
            key=feature.key,
            stream=streams[feature.key],
            names=list(feature.names),
            values=column([feature], feature.key)[points].T.round(DECIMALS).tolist(),
        )
        for feature in episode.features
        if feature.names and feature.key in streams
    ]


def _spans(rows: Bools, fps: int) -> list[Span]:
    spans_s = (runs(rows)[:MAX_SPANS] / fps).round(DECIMALS)
    return [(start, end) for start, end in spans_s.tolist()]
