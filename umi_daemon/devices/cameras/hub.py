"""Keeps a camera streaming in each slot, finding and reconnecting it as often as need be."""

import asyncio
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.devices.cameras.mjpeg import stream_mjpeg
from umi_daemon.devices.cameras.roles import locate
from umi_daemon.devices.cameras.v4l2 import stream_v4l2
from umi_daemon.devices.cameras.watchdog import watch
from umi_daemon.devices.discovery import SYSFS, usb_cameras
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.addresses import BRIDGE
from umi_daemon.model.camera_settings import CameraControls, Setting
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.samples import Sink
from umi_daemon.model.settings import CameraFormat, RobotCamera
from umi_daemon.model.status import CameraStatus

FIRST_RETRY_S = 0.05
LONGEST_RETRY_S = 0.5


class Cameras:
    def __init__(
        self, overrides: Mapping[str, CameraConfig], sink: Sink, rounds: Rounds, sysfs: Path = SYSFS
    ) -> None:
        self._rounds = rounds
        self._overrides = overrides
        self._sink = sink
        self._sysfs = sysfs
        self.asked: dict[str, Mapping[Setting, int]] = {}  # by slot, of the grippers' cameras
        self.why_not_bridged: Callable[[str], str] = lambda slot: ""
        self._feeds: dict[str, Feed] = {}
        self._feeds_changed = asyncio.Event()
        self._retry_now = asyncio.Event()

    def use(self, formats: Mapping[str, CameraFormat]) -> None:
        """Chooses the slots to capture. One whose format is unchanged keeps streaming."""
        kept = {
            slot: feed for slot, feed in self._feeds.items() if feed.format == formats.get(slot)
        }
        self._feeds = {
            slot: kept.get(slot) or Feed(slot, format, self._sink)
            for slot, format in formats.items()
        }
        for slot, feed in self._gripper_feeds().items():
            feed.asked = self.asked.get(slot, {})
        self._feeds_changed.set()

    def bridged(self, slot: str) -> Feed | None:
        """The feed to which a bridge delivers this camera's pictures."""
        feed = self._feeds.get(slot)
        return feed if feed and _is_bridged(feed) else None

    def forget_bridged(self) -> None:
        """Call `use` next. In another project, the same name may be another camera."""
        self._feeds = {slot: feed for slot, feed in self._feeds.items() if not _is_bridged(feed)}

    async def adjust(
        self, slot: str, asked: Mapping[Setting, int], dropped: Collection[Setting] = ()
    ) -> None:
        """Now if its camera is there, and at each connection from now on."""
        self.asked[slot] = asked
        if feed := self._gripper_feeds().get(slot):
            feed.asked = asked
            if feed.adjust:
                await feed.adjust(dropped)

    def controls(self, slot: str) -> CameraControls:
        feed, asked = self._gripper_feeds().get(slot), dict(self.asked.get(slot, {}))
        if feed is None:
            return CameraControls(state="unused", asked=asked)
        if (override := self._overrides.get(slot)) and override.url:
            return CameraControls(state="stream", asked=asked)
        if not (feed.adjust and feed.begun):
            return CameraControls(state="offline", asked=asked)
        return CameraControls(state="adjustable", asked=asked, **feed.read_back._asdict())

    def _gripper_feeds(self) -> dict[str, Feed]:
        """A robot's camera is another device, even under the same name."""
        feeds = self._feeds.items()
        return {slot: feed for slot, feed in feeds if not isinstance(feed.format, RobotCamera)}

    def refresh(self) -> None:
        """Has every disconnected camera tried again at once."""
        self._retry_now.set()
        self._retry_now.clear()

    def status(self, now_ns: int) -> dict[str, CameraStatus]:
        return {slot: feed.status(now_ns) for slot, feed in self._feeds.items()}

    def serials(self) -> dict[str, str]:
        return {slot: feed.serial for slot, feed in self._feeds.items()}

    async def run(self) -> None:
        tasks: dict[Feed, asyncio.Task[None]] = {}
        async with asyncio.TaskGroup() as group:
            while True:
                await self._feeds_changed.wait()
                self._feeds_changed.clear()
                # The old go first, as a new slot may want the same device.
                if unwanted := [tasks.pop(feed) for feed in tasks.keys() - self._feeds.values()]:
                    for task in unwanted:
                        task.cancel()
                    await asyncio.wait(unwanted)
                for feed in set(self._feeds.values()) - tasks.keys():
                    tasks[feed] = group.create_task(self._keep_streaming(feed), name=feed.slot)

    async def _keep_streaming(self, feed: Feed) -> None:
        retry_s = FIRST_RETRY_S
        while True:
            frames = feed.frames
            try:
                await self._stream(feed)
            except CameraError as error:
                feed.fail(error.message, self._rounds.clock.now_ns(), error.offered)
            retry_s = FIRST_RETRY_S if feed.frames > frames else min(2 * retry_s, LONGEST_RETRY_S)
            with suppress(TimeoutError):
                async with asyncio.timeout(retry_s):
                    await self._retry_now.wait()

    async def _stream(self, feed: Feed) -> NoReturn:
        if _is_bridged(feed):
            feed.source = BRIDGE
            with suppress(CameraError):
                if feed.begun:
                    await watch(feed, asyncio.Future())
            raise CameraError(self.why_not_bridged(feed.slot))
        overrides = self._overrides
        if isinstance(feed.format, RobotCamera):
            overrides = {feed.slot: _as_override(feed.format.source)}
        override = overrides.get(feed.slot)
        if override and override.url:
            feed.serial = override.serial or ""
            await stream_mjpeg(override.url, feed, self._rounds)
        await stream_v4l2(
            lambda: locate(feed.slot, usb_cameras(self._sysfs), overrides), feed, self._rounds
        )


def _is_bridged(feed: Feed) -> bool:
    return isinstance(feed.format, RobotCamera) and feed.format.source == BRIDGE


def _as_override(source: str) -> CameraConfig:
    if source.startswith("/"):
        return CameraConfig(device=Path(source))
    return CameraConfig.model_construct(url=source)  # a faulty URL is reported on connecting
