"""Between the seven numbers that are stored and the 4 x 4 matrices that are computed with."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from umi_daemon.deploy.poses import Floats, as_vector, from_vector, pose_of
from umi_daemon.model.arm import Transform

Bools = NDArray[np.bool_]
Ints = NDArray[np.intp]


def matrix_of(transform: Transform) -> Floats:
    quaternion = np.array(transform[3:]) / np.linalg.norm(transform[3:])
    cross = np.cross(np.eye(3), quaternion[1:])
    return pose_of(transform[:3], np.eye(3) + 2 * quaternion[0] * cross + 2 * cross @ cross)


def transform_of(matrix: Floats) -> Transform:
    position, turn = np.split(as_vector(matrix), 2)
    half_rad = np.linalg.norm(turn) / 2
    values = np.array([*position, np.cos(half_rad), *turn * np.sinc(half_rad / np.pi) / 2])
    x, y, z, qw, qx, qy, qz = (values.round(9) + 0.0).tolist()  # with no -0.0
    return x, y, z, qw, qx, qy, qz


def shifted(position: ArrayLike) -> Floats:
    return pose_of(position, np.broadcast_to(np.eye(3), (*np.shape(position), 3)))


def turned(rotation_vector: ArrayLike) -> Floats:
    turn = np.asarray(rotation_vector, float)
    return from_vector(np.concatenate([np.zeros_like(turn), turn], axis=-1))
