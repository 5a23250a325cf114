"""Child processes for all that is heavy, so that the daemon stays small and its loop stays free.

- A helper and the workers that it starts form one process group. Work is cancelled by ending the
  group, so everything that a helper does must bear being killed.
- A helper ends when the daemon does. It has the kernel wake it then, in case it is paused: the
  hang-up that an orphaned group gets would miss a pause that has yet to take effect.
- One helper stays warm for a while, as starting one takes longer than most work.
"""

import asyncio
import os
import pickle
import signal
import socket
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self, TypeVar

from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.processes.child import LENGTH_BYTES, HelperBugError, Reporter, Returned, framed

WARM_S = 60
MAX_AT_ONCE = 6  # each takes 100 MB or more, and every pre-check that is asked for needs one
# The warnings are of semaphores that a killed group leaves for multiprocessing to clear away.
COMMAND = ("-P", "-W", "ignore", "-c", "from umi_daemon.processes.child import main; main()")

T = TypeVar("T")
Listener = Callable[[object], Awaitable[None]]


@dataclass(frozen=True)
class _Helper:
    process: asyncio.subprocess.Process
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    @classmethod
    async def start(cls, niceness: int) -> Self:
        ours, theirs = socket.socketpair()
        with theirs:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, *COMMAND, str(theirs.fileno()), str(niceness)),
                stdin=asyncio.subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        return cls(process, *await asyncio.open_connection(sock=ours))

    async def receive(self) -> object:
        try:
            length = int.from_bytes(await self.reader.readexactly(LENGTH_BYTES))
            return await asyncio.to_thread(pickle.loads, await self.reader.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            message = "A worker process was killed, perhaps for lack of memory; try again"
            raise ConflictError("worker_killed", message) from None

    def send_signal(self, number: signal.Signals) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    async def end(self) -> None:
        self.send_signal(signal.SIGTERM)
        self.send_signal(signal.SIGCONT)
        self.writer.close()
        await self.process.wait()


class ProcessPool:
    def __init__(self, niceness: int) -> None:
        self._niceness = niceness
        self._busy: set[_Helper] = set()
        self._warm: _Helper | None = None
        self._turns = asyncio.Semaphore(MAX_AT_ONCE)
        self._paused = False
        self.calls = 0

    async def run(self) -> None:
        """Ends the warm helper once it has gone unused for a while."""
        try:
            while True:
                calls = self.calls
                await asyncio.sleep(WARM_S)
                if calls == self.calls:
                    await self._cool()
        finally:
            await self._cool()

    def pause(self, paused: bool) -> None:
        self._paused = paused
        for helper in self._busy:
            helper.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)

    async def call(self, work: Callable[[Reporter], T], listen: Listener | None = None) -> T:
        """Does `work`, which must pickle, in a helper. `listen` hears what it reports."""
        async with self._turns:
            return await self._call(work, listen)

    async def _call(self, work: Callable[[Reporter], T], listen: Listener | None) -> T:
        order = await asyncio.to_thread(framed, work)
        helper = await self._engage()
        reusable = False
        try:
            helper.writer.write(order)
            while True:
                message = await helper.receive()
                reusable = isinstance(message, Returned | UmiError)
                if isinstance(message, Returned):
                    result: T = message.value
                    return result
                if isinstance(message, UmiError | OSError | HelperBugError):
                    raise message
                if listen:
                    await listen(message)
        finally:
            await self._release(helper, reusable)

    async def _engage(self) -> _Helper:
        if self._warm and self._warm.process.returncode is not None:
            await self._cool()
        helper, self._warm = self._warm, None
        helper = helper or await _Helper.start(self._niceness)
        self._busy.add(helper)
        self.pause(self._paused)
        return helper

    async def _release(self, helper: _Helper, reusable: bool) -> None:
        self._busy.remove(helper)
        self.calls += 1
        if reusable and not self._warm:
            self._warm = helper
        else:
            await helper.end()

    async def _cool(self) -> None:
        helper, self._warm = self._warm, None
        if helper:
            await helper.end()


NewPool = Callable[[int], ProcessPool]  # from its niceness
