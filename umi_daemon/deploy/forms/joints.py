"""Rows in a target arm's joints. They are right only for that arm, on the base that they name."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..poses import Floats
from .form import Motion, Value, width_value
from .full import FullForm
from .groot import GrootForm


@dataclass(frozen=True)
class JointForm(FullForm):
    """The bases stand in the full export's frame."""

    # By hand, from the root on: each joint's `name`, `unit` and `limits`.
    joints: Mapping[str, list[dict[str, Any]]] = field(default_factory=dict)

    in_metres = True

    @property
    def frame(self) -> str:
        return (
            "Each arm's base is fixed in a frame whose origin is the operator's head at the start "
            "of the take. Z is up, and X is the way that the head then faces, levelled. A segment "
            "keeps its take's frame."
        )

    @property
    def groups(self) -> dict[str, slice]:
        """The parts of a state or an action."""
        groups, start = {}, 0
        for hand in self.hands:
            width = start + len(self.joints[hand])
            groups[f"{hand}_arm"] = slice(start, width)
            groups[f"{hand}_gripper"] = slice(width, width + 1)
            start = width + 1
        return groups

    @property
    def state_values(self) -> list[Value]:
        values = []
        for hand in self.hands:
            for number, joint in enumerate(self.joints[hand], 1):
                meaning = f"Joint {number} of the {hand} arm, from the zero of its URDF"
                values.append(Value(f"{hand}.{joint['name']}", joint["unit"], meaning))
            values.append(width_value(hand))
        return values

    def states(self, motion: Motion) -> Floats:
        return np.column_stack([of[h] for h in self.hands for of in (motion.joints, motion.jaws)])

    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        """A policy may overshoot a little, and a robot would stop at a target past its limit."""
        blocks = {name: chunk[:, part] for name, part in self.groups.items()}
        widths = {hand: blocks[f"{hand}_gripper"][:, 0] for hand in self.hands}
        joints = {hand: np.clip(blocks[f"{hand}_arm"], *self.limits(hand)) for hand in self.hands}
        return Motion({}, widths, joints)

    def limits(self, hand: str) -> Floats:
        """The lower ones, and the upper ones."""
        return np.array([each["limits"] or (-np.inf, np.inf) for each in self.joints[hand]]).T


class GrootJointForm(JointForm, GrootForm):
    @property
    def policy(self) -> dict[str, str]:
        return {
            "input": "By the names in meta/modality.json: video, as RGB bytes with channels last; "
            "state, in its groups; and language.",
            "output": "The same groups, as absolute joint values and widths, one row apart. The "
            "first is due one row after the observation.",
        }
