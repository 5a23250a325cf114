"""Finds an episode's rows in the data files, and reads them a column at a time."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from umi_daemon.client.connection import Json
from umi_daemon.collect.lerobot.dataset import Dataset
from umi_daemon.collect.lerobot.files import UnusableError, reading

ORDERED_BY = ("frame_index", "index", "timestamp")  # the first that tells all rows apart
BUFFER_BYTES = 1 << 20  # or else a row group's whole column is read at once


class _Piece(NamedTuple):
    path: Path
    row_group: int
    places: NDArray[np.intp]  # of the episode's rows in that group


class Rows:
    def __init__(self, dataset: Dataset, entry: Json, notes: list[str]) -> None:
        self._pieces = _find(dataset, entry)
        self.length = sum(len(piece.places) for piece in self._pieces)
        if (listed := entry.get("length", self.length)) != self.length:
            notes.append(f"the episode is listed with {listed} rows, but has {self.length}")
        self.path = self._pieces[0].path
        schema = pq.read_schema(self.path)
        self.types: dict[str, pa.DataType] = dict(zip(schema.names, schema.types, strict=True))
        self._row_of = list(range(self.length))  # for each, in the order in which they are stored
        for key in (key for key in ORDERED_BY if key in self.types):
            if len(np.unique(numbers := self.scalars(key))) == self.length:
                self._row_of = np.argsort(np.argsort(numbers)).tolist()
                break

    def cells(self, key: str, at_once: int) -> Iterator[tuple[int, Any]]:
        """Each with its row's number, in the order in which they are stored."""
        values = (value for piece in self._pieces for value in _values(piece, key, at_once))
        return zip(self._row_of, values, strict=True)

    def column(self, key: str) -> list[Any]:
        cells = dict(self.cells(key, at_once=1000))
        return [cells[row] for row in range(self.length)]

    def scalars(self, key: str) -> NDArray[np.float64]:
        """Some writers wrap each in a list."""
        with reading(self.path):
            return np.array(self.column(key), float).reshape(self.length)


def _find(dataset: Dataset, entry: Json) -> list[_Piece]:
    """An entry may name the wrong file, as after a conversion by lerobot 0.4.0."""
    index, named = entry["episode_index"], dataset.data_file(entry)
    pieces: list[_Piece] = []
    problems = []
    for path in _candidates(dataset.root, named):
        try:
            pieces += _pieces_in(path, index)
        except UnusableError as error:  # which matters only if rows are missing
            problems.append(error)
        if sum(len(piece.places) for piece in pieces) >= max(entry.get("length") or 0, 1):
            return sorted(pieces, key=lambda piece: piece.path)
    if problems:
        raise problems[0]
    if not pieces:
        problem = f"has no row of episode {index}; download the rest of the dataset"
        raise UnusableError(dataset.root / "data", problem)
    return sorted(pieces, key=lambda piece: piece.path)


def _candidates(root: Path, named: Path) -> Iterator[Path]:
    """The file that is named, then those after it, and then those before it."""
    yield named
    others = set(root.glob("data/**/*.parquet")) - {named}
    yield from sorted(others, key=lambda path: (path < named, path))


def _pieces_in(path: Path, index: int) -> list[_Piece]:
    pieces = []
    with reading(path), pq.ParquetFile(path) as file:
        for group in range(file.num_row_groups):
            episodes = file.read_row_group(group, ["episode_index"])["episode_index"].to_numpy()
            places = np.flatnonzero(episodes == index)
            pieces += [_Piece(path, group, places)] if len(places) else []
    return pieces


def _values(piece: _Piece, key: str, at_once: int) -> Iterator[Any]:
    path, group, places = piece
    with reading(path), pq.ParquetFile(path, buffer_size=BUFFER_BYTES, pre_buffer=False) as file:
        for batch in file.iter_batches(at_once, [group], [key], use_threads=False):
            here, places = np.split(places, [np.searchsorted(places, len(batch))])
            yield from batch[key].take(here).to_pylist()
            if not len(places := places - len(batch)):
                return
