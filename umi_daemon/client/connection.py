"""Blocking calls to a daemon's API, for the client and the command line.

Each call has a connection of its own, so threads and forked processes share nothing, and no
command is lost on a connection that the daemon has just closed. No proxy is used, as a backpack is
never behind one. No redirect is followed, as the token would go along.

With urllib3 a script starts in half the time that httpx2 takes (62 ms against 125), and its log
does not get a line for every batch of vectors.
"""

import json
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date
from typing import IO, Any, TypeVar
from urllib.parse import urlencode

from urllib3 import BaseHTTPResponse, PoolManager
from urllib3.exceptions import HTTPError, ProtocolError

from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import UmiError

TIMEOUT_S = 60
JOB_POLL_S = 0.1
RESTART_S, RESTART_POLL_S = 30, 0.5
PAGE_ITEMS = 500
BUSY_PAUSES_S = (0.25, 0.5, 1, 2, 4)

Json = dict[str, Any]
T = TypeVar("T")


class ClientError(UmiError):
    """`code` is stable: a gate's id, the API's code, or `unreachable`. `message` is for people."""


class Connection:
    prefix = "/api/v1"
    program = "daemon"

    def __init__(self, url: str, token: str | None = None, clock: Clock | None = None) -> None:
        self.url = url.strip().rstrip("/")
        self.clock = clock or Clock()
        if not self.url.lower().startswith(("http://", "https://")):
            raise ClientError("invalid_url", f"{url}: the address must begin with http://")
        self._headers = {"Content-Type": "application/json", "Connection": "close"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"

    def call(self, method: str, path: str, body: object = None) -> Json:
        return self._while_busy(lambda: self.call_once(method, path, body))

    def call_once(self, method: str, path: str, body: object = None) -> Json:
        """For a body that would be untrue if it were sent again later."""
        content = None if body is None else json.dumps(body, default=_as_builtin).encode()
        return self.send(method, path, content)

    def send(self, method: str, path: str, content: bytes | Iterable[bytes] | None) -> Json:
        """Once, and as it is."""
        with self._open(method, path, content) as response, suppress(ValueError, TypeError):
            return dict(response.json())
        raise self._wrong_program("no JSON")

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def post(self, path: str, **fields: object) -> Json:
        return self.call("POST", path, fields)

    def items(self, path: str, /, **query: object) -> Iterator[Json]:
        """All of a list, page by page."""
        offset = 0
        while items := self.get(with_query(path, **query, limit=PAGE_ITEMS, offset=offset))[
            "items"
        ]:
            yield from items
            offset += len(items)

    def download(self, path: str, into: IO[bytes]) -> None:
        def fetch() -> None:
            with self._open("GET", path) as response:
                shutil.copyfileobj(response, into)

        self._while_busy(fetch)

    def wait_for_job(self, job_id: str, watch: Callable[[Json], None] = lambda job: None) -> Json:
        """Returns the job once it is done. One that fails or is cancelled raises."""
        while (job := self._job(job_id))["state"] in ("queued", "running"):
            watch(job)
            self.clock.sleep(JOB_POLL_S)
        if job["state"] != "done":
            error = job.get("error") or {"code": "cancelled", "message": "The job was cancelled."}
            raise ClientError(error["code"], error["message"])
        return job

    def _job(self, job_id: str) -> Json:
        """A job outlives a restart of the daemon, and so does the wait for it."""
        deadline_s = self.clock.now_s() + RESTART_S
        while True:
            try:
                return self.get(f"/jobs/{job_id}")
            except ClientError as error:
                if error.code != "unreachable" or self.clock.now_s() > deadline_s:
                    raise
            self.clock.sleep(RESTART_POLL_S)

    @contextmanager
    def _open(
        self, method: str, path: str, content: bytes | Iterable[bytes] | None = None
    ) -> Iterator[BaseHTTPResponse]:
        pool = PoolManager(headers=self._headers, timeout=TIMEOUT_S, retries=False)
        url = self.url + self.prefix + path
        try:
            with pool.request(method, url, content, redirect=False, preload_content=False) as got:
                if got.status >= 300:
                    with suppress(
                        ValueError, TypeError, KeyError
                    ):  # unless it is one of our errors
                        refusal = got.json()
                        raise ClientError(refusal["code"], refusal["message"])
                    raise self._wrong_program(f"it answers {got.status} {got.reason}")
                yield got
        except HTTPError as error:
            cut = isinstance(error, ProtocolError)
            reason = "the connection was cut short" if cut else error.__cause__ or error
            raise ClientError("unreachable", f"no answer from {self.url}: {reason}") from None

    def _wrong_program(self, sign: str) -> ClientError:
        return ClientError("unreachable", f"{self.url} is not a umi {self.program}: {sign}")

    def _while_busy(self, ask: Callable[[], T]) -> T:
        """A daemon that is too busy has done nothing, so only then is it safe to ask again."""
        for pause_s in BUSY_PAUSES_S:
            try:
                return ask()
            except ClientError as error:
                if error.code != "too_many_requests":
                    raise
            self.clock.sleep(pause_s)
        return ask()


def with_query(path: str, /, **query: object) -> str:
    """A list repeats its parameter, and None leaves it out."""
    given = {name: value for name, value in query.items() if value is not None}
    return f"{path}?{urlencode(given, doseq=True)}"


def _as_builtin(value: Any) -> object:
    """Scripts pass NumPy's and PyTorch's numbers as readily as Python's."""
    if isinstance(value, date):
        return value.isoformat()
    if not hasattr(value, "tolist"):
        raise ClientError("invalid_request", f"a {type(value).__name__} cannot be sent as JSON")
    return value.tolist()
