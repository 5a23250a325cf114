"""What `meta/` says of a dataset and of its episodes, in v2.0, v2.1 and v3.0."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pyarrow.parquet as pq
from pydantic import BaseModel, Field

from umi_daemon.client.connection import Json
from umi_daemon.collect.lerobot.files import UnusableError, json_lines, reading

INFO = "meta/info.json"
FILE_NUMBERS = ("chunk_index", "file_index")
# Two datasets that agree in these, and lie in the same place, are the same.
IDENTIFYING = ("info.json", "stats.json", "episodes_stats.jsonl", "tasks.jsonl", "tasks.parquet")
# What an export makes anew, among the files of `meta/` and the fields of an episode.
USUAL_FILES = re.compile(r"\.|(info|stats|tasks|episodes|episodes_stats)(\.|$)")
USUAL_FIELDS = re.compile(r"(episode_index|tasks|length|dataset_\w+_index)$|(data|videos|meta)/")


class Feature(BaseModel):
    dtype: str = ""
    shape: Any = None
    names: Any = None
    info: Json | None = None
    video_info: Json | None = None

    @property
    def is_depth(self) -> bool:
        said = (self.video_info or {}) | (self.info or {})
        return bool(said.get("is_depth_map") or said.get("video.is_depth_map"))


class Info(BaseModel):
    """The defaults are lerobot's."""

    codebase_version: str = ""
    features: dict[str, Feature]
    fps: float = Field(gt=0, allow_inf_nan=False)
    robot_type: Any = None
    chunks_size: int = Field(default=1000, gt=0)
    data_path: str | None = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video_path: str | None = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"


class Dataset:
    def __init__(self, root: Path) -> None:
        self.root = root
        if not os.path.lexists(root / INFO):
            raise UnusableError(root, f"not a LeRobot dataset: it has no {INFO}")
        with reading(root / INFO) as path:
            self.info = Info.model_validate(json.loads(path.read_bytes()))
        # A conversion by hand may leave the other version's files behind.
        self.is_v3 = not self.info.codebase_version.lstrip("v").startswith("2")

    def fingerprint(self, columns: list[list[str]]) -> str:
        """Of the dataset, as it is read through these columns."""
        digest = hashlib.sha256(bytes(self.root.resolve()) + json.dumps(columns).encode())
        for path in (self.root / "meta" / name for name in IDENTIFYING):
            if path.is_file():
                with path.open("rb") as file:
                    digest.update(hashlib.file_digest(file, "sha256").digest())
        return digest.hexdigest()[:16]

    def entry(self, index: int | None) -> Json:
        """An episode's line in the list of them. By default, the first one's."""
        known = []
        for entry in self._entries():
            if index in (None, entry["episode_index"]):
                return entry
            known.append(entry["episode_index"])
        if not known:
            raise UnusableError(self.root / "meta", "lists no episode; download the rest of it")
        numbers = f"its {len(known)} episodes have numbers from {min(known)} to {max(known)}"
        raise UnusableError(self.root, f"it has no episode {index}; {numbers}")

    def extras(self, entry: Json) -> list[str]:
        """The files and fields that lerobot does not know, which may hold annotations."""
        names = sorted(path.name for path in (self.root / "meta").iterdir())
        files = [f"meta/{name}" for name in names if not USUAL_FILES.match(name)]
        return files + [key for key in entry if not USUAL_FIELDS.match(key)]

    def data_file(self, entry: Json) -> Path:
        return self._file(self.info.data_path or "", entry, "data")

    def video_file(self, entry: Json, key: str) -> Path:
        return self._file(self.info.video_path or "", entry, f"videos/{key}", video_key=key)

    def _file(self, template: str, entry: Json, group: str, **fields: object) -> Path:
        index = entry["episode_index"]
        fields |= {"episode_index": index, "episode_chunk": index // self.info.chunks_size}
        with reading(self.root / INFO):
            fields |= {name: int(entry.get(f"{group}/{name}") or 0) for name in FILE_NUMBERS}
            return self.root / template.format(**fields)

    def _entries(self) -> Iterator[Json]:
        if not self.is_v3:
            with reading(self.root / "meta/episodes.jsonl") as path:
                yield from map(_numbered, json_lines(path))
            return
        for path in sorted(self.root.glob("meta/episodes/*/*.parquet")):
            with reading(path), pq.ParquetFile(path) as file:
                keys = [key for key in file.schema_arrow.names if not key.startswith("stats/")]
                for batch in file.iter_batches(1000, columns=keys):
                    yield from map(_numbered, batch.to_pylist())


def _numbered(entry: Json) -> Json:
    """pandas may have made floats of its numbers."""
    length = {"length": int(entry["length"])} if "length" in entry else {}
    return entry | length | {"episode_index": int(entry["episode_index"])}
