"""What a robot is asked to repeat."""

from collections.abc import Mapping
from dataclasses import dataclass

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.transforms import Bools
from umi_daemon.model.slots import Side


@dataclass(frozen=True)
class HandPaths:
    """One take, at the instants of its rows and of the last row's action."""

    poses: Mapping[Side, Floats]  # of each TCP in the dataset's frame: [instants, 4, 4]
    widths_m: Mapping[Side, Floats]  # between the fingertips: [instants]
    known: Bools  # false inside a gap of the hands' streams, where nothing is judged
    fps: int
    start_s: float = 0  # the time of the first instant, in which troubles are then told
