"""What the full rig costs between takes with no viewer, and what merely draining it would."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from urllib.parse import urlsplit

from benchmarks.report import Figure, Setup, main
from benchmarks.takes import FULL_RIG, cpu_share, quiet_rig
from tests.support.process_rig import ProcessRig
from umi_daemon.devices.rounds import READ_BYTES, RESTING_ROUND_S
from umi_daemon.model.config import Config
from umi_daemon.model.files import read_toml

SETTLE_S = 3
RIGS = {
    "JPEG eyes": (),
    "H.264 eyes": ("--headset", "xrobotoolkit"),
    "grippers that must be polled": ("--firmware", "1.2.7"),
}


def draining_share(rig: ProcessRig, seconds: float) -> float:
    """Of a loop that reads the six HTTP cameras in the daemon's rounds, and looks at no byte."""
    cameras, scratch = read_toml(rig.config_file, Config).cameras, bytearray(READ_BYTES)
    ports = [urlsplit(camera.url).port for camera in cameras.values() if camera.url]
    with ExitStack() as opened:
        streams = [opened.enter_context(socket.create_connection(("127.0.0.1", p))) for p in ports]
        for stream in streams:
            stream.sendall(b"GET / HTTP/1.0\r\n\r\n")
        began_s, began_cpu_s = time.monotonic(), time.process_time()
        while time.monotonic() - began_s < seconds:
            for _ in range(2):  # the daemon wakes in between for the grippers
                time.sleep(RESTING_ROUND_S)
            for stream in streams:
                with suppress(BlockingIOError):
                    stream.recv_into(scratch, 0, socket.MSG_DONTWAIT)
        return (time.process_time() - began_cpu_s) / (time.monotonic() - began_s)


def standby_share(rig: ProcessRig, seconds: float) -> float:
    rig.start_daemon()
    rig.new_task(FULL_RIG)
    rig.wait_until_ready()
    time.sleep(SETTLE_S)
    share = cpu_share(rig, seconds)
    assert not rig.failing_gates()  # a device that had dropped out would cost nothing
    return share


def measure(setup: Setup) -> Iterator[Figure]:
    seconds = 5 if setup.quick else 15
    for index, (words, options) in enumerate(RIGS.items()):
        with quiet_rig(setup, str(index), *options, serve=False) as rig:
            if not index:
                yield Figure("CPU of only draining the cameras", draining_share(rig, 3), "{:.1%}")
            share = standby_share(rig, seconds)
        yield Figure(f"CPU in standby, with {words}", share, "{:.1%}", at_most=0.05)


if __name__ == "__main__":
    main(measure)
