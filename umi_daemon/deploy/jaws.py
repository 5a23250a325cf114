"""From a gripper's opening, which runs from 0 to 1, to the width between its fingertips."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from .poses import Floats


@dataclass(frozen=True)
class Jaws:
    """Each finger turns about a hinge, by an angle in proportion to the opening."""

    finger_length_m: float  # from the hinges forward to the closed tips
    hinge_offset_m: float  # of each hinge from the middle
    open_width_m: float

    def width_m(self, opening: Floats) -> Floats:
        angle = opening * self._angle_rad(np.array(self.open_width_m))
        half = self.finger_length_m * np.sin(angle) + self.hinge_offset_m * (1 - np.cos(angle))
        return np.asarray(2 * half)

    def opening(self, width_m: Floats) -> Floats:
        within_m = np.clip(width_m, 0, self.open_width_m)
        return self._angle_rad(within_m) / self._angle_rad(np.array(self.open_width_m))

    def _angle_rad(self, width_m: Floats) -> Floats:
        reach_m = math.hypot(self.finger_length_m, self.hinge_offset_m)
        closed_rad = math.atan2(self.hinge_offset_m, self.finger_length_m)
        return np.asarray(closed_rad + np.arcsin((width_m / 2 - self.hinge_offset_m) / reach_m))
