"""Reads the frame number and the colour chart from a simulated camera's picture.

The picture may be raw or exported. Its shape tells a rectified tactile picture, in either
orientation; `undistorted` says that a wrist picture has had its fisheye removed.
"""

from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, TACTILE_SLOTS, WRIST_SLOTS, Size
from umi_daemon.sim import gel
from umi_daemon.sim.lenses import true_lens
from umi_daemon.sim.pictures import (
    CELL_PX,
    PATCH_PX,
    badge_left_px,
    badge_top_px,
    patch_corners,
)
from umi_daemon.sim.scene import Floats

MIN_CONTRAST = 50

Points = tuple[tuple[float, float], ...]


def read_frame_number(image: MatLike, slot: str, *, undistorted: bool = False) -> int | None:
    """The number modulo 65,536, or None if there is no badge where it should be."""
    size = _raw_size(image, slot)
    left, top = badge_left_px(size[0]), badge_top_px(size)
    centres = tuple(
        (left + (cell + 0.5) * CELL_PX - 0.5, top + (row + 0.5) * CELL_PX - 0.5)
        for row in range(2)
        for cell in range(16)
    )
    cells = _colours(image, slot, centres, undistorted, radius=1).mean(axis=1)
    contrasts = cells[::2] - cells[1::2]
    if np.abs(contrasts).min() < MIN_CONTRAST:
        return None
    return int.from_bytes(np.packbits(contrasts > 0).tobytes())


def read_chart(image: MatLike, slot: str, *, undistorted: bool = False) -> Floats:
    """The colour of each patch, to compare with `CHART_RGB`."""
    corners = patch_corners(_raw_size(image, slot))
    centres = tuple((x + PATCH_PX / 2, y + PATCH_PX / 2) for x, y in corners)
    return _colours(image, slot, centres, undistorted, radius=12)


def _raw_size(image: MatLike, slot: str) -> Size:
    return GRIPPER_CAMERA_SIZE if slot in TACTILE_SLOTS else (image.shape[1], image.shape[0])


def _colours(image: MatLike, slot: str, raw: Points, undistorted: bool, radius: int) -> Floats:
    if image.shape[:2] == gel.GEL_SIZE:
        image = np.rot90(image, -1)
    if image.shape[1::-1] == gel.GEL_SIZE:
        points = _on_the_gel(slot, raw)
    elif undistorted and slot in WRIST_SLOTS.values():
        points = _through_a_pinhole(slot, _raw_size(image, slot), raw)
    else:
        points = np.array(raw)
    return np.array(
        [
            image[y - radius : y + radius + 1, x - radius : x + radius + 1].mean(axis=(0, 1))
            for x, y in points.round().astype(int)
        ]
    )


@cache
def _on_the_gel(slot: str, raw: Points) -> Floats:
    """Inverts the sensor's warp, which is near enough to the identity to converge."""
    points = np.array(raw)
    for _ in range(30):
        points += raw - gel.to_sensor(slot, points)
    return points


@cache
def _through_a_pinhole(slot: str, size: Size, raw: Points) -> Floats:
    lens = true_lens(slot, size)
    matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
    points = cv2.fisheye.undistortPoints(np.array([raw]), matrix, np.array(lens.k), P=matrix)
    return np.array(points[0], float)
