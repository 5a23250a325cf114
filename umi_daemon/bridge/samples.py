"""What the bridge sends to the daemon. Every time but `stamp_ns` is on the bridge's clock."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Union

from umi_daemon.bridge.messages import CompressedPicture, RawPicture


@dataclass(frozen=True)
class Vector:
    stream: str
    values: tuple[float, ...]
    capture_ns: int
    stamp_ns: int  # on the sender's clock; 0 for none
    places: tuple[int, ...] | None = None  # of a part's values in the stream's whole vector


@dataclass(frozen=True)
class Picture:
    """It is made a JPEG on its way to the daemon."""

    camera: str
    message: RawPicture | CompressedPicture
    capture_ns: int


@dataclass(frozen=True)
class Loss:
    """Samples of one stream or one camera that the daemon will never get."""

    count: int
    from_ns: int
    to_ns: int
    problem: str  # a sentence for a person, the same each time it happens
    stream: str | None = None
    camera: str | None = None

    @classmethod
    def of(cls, sample: Vector | Picture, problem: str) -> Loss:
        at_ns = sample.capture_ns
        if isinstance(sample, Vector):
            return cls(1, at_ns, at_ns, problem, stream=sample.stream)
        return cls(1, at_ns, at_ns, problem, camera=sample.camera)


Sample = Union[Vector, Picture, Loss]
