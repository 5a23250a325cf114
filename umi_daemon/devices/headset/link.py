"""One headset, for as long as its control connection lasts."""

import logging
import socket
from collections.abc import Mapping
from contextlib import suppress

from firmware_protocol import headset_messages as wire
from firmware_protocol.errors import MalformedError
from firmware_protocol.headset import TO_HEADSET, Frame, FrameParser
from firmware_protocol.headset_video import RecordParser
from umi_daemon.devices.headset.eyes import JpegEyes, WantedVideo
from umi_daemon.devices.headset.listeners import Listener
from umi_daemon.devices.headset.pose_clock import PoseClock
from umi_daemon.devices.headset.poses import PoseStream
from umi_daemon.devices.headset.video import H264Stream
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.base import MILLISECOND_NS, SECOND_NS
from umi_daemon.model.samples import Sink
from umi_daemon.model.slots import Side
from umi_daemon.model.status import HeadsetStatus
from umi_daemon.model.text import Text

IDLE_NS = 25 * SECOND_NS  # the app sends a heartbeat every 10 s
# Bytes that keep coming for this long and finish no frame lie behind a damaged length.
UNFINISHED_NS = 500 * MILLISECOND_NS
MAX_READ_GAP_NS = 20 * MILLISECOND_NS  # a longer one is the network's pause, and does not count

NAMING = (wire.Connect, wire.Version, wire.Heartbeat)
NO_VIDEO = Text("no video is coming; the stock app needs an Enterprise headset with camera access")

log = logging.getLogger(__name__)


def _hang_up(connection: socket.socket) -> None:
    """Whoever reads the connection then finds its end, and closes it."""
    with suppress(OSError):
        connection.shutdown(socket.SHUT_RDWR)


class HeadsetLink:
    def __init__(
        self,
        address: str,
        listener: Listener,
        connection: socket.socket,
        bindings: Mapping[str, Side],
        sink: Sink,
        rounds: Rounds,
    ) -> None:
        self._rounds, self._clock = rounds, rounds.clock
        self.address, self.listener = address, listener
        self.serial = self.app_version = ""
        self.closed = False
        self.heard_ns = self._clock.now_ns()
        self.video = H264Stream(WantedVideo(), 0, self.heard_ns)
        self._connection, self._sink = connection, sink
        self._video_connection: socket.socket | None = None
        self._unsent = b""
        self._parser = FrameParser()
        self._known_commands: set[int] = set(wire.Command)  # and those logged already
        self._malformed = self._unfinished_ns = 0
        self._pose_clock = PoseClock()
        self._poses = PoseStream(self._pose_clock, bindings, sink)
        self._eyes = JpegEyes(self._pose_clock)

    @property
    def between_frames(self) -> bool:
        return self._parser.between_frames

    def decode(self, data: memoryview, arrival_ns: int) -> list[tuple[wire.FromHeadset, int]]:
        """The messages in `data`, each with its stamp. Notes who the headset says it is."""
        messages = []
        for frame in self._frames(data, arrival_ns):
            try:
                message = wire.decode_from_headset(frame)
            except MalformedError:
                self._malformed += 1
                continue
            if isinstance(message, NAMING):
                self.serial = message.serial
                if isinstance(message, wire.Version):
                    self.app_version = message.app_version
            if message:
                messages.append((message, frame.stamp))
            elif frame.cmd not in self._known_commands:
                self._known_commands.add(frame.cmd)
                log.warning("headset %r sends the unknown command %#04x", self.serial, frame.cmd)
        return messages

    def receive(self, message: wire.FromHeadset, stamp_ms: int, arrival_ns: int) -> None:
        match message:
            case wire.TrackingReport():
                self._poses.receive(message, stamp_ms, arrival_ns)
            case wire.TimeEcho():
                self._pose_clock.receive_echo(stamp_ms, arrival_ns)
            case wire.EyeImage():
                self._stop_video()  # an app that sends pictures unasked needs no H.264
                self._sink(self._eyes.receive(message, self.video.wanted, arrival_ns))

    def want_video(self, wanted: WantedVideo) -> None:
        if wanted != self.video.wanted:
            self._stop_video()
            self.video = H264Stream(wanted, self.listener.video_port, self._clock.now_ns())

    def tick(self, now_ns: int) -> None:
        if now_ns - self.heard_ns > IDLE_NS:
            self.close()
        if self._pose_clock.begin_probe(now_ns):
            self._send(wire.TimeProbe())
        if not self._eyes.meters and (request := self.video.due_request(now_ns)):
            self._drop_video_connection()
            self._send(request)

    async def read_video(self, connection: socket.socket) -> None:
        """The app redials a broken video connection, so the newest is the one."""
        self._drop_video_connection()
        self._video_connection, parser = connection, RecordParser()

        def take(data: memoryview, arrival_ns: int) -> bool:
            if self._video_connection is connection:
                for record in parser.feed(bytes(data)):
                    self._receive_video(record, arrival_ns)
                if parser.broken:
                    self._malformed += 1
                    self._drop_video_connection()
            return False  # it has no stamps

        await self._rounds.receive(connection, take)
        if self._video_connection is connection:
            self._drop_video_connection()

    def close(self) -> None:
        self._stop_video()
        self.closed = True
        _hang_up(self._connection)

    def status(self, now_ns: int) -> HeadsetStatus:
        jpeg, h264 = self._eyes.meters, self.video.meters
        no_video = self.video.wanted.eye_slots and not (jpeg or h264)
        return HeadsetStatus(
            connected=True,
            serial=self.serial,
            app_version=self.app_version,
            head=self._poses.head,
            pose_silent_s=self._poses.silent_s(now_ns),
            pose_hz=self._poses.rate.hz(now_ns),
            clock_method=self._pose_clock.method,
            trackers=self._poses.trackers(now_ns),
            video_codec="jpeg" if jpeg else "h264" if h264 else None,
            eyes={slot: meter.status(now_ns) for slot, meter in (jpeg or h264).items()},
            damaged_messages=self._parser.damaged + self._malformed,
            problem=self._poses.problem(now_ns) or (NO_VIDEO if no_video else ""),
        )

    def _frames(self, data: memoryview, arrival_ns: int) -> list[Frame]:
        self._unfinished_ns += min(arrival_ns - self.heard_ns, MAX_READ_GAP_NS)
        self.heard_ns = arrival_ns
        frames = self._parser.feed(data)
        if not frames and self._unfinished_ns > UNFINISHED_NS:
            frames = self._parser.abandon()
            self._unfinished_ns = UNFINISHED_NS // 2  # what follows may be a sound, large frame
        if frames:
            self._unfinished_ns = 0
        return frames

    def _receive_video(self, record: bytes, arrival_ns: int) -> None:
        try:
            packet = self.video.receive(record, arrival_ns)
        except MalformedError:
            self._malformed += 1
            self.video.interrupt()
            return
        if packet:
            self._sink(packet)

    def _stop_video(self) -> None:
        if self.video.requested:
            self.video.requested = False
            self._send(wire.StopVideo())
            self._drop_video_connection()

    def _drop_video_connection(self) -> None:
        self.video.interrupt()
        if self._video_connection:
            _hang_up(self._video_connection)
            self._video_connection = None

    def _send(self, message: wire.FromHost) -> None:
        # Only one message waits for an app that never reads: all that we say is said again.
        if self._flush():
            self._unsent = message.frame(int(self._clock.wall_s())).encode(TO_HEADSET)
            self._flush()

    def _flush(self) -> bool:
        """Says whether nothing is left to send. A broken connection shows when it is read."""
        if self._unsent:
            with suppress(OSError):
                self._unsent = self._unsent[self._connection.send(self._unsent) :]
        return not self._unsent
