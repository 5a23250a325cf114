"""A form maps the hands' motion to rows and to a policy's input, and actions back to a motion."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..pictures import Image
from ..poses import Floats, inverse, level_at

HEAD = "head"
STATE = "observation.state"
OUR_AXES = "X forward along the fingers, Y left, Z up"

Inputs = dict[str, Any]  # a batch of one, as the trainer's policy takes it


def video_key(slot: str) -> str:
    return f"observation.images.{slot}"


class Value(NamedTuple):
    name: str
    unit: str  # "m", "rad", or "1" for a plain number
    meaning: str


@dataclass(frozen=True)
class Motion:
    """Some instants, oldest first. Each TCP has our axes, whatever the form stores."""

    poses: Mapping[str, Floats]  # [instants, 4, 4], by hand, and perhaps the head's
    jaws: Mapping[str, Floats]  # [instants], by hand: widths, or openings if the form has those
    joints: Mapping[str, Floats] = field(default_factory=dict)  # [instants, joints], by hand

    def seen_from(self, origin: Floats) -> Motion:
        poses = {name: inverse(origin) @ pose for name, pose in self.poses.items()}
        return Motion(poses, self.jaws, self.joints)


@dataclass(frozen=True)
class Scene:
    """All that a policy's input is made of. Poses are in the dataset's frame."""

    motion: Motion
    pictures: Mapping[str, Image]  # [instants, height, width, 3], by slot
    start: Motion  # the attempt's first instant
    instruction: str


@dataclass(frozen=True)
class Form(ABC):
    hands: tuple[str, ...]  # left first
    head: bool = False  # whether the rows have the head's pose
    mirrored: bool = False  # whether the left TCP is turned half a turn about its X

    in_metres: ClassVar[bool] = True  # or else the jaws are openings
    observed_rows: ClassVar[int] = 1  # that a policy sees, unless it was trained otherwise
    row_step: ClassVar[int] = 1  # from one of those to the next, and between actions
    first_action_row: ClassVar[int] = 1  # of a chunk, counted from the observation's

    @property
    def origin_body(self) -> str:
        return self.hands[0]

    @property
    def bodies(self) -> tuple[str, ...]:
        """Those whose poses it needs."""
        return tuple(dict.fromkeys((*self.hands, self.origin_body)))

    @property
    def frame(self) -> str:
        return (
            f"The origin is the {self.origin_body} TCP at the start of the take or segment. Z is "
            "up, and X and Y are as near to that TCP's forward and left as level axes can be."
        )

    def origin(self, pose: Floats) -> Floats:
        """The dataset's frame, from the first pose of `origin_body` in a frame with Z up.

        Y counts as much as X, so a gripper that points straight down has a heading too.
        """
        return level_at(pose, math.atan2(pose[1, 0] - pose[0, 1], pose[0, 0] + pose[1, 1]))

    def axes(self, hand: str) -> str:
        return OUR_AXES

    @property
    @abstractmethod
    def state_values(self) -> list[Value]: ...

    @property
    def action_values(self) -> list[Value]:
        return [v._replace(meaning=f"{v.meaning}, one row later") for v in self.state_values]

    @abstractmethod
    def states(self, motion: Motion) -> Floats:
        """One for each instant."""

    def actions(self, motion: Motion) -> Floats:
        """One for each instant but the last."""
        return self.states(motion)[1:]

    @property
    def policy(self) -> dict[str, str]:
        """In words, what `inputs` and `motion` do."""
        return {
            "input": "observation.state, each camera's picture as RGB from 0 to 1 with channels "
            "first, and the instruction as task.",
            "output": "Actions as in the rows. The first is due one row after the observation.",
        }

    def inputs(self, scene: Scene) -> Inputs:
        """As lerobot's policies take it. There is an axis for time only with several instants."""
        arrays = {video_key(slot): unit_rgb(each) for slot, each in scene.pictures.items()}
        arrays[STATE] = self.states(scene.motion).astype(np.float32)
        batch = {key: values[None] if len(values) > 1 else values for key, values in arrays.items()}
        return {**batch, "task": [scene.instruction]}

    def chunk(self, actions: Any) -> Floats:
        """A policy's output as `[steps, values]`."""
        return as_steps(actions, len(self.action_values))

    @abstractmethod
    def motion(self, chunk: Floats, observed: Motion) -> Motion:
        """What a chunk of actions asks for, in the dataset's frame."""


def unit_rgb(pictures: Image) -> NDArray[np.float32]:
    """Channels first, from 0 to 1."""
    return np.ascontiguousarray(np.moveaxis(pictures, -1, 1), np.float32) / np.float32(255)


def as_steps(actions: Any, width: int) -> Floats:
    values = np.asarray(actions, np.float64)
    if values.shape[-1:] != (width,) or math.prod(values.shape[:-2]) != 1:
        raise ValueError(f"actions must have the shape [steps, {width}], not {list(values.shape)}")
    return values.reshape(-1, width)


def position_values(name: str, of: str, prefix: str = "") -> list[Value]:
    return [Value(f"{name}.{prefix}{axis}", "m", f"{axis.upper()} of {of}") for axis in "xyz"]


def vector_values(name: str, of: str, prefix: str = "") -> list[Value]:
    return position_values(name, of, prefix) + [
        Value(f"{name}.{prefix}r{axis}", "rad", f"{axis.upper()} of the rotation vector of {of}")
        for axis in "xyz"
    ]


def column_values(name: str, of: str) -> list[Value]:
    return position_values(name, of) + [
        Value(f"{name}.r{n + 1}", "1", f"Row {n % 3 + 1}, column {n // 3 + 1} of {_matrix(of)}")
        for n in range(6)
    ]


def row_values(name: str, of: str) -> list[Value]:
    return position_values(name, of) + [
        Value(f"{name}.r{row}{column}", "1", f"Row {row}, column {column} of {_matrix(of)}")
        for row in (1, 2)
        for column in (1, 2, 3)
    ]


def width_value(hand: str, when: str = "") -> Value:
    return Value(f"{hand}_gripper.width", "m", f"Between the {hand} gripper's fingertips{when}")


def _matrix(of: str) -> str:
    return f"the rotation matrix of {of}"
