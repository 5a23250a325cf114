"""Rectification maps for `cv2.remap`: for each output pixel, where it lies in the source."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from .poses import Floats

Size = tuple[int, int]  # width, height
PixelMap = tuple[NDArray[np.float32], NDArray[np.float32]]  # source x, source y


def recipe_map(recipe: Mapping[str, Any], quarter_turns: int) -> PixelMap:
    """The grid's corner nodes land on the centres of the output's corner pixels."""
    grid = np.array(recipe["grid"], np.float64)
    spread = _by_homography if grid.shape == (2, 2, 2) else _by_splines
    x, y = np.rot90(spread(grid, recipe["output_size"]), quarter_turns, axes=(1, 2))
    return np.ascontiguousarray(x, np.float32), np.ascontiguousarray(y, np.float32)


def lens_map(lens: Mapping[str, Any], size: Size) -> PixelMap:
    """To a pinhole picture of the same size, focal length and centre."""
    camera = np.array([[lens["fx"], 0, lens["cx"]], [0, lens["fy"], lens["cy"]], [0, 0, 1]])
    x, y = cv2.fisheye.initUndistortRectifyMap(
        camera, np.array(lens["k"], np.float64), np.eye(3), camera, size, cv2.CV_32FC1
    )
    return np.asarray(x, np.float32), np.asarray(y, np.float32)


def _by_homography(corners: Floats, size: Size) -> Floats:
    width, height = size
    frame = np.array([(x, y) for y in (0, height - 1) for x in (0, width - 1)], np.float32)
    matrix = cv2.getPerspectiveTransform(frame, corners.reshape(4, 2).astype(np.float32))
    rows, columns = np.ogrid[:height, :width]
    x, y, scale = (a * columns + (b * rows + c) for a, b, c in np.asarray(matrix, np.float64))
    return np.stack([x / scale, y / scale])


def _by_splines(grid: Floats, size: Size) -> Floats:
    width, height = size
    down, across = _spline_weights(grid.shape[0], height), _spline_weights(grid.shape[1], width)
    return np.stack([down @ grid[..., axis] @ across.T for axis in range(2)])


def _spline_weights(nodes: int, pixels: int) -> Floats:
    """How much each node counts at each pixel, along a natural cubic spline.

    SciPy's takes 0.4 s to import, a ninth of a short take's whole export. A test holds ours to it.
    """
    values = np.eye(nodes)
    neighbours = np.eye(nodes, k=1) + np.eye(nodes, k=-1)
    bends = np.zeros((nodes, nodes))  # second derivatives, which are zero at both ends
    bends[1:-1] = np.linalg.solve(
        (neighbours + 4 * values)[1:-1, 1:-1], 6 * (neighbours - 2 * values)[1:-1]
    )
    place = np.linspace(0, nodes - 1, pixels)
    cell = np.minimum(place.astype(int), nodes - 2)
    past = (place - cell)[:, None]
    weights = np.zeros((pixels, nodes))
    for node, share in ((cell, 1 - past), (cell + 1, past)):
        weights += share * values[node] + (share**3 - share) / 6 * bends[node]
    return weights
