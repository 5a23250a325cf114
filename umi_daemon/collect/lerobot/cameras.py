"""An episode's cameras, under names and at sizes that a project can have."""

import itertools
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from umi_daemon.client.connection import Json
from umi_daemon.collect.lerobot.dataset import Dataset, Feature
from umi_daemon.collect.lerobot.files import UnusableError
from umi_daemon.collect.lerobot.names import as_key, distinct, quoted
from umi_daemon.collect.lerobot.pictures import (
    DepthError,
    Pictures,
    stored_pictures,
    video_pictures,
)
from umi_daemon.collect.lerobot.rows import Rows
from umi_daemon.deploy.forms.form import video_key
from umi_daemon.model.robot_limits import LONGEST_SIDE, MAX_CAMERAS, SHORTEST_SIDE
from umi_daemon.model.slots import Size


@dataclass(frozen=True)
class Camera:
    size: Size
    pictures: Pictures  # they are decoded as they are taken, and raise if one is missing


def is_camera(feature: Feature) -> bool:
    return feature.dtype in ("video", "image")


def read_cameras(
    dataset: Dataset,
    entry: Json,
    rows: Rows,
    times_s: NDArray[np.float64],
    features: dict[str, Feature],
    notes: list[str],
) -> dict[str, Camera]:
    def pictures(key: str) -> Pictures:
        if features[key].is_depth:
            raise DepthError
        if features[key].dtype == "image":
            return stored_pictures(dataset.root, rows, key, notes)
        start_s = entry.get(f"videos/{key}/from_timestamp") or 0
        return video_pictures(dataset.video_file(entry, key), start_s + times_s, dataset.info.fps)

    found: dict[str, Camera] = {}
    for number, key in enumerate(features):
        if len(found) == MAX_CAMERAS:
            rest = quoted(list(features)[number:])
            notes.append(f"left out, as a project has at most {MAX_CAMERAS} cameras: {rest}")
            break
        try:
            found[key] = _fitted(dataset, key, pictures(key), notes)
        except DepthError:
            notes.append(f"left out, as a project holds no depth: {key!r}")

    # One that has lerobot's usual prefix keeps its name, if another would get the same.
    keys = sorted(found, key=lambda key: not key.startswith(video_key("")))
    plain = [re.sub(r"^(observation\.)?(images\.)?", "", key) for key in keys]
    names = dict(zip(keys, distinct(plain, as_key), strict=True))
    for key in found:
        if video_key(names[key]) != key:
            notes.append(f"{key!r} is renamed to {video_key(names[key])!r}")
    return {names[key]: camera for key, camera in found.items()}


def _fitted(dataset: Dataset, key: str, pictures: Pictures, notes: list[str]) -> Camera:
    with _optional(key):
        first = next(pictures)
    given = height, width = first[1].shape[:2]
    scale = max(SHORTEST_SIDE / min(given), min(LONGEST_SIDE / max(given), 1))
    across, down = (min(round(side * scale), LONGEST_SIDE) for side in (width, height))
    pictures_of = f"{key!r}: its pictures of {width} x {height}"
    if (down, across) != given:
        across, down = across & ~1, down & ~1
        notes.append(f"{pictures_of} are scaled to {across} x {down}")
    elif width % 2 or height % 2:
        notes.append(f"{pictures_of} are cut to {width & ~1} x {height & ~1} in an export")

    def fitted() -> Pictures:
        with _optional(key):
            for row, picture in itertools.chain([first], pictures):
                if picture.shape[:2] != given:
                    raise UnusableError(
                        dataset.root, f"{pictures_of} change their size in row {row}"
                    )
                yield row, cv2.resize(picture, (across, down), interpolation=cv2.INTER_AREA)

    return Camera((across, down), fitted())


@contextmanager
def _optional(key: str) -> Iterator[None]:
    try:
        yield
    except UnusableError as error:
        error.message += f" (--leave-out {key!r} replays without this camera)"
        raise
