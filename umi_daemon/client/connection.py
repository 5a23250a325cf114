"""Blocking calls to a daemon's API, for the client and the command line."""

import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.client import HTTPException, HTTPResponse
from typing import IO, Any, TypeVar
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, Request, build_opener

from umi_daemon.model.errors import InvalidInputError, UmiError

TIMEOUT_S = 60
JOB_POLL_S = 0.1
PAGE_ITEMS = 500
BUSY_PAUSES_S = (0.25, 0.5, 1, 2, 4)

Json = dict[str, Any]
T = TypeVar("T")


class Connection:
    """A refusal raises `UmiError` with the API's code. No answer at all has code `unreachable`."""

    def __init__(self, url: str, token: str | None = None) -> None:
        self.url = url.strip().rstrip("/")
        if not self.url.lower().startswith(("http://", "https://")):
            raise InvalidInputError("invalid_url", f"{url}: the address must begin with http://")
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token.strip()}"
        self._opener = build_opener(ProxyHandler({}))  # a backpack is never behind the web proxy

    def call(self, method: str, path: str, body: object = None) -> Json:
        return _patiently(lambda: self.call_once(method, path, body))

    def call_once(self, method: str, path: str, body: object = None) -> Json:
        """For a body that would be untrue if it were sent again later."""
        with self._open(method, path, body) as response:
            answer: Json = json.load(response)
        return answer

    def get(self, path: str) -> Json:
        return self.call("GET", path)

    def post(self, path: str, **fields: object) -> Json:
        return self.call("POST", path, fields)

    def items(self, path: str) -> Iterator[Json]:
        """All of a list, page by page."""
        offset = 0
        while items := self.get(f"{path}?limit={PAGE_ITEMS}&offset={offset}")["items"]:
            yield from items
            offset += len(items)

    def download(self, path: str, into: IO[bytes]) -> None:
        def fetch() -> None:
            with self._open("GET", path) as response:
                shutil.copyfileobj(response, into)
                if response.length:
                    raise ConnectionResetError("the download was cut short")

        _patiently(fetch)

    def wait_for_job(self, job_id: str, watch: Callable[[Json], None] = lambda job: None) -> Json:
        """Returns the job once it is done. One that fails or is cancelled raises."""
        while (job := self.get(f"/jobs/{job_id}"))["state"] in ("queued", "running"):
            watch(job)
            time.sleep(JOB_POLL_S)
        if job["state"] != "done":
            error = job.get("error") or {"code": "cancelled", "message": "The job was cancelled."}
            raise UmiError(error["code"], error["message"])
        return job

    @contextmanager
    def _open(self, method: str, path: str, body: object = None) -> Iterator[HTTPResponse]:
        content = None if body is None else json.dumps(body, default=_plain).encode()
        request = Request(f"{self.url}/api/v1{path}", content, self._headers, method=method)
        try:
            with self._opener.open(request, timeout=TIMEOUT_S) as response:
                yield response
        except HTTPError as error:
            with error, suppress(ValueError, TypeError):  # unless it is a `{"code", "message"}`
                raise UmiError(**json.load(error)) from None
            raise UmiError("unreachable", f"{self.url} is not a umi daemon: {error}") from None
        except json.JSONDecodeError:
            raise UmiError("unreachable", f"{self.url} is not a umi daemon: no JSON") from None
        except (URLError, ConnectionError, TimeoutError, HTTPException) as error:
            reason = error.reason if isinstance(error, URLError) else error
            raise UmiError("unreachable", f"no answer from {self.url}: {reason}") from None


def _patiently(ask: Callable[[], T]) -> T:
    """A daemon that is too busy has done nothing, so it is safe to ask again."""
    for pause_s in BUSY_PAUSES_S:
        try:
            return ask()
        except UmiError as error:
            if error.code != "too_many_requests":
                raise
        time.sleep(pause_s)
    return ask()


def _plain(value: Any) -> object:
    """Scripts pass NumPy's and PyTorch's numbers as readily as Python's."""
    if not hasattr(value, "tolist"):
        raise InvalidInputError(
            "invalid_request", f"a {type(value).__name__} cannot be sent as JSON"
        )
    return value.tolist()
