"""A tactile sensor: a lit gel with a grid of markers, seen at a slant through a cheap lens."""

from functools import cache

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE, TACTILE_SLOTS
from umi_daemon.sim.pictures import JpegTemplate, grain
from umi_daemon.sim.scene import Floats

GEL_SIZE = (700, 400)
MARKER_PITCH_PX = 50
SQUEEZE_LEVELS = 6
GRAINS = 3  # shares no factor with the four frames to a row, so the noise shows in an export

_HALF = (np.array(GEL_SIZE) - 1) / 2
_CONTACT_HALF_PX = np.array([130, 105])


def to_sensor(slot: str, gel_px: Floats) -> Floats:
    """Where points of the gel lie in the raw frame. Each sensor is mounted a little differently."""
    unit = TACTILE_SLOTS.index(slot)
    u, v = np.moveaxis(gel_px / _HALF - 1, -1, 0)
    scale = (1 - 0.05 * (u * u + 0.5 * v * v)) / (1 + (0.07 + 0.01 * unit) * v)
    x, y = 296 * u * scale, 184 * v * scale
    roll = 0.012 * (unit - 1.5)
    return np.stack([316 + 3 * unit + x - roll * y, 252 + y + roll * x], axis=-1)


def recipe(slot: str) -> TactileRecipe:
    grid = to_sensor(
        slot, lattice(np.linspace(0, 2 * _HALF[0], 15), np.linspace(0, 2 * _HALF[1], 9))
    )
    return TactileRecipe(output_size=GEL_SIZE, grid=grid.round(2).tolist())


def lattice(xs: Floats, ys: Floats) -> Floats:
    return np.stack(np.meshgrid(xs, ys), axis=-1)


def markers() -> Floats:
    """Where the markers rest on the gel, and so in a well rectified picture."""
    xs, ys = (np.arange(MARKER_PITCH_PX / 2, side, MARKER_PITCH_PX) for side in GEL_SIZE)
    return lattice(xs, ys).reshape(-1, 2)


def gel_picture(slot: str, squeeze: float, number: int) -> JpegTemplate:
    return _picture(slot, round(squeeze * SQUEEZE_LEVELS) / SQUEEZE_LEVELS, number % GRAINS)


@cache
def _picture(slot: str, squeeze: float, seed: int) -> JpegTemplate:
    return JpegTemplate.of(cv2.multiply(_pressed(slot, squeeze), _grain(seed), scale=1 / 224))


@cache
def _grain(seed: int) -> MatLike:
    gain = 224 * grain(GRIPPER_CAMERA_SIZE, 0.015, seed)
    return gain.clip(0, 255).astype(np.uint8).repeat(3, axis=2)


@cache
def _pressed(slot: str, squeeze: float) -> MatLike:
    """Lights of three colours pick out the dent's slopes, and the markers spread around it."""
    width, height = GRIPPER_CAMERA_SIZE
    dent = np.zeros((height // 4, width // 4), np.float32)
    corners = _HALF + _CONTACT_HALF_PX * [(-1, -1), (1, -1), (1, 1), (-1, 1)]
    cv2.fillPoly(dent, [(to_sensor(slot, corners) / 4).astype(np.int32)], (squeeze,))
    depth = cv2.GaussianBlur(dent, (0, 0), 3)
    down, across = np.gradient(depth)
    y, x = np.mgrid[-1 : 1 : height // 4 * 1j, -1 : 1 : width // 4 * 1j]
    lit = np.dstack(
        [165 + 35 * x + 520 * across, 150 - 25 * y - 520 * down, 125 - 40 * x - 520 * across]
    )
    lit = (lit + 28 * depth[..., None]) * (1 - 0.2 * (x * x + y * y))[..., None]
    bgr: MatLike = cv2.resize(lit.clip(0, 255).astype(np.uint8), GRIPPER_CAMERA_SIZE)

    offsets = markers() - _HALF
    spread = 0.22 * squeeze * np.exp(-((offsets / _CONTACT_HALF_PX / 1.5) ** 2).sum(axis=1))
    for centre in (to_sensor(slot, markers() + offsets * spread[:, None]) * 16).astype(int):
        cv2.circle(bgr, centre.tolist(), 4 * 16, (46, 38, 34), cv2.FILLED, cv2.LINE_AA, shift=4)
    return bgr
