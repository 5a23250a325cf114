"""Exporting in the test's own process, and reading the result with other people's readers."""

import json
from concurrent.futures import ThreadPoolExecutor

import av
import cv2
import numpy as np
import pyarrow.parquet as pq

from tests.support.episodes import frame_number
from umi_daemon.export.dataset.write import export_dataset
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.model.progress import unobserved
from umi_daemon.model.slots import GRIPPER_SLOTS

# Saturated colours show a wrong matrix, and the greys a wrong range.
CHART = np.array(
    [(10, 10, 10), (128, 128, 128), (245, 245, 245), (200, 40, 40), (40, 200, 40), (40, 40, 200)]
)


class CountingExecutor(ThreadPoolExecutor):
    """Notes each camera job that it is given."""

    def __init__(self):
        super().__init__(1)
        self.jobs = []

    def submit(self, function, job, *arguments):
        self.jobs.append(job)
        return super().submit(function, job, *arguments)


def only(*slots):
    """Options that leave out the other gripper cameras, which makes a test quicker."""
    return {"without_cameras": [slot for slot in GRIPPER_SLOTS if slot not in slots]}


def export(
    files, out, *, progress=unobserved, hard_links=False, mirror=False, latencies=None, **options
):
    """The cache lies beside `out`."""
    how = {"hard_links": hard_links, "mirror": mirror}
    with ThreadPoolExecutor(1) as executor:
        preparer = Preparer(out.parent / "cache", executor, "libx264", latencies)
        return export_dataset(files, out, ExportOptions(**options), preparer, progress, **how)


def meta(dataset, name="info"):
    return json.loads((dataset / f"meta/{name}.json").read_text(encoding="utf-8"))


def rows(dataset):
    """Every column of the whole dataset, as an array."""
    tables = [pq.read_table(path) for path in sorted(dataset.glob("data/*/*.parquet"))]
    return {
        name: np.array([value for table in tables for value in table[name].to_pylist()])
        for name in tables[0].column_names
    }


def pictures(video):
    with av.open(str(video)) as container:
        return [frame.to_ndarray(format="rgb24") for frame in container.decode(video=0)]


def video_of(dataset, slot, episode=0):
    return dataset / f"videos/observation.images.{slot}/chunk-000/file-{episode:03d}.mp4"


def frame_numbers(video):
    return [frame_number(picture) for picture in pictures(video)]


def chart_picture(size):
    width, height = size
    return np.tile(CHART[np.arange(width) * len(CHART) // width], (height, 1, 1)).astype(np.uint8)


def chart_jpeg(size, sampling="422"):
    factor = getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{sampling}")
    options = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, factor]
    return cv2.imencode(".jpg", chart_picture(size)[..., ::-1], options)[1].tobytes()


def chart_error(picture):
    """How many levels the worst patch is off."""
    height, width, _ = picture.shape
    centres = (2 * np.arange(len(CHART)) + 1) * width // (2 * len(CHART))
    return np.abs(picture[height // 2, centres] - CHART).max()
