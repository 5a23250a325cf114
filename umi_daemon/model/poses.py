"""Single poses, in plain Python. X is forward, Y left, Z up; metres; quaternions scalar last."""

import math
from typing import NamedTuple

Vector = tuple[float, float, float]
Quaternion = tuple[float, float, float, float]

FORWARD: Vector = (1.0, 0.0, 0.0)


class Pose(NamedTuple):
    position: Vector
    orientation: Quaternion

    def compose(self, local: "Pose") -> "Pose":
        """Where `local`, given in this pose's own axes, lies in the outer frame."""
        (x, y, z), (dx, dy, dz) = self.position, rotate(self.orientation, local.position)
        return Pose((x + dx, y + dy, z + dz), multiply(self.orientation, local.orientation))

    def inverse(self) -> "Pose":
        qx, qy, qz, qw = self.orientation
        back = (-qx, -qy, -qz, qw)
        x, y, z = rotate(back, self.position)
        return Pose((-x, -y, -z), back)

    @property
    def heading_rad(self) -> float:
        x, y, _ = rotate(self.orientation, FORWARD)
        return math.atan2(y, x)

    @property
    def elevation_rad(self) -> float:
        """How far the forward axis points above the horizon."""
        x, y, z = rotate(self.orientation, FORWARD)
        return math.atan2(z, math.hypot(x, y))

    def levelled(self) -> "Pose":
        """The same position and heading, with Z straight up. The head's is an episode's anchor."""
        half = self.heading_rad / 2
        return Pose(self.position, (0.0, 0.0, math.sin(half), math.cos(half)))


def multiply(a: Quaternion, b: Quaternion) -> Quaternion:
    ax, ay, az, aw = a
    bx, by, bz, bw = b
    return (
        aw * bx + ax * bw + ay * bz - az * by,
        aw * by - ax * bz + ay * bw + az * bx,
        aw * bz + ax * by - ay * bx + az * bw,
        aw * bw - ax * bx - ay * by - az * bz,
    )


def rotate(rotation: Quaternion, vector: Vector) -> Vector:
    qx, qy, qz, qw = rotation
    x, y, z, _ = multiply(multiply(rotation, (*vector, 0.0)), (-qx, -qy, -qz, qw))
    return (x, y, z)
