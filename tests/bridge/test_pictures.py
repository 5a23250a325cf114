import sys
from concurrent.futures import Executor, Future

import cv2
import numpy as np
import pytest

from umi_daemon.bridge.messages import CompressedPicture, RawPicture
from umi_daemon.bridge.pictures import MAX_JPEG_BYTES, as_jpeg, size_of
from umi_daemon.bridge.samples import Loss, Picture
from umi_daemon.bridge.sending import compressor
from umi_daemon.bridge.sending.compressor import MAX_WAIT_NS, TOO_SLOW, Compressor
from umi_daemon.imaging.jpeg import find_defect

WIDTH, HEIGHT = 64, 48
RGB = np.linspace((220, 120, 20), (30, 60, 200), WIDTH)[None].repeat(HEIGHT, 0)
RGB = (RGB * np.linspace(1, 0.5, HEIGHT)[:, None, None]).astype(np.uint8)
# OpenCV is the judge, as it is what ROS's own cv_bridge converts with.
CONVERSIONS = {
    "rgb8": None,
    "bgr8": cv2.COLOR_RGB2BGR,
    "rgba8": cv2.COLOR_RGB2RGBA,
    "bgra8": cv2.COLOR_RGB2BGRA,
    "yuv422_yuy2": cv2.COLOR_RGB2YUV_YUY2,
    "yuv422": cv2.COLOR_RGB2YUV_UYVY,
    "mono8": cv2.COLOR_RGB2GRAY,
}


def raw(encoding="rgb8", padding=0, heard_ns=0):
    pixels = RGB if CONVERSIONS[encoding] is None else cv2.cvtColor(RGB, CONVERSIONS[encoding])
    rows = np.pad(pixels.reshape(HEIGHT, -1), ((0, 0), (0, padding)), constant_values=255)
    data = memoryview(rows.tobytes())
    return RawPicture("/top", "", 7, heard_ns, WIDTH, HEIGHT, rows.shape[1], encoding, data)


def compressed(data):
    return CompressedPicture("/top", "", 7, 0, data)


def file_of(suffix, pixels=RGB[..., ::-1]):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def error_of(jpeg, expected=RGB):
    assert find_defect(jpeg, (WIDTH, HEIGHT)) is None
    seen = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_UNCHANGED)[..., ::-1]
    return np.abs(seen.astype(int) - expected).mean()


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize("encoding", CONVERSIONS)
def test_a_raw_picture_keeps_its_colours(encoding, padding):
    grey = cv2.cvtColor(RGB, cv2.COLOR_RGB2GRAY)[..., None]
    assert size_of(picture := raw(encoding, padding)) == (WIDTH, HEIGHT)
    assert error_of(as_jpeg(picture), grey if encoding == "mono8" else RGB) < 2


def test_a_png_becomes_a_jpeg():
    assert size_of(picture := compressed(file_of(".png"))) == (WIDTH, HEIGHT)
    assert error_of(as_jpeg(picture)) < 2


def test_a_jpeg_passes_untouched_and_needs_no_pillow(monkeypatch):
    monkeypatch.setitem(sys.modules, "PIL", None)
    jpeg = file_of(".jpg")
    thumbnail = file_of(".jpg", RGB[:8, :8])
    with_thumbnail = (
        jpeg[:2] + b"\xff\xe1" + (len(thumbnail) + 2).to_bytes(2) + thumbnail + jpeg[2:]
    )
    for data in (jpeg, with_thumbnail):
        assert size_of(compressed(data)) == (WIDTH, HEIGHT)
        assert as_jpeg(compressed(data)) == data
    with pytest.raises(ValueError, match="pip install pillow"):
        as_jpeg(raw())


def test_compressing_works_without_files_in_memory(monkeypatch):
    monkeypatch.delattr("os.memfd_create")
    assert error_of(as_jpeg(raw())) < 2


@pytest.mark.parametrize(
    ("picture", "said"),
    [
        (RawPicture("/top", "", 0, 0, 2, 2, 4, "16UC1", bytes(8)), "encoded as '16UC1'"),
        (RawPicture("/top", "", 0, 0, 2, 2, 6, "rgb8", bytes(11)), "do not hold the bytes of 2x2"),
        (RawPicture("/top", "", 0, 0, 2, 2, 6, "rgb8", bytes(18)), "do not hold the bytes"),
        (RawPicture("/top", "", 0, 0, 2, 2, 5, "rgb8", bytes(10)), "with a step of 5"),
        (RawPicture("/top", "", 0, 0, 3, 2, 6, "yuyv", bytes(12)), "do not hold the bytes"),
        (RawPicture("/top", "", 0, 0, 0, 0, 0, "rgb8", b""), "are 0x0"),
        (RawPicture("/top", "", 0, 0, 9000, 1, 9000, "mono8", bytes(9000)), "are 9000x1"),
        (compressed(b""), "neither JPEG nor"),
        (compressed(bytes(12) + file_of(".png")), "Depth and video"),
        (compressed(file_of(".png", np.zeros((4, 4), np.uint16))), "Depth and video"),
        (compressed(file_of(".png")[:20]), "damaged"),
        (compressed(file_of(".png")[:200]), "damaged"),
        (compressed(file_of(".jpg") + bytes(MAX_JPEG_BYTES)), "over 6 MiB"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_what_cannot_be_recorded_is_refused_by_name(picture, said):
    with pytest.raises(ValueError, match=f"/top .*{said}"):
        as_jpeg(picture)


class HeldWorkers(Executor):
    """They do a piece of work when the test says so."""

    def __init__(self):
        self.work = []

    def submit(self, function, argument):
        self.work.append((future := Future(), lambda: future.set_result(function(argument))))
        return future

    def do(self, index):
        self.work[index][1]()


def test_each_camera_keeps_its_order_and_waits_for_no_other():
    pictures = Compressor(workers := HeldWorkers())
    for number, camera in enumerate(["top", "top", "side"]):
        pictures.add(Picture(camera, raw(heard_ns=100 + number), number))
    pictures.add(Picture("top", compressed(file_of(".jpg")), 3))
    workers.do(1)
    workers.do(2)
    assert [each.capture_ns for each in pictures.finished()] == [2]
    assert pictures.finished_until(500) == 100
    workers.do(0)
    done = list(pictures.finished())
    assert [(each.capture_ns, each.message.stamp_ns) for each in done] == [(0, 7), (1, 7), (3, 7)]
    assert all(error_of(each.message.data) < 2 for each in done)
    assert pictures.finished_until(500) == 500


def test_what_the_workers_cannot_keep_up_with_is_counted(monkeypatch):
    pictures = Compressor(workers := HeldWorkers())
    burst = [pictures.add(Picture("top", raw(heard_ns=at), at)) for at in range(150)]
    assert burst == [None] * 150
    later = Picture("top", raw(heard_ns=MAX_WAIT_NS + 1), 150)
    assert pictures.add(later) == Loss(1, 150, 150, TOO_SLOW, camera="top")
    monkeypatch.setattr(compressor, "MAX_WAITING_BYTES", 150 * RGB.nbytes)
    assert pictures.add(Picture("side", raw(), 0)).problem == TOO_SLOW
    workers.do(0)
    assert len(list(pictures.finished())) == 1
    assert pictures.add(Picture("side", raw(), 0)) is None


def test_a_picture_that_cannot_be_used_is_a_loss_in_its_place():
    pictures = Compressor()
    for at, message in enumerate([raw(), compressed(b"junk"), raw()]):
        pictures.add(Picture("top", message, at))
    assert [type(each) for each in pictures.finished(wait=True)] == [Picture, Loss, Picture]
    pictures.close()
