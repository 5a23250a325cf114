"""One episode of anybody's LeRobot dataset, v2.1 or v3.0, read as a robot's streams and cameras."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import av
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from numpy.typing import NDArray

from umi_daemon.client.connection import Json
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import EEF_VALUES

# Where each stream may be found, the most particular name first.
KEYS = {
    RobotStream.QPOS: ("observation.qpos", "observations.state.qpos", "observation.state"),
    RobotStream.EEF: ("observation.eef", "observations.state.eef"),
    RobotStream.ACTION_QPOS: ("action.qpos", "action"),
    RobotStream.ACTION_EEF: ("action.eef", "action_eef"),
}
ONE_ARM = "arm"


@dataclass(frozen=True)
class SourceVideo:
    path: Path
    start_s: float  # v3.0 may keep several episodes in a file

    def pictures(self, count: int, fps: int) -> Iterator[NDArray[np.uint8]]:
        """As BGR."""
        with av.open(str(self.path)) as container:
            container.seek(int(self.start_s * av.time_base))
            ours = (f for f in container.decode(video=0) if f.time > self.start_s - 0.5 / fps)
            yield from (
                np.asarray(f.to_ndarray(format="bgr24"), np.uint8) for f in islice(ours, count)
            )


@dataclass(frozen=True)
class SourceEpisode:
    robot_type: str
    fps: int
    instruction: str
    arms: dict[str, list[str]]
    streams: dict[RobotStream, list[list[float]]]
    videos: dict[str, SourceVideo]  # by camera

    @property
    def length(self) -> int:
        return len(self.streams[RobotStream.QPOS])


def read_episode(root: Path, index: int) -> SourceEpisode:
    try:
        return _read(root, index)
    except (OSError, KeyError, ValueError, pa.ArrowException) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise _unusable(root, f"not a LeRobot v2.1 or v3.0 dataset: {problem}") from None


def _read(root: Path, index: int) -> SourceEpisode:
    info = json.loads((root / "meta/info.json").read_bytes())
    features = info["features"]
    entry = _entry(root, index)

    def path(template: str, group: str, video_key: str = "") -> Path:
        places = {name: entry.get(f"{group}/{name}") for name in ("chunk_index", "file_index")}
        numbers = {"episode_index": index, "episode_chunk": index // info["chunks_size"]}
        return root / str(info[template]).format(video_key=video_key, **numbers, **places)

    rows = pq.read_table(path("data_path", "data"), filters=pc.field("episode_index") == index)
    keys = {s: key for s, names in KEYS.items() for key in reversed(names) if key in features}
    videos = {
        _as_key(key.removeprefix("observation.").removeprefix("images.")): SourceVideo(
            path("video_path", f"videos/{key}", key), entry.get(f"videos/{key}/from_timestamp", 0)
        )
        for key, feature in features.items()
        if feature["dtype"] == "video"
    }
    if RobotStream.QPOS not in keys or not videos or not len(rows):
        raise _unusable(root, "a replay needs rows with observation.state, and a video")
    streams = {
        stream: np.array(rows[key].to_pylist(), float).reshape(len(rows), -1)
        for stream, key in keys.items()
    }
    joints = streams[RobotStream.QPOS].shape[1]
    arms = _arms(features[keys[RobotStream.QPOS]].get("names"), joints)
    widths = {s: len(arms) * len(EEF_VALUES) if "eef" in s else joints for s in streams}
    return SourceEpisode(
        robot_type=info.get("robot_type") or "unknown",
        fps=round(info["fps"]),
        instruction=next(iter(entry["tasks"]), "") or "Replay",
        arms=arms,
        streams={s: v.tolist() for s, v in streams.items() if v.shape[1] == widths[s]},
        videos=videos,
    )


def _entry(root: Path, index: int) -> Json:
    """The episode's line in the dataset's list of them."""
    if (lines := root / "meta/episodes.jsonl").exists():
        entries = [json.loads(line) for line in lines.read_bytes().splitlines() if line.strip()]
    else:
        episodes = ds.dataset(root / "meta/episodes", format="parquet")
        entries = episodes.to_table(filter=pc.field("episode_index") == index).to_pylist()
    for entry in entries:
        if entry["episode_index"] == index:
            return dict(entry)
    raise _unusable(root, f"it has no episode {index}")


def _arms(names: object, width: int) -> dict[str, list[str]]:
    """Names like `left.j0` give each arm its joints, if that keeps them in order."""
    if isinstance(names, dict):  # as in {"motors": [...]}
        names = next(iter(names.values()), None)
    if not isinstance(names, list) or len(set(map(str, names))) != width:
        return {ONE_ARM: [f"j{number}" for number in range(width)]}
    arms: dict[str, list[str]] = {}
    for name in names:
        arm, _, joint = str(name).partition(".")
        arms.setdefault(_as_key(arm), []).append(joint)
    same = [f"{arm}.{joint}" for arm, joints in arms.items() for joint in joints] == names
    return arms if same and all(len(joints) > 1 for joints in arms.values()) else {ONE_ARM: names}


def _as_key(name: str) -> str:
    key = re.sub(r"\W", "_", name, flags=re.ASCII)
    return key if key[:1].isalpha() else f"cam_{key}"


def _unusable(root: Path, problem: str) -> InvalidInputError:
    return InvalidInputError("invalid_dataset", f"{root}: {problem}")
