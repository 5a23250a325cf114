"""One V4L2 node, streaming into mapped buffers. Only `read` is quick enough for the event loop."""

import mmap
import os
from contextlib import ExitStack, suppress
from ctypes import Structure, c_int32
from dataclasses import dataclass
from fcntl import ioctl
from pathlib import Path

from umi_daemon.devices.cameras import videodev as v4l2
from umi_daemon.devices.cameras.feed import CameraError
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.camera_settings import Control
from umi_daemon.model.settings import CameraFormat
from umi_daemon.model.text import Text

PIXEL_FORMAT = b"MJPG"
BUFFERS = 32  # the most that the kernel grants: a quarter of a second at 120 fps
CAPTURE = v4l2.BUF_TYPE_VIDEO_CAPTURE


@dataclass(slots=True)
class KernelFrame:
    data: bytes
    sequence: int
    stamp_ns: int
    monotonic: bool  # so the driver claims
    damaged: bool


class Capture:
    def __init__(self, node: Path) -> None:
        self.descriptor = -1
        self.kept_frames = 0  # that the driver surely keeps while nobody reads
        self._node = node
        self._buffer = v4l2.Buffer(type=CAPTURE, memory=v4l2.MEMORY_MMAP)  # of each read in turn
        self._maps: list[mmap.mmap] = []
        self._held = ExitStack()

    def start(self, format: CameraFormat) -> None:
        """Call `close` afterwards, even if this fails."""
        self.descriptor = os.open(self._node, os.O_RDWR | os.O_NONBLOCK | os.O_NOCTTY)
        self._held.callback(os.close, self.descriptor)
        self._check_capability()
        self._set_format(format)
        self._keep_rate(format.fps)
        self._map_buffers()
        ioctl(self.descriptor, v4l2.STREAMON, c_int32(CAPTURE))

    def control(self, name: str) -> Control | None:
        """None if the camera lacks it."""
        query, now = v4l2.QueryControl(id=v4l2.CONTROLS[name]), v4l2.Control(id=v4l2.CONTROLS[name])
        if not (self._asks(v4l2.QUERYCTRL, query) and self._asks(v4l2.G_CTRL, now)):
            return None
        if query.flags & v4l2.CTRL_FLAG_DISABLED:
            return None
        # A menu may have holes: most cameras have only two of the four modes of exposure.
        items = range(query.minimum, query.maximum + 1) if query.type == v4l2.CTRL_TYPE_MENU else ()
        return Control(
            value=now.value,
            minimum=query.minimum,
            maximum=query.maximum,
            step=query.step,
            default=query.default_value,
            choices=[n for n in items if self._asks(v4l2.QUERYMENU, v4l2.QueryMenu(query.id, n))],
            locked=bool(query.flags & (v4l2.CTRL_FLAG_INACTIVE | v4l2.CTRL_FLAG_READ_ONLY)),
        )

    def set_control(self, name: str, value: int) -> None:
        ioctl(self.descriptor, v4l2.S_CTRL, v4l2.Control(id=v4l2.CONTROLS[name], value=value))

    def _asks(self, request: int, argument: Structure) -> bool:
        """Whether the driver answered."""
        try:
            ioctl(self.descriptor, request, argument)
        except OSError:
            return False
        return True

    def read(self) -> KernelFrame | None:
        """The oldest frame waiting, if any."""
        buffer = self._buffer
        try:
            ioctl(self.descriptor, v4l2.DQBUF, buffer)
        except BlockingIOError:
            return None
        data, flags = self._maps[buffer.index][: buffer.bytesused], buffer.flags
        stamp_ns = buffer.tv_sec * SECOND_NS + buffer.tv_usec * 1000
        monotonic = flags & v4l2.BUF_FLAG_TIMESTAMP_MASK == v4l2.BUF_FLAG_TIMESTAMP_MONOTONIC
        damaged = flags & v4l2.BUF_FLAG_ERROR != 0
        frame = KernelFrame(data, buffer.sequence, stamp_ns, monotonic, damaged)
        ioctl(self.descriptor, v4l2.QBUF, buffer)
        return frame

    def close(self) -> None:
        """Unmaps and closes, which ends the stream. Unlike STREAMOFF, it works after an unplug."""
        self._held.close()

    def _check_capability(self) -> None:
        capability = v4l2.Capability()
        ioctl(self.descriptor, v4l2.QUERYCAP, capability)
        needed = v4l2.CAP_VIDEO_CAPTURE | v4l2.CAP_STREAMING
        if capability.device_caps & needed != needed:
            message = Text("{node} gives no video; use the camera's first node (index0)")
            raise CameraError(message.format(node=self._node))

    def _set_format(self, wanted: CameraFormat) -> None:
        """A driver silently substitutes the nearest format that it has, so it is read back."""
        request = v4l2.Format(type=CAPTURE)
        pix = request.fmt.pix
        pix.width, pix.height, pix.pixelformat = *wanted.size, PIXEL_FORMAT
        ioctl(self.descriptor, v4l2.S_FMT, request)
        if (pix.width, pix.height, pix.pixelformat) != (*wanted.size, PIXEL_FORMAT):
            needed = f"{PIXEL_FORMAT.decode()} at {wanted.width}x{wanted.height}"
            offered = f"{pix.pixelformat.decode(errors='replace')} at {pix.width}x{pix.height}"
            message = Text("{node} has no {needed}; it offers {offered}")
            message = message.format(node=self._node, needed=needed, offered=offered)
            raise CameraError(message, offered=(pix.width, pix.height))

    def _keep_rate(self, fps: int) -> None:
        """Asks for the rate, and forbids slowing down in dim light.

        Not every camera has these settings, nor honours them, so the rate is measured instead.
        """
        period = v4l2.StreamParm(type=CAPTURE, numerator=1, denominator=fps)
        steady = v4l2.Control(id=v4l2.CID_EXPOSURE_AUTO_PRIORITY, value=0)
        for request, setting in ((v4l2.S_PARM, period), (v4l2.S_CTRL, steady)):
            with suppress(OSError):
                ioctl(self.descriptor, request, setting)

    def _map_buffers(self) -> None:
        request = v4l2.RequestBuffers(count=BUFFERS, type=CAPTURE, memory=v4l2.MEMORY_MMAP)
        ioctl(self.descriptor, v4l2.REQBUFS, request)
        # This flag shows the kernel's common queue, as uvcvideo has. v4l2loopback has its own,
        # which skips to the newest frame once three are waiting.
        if request.capabilities & v4l2.BUF_CAP_SUPPORTS_ORPHANED_BUFS:
            self.kept_frames = request.count
        for index in range(request.count):
            buffer = v4l2.Buffer(index=index, type=CAPTURE, memory=v4l2.MEMORY_MMAP)
            ioctl(self.descriptor, v4l2.QUERYBUF, buffer)
            mapping = mmap.mmap(self.descriptor, buffer.length, offset=buffer.m.offset)
            self._maps.append(self._held.enter_context(mapping))
            ioctl(self.descriptor, v4l2.QBUF, buffer)
