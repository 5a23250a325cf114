"""An episode's rows: as a dataset's parquet file, and as a plain copy outside the dataset.

The copies serve for statistics and renumbering, so that no row file is decoded again, or fetched
again from a destination. Both also hold the episode's colours, which would make up most of the
manifest.
"""

import base64
import errno
import json
import os
import zlib
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from umi_daemon.export.align.table import VALID, Feature, column
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.contents import Contents, Rows
from umi_daemon.export.dataset.lerobot import FILES_PER_CHUNK
from umi_daemon.export.dataset.manifest import Columns, Entry
from umi_daemon.export.dataset.packing import digest_of, packed, unpacked
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.statistics import Histogram
from umi_daemon.export.dataset.subtasks import LANGUAGE, has_subtasks, subtask_column

COLOURS = b"umi_colours"  # a key in the footer of a row file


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
    colours = json.dumps({slot: counts.tolist() for slot, counts in episode.read().colours.items()})
    with pq.ParquetWriter(staging.path(name), table.schema, use_dictionary=False) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({COLOURS: base64.b64encode(zlib.compress(colours.encode()))})


def spare_rows_name(index: int) -> str:
    """Where a format with no row files keeps them all the same, for a later export."""
    return f"meta/rows/chunk-{index // FILES_PER_CHUNK:03d}/episode_{index:06d}.parquet"


def read_rows(path: Path, entry: Entry, columns: Columns) -> Rows:
    with pq.ParquetFile(path) as file:
        table = file.read(list(columns), use_threads=False)
        noted = (file.metadata.metadata or {}).get(COLOURS)
    features = []
    for key, names in columns.items():
        array = table[key].combine_chunks()
        flat = (array.flatten() if names and names[1:] else array).to_numpy(zero_copy_only=False)
        features.append(Feature(key, flat.reshape(-1, len(names)) if names else flat, names))
    # Earlier exports noted them in the manifest.
    earlier = {slot: video.histogram or [] for slot, video in entry.videos.items()}
    colours = json.loads(zlib.decompress(base64.b64decode(noted))) if noted else earlier
    return Rows(features, {slot: as_histogram(colours[slot]) for slot in entry.videos})


def as_histogram(counts: list[list[int]]) -> Histogram:
    wide = np.array(counts, np.int64)
    return wide.astype(np.min_scalar_type(wide.max()))


def columns_of(rows: Rows) -> Columns:
    return {feature.key: feature.names for feature in rows.features}


def copied(copies: Cache, entry: Entry, rows: Rows) -> tuple[Entry, Callable[[], Rows]]:
    """The entry with what it notes of these rows, and how to read them again."""
    content = packed([*(feature.values for feature in rows.features), *rows.colours.values()])
    valid = column(rows.features, VALID)
    counts = {"frames": len(valid), "invalid_frames": len(valid) - int(np.count_nonzero(valid))}
    entry = entry.model_copy(update={"rows_digest": digest_of(content), **counts})
    try:
        (copies.episode_folder(entry.episode_id) / f"rows-{entry.rows_digest}").write_bytes(content)
    except OSError:  # a full disk costs only memory
        return entry, lambda: rows
    return entry, partial(load_copy, copies, entry, columns_of(rows))


def load_copy(copies: Cache, entry: Entry, columns: Columns) -> Rows:
    """Raises an `OSError` if it is lost or damaged."""
    path = copies.folder / f"{entry.episode_id}/rows-{entry.rows_digest}"
    if digest_of(content := path.read_bytes()) != entry.rows_digest:
        raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
    arrays = unpacked(content)
    features = [Feature(key, next(arrays), names) for key, names in columns.items()]
    return Rows(features, dict(zip(entry.videos, arrays, strict=True)))


def _arrow(feature: Feature) -> pa.Array:
    flat = pa.array(feature.values.ravel())
    width = len(feature.names or ())
    return pa.FixedSizeListArray.from_arrays(flat, width) if width > 1 else flat
