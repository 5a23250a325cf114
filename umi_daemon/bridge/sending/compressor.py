"""Makes JPEGs on worker threads, and hands each camera's back in their order."""

from __future__ import annotations

import os
from collections import defaultdict, deque
from collections.abc import Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace

from umi_daemon.bridge.messages import CompressedPicture
from umi_daemon.bridge.pictures import as_jpeg, is_jpeg
from umi_daemon.bridge.samples import Loss, Picture
from umi_daemon.model.clock import SECOND_NS

# Counted between hearings, so the backlog of a stall gets in, and a lasting overload does not.
MAX_WAIT_NS = 2 * SECOND_NS
MAX_WAITING_BYTES = 512 << 20  # six seconds of three cameras at 640x480
TOO_SLOW = (
    "The bridge cannot compress the pictures as fast as they come. Publish them as JPEG, or "
    "smaller, or give the bridge's machine less to do."
)


class Compressor:
    """Use it from one thread."""

    def __init__(self, workers: Executor | None = None) -> None:
        self._workers = workers or ThreadPoolExecutor(min(4, os.cpu_count() or 1), "compress")
        self._queues: dict[str, deque[tuple[Picture, Future[bytes] | None]]] = defaultdict(deque)
        self._bytes = 0

    def add(self, picture: Picture) -> Loss | None:
        queue, size = self._queues[picture.camera], len(picture.message.data)
        wait_ns = picture.message.heard_ns - queue[0][0].message.heard_ns if queue else 0
        if is_jpeg(picture.message):
            queue.append((picture, None))
        elif wait_ns <= MAX_WAIT_NS and self._bytes + size <= MAX_WAITING_BYTES:
            queue.append((picture, self._workers.submit(as_jpeg, picture.message)))
        else:
            return Loss.of(picture, TOO_SLOW)
        self._bytes += size
        return None

    def finished(self, wait: bool = False) -> Iterator[Picture | Loss]:
        for queue in self._queues.values():
            while queue and (wait or not queue[0][1] or queue[0][1].done()):
                picture, work = queue.popleft()
                heard = picture.message
                self._bytes -= len(heard.data)
                try:
                    data = work.result() if work else as_jpeg(heard)
                except ValueError as problem:
                    yield Loss.of(picture, str(problem))
                    continue
                jpeg = CompressedPicture(
                    heard.topic, heard.sender, heard.stamp_ns, heard.heard_ns, data
                )
                yield replace(picture, message=jpeg)

    def finished_until(self, heard_ns: int) -> int:
        """The time up to which all is handed back, if all up to `heard_ns` was added."""
        oldest = (queue[0][0].message.heard_ns for queue in self._queues.values() if queue)
        return min([heard_ns, *oldest])

    def clear(self) -> None:
        for queue in self._queues.values():
            for _, work in queue:
                if work:
                    work.cancel()
        self._queues.clear()
        self._bytes = 0

    def close(self) -> None:
        self.clear()
        self._workers.shutdown()
