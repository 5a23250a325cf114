"""A robot that exists only in memory, for trying the loop, and to start your own from."""

import numpy as np

from umi_daemon.deploy import Deployment, Target

CAMERA_LATENCY_S = 0.125


class ToyRobot:
    """It sees grey, goes exactly where it is told, and has a clock that never waits."""

    def __init__(self, deployment: Deployment, **joints: np.ndarray) -> None:
        """In joint space, it starts at the joints that are given as `left` and `right`."""
        if joints.keys() != deployment.joints.keys():
            raise ValueError(f"give the starting joints of these arms: {[*deployment.joints]}")
        self.cameras = deployment.cameras
        self.time_s = 0.0
        self.poses = {"left": np.eye(4), "right": np.eye(4)}
        self.poses["left"][:3, 3], self.poses["right"][:3, 3] = (0.4, 0.2, 0.3), (0.4, -0.2, 0.3)
        self.poses = {hand: np.array(each) for hand, each in joints.items()} or self.poses
        self.widths_m = {"left": 0.08, "right": 0.08}

    def now_s(self) -> float:
        return self.time_s

    def wait(self, seconds: float) -> None:
        self.time_s += seconds

    def frames(self) -> list[tuple[str, np.ndarray, float]]:
        grey = np.full((480, 640, 3), 128, np.uint8)
        return [(slot, grey, self.time_s - CAMERA_LATENCY_S) for slot in self.cameras]

    def hands(self) -> list[tuple[str, np.ndarray, float, float]]:
        return [(hand, pose, self.widths_m[hand], self.time_s) for hand, pose in self.poses.items()]

    def move(self, target: Target) -> None:
        self.time_s = target.time_s
        self.poses |= target.poses | target.joints
        self.widths_m |= target.widths_m

    def stop(self) -> None:
        for hand, pose in self.poses.items():
            if pose.ndim == 1:
                print(f"The {hand} arm stops with its joints at {pose.round(3)}")
            else:
                print(f"The {hand} hand stops at {pose[:3, 3].round(3)} m")
