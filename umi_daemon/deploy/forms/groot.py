"""Rows for GR00T. It stores absolute poses, learns them as relative, and answers in absolute."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..poses import Floats, as_rows, from_rows
from .form import Form, Inputs, Motion, Scene, Value, as_steps, row_values, width_value

INSTRUCTION = "annotation.human.task_description"
SUBTASK = "sub_task"  # in its place, if the policy learnt from the subtasks' text


class GrootForm(Form):
    @property
    def groups(self) -> dict[str, slice]:
        """The parts of a state or an action, as GR00T's modalities name them."""
        groups = {}
        for start, hand in zip((0, 10), self.hands):
            groups[f"{hand}_eef"] = slice(start, start + 9)
            groups[f"{hand}_gripper"] = slice(start + 9, start + 10)
        return groups

    @property
    def state_values(self) -> list[Value]:
        values = []
        for hand in self.hands:
            values += [*row_values(f"{hand}_tcp", f"the {hand} TCP"), width_value(hand)]
        return values

    def states(self, motion: Motion) -> Floats:
        blocks = []
        for hand in self.hands:
            blocks += [as_rows(motion.poses[hand]), motion.jaws[hand]]
        return np.column_stack(blocks)

    @property
    def policy(self) -> dict[str, str]:
        return {
            "input": "By the names in meta/modality.json: video, as RGB bytes with channels last; "
            "state, in its groups; and language. Poses are in the dataset's frame, so find that "
            "frame from the robot's first pose.",
            "output": "The same groups, as absolute poses and widths, one row apart. The first is "
            "due one row after the observation.",
        }

    def inputs(self, scene: Scene) -> Inputs:
        states = self.states(scene.motion).astype(np.float32)
        return {
            "video": {slot: pictures[None] for slot, pictures in scene.pictures.items()},
            "state": {name: states[None, :, part] for name, part in self.groups.items()},
            "language": {key: [[scene.instruction]] for key in (INSTRUCTION, SUBTASK)},
        }

    def chunk(self, actions: Any) -> Floats:
        """Also takes what `get_action` returns: the actions by group, in a pair with its info."""
        if isinstance(actions, tuple) and actions and isinstance(actions[0], Mapping):
            actions = actions[0]
        if not isinstance(actions, Mapping):
            return super().chunk(actions)
        if not self.groups.keys() <= actions.keys():
            raise ValueError(
                f"actions must have the groups {list(self.groups)}, not {list(actions)}; was the "
                "policy trained on this dataset?"
            )
        groups = [as_steps(actions[n], p.stop - p.start) for n, p in self.groups.items()]
        if len({len(group) for group in groups}) > 1:
            raise ValueError("every group of the actions must have the same number of steps")
        return np.hstack(groups)

    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        blocks = dict(zip(self.hands, np.hsplit(chunk, len(self.hands))))
        poses = {hand: from_rows(block) for hand, block in blocks.items()}
        return Motion(poses, {hand: block[:, 9] for hand, block in blocks.items()})
