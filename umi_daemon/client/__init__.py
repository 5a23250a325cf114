"""Records from Python. This is the package's one public module.

    client = Client("http://127.0.0.1:8080")
    with client.episode(task_id):  # saved at the end of the block, dropped on an exception
        pick_and_place()
    client.export(task_id).download("datasets/blocks")

Every call blocks until the daemon has answered, except `publish`. Every failure is a `ClientError`.
"""

import logging
import threading
import zipfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from umi_daemon.client.arms import TargetArms
from umi_daemon.client.connection import ClientError, Connection, Json
from umi_daemon.client.curation import Curation, Episode, Mark, Outcome, episode_of, quoted
from umi_daemon.client.publisher import Publisher
from umi_daemon.model.clock import Clock
from umi_daemon.model.files import sync, sync_tree
from umi_daemon.model.paths import expand_home

__all__ = ["Client", "ClientError", "Episode", "Job", "Mark", "Outcome", "Take"]

_RETRY_S = 0.05
_RENEWALS_PER_LEASE = 5
_LASTING_GATES = ("disk", "task")  # no wait mends these
_LIMITS = ("take_limit", "disk_nearly_full")

_log = logging.getLogger(__name__)


class Take:
    """A recording under way. Nothing but `save` makes a demonstration of it."""

    def __init__(self, daemon: Connection, publisher: Publisher, id: str, lease_s: float) -> None:
        self.id = id
        self.score: float | None = None  # set it before the take is saved
        self.episode: Episode | None = None  # once it is saved
        self.stopped_by: str | None = None  # `take_limit` or `disk_nearly_full`, once one ended it
        self._daemon = daemon
        self._publisher = publisher
        self._lost_before = publisher.lost
        self._ended = threading.Event()
        threading.Thread(target=self._renew, args=[lease_s], name="umi-lease", daemon=True).start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type:
            self.discard()
        elif not self._ended.is_set():
            self.save()

    def mark(self, name: str = "", succeeded: bool = True) -> None:
        """Ends a subtask here, with its name and outcome. The next one begins."""
        self._command("mark", name=name, succeeded=succeeded)

    def save(self) -> Episode:
        """Returns once the episode is on the disk, with all that was published before the call.

        If it fails or is interrupted, what was recorded stays, as a discarded episode.
        """
        try:
            self._publisher.flush()
            lost = self._publisher.lost - self._lost_before
            answer = self._command("stop", score=self.score, holds_lease=True, vectors_lost=lost)
        finally:
            self._ended.set()  # if the daemon was not told, the lease runs out
        self._note_limit(answer["stopped_by"])
        if lost:
            raise ClientError("vectors_lost", f"{lost} vectors lost: {self._publisher.problem}")
        if discard := answer["discard"]:
            raise ClientError(discard["reason"], f"The take was discarded. {discard['detail']}")
        self.episode = episode_of(answer)
        return self.episode

    def discard(self) -> None:
        """Leaves no file, unless a limit has saved the take, which then stays marked as failed.

        It never fails: if the daemon cannot be told, the lease runs out.
        """
        if not self._ended.is_set():
            self._ended.set()
            with suppress(ClientError):
                self._command("cancel")

    def _renew(self, lease_s: float) -> None:
        while not self._daemon.clock.wait(self._ended, lease_s / _RENEWALS_PER_LEASE):
            with suppress(ClientError):  # `save` will say what became of the take
                self._command("renew")

    def _command(self, command: str, **fields: object) -> Json:
        try:
            return self._daemon.post(f"/recording/{command}", episode_id=self.id, **fields)
        except ClientError as error:
            self._note_limit(error.code)
            raise

    def _note_limit(self, code: str | None) -> None:
        if code in _LIMITS and not self.stopped_by:
            self.stopped_by = code
            _log.warning("The daemon saved the take early (%s), and records no more of it", code)


class Job:
    """An export or an upload. It runs in the daemon, and goes on if the script ends."""

    def __init__(self, daemon: Connection, id: str) -> None:
        self.id = id
        self._daemon = daemon

    def wait(self, watch: Callable[[dict[str, Any]], None] = lambda job: None) -> dict[str, Any]:
        """Returns the job as the API describes it. `watch` gets the same while it runs."""
        return self._daemon.wait_for_job(self.id, watch)

    def cancel(self) -> None:
        self._daemon.post(f"/jobs/{self.id}/cancel")

    def download(self, folder: str | Path) -> Path:
        """Waits for an export, and puts all of its dataset, or none, in a new or empty folder."""
        try:
            folder = expand_home(folder)
        except ValueError as error:
            raise ClientError("invalid_path", str(error)) from None
        if folder.exists() and (folder.is_file() or any(folder.iterdir())):
            raise ClientError("folder_in_use", f"{folder}: exists, and is not an empty folder")
        self.wait()
        folder.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=folder.parent, prefix=".umi-download-") as scratch:
            with Path(scratch, "dataset.zip").open("w+b") as archive:
                self._daemon.download(f"/jobs/{self.id}/download", archive)
                zipfile.ZipFile(archive).extractall(Path(scratch, "dataset"))
            sync_tree(Path(scratch, "dataset"))
            folder = Path(scratch, "dataset").replace(folder.resolve())
        sync(folder.parent)
        return folder


class Client(Curation, TargetArms):
    """A daemon that asks for pairing needs a `token`, from `umi pair --token NAME`."""

    def __init__(self, url: str, token: str | None = None, *, clock: Clock | None = None) -> None:
        self._daemon = Connection(url, token, clock)
        self.clock = self._daemon.clock
        self._publisher = Publisher(self._daemon)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Sends what is still waiting, and ends the client's thread."""
        self._publisher.close()

    def status(self) -> dict[str, Any]:
        """The answer of `GET /status`."""
        return self._daemon.get("/status")

    def create_project(self, name: str, capture_mode: str, **settings: object) -> str:
        """Returns its id. The `robot` mode needs a schema, as `robot={...}`."""
        project = self._daemon.post("/projects", name=name, capture_mode=capture_mode, **settings)
        return str(project["id"])

    def create_task(self, project_id: str, name: str, instruction: str, **targets: float) -> str:
        """Returns its id. The targets are `target_episodes` and `target_minutes`."""
        path = f"/projects/{quoted(project_id)}/tasks"
        return str(self._daemon.post(path, name=name, instruction=instruction, **targets)["id"])

    def episode(
        self, task_id: str, *, trial: int | None = None, lease_s: float = 5, wait_s: float = 10
    ) -> Take:
        """Selects the task, gives the rig `wait_s` to pass the gates, and starts a take.

        Use the take in a `with` block, or call its `save` or `discard`. If this process dies, the
        daemon discards the take after `lease_s`. A `trial` replaces the one of that number,
        unless it fails.
        """
        deadline_s = self.clock.now_s() + wait_s
        self._select(task_id, deadline_s)
        while self._devices_are_awaited() and self.clock.now_s() < deadline_s:
            self.clock.sleep(_RETRY_S)
        self._publisher.flush()  # what was published before the take stays out of it
        started = self._daemon.post(
            "/recording/start", task_id=task_id, trial=trial, lease_s=lease_s
        )
        return Take(self._daemon, self._publisher, started["episode_id"], lease_s)

    def publish(self, stream: str, values: Iterable[float], stamp_ns: int | None = None) -> None:
        """Queues one vector of `qpos`, `eef`, `action_qpos` or `action_eef`, all arms together.

        `stamp_ns` is when it was measured, on any clock that runs in real time; by default, now.
        """
        self._publisher.publish(stream, values, stamp_ns)

    def export(
        self, task_id: str | None = None, format: str | None = None, **options: object
    ) -> Job:
        """Starts to convert the task's episodes to a dataset. The options are the API's.

        The format is lerobot-v3 by default, or that of the option `trainer`. The option
        `selection` chooses takes, and with no task it chooses among all tasks.
        """
        path = "/exports" if task_id is None else f"/tasks/{quoted(task_id)}/exports"
        job = self._daemon.post(path, format=format, **options)
        return Job(self._daemon, job["id"])

    def upload(self, task_id: str, destination: str | None = None, **options: object) -> Job:
        """Starts to upload what the destination lacks. By default, it is the project's."""
        path = f"/tasks/{quoted(task_id)}/uploads"
        return Job(self._daemon, self._daemon.post(path, destination=destination, **options)["id"])

    def _select(self, task_id: str, deadline_s: float) -> None:
        """The daemon is busy while it saves, and while a dead script's lease runs out."""
        while True:
            try:
                self._daemon.call("PUT", "/target", {"task_id": task_id})
                return
            except ClientError as error:
                if error.code != "busy" or self.clock.now_s() > deadline_s:
                    raise
            self.clock.sleep(_RETRY_S)

    def _devices_are_awaited(self) -> bool:
        failing = [gate["id"] for gate in self.status()["gates"] if not gate["ok"]]
        return bool(failing) and failing[0] not in _LASTING_GATES
