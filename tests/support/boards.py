"""Pictures of a checkerboard through a known fisheye lens, traced pixel by pixel."""

from functools import cache

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from umi_daemon.calibrate.models import BoardView, Lattice
from umi_daemon.model.calibration import Fisheye

LENS = Fisheye(fx=226.0, fy=224.5, cx=312.0, cy=247.0, k=(-0.03, 0.012, -0.004, 0.001))
WIDE_LENS = Fisheye(fx=492.0, fy=490.0, cx=941.0, cy=556.0, k=(-0.02, -0.003, 0.0004, 0.0005))
LENSES = {(640, 480): LENS, (1920, 1080): WIDE_LENS}
BOARD = Lattice(columns=9, rows=6)

# Where the board is, as seen from the camera, and how it is tilted from facing it, in radians.
SPREAD = [
    ((0, 0), (0, 0)),
    ((0, 0), (0.5, 0.1)),
    ((0.1, 0), (-0.1, 0.5)),
    ((0, 0.65), (0.2, 0)),
    ((0, -0.65), (-0.2, 0)),
    ((0.45, 0), (0, 0.3)),
    ((-0.45, 0), (0, -0.3)),
    ((0.35, 0.5), (0, 0)),
    ((-0.35, 0.5), (0.2, 0.2)),
    ((0.35, -0.5), (-0.2, 0.2)),
    ((-0.35, -0.5), (0, 0)),
]
# The wider picture reaches further to the sides.
WIDE_SPREAD = [((up, 1.5 * aside), tilt) for (up, aside), tilt in SPREAD]
_CENTRE = np.array([4, 2.5, 0])


def placed(direction, tilt, distance=9.0):
    """The board's rotation, and where its first inner corner is, in squares."""
    towards = Rotation.from_rotvec([*direction, 0])
    turn = towards * Rotation.from_rotvec([*tilt, 0])
    return turn, towards.apply([0, 0, distance]) - turn.apply(_CENTRE)


def project(points, lens=LENS):
    sideways = np.hypot(points[:, 0], points[:, 1]) + 1e-12
    angle = np.arctan2(sideways, points[:, 2])
    bent = angle * np.polyval([*lens.k[::-1], 1], angle**2)
    return points[:, :2] * (bent / sideways)[:, None] * (lens.fx, lens.fy) + (lens.cx, lens.cy)


def true_view(turn, origin, noise_px=0.05, seed=0, size=(640, 480)):
    squares = [(x, y, 0) for y in range(BOARD.rows) for x in range(BOARD.columns)]
    corners = project(turn.apply(squares) + origin, LENSES[size])
    noise = np.random.default_rng(seed).normal(0, noise_px, corners.shape)
    return BoardView(corners=(corners + noise).tolist(), size=size)


def picture(turn, origin, size=(640, 480)):
    """As a JPEG."""
    rays, eye = _rays(size) @ turn.as_matrix(), turn.inv().apply(-origin)
    reach = -eye[2] / rays[..., 2]
    x, y = (eye[axis] + reach * rays[..., axis] for axis in range(2))
    on_board = (reach > 0) & (abs(x - 4) < 5) & (abs(y - 2.5) < 3.5)
    shade = np.tanh(4 * np.sin(np.pi * x)) * np.tanh(4 * np.sin(np.pi * y))
    grey = np.where(on_board, 125 + 95 * shade, 220).astype(np.uint8)
    return cv2.imencode(".jpg", grey)[1].tobytes()


@cache
def _rays(size):
    lens, (v, u) = LENSES[size], np.mgrid[: size[1], : size[0]]
    x, y = (u - lens.cx) / lens.fx, (v - lens.cy) / lens.fy
    bent, angles = np.hypot(x, y) + 1e-12, np.linspace(0, 2, 2000)
    angle = np.interp(bent, angles * np.polyval([*lens.k[::-1], 1], angles**2), angles)
    return np.dstack([x / bent * np.sin(angle), y / bent * np.sin(angle), np.cos(angle)])
