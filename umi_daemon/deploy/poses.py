"""Poses as 4 x 4 matrices, with any axes in front of those two. Metres and radians."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def pose_of(position: ArrayLike, rotation: ArrayLike) -> Floats:
    pose = np.zeros((*np.shape(rotation)[:-2], 4, 4))
    pose[..., :3, :3], pose[..., :3, 3], pose[..., 3, 3] = rotation, position, 1
    return pose


def inverse(pose: Floats) -> Floats:
    back = np.swapaxes(pose[..., :3, :3], -1, -2)
    return pose_of(-(back @ pose[..., :3, 3:])[..., 0], back)


def level_at(pose: Floats, heading_rad: float) -> Floats:
    """A frame at the pose's position, with Z straight up."""
    return from_vector(np.array([*pose[:3, 3], 0, 0, heading_rad]))


def between(start: Floats, end: Floats, share: float) -> Floats:
    """On the straight line, and the shortest arc."""
    turn = from_vector(share * as_vector(inverse(start) @ end))
    return start @ turn


def as_vector(pose: Floats) -> Floats:
    """x, y, z and a rotation vector."""
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = np.moveaxis(pose[..., :3, :3], (-2, -1), (0, 1))
    # Each row is a multiple of the quaternion. The longest is exact, even at half a turn.
    multiples = [
        [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
        [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
        [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
        [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
    ]
    rows = np.moveaxis(np.array(multiples), (0, 1), (-2, -1))
    longest = np.diagonal(rows, axis1=-2, axis2=-1).argmax(axis=-1)[..., None, None]
    quaternion = _unit(np.take_along_axis(rows, longest, axis=-2)[..., 0, :])
    cosine, axis = np.split(quaternion * np.copysign(1, quaternion[..., :1]), [1], axis=-1)
    half_angle = np.arctan2(np.linalg.norm(axis, axis=-1, keepdims=True), cosine)
    return np.concatenate([pose[..., :3, 3], 2 * axis / np.sinc(half_angle / np.pi)], axis=-1)


def from_vector(values: Floats) -> Floats:
    turns = np.linalg.norm(values[..., 3:], axis=-1)[..., None, None] / (2 * np.pi)
    cross = np.cross(np.eye(3), values[..., None, 3:])
    rotation = np.eye(3) + np.sinc(2 * turns) * cross + np.sinc(turns) ** 2 / 2 * (cross @ cross)
    return pose_of(values[..., :3], rotation)


# Two rows of a rotation are two columns of its inverse, so a mix-up raises no error.


def as_columns(pose: Floats) -> Floats:
    """x, y, z and the first two columns of the rotation matrix, as the vendor has them."""
    return np.concatenate([pose[..., :3, 3], pose[..., :3, 0], pose[..., :3, 1]], axis=-1)


def from_columns(values: Floats) -> Floats:
    return pose_of(values[..., :3], np.stack(_axes(values), axis=-1))


def as_rows(pose: Floats) -> Floats:
    """x, y, z and the first two rows of the rotation matrix, as UMI and GR00T have them."""
    return np.concatenate([pose[..., :3, 3], pose[..., 0, :3], pose[..., 1, :3]], axis=-1)


def from_rows(values: Floats) -> Floats:
    return pose_of(values[..., :3], np.stack(_axes(values), axis=-2))


def _axes(values: Floats) -> list[Floats]:
    """A policy's six values are only roughly two axes."""
    first = _unit(values[..., 3:6])
    third = _unit(np.cross(first, values[..., 6:9]))
    return [first, np.cross(third, first), third]


def _unit(vectors: Floats) -> Floats:
    lengths: Floats = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return vectors / lengths
