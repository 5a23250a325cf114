"""Decodes a camera's picture for each row, from a video or from the data files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from numpy.typing import NDArray

from umi_daemon.collect.lerobot.files import UnusableError, reading
from umi_daemon.collect.lerobot.rows import Rows

Pixels = NDArray[Any]  # BGR, of 8 bits
Pictures = Iterator[tuple[int, Pixels]]  # each with its row, in any order

IMAGES_AT_ONCE = 4
LOCAL_ONLY = {"protocol_whitelist": "file"}  # a stranger's video may be a list of addresses


class DepthError(Exception):
    """The pictures hold distances, of which JPEG would keep little."""


def video_pictures(path: Path, times_s: NDArray[np.float64], fps: float) -> Pictures:
    """The frame nearest to each row's time in the file."""
    with reading(path), av.open(str(path.absolute()), options=LOCAL_ONLY) as container:
        # Some frames before the first, since one that is shown later may be stored earlier.
        container.seek(int(max(times_s.min() - 3 / fps, 0) * av.time_base))
        frames = (frame for frame in container.decode(video=0) if frame.pts is not None)
        nearest, following = next(frames, None), next(frames, None)
        for row in np.argsort(times_s).tolist():
            time_s = times_s[row]
            while nearest and following and following.time + nearest.time < 2 * time_s:
                nearest, following = following, next(frames, None)
            if not (nearest and abs(nearest.time - time_s) <= 0.51 / fps):
                raise UnusableError(path, f"has no frame at {time_s:.3f} s, for row {row}")
            channels = nearest.format.components
            if len(channels) == 1 and channels[0].bits > 8:
                raise DepthError
            yield row, nearest.to_ndarray(format="bgr24")


def stored_pictures(root: Path, rows: Rows, key: str, notes: list[str]) -> Pictures:
    for number, (row, cell) in enumerate(rows.cells(key, IMAGES_AT_ONCE)):
        encoded = np.frombuffer(_bytes_of(root, cell), np.uint8)
        if number == 0 and (stored := _decoded(encoded, cv2.IMREAD_UNCHANGED)) is not None:
            if stored.ndim == 2 and stored.dtype != np.uint8:
                raise DepthError
            if stored.ndim == 2:
                notes.append(f"{key!r}: its grey pictures get three equal colour channels")
            elif stored.shape[2] == 4:
                notes.append(f"{key!r}: its pictures lose their alpha channel")
        if (picture := _decoded(encoded, cv2.IMREAD_COLOR)) is None:
            raise UnusableError(rows.path, f"{key!r} has no readable picture in row {row}")
        yield row, picture


def _decoded(encoded: NDArray[np.uint8], how: int) -> Pixels | None:
    with suppress(cv2.error):
        return cv2.imdecode(encoded, how)
    return None


def _bytes_of(root: Path, cell: object) -> bytes:
    if isinstance(cell, dict):
        cell = cell.get("bytes") or cell.get("path")
    if not isinstance(cell, str):
        return cell if isinstance(cell, bytes) else b""
    # lerobot writes whole paths, which are wrong once the dataset is somewhere else.
    moved = root / "images" / cell.rpartition("/images/")[2]
    with reading(moved if moved.is_file() else root / cell) as path:
        return path.read_bytes()
