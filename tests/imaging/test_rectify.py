import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from umi_daemon.deploy.rectify import lens_map
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.calibration import TactileRecipe, default_fisheye
from umi_daemon.model.settings import TactileOrientation

LANDSCAPE, PORTRAIT = TactileOrientation
CORNERS = [[(52, 71), (590, 66)], [(188, 409), (456, 414)]]


def points(recipe, orientation=LANDSCAPE):
    return np.dstack(tactile_map(recipe, orientation))


def test_four_corners_land_on_the_corner_pixels_and_keep_lines_straight():
    found = points(TactileRecipe(grid=CORNERS))
    assert found.shape == (400, 700, 2) and found.dtype == np.float32
    assert found[::399, ::699] == pytest.approx(np.array(CORNERS), abs=1e-3)
    diagonal = found[np.arange(400), np.arange(400)]
    assert np.linalg.svd(diagonal - diagonal[0], compute_uv=False)[1] < 0.01


def test_portrait_is_a_quarter_turn_anticlockwise():
    found = points(TactileRecipe(grid=CORNERS), PORTRAIT)
    assert found.shape == (700, 400, 2)
    assert found[0, 0] == pytest.approx(CORNERS[0][1], abs=1e-3)
    assert found[-1, 0] == pytest.approx(CORNERS[0][0], abs=1e-3)


@pytest.mark.parametrize("shape", [(2, 3), (3, 3), (7, 9)])
def test_a_larger_grid_is_spread_as_scipys_splines_spread_it(shape):
    even = np.dstack(np.meshgrid(np.linspace(50, 590, shape[1]), np.linspace(60, 420, shape[0])))
    expected = grid = even + np.random.default_rng(0).uniform(-9, 9, even.shape)
    for axis, pixels in enumerate((400, 700)):
        spline = CubicSpline(np.linspace(0, 1, shape[axis]), expected, axis, "natural")
        expected = spline(np.linspace(0, 1, pixels))
    assert np.abs(points(TactileRecipe(grid=grid.tolist())) - expected).max() < 1e-3


def test_the_fisheye_map_follows_the_equidistant_model():
    lens = default_fisheye()
    x, y = lens_map(lens.model_dump(), (640, 480))
    ray = np.array([(600 - lens.cx) / lens.fx, (100 - lens.cy) / lens.fy])
    angle = np.arctan(np.hypot(*ray))
    bent = angle * (1 + sum(k * angle ** (2 * n + 2) for n, k in enumerate(lens.k)))
    expected = ray / np.hypot(*ray) * bent * (lens.fx, lens.fy) + (lens.cx, lens.cy)
    assert (x[100, 600], y[100, 600]) == pytest.approx(expected, abs=0.01)
