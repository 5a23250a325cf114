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
import time
import warnings
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from umi_daemon.export.plan.options import AUTO_ENCODER, ExportOptions
from umi_daemon.export.plan.sources import Piece
from umi_daemon.export.prepare import cache
from umi_daemon.export.prepare.preparer import Outcome, Preparer, open_recording
from umi_daemon.export.prepare.s3 import missing_extra
from umi_daemon.export.video.camera_job import EXPORTER_VERSION, CameraJob, Transcoded
from umi_daemon.model.errors import ConflictError, InvalidInputError, UmiError
from umi_daemon.model.progress import Progress, unobserved

PATIENCE_S = 20.0  # for the scheduler to answer, and for a worker to join
ROLL_CALL_EVERY_S = 0.5
# Machines differ in their hardware encoders, and which one gets a job is chance.
COMMON_ENCODER = "libx264"
PACKAGES = ("umi-daemon", "av", "opencv-python-headless", "numpy")

Versions = dict[str, str]


@contextmanager
def cluster_preparer(address: str, folder: Path, encoder: str) -> Iterator[Preparer]:
    with _connect(address) as client:
        encoder = COMMON_ENCODER if encoder == AUTO_ENCODER else encoder
        preparer = _ClusterPreparer(folder, encoder, client, address)
        preparer.check_machines()
        yield preparer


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
        asyncio.run(asyncio.wait_for(_greet(address), PATIENCE_S))
        return Client(address, timeout=PATIENCE_S, set_as_default=False)
    except OSError:
        raise _no_scheduler(address) from None
    except ValueError as error:
        message = f"--scheduler {address}: {error}; give an address such as tcp://HOST:8786"
        raise InvalidInputError("invalid_option", message) from None


async def _greet(address: str) -> None:
    """A `Client` would wait for ever on a port that accepts, and then says nothing."""
    from distributed.comm import connect, get_address_host_port
    from distributed.security import Security

    get_address_host_port(address)
    security = Security().get_connection_args("client")
    (await connect(address, PATIENCE_S, **security)).abort()


class _ClusterPreparer(Preparer):
    def __init__(self, folder: Path, encoder: str, client: Any, address: str) -> None:
        super().__init__(folder, client.get_executor(pure=False), encoder)
        self._client = client
        self._address = address
        self._versions = _versions()
        self._called_s = self._staffed_s = time.monotonic()

    def check_machines(self) -> None:
        """Fails at once, where a job would fail only after the pre-check, or obscurely."""
        while not self._roll_call():
            time.sleep(ROLL_CALL_EVERY_S)
        answers = self._client.run(_versions, on_error="return")
        for worker, answer in answers.items():
            if isinstance(answer, ImportError):
                raise _misfit(worker, "lacks this version of umi-daemon")
            if not isinstance(answer, Exception):  # one that has just died costs nothing
                _require_same(worker, answer, self._versions)
        try:
            self._client.run_on_scheduler(_versions)  # it unpickles each job on its way
        except ImportError:
            raise _misfit(self._address, "lacks this version of umi-daemon") from None

    def prepare_all(
        self, pieces: Sequence[Piece], options: ExportOptions, progress: Progress = unobserved
    ) -> list[Outcome]:
        def watch(stage: str, done: float, total: float) -> None:
            if time.monotonic() - self._called_s > ROLL_CALL_EVERY_S:
                self._roll_call()
            progress(stage, done, total)

        self._staffed_s = time.monotonic()
        return super().prepare_all(pieces, options, watch)

    def submit(self, job: CameraJob, recording: Path, video: Path) -> Future[Transcoded]:
        if self._client.status != "running":
            raise _no_scheduler(self._address)
        stored: Future[Transcoded] = Future()
        sent = self._executor.submit(_transcode, job, recording.absolute(), self._versions)
        sent.add_done_callback(partial(self._store, video, stored))
        return stored

    def _store(
        self, video: Path, stored: Future[Transcoded], sent: Future[tuple[Transcoded, bytes]]
    ) -> None:
        """Runs on the client's own thread, so no more videos arrive than the disk takes."""
        if not stored.set_running_or_notify_cancel():
            return
        try:
            made, content = self._answer(sent)
            stored.set_result(cache.store_video(video, lambda out: (out.write(content), made)[1]))
        except Exception as error:
            stored.set_exception(error)

    def _answer(self, sent: Future[tuple[Transcoded, bytes]]) -> tuple[Transcoded, bytes]:
        if sent.cancelled():
            raise _no_scheduler(self._address)
        error = sent.exception()
        if error and not isinstance(error, UmiError):
            problem = " ".join(f"{type(error).__name__}: {error}".split())
            raise ConflictError("worker_failed", f"a job failed on {self._address}: {problem}")
        return sent.result()

    def _roll_call(self) -> int:
        """How many workers there are. Raises once there have been none for too long."""
        client = self._client
        if (scheduler := client.scheduler) is None:
            raise _no_scheduler(self._address)
        try:
            count = len(client.sync(scheduler.ncores, callback_timeout=PATIENCE_S))
        except (OSError, RuntimeError):
            raise _no_scheduler(self._address) from None
        self._called_s = time.monotonic()
        if count:
            self._staffed_s = self._called_s
        elif self._called_s - self._staffed_s > PATIENCE_S:
            problem = f"has had no worker for {PATIENCE_S:g} s; start one with `dask worker`"
            raise ConflictError("no_worker", f"the scheduler at {self._address} {problem}")
        return count


def _no_scheduler(address: str) -> ConflictError:
    return ConflictError("no_scheduler", f"no Dask scheduler answers at {address}")


def _misfit(machine: str, problem: str) -> ConflictError:
    return ConflictError("version_mismatch", f"{machine} {problem}; install the same on all")


def _require_same(worker: str, theirs: Versions, ours: Versions) -> None:
    for name, wanted in ours.items():
        if (found := theirs.get(name)) != wanted:
            raise _misfit(worker, f"has {name} {found}, but this export has {wanted}")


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
