"""The life of the `umi sim` process."""

import asyncio
import signal
import socket
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import cv2
from aiohttp import web

from umi_daemon.model.clock import Clock
from umi_daemon.model.files import write_json
from umi_daemon.sim.control import ControlRoutes
from umi_daemon.sim.folder import claimed, write_config
from umi_daemon.sim.options import Options
from umi_daemon.sim.remote import ADDRESSES_FILE, Addresses
from umi_daemon.sim.simulator import Simulator
from umi_daemon.sim.world import LOOPBACK


async def simulate(folder: Path, options: Options, on_ready: Callable[[Addresses], None]) -> None:
    """Plays the rig until SIGTERM or SIGINT."""
    stopped = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stopped.set)
    async with simulating(folder, Simulator(folder, options, Clock())) as addresses:
        on_ready(addresses)
        await stopped.wait()


@asynccontextmanager
async def simulating(folder: Path, simulator: Simulator) -> AsyncIterator[Addresses]:
    """Plays the rig for as long as the block runs."""
    cv2.setNumThreads(1)  # its idle workers spin, on cores that the daemon needs
    async with AsyncExitStack() as stack:
        stack.enter_context(claimed(folder))
        http_port, headset_port = (stack.enter_context(reserved_port()) for _ in range(2))
        daemon_url = f"http://{LOOPBACK}:{http_port}"
        control = web.AppRunner(
            ControlRoutes(simulator, daemon_url).application(), shutdown_timeout=0.1
        )
        await control.setup()
        stack.push_async_callback(control.cleanup)
        await web.TCPSite(control, LOOPBACK, 0).start()
        stack.callback(simulator.close)
        for stream in simulator.streams.values():
            stack.callback((await stream.listen()).close)
        simulator.follow_plugs()

        write_config(folder, simulator, http_port, headset_port)
        control_url = f"http://{LOOPBACK}:{control.addresses[0][1]}"
        addresses = Addresses(control_url=control_url, daemon_url=daemon_url)
        write_json(folder / ADDRESSES_FILE, addresses)

        group = await stack.enter_async_context(asyncio.TaskGroup())
        for part in (simulator.run(), simulator.headset.run(headset_port)):
            stack.callback(group.create_task(part).cancel)
        yield addresses


@contextmanager
def reserved_port() -> Iterator[int]:
    """Bound but not listening: the daemon can take it, yet nobody is given it as a free port."""
    with socket.socket() as holder:
        holder.bind((LOOPBACK, 0))
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        yield holder.getsockname()[1]
