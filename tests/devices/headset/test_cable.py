"""The headset's cable, on real interfaces in network namespaces that lead nowhere else.

A process enters a user namespace only at its start, so the one test runs this file again in one.
"""

import asyncio
import ctypes
import select
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import pytest

from firmware_protocol import headset
from firmware_protocol import headset_messages as wire
from tests.support.programs import need
from tests.support.virtual_time import VirtualLoop, loop_clock
from tests.support.waiting import until
from tests.support.wire import headset_vector, running
from umi_daemon.devices.headset.cable import CABLE_ADDRESSES
from umi_daemon.devices.headset.eyes import SLOTS
from umi_daemon.devices.headset.server import NO_CABLE, HeadsetServer
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.config import HeadsetConfig
from umi_daemon.model.samples import Fault, VideoPacket

IP = need("ip", "iproute2")
CLONE_NEWNET = 0x40000000
USB_NETWORK, XTAC = CABLE_ADDRESSES
HOTSPOT = "192.168.44.1"
# A peer that is collected takes its network with it, and a moment later our end of its cable.
PEERS = []


def new_network():
    assert ctypes.CDLL(None).unshare(CLONE_NEWNET) == 0
    ip("link set lo up")


def ip(*commands):
    subprocess.run([IP, "-batch", "-"], input="\n".join(commands), text=True, check=True)


class Peer:
    """Another machine. A network namespace belongs to a thread, and to the sockets it makes."""

    def __init__(self):
        self._thread = ThreadPoolExecutor(1, initializer=new_network)
        PEERS.append(self)

    def _there(self, function, *arguments):
        return self._thread.submit(function, *arguments).result()

    def plug(self, interface, ours, theirs):
        namespace = self._there(threading.get_native_id)
        ip(
            f"link add {interface} type veth peer eth0 netns {namespace}",
            f"address add {ours}/24 dev {interface}",
            f"link set {interface} up",
        )
        self._there(
            ip,
            f"address add {theirs}/24 dev eth0",
            "link set eth0 up",
            f"route add default via {ours}",
        )

    def socket(self, kind=socket.SOCK_STREAM):
        return self._there(socket.socket, socket.AF_INET, kind)

    def dial(self, address, port, says):
        connection = self.socket()
        connection.settimeout(30)
        connection.connect((address, port))
        connection.sendall(says)
        connection.setblocking(False)
        return connection

    def connect(self, address, serial):
        return self.dial(address, 63901, wire.Connect(serial).frame(0).encode())


async def received(connection):
    """The next bytes, or none once the other end has hung up."""
    await until(lambda: select.select([connection], [], [], 0)[0])
    try:
        return connection.recv(4096)
    except ConnectionResetError:
        return b""


@asynccontextmanager
async def backpack(host, **config):
    """Gives the server, a function for its status, and its samples."""
    samples, clock = [], loop_clock()
    server = HeadsetServer(HeadsetConfig(host=host, **config), samples.append, Rounds(clock))
    await server.listen()
    async with running(server):
        yield server, lambda: server.status(clock.now_ns()), samples


async def the_cable_comes_goes_and_comes_again():
    pico = Peer()
    async with backpack([USB_NETWORK, XTAC], announce=True) as (server, status, samples):
        server.want_video(SLOTS, (128, 96))
        for address in (USB_NETWORK, XTAC, USB_NETWORK):
            assert (status().cable_present, status().problem) == (False, NO_CABLE)
            offers = pico.socket(socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
            offers.bind(("", wire.DISCOVERY_PORT))
            pico.plug("usb0", address, f"{address}0")
            await until(lambda: status().cable_present)
            assert f"dialled {address}:63901;" in status().problem
            with offers:
                assert address.encode() in await received(offers)

            control = pico.connect(address, "PA1")
            frames = headset.FrameParser(headset.TO_HEADSET).feed(await received(control))
            port = wire.decode_from_host(frames[0]).port
            video = pico.dial(address, port, headset_vector("h264_stream")[0])
            await until(lambda: any(isinstance(sample, VideoPacket) for sample in samples))

            samples.clear()
            ip("link delete usb0")  # no packet tells of it
            pulled_s = loop_clock().now_s()
            await until(lambda: not status().connected)
            assert loop_clock().now_s() - pulled_s < 2.1
            assert [sample.code for sample in samples if isinstance(sample, Fault)] == [
                "disconnected"
            ]
            control.close(), video.close()


async def a_peer_that_routes_to_the_cable_is_no_headset():
    pico, tablet, neighbour = Peer(), Peer(), Peer()
    pico.plug("usb0", USB_NETWORK, "192.168.58.2")
    tablet.plug("ap0", HOTSPOT, "192.168.44.7")
    # The site's network may use the cable's numbers, so a peer's address proves nothing.
    neighbour.plug("eth0", "192.168.58.200", "192.168.58.201")
    ip("route add 192.168.58.201/32 dev eth0")
    async with backpack([USB_NETWORK, XTAC], video_port=9000) as (_, status, samples):
        await until(lambda: status().cable_present)
        with pico.connect(USB_NETWORK, "PA1"):
            await until(lambda: status().connected)
            for stranger in (tablet, neighbour):
                with stranger.connect(USB_NETWORK, "PA2") as posing:
                    assert await received(posing) == b""
                assert (status().serial, samples) == ("PA1", [])
        with socket.create_connection((USB_NETWORK, 63901)) as simulator:
            simulator.sendall(wire.Connect("PA3").frame(0).encode())
            await until(lambda: status().serial == "PA3")


async def a_headset_on_wifi_may_come_by_any_interface():
    pico = Peer()
    async with backpack("10.0.0.5") as (_, status, _):
        assert "does not have the address 10.0.0.5" in status().problem
        Peer().plug("eth0", "10.0.0.5", "10.0.0.1")
        pico.plug("ap0", HOTSPOT, "192.168.44.7")
        with pico.connect("10.0.0.5", "PA1"):
            await until(lambda: status().connected)
        assert status().cable_present is None


SCENES = (
    the_cable_comes_goes_and_comes_again,
    a_peer_that_routes_to_the_cable_is_no_headset,
    a_headset_on_wifi_may_come_by_any_interface,
)


@pytest.mark.parametrize("scene", [scene.__name__ for scene in SCENES])
def test_in_a_network_of_its_own(scene):
    private = [need("unshare", "util-linux"), "--map-root-user", "--net"]
    if subprocess.run(
        [*private, IP, "link", "add", "type", "veth"], capture_output=True
    ).returncode:
        pytest.skip("needs user namespaces, and the kernel's veth driver")
    again = [sys.executable, "-m", "tests.devices.headset.test_cable", scene]
    subprocess.run([*private, *again], cwd=Path(__file__).parents[3], check=True, timeout=200)


if __name__ == "__main__":
    new_network()
    with asyncio.Runner(loop_factory=VirtualLoop) as runner:
        runner.run(globals()[sys.argv[1]]())
