"""Stanford UMI's replay buffer: a zarr 2 store in one ZIP file, with a JPEG file for each picture.

zarr's own library writes it no better, and UMI needs a version of it that is no longer kept.
"""

import json
from collections.abc import Iterator
from contextlib import nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from umi_daemon.deploy.forms.umi import UmiForm
from umi_daemon.export.align.table import STATE, Floats, column
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode, Place
from umi_daemon.export.dataset.lerobot import FILES_PER_CHUNK, add_videos
from umi_daemon.export.dataset.long_zip import read_next, write_zip
from umi_daemon.export.dataset.manifest import Entry, cannot_append
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.row_files import spare_rows_name, write_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.plan import Layout
from umi_daemon.model.progress import Progress

STORE = "dataset.zarr.zip"
TASK = "umi_task.yaml"
STORE_VARIABLE = "DATASET_PATH"  # in a hydra override, a space or a Chinese word would need quoting
# UMI's own configurations, by the number of hands.
WORKSPACES = {
    1: "train_diffusion_unet_timm_umi_workspace",
    2: "train_diffusion_unet_umi_bimanual_workspace",
}
VIT_SIZE = (224, 224)  # the only one that their encoder takes

Entries = Iterator[tuple[str, bytes]]  # of the store: names and contents

rows_name = spare_rows_name


def picture_names(entry: Entry, index: int) -> list[str]:
    """Only a remote dataset has these, since a take can be set aside there only by its files."""
    return [_video_name(slot, index) for slot in entry.videos]


def write(contents: Contents, staging: Staging, progress: Progress) -> None:
    form = contents.form
    assert isinstance(form, UmiForm)
    for index in range(len(contents.episodes)):
        write_rows(contents, staging, index, rows_name(index))
        if staging.remote:
            add_videos(contents, staging, index, _video_name)
    cameras = form.cameras(contents.layout.cameras)
    if contents.only_relabelled:
        staging.keep(STORE, STORE)
    else:
        entries = chain(_motion(contents, form), _pictures(contents, staging, cameras, progress))
        write_zip(staging.path(STORE), entries)
    sizes = {key: contents.layout.cameras[slot].size for key, slot in cameras.items()}
    values = {"sizes": sizes, "horizon": form.action_horizon, "variable": STORE_VARIABLE}
    render(staging, TASK, "umi_task.yaml", form=form, **values)


def command(layout: Layout, folder: str) -> list[str]:
    """To be run in UMI's repository."""
    return [
        *("env", f"{STORE_VARIABLE}={folder}/{STORE}", "python", "train.py"),
        f"--config-name={WORKSPACES[len(layout.rows.hands)]}",
        f"--config-dir={folder}",
        f"task=../{Path(TASK).stem}",  # hydra looks for a task in the subfolder `task`
        *(f"policy.obs_encoder.{setting}" for setting in _encoder_settings(layout)),
    ]


def _encoder_settings(layout: Layout) -> Iterator[str]:
    ((width, height),) = {picture.size for picture in layout.cameras.values()}
    if (width, height) != VIT_SIZE:
        yield from ("model_name=resnet34.a1_in1k", "feature_aggregation=avg")
    if width != height:
        yield "transforms=null"  # they begin by cropping to a square


def _video_name(slot: str, index: int) -> str:
    return f"pictures/chunk-{index // FILES_PER_CHUNK:03d}/episode_{index:06d}.{slot}.mp4"


def _motion(contents: Contents, form: UmiForm) -> Entries:
    for group in ("", "data/", "meta/"):
        yield f"{group}.zgroup", json.dumps({"zarr_format": 2}).encode()
    lengths = [episode.length for episode in contents.episodes]
    yield from _array("meta/episode_ends", np.cumsum(lengths, dtype=np.int64))
    states = [column(episode.features, STATE) for episode in contents.episodes]
    ends = dict(zip(("start", "end"), _take_ends(contents, states), strict=True))
    rows = np.concatenate(states, dtype=np.float32)
    for robot, at in zip(form.robots, (0, 7), strict=False):
        yield from _array(f"data/{robot}_eef_pos", rows[:, at : at + 3])
        yield from _array(f"data/{robot}_eef_rot_axis_angle", rows[:, at + 3 : at + 6])
        yield from _array(f"data/{robot}_gripper_width", rows[:, at + 6 : at + 7])
        for end, values in ends.items():
            poses = np.repeat(values[:, at : at + 6], lengths, axis=0)
            yield from _array(f"data/{robot}_demo_{end}_pose", poses)


def _take_ends(contents: Contents, states: list[Floats]) -> tuple[Floats, Floats]:
    """For each episode, the first and the last row of its take. A subtask is a take of its own."""
    takes = [(each.entry.episode_id, each.entry.facts.segment) for each in contents.episodes]
    parts = list(zip(takes, states, strict=True))
    first = {take: state[0] for take, state in reversed(parts)}
    last = {take: state[-1] for take, state in parts}
    return np.array([first[take] for take in takes]), np.array([last[take] for take in takes])


def _pictures(
    contents: Contents, staging: Staging, cameras: dict[str, str], progress: Progress
) -> Entries:
    for key, slot in cameras.items():
        width, height = contents.layout.cameras[slot].size
        shape, compressor = (contents.frames, height, width, 3), {"id": "imagecodecs_jpeg"}
        yield _header(f"data/{key}", shape, (1, *shape[1:]), np.dtype(np.uint8), compressor)
    # A local dataset keeps its takes in their order, so its store is read once from end to end.
    copies = not staging.remote and any(isinstance(e.origin, Place) for e in contents.episodes)
    with (staging.out / STORE).open("rb") if copies else nullcontext() as earlier:
        for episode, place in zip(contents.episodes, contents.places, strict=True):
            progress("writing", place.index, len(contents.episodes))
            for key, slot in cameras.items():
                jpegs = _jpegs(episode, key, slot, staging, earlier)
                yield from zip(_chunk_names(key, place, episode), jpegs, strict=True)


def _jpegs(
    episode: DatasetEpisode, key: str, slot: str, staging: Staging, earlier: BinaryIO | None
) -> Iterator[bytes]:
    origin = episode.origin
    if not isinstance(origin, Place):
        yield from _packets(origin.videos[slot].path)
    elif earlier:
        try:
            yield from (read_next(earlier, name) for name in _chunk_names(key, origin, episode))
        except BadZipFile:
            raise cannot_append(staging.out, f"{STORE} was changed or damaged") from None
    else:
        with staging.old_file(origin.file(episode.entry, _video_name(slot, origin.index))) as video:
            yield from _packets(video)


def _packets(video: Path) -> Iterator[bytes]:
    import av  # slow to load, and other formats do without it

    with av.open(video, "r", "mp4") as container:
        yield from (bytes(packet) for packet in container.demux(video=0) if packet.size)


def _chunk_names(key: str, place: Place, episode: DatasetEpisode) -> Iterator[str]:
    return (f"data/{key}/{place.first_row + row}.0.0.0" for row in range(episode.length))


def _array(name: str, values: NDArray[np.generic]) -> Entries:
    """In one chunk, since UMI reads each of these whole."""
    yield _header(name, values.shape, values.shape, values.dtype, None)
    yield f"{name}/{'.'.join('0' * values.ndim)}", values.tobytes()


def _header(
    name: str,
    shape: tuple[int, ...],
    chunks: tuple[int, ...],
    dtype: np.dtype[np.generic],
    compressor: dict[str, str] | None,
) -> tuple[str, bytes]:
    array = {"shape": shape, "chunks": chunks, "dtype": dtype.str, "compressor": compressor}
    usual = {"zarr_format": 2, "fill_value": 0, "filters": None, "order": "C"}
    return f"{name}/.zarray", json.dumps(usual | array).encode()
