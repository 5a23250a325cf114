"""An episode's rows: as a dataset's parquet file, and as a plain copy outside the dataset.

Exact quantiles need every row whenever the dataset changes. The copies serve for that, so that no
row file is decoded again, or fetched again from a destination. Both also hold the episode's
colours, which would make up most of the manifest.
"""

import base64
import hashlib
import json
import math
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from umi_daemon.export.align.table import Feature
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.lerobot import FILES_PER_CHUNK
from umi_daemon.export.dataset.manifest import Columns, Entry
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import Histogram
from umi_daemon.export.dataset.subtasks import LANGUAGE, has_subtasks, subtask_column

COLOURS = b"umi_colours"  # a key in the footer of a row file
ALIGNMENT = 8  # of each array in a copy


class Rows(NamedTuple):
    features: list[Feature]
    colours: dict[str, Histogram]  # by slot


def write_rows(contents: Contents, staging: Staging, index: int, name: str) -> None:
    """With no `huggingface` metadata, on which the versions of lerobot disagree."""
    episode, with_subtasks = contents.episodes[index], has_subtasks(contents.layout)
    if episode.origin == contents.places[index] and not (with_subtasks and episode.relabelled):
        staging.keep(name, name)
        return
    columns = {feature.key: _arrow(feature) for feature in contents.table(index)}
    if with_subtasks:
        columns[LANGUAGE] = subtask_column(episode, contents.layout.fps)
    table = pa.table(columns)
    colours = json.dumps({slot: counts.tolist() for slot, counts in episode.colours.items()})
    with pq.ParquetWriter(staging.path(name), table.schema, use_dictionary=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({COLOURS: base64.b64encode(zlib.compress(colours.encode()))})


def spare_rows_name(index: int) -> str:
    """Where a format with no row files keeps them all the same, for a later export."""
    return f"meta/rows/chunk-{index // FILES_PER_CHUNK:03d}/episode_{index:06d}.parquet"


def read_rows(path: Path, entry: Entry, columns: Columns) -> Rows:
    with pq.ParquetFile(path) as file:
        table = file.read(list(columns), use_threads=False)
        packed = (file.metadata.metadata or {}).get(COLOURS)
    features = []
    for key, names in columns.items():
        array = table[key].combine_chunks()
        flat = (array.flatten() if names and names[1:] else array).to_numpy(zero_copy_only=False)
        features.append(Feature(key, flat.reshape(-1, len(names)) if names else flat, names))
    earlier = {slot: video.histogram for slot, video in entry.videos.items()}  # in the manifest
    colours = json.loads(zlib.decompress(base64.b64decode(packed))) if packed else earlier
    return Rows(features, {slot: as_histogram(colours[slot]) for slot in entry.videos})


def as_histogram(counts: list[list[int]]) -> Histogram:
    wide = np.array(counts, np.int64)
    return wide.astype(np.min_scalar_type(wide.max()))


def save_copy(copies: Cache, episode_id: str, rows: Rows) -> str:
    """Returns its digest, by which a damaged one is known. So it needs no sync.

    A line of JSON has the type and shape of each array that follows. NumPy's own files take ten
    times as long to open.
    """
    arrays = [*(feature.values for feature in rows.features), *rows.colours.values()]
    heading = json.dumps([(each.dtype.str, each.shape) for each in arrays]).encode() + b"\n"
    parts = (heading, *(each.tobytes() for each in arrays))
    content = b"".join(part.ljust(_aligned(len(part))) for part in parts)
    digest = _digest(content)
    with suppress(OSError):  # a full disk costs only time
        (copies.episode_folder(episode_id) / f"rows-{digest}").write_bytes(content)
    return digest


def load_copy(copies: Cache, entry: Entry, columns: Columns) -> Rows | None:
    with suppress(OSError):
        with (copies.folder / f"{entry.episode_id}/rows-{entry.rows_digest}").open("rb", 0) as file:
            content = file.readall()
        if _digest(content) == entry.rows_digest:
            arrays = _arrays_in(content)
            features = [Feature(key, next(arrays), names) for key, names in columns.items()]
            return Rows(features, dict(zip(entry.videos, arrays, strict=True)))
    return None


def _arrays_in(content: bytes) -> Iterator[NDArray[Any]]:
    end = content.index(b"\n") + 1
    for dtype, shape in json.loads(content[:end]):
        start = _aligned(end)
        yield (array := np.ndarray(shape, dtype, content, start))
        end = start + array.nbytes


def _aligned(size: int) -> int:
    return math.ceil(size / ALIGNMENT) * ALIGNMENT


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:20]


def _arrow(feature: Feature) -> pa.Array:
    flat = pa.array(feature.values.ravel())
    width = len(feature.names or ())
    return pa.FixedSizeListArray.from_arrays(flat, width) if width > 1 else flat
