"""What waits to be sent, and how it is cut into batches. It does no I/O.

Vectors and pictures wait apart, and a batch takes only as many pictures as the link can carry in a
moment. So a link that is too slow for the pictures loses pictures, and no vectors.
"""

from __future__ import annotations

import json
import struct
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from umi_daemon.bridge.samples import Loss, Picture, Sample, Vector
from umi_daemon.model.clock import MILLISECOND_NS, SECOND_NS

MAX_VALUES = 2_000_000  # about 80 MB: a minute of two arms and their commands at 1 kHz
VECTOR_COST = 8  # what a vector takes beside its values, counted in values
MAX_PICTURE_BYTES = 128 << 20
PICTURE_PATIENCE_NS = 5 * SECOND_NS  # as long as the daemon waits at the end of a take
MAX_LOSSES = 1000
# In one batch, all within the daemon's limits.
BATCH_VECTORS, BATCH_VALUES = 1000, 20_000
BATCH_PICTURES, BATCH_PICTURE_BYTES = 200, 2 << 20
BATCH_LOSSES = 50
MAX_PROBLEM = 500
BATCH_TAKES_NS = 300 * MILLISECOND_NS
NOT_SENT = "The link to the daemon was down or too slow. Use a cable, or smaller pictures."
MANY_PROBLEMS = "Messages were lost for many different reasons."


@dataclass
class Batch:
    complete_until_ns: int
    vectors: list[Vector] = field(default_factory=list)
    pictures: list[Picture] = field(default_factory=list)  # JPEGs
    losses: list[Loss] = field(default_factory=list)
    leaving: bool = False  # it is the bridge's last

    def __bool__(self) -> bool:
        return bool(self.vectors or self.pictures or self.losses)

    def encoded(self, **head: object) -> bytes:
        vectors = [
            {
                "stream": each.stream,
                "values": each.values,
                "capture_ns": each.capture_ns,
                "stamp_ns": _stamp(each.stamp_ns),
                **({"places": each.places} if each.places else {}),
            }
            for each in self.vectors
        ]
        pictures = [
            {
                "camera": each.camera,
                "bytes": len(each.message.data),
                "capture_ns": each.capture_ns,
                "stamp_ns": _stamp(each.message.stamp_ns),
            }
            for each in self.pictures
        ]
        losses = [
            {**vars(each), "count": min(each.count, 2**31), "problem": each.problem[:MAX_PROBLEM]}
            for each in self.losses
        ]
        head.update(complete_until_ns=self.complete_until_ns, leaving=self.leaving)
        head.update(vectors=vectors, pictures=pictures, losses=losses)
        text = json.dumps(head, separators=(",", ":")).encode()
        jpegs = (each.message.data for each in self.pictures)
        return b"".join([struct.pack(">I", len(text)), text, *jpegs])


class Losses:
    """Adds up those of one stream or camera that have the same cause."""

    def __init__(self, losses: Iterable[Loss] = ()) -> None:
        self._sums: dict[object, Loss] = {}
        for loss in losses:
            self.add(loss)

    def __len__(self) -> int:
        return len(self._sums)

    def add(self, loss: Loss) -> None:
        if len(self) >= MAX_LOSSES:
            loss = replace(loss, problem=MANY_PROBLEMS)
        if earlier := self._sums.get(key := (loss.stream, loss.camera, loss.problem)):
            loss = replace(
                loss,
                count=earlier.count + loss.count,
                from_ns=min(earlier.from_ns, loss.from_ns),
                to_ns=max(earlier.to_ns, loss.to_ns),
            )
        self._sums[key] = loss

    def take(self) -> list[Loss]:
        return [self._sums.pop(key) for key in list(self._sums)[:BATCH_LOSSES]]


class Backlog:
    def __init__(self) -> None:
        self._vectors: deque[tuple[int, Vector]] = deque()  # with a time before it was heard
        self._pictures: deque[tuple[int, Picture]] = deque()
        self._losses = Losses()
        self._values = self._picture_bytes = 0
        self._complete_until_ns = self._losses_since_ns = 0
        self._picture_budget = BATCH_PICTURE_BYTES // 8

    def __bool__(self) -> bool:
        return bool(self._vectors or self._pictures or self._losses)

    def add(self, samples: Iterable[Sample], complete_until_ns: int, now_ns: int) -> list[Loss]:
        """Returns what had to go. All that was heard before `complete_until_ns` is now here."""
        since_ns, self._complete_until_ns = self._complete_until_ns, complete_until_ns
        if not self._losses:
            self._losses_since_ns = since_ns
        for sample in samples:
            if isinstance(sample, Vector):
                self._vectors.append((since_ns, sample))
                self._values += len(sample.values) + VECTOR_COST
            elif isinstance(sample, Picture):
                self._pictures.append((since_ns, sample))
                self._picture_bytes += len(sample.message.data)
            elif sample.count > 0:
                self._losses.add(sample)
        dropped = []
        while self._values > MAX_VALUES:
            dropped.append(Loss.of(self._next_vector(), NOT_SENT))
        while self._pictures and (
            self._picture_bytes > MAX_PICTURE_BYTES or is_stale(self._pictures[0][1], now_ns)
        ):
            dropped.append(Loss.of(self._next_picture(), NOT_SENT))
        self.add_losses(dropped)
        return dropped

    def add_losses(self, losses: Iterable[Loss]) -> None:
        for loss in losses:
            self._losses.add(loss)

    def next_batch(self) -> Batch:
        batch = Batch(self._complete_until_ns, losses=self._losses.take())
        values = size = 0
        while self._vectors and len(batch.vectors) < BATCH_VECTORS and values < BATCH_VALUES:
            batch.vectors.append(self._next_vector())
            values += len(batch.vectors[-1].values)
        while self._pictures and len(batch.pictures) < BATCH_PICTURES:
            size += len(self._pictures[0][1].message.data)
            if batch.pictures and size > self._picture_budget:
                break
            batch.pictures.append(self._next_picture())
        batch.complete_until_ns = self.complete_until_ns()
        return batch

    def complete_until_ns(self) -> int:
        """All that was heard before this time has left in a batch."""
        left = [queue[0][0] for queue in (self._vectors, self._pictures) if queue]
        if self._losses:
            left.append(self._losses_since_ns)
        return min([self._complete_until_ns, *left])

    def note_speed(self, batch: Batch, took_ns: int) -> None:
        if size := sum(len(each.message.data) for each in batch.pictures):
            fits = size * BATCH_TAKES_NS // max(took_ns, 1)
            self._picture_budget = min(fits, BATCH_PICTURE_BYTES)

    def _next_vector(self) -> Vector:
        _, vector = self._vectors.popleft()
        self._values -= len(vector.values) + VECTOR_COST
        return vector

    def _next_picture(self) -> Picture:
        _, picture = self._pictures.popleft()
        self._picture_bytes -= len(picture.message.data)
        return picture


def is_stale(picture: Picture, now_ns: int) -> bool:
    return now_ns - picture.message.heard_ns > PICTURE_PATIENCE_NS


def _stamp(stamp_ns: int) -> int:
    return stamp_ns if 0 <= stamp_ns < 2**63 else 0
