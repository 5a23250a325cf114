"""Which poses no hand or head could have had, for the checks at the stop and for an export alike.

A position that sticks, and is then reported lost, was lost all along: a link must see it repeat
for a while to tell. That reaches back half a second, or to where it began to turn while it stuck,
as only a tracker out of view does. A tracker that says it is still, or is never lost, is believed.
"""

import math
from collections.abc import Collection, Mapping
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.cuts import CutReason
from umi_daemon.model.slots import Body
from umi_daemon.recording.quality.gaps import FOREVER_NS, Gap, Interval

NOTICED_WITHIN_NS = 500 * MILLISECOND_NS
SHORTEST_QUATERNION = 0.5
MAX_SPEED_M_S = 10
MAX_SPIN_RAD_S = 50  # eight turns a second; a tracker that flips takes its TCP along
# No headset samples faster. Stamps that are closer came in a burst, and would inflate the speed.
SHORTEST_STEP_S = 0.01
# The headset's link takes no smaller step of the head for a recentre, and stops the take in time.
RECENTRE_M = 0.02
RECENTRE_RAD = math.radians(3)
STOPPED_WITHIN_NS = 2 * SECOND_NS

Values = TypeVar("Values", float, NDArray[np.float64])
Verdicts = bool | NDArray[np.bool_]


def is_jump(shift_m: Values, turn_rad: Values, step_s: Values) -> Verdicts:
    """For one step between true poses, or for arrays of them."""
    too_far = (shift_m > MAX_SPEED_M_S * step_s) & (shift_m > MAX_SPEED_M_S * SHORTEST_STEP_S)
    spun = (turn_rad > MAX_SPIN_RAD_S * step_s) & (turn_rad > MAX_SPIN_RAD_S * SHORTEST_STEP_S)
    return too_far | spun


def may_be_recentre(shift_m: Values, turn_rad: Values) -> Verdicts:
    return (shift_m > RECENTRE_M) | (turn_rad > RECENTRE_RAD)


def jump_gaps(body: Body, jumps: Collection[Interval]) -> list[Gap]:
    """Each is a little wider than its step, whose two poses may share a stamp."""
    return [Gap(start - 1, end + 1, CutReason.POSE_JUMP, body) for start, end in jumps if end >= 0]


def recentre_gaps(
    jumps: Mapping[Body, Collection[Interval]], suspects: Collection[Interval], duration_ns: int
) -> list[Gap]:
    """After a recentre the take's frame is gone, so nothing is left from there on.

    It shows as a jump of the head together with a tracker. A small one shows only to the link,
    which ends the take: for such a take, give as `suspects` the head's steps that may be it.
    """
    hands = {step.end_ns for body in jumps if body is not Body.HEAD for step in jumps[body]}
    ends_ns = np.array(sorted(hands), np.int64)
    starts_ns = [start for start, end in suspects if end >= duration_ns - STOPPED_WITHIN_NS]
    for start_ns, end_ns in jumps.get(Body.HEAD, ()):
        first, last = np.searchsorted(ends_ns, [start_ns + 1, 2 * end_ns - start_ns + 1])
        if end_ns >= 0 and first < last:
            starts_ns.append(start_ns)
    return [Gap(min(starts_ns) - 1, FOREVER_NS, CutReason.RECENTRED, "")] if starts_ns else []
