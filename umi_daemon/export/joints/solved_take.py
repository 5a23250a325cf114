"""State and action in a target arm's joints. A take is solved whole, and its episodes are parts."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from umi_daemon.deploy.forms.form import Motion
from umi_daemon.export.align.alignment import Alignment
from umi_daemon.export.align.hand_paths import frame_of, hand_paths
from umi_daemon.export.align.handheld import form_of, motion_at, rows_of, widths_of
from umi_daemon.export.align.rows import Rows
from umi_daemon.export.align.table import Floats
from umi_daemon.export.joints.solutions import solution
from umi_daemon.kinematics.follow import Following, follow
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.text import Text


def following_of(alignment: Alignment, cache: Path | None = None) -> Following | None:
    """None unless its rows are for an arm that is placed. Planning and preparing get the same."""
    robot, placement = alignment.features.rows.robot, alignment.features.rows.placement
    if not (robot and placement and len(alignment.grid.times_ns)):
        return None
    hands = hand_paths(alignment)
    if cache:
        return solution(robot, placement, hands, cache, alignment.streams.header.id)
    return follow(robot, placement, hands)


@dataclass(frozen=True)
class SolvedTake:
    alignment: Alignment
    following: Following
    origin: Floats  # of its frame, in the headset's world

    @classmethod
    def of(cls, alignment: Alignment, cache: Path) -> Self | None:
        following = following_of(alignment, cache)
        return cls(alignment, following, frame_of(alignment)) if following else None

    def rows(self, span: range) -> Rows:
        instants = slice(span.start, span.stop + 1)
        if not self.following.followed[instants].all():
            message = Text("the target arm cannot follow all that was planned; export it again")
            raise InvalidInputError("robot_cannot_follow", message)
        streams, features = self.alignment.streams, self.alignment.features
        instants_ns = self.alignment.grid.instants_ns[instants]
        hands, measured = motion_at(streams, form_of(features.rows), instants_ns)
        motion = Motion(
            poses={},
            jaws={side.value: each for side, each in widths_of(hands, features).items()},
            joints={side.value: arm.joints[instants] for side, arm in self.following.arms.items()},
        )
        return rows_of(motion, streams, instants_ns, measured, self.origin, features.rows)
