"""A take that the simulator performs and the daemon records, with what truly happened in it."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.interpolate import interp1d
from scipy.spatial.transform import Rotation, Slerp

from tests.support.virtual_rig import VirtualRig
from umi_daemon.recording.reader import read_summary


@dataclass(frozen=True)
class Demonstration:
    """Times are a dataset's `capture_time`."""

    file: Path
    truth: dict
    wall_offset_s: float

    @classmethod
    def record(cls, folder, seconds=4.0, mode="dual_gripper"):
        with VirtualRig(folder) as rig:
            rig.new_task(mode)
            file = rig.episode_file(rig.record(seconds))
            return cls(file, rig.sim.truth(), read_summary(file)[0].wall_offset_ns / 1e9)

    def poses(self, hand, times_s):
        """Of its TCP in the headset's world, as 4 x 4 matrices."""
        entries = self.truth["poses"][f"{hand}_tcp"]
        true_s, times_s = self._true_s(entries), np.asarray(times_s) - self.wall_offset_s
        turning = Slerp(true_s, Rotation.from_quat([each["orientation"] for each in entries]))
        moving = interp1d(true_s, [each["position"] for each in entries], axis=0)
        return matrices(moving(times_s), turning(times_s))

    def widths_m(self, hand, times_s):
        entries = self.truth["openings"][hand]
        openings = [each["opening"] for each in entries]
        times_s = np.asarray(times_s) - self.wall_offset_s
        return makers_width_m(np.interp(times_s, self._true_s(entries), openings))

    @staticmethod
    def _true_s(entries):
        return np.array([each["true_ns"] for each in entries]) / 1e9


def makers_width_m(opening):
    """By the hinges and the angle in the maker's model."""
    angle = 0.50475 * np.asarray(opening)
    return 2 * (0.15242 * np.sin(angle) + 0.01995 * (1 - np.cos(angle)))


def matrices(positions, rotations):
    """`rotations` are SciPy's."""
    poses = np.zeros((*np.shape(positions)[:-1], 4, 4))
    poses[..., :3, :3], poses[..., :3, 3], poses[..., 3, 3] = rotations.as_matrix(), positions, 1
    return poses


def assert_near(poses, true_poses):
    millimetres, degrees = worst_error(poses, true_poses)
    assert millimetres < 1 and degrees < 0.5, f"off by {millimetres} mm and {degrees} degrees"


def worst_error(poses, true_poses):
    """In millimetres, and in degrees."""
    apart = (np.linalg.inv(true_poses) @ poses).reshape(-1, 4, 4)
    degrees = np.degrees(Rotation.from_matrix(apart[:, :3, :3]).magnitude())
    return 1000 * np.linalg.norm(apart[:, :3, 3], axis=1).max(), degrees.max()
