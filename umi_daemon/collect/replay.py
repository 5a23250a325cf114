"""The built-in script that plays a recorded episode as if it were a live robot.

One thread ticks at the source's rate, and stamps pictures and vectors with the time at which the
tick was due. Until the run it shows the first row, with no command. After the last row it sends no
more vectors, so that the recording ends on that row too.
"""

import itertools
import threading
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from umi_daemon.client import Client
from umi_daemon.client.connection import Connection, Json
from umi_daemon.collect.cameras import LOOPBACK, ReplayCamera, serve_cameras
from umi_daemon.collect.script import Attempt
from umi_daemon.collect.source import KEYS, read_episode
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream


class _Tick(NamedTuple):
    """What one tick shows and sends."""

    row: int
    streams: tuple[RobotStream, ...]
    last: threading.Event | None = None


class Replay:
    def __init__(
        self, root: Path, episode: int, step: int, client: Client, cleanup: ExitStack
    ) -> None:
        self._name = f"Replay of {root.resolve().name}"
        self._source = source = read_episode(root, episode)
        self._task_name = f"episode-{episode}"
        self._step = step
        self._client = client
        self._clock = client.clock
        self._cleanup = cleanup
        self._cameras = {
            name: ReplayCamera(video, source, cleanup) for name, video in source.videos.items()
        }
        self._ticks = self._waiting()
        self._due_ns = 0
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._keep_ticking, name="replay", daemon=True)
        self._ticker.start()
        cleanup.callback(self._ticker.join)
        cleanup.callback(self._closed.set)

    def connect(self, daemon: Connection, task_id: str | None) -> str:
        """Serves the cameras where the task's project expects them. With no task, makes one."""
        if task_id:
            project_id = daemon.get(f"/tasks/{task_id}")["project_id"]
            self._serve_for(daemon.get(f"/projects/{project_id}"))
            return task_id
        if project := _named(daemon, "/projects", self._name):
            self._serve_for(project)
            project_id = project["id"]
        else:
            schema = self._schema(serve_cameras(self._cameras, 0, self._cleanup))
            project_id = self._client.create_project(self._name, "robot", robot=schema)
        if task := _named(daemon, f"/projects/{project_id}/tasks", self._task_name):
            return str(task["id"])
        return self._client.create_task(project_id, self._task_name, self._source.instruction)

    def reset(self, attempt: Attempt) -> None:
        self._ticks = self._waiting()

    def run(self, attempt: Attempt) -> None:
        rows = replayed_rows(self._source.length, self._step * attempt.speed)
        began_ns, ended = self._clock.now_ns(), threading.Event()
        # A late tick may have been due before the take began.
        overdue = itertools.takewhile(lambda _: self._due_ns < began_ns, self._waiting())
        playing = (_Tick(row, tuple(self._source.streams)) for row in rows)
        self._ticks = itertools.chain(
            overdue, playing, itertools.repeat(_Tick(rows[-1], (), ended))
        )
        while not self._clock.wait(ended, 1):
            assert self._ticker.is_alive()

    def succeeded(self, attempt: Attempt) -> bool:
        """A replay that ran to its end did what the recording did."""
        return True

    def _waiting(self) -> Iterator[_Tick]:
        return itertools.repeat(
            _Tick(0, tuple(s for s in self._source.streams if not s.is_command))
        )

    def _keep_ticking(self) -> None:
        began_ns = self._clock.now_ns()
        for number in itertools.count():
            self._due_ns = due_ns = began_ns + number * SECOND_NS // self._source.fps
            if self._clock.wait(self._closed, max(due_ns - self._clock.now_ns(), 0) / SECOND_NS):
                return
            tick = next(self._ticks)
            for stream in tick.streams:
                self._client.publish(stream, self._source.streams[stream][tick.row], due_ns)
            for camera in self._cameras.values():
                camera.show(tick.row, due_ns)
            if tick.last:
                tick.last.set()

    def _schema(self, address: str) -> Json:
        source = self._source
        has_commands = any(stream.is_command for stream in source.streams)
        cameras = {
            name: {"source": f"{address}/{name}", "fps": source.fps, **camera.size}
            for name, camera in self._cameras.items()
        }
        return {
            "robot_type": source.robot_type,
            "fps": source.fps,
            "arms": source.arms,
            "cameras": cameras,
            "columns": {s: KEYS[s][0] if s in source.streams else None for s in RobotStream},
            "min_episode_frames": 1,
            "action_source": "command" if has_commands else "next_state",
        }

    def _serve_for(self, project: Json) -> None:
        robot = project["settings"]["robot"] or {"cameras": {}, "arms": {}}
        port = next((urlsplit(c["source"]).port for c in robot["cameras"].values()), None) or 80
        ours = self._schema(f"http://{LOOPBACK}:{port}")
        for key in ("cameras", "arms"):
            if robot[key] != ours[key]:
                message = f"project {project['name']} does not have the replay's {key}: {ours[key]}"
                raise InvalidInputError("wrong_project", message)
        serve_cameras(self._cameras, port, self._cleanup)


def replayed_rows(length: int, stride: float) -> list[int]:
    rows = (int(tick * stride) for tick in itertools.count())
    return list(itertools.takewhile(lambda row: row < length, rows))


def _named(daemon: Connection, path: str, name: str) -> Json | None:
    return next((item for item in daemon.items(path) if item["name"] == name), None)
