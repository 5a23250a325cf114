"""Camera jobs on a Dask cluster.

- A worker reads the recording itself, and sends the video back, so it writes nowhere.
- Each video goes into this machine's cache as it arrives, so a rerun asks only for the rest.
- A worker whose codecs differ from ours is refused: its frames would differ too.
- Dask waits for ever for a worker. We do not.
"""

import asyncio
import io
import logging
import platform
import socket
import warnings
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from threading import Event
from typing import Any

from umi_daemon.export.cache import Cache, store_video
from umi_daemon.export.plan.options import AUTO_ENCODER
from umi_daemon.export.prepare.preparer import Preparer, open_recording
from umi_daemon.export.s3 import missing_extra
from umi_daemon.export.video.camera_job import EXPORTER_VERSION, CameraJob, Transcoded
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import ConflictError, InvalidInputError, UmiError

TIMEOUT_S = 20.0  # for the scheduler to answer, and for a worker to join
CHECK_EVERY_S = 0.5
# Machines differ in their hardware encoders, and which one gets a job is chance.
COMMON_ENCODER = "libx264"
PACKAGES = ("umi-daemon", "av", "opencv-python-headless", "numpy")

Versions = dict[str, str]


@contextmanager
def cluster_preparer(address: str, cache: Cache, encoder: str, clock: Clock) -> Iterator[Preparer]:
    encoder = COMMON_ENCODER if encoder == AUTO_ENCODER else encoder
    with _connect(address) as client, ThreadPoolExecutor(1) as thread:
        preparer, closed = _ClusterPreparer(cache, encoder, client, address, clock), Event()
        preparer.check_machines()
        thread.submit(preparer.watch_workers, closed)
        try:
            yield preparer
        finally:
            closed.set()


def _connect(address: str) -> Any:
    try:
        from distributed import Client
        from distributed.versions import VersionMismatchWarning
    except ImportError:
        raise missing_extra("--scheduler") from None
    # What goes wrong is said in one line of ours.
    warnings.simplefilter("ignore", VersionMismatchWarning)
    for library in ("distributed", "tornado"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    try:
        asyncio.run(asyncio.wait_for(_try_connecting(address), TIMEOUT_S))
        return Client(address, timeout=TIMEOUT_S, set_as_default=False)
    except OSError:
        raise _no_scheduler(address) from None
    except ValueError as error:
        message = f"--scheduler {address}: {error}; give an address such as tcp://HOST:8786"
        raise InvalidInputError("invalid_option", message) from None


async def _try_connecting(address: str) -> None:
    """A `Client` would wait for ever on a port that accepts, and then says nothing."""
    from distributed.comm import connect, get_address_host_port
    from distributed.security import Security

    get_address_host_port(address)
    security = Security().get_connection_args("client")
    (await connect(address, TIMEOUT_S, **security)).abort()


class _ClusterPreparer(Preparer):
    def __init__(self, cache: Cache, encoder: str, client: Any, address: str, clock: Clock) -> None:
        super().__init__(cache, client.get_executor(pure=False), encoder)
        self._client = client
        self._address = address
        self._clock = clock
        self._versions = _versions()
        self._unanswered: set[Future[Transcoded]] = set()

    def check_machines(self) -> None:
        """Fails at once, where a job would fail only after the pre-check, or obscurely."""
        self._await_worker(Event())
        answers = self._client.run(_versions, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, ImportError):
                raise _mismatch(worker, "lacks this version of umi-daemon")
            if not isinstance(answer, Exception):  # one that has just died costs nothing
                _require_same(worker, answer, self._versions)
        try:
            self._client.run_on_scheduler(_versions)  # it unpickles each job on its way
        except ImportError:
            raise _mismatch(self._address, "lacks this version of umi-daemon") from None

    def watch_workers(self, closed: Event) -> None:
        """Fails the jobs that have nobody left to do them."""
        while not self._clock.wait(closed, CHECK_EVERY_S):
            try:
                if self._unanswered:
                    self._await_worker(closed)
            except Exception as error:  # even a bug here must not leave them waiting
                for stored in filter(self._claim, list(self._unanswered)):
                    stored.set_exception(error)

    def submit(self, job: CameraJob, recording: Path, video: Path) -> Future[Transcoded]:
        if self._client.status != "running":
            raise _no_scheduler(self._address)
        stored: Future[Transcoded] = Future()
        self._unanswered.add(stored)
        sent = self._executor.submit(_transcode, job, recording.absolute(), self._versions)
        sent.add_done_callback(partial(self._store, video, stored))
        return stored

    def _store(
        self, video: Path, stored: Future[Transcoded], sent: Future[tuple[Transcoded, bytes]]
    ) -> None:
        """Runs on the client's own thread, so no more videos arrive than the disk takes."""
        if not self._claim(stored):
            return
        try:
            made, content = self._answer(sent)
            stored.set_result(store_video(video, lambda out: (out.write(content), made)[1]))
        except Exception as error:
            stored.set_exception(error)

    def _claim(self, stored: Future[Transcoded]) -> bool:
        """Whether the caller is to answer it: it is the first to ask, and it was not cancelled."""
        try:
            self._unanswered.remove(stored)
        except KeyError:
            return False
        return stored.set_running_or_notify_cancel()

    def _answer(self, sent: Future[tuple[Transcoded, bytes]]) -> tuple[Transcoded, bytes]:
        if sent.cancelled():
            raise _no_scheduler(self._address)
        error = sent.exception()
        if error and not isinstance(error, UmiError):
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise ConflictError("worker_failed", f"a job failed on {self._address}: {problem}")
        return sent.result()

    def _await_worker(self, closed: Event) -> None:
        deadline_s = self._clock.now_s() + TIMEOUT_S
        while not self._has_worker() and not self._clock.wait(closed, CHECK_EVERY_S):
            if self._clock.now_s() > deadline_s:
                problem = f"has had no worker for {TIMEOUT_S:g} s; start one with `dask worker`"
                raise ConflictError("no_worker", f"the scheduler at {self._address} {problem}")

    def _has_worker(self) -> bool:
        if (scheduler := self._client.scheduler) is not None:
            with suppress(OSError, RuntimeError):
                return bool(self._client.sync(scheduler.ncores, callback_timeout=TIMEOUT_S))
        raise _no_scheduler(self._address)


def _no_scheduler(address: str) -> ConflictError:
    return ConflictError("no_scheduler", f"no Dask scheduler answers at {address}")


def _mismatch(machine: str, problem: str) -> ConflictError:
    return ConflictError("version_mismatch", f"{machine} {problem}; install the same on all")


def _require_same(worker: str, theirs: Versions, ours: Versions) -> None:
    for name, wanted in ours.items():
        if (found := theirs.get(name)) != wanted:
            raise _mismatch(worker, f"has {name} {found}, but this export has {wanted}")


# All that follows runs on the workers too.


def _versions() -> Versions:
    """All that shapes a video, or the messages that ask for one."""
    python = ".".join(platform.python_version_tuple()[:2])
    packages = {name: version(name) for name in PACKAGES}
    return {**packages, "exporter": str(EXPORTER_VERSION), "Python": python}


def _transcode(job: CameraJob, recording: Path, versions: Versions) -> tuple[Transcoded, bytes]:
    from umi_daemon.export.video.transcode import transcode  # the client needs no codec

    worker = f"a worker on {socket.gethostname()}"
    _require_same(worker, _versions(), versions)  # it may have joined since the check
    out = io.BytesIO()
    try:
        with open_recording(job, recording) as file:
            return transcode(job, file, out), out.getvalue()
    except OSError as error:
        problem = f"{error.strerror}; workers need it under the same name"
        message = f"{worker} cannot read {recording}: {problem}"
        raise ConflictError("not_shared", message) from None
