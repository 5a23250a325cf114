"""A camera on a V4L2 node. Frames are read on the event loop; what may block runs on a thread."""

import asyncio
import errno
from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NoReturn

from umi_daemon.devices.cameras.capture import Capture, KernelFrame
from umi_daemon.devices.cameras.controls import ReadBack, adjust
from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.devices.cameras.roles import Located
from umi_daemon.devices.cameras.watchdog import watch
from umi_daemon.devices.clock import DeviceClock
from umi_daemon.devices.rounds import ROUND_S, Line, Rounds
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.camera_settings import Setting
from umi_daemon.model.text import Text, joined

OLDEST_STAMP_NS = 60 * SECOND_NS  # an older one is on another clock, whatever the driver claims
MIN_BUFFERED_ROUNDS = 10  # so waiting for one costs at most a tenth of the slack for a stall
NEVER_ASKED = "exposure_dynamic_framerate"  # the capture keeps it off, and a take records it

EXPLANATIONS = {
    errno.ENOSPC: Text("not enough USB bandwidth; plug each gripper into a USB bus of its own"),
    errno.EBUSY: Text("another program or slot is using it"),
    errno.EACCES: Text("permission denied; add the daemon's user to the group 'video'"),
    errno.ENODEV: Text("unplugged; check its cable"),
    errno.ENOENT: Text("not there; check its cable"),
    errno.ENOTTY: Text("not a V4L2 camera"),
}


async def stream_v4l2(find: Callable[[], Located], feed: Feed, rounds: Rounds) -> NoReturn:
    """Delivers frames until something goes wrong, and then raises `CameraError`."""
    loop = asyncio.get_running_loop()
    feed.source = feed.serial = ""
    located = await asyncio.to_thread(find)
    feed.source, feed.serial = str(located.node), located.serial
    capture = Capture(located.node)

    def start() -> None:
        try:
            capture.start(feed.format)
        except OSError as error:
            raise explain(located.node, error) from error
        if find() != located:
            raise CameraError(Text("the device nodes changed while it was being opened"))

    async def apply_settings(dropped: Collection[Setting]) -> None:
        work = partial(_adjusted, capture, feed.format.fps, feed.asked, dropped)
        feed.read_back, feed.controls = await loop.run_in_executor(thread, work)

    # One thread, so that the closing waits for a start that was cancelled halfway.
    thread = ThreadPoolExecutor(1, f"camera-{feed.slot}")
    try:
        await loop.run_in_executor(thread, start)
        feed.adjust = apply_settings
        await apply_settings(())  # only now, as some cameras reset themselves when they start
        await _read(capture, located.node, feed, rounds)
    finally:
        feed.adjust = None
        closed = loop.run_in_executor(thread, capture.close)
        thread.shutdown(wait=False)
        await asyncio.shield(closed)


def _adjusted(
    capture: Capture, fps: int, asked: Mapping[Setting, int], dropped: Collection[Setting]
) -> tuple[ReadBack, dict[str, int]]:
    read_back = adjust(capture, fps, asked, dropped)
    controls = {setting.value: control for setting, control in read_back.controls.items()}
    if may_slow_down := capture.control(NEVER_ASKED):
        controls[NEVER_ASKED] = may_slow_down
    return read_back, {name: control.value for name, control in controls.items()}


def explain(node: Path, error: OSError) -> CameraError:
    reason = EXPLANATIONS.get(error.errno or 0) or str(error.strerror)
    return CameraError(joined([str(node), reason], ": "))


def capture_time_ns(frame: KernelFrame, arrival_ns: int, clock: DeviceClock) -> int:
    """uvcvideo calls its stamps monotonic even when they are not, so they must look it too."""
    if not frame.stamp_ns:
        return arrival_ns
    if frame.monotonic and abs(arrival_ns - frame.stamp_ns) < OLDEST_STAMP_NS:
        return frame.stamp_ns if frame.stamp_ns < arrival_ns else arrival_ns
    return clock.to_host(frame.stamp_ns, arrival_ns)


async def _read(capture: Capture, node: Path, feed: Feed, rounds: Rounds) -> NoReturn:
    has_slack = capture.kept_frames / feed.format.fps >= MIN_BUFFERED_ROUNDS * ROUND_S

    def drain() -> bool:
        while True:
            try:
                frame = capture.read()
            except OSError as error:
                raise explain(node, error) from error
            if frame is None:
                return has_slack and feed.stamps_run
            now_ns = rounds.clock.now_ns()
            feed.deliver(
                frame.data,
                capture_ns=capture_time_ns(frame, now_ns, feed.clock),
                arrival_ns=now_ns,
                device_ns=frame.stamp_ns,
                sequence=frame.sequence,
                damaged=frame.damaged,
            )

    drain()  # v4l2loopback never wakes a reader that was added while a frame was waiting
    with closing(Line(rounds, capture.descriptor, drain)) as line:
        await watch(feed, line.failure)
