"""Rows for lerobot's policies, which learn an action as it is stored: steps in each hand's frame.

No value depends on where the operator stood, or on where a robot's base is.
"""

from __future__ import annotations

from itertools import accumulate

import numpy as np

from ..poses import Floats, as_columns, as_vector, from_vector, inverse
from .form import Form, Motion, Value, column_values, vector_values, width_value

RIGHT_IN_LEFT = "right_in_left"


class LerobotForm(Form):
    @property
    def frame(self) -> str:
        return "No value has a fixed frame. A step is in the frame that its TCP has before it."

    @property
    def state_values(self) -> list[Value]:
        widths = [width_value(hand) for hand in self.hands]
        if len(widths) == 1:
            name, why = f"{widths[0].name}_again", "lerobot cannot train on a state of one value"
            return [*widths, Value(name, "m", f"The same, since {why}")]
        # Not a rotation vector, which leaps where two hands face each other.
        return widths + column_values(RIGHT_IN_LEFT, "the right TCP in the left one's frame")

    @property
    def action_values(self) -> list[Value]:
        values = []
        for hand in self.hands:
            step = vector_values(f"{hand}_tcp", f"the {hand} TCP's step to the next row", "d")
            values += [*step, width_value(hand, ", one row later")]
        return values

    @property
    def policy(self) -> dict[str, str]:
        chained = "Chain each hand's steps onto its observed pose: T[n + 1] = T[n] step[n]."
        return super().policy | {"output": f"{super().policy['output']} {chained}"}

    def states(self, motion: Motion) -> Floats:
        widths = [motion.jaws[hand] for hand in self.hands]
        if len(widths) == 1:
            return np.column_stack(2 * widths)
        right_in_left = inverse(motion.poses["left"]) @ motion.poses["right"]
        return np.column_stack([*widths, as_columns(right_in_left)])

    def actions(self, motion: Motion) -> Floats:
        blocks = []
        for hand in self.hands:
            poses = motion.poses[hand]
            blocks += [as_vector(inverse(poses[:-1]) @ poses[1:]), motion.jaws[hand][1:]]
        return np.column_stack(blocks)

    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        poses, widths = {}, {}
        for hand, block in zip(self.hands, np.hsplit(chunk, len(self.hands))):
            path = accumulate(
                from_vector(block[:, :6]), np.matmul, initial=observed.poses[hand][-1]
            )
            poses[hand], widths[hand] = np.array(list(path))[1:], block[:, 6]
        return Motion(poses, widths)
