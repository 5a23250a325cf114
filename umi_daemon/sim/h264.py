"""The stock app's video: the eyes as one H.264 stream, on a connection of its own."""

import asyncio
from collections import deque
from collections.abc import Sequence
from contextlib import closing, suppress
from fractions import Fraction

import av
import cv2

from firmware_protocol.headset_messages import RenderMode, StartVideo
from firmware_protocol.headset_video import encode_record
from umi_daemon.model.slots import HEAD_FPS, Size
from umi_daemon.sim.camera import Camera, Exposure
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.options import EyeSize
from umi_daemon.sim.pictures import decoded
from umi_daemon.sim.world import LOOPBACK, World, send

MAX_EYE_LEAD = 2 * HEAD_FPS  # frames; more than any simulated latency
FRESH_WHEN_BEHIND = 4  # one picture in this many; a repeated one costs far less to encode
_EYES: dict[int, slice] = {RenderMode.LEFT: slice(0, 1), RenderMode.RIGHT: slice(1, 2)}
_END_OF_IMAGE = b"\xff\xd9"


class H264Encoder:
    """Like the app's, it gives its parameter sets once, as a record of their own."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self._codec = av.VideoCodecContext.create("libx264", "w")
        self._codec.width, self._codec.height = size
        self._codec.pix_fmt = "yuv420p"
        self._codec.time_base = Fraction(1, HEAD_FPS)
        self._codec.options = {
            "preset": "ultrafast",
            "tune": "zerolatency",
            "crf": "24",
            "g": str(HEAD_FPS),
            "threads": "1",
            "flags": "+global_header",
        }
        self._pictures = 0

    def records(self, jpegs: Sequence[bytes], behind: bool) -> list[bytes]:
        if not (behind and self._pictures % FRESH_WHEN_BEHIND):
            self._frame = self._side_by_side(jpegs)
        self._frame.pts, self._pictures = self._pictures, self._pictures + 1
        records = [bytes(packet) for packet in self._codec.encode(self._frame)]
        return [self._codec.extradata or b"", *records] if self._pictures == 1 else records

    def _side_by_side(self, jpegs: Sequence[bytes]) -> av.VideoFrame:
        eye_size = (self.size[0] // len(jpegs), self.size[1])
        bgr = cv2.hconcat([cv2.resize(decoded(jpeg), eye_size) for jpeg in jpegs])
        planes = cv2.cvtColor(bgr, cv2.COLOR_BGR2YUV_I420).astype("uint8", copy=False)
        return av.VideoFrame.from_ndarray(planes, format="yuv420p")


class EyePairs:
    """Joins the eyes' pictures of one instant, whichever eye is delivered first or loses one."""

    def __init__(self, slots: Sequence[str]) -> None:
        self._waiting = {slot: deque[Exposure](maxlen=MAX_EYE_LEAD) for slot in slots}

    def completed_by(self, exposure: Exposure) -> list[Exposure]:
        self._waiting[exposure.slot].append(exposure)
        exposures = [
            each
            for waiting in self._waiting.values()
            for each in waiting
            if each.true_ns == exposure.true_ns
        ]
        return exposures if len(exposures) == len(self._waiting) else []


class H264Sender:
    """One request for video, and the stream that answers it."""

    def __init__(self, request: StartVideo, eyes: Sequence[Camera], world: World) -> None:
        self._request = request
        self._eyes = eyes[_EYES.get(request.mode, slice(None))]
        self._world = world
        self._pairs = EyePairs([eye.slot for eye in self._eyes])
        self._encoder: H264Encoder | None = None

    async def stream(self) -> None:
        """Runs until it is cancelled or the host hangs up."""

        def show(exposure: Exposure) -> None:
            send(writer, b"".join(map(encode_record, self._records(exposure))))

        try:
            with suppress(OSError):
                reader, writer = await asyncio.open_connection(LOOPBACK, self._request.port)
                with closing(writer):
                    for eye in self._eyes:
                        eye.receivers.add(show)
                    await reader.read(1)
        finally:
            for eye in self._eyes:
                eye.receivers.discard(show)

    def _records(self, exposure: Exposure) -> list[bytes]:
        if not (
            exposure.jpeg.endswith(_END_OF_IMAGE) and (pair := self._pairs.completed_by(exposure))
        ):
            return []
        size = self._size()
        if self._encoder is None or self._encoder.size != size:
            self._encoder = H264Encoder(size)
        return self._encoder.records([eye.jpeg for eye in pair], self._world.behind)

    def _size(self) -> Size:
        asked = self._request
        if not self._world.has(FaultName.VIDEO_SIZE):
            return (asked.width, asked.height)
        width, height = next(size.pixels for size in EyeSize if size.pixels[1] != asked.height)
        return (len(self._eyes) * width, height)
