"""A LeRobot dataset's videos, shown on the wrist and head cameras."""

from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

import av
from av.video.reformatter import VideoReformatter
from pydantic import BaseModel

from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.files import read_json
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_CAMERA_SIZE, WRIST_SLOTS, Size
from umi_daemon.sim.pictures import JpegTemplate

LOOP_FRAMES = 300  # of each video, which bounds the memory and the wait


class _Feature(BaseModel):
    dtype: str


class _Info(BaseModel):
    features: dict[str, _Feature]
    video_path: str | None = None


class Footage:
    """The start of each camera's first video, converted up front so that playing it is free."""

    def __init__(
        self, dataset: Path, eye_size: Size, wrist_size: Size = GRIPPER_CAMERA_SIZE
    ) -> None:
        videos = _first_videos(dataset)
        converted = cache(_converted)
        self._pictures = {
            slot: converted(videos[key], wrist_size if slot in WRIST_SLOTS.values() else eye_size)
            for slot, key in choose_cameras(list(videos)).items()
        }

    def picture(self, slot: str, index: int) -> JpegTemplate:
        return self._pictures[slot][index % len(self._pictures[slot])]


def choose_cameras(keys: list[str]) -> dict[str, str]:
    """The dataset's camera for each slot, going by their names."""
    scenes = [key for key in keys if "tactile" not in key.lower()] or keys
    wrists = [key for key in scenes if "wrist" in key.lower() or "hand" in key.lower()]
    others = [key for key in scenes if key not in wrists]
    return {
        slot: next((key for key in fitting if side in key.lower()), fitting[0])
        for slots, fitting in ((WRIST_SLOTS, wrists or scenes), (EYE_SLOTS, others or scenes))
        for side, slot in slots.items()
    }


def _first_videos(dataset: Path) -> dict[str, Path]:
    path = dataset / "meta/info.json"
    if not path.is_file():
        raise InvalidInputError(
            "invalid_footage", f"{dataset}: not a LeRobot dataset, as it has no meta/info.json"
        )
    info = read_json(path, _Info)
    keys = [key for key, feature in info.features.items() if feature.dtype == "video"]
    if not (keys and info.video_path):
        raise InvalidInputError("invalid_footage", f"{path}: the dataset has no videos")
    first = dict.fromkeys(("chunk_index", "file_index", "episode_chunk", "episode_index"), 0)
    try:
        return {key: dataset / info.video_path.format(video_key=key, **first) for key in keys}
    except (LookupError, ValueError, AttributeError):
        raise InvalidInputError(
            "invalid_footage", f"{path}: video_path: not a template of LeRobot v2.1 or v3.0"
        ) from None


def _converted(video: Path, size: Size) -> list[JpegTemplate]:
    """A damaged video ends where the damage begins."""
    pictures = []
    with suppress(av.FFmpegError, IndexError), av.open(str(video.absolute())) as container:
        converter = VideoReformatter()
        for frame in islice(container.decode(video=0), LOOP_FRAMES):
            pictures.append(JpegTemplate.of(converter.reformat(frame, *size, "bgr24").to_ndarray()))
    if not pictures:
        raise InvalidInputError("invalid_footage", f"{video}: missing, or not a video")
    return pictures
