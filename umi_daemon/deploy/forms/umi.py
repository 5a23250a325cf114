"""Rows for Stanford UMI. It stores absolute poses, and its loader makes each sample relative."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import permutations
from typing import Any

import numpy as np

from ..poses import Floats, as_rows, as_vector, from_rows, from_vector, inverse, pose_of
from .form import Form, Inputs, Motion, Scene, Value, as_steps, unit_rgb, vector_values, width_value

# UMI's TCP in ours. It has the axes of the wrist camera.
UMI_TCP = pose_of([0, 0, 0], [[0, 0, 1], [-1, 0, 0], [0, -1, 0]])


class UmiForm(Form):
    observed_rows = 2
    row_step = 2  # 15 Hz, where UMI takes every third frame of 60
    first_action_row = 0
    action_horizon = 16

    @property
    def robots(self) -> dict[str, str]:
        """Each one's hand. The right one comes first."""
        return {f"robot{number}": hand for number, hand in enumerate(reversed(self.hands))}

    def cameras(self, slots: Iterable[str]) -> dict[str, str]:
        """Each one's slot. The wrist cameras come first, in their robots' order."""
        wrists = [f"{hand}_wrist" for hand in self.robots.values()]
        ordered = sorted(slots, key=lambda s: (wrists.index(s) if s in wrists else len(wrists), s))
        return {f"camera{number}_rgb": slot for number, slot in enumerate(ordered)}

    def axes(self, hand: str) -> str:
        return "X right, Y down, Z forward along the fingers"

    @property
    def state_values(self) -> list[Value]:
        values = []
        for hand in self.robots.values():
            values += [*vector_values(f"{hand}_tcp", f"the {hand} TCP"), width_value(hand)]
        return values

    def states(self, motion: Motion) -> Floats:
        blocks = []
        for hand in self.robots.values():
            blocks += [as_vector(motion.poses[hand] @ UMI_TCP), motion.jaws[hand]]
        return np.column_stack(blocks)

    def chunk_ends(self, states: Floats) -> Floats:
        """Each chunk's last state, with poses seen from its first. UMI normalises those."""
        rows, blocks = (self.action_horizon - 1) * self.row_step, []
        for block in np.hsplit(states, len(self.hands)):
            poses = from_vector(block[:, :6])
            blocks += [as_vector(inverse(poses[:-rows]) @ poses[rows:]), block[rows:, 6]]
        return np.column_stack(blocks)

    @property
    def policy(self) -> dict[str, str]:
        robots = " and ".join(f"{robot} is the {hand} hand" for robot, hand in self.robots.items())
        return {
            "store": f"In the store, {robots}. A hand's seven values of observation.state are its "
            "arrays eef_pos, eef_rot_axis_angle and gripper_width. UMI makes its own actions.",
            "input": "The keys of shape_meta in umi_task.yaml, for the row two before the present "
            "and the present one. Pictures are RGB from 0 to 1, channels first. A pose T is given "
            "as inv(F) T, as a position and the first two rows of its rotation matrix. F is the "
            "hand's present pose, or the other hand's for _wrt0 and _wrt1, or its first pose for "
            "_wrt_start.",
            "output": "16 actions, two rows apart, of which the first is the present. Each has, "
            "for each robot, inv(T_now) T as a position and two rows, and then the width.",
        }

    def inputs(self, scene: Scene) -> Inputs:
        """What UMI's loader gives for the task configuration that we export."""
        poses = {robot: scene.motion.poses[hand] @ UMI_TCP for robot, hand in self.robots.items()}
        arrays: dict[str, Any] = {
            key: unit_rgb(scene.pictures[slot])
            for key, slot in self.cameras(scene.pictures).items()
        }

        def add(robot: str, suffix: str, frame: Floats) -> None:
            values = as_rows(inverse(frame) @ poses[robot])
            arrays[f"{robot}_eef_pos{suffix}"] = values[:, :3]
            arrays[f"{robot}_eef_rot_axis_angle{suffix}"] = values[:, 3:]

        for robot, hand in self.robots.items():
            add(robot, "", poses[robot][-1])
            arrays[f"{robot}_gripper_width"] = scene.motion.jaws[hand][:, None]
        for robot, other in permutations(poses, 2):
            add(robot, f"_wrt{other[-1]}", poses[other][-1])
        if len(poses) == 1:
            add("robot0", "_wrt_start", scene.start.poses[self.hands[0]][0] @ UMI_TCP)
            del arrays["robot0_eef_pos_wrt_start"]
        return {key: values[None].astype(np.float32) for key, values in arrays.items()}

    def chunk(self, actions: Any) -> Floats:
        return as_steps(actions, 10 * len(self.hands))

    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        poses, widths = {}, {}
        for hand, block in zip(self.robots.values(), np.hsplit(chunk, len(self.hands))):
            poses[hand] = observed.poses[hand][-1] @ UMI_TCP @ from_rows(block) @ inverse(UMI_TCP)
            widths[hand] = block[:, 9]
        return Motion(poses, widths)
