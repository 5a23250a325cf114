"""What a fit finds. This is also its JSON, which docs/datasets/robot-fit.md describes.

Times are playback's seconds.
"""

from enum import StrEnum

from umi_daemon.export.plan.plan import Cut, Span
from umi_daemon.model.arm import Hindrance, Transform, Trouble
from umi_daemon.model.base import Model
from umi_daemon.model.poses import Vector
from umi_daemon.model.slots import Side


class Verdict(StrEnum):
    FOLLOWS = "follows"
    FOLLOWS_WHERE_TRACKED = "follows_where_tracked"
    CANNOT_FOLLOW = "cannot_follow"


class ToldTrouble(Trouble):
    message: str


class TakeFit(Model):
    id: str
    label: str
    file: str
    verdict: Verdict
    duration_s: float  # of the recording
    judged_s: float  # what trimming leaves of that
    followed_s: float
    untracked_s: float
    kept_s: float  # by an export
    stretches_s: list[Span]  # each of which becomes an episode
    slow_down: float | None  # for all of the take, so that no joint is too fast
    other_posture: list[Side]
    below_table_m: float | None
    troubles: list[ToldTrouble]
    other_cuts: list[Cut]  # for which the arm is not to blame
    notices: list[str]

    @property
    def share(self) -> float:
        return self.followed_s / self.judged_s


class Unchecked(Model):
    """A file that was chosen, and has no verdict."""

    file: str
    code: str
    message: str
    by_choice: bool  # such as a take that failed its review; or else something is wrong with it


class FitArm(Model):
    base: Transform
    tool: Transform
    posture: list[float]
    base_was_searched: bool
    tip: str
    joints: list[str]
    speeds: list[float]


class ToldPlacement(Model):
    words: list[str]
    flags: list[str]
    middle: Vector
    lowest_m: float


class Totals(Model):
    takes: int
    cannot_follow: int
    duration_s: float
    judged_s: float
    followed_s: float
    untracked_s: float
    kept_s: float


class Remedy(Model):
    reason: Hindrance
    takes: int
    message: str


class FitReport(Model):
    robot: str
    arms: dict[Side, FitArm]
    max_opening_m: float | None
    tool_radius_m: float
    placement: ToldPlacement
    assumed: list[str]
    not_checked: str
    totals: Totals
    advice: list[Remedy]
    notices: list[str]  # about the takes together
    takes: list[TakeFit]
    unchecked: list[Unchecked]

    @property
    def is_clean(self) -> bool:
        return not self.totals.cannot_follow and all(each.by_choice for each in self.unchecked)
