"""Shares preview pictures among viewers.

- Viewers pull: each message that one sends is answered with the newest pictures that it lacks.
  Nothing queues for a slow viewer, and nobody waits for it.
- Pictures are refreshed 15 times a second, on one thread, and only while somebody pulls.
- An answer is a line of JSON, `{slot: size}`, then the JPEGs in that order. A size of 0 means no
  newer picture, and null means that the camera has gone silent.
"""

import asyncio
import json
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, NamedTuple

from aiohttp import web

from umi_daemon.devices.rig import Rig
from umi_daemon.model.samples import CameraFrame, Sample, VideoPacket
from umi_daemon.web.preview.feeds import FPS, FeedPlan
from umi_daemon.web.viewers import serve_viewer

if TYPE_CHECKING:
    from umi_daemon.web.preview.renderer import Renderer

SILENT_REFRESHES = 3 * FPS // 2  # longer than the slowest camera takes between pictures
LINGER_REFRESHES = 2 * FPS  # after the last pull, so that a slow viewer finds fresh pictures
MAX_WAITING_PACKETS = 300  # beyond this the oldest go, and the video smears until its next keyframe


class Picture(NamedTuple):
    refresh: int  # which one made it
    jpeg: bytes


class Previews:
    def __init__(self, rig: Rig, feeds: Callable[[], dict[str, FeedPlan]]) -> None:
        self._rig = rig
        self._feeds = feeds
        self._jpegs: dict[str, bytes] = {}
        self._video: deque[VideoPacket] = deque(maxlen=MAX_WAITING_PACKETS)
        self._pictures: dict[str, Picture] = {}
        self._refresh = 0
        self._last_pulled = 0
        self._watched = asyncio.Event()
        self._refreshed = asyncio.Condition()

    def _add(self, sample: Sample) -> None:
        if isinstance(sample, CameraFrame) and sample.defect is None:
            self._jpegs[sample.slot] = sample.jpeg
        elif isinstance(sample, VideoPacket):
            self._video.append(sample)

    async def watch(self, request: web.Request) -> web.WebSocketResponse:
        pulls = asyncio.Semaphore(0)

        async def answer_pulls(socket: web.WebSocketResponse) -> None:
            seen = 0
            while await pulls.acquire():
                await self._pull(seen)
                answer, seen = self._answer(seen), self._refresh
                await socket.send_bytes(answer)

        return await serve_viewer(request, answer_pulls, on_message=pulls.release)

    async def _pull(self, seen: int) -> None:
        self._last_pulled = self._refresh
        self._watched.set()
        async with self._refreshed:
            await self._refreshed.wait_for(lambda: self._pictures and self._refresh > seen)

    def _answer(self, seen: int) -> bytes:
        sizes: dict[str, int | None] = dict.fromkeys(self._pictures)
        jpegs = []
        for slot, picture in self._pictures.items():
            if self._refresh - picture.refresh < SILENT_REFRESHES:
                jpegs.append(picture.jpeg if picture.refresh > seen else b"")
                sizes[slot] = len(jpegs[-1])
        return b"".join([json.dumps(sizes).encode(), b"\n", *jpegs])

    async def run(self) -> None:
        with ThreadPoolExecutor(1, "preview") as thread:
            while True:
                await self._watched.wait()
                await self._prepare_while_watched(thread)
                self._watched.clear()
                self._jpegs, self._pictures = {}, {}

    async def _prepare_while_watched(self, thread: ThreadPoolExecutor) -> None:
        loop = asyncio.get_running_loop()
        renderer = await loop.run_in_executor(thread, _open_renderer)
        self._video = deque(self._rig.headset.video_preroll(), MAX_WAITING_PACKETS)
        self._rig.subscribe(self._add, CameraFrame, VideoPacket)
        due_s = loop.time()
        while self._refresh - self._last_pulled < LINGER_REFRESHES:
            due_s = max(due_s + 1 / FPS, loop.time())
            await asyncio.sleep(due_s - loop.time())
            feeds, jpegs, video = self._feeds(), self._jpegs, list(self._video)
            self._jpegs = {}
            self._video.clear()
            fresh = await loop.run_in_executor(thread, renderer.render, feeds, jpegs, video)
            await self._publish(feeds, fresh)
        self._rig.unsubscribe(self._add)

    async def _publish(self, feeds: dict[str, FeedPlan], fresh: dict[str, bytes]) -> None:
        self._refresh += 1
        awaited = Picture(self._refresh, b"")  # a new feed has a second to deliver
        self._pictures = {slot: self._pictures.get(slot, awaited) for slot in feeds}
        self._pictures |= {slot: Picture(self._refresh, jpeg) for slot, jpeg in fresh.items()}
        async with self._refreshed:
            self._refreshed.notify_all()


def _open_renderer() -> "Renderer":
    # OpenCV loads with the first viewer, and off the loop.
    from umi_daemon.web.preview.renderer import Renderer

    return Renderer()
