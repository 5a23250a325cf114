"""Moves files to and from one location at a destination.

- What the destination holds decides what is sent, so any transfer can simply be run again.
- A file counts as sent only when the destination's copy has been compared with it.
- A broken connection is tried again, a few times. A refusal is not.
- A rate limit is waited out, however long it lasts and however often it comes.
- Every failure leaves here as one line with no secret in it.
"""

import json
import math
import pkgutil
import re
import socket
import ssl
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from umi_daemon.model.base import batches
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.model.text import Text, joined
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.failures import DestinationError, PassingError, RateLimitError, RefusedError
from umi_daemon.upload.remote import FILES_PER_COMMIT, File, Remote

RETRY_WAITS_S = (1, 2, 5, 15, 30, 60)
QUICK_RETRIES = 3
LIMIT_WAITS_S = (5, 15, 60, 300, 900)  # where a rate limit names no wait. The last one repeats
LIMIT_MARGIN_S = 1  # as the wait that it names is rounded
MAX_PROBLEM_CHARACTERS = 400

ACCIDENTS: dict[type[BaseException], str] = {
    socket.gaierror: "its host name was not found",
    ConnectionRefusedError: "nothing is listening at its address",
    TimeoutError: "it does not answer",
    ConnectionError: "the connection was cut",
    EOFError: "the connection was cut",
}

T = TypeVar("T")


class _LocalError(Exception):
    """Carries a failure on this side past the handling of the destination's own errors."""


@contextmanager
def _local() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise _LocalError from error


def verify(destination: Destination) -> None:
    """Raises an error that says what is wrong, unless the destination can take an upload."""
    remote = _open(destination, "")
    try:
        return _attempt(remote, lambda remote: remote.check())
    except DestinationError as error:
        failure = _worded(error, destination)
    raise failure  # out here it has no context, whose text could hold a secret


@dataclass(frozen=True)
class Transfer:
    """Keep one for a whole job: it remembers what a hub need be asked only once."""

    destination: Destination
    location: str
    clock: Clock
    progress: Progress = unobserved
    countdown: Callable[[float], None] = lambda left_s: None  # hears each second of a rate limit

    def send(self, files: Sequence[File]) -> None:
        total, done = sum(file.size for file in files), 0
        for batch in batches(files, FILES_PER_COMMIT):
            self._retrying(partial(self._send_batch, batch, done, total), batch)
            done += sum(file.size for file in batch)

    def rename(self, names: Mapping[str, str]) -> None:
        """From old to new, in this order, passing over any that is absent. No content travels."""
        for batch in self._counted("renaming", list(names), FILES_PER_COMMIT // 2):
            self._with_present(batch, lambda remote, old: remote.rename({n: names[n] for n in old}))

    def remove(self, names: Sequence[str]) -> None:
        """Likewise. Nothing ever renames or removes a raw file that is whole."""
        for batch in self._counted("removing", names, FILES_PER_COMMIT):
            self._with_present(batch, lambda remote, present: remote.remove(present))

    def take_back(self, sent: Mapping[str, str]) -> None:
        """Removes files that may have been sent, whole or in part. `sent` has their SHA-256."""
        parts = (self._remote.part_name(name, sha256) for name, sha256 in sent.items())
        self.remove([*sent, *filter(None, parts)])

    def make_durable(self, names: Sequence[str]) -> None:
        if names:
            self._retrying(lambda remote: remote.make_durable(names))

    def fetch(self, name: str, out: Path) -> bool:
        """False if the destination has no such file. `out` appears whole or not at all."""
        out.parent.mkdir(parents=True, exist_ok=True)
        part = out.with_name(f"{out.name}.part")

        def download(remote: Remote) -> bool:
            with part.open("wb") as file:

                def write(block: bytes) -> None:
                    with _local():
                        file.write(block)
                        self.progress("downloading", file.tell(), 0)

                return remote.read(name, write)

        try:
            if found := self._retrying(download):
                part.replace(out)
            return found
        finally:
            part.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        """For small files. It needs no room on the disk, which may be full."""

        def download(remote: Remote) -> bytes | None:
            content = bytearray()
            return bytes(content) if remote.read(name, content.extend) else None

        return self._retrying(download)

    def place(self, name: str = "") -> str:
        """How a message names a file there, or the location itself."""
        return f"{self.destination.name}: {self.location}/{name}".removesuffix("/")

    def require_reachable(self) -> None:
        """Gives up within seconds, for whoever is waiting to hear that the work has begun."""
        self._retrying(lambda remote: remote.read("probe", len), retries=QUICK_RETRIES)

    def is_public(self) -> bool:
        return self._retrying(lambda remote: remote.is_public())

    def present(self, names: Sequence[str]) -> set[str]:
        return self._retrying(lambda remote: remote.present(names)) if names else set()

    def listing(self, folder: str) -> dict[str, str] | None:
        return self._retrying(lambda remote: remote.listing(folder))

    def attribute_files(self, folder: str, names: Sequence[str]) -> set[str]:
        return self._retrying(lambda remote: remote.attribute_files(folder, names))

    def lacking(self, files: Sequence[File]) -> list[File]:
        return self._retrying(lambda remote: remote.lacking(files), files) if files else []

    def sha256(self, name: str) -> str | None:
        """Of the destination's file, which is read in full. None if it has no such file."""
        return self._retrying(lambda remote: remote.sha256(name))

    def tag(self, version: str) -> None:
        self._retrying(lambda remote: remote.tag(version))

    @cached_property
    def _remote(self) -> Remote:
        return _open(self.destination, self.location)

    def _counted(self, stage: str, names: Sequence[str], size: int) -> Iterator[Sequence[str]]:
        for number, batch in enumerate(batches(names, size)):
            self.progress(stage, number * size, len(names))
            yield batch

    def _with_present(self, names: Sequence[str], act: Callable[[Remote, list[str]], None]) -> None:
        def attempt(remote: Remote) -> None:
            if present := remote.present(names):
                act(remote, [name for name in names if name in present])

        self._retrying(attempt)

    def _send_batch(self, files: Sequence[File], done: int, total: int, remote: Remote) -> None:
        def advance(size: int) -> None:
            nonlocal done
            done += size
            with _local():
                self.progress("uploading", done, total)

        lacking = remote.lacking(files)
        advance(sum(file.size for file in files) - sum(file.size for file in lacking))
        if found := [file.name for file in files if file not in lacking]:
            remote.make_durable(found)  # an interrupted upload may have left them
        if lacking:
            remote.put(lacking, advance)
            if damaged := remote.lacking(lacking):
                raise PassingError(f"its copy of {damaged[0].name} differs from ours")

    def _retrying(
        self, action: Callable[[Remote], T], files: Sequence[File] = (), retries: int | None = None
    ) -> T:
        """`files` are those that the action reads. To lose one is no fault of the destination."""
        retry_waits_s, limit_waits_s = iter(RETRY_WAITS_S[:retries]), iter(LIMIT_WAITS_S)
        while True:
            try:
                return _attempt(self._remote, action)
            except DestinationError as error:
                failure = error
            for file in files:
                file.open().close()
            if isinstance(failure, RateLimitError):
                self._wait_out(failure.wait_s or next(limit_waits_s, LIMIT_WAITS_S[-1]))
            elif isinstance(failure, RefusedError) or (wait_s := next(retry_waits_s, None)) is None:
                raise _worded(failure, self.destination)
            else:
                self.progress("reconnecting", 0, 0)
                self.clock.sleep(wait_s)

    def _wait_out(self, wait_s: float) -> None:
        for left_s in range(math.ceil(wait_s) + LIMIT_MARGIN_S, 0, -1):
            self.countdown(left_s)
            self.clock.sleep(1)
        self.progress("connecting", 0, 0)


def _attempt(remote: Remote, action: Callable[[Remote], T]) -> T:
    try:
        return action(remote)
    except _LocalError as carrier:
        raise carrier.__cause__ or carrier from None
    except Exception as error:  # each client library has errors of its own
        raise _meaning(error, remote) from None
    finally:
        remote.disconnect()


def _open(destination: Destination, location: str) -> Remote:
    try:
        kind = pkgutil.resolve_name(f"umi_daemon.upload.kinds.{destination.remote}")
        remote: Remote = kind(destination, location)
        return remote
    except ImportError as error:
        message = Text(
            "{name} needs {package}: pip install '.[upload]' in a clone",
            name=destination.name,
            package=error.name,
        )
        raise ConflictError("upload_extra_missing", message) from None
    except ValueError as error:
        raise _worded(RefusedError(str(error)), destination) from None


def _meaning(error: BaseException, remote: Remote) -> DestinationError:
    """The latest answer counts. Those that led up to it were dealt with."""
    causes = list(_causes(error))
    for cause in causes:
        if isinstance(cause, DestinationError):
            return cause
        if isinstance(cause, ssl.SSLCertVerificationError):
            return RefusedError(f"its certificate is not trusted ({cause.verify_message})")
        if meaning := remote.meaning(cause):
            return meaning
    known = (text for kind, text in ACCIDENTS.items() for c in causes if isinstance(c, kind))
    return PassingError(next(known, str(error) or type(error).__name__))


def _worded(error: DestinationError, destination: Destination) -> ConflictError:
    """A server's reason stays a plain string, so that no translation can bring a secret back."""
    if isinstance(error, RefusedError) and isinstance(ours := error.args[0], Text):
        return ConflictError("destination_refused", joined([destination.name, ours], ": "))
    reason = _without_secrets(destination, str(error))
    if isinstance(error, RefusedError):
        message = Text.in_context("the destination refuses", "{reason}", reason=reason)
        return ConflictError("destination_refused", message)
    message = Text.in_context("the destination is out of reach", "{reason}", reason=reason)
    return ConflictError("destination_unreachable", message)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _without_secrets(destination: Destination, problem: str) -> str:
    """Servers echo what they were sent, and the query of a signed address is a secret too."""
    for secret in filter(None, destination.secrets.values()):
        for form in (secret, quote(secret, safe=""), quote(secret), json.dumps(secret)[1:-1]):
            problem = problem.replace(form, "***")
    problem = " ".join(re.sub(r"\?\S+", "", problem).split())
    return f"{destination.name}: {problem[:MAX_PROBLEM_CHARACTERS]}"
