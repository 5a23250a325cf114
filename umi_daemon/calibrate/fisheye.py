"""A wrist camera's intrinsics, from views of a checkerboard.

A small reprojection error proves little by itself: views that are all alike fit many lenses. So
the board must also have reached every edge of the picture, and have been tilted.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from cv2.typing import MatLike

from umi_daemon.calibrate.models import MIN_VIEWS, BoardView, BoardViews, Lattice, LensFit
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.imaging.tracks import Points
from umi_daemon.model.calibration import Fisheye, default_fisheye
from umi_daemon.model.slots import FULL_HD, GRIPPER_CAMERA_SIZE, Size
from umi_daemon.model.text import Text

# The larger picture has over twice as many pixels to a degree.
MAX_ERROR_PX = {GRIPPER_CAMERA_SIZE: 1.0, FULL_HD: 2.0}  # in any one view
CORNER_REACH_PX = {GRIPPER_CAMERA_SIZE: 3, FULL_HD: 7}
MAX_DROPPED_SHARE = 0.25
MIN_TILT_RAD = math.radians(20)  # between two views
EDGE_SHARE = 0.2  # of the picture's width or height
EDGES = (
    Text.in_context("edge of a picture", "left"),
    Text.in_context("edge of a picture", "top"),
    Text.in_context("edge of a picture", "right"),
    Text.in_context("edge of a picture", "bottom"),
)


class _Solution(NamedTuple):
    fisheye: Fisheye
    errors_px: Points  # by view
    normals: Points  # the way that the board faces in each


def find_board(bgr: MatLike, board: Lattice) -> BoardView:
    grey = cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY)
    size, lattice = (grey.shape[1], grey.shape[0]), (board.columns, board.rows)
    found, corners = cv2.findChessboardCornersSB(grey, lattice, flags=cv2.CALIB_CB_EXHAUSTIVE)
    if not found:
        raise Refusal.NO_CHECKERBOARD.error(**dict(board))
    corners = cv2.cornerSubPix(grey, corners, (CORNER_REACH_PX[size],) * 2, (-1, -1), _until(1e-3))
    return BoardView(corners=corners.reshape(-1, 2).astype(float).round(3).tolist(), size=size)


def fit_lens(seen: BoardViews) -> LensFit:
    if len(seen.views) < MIN_VIEWS:
        raise Refusal.TOO_FEW_VIEWS.error(count=len(seen.views), needed=MIN_VIEWS)
    views, size = np.array([view.corners for view in seen.views]), seen.views[0].size
    fewest = max(MIN_VIEWS, len(views) * (1 - MAX_DROPPED_SHARE))
    while len(views) >= fewest:
        _check_coverage(views, size)
        solution = _solve(views, seen.board, size)
        if solution.errors_px.max() <= MAX_ERROR_PX[size]:
            break
        views = np.delete(views, solution.errors_px.argmax(), axis=0)
    else:
        raise Refusal.POOR_LENS_FIT.error(limit_px=MAX_ERROR_PX[size])
    if np.abs(solution.normals @ solution.normals.T).min() > math.cos(MIN_TILT_RAD):
        raise Refusal.BOARD_NOT_TILTED.error()
    error_px = round(math.sqrt(np.mean(solution.errors_px**2)), 3)
    return LensFit(fisheye=solution.fisheye, error_px=error_px, views=len(views), size=size)


def _until(change: float) -> tuple[int, int, float]:
    return cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, change


def _check_coverage(views: Points, size: Size) -> None:
    shares = views.reshape(-1, 2) / size
    gaps = np.concatenate([shares.min(axis=0), 1 - shares.max(axis=0)])
    if gaps.max() > EDGE_SHARE:
        raise Refusal.EDGE_NOT_COVERED.error(edge=EDGES[gaps.argmax()])


def _solve(views: Points, board: Lattice, size: Size) -> _Solution:
    squares = np.array([[(x, y, 0.0) for y in range(board.rows) for x in range(board.columns)]])
    typical = default_fisheye(size)  # OpenCV's own first guess often diverges on so wide a lens
    try:
        _, camera, k, turns, shifts = cv2.fisheye.calibrate(
            [squares] * len(views),
            list(views[:, None]),
            size,
            np.array([[typical.fx, 0, typical.cx], [0, typical.fy, typical.cy], [0, 0, 1]]),
            np.zeros(4),
            flags=cv2.fisheye.CALIB_USE_INTRINSIC_GUESS
            | cv2.fisheye.CALIB_RECOMPUTE_EXTRINSIC
            | cv2.fisheye.CALIB_FIX_SKEW,
            criteria=_until(1e-6),
        )
        (fx, _, cx), (_, fy, cy), _ = camera.tolist()
        fisheye = Fisheye(fx=fx, fy=fy, cx=cx, cy=cy, k=k.ravel().tolist())
    except (cv2.error, ValueError):  # it diverged
        raise Refusal.POOR_LENS_FIT.error(limit_px=MAX_ERROR_PX[size]) from None
    projected = [
        cv2.fisheye.projectPoints(squares, turn, shift, camera, k)[0]
        for turn, shift in zip(turns, shifts, strict=True)
    ]
    misses_px = np.reshape(projected, views.shape) - views
    return _Solution(
        fisheye,
        errors_px=np.sqrt((misses_px**2).sum(axis=2).mean(axis=1)),
        normals=np.array([cv2.Rodrigues(turn)[0][:, 2] for turn in turns]),
    )
