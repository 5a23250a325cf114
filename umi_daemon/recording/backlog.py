"""The samples that wait for the disk, bounded in bytes.

The event loop puts and the writer thread takes. Each counter has one thread that changes it, so
there is no lock, and a sample wakes nobody: the writer wakes on its own clock.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from umi_daemon.recording.topics import Loss
from umi_daemon.recording.writer import TopicSample

PICTURE_LIMIT_BYTES = 112 << 20  # about 7 s of a full rig
# Poses, openings and marks are tiny and cheap to keep, so they still fit when pictures do not.
LIMIT_BYTES = PICTURE_LIMIT_BYTES + (8 << 20)
MAX_SAMPLE_BYTES = 32 << 20


class Backlog:
    def __init__(self) -> None:
        self.refused = 0
        self._items: deque[TopicSample] = deque()
        self._put_bytes = 0
        self._taken_bytes = 0
        self._losses: dict[str, Loss] = {}  # by topic: those that are still going on

    def put(self, item: TopicSample) -> None:
        """Queues the item, or counts it in a `Loss` that goes ahead of its topic's next one."""
        limit = LIMIT_BYTES if item.picture is None else PICTURE_LIMIT_BYTES
        if item.size > limit - self._put_bytes + self._taken_bytes or item.size > MAX_SAMPLE_BYTES:
            if not isinstance(item.sample, Loss):  # its samples are counted at the stop
                self._refuse(item)
            return
        if item.topic in self._losses:
            self._append(TopicSample.of(self._losses.pop(item.topic)))
        self._append(item)

    def put_open_losses(self) -> None:
        """Queues the losses that last to the end of the take."""
        while self._losses:
            self._append(TopicSample.of(self._losses.popitem()[1]))

    def take(self) -> Iterator[TopicSample]:
        """What is waiting now, making room as it goes."""
        with suppress(IndexError):  # cleared meanwhile
            for _ in range(len(self._items)):
                item = self._items.popleft()
                self._taken_bytes += item.size
                yield item

    def clear(self) -> None:
        self._items.clear()

    def _append(self, item: TopicSample) -> None:
        self._put_bytes += item.size
        self._items.append(item)

    def _refuse(self, item: TopicSample) -> None:
        self.refused += 1
        sample, topic = item.sample, item.topic
        loss = self._losses.get(topic) or Loss(
            capture_ns=sample.capture_ns, arrival_ns=0, topic=topic, count=0, duration_ns=0
        )
        self._losses[topic] = replace(
            loss,
            arrival_ns=sample.arrival_ns,
            count=loss.count + 1,
            duration_ns=sample.capture_ns - loss.capture_ns,
        )
