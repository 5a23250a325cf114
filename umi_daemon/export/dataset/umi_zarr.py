"""Stanford UMI's replay buffer: a zarr 2 store in one ZIP file, with a JPEG file for each picture.

UMI cannot be told which episodes to hold out, so those have a store of their own.

zarr's own library writes it no better, and UMI needs a version of it that is no longer kept.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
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
HELD_OUT_STORE = "val.zarr.zip"
STORES = {False: STORE, True: HELD_OUT_STORE}  # by whether its episodes are held out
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
    for held_out, store in STORES.items():
        indices = [i for i, place in enumerate(contents.places) if place.held_out == held_out]
        if indices and contents.only_relabelled:
            staging.keep(store, store)
        elif indices:
            motion = _motion([contents.episodes[index] for index in indices], form)
            pictures = _pictures(contents, indices, staging, cameras, progress)
            write_zip(staging.path(store), chain(motion, pictures))
    sizes = {key: contents.layout.cameras[slot].size for key, slot in cameras.items()}
    values = {"sizes": sizes, "horizon": form.action_horizon, "variable": STORE_VARIABLE}
    is_split = contents.trained < len(contents.episodes)
    render(staging, TASK, "umi_task.yaml", form=form, is_split=is_split, **values)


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


def _motion(episodes: list[DatasetEpisode], form: UmiForm) -> Entries:
    for group in ("", "data/", "meta/"):
        yield f"{group}.zgroup", json.dumps({"zarr_format": 2}).encode()
    lengths = [episode.length for episode in episodes]
    yield from _array("meta/episode_ends", np.cumsum(lengths, dtype=np.int64))
    states = [column(episode.features, STATE) for episode in episodes]
    ends = dict(zip(("start", "end"), _take_ends(episodes, states), strict=True))
    rows = np.concatenate(states, dtype=np.float32)
    for robot, at in zip(form.robots, (0, 7), strict=False):
        yield from _array(f"data/{robot}_eef_pos", rows[:, at : at + 3])
        yield from _array(f"data/{robot}_eef_rot_axis_angle", rows[:, at + 3 : at + 6])
        yield from _array(f"data/{robot}_gripper_width", rows[:, at + 6 : at + 7])
        for end, values in ends.items():
            poses = np.repeat(values[:, at : at + 6], lengths, axis=0)
            yield from _array(f"data/{robot}_demo_{end}_pose", poses)


def _take_ends(episodes: list[DatasetEpisode], states: list[Floats]) -> tuple[Floats, Floats]:
    """For each episode, the first and the last row of its take. A subtask is a take of its own."""
    takes = [(each.entry.episode_id, each.entry.facts.segment) for each in episodes]
    parts = list(zip(takes, states, strict=True))
    first = {take: state[0] for take, state in reversed(parts)}
    last = {take: state[-1] for take, state in parts}
    return np.array([first[take] for take in takes]), np.array([last[take] for take in takes])


def _pictures(
    contents: Contents,
    indices: list[int],
    staging: Staging,
    cameras: dict[str, str],
    progress: Progress,
) -> Entries:
    frames = sum(contents.episodes[index].length for index in indices)
    for key, slot in cameras.items():
        width, height = contents.layout.cameras[slot].size
        shape, compressor = (frames, height, width, 3), {"id": "imagecodecs_jpeg"}
        yield _header(f"data/{key}", shape, (1, *shape[1:]), np.dtype(np.uint8), compressor)
    # A local dataset keeps its takes in their order, so a store is read from end to end.
    origins = () if staging.remote else (contents.episodes[index].origin for index in indices)
    stores = {STORES[origin.held_out] for origin in origins if isinstance(origin, Place)}
    with ExitStack() as files:
        earlier = {name: files.enter_context((staging.out / name).open("rb")) for name in stores}
        for index in indices:
            episode, place = contents.episodes[index], contents.places[index]
            progress("writing", place.index, len(contents.episodes))
            for key, slot in cameras.items():
                jpegs = _jpegs(episode, key, slot, staging, earlier)
                yield from zip(_chunk_names(key, place, episode), jpegs, strict=True)


def _jpegs(
    episode: DatasetEpisode, key: str, slot: str, staging: Staging, earlier: Mapping[str, BinaryIO]
) -> Iterator[bytes]:
    origin = episode.origin
    if not isinstance(origin, Place):
        yield from _packets(origin.videos[slot])
    elif earlier:
        store, names = STORES[origin.held_out], _chunk_names(key, origin, episode)
        try:
            yield from (read_next(earlier[store], name) for name in names)
        except BadZipFile:
            raise cannot_append(staging.out, f"{store} was changed or damaged") from None
    else:
        with staging.old_file(origin.file(episode.entry, _video_name(slot, origin.index))) as video:
            yield from _packets(video)


def _packets(video: Path) -> Iterator[bytes]:
    import av  # slow to load, and other formats do without it

    with av.open(video, "r", "mp4") as container:
        yield from (bytes(packet) for packet in container.demux(video=0) if packet.size)


def _chunk_names(key: str, place: Place, episode: DatasetEpisode) -> Iterator[str]:
    return (f"data/{key}/{place.first_row_of_side + row}.0.0.0" for row in range(episode.length))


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
