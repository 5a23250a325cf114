"""Takes whose pictures can still be told apart after UMI's crop, and a reader of its store."""

import io
import json
from functools import cache
from zipfile import ZipFile

import cv2
import numpy as np
from PIL import Image

from tests.support.datasets import chart_picture, plan, write
from tests.support.episodes import label, write_episode
from umi_daemon.model.settings import CaptureSettings

SLOTS = list(CaptureSettings(capture_mode="dual_gripper").cameras)
FILMED = ("left_wrist", "right_wrist", "left_tactile_left")
MARGIN = (255, 0, 255)
BITS = 12  # 9 of a frame's number, and 3 of its camera's


@cache
def _backdrop():
    picture = np.full((480, 640, 3), MARGIN, np.uint8)
    picture[160:, 80:560] = chart_picture((480, 320))
    return cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)


@cache
def _jpeg(number, slot):
    """Only its centre square has the bars that spell both, and below them the colour chart."""
    picture = _backdrop().copy()
    bars = (slot << 9 | number) >> (np.arange(480) * BITS // 480) & 1
    picture[:160, 80:560] = np.where(bars, 215, 40).astype(np.uint8).repeat(3).reshape(-1, 3)
    return cv2.imencode(".jpg", picture)[1].tobytes()


def shown(picture):
    """The camera and the frame's number, from the centre square at any size."""
    height, width, _ = picture.shape
    centres = (2 * np.arange(BITS) + 1) * width // (2 * BITS)
    value = sum(int(picture[height // 6, x, 1] > 128) << bit for bit, x in enumerate(centres))
    return SLOTS[value >> 9], value % 512


def take(folder, number, seconds=1.1, filmed=FILMED[:2], **options):
    """Its frame `n` shows `100 * number + n`. Only the `filmed` cameras can be exported."""

    def picture(n, size, slot):
        return _jpeg(100 * number + n, slot) if SLOTS[slot] in filmed else label(n, size, slot)

    path = folder / f"{number}.mcap"
    return write_episode(
        path, seconds=seconds, picture=picture, number=number, id=f"e{number}", **options
    )


def export_for_umi(takes, out, **options):
    """With no estimate of latencies, so that a row shows the frame of its own time."""
    return write(plan(*takes, trainer="umi", **options), out)[0]


def read_store(dataset):
    """Every array by its name, as zarr's specification has it read."""
    arrays = {}
    with ZipFile(dataset / "dataset.zarr.zip") as store:
        unread = set(store.namelist())
        assert len(unread) == len(store.namelist())

        def read(name):
            unread.remove(name)
            return store.read(name)

        for group in ("", "data/", "meta/"):
            assert json.loads(read(f"{group}.zgroup")) == {"zarr_format": 2}
        for path in [name.removesuffix("/.zarray") for name in unread if name.endswith(".zarray")]:
            array = json.loads(read(f"{path}/.zarray"))
            shape = array["shape"]
            if array["compressor"]:
                assert array["compressor"] == {"id": "imagecodecs_jpeg"}
                assert array["chunks"] == [1, *shape[1:]]
                jpegs = (read(f"{path}/{row}.0.0.0") for row in range(shape[0]))
                values = np.array([Image.open(io.BytesIO(jpeg)) for jpeg in jpegs])
            else:
                assert array["chunks"] == shape
                chunk = read(f"{path}/{'.'.join('0' * len(shape))}")
                values = np.frombuffer(chunk, array["dtype"]).reshape(shape)
            assert (list(values.shape), values.dtype.str) == (shape, array["dtype"])
            arrays[path.split("/")[1]] = values
    assert not unread
    return arrays
