"""A tactile recipe, from the gel's four corners or from the marks of a plate of pins."""

from base64 import b64encode

import cv2
import numpy as np
from cv2.typing import MatLike
from pydantic import ValidationError
from scipy.interpolate import RBFInterpolator
from scipy.ndimage import gaussian_laplace, maximum_filter
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from umi_daemon.calibrate.models import GelCorners, Lattice, RecipeProposal
from umi_daemon.calibrate.refusals import Refusal
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.imaging.tracks import Points
from umi_daemon.model.calibration import TactileRecipe
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.model.slots import GRIPPER_CAMERA_SIZE

MIN_AREA_SHARE = 0.1  # of the raw picture

# Lengths are in pitches. A place on the plate is counted in pitches from its first pin.
MARK_WIDTHS = (0.16, 0.11, 0.08)  # the blurs at which marks are looked for, in turn
MAX_MISS = 0.15  # of a mark from the rough spline through them all
MAX_HIDDEN_SHARE = 0.05  # of the pins
MARGIN = 0.5  # beyond the outer pins
PAIRING_ITERATIONS = 3
ROUGH_SMOOTHING = 30.0  # so much that no single stray mark bends the spline
FINE_SMOOTHING = 0.05


def from_corners(gel: GelCorners) -> TactileRecipe:
    top_left, top_right, bottom_right, bottom_left = gel.corners
    refusal = Refusal.BAD_CORNERS.error(share=MIN_AREA_SHARE)
    if not _is_large(np.array(gel.corners)):
        raise refusal
    try:
        return TactileRecipe(grid=[[top_left, top_right], [bottom_left, bottom_right]])
    except ValidationError:
        raise refusal from None


def from_pins(bgr: MatLike, plate: Lattice) -> TactileRecipe:
    """The output spans the plate, with each pin at the centre of its own cell."""
    grey = np.asarray(cv2.cvtColor(bgr, cv2.COLOR_BGR2GRAY), float)
    rough_pitch_px = 0.85 * np.sqrt(grey.size / plate.count)
    for width in MARK_WIDTHS:
        marks = _darkest_marks(grey, width * rough_pitch_px, plate.count)
        for columns, rows in ((plate.columns, plate.rows), (plate.rows, plate.columns)):
            if spline := _spline_through(marks, columns, rows):
                nodes = _places(*(np.arange(-MARGIN, n, MARGIN) for n in (columns, rows)))
                grid = spline(nodes).reshape(2 * rows + 1, -1, 2)
                return TactileRecipe(grid=grid.round(2).tolist())
    raise Refusal.NO_PINS.error(**dict(plate))


def propose(recipe: TactileRecipe, bgr: MatLike) -> RecipeProposal:
    rectified = cv2.remap(bgr, *tactile_map(recipe, TactileOrientation.LANDSCAPE), cv2.INTER_LINEAR)
    jpeg = cv2.imencode(".jpg", rectified)[1].tobytes()
    return RecipeProposal(recipe=recipe, preview=b64encode(jpeg).decode())


def _is_large(outline: Points) -> bool:
    width, height = GRIPPER_CAMERA_SIZE
    return cv2.contourArea(outline.astype(np.float32)) >= MIN_AREA_SHARE * width * height


def _darkest_marks(grey: Points, blur_px: float, count: int) -> Points:
    darkness = gaussian_laplace(grey, blur_px)
    peaks = (darkness == maximum_filter(darkness, size=round(4 * blur_px))) & (darkness > 0)
    y, x = np.nonzero(peaks[1:-1, 1:-1])  # a dark border is no mark
    darkest = np.argsort(-darkness[y + 1, x + 1])[:count]
    return np.column_stack([x + 1, y + 1])[darkest].astype(np.float64)


def _spline_through(marks: Points, columns: int, rows: int) -> RBFInterpolator[np.float64] | None:
    """From places on the plate to pixels. None unless the marks are such a grid."""
    places = _places(np.arange(float(columns)), np.arange(float(rows)))
    if len(marks) < len(places):
        return None
    outline = marks[(marks @ [[-1, 1, 1, -1], [-1, -1, 1, 1]]).argmax(axis=0)]
    if not _is_large(outline):
        return None
    plate = places[[0, columns - 1, -1, -columns]]
    flat = cv2.getPerspectiveTransform(plate.astype(np.float32), outline.astype(np.float32))
    expected = np.asarray(cv2.perspectiveTransform(places[None], flat)[0], float)
    for _ in range(PAIRING_ITERATIONS):  # a lens bows the rows, so the flat guess is only a start
        paired = marks[linear_sum_assignment(cdist(expected, marks, "sqeuclidean"))[1]]
        expected = RBFInterpolator(places, paired, smoothing=ROUGH_SMOOTHING, degree=3)(places)
    pitch_px = np.median(np.sort(cdist(marks, marks))[:, 1])
    seen = np.linalg.norm(paired - expected, axis=1) <= MAX_MISS * pitch_px
    if 1 - seen.mean() > MAX_HIDDEN_SHARE:
        return None
    return RBFInterpolator(places[seen], paired[seen], smoothing=FINE_SMOOTHING)


def _places(across: Points, down: Points) -> Points:
    return np.stack(np.meshgrid(across, down), axis=-1).reshape(-1, 2)
