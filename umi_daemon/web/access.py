"""Who may talk to a server of ours.

Foreign `Host` and `Origin` headers are always refused, which keeps other web sites out even on
loopback. With pairing on, everything under the API needs a token: a browser's is in a cookie.
The console's own files stay open, since they hold the pairing screen and no data.

Another process revokes tokens, so those of the answers that are under way are looked up again and
again, and a revoked holder's sockets and downloads end at once.
"""

import asyncio
import logging
import os
import socket
from collections import deque
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import suppress
from http import HTTPStatus
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from pydantic import AfterValidator, StringConstraints

from umi_daemon.model.base import Model
from umi_daemon.model.config import HttpConfig, is_loopback
from umi_daemon.model.errors import UmiError
from umi_daemon.model.invalid import FILL_IN
from umi_daemon.model.text import Text
from umi_daemon.web.api import ASKER, CLOCK, PREFIX, Routes, problem
from umi_daemon.web.connections import when_sent
from umi_daemon.web.pairing import BROWSER, Holder, Pairings
from umi_daemon.web.viewers import disconnect

WRONG_CODES_A_MINUTE = 5
COOKIE_LIFE_S = 400 * 24 * 3600  # the longest that browsers keep one
OPEN_PATHS = {f"{PREFIX}/pair{rest}" for rest in ("", "/waiting", "/ticket")}
RECHECK_EVERY_S = 0.2
REVOKED_CLOSE_CODE = 4401
HOLDER = web.RequestKey("holder", Holder)
# What a User-Agent says, and what people call it. The first match wins: Edge also says Chrome.
BROWSERS = {
    "Edg": "Edge",
    "Firefox": "Firefox",
    "FxiOS": "Firefox",
    "Chrom": "Chrome",
    "CriOS": "Chrome",
    "Safari": "Safari",
}
SYSTEMS = ("Android", "iPad", "iPhone", "Macintosh", "Windows", "Linux")

log = logging.getLogger(__name__)


def _on_one_line(name: str) -> str:
    """`umi pair --list` prints it on a terminal."""
    if line := " ".join("".join(each if each.isprintable() else " " for each in name).split()):
        return line
    raise ValueError(FILL_IN)


DeviceName = Annotated[str, StringConstraints(max_length=60), AfterValidator(_on_one_line)]
TypedCode = Annotated[str, StringConstraints(max_length=64)]
SpokenCodes = Callable[[str, str], bool]  # redeems what was typed at an address
HostNames = Callable[[], Collection[str]]  # those that the network has given this machine by now


class PairingCode(Model):
    code: TypedCode
    name: DeviceName | None = None


class CodeRefusedError(UmiError):
    def __init__(self, status: HTTPStatus, code: str, message: str) -> None:
        super().__init__(code, message)
        self.status = status


def host_of(request: web.BaseRequest) -> str:
    try:
        return (urlsplit(f"//{request.host}").hostname or "").removesuffix(".")
    except ValueError:
        return ""


def dialled_address(request: web.BaseRequest) -> str:
    return str(request.get_extra_info("sockname", ("",))[0])


def _kind_of_browser(user_agent: str) -> str:
    browser = next((name for sign, name in BROWSERS.items() if sign in user_agent), "")
    system = next((name for name in SYSTEMS if name in user_agent), "")
    return " on ".join(filter(None, (browser, system)))


def _revoked_among(holders: set[Holder]) -> set[Holder]:
    return {holder for holder in holders if not os.access(holder.file, os.F_OK)}


class Access:
    def __init__(
        self,
        config: HttpConfig,
        state_folder: Path,
        redeem_spoken: SpokenCodes,
        host_names: HostNames,
    ) -> None:
        self.is_required = config.pairing
        self.pairings = Pairings(state_folder)
        self._redeem_spoken = redeem_spoken
        self._configured_names = {config.host, *config.names}
        self._host_names = host_names
        self._cookie = f"umi_{config.port}"  # browsers share cookies between ports
        self._wrong_codes_s: deque[float] = deque(maxlen=WRONG_CODES_A_MINUTE)
        self._answering: dict[int, web.Request] = {}  # by identity, as requests have no hash
        self.routes = Routes()
        self.routes.post("/pair")(self.pair)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self.is_our_host(request):
            message = Text("This server does not go by that name. Add it to http.names.")
            return problem(request, HTTPStatus.FORBIDDEN, "foreign_host", message)
        origin = request.headers.get(hdrs.ORIGIN)
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            message = Text("Another site sent this request.")
            return problem(request, HTTPStatus.FORBIDDEN, "foreign_origin", message)
        request[ASKER] = str(request.remote)
        if self._needs_token(request):
            if not (holder := self.pairings.holder_of(self._token(request))):
                message = Text("Pair this browser, or send a token. `umi pair` gives both.")
                return problem(request, HTTPStatus.UNAUTHORIZED, "not_paired", message)
            name = "browser" if holder.is_browser else holder.name
            request[HOLDER], request[ASKER] = holder, f"{name} ({holder.id}) at {request.remote}"
            self._answering[id(request)] = request
            when_sent(lambda: self._answering.pop(id(request), None))
        try:
            return await handler(request)
        except CodeRefusedError as refusal:
            return problem(request, refusal.status, refusal.code, refusal.message)

    async def enforcing(self, application: web.Application) -> AsyncIterator[None]:
        """For as long as the application runs, ends what is being sent to revoked holders."""
        self.pairings.drop_old_tickets(application[CLOCK].now_s())
        watching = asyncio.create_task(self._watch_for_revocations())
        yield
        watching.cancel()
        with suppress(asyncio.CancelledError):
            await watching

    async def _watch_for_revocations(self) -> None:
        while self.is_required:
            await asyncio.sleep(RECHECK_EVERY_S)
            if holders := {request[HOLDER] for request in self._answering.values()}:
                revoked = await asyncio.to_thread(_revoked_among, holders)
                await asyncio.gather(
                    *(
                        disconnect(request, REVOKED_CLOSE_CODE, "not_paired")
                        for request in self._answering.values()
                        if request[HOLDER] in revoked
                    )
                )

    def is_our_host(self, request: web.BaseRequest) -> bool:
        host, machine = host_of(request), socket.gethostname().lower()
        names = {machine, f"{machine}.local", *self._host_names(), *self._configured_names}
        return bool(host) and (
            is_loopback(host) or host == dialled_address(request) or host in names
        )

    def _needs_token(self, request: web.Request) -> bool:
        return (
            self.is_required and request.path.startswith(PREFIX) and request.path not in OPEN_PATHS
        )

    def _token(self, request: web.Request) -> str:
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        return (
            token.strip() if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        )

    async def pair(self, request: web.Request, body: PairingCode) -> web.Response:
        """Pairs this browser, with a code that the backpack has spoken or `umi pair` has shown."""
        self.use_code(request, body.code)
        kind = _kind_of_browser(request.headers.get(hdrs.USER_AGENT, ""))

        def add_browser() -> str:
            token = self.pairings.new_token(f"{BROWSER}{request.remote}", kind)
            if holder := self.pairings.holder_of(token):
                log.info("Paired a browser (%s) at %s", holder.id, request.remote)
                if body.name:
                    self.pairings.rename(holder, body.name)
            return token

        return self.admitted(await asyncio.to_thread(add_browser))

    def use_code(self, request: web.Request, code: str) -> None:
        """Not in a thread: guesses sent together must each see the count of those before.

        A spoken code counts its own guesses, so that a stranger's do not lock its listener out.
        """
        if self._redeem_spoken(code, str(request.remote)):
            return
        clock, wrong = request.app[CLOCK], self._wrong_codes_s
        if len(wrong) == WRONG_CODES_A_MINUTE and clock.now_s() - wrong[0] < 60:
            message = Text("Too many wrong codes. Wait a minute.")
            raise CodeRefusedError(HTTPStatus.TOO_MANY_REQUESTS, "too_many_attempts", message)
        if not self.pairings.redeem(code, clock.wall_s()):
            wrong.append(clock.now_s())
            message = Text("That code is wrong or has expired.")
            raise CodeRefusedError(HTTPStatus.FORBIDDEN, "wrong_code", message)

    def admitted(self, token: str) -> web.Response:
        response = web.json_response({})
        response.set_cookie(
            self._cookie, token, max_age=COOKIE_LIFE_S, httponly=True, samesite="Strict"
        )
        return response
