from base64 import b64decode

import cv2
import numpy as np
import pytest
from scipy.ndimage import gaussian_laplace

from umi_daemon.calibrate import solvers
from umi_daemon.calibrate.models import GelCorners, Lattice
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.errors import UmiError
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.sim import gel

SLOT = "left_tactile_right"
PLATE = Lattice(columns=14, rows=8)


def raw_gel():
    """Its markers stand in for pins. The frame number half hides four of them."""
    return gel.gel_picture(SLOT, 0, 0).numbered(0)


def pixel_map(recipe):
    return np.array(tactile_map(recipe, TactileOrientation.LANDSCAPE))


def grey(content):
    return cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_GRAYSCALE)


@pytest.mark.parametrize("plate", [PLATE, Lattice(columns=8, rows=14)])
def test_pins_give_back_the_warp_of_the_sensor(plate):
    recipe = solvers.propose_recipe(raw_gel(), plate).recipe
    misses_px = np.hypot(*(pixel_map(recipe) - pixel_map(gel.recipe(SLOT))))
    assert misses_px.mean() < 1
    assert misses_px[100:-25, 25:-25].max() < 2  # below the marks that are half hidden


@pytest.mark.parametrize(("columns", "rows"), [(13, 8), (14, 7), (14, 9), (15, 8), (9, 7)])
def test_a_wrong_count_of_pins_is_refused(columns, rows):
    with pytest.raises(UmiError, match=f"No grid of {columns} x {rows} pins"):
        solvers.propose_recipe(raw_gel(), Lattice(columns=columns, rows=rows))


@pytest.mark.parametrize("noise", [0, 20])
def test_a_gel_with_no_marks_is_refused(noise):
    blank = np.random.default_rng(0).normal(128, noise, (480, 640)).astype(np.uint8)
    with pytest.raises(UmiError, match="No grid"):
        solvers.propose_recipe(cv2.imencode(".png", blank)[1].tobytes(), Lattice(columns=5, rows=4))


def test_the_first_corner_becomes_the_top_left_of_the_preview():
    raw = np.zeros((480, 640), np.uint8)
    raw[380:420, 540:580] = 255
    corners = GelCorners(corners=[(560, 400), (80, 400), (60, 70), (590, 70)])

    preview = grey(
        b64decode(solvers.propose_recipe(cv2.imencode(".png", raw)[1].tobytes(), corners).preview)
    )

    assert preview.shape == (400, 700)
    assert preview[:15, :15].min() > 200
    assert preview[60:].max() < 30


@pytest.mark.parametrize(
    "corners",
    [
        [(50, 50), (600, 50), (50, 400), (600, 400)],
        [(50, 50), (600, 50), (250, 200), (50, 400)],
        [(50, 50), (90, 50), (90, 90), (50, 90)],
    ],
    ids=["crossed", "dented", "tiny"],
)
def test_corners_that_frame_no_gel_are_refused(corners):
    with pytest.raises(UmiError, match="must go around the gel"):
        solvers.propose_recipe(raw_gel(), GelCorners(corners=corners))


def darkest_in_each_cell(picture, pitch_px):
    darkness = gaussian_laplace(picture.astype(float), pitch_px / 6)
    return np.array(
        [
            np.add(cv2.minMaxLoc(darkness[y + 8 : y + 41, x + 8 : x + 41])[3], (x + 8, y + 8))
            for y in (np.arange(7) * pitch_px).astype(int)
            for x in (np.arange(9) * pitch_px).astype(int)
        ]
    )


@pytest.mark.samples
def test_a_real_press_is_straightened_as_its_authors_straighten_it(samples):
    raw = (samples / "tactile_grid_raw_640x480.png").read_bytes()
    theirs = grey((samples / "tactile_grid_rectified_460x345.png").read_bytes())[:, 10:454]

    proposal = solvers.propose_recipe(raw, Lattice(columns=9, rows=7))

    ours = cv2.resize(grey(b64decode(proposal.preview)), (444, 345), interpolation=cv2.INTER_AREA)
    apart_px = darkest_in_each_cell(ours, 49.3) - darkest_in_each_cell(theirs, 49.3)
    distances_px = np.linalg.norm(apart_px - apart_px.mean(axis=0), axis=1)
    assert distances_px.mean() < 1.5
    assert distances_px.max() < 4
    for columns, rows in ((8, 7), (9, 6), (10, 7), (9, 8)):
        with pytest.raises(UmiError, match="No grid"):
            solvers.propose_recipe(raw, Lattice(columns=columns, rows=rows))
