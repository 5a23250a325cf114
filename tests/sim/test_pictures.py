import io

import cv2
import numpy as np
import pytest
from PIL import Image, JpegImagePlugin

from umi_daemon.deploy.rectify import lens_map
from umi_daemon.imaging.rectify import tactile_map
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.settings import TactileOrientation
from umi_daemon.model.slots import TACTILE_SLOTS, Side
from umi_daemon.sim import gel, pictures, scene
from umi_daemon.sim.motion import OperatorMotion
from umi_daemon.sim.options import EyeSize
from umi_daemon.sim.readback import read_chart, read_frame_number

VGA = (640, 480)


def drawn(slot, size=VGA):
    motion = OperatorMotion()
    state = scene.SceneState(motion.head(0), *(motion.hand(side, 0) for side in Side))
    return pictures.JpegTemplate.of(scene.draw(slot, size, state))


def rgb(jpeg):
    return np.array(Image.open(io.BytesIO(jpeg)))


def rectified(jpeg, slot, orientation=TactileOrientation.LANDSCAPE):
    return cv2.remap(rgb(jpeg), *tactile_map(gel.recipe(slot), orientation), cv2.INTER_LINEAR)


def test_frames_are_422_and_of_a_real_size():
    for picture, kilobytes in (
        (drawn("left_wrist"), 40),
        (drawn("head_right"), 40),
        (gel.gel_picture("left_tactile_left", 0, 0), 25),
    ):
        jpeg = picture.numbered(7)
        assert JpegImagePlugin.get_sampling(Image.open(io.BytesIO(jpeg))) == 1
        assert len(jpeg) == pytest.approx(1000 * kilobytes, rel=0.2)


@pytest.mark.parametrize("size", EyeSize)
def test_a_number_reads_back_and_changes_nothing_but_its_badge(size):
    picture = drawn("head_left", size.pixels)
    plain = rgb(picture.numbered(0))
    for number in (1, 255, 256, 0xA55A, 65535, 65536 + 9):
        image = rgb(picture.numbered(number))
        assert read_frame_number(image, "head_left") == number % 65536
        assert 0 < (image != plain).any(axis=2).sum() <= 128 * 16


@pytest.mark.parametrize("orientation", TactileOrientation)
@pytest.mark.parametrize("slot", TACTILE_SLOTS)
def test_number_and_chart_survive_rectification(slot, orientation):
    for picture in (gel.gel_picture(slot, 1, 0), pictures.white(VGA), pictures.chart(VGA)):
        image = rectified(picture.numbered(4321), slot, orientation)
        assert read_frame_number(image, slot) == 4321
    assert np.abs(read_chart(image, slot) - pictures.CHART_RGB).max() <= 2


def test_a_number_survives_undistortion_and_is_not_guessed_without_it():
    raw = rgb(drawn("right_wrist").numbered(4321))
    image = cv2.remap(raw, *lens_map(default_fisheye().model_dump(), VGA), cv2.INTER_LINEAR)
    assert read_frame_number(image, "right_wrist", undistorted=True) == 4321
    assert read_frame_number(image, "right_wrist") is None


@pytest.mark.parametrize("slot", TACTILE_SLOTS)
def test_only_its_recipe_puts_a_gels_markers_on_a_straight_grid(slot):
    def on_the_grid(image):
        x, y = gel.markers()[14:].astype(int).T  # the badge covers some of the first row
        return (image[y, x].max(axis=1) < 65).mean()

    jpeg = gel.gel_picture(slot, 0, 0).numbered(0)
    assert on_the_grid(rectified(jpeg, slot)) == 1
    assert on_the_grid(cv2.resize(rgb(jpeg), gel.GEL_SIZE)) < 0.2


def test_a_blurred_frame_has_no_detail_left_and_is_still_unique():
    def detail(jpeg):
        return cv2.Laplacian(rgb(jpeg), cv2.CV_32F).var()

    picture = drawn("left_wrist")
    assert detail(pictures.blurred(picture, 1)) < detail(picture.numbered(1)) / 50
    assert pictures.blurred(picture, 1) != pictures.blurred(picture, 2)
