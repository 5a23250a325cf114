"""Reads columns of numbers as one vector for each row, with a name for each value."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from umi_daemon.collect.lerobot.columns import part_name
from umi_daemon.collect.lerobot.dataset import Feature
from umi_daemon.collect.lerobot.files import UnusableError
from umi_daemon.collect.lerobot.names import as_name, distinct, listed_names, quoted
from umi_daemon.collect.lerobot.rows import Rows
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES
from umi_daemon.recording.quality.gaps import LARGEST_VALUE

MOST_ROWS_LISTED = 10
NUMBER_TYPES = (pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean)


@dataclass(frozen=True)
class Vectors:
    keys: list[str]  # the columns that they came from
    names: list[str]
    values: NDArray[np.float64]  # a row for each of the episode's

    @property
    def sound_rows(self) -> NDArray[np.intp]:
        return np.flatnonzero(~np.isnan(self.values).any(axis=1))


def holds_numbers(kind: pa.DataType) -> bool:
    kind = getattr(kind, "storage_type", kind)
    if inner := getattr(kind, "value_type", None):
        return holds_numbers(inner)
    return any(is_kind(kind) for is_kind in NUMBER_TYPES)


def read_vectors(
    rows: Rows, keys: list[str], features: dict[str, Feature], stem: str, notes: list[str]
) -> Vectors:
    """Values with no name are called `stem` and a number."""
    names: list[str] = []
    columns = []
    for key in keys:
        values, shape = _read(rows, key, MAX_VECTOR_VALUES - len(names))
        _note_changed_form(key, values, shape, features[key], notes)
        own = _names(key, features[key], shape, stem if len(keys) == 1 else "", notes)
        names += own if len(keys) == 1 else [f"{part_name(key)}.{name}" for name in own]
        columns.append(values)
    values = np.hstack(columns)

    # One such value would make every row count as missing.
    empty = np.asarray(np.isnan(values).all(axis=0))
    given = [name for name, is_empty in zip(names, empty, strict=True) if not is_empty]
    vectors = Vectors(keys, distinct(given, as_name), values[:, ~empty])
    if not (given and len(vectors.sound_rows)):
        raise _refusal(rows, keys, "no row has a finite number for every value")
    if empty.any():
        lost = quoted(name for name, is_empty in zip(names, empty, strict=True) if is_empty)
        notes.append(f"{quoted(keys)}: left out, as no row has a finite number for them: {lost}")
    if renamed := [f"{a!r} to {b!r}" for a, b in zip(given, vectors.names, strict=True) if a != b]:
        notes.append(f"{quoted(keys)}: values are renamed: {', '.join(renamed)}")
    if bad := np.setdiff1d(range(rows.length), vectors.sound_rows).tolist():
        some = ", ".join(map(str, bad[:MOST_ROWS_LISTED])) + ", ..." * (len(bad) > MOST_ROWS_LISTED)
        notes.append(
            f"{quoted(keys)}: a value is missing or not finite in {len(bad)} of the rows ({some}), "
            "so an export fills those in or cuts them out"
        )
    return vectors


def _read(rows: Rows, key: str, room: int) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """With the shape of one row's. What a take would count as missing is NaN."""
    first = next((cell for _, cell in rows.cells(key, at_once=1) if cell is not None), None)
    shape = _array(first).shape or (1,)
    if (width := int(np.prod(shape))) > room:
        problem = f"its {width} values do not fit in a vector of at most {MAX_VECTOR_VALUES}"
        raise _refusal(rows, [key], problem)
    values = np.full((rows.length, width), np.nan)
    for row, cell in rows.cells(key, at_once=1000):
        if (array := _array(cell)).size == width:
            values[row] = array.ravel()
        elif cell:
            raise _refusal(rows, [key], f"row {row} has {array.size} values, but another {width}")
    values[np.abs(values) > LARGEST_VALUE] = np.nan
    return values, shape


def _array(cell: Any) -> NDArray[np.float64]:
    with suppress(ValueError):
        return np.array(cell, float)
    return np.concatenate([_array(each).ravel() for each in cell])  # lists of unequal lengths


def _note_changed_form(
    key: str,
    values: NDArray[np.float64],
    shape: tuple[int, ...],
    feature: Feature,
    notes: list[str],
) -> None:
    if len(shape) > 1:
        notes.append(f"{key!r}: its {' x '.join(map(str, shape))} values become one flat vector")
    if not np.array_equal(values.astype(np.float32), values, equal_nan=True):
        notes.append(f"{key!r}: an export rounds its values to float32")
    elif feature.dtype not in ("", "float32"):
        notes.append(f"{key!r}: an export has the same values as float32, not {feature.dtype!r}")


def _names(
    key: str, feature: Feature, shape: tuple[int, ...], stem: str, notes: list[str]
) -> list[str]:
    names, width = listed_names(feature.names, shape), int(np.prod(shape))
    if len(names) == width:
        return names
    has = f"{len(names)} ({quoted(names)})" if names else "no"
    notes.append(f"{key!r}: it has {width} values and {has} names, so the values are numbered")
    return [f"{stem}{number}" for number in range(width)]


def _refusal(rows: Rows, keys: list[str], problem: str) -> UnusableError:
    return UnusableError(rows.path, f"{quoted(keys)}: {problem}; --leave-out replays without it")
