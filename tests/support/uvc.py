"""USB cameras at the far end of `ioctl`, which treat their controls as uvcvideo does.

Only QEMU can give a test a real driver, and none there has a UVC camera's exposure modes.
"""

import asyncio
import errno
import os
import tomllib
from dataclasses import dataclass

import tomli_w

from tests.support.episodes import numbered_jpeg
from tests.support.virtual_time import loop_clock
from tests.support.wire import running
from umi_daemon.devices.cameras import capture, videodev
from umi_daemon.model.slots import GRIPPER_SLOTS, TACTILE_SLOTS

NAMES = {identifier: name for name, identifier in videodev.CONTROLS.items()}
MANUAL = {"exposure_time_absolute": ("auto_exposure", 1)}
MANUAL["white_balance_temperature"] = ("white_balance_automatic", 0)


@dataclass(frozen=True)
class Range:
    minimum: int
    maximum: int
    default: int
    step: int = 1
    menu: tuple = ()


USUAL = {
    "auto_exposure": Range(0, 3, 3, menu=(1, 3)),
    "exposure_time_absolute": Range(1, 5000, 156),
    "gain": Range(0, 100, 0),
    "white_balance_automatic": Range(0, 1, 1),
    "white_balance_temperature": Range(2800, 6500, 4600, step=10),
    "power_line_frequency": Range(0, 2, 1, menu=(0, 1, 2)),
    "brightness": Range(-64, 64, 0),
    "exposure_dynamic_framerate": Range(0, 1, 1),
}


def _refusal(number):
    return OSError(number, os.strerror(number))


class UvcCamera:
    """Its node is a named pipe, in which each byte stands for a frame that waits."""

    def __init__(self, node, fps):
        os.mkfifo(node)
        self.node, self.fps, self.ranges = node, fps, dict(USUAL)
        self.stalls_on = set()  # settings whose requests fail
        self._sent = 0
        self.plug()

    def plug(self):
        self.plugged = True
        self.values = {name: each.default for name, each in self.ranges.items()}

    async def run(self):
        with os.fdopen(os.open(self.node, os.O_RDWR | os.O_NONBLOCK), "wb", 0) as pipe:
            while True:
                pipe.write(b".")
                await asyncio.sleep(1 / self.fps)

    def ioctl(self, descriptor, request, argument):
        if not self.plugged:
            raise _refusal(errno.ENODEV)
        if request == videodev.QUERYCAP:
            argument.device_caps = videodev.CAP_VIDEO_CAPTURE | videodev.CAP_STREAMING
        elif request == videodev.REQBUFS:
            argument.count = 0  # there is nothing to map
        elif request in (videodev.QUERYCTRL, videodev.QUERYMENU, videodev.G_CTRL, videodev.S_CTRL):
            self._control(request, NAMES[argument.id], argument)

    def read(self, descriptor):
        if not self.plugged:
            raise _refusal(errno.ENODEV)
        try:
            os.read(descriptor, 4096)
        except BlockingIOError:
            return None
        self._sent += 1
        jpeg = numbered_jpeg(0) + b"%d" % self._sent
        return capture.KernelFrame(jpeg, self._sent, loop_clock().now_ns(), True, False)

    def _control(self, request, name, argument):
        if not (limits := self.ranges.get(name)):
            raise _refusal(errno.EINVAL)
        mode, manual = MANUAL.get(name, (name, None))
        inactive = manual is not None and self.values[mode] != manual
        if request == videodev.QUERYCTRL:
            argument.minimum, argument.maximum = limits.minimum, limits.maximum
            argument.step, argument.default_value = limits.step, limits.default
            argument.type = videodev.CTRL_TYPE_MENU if limits.menu else 1
            argument.flags = videodev.CTRL_FLAG_INACTIVE * inactive
        elif request == videodev.QUERYMENU:
            if argument.index not in limits.menu:
                raise _refusal(errno.EINVAL)
        elif request == videodev.G_CTRL:
            argument.value = self.values[name]
        elif inactive or name in self.stalls_on:
            raise _refusal(errno.EACCES if inactive else errno.EPIPE)
        else:
            value = min(max(argument.value, limits.minimum), limits.maximum)
            self.values[name] = value - (value - limits.minimum) % limits.step


def plug_into(rig, monkeypatch):
    """Puts one in each slot of a `VirtualRig` whose daemon has not started. Gives them by slot."""
    cameras = {
        slot: UvcCamera(rig.folder / slot, 120 if slot in TACTILE_SLOTS else 30)
        for slot in GRIPPER_SLOTS
    }
    by_inode = {camera.node.stat().st_ino: camera for camera in cameras.values()}

    def at(descriptor):
        return by_inode[os.fstat(descriptor).st_ino]

    monkeypatch.setattr(capture, "ioctl", lambda fd, *request: at(fd).ioctl(fd, *request))
    monkeypatch.setattr(capture.Capture, "read", lambda c: at(c.descriptor).read(c.descriptor))
    config = tomllib.loads(rig.config_file.read_text())
    config["cameras"] = {slot: {"device": str(camera.node)} for slot, camera in cameras.items()}
    rig.config_file.write_text(tomli_w.dumps(config))
    rig.beside(lambda stack: stack.enter_async_context(running(*cameras.values())))
    return cameras
