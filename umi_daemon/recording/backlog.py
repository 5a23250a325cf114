"""The samples that wait for the disk, bounded in bytes.

The event loop puts and the writer thread takes. Each counter has one thread that changes it, so
there is no lock, and a sample wakes nobody: the writer comes by on its own clock.
"""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from umi_daemon.model.samples import CameraFrame, VideoPacket
from umi_daemon.recording.topics import Loss
from umi_daemon.recording.writer import Entry

PICTURE_LIMIT_BYTES = 112 << 20  # about 7 s of a full rig
# Poses, openings and marks are tiny and cheap to keep, so they still fit when pictures do not.
LIMIT_BYTES = PICTURE_LIMIT_BYTES + (8 << 20)
MAX_SAMPLE_BYTES = 32 << 20


class Backlog:
    def __init__(self) -> None:
        self.refused = 0
        self._entries: deque[Entry] = deque()
        self._put_bytes = 0
        self._taken_bytes = 0
        self._losses: dict[str, Loss] = {}  # by topic: those that are still going on

    def put(self, entry: Entry) -> None:
        """Queues the entry, or counts it in a `Loss` that goes ahead of its topic's next one."""
        is_picture = isinstance(entry.sample, CameraFrame | VideoPacket)
        limit = PICTURE_LIMIT_BYTES if is_picture else LIMIT_BYTES
        if entry.size > min(limit - self._put_bytes + self._taken_bytes, MAX_SAMPLE_BYTES):
            self._refuse(entry)
            return
        if loss := self._losses.pop(entry.topic, None):
            self._append(Entry.of(loss))
        self._append(entry)

    def seal(self) -> None:
        """Queues the losses that last to the end of the take."""
        while self._losses:
            self._append(Entry.of(self._losses.popitem()[1]))

    def take(self) -> Iterator[Entry]:
        """What is waiting now, making room as it goes."""
        with suppress(IndexError):  # cleared meanwhile
            for _ in range(len(self._entries)):
                entry = self._entries.popleft()
                self._taken_bytes += entry.size
                yield entry

    def clear(self) -> None:
        self._entries.clear()

    def _append(self, entry: Entry) -> None:
        self._put_bytes += entry.size
        self._entries.append(entry)

    def _refuse(self, entry: Entry) -> None:
        self.refused += 1
        sample, topic = entry.sample, entry.topic
        loss = self._losses.get(topic) or Loss(
            capture_ns=sample.capture_ns, arrival_ns=0, topic=topic, count=0, duration_ns=0
        )
        self._losses[topic] = replace(
            loss,
            arrival_ns=sample.arrival_ns,
            count=loss.count + 1,
            duration_ns=sample.capture_ns - loss.capture_ns,
        )
