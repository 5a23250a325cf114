"""Where to bolt each arm, so that it can follow as much as possible of some takes."""

from collections.abc import Sequence

from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.model.arm import ArmOptions, Placement, Robot


def place(robot: Robot, takes: Sequence[HandPaths], options: ArmOptions) -> Placement:
    """For the hands that the takes have. It keeps any `base` and `posture` in the options.

    The same takes give the same answer, in whatever order.
    """
    raise NotImplementedError
