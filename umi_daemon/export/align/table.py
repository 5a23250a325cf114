"""An episode's rows, as a list of features that any format can write."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Bools = NDArray[np.bool_]

STATE = "observation.state"
ACTION = "action"
TRACKER_CONFIDENCE = "observation.tracker_confidence"
CAPTURE_TIME = "capture_time"
SYNC_ERROR = "sync_error_ms"
VALID = "valid"
SUBTASK_INDEX = "subtask_index"


@dataclass(frozen=True)
class Feature:
    """One column. A vector is `[rows, len(names)]`; a scalar is `[rows]` and has no names."""

    key: str
    values: NDArray[np.generic]  # in the type that the dataset stores
    names: tuple[str, ...] | None = None


def column(features: Iterable[Feature], key: str) -> Floats:
    """One feature's values, to calculate with."""
    return next(feature.values for feature in features if feature.key == key).astype(np.float64)
