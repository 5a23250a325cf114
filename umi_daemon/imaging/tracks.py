"""Where the corners of a picture go in the pictures that follow it."""

from collections.abc import Iterable

import cv2
import numpy as np
from cv2.typing import MatLike
from numpy.typing import NDArray

Points = NDArray[np.float64]

CORNERS = 80
MIN_CORNERS = 12
WINDOW_PX = (11, 11)
MAX_RETURN_PX = 0.5  # from its start, when a corner is followed there and back


def follow_corners(pictures: Iterable[MatLike]) -> Points:
    """By picture and corner: x and y from the centre, in picture widths, or NaN once it is lost.

    It stops asking for pictures when too few corners are left. They must be grey and of one size.
    """
    pictures = iter(pictures)
    if (before := next(pictures, None)) is None:
        return np.empty((0, 0, 2))
    height, width = before.shape
    corners = cv2.goodFeaturesToTrack(before, CORNERS, 0.01, width / 40)
    if corners is None or len(corners) < MIN_CORNERS:
        return np.empty((0, 0, 2))
    places = [np.asarray(corners, np.float32).reshape(-1, 2)]
    for after in pictures:
        alive = np.isfinite(places[-1][:, 0])
        if alive.sum() < MIN_CORNERS:
            break
        places.append(np.full_like(places[0], np.nan))
        places[-1][alive] = _moved(before, after, places[-2][alive])
        before = after
    return np.asarray((np.array(places, float) - (width / 2, height / 2)) / width)


def _moved(before: MatLike, after: MatLike, corners: MatLike) -> MatLike:
    there, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=WINDOW_PX
    )
    back, _, _ = cv2.calcOpticalFlowPyrLK(after, before, there, there.copy(), winSize=WINDOW_PX)
    sure = (found.ravel() == 1) & (np.linalg.norm(back - corners, axis=1) < MAX_RETURN_PX)
    return np.where(sure[:, None], there, np.nan)
