"""Keeps requests from harming a take, however many there are.

The event loop that serves them also reads the devices. So each request goes through a lane:
- A lane lets one request in at a time, with a pause between, in which the devices are read.
- It holds only so many, and refuses the rest. Together they hold fewer threads than there are.
- No lane waits for another, and that of a take's commands refuses nothing. So Stop gets through.
"""

import asyncio
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass
from http import HTTPStatus

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler

from umi_daemon.model.text import Text
from umi_daemon.web.api import ARRIVAL_NS, CLOCK, PREFIX, problem
from umi_daemon.web.bodies import (
    BATCH_BODY_BYTES,
    MAX_BODY_BYTES,
    URDF_BODY_BYTES,
    receive_body,
    receive_framed,
)
from umi_daemon.web.connections import BUSY, MAX_CONNECTIONS, when_sent

PAUSE_S = 0.001
LONGEST_WAIT_S = 20
TAKE_SLOWDOWN = 3  # during a take, a lane rests for twice as long as its last request took
REFUSALS = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN, HTTPStatus.TOO_MANY_REQUESTS)


@dataclass(frozen=True, eq=False)
class Limits:
    at_once: int
    waiting: int = 0
    # During a take, requests go one by one. One that lasts longer than this is taken to be waiting
    # for something, and lets the next one in.
    alone_for_s: float = 0
    until_sent: bool = False  # its place is held while the answer is sent
    body_bytes: int = MAX_BODY_BYTES
    streamed: bool = False  # its handler reads the body, and bounds it
    framed: bool = False  # its body is JSON and then pictures
    code: str = "too_many_requests"
    message: str = Text(
        "Too many requests are waiting, so this one was not carried out. Try again."
    )


def _viewers(most: int) -> Limits:
    message = Text(
        "{most} viewers are watching already. Close one of them, and try again.", most=most
    )
    return Limits(at_once=most, code="too_many_viewers", message=message)


COMMANDS = Limits(at_once=2 * MAX_CONNECTIONS, body_bytes=64 * 1024)
VECTORS = Limits(at_once=1, waiting=31)
BATCHES = Limits(at_once=1, waiting=15, body_bytes=BATCH_BODY_BYTES, framed=True)
STATUS = Limits(at_once=1, waiting=63, alone_for_s=0.1)
LIVE = _viewers(32)
PREVIEW = _viewers(16)
FILES = Limits(at_once=16, waiting=32, until_sent=True)
FIGURES = Limits(at_once=8, waiting=56, until_sent=True)  # apart, so that no video waits for them
REPORTS = Limits(at_once=1, waiting=15, alone_for_s=1)
UNPAIRED = Limits(at_once=4, waiting=60, alone_for_s=0.1, body_bytes=1024)
BUNDLES = Limits(at_once=2, streamed=True)
OTHERS = Limits(at_once=12, waiting=100, alone_for_s=0.1)

LIMITS_BY_PATH = {
    **{f"/recording/{name}": COMMANDS for name in ("start", "redo", "stop", "cancel")},
    **{f"/recording/{name}": COMMANDS for name in ("mark", "renew")},
    "/robot/vectors": VECTORS,
    "/robot/batches": BATCHES,
    "/status": STATUS,
    "/motion": STATUS,
    "/live": LIVE,
    "/preview": PREVIEW,
    "/episodes/{episode_id}/file": FILES,
    "/episodes/{episode_id}/timeline": FILES,
    "/episodes/{episode_id}/timeline/markup": FILES,
    "/episodes/{episode_id}/arm": FIGURES,
    "/episodes/{episode_id}/videos/{slot}": FILES,
    "/tasks/{task_id}/overview": FILES,
    "/jobs/{job_id}/download": FILES,
    "/pair": UNPAIRED,  # with the console's own files
    "/pair/waiting": UNPAIRED,
    "/pair/ticket": UNPAIRED,
    "/update/bundle": BUNDLES,
    "/diagnostics": REPORTS,
    "/doctor": REPORTS,
    "/logs": REPORTS,
    "/openapi.json": REPORTS,
}
# Their options may hold a URDF. A lane of their own would take more threads.
URDF_PATHS = (
    "/exports",
    "/exports/precheck",
    "/tasks/{task_id}/exports",
    "/tasks/{task_id}/uploads",
    "/projects/{project_id}/arm",
)


def _path_of(request: web.Request) -> str:
    resource = request.match_info.route.resource
    return resource.canonical.removeprefix(PREFIX) if resource else ""


def _limits_of(request: web.Request) -> Limits:
    if not request.path.startswith(PREFIX):
        return UNPAIRED
    return LIMITS_BY_PATH.get(_path_of(request), OTHERS)


class _Throttle:
    """Lets requests through one at a time, with a pause after each."""

    def __init__(self) -> None:
        self._lock = asyncio.Lock()

    async def enter(self, pause_s: float = 0, alone_for_s: float = 0) -> Callable[[], None]:
        """Waits for its turn. Returns what to call when the request is done."""
        await self._lock.acquire()
        loop = asyncio.get_running_loop()
        began_s = loop.time()
        earliest_s = began_s + PAUSE_S + pause_s
        latest = loop.call_at(earliest_s + TAKE_SLOWDOWN * alone_for_s, self._lock.release)

        def done() -> None:
            if (took_s := loop.time() - began_s) < alone_for_s:
                latest.cancel()
                loop.call_at(earliest_s + TAKE_SLOWDOWN * took_s, self._lock.release)

        return done


class _Lane:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self.present = 0
        self.places = asyncio.Semaphore(limits.at_once)
        self.throttle = _Throttle()

    def refusal(self, request: web.Request) -> web.Response:
        response = problem(
            request, HTTPStatus.TOO_MANY_REQUESTS, self.limits.code, self.limits.message
        )
        response.headers[hdrs.RETRY_AFTER] = "1"
        return response


class Lanes:
    def __init__(self, is_recording: Callable[[], bool]) -> None:
        self._is_recording = is_recording
        self._lanes = {limits: _Lane(limits) for limits in (*LIMITS_BY_PATH.values(), OTHERS)}
        self._refusals = _Throttle()

    @web.middleware
    async def pace_refusals(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        """They are cheap, but a client that asks again at once would still fill the loop."""
        response = await handler(request)
        if response.status in REFUSALS:
            await self._refusals.enter()
        return response

    @web.middleware
    async def admit(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        limits = _limits_of(request)
        lane = self._lanes[limits]
        if lane.present >= limits.at_once + limits.waiting:
            return lane.refusal(request)
        lane.present += 1
        with ExitStack() as place:
            place.callback(self._leave, lane, request)
            most_bytes = URDF_BODY_BYTES if _path_of(request) in URDF_PATHS else limits.body_bytes
            began_ns = request.app[CLOCK].now_ns()
            receive = receive_framed if limits.framed else receive_body
            pause_s = 0 if limits.streamed else await receive(request, most_bytes)
            # The time that pictures take to come must not pass for the link's delay.
            request[ARRIVAL_NS] = began_ns if limits.framed else request.app[CLOCK].now_ns()
            request.app[BUSY].add(request.protocol)
            alone_for_s = limits.alone_for_s if self._is_recording() else 0
            try:
                async with asyncio.timeout(None if limits is COMMANDS else LONGEST_WAIT_S):
                    await lane.places.acquire()
                    place.callback(lane.places.release)
                    place.callback(await lane.throttle.enter(pause_s, alone_for_s))
            except TimeoutError:
                return lane.refusal(request)
            if request.method == hdrs.METH_GET and request.transport is None:
                raise ConnectionResetError("the client left while it waited")
            if limits.until_sent:
                when_sent(place.pop_all().close)
            return await handler(request)

    def _leave(self, lane: _Lane, request: web.Request) -> None:
        lane.present -= 1
        request.app[BUSY].discard(request.protocol)
