import cv2
import numpy as np
import pytest

from tests.support.boards import (
    BOARD,
    LENS,
    SPREAD,
    WIDE_LENS,
    WIDE_SPREAD,
    picture,
    placed,
    true_view,
)
from umi_daemon.calibrate import solvers
from umi_daemon.calibrate.models import BoardViews, Lattice
from umi_daemon.deploy.rectify import lens_map
from umi_daemon.model.errors import UmiError


def fit(views):
    return solvers.fit_lens(BoardViews(board=BOARD, views=views))


def spread(**options):
    return [true_view(*placed(*place), seed=seed, **options) for seed, place in enumerate(SPREAD)]


def test_rendered_views_give_back_the_lens_that_they_were_seen_through():
    found = fit([solvers.find_board(picture(*placed(*place)), BOARD) for place in SPREAD])

    assert found.views == len(SPREAD)
    assert 0 < found.error_px < 0.3
    assert dict(found.fisheye) | {"k": 0} == pytest.approx(dict(LENS) | {"k": 0}, abs=1)
    undistortions = [lens_map(lens.model_dump(), (640, 480)) for lens in (found.fisheye, LENS)]
    assert np.abs(np.subtract(*undistortions)).max() < 1


@pytest.mark.long
def test_pictures_of_1920x1080_give_a_lens_for_that_size():
    size = (1920, 1080)
    found = fit([solvers.find_board(picture(*placed(*at), size), BOARD) for at in WIDE_SPREAD])

    assert (found.size, found.views) == (size, len(WIDE_SPREAD))
    undistortions = [lens_map(lens.model_dump(), size) for lens in (found.fisheye, WIDE_LENS)]
    assert np.abs(np.subtract(*undistortions)).max() < 1


def test_views_of_two_sizes_make_no_lens():
    with pytest.raises(ValueError, match="at one size"):
        fit([*spread(), true_view(*placed(*SPREAD[0]), size=(1920, 1080))])


def test_one_shaken_view_is_left_out():
    shaken = true_view(*placed((0.1, 0.1), (0.3, 0)), noise_px=3)
    found = fit([shaken, *spread()])
    assert found.views == len(SPREAD)
    assert found.fisheye.fx == pytest.approx(LENS.fx, abs=0.5)


def facing_one_way():
    turn, origin = placed((0, 0), (0.1, 0.05))
    shifts = [(x, y, 0) for x in (-8, -3, 3, 8) for y in (-5, 0, 5)]
    return [true_view(turn, origin + shift) for shift in shifts]


@pytest.mark.parametrize(
    ("views", "reason"),
    [
        (lambda: spread()[:9], "9 pictures show the board, and 10 are needed"),
        (lambda: [spread()[i] for i in (0, 1, 2, 3, 5, 6, 7, 8)] * 2, "picture's left edge"),
        (facing_one_way, "faces the same way"),
        (lambda: spread(noise_px=2), "No lens fits"),
    ],
)
def test_poor_views_are_refused_with_what_to_do(views, reason):
    with pytest.raises(UmiError, match=reason):
        fit(views())


def test_a_picture_without_that_board_is_refused():
    with pytest.raises(UmiError, match="No checkerboard with 12 x 9"):
        solvers.find_board(picture(*placed(*SPREAD[0])), Lattice(columns=12, rows=9))


@pytest.mark.parametrize(
    "content", [b"", b"words", cv2.imencode(".png", np.zeros((720, 1280), np.uint8))[1].tobytes()]
)
def test_only_a_picture_of_the_cameras_own_size_is_used(content):
    with pytest.raises(UmiError, match="640 x 480"):
        solvers.find_board(content, BOARD)
