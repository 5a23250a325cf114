"""An episode's rows: as a dataset's parquet file, and as a plain copy outside the dataset.

Exact quantiles need every row whenever the dataset changes. The copies serve for that, so that no
row file is decoded again, or fetched again from a destination.
"""

import hashlib
from contextlib import suppress
from pathlib import Path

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
from umi_daemon.export.dataset.subtasks import LANGUAGE, has_subtasks, subtask_column


def write_rows(contents: Contents, staging: Staging, index: int, name: str) -> None:
    """With no `huggingface` metadata, on which the versions of lerobot disagree."""
    episode, with_subtasks = contents.episodes[index], has_subtasks(contents.layout)
    if episode.origin == contents.places[index] and not (with_subtasks and episode.relabelled):
        staging.keep(name, name)
        return
    columns = {feature.key: _arrow(feature) for feature in contents.tables[index]}
    if with_subtasks:
        columns[LANGUAGE] = subtask_column(episode, contents.layout.fps)
    pq.write_table(pa.table(columns), staging.path(name), use_dictionary=False)


def spare_rows_name(index: int) -> str:
    """Where a format with no row files keeps them all the same, for a later export."""
    return f"meta/rows/chunk-{index // FILES_PER_CHUNK:03d}/episode_{index:06d}.parquet"


def read_rows(path: Path, columns: Columns) -> list[Feature]:
    with pq.ParquetFile(path) as file:
        table = file.read(list(columns), use_threads=False)
    features = []
    for key, names in columns.items():
        array = table[key].combine_chunks()
        flat = (array.flatten() if names and names[1:] else array).to_numpy(zero_copy_only=False)
        features.append(Feature(key, flat.reshape(-1, len(names)) if names else flat, names))
    return features


def save_copy(copies: Cache, episode_id: str, features: list[Feature]) -> str:
    """Returns its digest, by which a damaged one is known. So it needs no sync."""
    fields = [(each.key, each.values.dtype, each.values.shape[1:]) for each in features]
    rows: NDArray[np.void] = np.zeros(len(features[0].values), fields)
    for feature in features:
        rows[feature.key] = feature.values
    digest = _digest(rows)
    with suppress(OSError):  # a full disk costs only time
        np.save(copies.episode_folder(episode_id) / f"rows-{digest}.npy", rows)
    return digest


def load_copy(copies: Cache, entry: Entry, columns: Columns) -> list[Feature] | None:
    with suppress(OSError, ValueError, EOFError):
        rows = np.load(copies.folder / entry.episode_id / f"rows-{entry.rows_digest}.npy")
        if _digest(rows) == entry.rows_digest:
            return [Feature(key, rows[key], names) for key, names in columns.items()]
    return None


def _digest(rows: NDArray[np.void]) -> str:
    return hashlib.sha256(repr(rows.dtype.descr).encode() + rows.tobytes()).hexdigest()[:20]


def _arrow(feature: Feature) -> pa.Array:
    flat = pa.array(feature.values.ravel())
    width = len(feature.names or ())
    return pa.FixedSizeListArray.from_arrays(flat, width) if width > 1 else flat
