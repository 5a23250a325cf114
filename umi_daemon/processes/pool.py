"""Child processes for all that is heavy, so that the daemon stays small and its loop stays free.

- A child and the workers that it starts form one process group. Work is cancelled by ending the
  group, so everything that a child does must bear being killed.
- A child ends when the daemon does. It has the kernel wake it then, in case it is paused: the
  hang-up that an orphaned group gets would miss a pause that has yet to take effect.
- One child is kept idle for a while, as starting one takes longer than most work.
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
from umi_daemon.model.text import Text
from umi_daemon.processes.child import LENGTH_BYTES, ChildBugError, Reporter, Returned, framed

KEEP_IDLE_S = 60
MAX_AT_ONCE = 6  # each takes 100 MB or more, and every pre-check that is asked for needs one
# The warnings are of semaphores that a killed group leaves for multiprocessing to clear away.
COMMAND = ("-P", "-W", "ignore", "-c", "from umi_daemon.processes.child import main; main()")

T = TypeVar("T")
Listener = Callable[[object], Awaitable[None]]


@dataclass(frozen=True)
class _Child:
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
                env={"OPENBLAS_NUM_THREADS": "1", **os.environ},  # more would only spin
                pass_fds=[theirs.fileno()],
                process_group=0,
            )
        return cls(process, *await asyncio.open_connection(sock=ours))

    async def receive(self) -> object:
        try:
            length = int.from_bytes(await self.reader.readexactly(LENGTH_BYTES))
            return await asyncio.to_thread(pickle.loads, await self.reader.readexactly(length))
        except (asyncio.IncompleteReadError, ConnectionError):
            message = Text("A worker process was killed, perhaps for lack of memory; try again")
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
        self._busy: set[_Child] = set()
        self._idle: _Child | None = None
        self._turns = asyncio.Semaphore(MAX_AT_ONCE)
        self._paused = False
        self.calls = 0

    async def run(self) -> None:
        """Ends the idle child once it has gone unused for a while."""
        try:
            while True:
                calls = self.calls
                await asyncio.sleep(KEEP_IDLE_S)
                if calls == self.calls:
                    await self._end_idle()
        finally:
            await self._end_idle()

    def pause(self, paused: bool) -> None:
        self._paused = paused
        for child in self._busy:
            child.send_signal(signal.SIGSTOP if paused else signal.SIGCONT)

    async def call(self, work: Callable[[Reporter], T], listen: Listener | None = None) -> T:
        """Does `work`, which must pickle, in a child. `listen` hears what it reports."""
        async with self._turns:
            return await self._call(work, listen)

    async def _call(self, work: Callable[[Reporter], T], listen: Listener | None) -> T:
        request = await asyncio.to_thread(framed, work)
        child = await self._acquire()
        reusable = False
        try:
            child.writer.write(request)
            while True:
                message = await child.receive()
                reusable = isinstance(message, Returned | UmiError)
                if isinstance(message, Returned):
                    result: T = message.value
                    return result
                if isinstance(message, UmiError | OSError | ChildBugError):
                    raise message
                if listen:
                    await listen(message)
        finally:
            await self._release(child, reusable)

    async def _acquire(self) -> _Child:
        if self._idle and self._idle.process.returncode is not None:
            await self._end_idle()
        child, self._idle = self._idle, None
        child = child or await _Child.start(self._niceness)
        self._busy.add(child)
        self.pause(self._paused)
        return child

    async def _release(self, child: _Child, reusable: bool) -> None:
        self._busy.remove(child)
        self.calls += 1
        if reusable and not self._idle:
            self._idle = child
        else:
            await child.end()

    async def _end_idle(self) -> None:
        child, self._idle = self._idle, None
        if child:
            await child.end()


NewPool = Callable[[int], ProcessPool]  # from its niceness
