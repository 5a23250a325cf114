"""Takes a tracker's jitter out of a path, and delays nothing."""

import numpy as np

from umi_daemon.deploy.poses import pose_of
from umi_daemon.export.align.table import Floats

DEGREE = 2  # so that a steady acceleration passes unchanged


def smoothed(poses: Floats, window: float) -> Floats:
    """Fits a parabola to so many poses around each one: a Savitzky-Golay filter."""
    from scipy.signal import savgol_filter  # slow to load, and smoothing is off by default

    length = min(int(window) | 1, (len(poses) - 1) | 1)
    if length <= DEGREE + 1:
        return poses
    fitted = savgol_filter(poses, length, DEGREE, axis=0)
    left, _, right = np.linalg.svd(fitted[:, :3, :3])  # to the nearest true rotation
    return pose_of(fitted[:, :3, 3], left @ right)
