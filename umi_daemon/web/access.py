"""Who may talk to a server of ours.

Foreign `Host` and `Origin` headers are always refused, which keeps other web sites out even on
loopback. With pairing on, everything under the API needs a token: a browser's is in a cookie.
The console's own files stay open, since they hold the pairing screen and no data.
"""

import asyncio
import socket
import time
from collections import deque
from http import HTTPStatus
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from pydantic import StringConstraints

from umi_daemon.model.base import Model
from umi_daemon.model.config import HttpConfig, is_loopback
from umi_daemon.web.api import PREFIX, Routes, problem
from umi_daemon.web.pairing import Pairings

WRONG_CODES_A_MINUTE = 5
COOKIE_LIFE_S = 400 * 24 * 3600  # the longest that browsers keep one
PAIR_PATH = f"{PREFIX}/pair"


class PairingCode(Model):
    code: Annotated[str, StringConstraints(max_length=64)]


class Access:
    def __init__(self, config: HttpConfig, data_dir: Path) -> None:
        machine = socket.gethostname().lower()
        self._names = {config.host, machine, f"{machine}.local", *config.names}
        self._pairing = config.pairing
        self._pairings = Pairings(data_dir)
        self._cookie = f"umi_{config.port}"  # browsers share cookies between ports
        self._wrong_codes_s: deque[float] = deque(maxlen=WRONG_CODES_A_MINUTE)
        self.routes = Routes()
        self.routes.post("/pair")(self.pair)

    @web.middleware
    async def guard(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not self._is_our_host(request):
            message = "This server does not go by that name. Add it to http.names."
            return problem(HTTPStatus.FORBIDDEN, "foreign_host", message)
        origin = request.headers.get(hdrs.ORIGIN)
        if origin is not None and origin.partition("://")[2].lower() != request.host.lower():
            return problem(
                HTTPStatus.FORBIDDEN, "foreign_origin", "Another site sent this request."
            )
        if self._needs_token(request) and not self._pairings.knows(self._token(request)):
            message = "Pair this browser, or send a token. `umi pair` gives both."
            return problem(HTTPStatus.UNAUTHORIZED, "not_paired", message)
        return await handler(request)

    def _is_our_host(self, request: web.Request) -> bool:
        try:
            host = urlsplit(f"//{request.host}").hostname or ""
        except ValueError:
            return False
        dialled = request.get_extra_info("sockname", ("",))[0]
        return is_loopback(host) or host == dialled or host in self._names

    def _needs_token(self, request: web.Request) -> bool:
        return self._pairing and request.path.startswith(PREFIX) and request.path != PAIR_PATH

    def _token(self, request: web.Request) -> str:
        scheme, _, token = request.headers.get(hdrs.AUTHORIZATION, "").partition(" ")
        return (
            token.strip() if scheme.lower() == "bearer" else request.cookies.get(self._cookie, "")
        )

    async def pair(self, request: web.Request, body: PairingCode) -> web.Response:
        """Pairs this browser, with a code from `umi pair`."""
        now_s = time.monotonic()
        wrong = self._wrong_codes_s
        if len(wrong) == WRONG_CODES_A_MINUTE and now_s - wrong[0] < 60:
            message = "Too many wrong codes. Wait a minute."
            return problem(HTTPStatus.TOO_MANY_REQUESTS, "too_many_attempts", message)
        # Not in a thread: guesses sent together must each see the count of those before.
        if not self._pairings.redeem(body.code, time.time()):
            wrong.append(now_s)
            return problem(HTTPStatus.FORBIDDEN, "wrong_code", "That code is wrong or has expired.")
        token = await asyncio.to_thread(self._pairings.new_token, f"browser at {request.remote}")
        response = web.json_response({})
        response.set_cookie(
            self._cookie, token, max_age=COOKIE_LIFE_S, httponly=True, samesite="Strict"
        )
        return response
