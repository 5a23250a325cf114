"""`deploy`'s pictures against the dataset's, and both against the description's own words."""

import io
import json
from fractions import Fraction
from functools import cache
from zipfile import ZipFile

import av
import cv2
import numpy as np
import pytest
from PIL import Image
from scipy.interpolate import CubicSpline
from scipy.ndimage import map_coordinates

from tests.support.datasets import export, meta, pictures
from tests.support.episodes import LENS, write_episode
from umi_daemon.deploy import Deployment
from umi_daemon.deploy.pictures import Preprocessing
from umi_daemon.model.calibration import TactileRecipe

TACTILE = "left_tactile_left"
# Bulging, so that a spline and straight lines between the nodes lie far apart.
BULGING = TactileRecipe(
    grid=[
        [(70, 90), (320, 40), (580, 85)],
        [(30, 240), (322, 236), (615, 244)],
        [(75, 400), (318, 450), (570, 395)],
    ]
)


@cache
def scene():
    """Coloured blotches, in which a shift of a pixel shows."""
    coarse = np.random.default_rng(13).integers(40, 216, (24, 32, 3), np.uint8)
    return cv2.resize(coarse, (640, 480), interpolation=cv2.INTER_CUBIC)


@cache
def jpeg():
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_422]
    return cv2.imencode(".jpg", scene()[..., ::-1], options)[1].tobytes()


def take(path, seconds=0.4, recipe=BULGING, serial="GEL-1", **more):
    """Only the cameras that are looked at have whole pictures."""
    settings = {"quality": "high"} | more.pop("settings", {})
    return write_episode(
        path,
        seconds=seconds,
        picture=lambda number, size, slot: (jpeg() if slot in (0, 1) else b"") + b"%d" % number,
        cameras={TACTILE: {"tactile_recipe": recipe, "serial": serial}},
        settings=settings,
        **more,
    )


def first_picture(dataset, slot):
    return pictures(next(dataset.glob(f"videos/**/*.{slot}/**/*.mp4")))[0]


def through_h264(picture):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.height, encoder.width, _ = picture.shape
    encoder.pix_fmt, encoder.framerate, encoder.time_base = "yuv420p", 30, Fraction(1, 30)
    encoder.options = {"preset": "ultrafast", "crf": "20", "threads": "1"}
    frame = av.VideoFrame.from_ndarray(picture.astype(np.uint8), "rgb24")
    (packet,) = encoder.encode(frame) + encoder.encode(None)
    return av.CodecContext.create("h264", "r").decode(packet)[0].to_ndarray(format="rgb24")


def assert_alike(picture, live):
    """Within the codec's error, and nearer than it would be a pixel to any side."""

    def error(across, down):
        moved = np.roll(live, (down, across), (0, 1))
        return np.abs(picture.astype(int) - moved)[2:-2, 2:-2].mean()

    assert picture.shape == live.shape
    codecs_own = np.abs(through_h264(live).astype(int) - live).mean()
    assert error(0, 0) < 1.1 * codecs_own
    assert error(0, 0) < 0.9 * min(error(1, 0), error(-1, 0), error(0, 1), error(0, -1))


@pytest.mark.parametrize(
    ("options", "settings"),
    [
        ({"trainer": "lerobot"}, {}),
        ({"trainer": "lerobot"}, {"undistort_wrist": True, "tactile_orientation": "portrait"}),
        ({"size": "250x190", "raw_tactile": True}, {}),
        ({}, {"undistort_wrist": True}),
    ],
    ids=["lerobot", "undistorted and turned", "raw at an odd scale", "full"],
)
def test_live_pictures_are_the_datasets(tmp_path, options, settings):
    out = tmp_path / "set"
    export(
        [take(tmp_path / "a.mcap", settings=settings)],
        out,
        cameras=["left_wrist", TACTILE],
        **options,
    )
    deployment = Deployment(out)
    assert deployment.cameras == ("left_wrist", TACTILE)
    for slot in deployment.cameras:
        assert_alike(first_picture(out, slot), deployment.picture(slot, scene()))


def test_umis_picture_is_the_centre_square_and_stays_fisheye(tmp_path):
    out = tmp_path / "set"
    recording = take(tmp_path / "a.mcap", 1.2, settings={"undistort_wrist": True})
    export([recording], out, trainer="umi", hands="left")
    with ZipFile(out / "dataset.zarr.zip") as store:
        stored = np.array(Image.open(io.BytesIO(store.read("data/camera0_rgb/0.0.0.0"))))
    live = Deployment(out).picture("left_wrist", scene())
    centre = cv2.resize(scene()[:, 80:560], (224, 224), interpolation=cv2.INTER_AREA)
    np.testing.assert_array_equal(live, centre)
    assert_alike(stored, live)


def test_the_descriptions_words_are_enough_to_rectify_with_scipy(tmp_path):
    out = tmp_path / "set"
    export([take(tmp_path / "a.mcap")], out, cameras=["left_wrist", TACTILE])
    cameras = meta(out, "umi_description")["cameras"]
    assert "natural cubic spline" in " ".join(cameras[TACTILE]["steps"])
    recipe = cameras[TACTILE]["units"][0]["recipe"]
    points = np.array(recipe["grid"])
    for axis, pixels in zip((1, 0), recipe["output_size"], strict=True):
        nodes = np.linspace(0, pixels - 1, points.shape[axis])
        points = CubicSpline(nodes, points, axis, "natural")(np.arange(pixels))
    channels = [map_coordinates(c, points.T[::-1], order=1).T for c in np.moveaxis(scene(), -1, 0)]
    assert_alike(first_picture(out, TACTILE), np.dstack(channels))

    wrist = cameras["left_wrist"]
    assert wrist["units"][0]["lens"] == json.loads(LENS.model_dump_json())
    # It is behind and above the fingertips, and sees them below the middle of its picture.
    right, down, ahead, _ = np.linalg.inv(wrist["place"]["pose"]) @ [0, 0, 0, 1]
    assert (right, down, ahead) == pytest.approx((0, 0.0594, 0.1397), abs=1e-4)


def test_of_several_sensors_recipes_none_is_guessed(tmp_path):
    other = TactileRecipe(grid=[[(50, 50), (600, 60)], [(60, 420), (590, 430)]])
    out = tmp_path / "set"
    takes = [take(tmp_path / "a.mcap"), take(tmp_path / "b.mcap", 0.4, other, "GEL-2", number=1)]
    export(takes, out, trainer="lerobot", cameras=[TACTILE])
    with pytest.raises(ValueError, match=r"which recipe fits your camera.*GEL-1, GEL-2"):
        Deployment(out)
    second = pictures(next(out.glob("videos/*/*/file-001.mp4")))[0]
    (file := tmp_path / "GEL-2.JSON").write_text(json.dumps({"grid": other.grid}), "utf-8-sig")
    for chosen in ("gel-2", other.model_dump(), file, str(file)):
        assert_alike(second, Deployment(out, {TACTILE: chosen}).picture(TACTILE, scene()))
    for wrong, message in [
        ({}, "needs a recipe, and what is given lacks grid"),
        (LENS.model_dump(), "lacks grid"),
        (other.model_dump() | {"source_size": (1280, 960)}, "not for pictures of 640x480"),
    ]:
        with pytest.raises(ValueError, match=message):
            Deployment(out, {TACTILE: wrong})


def test_fine_detail_is_averaged_and_not_passed_over():
    whole = {"output_size": (700, 400), "grid": [[(0, 0), (639, 0)], [(0, 479), (639, 479)]]}
    stripes = np.tile(np.uint8([0, 255]), (480, 320))
    assert Preprocessing((640, 480), (224, 224), recipe=whole)(stripes).std() < 30
