"""A control loop for a policy that was trained on an export. docs/datasets/deploy.md explains it.

Give it your own `Robot`. It has been run only with a simulated one, as in toy_robot.py.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from umi_daemon.deploy import Deployment, StaleError, Target

STEPS_PER_CHUNK = 8  # that are carried out before the policy looks again
WARM_UP_S = 3  # for every camera to give a frame, and the poses to reach back to it
FASTEST_M_S, FASTEST_RAD_S = 0.5, 2.0  # a quicker step is given more time
LONGEST_STEP_M, LARGEST_TURN_RAD = 0.1, 0.5  # a larger one stops the robot
FASTEST_JOINT_RAD_S = 1.0  # in joint space; a joint that slides has the limits in metres

Poses = dict[str, np.ndarray]  # by hand; in joint space, each arm's joints


class Robot(Protocol):
    def now_s(self) -> float:
        """The clock of all other times."""

    def wait(self, seconds: float) -> None: ...

    def frames(self) -> Iterable[tuple[str, np.ndarray, float]]:
        """The slot, the RGB picture and the time of capture of each frame since the last call."""

    def hands(self) -> Iterable[tuple[str, np.ndarray, float, float]]:
        """For each hand: its name, its TCP's pose, its width, and the time of that reading.

        For a dataset in joint space, its arm's joints take the place of the pose.
        """

    def move(self, target: Target) -> None:
        """Brings the hands there by `target.time_s`, and returns at that time."""

    def stop(self) -> None: ...


class Policy(Protocol):
    rows: int  # that it sees at once

    def __call__(self, inputs: dict[str, Any]) -> Any:
        """A chunk of actions, unnormalised."""


def run(
    deployment: Deployment, policy: Policy, robot: Robot, instruction: str, seconds: float
) -> None:
    """One attempt. The robot stops at its end, and at any error, such as a camera that died."""
    try:
        poses = warm_up(deployment, robot)
        end_s, still_since_s = robot.now_s() + seconds, -np.inf
        while robot.now_s() < end_s:
            observation = deployment.observe(instruction, policy.rows)
            targets = deployment.targets(policy(observation.inputs), observation)
            # The pictures are a little old, so the robot has made the first steps already. It has
            # waited for the policy since, and so has all the others still to make.
            reached_s = max(still_since_s, observation.time_s) + deployment.step_s / 2
            coming = [target for target in targets if target.time_s > reached_s]
            if not coming:
                raise RuntimeError("the cameras are later than a chunk lasts")
            for target in coming[:STEPS_PER_CHUNK]:
                lasts_s = max(deployment.step_s, least_time_s(deployment, poses, target))
                robot.move(replace(target, time_s=robot.now_s() + lasts_s))
                poses |= sense(deployment, robot)
            still_since_s = robot.now_s()
    finally:
        robot.stop()


def warm_up(deployment: Deployment, robot: Robot) -> Poses:
    deployment.reset()
    poses, give_up_s = {}, robot.now_s() + WARM_UP_S
    while True:
        poses |= sense(deployment, robot)
        try:
            deployment.observe()
        except StaleError:
            if robot.now_s() > give_up_s:
                raise
            robot.wait(deployment.step_s)
        else:
            return poses


def sense(deployment: Deployment, robot: Robot) -> Poses:
    """Passes on what the policy was trained with, and returns where the hands are."""
    for slot, rgb, time_s in robot.frames():
        if slot in deployment.cameras:
            deployment.add_frame(slot, rgb, time_s)
    poses, add = {}, deployment.add_joints if deployment.joints else deployment.add_pose
    for hand, pose, width_m, time_s in robot.hands():
        if hand in deployment.hands:
            add(hand, pose, time_s)
            deployment.add_width(hand, width_m, time_s)
            poses[hand] = pose
    return poses


def least_time_s(deployment: Deployment, poses: Poses, target: Target) -> float:
    times_s = []
    for hand, pose in target.poses.items():
        step = np.linalg.inv(poses[hand]) @ pose
        shift_m = np.linalg.norm(step[:3, 3])
        turn_rad = np.arccos(np.clip((np.trace(step[:3, :3]) - 1) / 2, -1, 1))
        if shift_m > LONGEST_STEP_M or turn_rad > LARGEST_TURN_RAD:
            raise RuntimeError(f"the {hand} hand's next target is a leap away from where it is")
        times_s += [shift_m / FASTEST_M_S, turn_rad / FASTEST_RAD_S]
    for hand, joints in target.joints.items():
        slides = [each["unit"] == "m" for each in deployment.description["rows"]["joints"][hand]]
        steps = np.abs(joints - poses[hand])
        if (steps > np.where(slides, LONGEST_STEP_M, LARGEST_TURN_RAD)).any():
            raise RuntimeError(f"the {hand} arm's next target is a leap away from where it is")
        times_s.append((steps / np.where(slides, FASTEST_M_S, FASTEST_JOINT_RAD_S)).max())
    return max(times_s)
