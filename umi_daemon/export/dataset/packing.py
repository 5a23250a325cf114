"""Arrays as bytes, for the cache. NumPy's own files take ten times as long to open."""

import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

ALIGNMENT = 8


def packed(arrays: Sequence[NDArray[Any]]) -> bytes:
    """A line of JSON has the type and shape of each array that follows."""
    heading = json.dumps([(each.dtype.str, each.shape) for each in arrays]).encode() + b"\n"
    parts = (heading, *(each.tobytes() for each in arrays))
    return b"".join(part.ljust(_aligned(len(part))) for part in parts)


def unpacked(content: bytes) -> Iterator[NDArray[Any]]:
    end = content.index(b"\n") + 1
    for dtype, shape in json.loads(content[:end]):
        start = _aligned(end)
        yield (array := np.ndarray(shape, dtype, content, start))
        end = start + array.nbytes


def digest_of(content: bytes) -> str:
    """By this a damaged file is known, so none needs a sync."""
    return hashlib.sha256(content).hexdigest()[:20]


def _aligned(size: int) -> int:
    return math.ceil(size / ALIGNMENT) * ALIGNMENT
