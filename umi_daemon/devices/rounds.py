"""Waking up costs more than handling a sample does, so all streams are read in one round.

Only a stream with stamps may wait for the round, as any other is dated by its arrival.
"""

import asyncio
import socket
from collections.abc import Callable
from contextlib import closing

from umi_daemon.model.clock import Clock

# Out of step with every device's rate, so that some samples are read fresh: those set the clocks.
ROUND_S = 0.0237
# A new line waits for no round. Its clock would else begin late, and the correction of that
# would shorten a step between two samples of a take.
NEW_FOR_S = 0.3
READ_BYTES = 1024 * 1024


class Rounds:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._scratch = memoryview(bytearray(READ_BYTES))  # shared, so that it stays in the cache
        self._waiting: dict[Callable[[], None], None] = {}  # a set that keeps its order
        self._timer: asyncio.TimerHandle | None = None

    def wait_s(self) -> float:
        """Until the next round."""
        return ROUND_S - self.clock.now_s() % ROUND_S

    def join(self, read: Callable[[], None]) -> None:
        self._waiting[read] = None
        self._schedule()

    def leave(self, read: Callable[[], None]) -> None:
        del self._waiting[read]

    async def receive(
        self, connection: socket.socket, take: Callable[[memoryview, int], bool]
    ) -> None:
        """Until the connection ends in any way, gives `take` its bytes and their arrival time.

        The bytes last only for the call, which says whether the next may wait for a round.
        """

        def read() -> bool:
            try:
                count = connection.recv_into(self._scratch)
            except BlockingIOError:
                return line.waiting
            except OSError:
                count = 0
            if not count:
                raise EOFError
            return take(self._scratch[:count], self.clock.now_ns()) and count < READ_BYTES

        with closing(line := Line(self, connection.fileno(), read)):
            if not isinstance(failure := await line.failure, EOFError):
                raise failure

    def _schedule(self) -> None:
        if self._waiting and not self._timer:
            self._timer = asyncio.get_running_loop().call_later(self.wait_s(), self._go_round)

    def _go_round(self) -> None:
        self._timer = None
        for read in [*self._waiting]:
            if read in self._waiting:  # one line's samples may close another
                read()
        self._schedule()


class Line:
    """A descriptor that is read in the rounds while `read` returns True, and else as data comes.

    What `read` raises closes the line, and is the result of `failure`.
    """

    def __init__(self, rounds: Rounds, descriptor: int, read: Callable[[], bool]) -> None:
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[Exception] = self._loop.create_future()
        self.waiting = False  # for a round
        self._rounds, self._descriptor, self._read = rounds, descriptor, read
        self._new_until_s = rounds.clock.now_s() + NEW_FOR_S
        self._open = True
        self._loop.add_reader(descriptor, self.read)

    @property
    def new(self) -> bool:
        return self._rounds.clock.now_s() < self._new_until_s

    def read(self) -> None:
        try:
            may_wait = self._read()
        except Exception as error:  # the event loop would only log it
            self.fail(error)
            return
        if not may_wait:
            self.listen()
        elif not self.waiting and self._open and not self.new:
            self.waiting = True
            self._loop.remove_reader(self._descriptor)
            self._rounds.join(self.read)

    def listen(self) -> None:
        """Has the next data read as soon as it comes."""
        if self.waiting:
            self.waiting = False
            self._rounds.leave(self.read)
            self._loop.add_reader(self._descriptor, self.read)

    def fail(self, error: Exception) -> None:
        self.close()
        if not self.failure.done():
            self.failure.set_result(error)

    def close(self) -> None:
        if self.waiting:
            self._rounds.leave(self.read)
        elif self._open:
            self._loop.remove_reader(self._descriptor)
        self.waiting = self._open = False
