"""A control loop for a policy that was trained on an export. docs/datasets/deploy.md explains it.

Give it your own `Robot`. It has been run only with a simulated one.
"""

from collections.abc import Iterable
from typing import Any, Protocol

import numpy as np

from umi_daemon.deploy import Deployment, Target

STEPS_PER_CHUNK = 8  # that are carried out before the policy looks again
LONGEST_STEP_M = 0.1  # from where a hand is to its next target
LARGEST_TURN_RAD = 0.5


class Robot(Protocol):
    def now_s(self) -> float:
        """The clock of all other times."""

    def frames(self) -> Iterable[tuple[str, np.ndarray, float]]:
        """The slot, the RGB picture and the time of capture of each frame since the last call."""

    def hands(self) -> Iterable[tuple[str, np.ndarray, float, float]]:
        """Each hand's name, TCP pose and width in metres, and the time of that reading."""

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
    deployment.reset()
    end_s = robot.now_s() + seconds
    try:
        poses = sense(deployment, robot)
        while robot.now_s() < end_s:
            observation = deployment.observe(instruction, policy.rows)
            targets = deployment.targets(policy(observation.inputs), observation)
            # The first ones fell due while the cameras and the policy were at work.
            coming = [target for target in targets if target.time_s > robot.now_s()]
            if not coming:
                raise RuntimeError("the policy took longer than its chunk lasts")
            for target in coming[:STEPS_PER_CHUNK]:
                require_near(target, poses)
                robot.move(target)
                poses |= sense(deployment, robot)
    finally:
        robot.stop()


def sense(deployment: Deployment, robot: Robot) -> dict[str, np.ndarray]:
    """Returns where each hand is."""
    for slot, rgb, time_s in robot.frames():
        deployment.add_frame(slot, rgb, time_s)
    poses = {}
    for hand, pose, width_m, time_s in robot.hands():
        deployment.add_pose(hand, pose, time_s)
        deployment.add_width(hand, width_m, time_s)
        poses[hand] = pose
    return poses


def require_near(target: Target, poses: dict[str, np.ndarray]) -> None:
    for hand, pose in target.poses.items():
        step = np.linalg.inv(poses[hand]) @ pose
        turn_rad = np.arccos(np.clip((np.trace(step[:3, :3]) - 1) / 2, -1, 1))
        if np.linalg.norm(step[:3, 3]) > LONGEST_STEP_M or turn_rad > LARGEST_TURN_RAD:
            raise RuntimeError(f"the policy asks the {hand} hand to leap")
