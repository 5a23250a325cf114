"""Requests and pushed data on one gripper's serial line.

The gripper remembers its last request only, and answers a repeat of it without running it again.
So one request is in flight at a time, and a retry is the very same bytes.

Pushed records have stamps, so they are read in the rounds. A reply is read as soon as it comes.
"""

import asyncio
import errno
import os
import termios
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import serial

from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper import Frame, FrameParser
from firmware_protocol.gripper_messages import (
    ADDRESS,
    Command,
    ErrorCode,
    Exchange,
    FrameType,
    reply_error,
)
from umi_daemon.devices.rounds import Line, Rounds
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.text import Text

BAUD_RATE = 3_000_000
PATIENCE_S = 3.0  # for all attempts at one request, unless their number is given
FIRST_POLLS_S = 0.0013  # apart, while the line is new
READ_BYTES = 4096  # all that the kernel holds for a serial port

OPEN_ADVICE = {
    errno.ENOENT: Text("it is not there; check the gripper's cable"),
    errno.EACCES: Text("permission denied; add the daemon's user to the group dialout"),
    errno.EBUSY: Text("it is busy; keep ModemManager and brltty off it with the udev rules"),
    errno.EAGAIN: Text("another program is using it"),
}

# Is given the command, payload and arrival time of each record, whether pushed or polled.
RecordSink = Callable[[int, bytes, int], None]


class LinkError(ConflictError):
    """A gripper cannot be used, or cannot do what it was asked."""


class UnansweredError(LinkError):
    """Every attempt at a request went without a reply."""


class RequestRefusedError(LinkError):
    def __init__(self, path: Path, command: Command, error: int) -> None:
        reason = next((code.name for code in ErrorCode if code == error), f"error {error:#04x}")
        words = f"{command.name}: {reason}".lower().replace("_", " ")
        message = Text("the gripper on {path} refused {words}", path=path, words=words)
        super().__init__("gripper_refused", message)
        self.error = error


class Port:
    def __init__(self, path: Path, descriptor: int, rounds: Rounds) -> None:
        self.clock = rounds.clock
        self.path = path
        self.on_record: RecordSink | None = None
        self._rounds, self._descriptor = rounds, descriptor
        self._loop = asyncio.get_running_loop()
        self._parser = FrameParser()
        self._turn = asyncio.Lock()
        self._request = Frame(ADDRESS, 0, FrameType.REQUEST, 0)
        self._reply: asyncio.Future[Frame | None] | None = None
        self._line = Line(rounds, descriptor, self._read, has_buttons=True)
        self._line.failure.add_done_callback(lambda _: self._settle(None))
        self._heard_push = False
        self._lost_records = 0

    @classmethod
    @asynccontextmanager
    async def open(cls, path: Path, rounds: Rounds) -> AsyncIterator["Port"]:
        try:
            # That timeout sets VMIN. Without it, a read gives no bytes when none has come, just as
            # it does after an unplug.
            line = await asyncio.to_thread(
                serial.Serial, str(path), BAUD_RATE, exclusive=True, inter_byte_timeout=0
            )
        except (OSError, ValueError, termios.error) as error:
            advice = OPEN_ADVICE.get(getattr(error, "errno", 0), str(error))
            message = Text("cannot open {path}: {advice}", path=path, advice=advice)
            raise LinkError("gripper_offline", message) from None
        port = cls(path, line.fileno(), rounds)
        try:
            yield port
        finally:
            port.tell(Command.STOP_STREAM)
            port._line.fail(port._unplugged())
            await asyncio.to_thread(line.close)  # waits for the line to drain

    @property
    def damaged_frames(self) -> int:
        return self._parser.damaged + self._lost_records

    async def watch(self) -> None:
        """Raises what ends the port: a LinkError, or a bug in whoever receives its records."""
        raise await asyncio.shield(self._line.failure)

    def next_poll_s(self) -> float:
        return FIRST_POLLS_S if self._line.new else self._rounds.wait_s()

    async def request(
        self,
        command: Command,
        payload: bytes = b"",
        wait_s: float = 0.5,
        attempts: int | None = None,
    ) -> bytes:
        """The payload of the reply. Each attempt waits `wait_s`."""
        async with self._turn:
            wire = self._next_request(command, payload)
            for _ in range(attempts or round(PATIENCE_S / wait_s)):
                if reply := await self._attempt(wire, wait_s):
                    if error := reply_error(reply):
                        raise RequestRefusedError(self.path, command, error)
                    return reply.payload
        raise self._unanswered()

    def tell(self, command: Command) -> None:
        """Last words, for which no reply is awaited."""
        self._write(self._next_request(command, b""))

    def _next_request(self, command: Command, payload: bytes) -> bytes:
        seq = (self._request.seq + 1) % 256
        self._request = Frame(ADDRESS, seq, FrameType.REQUEST, command, payload)
        return self._request.encode()

    async def _attempt(self, wire: bytes, wait_s: float) -> Frame | None:
        self._check()
        self._reply = self._loop.create_future()
        timer = self._loop.call_later(wait_s, self._settle, None)
        self._line.listen()
        self._write(wire)
        try:
            return await self._reply
        finally:
            timer.cancel()

    def _settle(self, reply: Frame | None) -> None:
        if self._reply and not self._reply.done():
            self._reply.set_result(reply)

    def _write(self, wire: bytes) -> None:
        # A request that is not sent times out like a damaged one, and `_read` sees an unplug.
        with suppress(OSError):
            os.write(self._descriptor, wire)

    def _read(self) -> bool:
        """Says whether the next read may wait for a round."""
        try:
            data = os.read(self._descriptor, READ_BYTES)
        except BlockingIOError:
            return False
        except OSError:
            data = b""
        if not data:
            raise self._unplugged()
        arrival_ns, frames = self.clock.now_ns(), self._parser.feed(data)
        for frame in frames:
            self._receive_frame(frame, arrival_ns)
        pushing = bool(frames) and frames[-1].type == FrameType.PUSH
        return pushing and not self._turn.locked() and len(data) < READ_BYTES // 2

    def _receive_frame(self, frame: Frame, arrival_ns: int) -> None:
        if frame.type == FrameType.PUSH:
            self._heard_push = True
            self._deliver(frame.cmd, frame.payload, arrival_ns)
        elif self._is_awaited(frame):
            if frame.cmd == Command.EXCHANGE and not reply_error(frame):
                # Delivered here, so that the records stay in order with pushed ones behind them.
                try:
                    exchange = Exchange.decode(frame.payload)
                except MalformedError:
                    self._lost_records += 1
                    return
                self._lost_records += exchange.dropped
                for cmd, payload in exchange.records:
                    self._deliver(cmd, payload, arrival_ns)
            self._settle(frame)

    def _is_awaited(self, frame: Frame) -> bool:
        answers = frame.seq == self._request.seq and frame.cmd in (0, self._request.cmd)
        waiting = self._reply is not None and not self._reply.done()
        return frame.type == FrameType.REPLY and answers and waiting

    def _deliver(self, cmd: int, payload: bytes, arrival_ns: int) -> None:
        try:
            if self.on_record:
                self.on_record(cmd, payload, arrival_ns)
        except MalformedError:
            self._lost_records += 1

    def _check(self) -> None:
        if self._line.failure.done():
            raise self._line.failure.result()

    def _unplugged(self) -> LinkError:
        message = Text("the gripper on {path} was unplugged", path=self.path)
        return LinkError("gripper_offline", message)

    def _unanswered(self) -> UnansweredError:
        symptom = (
            Text("sends data but does not answer") if self._heard_push else Text("does not answer")
        )
        message = Text("the gripper on {path} {symptom}; unplug it and plug it in again")
        return UnansweredError("gripper_offline", message.format(path=self.path, symptom=symptom))
