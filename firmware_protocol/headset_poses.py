"""A headset's pose strings: `x,y,z,qx,qy,qz,qw`, with X right, Y up and Z backward.

Outside this module, every pose has X forward, Y left and Z up, and its scalar last.
"""

import math
import re
from collections.abc import Iterator, Sequence

Pose = tuple[tuple[float, float, float], tuple[float, float, float, float]]

NUMBERS = 7
NORM_TOLERANCE = 0.01
MAX_DISTANCE_M = 1e6  # far beyond any walk, and far below what overflows
MAX_CHARACTERS = 256

_WHOLE = r"-?(0|[1-9][0-9]*)"
_EXPONENT = r"([eE][+-]?[0-9]+)?"
_NUMBER = re.compile(rf"{_WHOLE}(\.[0-9]*[1-9])?{_EXPONENT}")


def format_pose(pose: Pose) -> str:
    (x, y, z), (qx, qy, qz, qw) = pose
    return ",".join(f"{value:.9G}" for value in (-y, z, -x, -qy, qz, -qx, qw))


def has_decimal_commas(text: str) -> bool:
    return text.count(",") >= NUMBERS


def parse_pose(text: str) -> Pose | None:
    """None unless the text has exactly one reading that is finite, with a unit quaternion."""
    if len(text) > MAX_CHARACTERS:
        return None
    pieces = text.split(",")
    if len(pieces) == NUMBERS:
        return _pose(pieces)
    if len(pieces) == 2 * NUMBERS:
        return _pose([".".join(pieces[i : i + 2]) for i in range(0, len(pieces), 2)])
    poses = {pose for numbers in _groupings(pieces, NUMBERS) if (pose := _pose(numbers))}
    return poses.pop() if len(poses) == 1 else None


def _groupings(pieces: Sequence[str], count: int) -> Iterator[list[str]]:
    """Each way to read `count` numbers, where a comma may also be a decimal point."""
    if not count <= len(pieces) <= 2 * count:
        return
    if count == 0:
        yield []
    for width in range(1, min(len(pieces), 2) + 1):
        if _NUMBER.fullmatch(number := ".".join(pieces[:width])):
            yield from ([number, *rest] for rest in _groupings(pieces[width:], count - 1))


def _pose(numbers: Sequence[str]) -> Pose | None:
    try:
        x, y, z, qx, qy, qz, qw = map(float, numbers)
    except ValueError:
        return None
    norm = math.hypot(qx, qy, qz, qw)
    if abs(norm - 1) <= NORM_TOLERANCE and math.hypot(x, y, z) < MAX_DISTANCE_M:
        return (-z, -x, y), (-qz / norm, -qx / norm, qy / norm, qw / norm)
    return None
