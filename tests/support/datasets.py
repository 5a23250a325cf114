"""Exporting in the test's own process, and reading the result with other people's readers."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.episodes import frame_number
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.manifest import estimates_in
from umi_daemon.export.dataset.subtasks import LANGUAGE
from umi_daemon.export.dataset.write import write_dataset
from umi_daemon.export.exporter import Exporter
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.export.plan.plan import EpisodePlan
from umi_daemon.export.planning.planner import plan_export
from umi_daemon.export.planning.take import plan_take
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.export.sources import EpisodeFile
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


@contextmanager
def transcoding_on_a_thread():
    """For a daemon in the test's process, whose worker processes would outlive it.

    Gives the list of camera jobs that the cache could not answer.
    """
    with CountingExecutor() as thread, pytest.MonkeyPatch.context() as patch:
        patch.setattr(Exporter, "preparer", lambda self: Preparer(self.cache, thread, "libx264"))
        yield thread.jobs


def only(*slots):
    """Options that leave out the other gripper cameras, which makes a test quicker."""
    return {"without_cameras": [slot for slot in GRIPPER_SLOTS if slot not in slots]}


def plan(*files, latencies=None, deleted=(), **options):
    return plan_export(files, ExportOptions(**options), latencies, deleted=deleted)


def write(plan, out, executor=None, cache="cache", **how):
    """The cache lies beside `out`. Returns the summary and the delta."""
    with executor or ThreadPoolExecutor(1) as executor:
        preparer = Preparer(Cache(out.with_name(cache)), executor, "libx264")
        return write_dataset(plan, out, preparer, **how)


def export(files, out, *, progress=unobserved, hard_links=False, latencies=None, **options):
    """All three steps, as the command takes them."""
    latencies = (latencies or LatencyFinder(out.with_name("cache"))).knowing(estimates_in(out))
    planned = plan_export(files, ExportOptions(**options), latencies, progress)
    return write(planned, out, progress=progress, hard_links=hard_links)[0]


def planned_take(path, **options):
    """Its plan and its alignment, whatever a pre-check would say of it."""
    return plan_take(EpisodeFile.read(path), read_streams(path), ExportOptions(**options))


def prepared_whole(preparer, path, **options):
    """Across its cuts, as playback has it."""
    take, alignment = planned_take(path, **options)
    all_rows = EpisodePlan(start=0, stop=len(alignment.grid.times_ns))
    return preparer.prepare_spans(take, alignment, [all_rows])[0]


def meta(dataset, name="info"):
    return json.loads((dataset / f"meta/{name}.json").read_text(encoding="utf-8"))


def rows(dataset):
    """Every column of the whole dataset, as an array, but for the subtasks' words."""
    tables = [pq.read_table(path) for path in sorted(dataset.glob("data/*/*.parquet"))]
    return {
        name: np.array([value for table in tables for value in table[name].to_pylist()])
        for name in tables[0].column_names
        if name != LANGUAGE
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
