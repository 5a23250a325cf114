"""Moves files to and from one location at a destination.

- What the destination holds decides what is sent, so any transfer can simply be run again.
- A file counts as sent only when the destination's copy has been compared with it.
- A broken connection is tried again. A refusal is not.
- Every failure leaves here as one line with no secret in it.
"""

import re
import socket
import ssl
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar
from urllib.parse import quote

from umi_daemon.model.errors import ConflictError, UmiError
from umi_daemon.model.progress import Progress, unobserved
from umi_daemon.upload.destinations import Destination
from umi_daemon.upload.remote import File, RefusedError, Remote, remote_sha256

RETRY_WAITS_S = (1, 2, 5, 15, 30, 60)
MAX_PROBLEM_CHARACTERS = 400

ACCIDENTS: dict[type[BaseException], str] = {
    socket.gaierror: "its host name was not found",
    ConnectionRefusedError: "nothing is listening at its address",
    TimeoutError: "it does not answer",
    ConnectionError: "the connection was cut",
    EOFError: "the connection was cut",
}

T = TypeVar("T")


class UnreachableError(ConflictError):
    """A failure that may pass by itself."""


class _MismatchError(Exception):
    """The destination's copy differs from what was sent."""


class _ObserverError(Exception):
    """Carries what `progress` raised past the handling of the destination's own errors."""


def verify(destination: Destination) -> None:
    """Raises an error that says what is wrong, unless the destination can take an upload."""
    _attempt(destination, "", lambda remote: remote.check())


@dataclass(frozen=True)
class Transfer:
    destination: Destination
    location: str
    progress: Progress = unobserved
    retry_waits_s: Sequence[float] = RETRY_WAITS_S

    def send(self, *groups: Sequence[File]) -> None:
        """No file of a group is sent until every file of the groups before it is verified."""
        total = sum(file.size for group in groups for file in group)
        done = 0
        for group in filter(None, groups):
            self._persist(partial(self._send_group, group, done, total))
            done += sum(file.size for file in group)

    def fetch(self, name: str, out: Path) -> bool:
        """False if the destination has no such file. `out` appears whole or not at all."""
        out.parent.mkdir(parents=True, exist_ok=True)
        draft = out.with_name(f"{out.name}.part")

        def download(remote: Remote) -> bool:
            with draft.open("wb") as file:

                def write(block: bytes) -> None:
                    file.write(block)
                    self._report("downloading", file.tell(), 0)

                return remote.read(name, write)

        try:
            if found := self._persist(download):
                draft.replace(out)
            return found
        finally:
            draft.unlink(missing_ok=True)

    def read(self, name: str) -> bytes | None:
        """For small files. It needs no room on the disk, which may be full."""

        def download(remote: Remote) -> bytes | None:
            content = bytearray()
            return bytes(content) if remote.read(name, content.extend) else None

        return self._persist(download)

    def place(self, name: str) -> str:
        """How a message names a file there."""
        return f"{self.destination.name}: {self.location}/{name}"

    def lacking(self, files: Sequence[File]) -> list[File]:
        return self._persist(lambda remote: remote.lacking(files)) if files else []

    def sha256(self, name: str) -> str | None:
        """Of the destination's file, which is read in full. None if it has no such file."""
        return self._persist(lambda remote: remote_sha256(remote, name))

    def tag(self, version: str) -> None:
        self._persist(lambda remote: remote.tag(version))

    def _send_group(self, files: Sequence[File], done: int, total: int, remote: Remote) -> None:
        def advance(size: int) -> None:
            nonlocal done
            done += size
            self._report("uploading", done, total)

        lacking = remote.lacking(files)
        advance(sum(file.size for file in files) - sum(file.size for file in lacking))
        if lacking:
            remote.put(lacking, advance)
            if damaged := remote.lacking(lacking):
                raise _MismatchError(f"its copy of {damaged[0].name} differs from ours")

    def _report(self, stage: str, done: float, total: float) -> None:
        try:
            self.progress(stage, done, total)
        except Exception as error:
            raise _ObserverError from error

    def _persist(self, action: Callable[[Remote], T]) -> T:
        for wait_s in self.retry_waits_s:
            try:
                return _attempt(self.destination, self.location, action)
            except UnreachableError:
                self.progress("reconnecting", 0, 0)
                time.sleep(wait_s)
        return _attempt(self.destination, self.location, action)


def _attempt(destination: Destination, location: str, action: Callable[[Remote], T]) -> T:
    with closing(_open(destination, location)) as remote:
        try:
            return action(remote)
        except _ObserverError as carrier:
            raise carrier.__cause__ or carrier from None
        except Exception as error:  # each client library has a zoo of its own
            failure = _explain(error, remote, destination)
    raise failure  # out here it has no context, whose text could hold a secret


def _open(destination: Destination, location: str) -> Remote:
    try:
        match destination.kind:
            case "huggingface":
                from umi_daemon.upload.kinds.huggingface import HuggingFace

                return HuggingFace(destination, location)
            case "modelscope":
                from umi_daemon.upload.kinds.modelscope import ModelScope

                return ModelScope(destination, location)
            case "s3":
                from umi_daemon.upload.kinds.s3 import S3

                return S3(destination, location)
            case "ftp" | "ftps":
                from umi_daemon.upload.kinds.ftp import Ftp

                return Ftp(destination, location)
            case "folder":
                from umi_daemon.upload.kinds.folder import Folder

                return Folder(destination, location)
    except ImportError as error:
        message = f"{destination.name} needs {error.name}: pip install '.[upload]' in a clone"
        raise ConflictError("upload_extra_missing", message) from None
    except ValueError as error:
        raise ConflictError("destination_refused", _line(destination, str(error))) from None


def _explain(error: BaseException, remote: Remote, destination: Destination) -> UmiError:
    causes = list(_causes(error))
    for cause in causes:
        if refusal := _refusal(cause, remote):
            return ConflictError("destination_refused", _line(destination, refusal))
    known = (text for kind, text in ACCIDENTS.items() for c in causes if isinstance(c, kind))
    problem = next(known, str(error) or type(error).__name__)
    return UnreachableError("destination_unreachable", _line(destination, problem))


def _refusal(error: BaseException, remote: Remote) -> str | None:
    if isinstance(error, RefusedError):
        return str(error)
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its certificate is not trusted ({error.verify_message})"
    return remote.refusal(error)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__cause__ or error.__context__


def _line(destination: Destination, problem: str) -> str:
    """Servers echo what they were sent, and the query of a signed address is a secret too."""
    for secret in filter(None, destination.secrets.values()):
        problem = problem.replace(secret, "***").replace(quote(secret, safe=""), "***")
    problem = " ".join(re.sub(r"\?\S+", "", problem).split())
    return f"{destination.name}: {problem[:MAX_PROBLEM_CHARACTERS]}"
