"""Pushes the status and the motion to viewers. Each message is made once, however many get it."""

import asyncio
from collections.abc import Callable
from contextlib import suppress

from aiohttp import web

from umi_daemon.backpack.backpack import Backpack
from umi_daemon.backpack.motion import gather_motion
from umi_daemon.backpack.status import gather_status
from umi_daemon.model.base import Model

MOTION_EVERY_S = 0.05
STATUS_EVERY_S = 0.5


class Updates:
    def __init__(self, backpack: Backpack) -> None:
        self._backpack = backpack
        self._newest: dict[str, tuple[object, str]] = {}  # each kind's version and message

    async def push(self, socket: web.WebSocketResponse) -> None:
        """Each message is made when the last has gone out, so a slow viewer builds up no queue."""
        controller, selection = self._backpack.controller, self._backpack.selection
        now_s, shown = self._backpack.clock.now_s, None
        self._newest.clear()  # a newcomer starts from the present
        while True:
            news = self._backpack.arm_watch.news
            urgent = (controller.state, controller.refusal, selection.revision, selection.target)
            if (
                version := (urgent, self._backpack.arm_verdict, now_s() // STATUS_EVERY_S)
            ) != shown:
                shown = version
                await socket.send_str(self._message("status", gather_status, version))
            beat = round(now_s() / MOTION_EVERY_S)  # all viewers keep one, and wake together
            await socket.send_str(self._message("motion", gather_motion, (news, beat)))
            with suppress(TimeoutError):
                async with asyncio.timeout((beat + 1) * MOTION_EVERY_S - now_s()):
                    await news.wait()  # a hand's mark does not wait its turn

    def _message(self, kind: str, gather: Callable[[Backpack], Model], version: object) -> str:
        if kind not in self._newest or self._newest[kind][0] != version:
            content = gather(self._backpack).model_dump_json()
            self._newest[kind] = version, f'{{"{kind}":{content}}}'
        return self._newest[kind][1]
