"""One attempt of a robot at a task, with the policy that a dataset trained."""

from __future__ import annotations

import os
import threading
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from .description import Calibration, Json, preprocessing, read_description
from .forms import FORMS, JOINT_FORMS
from .forms.form import Form, Inputs, Motion, Scene
from .forms.joints import JointForm
from .history import KEPT_S, History, StaleError
from .jaws import Jaws
from .pictures import Image
from .poses import Floats, between

T = TypeVar("T")

LONGEST_LAG_S = 0.5  # of one stream behind another: more than any camera's latency
WIDEST_M, FARTHEST_M = 0.3, 10.0  # beyond these, a width or a position is not in metres
PAST_LIMIT = 0.2  # a joint further past its limit is in another unit, or has another zero


@dataclass(frozen=True)
class Observation:
    time_s: float
    inputs: Inputs  # for the policy
    motion: Motion  # in the dataset's frame
    origin: Floats  # of that frame, in the robot's


@dataclass(frozen=True)
class Target:
    time_s: float  # when the hands should be there, on the clock of the samples
    poses: dict[str, Floats]  # of each hand's TCP, in the robot's frame. Empty in joint space
    widths_m: dict[str, float]
    joints: dict[str, Floats] = field(default_factory=dict)  # of each arm, only in joint space


class Deployment:
    """Any thread may add samples. Times are of capture, in seconds, on one clock of your choice.

    A pose is a 4 x 4 matrix in the robot's frame, in metres. That frame has Z up, and is the same
    for both hands. A TCP lies between the fingertips, with X along the fingers, Y left and Z up.
    A dataset in joint space takes joints in the place of poses, and gives joints.
    """

    def __init__(
        self,
        dataset: str | os.PathLike[str],
        calibrations: Mapping[str, Calibration] | None = None,
    ) -> None:
        """`dataset` is its folder or its description. `calibrations` has, by slot, the recipe or
        lens of each camera on the robot that is rectified and did not record the dataset.
        """
        self.description: Json = read_description(Path(dataset))
        self.fps: int = self.description["fps"]
        self.hands: tuple[str, ...] = tuple(self.description["hands"])
        self.cameras: tuple[str, ...] = tuple(self.description["cameras"])
        described = (self.description["rows"] or {}).get("joints", {})
        # Each arm's names, in the order of its values. Empty unless it is in joint space.
        self.joints = {hand: tuple(j["name"] for j in each) for hand, each in described.items()}
        for slot in calibrations or ():
            _named(slot, self.description["cameras"], "camera")
        self._preprocessing = {
            slot: preprocessing(slot, camera, (calibrations or {}).get(slot))
            for slot, camera in self.description["cameras"].items()
        }
        self._lock = threading.Lock()
        self.reset()

    @property
    def step_s(self) -> float:
        """From one target to the next."""
        return self._form.row_step / self.fps

    def reset(self) -> None:
        """Forgets all samples. The next observation is the start of a new attempt."""
        bodies = self._form.bodies if self.hands and not self.joints else ()
        with self._lock:
            self._pictures = {slot: History[Image](slot) for slot in self.cameras}
            self._poses = {body: History[Floats](f"the {body} pose") for body in bodies}
            self._joints = {hand: History[Floats](f"the {hand} arm") for hand in self.joints}
            self._widths = {
                hand: History[float](f"the {hand} width", LONGEST_LAG_S) for hand in self.hands
            }
            self._start: Motion | None = None

    def picture(self, slot: str, rgb: Image) -> Image:
        """A camera's frame as the dataset would have it."""
        steps = _named(slot, self._preprocessing, "camera")
        width, height = steps.source_size
        if np.shape(rgb) != (height, width, 3) or rgb.dtype != np.uint8:
            raise ValueError(
                f"{slot}: a frame must be uint8 with the shape [{height}, {width}, 3], as the "
                f"camera gives it, not {np.asarray(rgb).dtype} with {list(np.shape(rgb))}"
            )
        return steps(rgb)

    def add_frame(self, slot: str, rgb: Image, time_s: float) -> None:
        picture = self.picture(slot, rgb)
        with self._lock:
            self._pictures[slot].add(time_s, picture)

    def add_pose(self, hand: str, pose: ArrayLike, time_s: float) -> None:
        """A full export also needs the pose of "head": where the operator's would be."""
        if self.joints:
            raise ValueError("this dataset is in joint space, so give `add_joints` and no pose")
        matrix = np.array(pose, np.float64)
        if not _is_pose(matrix):
            raise ValueError(f"{hand}: a pose must be a 4 x 4 matrix of a rotation and a position")
        if np.abs(matrix[:3, 3]).max() > FARTHEST_M:
            raise ValueError(f"{hand}: a position must be in metres, which {matrix[:3, 3]} is not")
        with self._lock:
            _named(hand, self._poses, "hand").add(time_s, matrix)

    def add_joints(self, hand: str, joints: ArrayLike, time_s: float) -> None:
        """In the order of `self.joints[hand]`: radians, or metres for a joint that slides."""
        if not isinstance(form := self._form, JointForm):
            raise ValueError("this dataset is not in joint space, so give `add_pose`")
        names, values = _named(hand, self.joints, "hand"), np.array(joints, np.float64)
        if values.shape != (len(names),) or not np.isfinite(values).all():
            raise ValueError(f"{hand}: give one number for each of {', '.join(names)}")
        past = np.abs(values - np.clip(values, *form.limits(hand)))
        if past.max() > PAST_LIMIT:
            raise ValueError(
                f"{hand}: {names[past.argmax()]} cannot be at {values[past.argmax()]}; give "
                "radians or metres, from the zero of the URDF"
            )
        with self._lock:
            self._joints[hand].add(time_s, values)

    def add_width(self, hand: str, width_m: float, time_s: float) -> None:
        if not abs(width_m) <= WIDEST_M:
            raise ValueError(f"{hand}: a width must be in metres, which {width_m} is not")
        with self._lock:
            _named(hand, self._widths, "hand").add(time_s, float(width_m))

    def observe(self, instruction: str = "", rows: int | None = None) -> Observation:
        """At the latest instant that every stream has reached. Raises `StaleError` if one stopped.

        `rows` is how many the policy sees at once, such as lerobot's `n_obs_steps`.
        """
        form = self._form
        with self._lock:
            times_s = self._times_s(form.observed_rows if rows is None else rows)
            pictures = {
                slot: np.stack([history.nearest(time_s) for time_s in times_s])
                for slot, history in self._pictures.items()
            }
            motion = self._motion(times_s)
            start = self._start = self._start or self._motion(times_s[-1:])
        origin = np.eye(4) if self.joints else form.origin(start.poses[form.origin_body][0])
        scene = Scene(motion.seen_from(origin), pictures, start.seen_from(origin), instruction)
        return Observation(times_s[-1], form.inputs(scene), scene.motion, origin)

    def targets(self, actions: Any, observation: Observation) -> list[Target]:
        """From the chunk that the policy gave for that observation, once it is unnormalised."""
        form = self._form
        chunk = form.chunk(actions)
        with np.errstate(invalid="ignore", divide="ignore"):
            asked = form.motion(chunk, observation.motion)
        if not all(np.isfinite(values).all() for values in (chunk, *asked.poses.values())):
            raise ValueError("the actions are not finite, or are no poses; do not move the robot")
        poses = {hand: observation.origin @ each for hand, each in asked.poses.items()}
        widths_m = {hand: self._as_widths_m(hand, asked.jaws[hand]) for hand in self.hands}
        return [
            Target(
                observation.time_s + (form.first_action_row + step * form.row_step) / self.fps,
                {hand: each[step] for hand, each in poses.items()},
                {hand: float(widths_m[hand][step]) for hand in self.hands},
                {hand: each[step] for hand, each in asked.joints.items()},
            )
            for step in range(len(chunk))
        ]

    @cached_property
    def _form(self) -> Form:
        if not (rows := self.description["rows"]):
            raise ValueError("a robot recorded this dataset, so only its pictures need `picture`")
        if self.joints:
            return JOINT_FORMS[rows["form"]](self.hands, joints=rows["joints"])
        return FORMS[rows["form"]](self.hands, rows["head"], rows["mirrored"])

    def _times_s(self, rows: int) -> list[float]:
        """Before the first samples, the first row stands in, as it does in training."""
        step_s = self.step_s
        if not 0 < rows <= (most := int((KEPT_S - LONGEST_LAG_S) / step_s)):
            raise ValueError(f"rows must be from 1 to {most}")
        streams: list[History[Any]] = [*self._poses.values(), *self._widths.values()]
        streams += [*self._joints.values(), *self._pictures.values()]
        slowest = min(streams, key=lambda stream: stream.newest_s)
        now_s = slowest.newest_s
        if (lag_s := max(stream.newest_s for stream in streams) - now_s) > LONGEST_LAG_S:
            raise StaleError(
                f"{slowest.name} is {lag_s:.1f} s behind: stopped, or on another clock"
            )
        first_s = min(max(stream.oldest_s for stream in streams), now_s)
        return [max(now_s - back * step_s, first_s) for back in reversed(range(rows))]

    def _motion(self, times_s: list[float]) -> Motion:
        poses = {
            body: np.array([between(*history.around(time_s)) for time_s in times_s])
            for body, history in self._poses.items()
        }
        jaws = {
            hand: self._from_widths_m(hand, _linear(history, times_s))
            for hand, history in self._widths.items()
        }
        return Motion(poses, jaws, {h: _linear(each, times_s) for h, each in self._joints.items()})

    def _from_widths_m(self, hand: str, widths_m: Floats) -> Floats:
        return widths_m if self._form.in_metres else self._jaws(hand).opening(widths_m)

    def _as_widths_m(self, hand: str, jaws: Floats) -> Floats:
        if self._form.in_metres:
            return np.clip(jaws, 0, WIDEST_M)
        return self._jaws(hand).width_m(np.clip(jaws, 0, 1))

    def _jaws(self, hand: str) -> Jaws:
        jaws, grippers = self.description["jaws"], self.description.get("grippers", [])
        measured_m = [gripper["open_width_m"] for gripper in grippers if gripper["hand"] == hand]
        open_width_m = float(np.mean(measured_m or jaws["open_width_m"]))
        return Jaws(jaws["finger_length_m"], jaws["hinge_offset_m"], open_width_m)


def _linear(history: History[Any], times_s: list[float]) -> Floats:
    around = map(history.around, times_s)
    return np.array([start + (end - start) * share for start, end, share in around])


def _named(name: str, known: Mapping[str, T], kind: str) -> T:
    if name not in known:
        raise ValueError(f"the dataset has no {kind} {name!r}; it has {', '.join(known) or 'none'}")
    return known[name]


def _is_pose(matrix: Floats) -> bool:
    if matrix.shape != (4, 4) or not np.isfinite(matrix).all():
        return False
    rotation = matrix[:3, :3]
    upright = np.allclose(matrix[3], [0, 0, 0, 1]) and np.linalg.det(rotation) > 0
    return bool(upright and np.allclose(rotation @ rotation.T, np.eye(3), atol=1e-3))
