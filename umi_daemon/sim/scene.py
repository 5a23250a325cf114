"""The workbench as the wrist and head cameras see it: flat-shaded boxes through a fisheye lens."""

from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

from umi_daemon.model.poses import Pose, Vector, rotate
from umi_daemon.model.slots import EYE_SLOTS, FULL_HD, GRIPPER_CAMERA_SIZE, WRIST_SLOTS, Side, Size
from umi_daemon.sim.lenses import true_lens
from umi_daemon.sim.motion import (
    BLOCK_M,
    GRASP_OPENING,
    PLACE,
    TABLE_Z,
    HandState,
    HeadState,
    placed,
)
from umi_daemon.sim.pictures import grain

Floats = NDArray[np.float64]
Rgb = tuple[int, int, int]

EYE_FOCAL_PX = 400  # at a width of 640
FULL_HD_SCALE = 2.25  # of a wrist camera's two focal lengths
_WRIST_MOUNT = placed((-0.105, 0, 0.062), 0, 0.2)
_EYE_MOUNTS = {EYE_SLOTS[Side.LEFT]: 0.032, EYE_SLOTS[Side.RIGHT]: -0.032}
_BLOCK_RGB = {Side.LEFT: (240, 96, 72), Side.RIGHT: (250, 200, 60)}
_FLOOR_RGB = (84, 90, 102)
_LIGHT = np.array([-0.45, 0.3, 0.84])
_SUBPIXEL_BITS = 4
_WIDEST_MODELLED_RAD = 1.4  # the lens polynomial runs wild beyond its field of view


class SceneState(NamedTuple):
    head: HeadState
    left: HandState
    right: HandState

    def rounded(self) -> "SceneState":
        """Equal for states that look the same."""
        head, left, right = ([round(value, 4) for value in part] for part in self)
        return SceneState(HeadState(*head), HandState(*left), HandState(*right))


class Cuboid(NamedTuple):
    pose: Pose
    size: Vector
    rgb: Rgb


def draw(slot: str, size: Size, state: SceneState) -> MatLike:
    camera = _camera(slot, state)
    backdrop, lens = _optics(slot in _EYE_MOUNTS, size)
    bgr = backdrop.copy()
    boxes = [*_PROPS, *_gripper(state.left), *_gripper(state.right), *_blocks(state)]
    layers = (_room(), _shadows(state), _faces(boxes, np.array(camera.position)))
    for (quads, colours), steps in zip(layers, (6, 2, 4), strict=True):
        outlines = _projected(_outline(steps) @ quads, camera, slot, size)
        low, high = outlines.min(axis=1), outlines.max(axis=1)
        in_view = ((high >= 0) & (low < size)).all(axis=1)
        points = (outlines[in_view] * (1 << _SUBPIXEL_BITS)).astype(np.int32)
        for polygon, colour in zip(points, colours[in_view, ::-1].tolist(), strict=True):
            cv2.fillPoly(bgr, [polygon], colour, cv2.LINE_AA, _SUBPIXEL_BITS)
    return cv2.multiply(bgr, lens, scale=1 / 224)


def _camera(slot: str, state: SceneState) -> Pose:
    if slot in _EYE_MOUNTS:
        return state.head.pose.compose(placed((0.06, _EYE_MOUNTS[slot], -0.02), 0, 0.08))
    hand = state.left if slot == WRIST_SLOTS[Side.LEFT] else state.right
    return hand.pose.compose(_WRIST_MOUNT)


def _projected(points: Floats, camera: Pose, slot: str, size: Size) -> Floats:
    local = (points - camera.position) @ _axes(camera).T
    sideways = np.hypot(local[..., 1], local[..., 2]) + 1e-9
    angle = np.arctan2(sideways, local[..., 0])
    if slot in _EYE_MOUNTS:
        focal, centre = np.full(2, EYE_FOCAL_PX * size[0] / 640), np.divide(size, 2)
    else:
        lens = true_lens(slot, size)
        focal, centre = np.array([lens.fx, lens.fy]), np.array([lens.cx, lens.cy])
        angle *= np.polyval([*lens.k[::-1], 1], np.minimum(angle, _WIDEST_MODELLED_RAD) ** 2)
    pixels: Floats = centre - focal * local[..., 1:] * (angle / sideways)[..., None]
    return pixels


def _axes(pose: Pose) -> Floats:
    """Forward, left and up, one a row."""
    return np.array([rotate(pose.orientation, axis) for axis in ((1, 0, 0), (0, 1, 0), (0, 0, 1))])


@cache
def _outline(steps: int) -> Floats:
    """Turns four corners into `steps` points along each edge, for the lens to bend."""
    corners, shares = np.eye(4), np.arange(steps)[:, None] / steps
    return np.vstack([corners[i] * (1 - shares) + corners[(i + 1) % 4] * shares for i in range(4)])


@cache
def _optics(is_eye: bool, size: Size) -> tuple[MatLike, MatLike]:
    """An empty picture, and the lens's shading and grain as a gain in which 224 is one."""
    width, height = size
    y, x = np.ogrid[:height, :width]
    scale = FULL_HD_SCALE if size == FULL_HD else width / GRIPPER_CAMERA_SIZE[0]
    radius = np.hypot(x - width / 2, y - height / 2) / scale
    rim = 1 if is_eye else np.clip((358 - radius) / 14, 0, 1)
    gain = 228 * (rim * (1 - 0.28 * (radius / 400) ** 2))[..., None] * grain(size, 0.022, seed=0)
    backdrop = np.full((height, width, 3), _FLOOR_RGB[::-1], np.uint8)
    return backdrop, gain.clip(0, 255).astype(np.uint8).repeat(3, axis=2)


def _flat(x0: float, x1: float, y0: float, y1: float) -> list[Vector]:
    return [(x0, y0, TABLE_Z), (x1, y0, TABLE_Z), (x1, y1, TABLE_Z), (x0, y1, TABLE_Z)]


def _on_the_wall(y0: float, y1: float, z0: float, z1: float) -> list[Vector]:
    return [(0.92, y, TABLE_Z + z) for y, z in ((y0, z0), (y1, z0), (y1, z1), (y0, z1))]


@cache
def _room() -> tuple[Floats, Floats]:
    woods = ((206, 164, 118), (196, 152, 106), (212, 172, 126), (200, 158, 110))
    planks = [(_flat(0.2, 0.92, y / 5, y / 5 + 0.2), woods[y % 4]) for y in range(-4, 4)]
    tiles = [
        (_flat(0.33 + x * 0.1, 0.426 + x * 0.1, y * 0.11 + 0.002, y * 0.11 + 0.108), (44, 122, 118))
        for x, y in product(range(3), range(-3, 3))
    ]
    x, y, _ = PLACE
    surfaces = [
        (_on_the_wall(-1.6, 1.6, 0, 1.4), (206, 212, 218)),
        (_on_the_wall(-0.55, 0.1, 0.2, 0.62), (250, 250, 250)),
        (_on_the_wall(-0.52, 0.07, 0.23, 0.59), (134, 190, 236)),
        (_on_the_wall(0.3, 0.55, 0.16, 0.48), (226, 140, 96)),
        *planks,
        (_flat(0.322, 0.634, -0.336, 0.336), (120, 184, 176)),
        *tiles,
        (_flat(x - 0.065, x + 0.065, -y - 0.06, y + 0.06), (196, 202, 210)),
        (_flat(x - 0.055, x + 0.055, -y - 0.05, y + 0.05), (242, 244, 246)),
    ]
    quads, colours = zip(*surfaces, strict=True)
    return np.array(quads), np.array(colours, float)


def _standing(x: float, y: float, yaw: float, size: Vector, rgb: Rgb, on: float = 0) -> Cuboid:
    return Cuboid(placed((x, y, TABLE_Z + on + size[2] / 2), yaw, 0), size, rgb)


_PROPS = (
    _standing(0.76, 0.34, 0.3, (0.15, 0.22, 0.035), (70, 104, 190)),
    _standing(0.76, 0.34, 0.1, (0.12, 0.18, 0.03), (236, 232, 220), on=0.035),
    _standing(0.78, -0.02, -0.4, (0.07, 0.07, 0.13), (120, 180, 96)),
    _standing(0.74, -0.36, -0.2, (0.14, 0.2, 0.08), (176, 112, 190)),
)


def _gripper(hand: HandState) -> Iterator[Cuboid]:
    def part(centre: Vector, size: Vector, rgb: Rgb) -> Cuboid:
        return Cuboid(tcp.compose(Pose(centre, (0, 0, 0, 1))), size, rgb)

    tcp = hand.pose
    half_gap = hand.opening / GRASP_OPENING * BLOCK_M / 2
    for sign in (1, -1):
        yield part((-0.005, sign * (half_gap + 0.008), 0), (0.04, 0.016, 0.022), (110, 190, 240))
        yield part((-0.06, sign * (half_gap + 0.01), 0), (0.07, 0.02, 0.026), (238, 240, 244))
    yield part((-0.125, 0, 0), (0.06, 0.125, 0.036), (58, 62, 72))
    yield part((-0.2, 0, -0.005), (0.09, 0.04, 0.04), (44, 46, 54))


def _blocks(state: SceneState) -> Iterator[Cuboid]:
    for side, hand in zip(Side, (state.left, state.right), strict=True):
        yaw = -0.35 if side is Side.LEFT else 0.35
        yield Cuboid(placed(hand.block, yaw, 0), (BLOCK_M,) * 3, _BLOCK_RGB[side])


def _shadows(state: SceneState) -> tuple[Floats, Floats]:
    half = 0.55 * BLOCK_M
    blocks = (state.left.block, state.right.block)
    quads = [_flat(x - half, x + half, y - half, y + half) for x, y, _ in blocks]
    return np.array(quads), np.full((2, 3), (40.0, 84, 86))


_NORMALS = np.vstack([np.eye(3), -np.eye(3)])
_UNIT_FACES = np.array(
    [
        [
            (n + a * np.roll(n, 1) + b * np.roll(n, 2)) / 2
            for a, b in ((1, 1), (1, -1), (-1, -1), (-1, 1))
        ]
        for n in _NORMALS
    ]
)


def _faces(boxes: list[Cuboid], eye: Floats) -> tuple[Floats, Floats]:
    """The lit faces that are turned towards `eye`, farthest box first."""
    centres = np.array([box.pose.position for box in boxes])
    axes = np.array([_axes(box.pose) for box in boxes])
    sizes = np.array([box.size for box in boxes])
    quads = (_UNIT_FACES * sizes[:, None, None]) @ axes[:, None] + centres[:, None, None]
    normals = _NORMALS @ axes
    colours = (
        np.array([box.rgb for box in boxes])[:, None] * (0.78 + 0.24 * normals @ _LIGHT)[..., None]
    )
    facing = (normals * (eye - quads[:, :, 0])).sum(axis=2) > 0
    order = np.argsort(-np.linalg.norm(centres - eye, axis=1))
    return quads[order][facing[order]], colours[order][facing[order]]
