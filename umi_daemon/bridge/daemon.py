"""Blocking calls to the daemon's API, with the standard library alone.

No proxy is used, as a backpack is never behind one. No redirect is followed, as the token would go
along.
"""

from __future__ import annotations

import json
import re
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from typing import Any, Dict

from umi_daemon.bridge.messages import BridgeError

ADDRESS = re.compile(
    r"http(?P<secure>s?)://(?P<host>(?:(?:[\w-]{1,63}\.)*[\w-]{1,63}\.?|\[[\w:.%]+\])"
    r"(?::(?P<port>\d{1,5}))?)(?P<path>(?:/[\w.~-]+)*)",
    re.ASCII | re.IGNORECASE,
)
TIMEOUT_S = 60
MAX_ANSWER_BYTES = 16 << 20
UNREACHABLE = "unreachable"
NOT_PAIRED = "not_paired"
NO_SUCH_ROUTE = ("not_found", "method_not_allowed")
CHECK_DAEMON = "Check that the daemon runs, and that --url is its address."
PAIRING = (
    "The daemon needs a valid token. Run `umi pair --token bridge` on its machine, and give the "
    "token in UMI_TOKEN or with --token."
)

Json = Dict[str, Any]


class DaemonError(BridgeError):
    """`code` is a gate's id, the API's code, or `unreachable`."""

    def __init__(self, code: str, message: str, status: int = 0) -> None:
        super().__init__(message)
        self.code = code
        self.status = status  # 0 unless a daemon has answered


class Daemon:
    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.partition("#")[0].strip().rstrip("/")  # as copied from the console
        address = ADDRESS.fullmatch(self.url)
        if not address or int(address["port"] or 0) > 65535:
            # It is not repeated, as it may hold a password.
            raise BridgeError("Give the daemon's address as http://HOST:PORT.")
        self._address = address
        token = (token or "").strip()
        if not (token.isascii() and token.isprintable()):
            raise BridgeError(PAIRING)
        self._headers = {"Authorization": f"Bearer {token}"} if token else {}

    def connection(self, timeout_s: float = TIMEOUT_S) -> HTTPConnection:
        """It dials when it is first used, and again after it was closed."""
        kind = HTTPSConnection if self._address["secure"] else HTTPConnection
        return kind(self._address["host"], timeout=timeout_s)

    def call(self, method: str, path: str, body: object = None) -> Json:
        """On a connection of its own, so any thread may call."""
        content = None if body is None else json.dumps(body).encode()
        with closing(self.connection()) as connection:
            return self.send(connection, method, path, content)

    def send(
        self,
        connection: HTTPConnection,
        method: str,
        path: str,
        content: bytes | None,
        content_type: str = "application/json",
    ) -> Json:
        headers = {"Content-Type": content_type, **self._headers}
        try:
            connection.request(method, f"{self._address['path']}/api/v1{path}", content, headers)
            response = connection.getresponse()
            text = response.read(MAX_ANSWER_BYTES)
        except (OSError, HTTPException) as error:
            connection.close()
            problem = f"No answer from {self.url}: {_reason(error)}."
            raise DaemonError(UNREACHABLE, f"{problem} {CHECK_DAEMON}") from None
        if response.status >= 300 or not response.isclosed():
            connection.close()  # either side may have left something unread
        with suppress(ValueError, TypeError, KeyError):
            answer = dict(json.loads(text))
            if response.status < 300:
                return answer
            code = answer["code"]
            raise DaemonError(code, self._advice(code) or answer["message"], response.status)
        sign = f"it answers {response.status} {response.reason}"
        raise DaemonError(UNREACHABLE, f"{self.url} is not a umi daemon: {sign}. {CHECK_DAEMON}")

    def _advice(self, code: str) -> str | None:
        """Where the daemon's own message would not tell a bridge's user what to do."""
        if code == NOT_PAIRED:
            return PAIRING
        if code not in NO_SUCH_ROUTE:
            return None
        if path := self._address["path"]:
            return f"No daemon answers under the path {path}. Leave it out of --url."
        return f"The daemon at {self.url} takes no bridge. Check --url, or update it."


def _reason(error: Exception) -> str:
    if isinstance(error, (BrokenPipeError, ConnectionResetError, HTTPException)):
        return "the connection was cut"
    if getattr(error, "reason", "") == "WRONG_VERSION_NUMBER":
        return "it speaks http, not https"
    return str(getattr(error, "strerror", "") or error)
