"""An episode's rows as a parquet file."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from umi_daemon.export.align.table import Feature
from umi_daemon.export.dataset.contents import Contents
from umi_daemon.export.dataset.staging import Draft


def write_rows(contents: Contents, draft: Draft, index: int, name: str) -> None:
    """With no `huggingface` metadata, on which the versions of lerobot disagree."""
    if contents.episodes[index].origin == contents.places[index]:
        draft.keep(name, name)
    else:
        columns = {feature.key: _arrow(feature) for feature in contents.tables[index]}
        pq.write_table(pa.table(columns), draft.path(name), use_dictionary=False)


def read_rows(path: Path, columns: Mapping[str, tuple[str, ...] | None]) -> list[Feature]:
    with pq.ParquetFile(path) as file:
        table = file.read(use_threads=False)
    features = []
    for key, names in columns.items():
        array = table[key].combine_chunks()
        flat = (array.flatten() if names and names[1:] else array).to_numpy(zero_copy_only=False)
        features.append(Feature(key, flat.reshape(-1, len(names)) if names else flat, names))
    return features


def _arrow(feature: Feature) -> pa.Array:
    flat = pa.array(feature.values.ravel())
    width = len(feature.names or ())
    return pa.FixedSizeListArray.from_arrays(flat, width) if width > 1 else flat
