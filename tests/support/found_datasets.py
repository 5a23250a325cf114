"""Small LeRobot datasets in the forms that others write, made without our exporter."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 6
STATE, ACTION, TOP = "observation.state", "action", "observation.images.top"
V2_PATHS = {
    "data_path": "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet",
    "video_path": "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4",
}


def numbers(*shape, seed=0, rows=ROWS):
    return np.random.default_rng(seed).normal(size=(rows, *shape)).astype(np.float32)


def colour(number):
    """RGB. No two numbers under 20 look alike, nor do red and blue."""
    return np.array([30 + 10 * number, 120, 20 if number % 2 else 235], np.uint8)


def plain(number, size=(32, 24)):
    return np.tile(colour(number), (size[1], size[0], 1))


def number_of(rgb):
    """Fails unless the picture has one of our colours."""
    errors = [np.abs(rgb.mean(axis=(0, 1)) - colour(number)).max() for number in range(20)]
    assert min(errors) < 5
    return int(np.argmin(errors))


def image(pixels, suffix=".png"):
    """A cell of a column of images. `pixels` are in OpenCV's order."""
    return {"bytes": cv2.imencode(suffix, pixels)[1].tobytes(), "path": None}


def images(size=(32, 24), suffix=".png", rows=ROWS):
    return [image(plain(number, size)[..., ::-1], suffix) for number in range(rows)]


def write_video(path, frames, fps=30, codec="libx264", pixels="yuv420p", **colours):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, Fraction(fps).limit_denominator(1001))
        stream.width, stream.height, stream.pix_fmt = 64, 64, pixels
        for number in frames:
            frame = av.VideoFrame.from_ndarray(plain(number, (64, 64)), "rgb24")
            frame = frame.reformat(format=pixels, **colours)
            if not stream.codec_context.is_open:
                stream.codec_context.colorspace = frame.colorspace
                stream.codec_context.color_range = frame.color_range
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def write_dataset(
    root, columns=(), *, version="v3.0", names=(), features=(), tasks=("Pick",), entry=(), **info
):
    """One episode. `columns` adds to a state, an action and a camera, and None takes one away."""
    given = {STATE: numbers(3), ACTION: numbers(3, seed=1), TOP: images()} | dict(columns)
    given = {key: cells for key, cells in given.items() if cells is not None}
    length, fps = len(next(iter(given.values()))), info.setdefault("fps", 30)
    entry = {"episode_index": 0, "tasks": list(tasks[:1]), "length": length} | dict(entry)
    usual = {
        "timestamp": np.arange(length, dtype=np.float32) / fps,
        "frame_index": range(length),
        "episode_index": [entry["episode_index"]] * length,
        "task_index": [0] * length,
    }
    given = {key: cells for key, cells in usual.items() if key not in dict(columns)} | given
    names = {STATE: ["a", "b", "c"], ACTION: ["a", "b", "c"]} | dict(names)
    described = {
        key: {"dtype": _dtype(cells), "names": names.get(key)} for key, cells in given.items()
    }
    info |= {"codebase_version": version, "features": described | dict(features)}
    (root / "meta").mkdir(parents=True)
    if version == "v3.0":
        data = root / "data/chunk-000/file-000.parquet"
        write_table(
            root / "meta/episodes/chunk-000/file-000.parquet", pa.Table.from_pylist([entry])
        )
        write_table(root / "meta/tasks.parquet", {"task_index": range(len(tasks)), "task": tasks})
    else:
        info |= V2_PATHS
        data = root / f"data/chunk-000/episode_{entry['episode_index']:06d}.parquet"
        (root / "meta/episodes.jsonl").write_text(json.dumps(entry))
        lines = (json.dumps({"task_index": n, "task": task}) for n, task in enumerate(tasks))
        (root / "meta/tasks.jsonl").write_text("\n".join(lines))
    (root / "meta/info.json").write_text(json.dumps(info))
    write_table(data, {key: _listed(cells) for key, cells in given.items()})
    return root


def write_table(path, columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, row_group_size=4)


def _dtype(cells):
    if isinstance(cells, np.ndarray):
        return cells.dtype.name
    return "image" if isinstance(cells[0], dict) else "float32"


def _listed(cells):
    return cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
