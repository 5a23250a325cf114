"""The vendor's rows: absolute poses from where the operator's head was, and openings."""

from __future__ import annotations

import math

import numpy as np

from ..poses import Floats, as_columns, from_columns, level_at
from .form import HEAD, OUR_AXES, Form, Motion, Value, column_values

HALF_TURN_ABOUT_X = np.diag([1.0, -1.0, -1.0, 1.0])


class FullForm(Form):
    in_metres = False

    @property
    def origin_body(self) -> str:
        return HEAD

    @property
    def frame(self) -> str:
        return (
            "The origin is the operator's head at the start of the take or segment. Z is up, and "
            "X is the way that the head then faces, levelled."
        )

    def origin(self, pose: Floats) -> Floats:
        return level_at(pose, math.atan2(pose[1, 0], pose[0, 0]))

    def axes(self, hand: str) -> str:
        return "X forward along the fingers, Y right, Z down" if self._turns(hand) else OUR_AXES

    @property
    def state_values(self) -> list[Value]:
        values = []
        for hand in self.hands:
            opening = Value(f"{hand}_gripper.pos", "1", f"The {hand} opening, 0 closed and 1 open")
            values += [*column_values(f"{hand}_tcp", f"the {hand} TCP"), opening]
        return values + column_values(HEAD, "the head") * self.head

    def states(self, motion: Motion) -> Floats:
        blocks = []
        for hand in self.hands:
            blocks += [as_columns(self._turned(hand, motion.poses[hand])), motion.jaws[hand]]
        return np.column_stack(blocks + ([as_columns(motion.poses[HEAD])] if self.head else []))

    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        blocks = {hand: chunk[:, 10 * n : 10 * n + 10] for n, hand in enumerate(self.hands)}
        poses = {hand: self._turned(hand, from_columns(block)) for hand, block in blocks.items()}
        return Motion(poses, {hand: block[:, 9] for hand, block in blocks.items()})

    def _turns(self, hand: str) -> bool:
        return self.mirrored and hand == "left"

    def _turned(self, hand: str, poses: Floats) -> Floats:
        return poses @ HALF_TURN_ABOUT_X if self._turns(hand) else poses
