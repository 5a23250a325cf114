"""Stanford UMI's replay buffer: a zarr 2 store in one ZIP file, with a JPEG file for each picture.

zarr's own library writes it no better, and UMI needs a version of it that is no longer kept.
"""

import json
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from zipfile import ZipFile, ZipInfo

import numpy as np
from numpy.typing import NDArray

from umi_daemon.deploy.forms.umi import UmiForm
from umi_daemon.export.align.table import STATE, Floats, column
from umi_daemon.export.dataset.contents import Contents, DatasetEpisode, Place
from umi_daemon.export.dataset.lerobot import FILES_PER_CHUNK, add_videos
from umi_daemon.export.dataset.manifest import Entry
from umi_daemon.export.dataset.rendering import render
from umi_daemon.export.dataset.row_files import spare_rows_name, write_rows
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.model.progress import Progress

STORE = "dataset.zarr.zip"
TASK = "umi_task.yaml"
ACTION_HORIZON = 16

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
        with ZipFile(staging.path(STORE), "w") as store:
            _add_motion(store, contents, form)
            _add_pictures(store, contents, staging, cameras, progress)
    sizes = {key: contents.layout.cameras[slot].size for key, slot in cameras.items()}
    render(staging, TASK, "umi_task.yaml", form=form, sizes=sizes, horizon=ACTION_HORIZON)


def command(folder: str) -> list[str]:
    """To be run in UMI's repository."""
    return [
        *("python", "train.py", "--config-name=train_diffusion_unet_timm_umi_workspace"),
        f"--config-dir={folder}",
        f"task=../{Path(TASK).stem}",
        f"task.dataset_path='{folder}/{STORE}'",
    ]


def _video_name(slot: str, index: int) -> str:
    return f"pictures/chunk-{index // FILES_PER_CHUNK:03d}/episode_{index:06d}.{slot}.mp4"


def _add_motion(store: ZipFile, contents: Contents, form: UmiForm) -> None:
    for group in ("", "data/", "meta/"):
        _add(store, f"{group}.zgroup", json.dumps({"zarr_format": 2}).encode())
    lengths = [episode.length for episode in contents.episodes]
    _add_array(store, "meta/episode_ends", np.cumsum(lengths, dtype=np.int64))
    states = [column(episode.features, STATE) for episode in contents.episodes]
    ends = dict(zip(("start", "end"), _take_ends(contents, states), strict=True))
    rows = np.concatenate(states, dtype=np.float32)
    for robot, at in zip(form.robots, (0, 7), strict=False):
        _add_array(store, f"data/{robot}_eef_pos", rows[:, at : at + 3])
        _add_array(store, f"data/{robot}_eef_rot_axis_angle", rows[:, at + 3 : at + 6])
        _add_array(store, f"data/{robot}_gripper_width", rows[:, at + 6 : at + 7])
        for end, values in ends.items():
            poses = np.repeat(values[:, at : at + 6], lengths, axis=0)
            _add_array(store, f"data/{robot}_demo_{end}_pose", poses)


def _take_ends(contents: Contents, states: list[Floats]) -> tuple[Floats, Floats]:
    """For each episode, the first and the last row of its take. A segment is a take of its own."""
    first, last = (np.array([state[row] for state in states]) for row in (0, -1))
    for take in contents.takes:
        long = [i for i in take.indices if contents.episodes[i].entry.facts.segment is None]
        if long:
            first[long], last[long] = first[long[0]], last[long[-1]]
    return first, last


def _add_pictures(
    store: ZipFile,
    contents: Contents,
    staging: Staging,
    cameras: dict[str, str],
    progress: Progress,
) -> None:
    for key, slot in cameras.items():
        width, height = contents.layout.cameras[slot].size
        shape, compressor = (contents.frames, height, width, 3), {"id": "imagecodecs_jpeg"}
        _describe(store, f"data/{key}", shape, (1, *shape[1:]), np.dtype(np.uint8), compressor)
    with ExitStack() as stack:
        adds_to_local = not staging.remote and any(
            isinstance(e.origin, Place) for e in contents.episodes
        )
        earlier = stack.enter_context(ZipFile(staging.out / STORE)) if adds_to_local else None
        for episode, place in zip(contents.episodes, contents.places, strict=True):
            progress("writing", place.index, len(contents.episodes))
            for key, slot in cameras.items():
                rows = range(place.first_row, place.first_row + episode.length)
                for row, jpeg in zip(
                    rows, _jpegs(episode, key, slot, staging, earlier), strict=True
                ):
                    _add(store, _chunk_name(key, row), jpeg)


def _jpegs(
    episode: DatasetEpisode, key: str, slot: str, staging: Staging, earlier: ZipFile | None
) -> Iterator[bytes]:
    origin = episode.origin
    if not isinstance(origin, Place):
        yield from _packets(origin.videos[slot].path)
    elif earlier:
        rows = range(origin.first_row, origin.first_row + episode.length)
        yield from (earlier.read(_chunk_name(key, row)) for row in rows)
    else:
        with staging.old_file(origin.file(episode.entry, _video_name(slot, origin.index))) as video:
            yield from _packets(video)


def _packets(video: Path) -> Iterator[bytes]:
    import av  # slow to load, and other formats do without it

    with av.open(video, "r", "mp4") as container:
        yield from (bytes(packet) for packet in container.demux(video=0) if packet.size)


def _chunk_name(key: str, row: int) -> str:
    return f"data/{key}/{row}.0.0.0"


def _add_array(store: ZipFile, name: str, values: NDArray[np.generic]) -> None:
    """In one chunk, since UMI reads each of these whole."""
    _describe(store, name, values.shape, values.shape, values.dtype, None)
    _add(store, f"{name}/{'.'.join('0' * values.ndim)}", values.tobytes())


def _describe(
    store: ZipFile,
    name: str,
    shape: tuple[int, ...],
    chunks: tuple[int, ...],
    dtype: np.dtype[np.generic],
    compressor: dict[str, str] | None,
) -> None:
    array = {"shape": shape, "chunks": chunks, "dtype": dtype.str, "compressor": compressor}
    usual = {"zarr_format": 2, "fill_value": 0, "filters": None, "order": "C"}
    _add(store, f"{name}/.zarray", json.dumps(usual | array).encode())


def _add(store: ZipFile, name: str, content: bytes) -> None:
    store.writestr(ZipInfo(name), content)  # undated, so that the same takes give the same file
