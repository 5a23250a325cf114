"""Far ends for the camera code: pictures, an MJPEG server, and a sysfs tree."""

import asyncio
import io
import random
from contextlib import asynccontextmanager, suppress

from PIL import Image

from tests.support.virtual_time import loop_clock
from tests.support.wire import running
from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.samples import CameraFrame, Fault

STREAM_HEAD = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=edge\r\n\r\n"


def noise_jpeg(size=(64, 48), seed=0, **options):
    pixels = random.Random(seed).randbytes(size[0] * size[1] * 3)
    file = io.BytesIO()
    Image.frombytes("RGB", size, pixels).save(file, "JPEG", subsampling="4:2:2", **options)
    return file.getvalue()


def part(body, *headers, length=True):
    lines = ["--edge", "Content-Type: image/jpeg", *headers]
    lines += [f"Content-Length: {len(body)}"] if length else []
    return "\r\n".join([*lines, "", ""]).encode() + body + b"\r\n"


class Capturing:
    """A hub with all that it has delivered."""

    def __init__(self, overrides, **options):
        self.samples, self.rounds = [], Rounds(loop_clock())
        self.hub = Cameras(overrides, self.samples.append, self.rounds, **options)

    @property
    def frames(self):
        return [sample for sample in self.samples if isinstance(sample, CameraFrame)]

    @property
    def faults(self):
        return [sample for sample in self.samples if isinstance(sample, Fault)]

    def status(self, slot):
        return self.hub.status(loop_clock().now_ns())[slot]


@asynccontextmanager
async def capturing(formats, overrides=None, **options):
    cameras = Capturing(overrides or {}, **options)
    cameras.hub.use(formats)
    async with running(cameras.hub):
        yield cameras


class StreamServer:
    """Answers every request with `head`, then repeats `beat`, and sends what it is told to."""

    def __init__(self, head=STREAM_HEAD, beat=b"", tls=None):
        self.head, self.beat, self._tls = head, beat, tls
        self.requests = []
        self.clients = []

    async def __aenter__(self):
        self._server = await asyncio.start_server(self._serve, "127.0.0.1", 0, ssl=self._tls)
        _, port = self._server.sockets[0].getsockname()
        self.url = f"{'https' if self._tls else 'http'}://127.0.0.1:{port}/stream"
        return self

    async def __aexit__(self, *_):
        self._server.close()
        self.hang_up()

    def send(self, data):
        self.clients[-1].write(data)

    def hang_up(self):
        for client in self.clients:
            client.close()

    async def _serve(self, reader, writer):
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            self.requests.append((await reader.readuntil(b"\r\n\r\n")).decode())
            self.clients.append(writer)
            writer.write(self.head)
            while not (reader.at_eof() or writer.is_closing()):
                writer.write(self.beat)
                await asyncio.sleep(0.02)
            self.clients.remove(writer)
        writer.close()


class FakeSysfs:
    """Laid out as by the kernel: class entries link to interfaces, inside nested USB devices."""

    def __init__(self, root):
        self.root = root

    def camera(self, number, port, product, serial="01.00.00"):
        interface = self._interface(port, "00", "1bcf:384f", product=product, serial=serial)
        for index in (0, 1):
            node = self._node(interface, "video4linux", f"video{number + index}")
            (node / "index").write_text(f"{index}\n")

    def serial_bridge(self, number, port, usb_id="1a86:55d2"):
        for offset, interface in enumerate(("00", "02")):
            self._node(self._interface(port, interface, usb_id), "tty", f"ttyACM{number + offset}")

    def unplug(self, number):
        for index in (0, 1):
            (self.root / f"class/video4linux/video{number + index}").unlink()

    def _interface(self, port, number, usb_id, **attributes):
        device = self.root / "devices" / f"usb{port[0]}" / port.partition(".")[0] / port
        interface = device / f"{port}:1.{int(number)}"
        interface.mkdir(parents=True, exist_ok=True)
        (interface / "bInterfaceNumber").write_text(f"{number}\n")
        attributes["idVendor"], attributes["idProduct"] = usb_id.split(":")
        for name, value in attributes.items():
            (device / name).write_text(f"{value}\n")
        return interface

    def _node(self, interface, kind, name):
        node = interface / kind / name
        node.mkdir(parents=True)
        (node / "device").symlink_to("../..")
        (self.root / "class" / kind).mkdir(parents=True, exist_ok=True)
        (self.root / "class" / kind / name).symlink_to(node)
        return node
