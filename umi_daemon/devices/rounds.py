"""Waking up costs more than handling a sample does, so all streams are read in one round.

- Only a stream with stamps may wait for the round, as any other is dated by its arrival.
- Once a second, each is read as soon as it has something. That keeps its clock true.
- While nobody waits for samples, the rounds are at rest: fewer, and fewest for what has no buttons.
"""

import asyncio
import select
import socket
from collections.abc import Callable
from contextlib import closing

from umi_daemon.model.clock import Clock

# Out of step with every device's rate, so that some samples are read fresh.
ROUND_S = 0.0237
RESTING_ROUND_S = 2 * ROUND_S
FRESH_EVERY_S = 1.0
# A new line waits for no round. Its clock would else begin late, and the correction of that
# would shorten a step between two samples of a take.
NEW_FOR_S = 0.3
READ_BYTES = 1024 * 1024


class Rounds:
    def __init__(self, clock: Clock) -> None:
        self.clock = clock
        self._scratch = memoryview(bytearray(READ_BYTES))  # shared, so that it stays in the cache
        self.lines: dict[int, Line] = {}  # the open ones, by descriptor
        self._timer: asyncio.TimerHandle | None = None
        self._resting = False
        self._count = 0
        self._fresh_due_s = 0.0

    def rest(self, resting: bool) -> None:
        if resting == self._resting:
            return
        self.catch_up()
        self.catch_up()  # the end of a connection shows only behind its last bytes
        self._resting = resting
        if self._timer:
            self._timer.cancel()
            self._timer = None
            self.schedule()

    def read_now(self) -> None:
        """Reads every line that has something. A sink must not call this, or `catch_up`."""
        readable = select.poll()
        for descriptor in self.lines:
            readable.register(descriptor, select.POLLIN)
        for descriptor, _ in readable.poll(0):
            if line := self.lines.get(descriptor):
                line.read()

    def catch_up(self) -> None:
        """Reads what is waiting out a rest. It leaves buttons, whose press would upset a caller."""
        if self._resting:
            self._read(lambda line: not line.has_buttons)

    def wait_s(self) -> float:
        """Until the next round."""
        interval_s = RESTING_ROUND_S if self._resting else ROUND_S
        return interval_s - self.clock.now_s() % interval_s

    def schedule(self) -> None:
        if not self._timer and any(line.waiting for line in self.lines.values()):
            self._timer = asyncio.get_running_loop().call_later(self.wait_s(), self._go_round)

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

    def _go_round(self) -> None:
        self._timer = None
        self._count += 1
        whole = not self._resting or self._count % 2 == 0
        self._read(lambda line: whole or line.has_buttons)
        if whole and (now_s := self.clock.now_s()) >= self._fresh_due_s:
            self._fresh_due_s = now_s + FRESH_EVERY_S
            for line in self.lines.values():
                line.listen()
        self.schedule()

    def _read(self, wanted: Callable[["Line"], bool]) -> None:
        for line in [*self.lines.values()]:
            if line.waiting and wanted(line):  # one line's samples may close another
                line.read()


class Line:
    """A descriptor that is read in the rounds while `read` returns True, and else as data comes.

    What `read` raises closes the line, and is the result of `failure`.
    """

    def __init__(
        self, rounds: Rounds, descriptor: int, read: Callable[[], bool], has_buttons: bool = False
    ) -> None:
        self.has_buttons = has_buttons
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[Exception] = self._loop.create_future()
        self.waiting = False  # for a round
        self._rounds, self._descriptor, self._read = rounds, descriptor, read
        self._new_until_s = rounds.clock.now_s() + NEW_FOR_S
        self._open = True
        rounds.lines[descriptor] = self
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
            self._rounds.schedule()

    def listen(self) -> None:
        """Has the next data read as soon as it comes."""
        if self.waiting:
            self.waiting = False
            self._loop.add_reader(self._descriptor, self.read)

    def fail(self, error: Exception) -> None:
        self.close()
        if not self.failure.done():
            self.failure.set_result(error)

    def close(self) -> None:
        if self._open:
            del self._rounds.lines[self._descriptor]
            self._loop.remove_reader(self._descriptor)
        self.waiting = self._open = False
