"""Sends a robot's vectors to the daemon, in order and in batches, from a thread of its own.

Publishing only appends to a queue, so it neither blocks a control loop nor fails with the network.
What cannot be delivered is counted, and whoever saves a take looks at that count.
"""

import logging
import threading
from collections import deque
from collections.abc import Iterable
from typing import NamedTuple

from umi_daemon.client.connection import ClientError, Connection, Json
from umi_daemon.model.robot_limits import MAX_VECTOR_VALUES
from umi_daemon.model.samples import MAX_BATCH_VECTORS, RobotStream

SEND_EVERY_S = 0.025
MAX_WAITING_VECTORS = 40_000  # ten seconds of four streams at 1 kHz
MAX_BATCH_VALUES = 25_000  # which keeps a request within the API's limits

log = logging.getLogger(__name__)


class _Waiting(NamedTuple):
    stream: RobotStream
    values: tuple[float, ...]
    stamp_ns: int
    published_ns: int


class Publisher:
    def __init__(self, connection: Connection) -> None:
        self.problem = ""  # why the last vector was lost
        self._connection = connection
        self._clock = connection.clock
        self._waiting: deque[_Waiting] = deque()
        self._refused = self._undelivered = 0
        self._failing = False
        self._sending = threading.Lock()
        self._closed = threading.Event()
        self._started = threading.Lock()  # taken once, by the first vector

    @property
    def lost(self) -> int:
        return self._refused + self._undelivered

    def publish(self, stream: str, values: Iterable[float], stamp_ns: int | None) -> None:
        now_ns = self._clock.now_ns()
        stamp_ns = now_ns if stamp_ns is None else stamp_ns
        vector = _Waiting(_stream(stream), _values(values), _stamp(stamp_ns), now_ns)
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._keep_sending, name="umi-publisher", daemon=True).start()
        if len(self._waiting) < MAX_WAITING_VECTORS and not self._closed.is_set():
            self._waiting.append(vector)
        else:
            self._refused += 1
            self.problem = "the daemon took them too slowly, or the client was closed"

    def flush(self) -> None:
        """Returns when all that was published before the call is delivered, or lost."""
        with self._sending:
            due = len(self._waiting)
            while due > 0:
                batch = self._next_batch()
                due -= len(batch)
                self._send(batch)

    def close(self) -> None:
        self._closed.set()
        self.flush()

    def _keep_sending(self) -> None:
        while not self._clock.wait(self._closed, SEND_EVERY_S):
            self.flush()

    def _next_batch(self) -> list[Json]:
        batch: list[Json] = []
        room, now_ns = MAX_BATCH_VALUES, self._clock.now_ns()
        while self._waiting and room > 0 and len(batch) < MAX_BATCH_VECTORS:
            stream, values, stamp_ns, published_ns = self._waiting.popleft()
            age_ns = max(now_ns - published_ns, 0)
            batch.append(
                {"stream": stream, "values": values, "stamp_ns": stamp_ns, "age_ns": age_ns}
            )
            room -= len(values)
        return batch

    def _send(self, batch: list[Json]) -> None:
        try:
            self._connection.call_once("POST", "/robot/vectors", {"vectors": batch})
        except ClientError as error:
            if not self._failing:
                log.warning("The robot's vectors do not reach the daemon: %s", error)
            self._undelivered += len(batch)
            self._failing, self.problem = True, error.message
        else:
            self._failing = False


def _stream(name: str) -> RobotStream:
    try:
        return RobotStream(name.strip().lower())
    except ValueError:
        message = f"there is no stream {name!r}; there are {', '.join(RobotStream)}"
        raise ClientError("unknown_stream", message) from None


def _values(values: Iterable[float]) -> tuple[float, ...]:
    try:
        numbers = tuple(map(float, values))
    except (TypeError, ValueError):
        raise ClientError("invalid_vector", "values: must be one flat row of numbers") from None
    if len(numbers) > MAX_VECTOR_VALUES:
        raise ClientError("invalid_vector", f"values: at most {MAX_VECTOR_VALUES}")
    return numbers


def _stamp(stamp_ns: int) -> int:
    """A fraction means that it is in seconds."""
    if not (0 <= stamp_ns < 2**63 and stamp_ns == int(stamp_ns)):
        raise ClientError("invalid_vector", "stamp_ns: must be whole nanoseconds, from 0")
    return int(stamp_ns)
