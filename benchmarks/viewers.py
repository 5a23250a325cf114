"""Consoles, as the daemon sees them: each pulls the preview and listens to `/live`."""

import asyncio
import json
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

import aiohttp

from tests.support.background import in_background
from tests.support.waiting import wait_for

PULLS_AHEAD = 2  # as in console/src/preview/stream.ts


class Viewer:
    def __init__(self, daemon_url: str) -> None:
        self._api = f"{daemon_url}/api/v1"
        self.states: list[tuple[int, str]] = []  # when each new one was heard
        self.marked_ns: list[int] = []  # when a hand's mark appeared, with none before
        self.marked = False
        self.reset()

    def reset(self) -> None:
        self._since_s = time.monotonic()
        self._bytes = 0
        self.pictures: Counter[str] = Counter()

    @property
    def megabits_per_s(self) -> float:
        return self._bytes * 8e-6 / (time.monotonic() - self._since_s)

    @property
    def slowest_fps(self) -> float:
        return min(self.pictures.values()) / (time.monotonic() - self._since_s)

    async def pull_preview(self, session: aiohttp.ClientSession) -> None:
        async with session.ws_connect(f"{self._api}/preview") as socket:
            for _ in range(PULLS_AHEAD):
                await socket.send_str("")
            async for message in socket:
                self._bytes += len(message.data)
                sizes = json.loads(message.data[: message.data.index(b"\n")])
                self.pictures.update({slot: bool(size) for slot, size in sizes.items()})
                await socket.send_str("")
        raise ConnectionError("the daemon closed the preview")

    async def listen(self, session: aiohttp.ClientSession) -> None:
        async with session.ws_connect(f"{self._api}/live") as socket:
            async for message in socket:
                news = message.json()
                if motion := news.get("motion"):
                    marked = any(hand["hindrance"] for hand in motion["hands"].values())
                    self.marked_ns += [time.monotonic_ns()] * (marked and not self.marked)
                    self.marked = marked
                status = news.get("status")
                if status and not (self.states and self.states[-1][1] == status["state"]):
                    self.states.append((time.monotonic_ns(), status["state"]))
        raise ConnectionError("the daemon closed /live")


@contextmanager
def watching(daemon_url: str, count: int) -> Iterator[list[Viewer]]:
    """Enters once every viewer sees every feed, and raises on leaving if one was cut off."""
    viewers = [Viewer(daemon_url) for _ in range(count)]

    async def watch(done: Event) -> None:
        async with aiohttp.ClientSession() as session, asyncio.TaskGroup() as group:
            parts = [part for viewer in viewers for part in (viewer.pull_preview, viewer.listen)]
            tasks = [group.create_task(part(session)) for part in parts]
            await asyncio.to_thread(done.wait)
            for task in tasks:
                task.cancel()

    with in_background(lambda done: asyncio.run(watch(done))):
        wait_for(lambda: all(v.states and v.pictures and v.slowest_fps for v in viewers))
        for viewer in viewers:
            viewer.reset()
        yield viewers
