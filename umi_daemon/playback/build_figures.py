"""Follows a take as its verdict does, and draws the arms beside the timeline's hands.

Only a child process imports this.
"""

from dataclasses import replace

import numpy as np

from umi_daemon.deploy.forms.full import FullForm
from umi_daemon.deploy.poses import Floats, inverse
from umi_daemon.export.align.hand_paths import frame_of
from umi_daemon.export.align.handheld import origin_at
from umi_daemon.export.align.table import Bools, Ints
from umi_daemon.export.plan.plan import Span
from umi_daemon.export.planning.aligning import align_hands, paths_to_judge
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.follow import follow
from umi_daemon.kinematics.transforms import matrix_of, transform_of
from umi_daemon.model.arm import Placement, Robot
from umi_daemon.playback.kept import Kept
from umi_daemon.playback.kept_streams import streams_of
from umi_daemon.playback.played_arm import Figure, Figures
from umi_daemon.playback.timeline import DECIMALS, shown_rows
from umi_daemon.recording.quality.rest import runs


def build_figures(kept: Kept, robot: Robot, placement: Placement) -> Figures:
    """Raises if the take has nothing to judge."""
    alignment = align_hands(kept.source, streams_of(kept))
    hands = paths_to_judge(alignment)
    first, rows, fps = alignment.window[0], len(alignment.whole.times_ns), hands.fps
    following = follow(robot, placement, replace(hands, start_s=first / fps))

    def shown(start: int, stop: int) -> Span:
        """The take's last instant is only an action, and counts as the row before it."""
        start, stop = min(start, rows - 1), min(stop, rows)
        return round(start / fps, DECIMALS), round(stop / fps, DECIMALS)

    judged = np.zeros(rows + 1, bool)
    judged[slice(*alignment.window)] = hands.known
    points = np.array(shown_rows(rows))
    origin = origin_at(alignment.streams, FullForm(()), alignment.whole.instants_ns[0])
    # A trim moves the dataset's frame, in which the bases stand, and leaves the timeline's.
    seen = inverse(origin) @ frame_of(alignment)
    return Figures(
        arms={
            side: _figure(
                Chain(robot.arms[side]),
                seen @ matrix_of(placement.stands[side].base),
                path.joints,
                points - first,
                judged[points],
            )
            for side, path in following.arms.items()
        },
        judged_spans_s=[shown(*run) for run in runs(judged).tolist()],
        troubles=[
            each.model_copy(update={"span_s": shown(*(round(s * fps) for s in each.span_s))})
            for each in following.troubles
        ],
    )


def _figure(chain: Chain, base: Floats, joints: Floats, instants: Ints, judged: Bools) -> Figure:
    points = chain.points(joints[instants[judged]]) @ base[:3, :3].T + base[:3, 3]
    drawn = iter(points.round(DECIMALS).tolist())
    x, y, z, qw, qx, qy, qz = (round(value, DECIMALS) for value in transform_of(base))
    return Figure(
        base_position=(x, y, z),
        base_orientation=(qx, qy, qz, qw),
        points=[next(drawn) if is_judged else None for is_judged in judged],
    )
