"""The floor under the daemon's cost: to read the rig's streams, and write and sync their bytes.

It parses nothing and checks nothing. It reads and syncs as often as the daemon does, and must
have the simulator to itself.
"""

import os
import socket
import time
import tty
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from firmware_protocol.gripper import Frame
from firmware_protocol.gripper_messages import ADDRESS, Command, FrameType, StartStream
from umi_daemon.devices.rounds import ROUND_S
from umi_daemon.model.layers import load_config
from umi_daemon.recording.recorder import SYNC_INTERVAL_S

SETTLE_S = 1
BUFFER_BYTES = 64 << 20
DIAL_WAIT_S = 30


class Cost(NamedTuple):
    cpu_share: float  # of one core
    bytes_per_s: float


def bare_cost(config_file: Path, out: Path, seconds: float) -> Cost:
    with ExitStack() as stack:
        streams = _connect(config_file, stack)
        file = stack.enter_context(out.open("wb", buffering=0)).fileno()
        buffer = memoryview(bytearray(BUFFER_BYTES))
        _record(streams, buffer, file, SETTLE_S)
        began_s, began_cpu_s = time.monotonic(), time.thread_time()
        written = _record(streams, buffer, file, seconds)
        elapsed_s = time.monotonic() - began_s
        return Cost((time.thread_time() - began_cpu_s) / elapsed_s, written / elapsed_s)


def _connect(config_file: Path, stack: ExitStack) -> list[int]:
    config = load_config(config_file)
    with socket.create_server(("127.0.0.1", config.headset.port)) as listener:
        listener.settimeout(DIAL_WAIT_S)
        streams = [stack.enter_context(listener.accept()[0]).fileno()]
    for camera in config.cameras.values():
        url = urlsplit(camera.url)
        connection = stack.enter_context(socket.create_connection((url.hostname, url.port)))
        connection.sendall(f"GET {url.path} HTTP/1.0\r\n\r\n".encode())
        streams.append(connection.fileno())
    start = Frame(ADDRESS, 1, FrameType.REQUEST, Command.START_STREAM, StartStream().encode())
    for port in config.grippers.ports:
        streams.append(terminal := os.open(port, os.O_RDWR | os.O_NOCTTY))
        stack.callback(os.close, terminal)
        tty.setraw(terminal)
        os.write(terminal, start.encode())
    for stream in streams:
        os.set_blocking(stream, False)
    return streams


def _record(streams: list[int], buffer: memoryview, file: int, seconds: float) -> int:
    """Returns how many bytes it wrote."""
    written, until_s = 0, time.monotonic() + seconds
    while (now_s := time.monotonic()) < until_s:
        held = 0
        while time.monotonic() < now_s + SYNC_INTERVAL_S:
            time.sleep(ROUND_S)
            for stream in streams:
                with suppress(BlockingIOError):
                    held += os.readv(stream, [buffer[held:]])
        written += os.write(file, buffer[:held])
        os.fdatasync(file)
    return written
