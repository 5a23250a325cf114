"""The built-in script that plays a recorded episode as if it were a live robot.

One thread ticks at the source's rate, and stamps pictures and vectors with the time at which the
tick was due. Until the run it shows the first row, with no command. After the last row it sends no
more vectors, so that the recording ends on that row too.
"""

import itertools
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from umi_daemon.client import Client
from umi_daemon.client.connection import Connection, Json
from umi_daemon.collect.footage import LOOPBACK, Reel, serve_reels
from umi_daemon.collect.script import Attempt
from umi_daemon.collect.source import KEYS, read_episode
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream


class _Cue(NamedTuple):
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
        self._cleanup = cleanup
        self._reels = {name: Reel(video, source, cleanup) for name, video in source.videos.items()}
        self._cues = self._waiting()
        self._due_ns = 0
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._keep_ticking, name="replay", daemon=True)
        self._ticker.start()
        cleanup.callback(self._ticker.join)
        cleanup.callback(self._closed.set)

    def connect(self, daemon: Connection, task_id: str | None) -> str:
        """Serves the cameras where the task's project expects them. With no task, makes one."""
        if task_id:
            self._serve_for(
                daemon.get(f"/projects/{daemon.get(f'/tasks/{task_id}')['project_id']}")
            )
            return task_id
        if project := _named(daemon, "/projects", self._name):
            self._serve_for(project)
            project_id = project["id"]
        else:
            schema = self._schema(serve_reels(self._reels, 0, self._cleanup))
            project_id = self._client.create_project(self._name, "robot", robot=schema)
        if task := _named(daemon, f"/projects/{project_id}/tasks", self._task_name):
            return str(task["id"])
        return self._client.create_task(project_id, self._task_name, self._source.instruction)

    def reset(self, attempt: Attempt) -> None:
        self._cues = self._waiting()

    def run(self, attempt: Attempt) -> None:
        rows = replayed_rows(self._source.length, self._step * attempt.speed)
        began_ns, ended = time.monotonic_ns(), threading.Event()
        # A late tick may have been due before the take began.
        overdue = itertools.takewhile(lambda _: self._due_ns < began_ns, self._waiting())
        playing = (_Cue(row, tuple(self._source.streams)) for row in rows)
        self._cues = itertools.chain(overdue, playing, itertools.repeat(_Cue(rows[-1], (), ended)))
        while not ended.wait(1):
            assert self._ticker.is_alive()

    def succeeded(self, attempt: Attempt) -> bool:
        """A replay that ran to its end did what the recording did."""
        return True

    def _waiting(self) -> Iterator[_Cue]:
        return itertools.repeat(_Cue(0, tuple(s for s in self._source.streams if not s.is_command)))

    def _keep_ticking(self) -> None:
        began_ns = time.monotonic_ns()
        for tick in itertools.count():
            self._due_ns = due_ns = began_ns + tick * SECOND_NS // self._source.fps
            if self._closed.wait(max(due_ns - time.monotonic_ns(), 0) / SECOND_NS):
                return
            cue = next(self._cues)
            for stream in cue.streams:
                self._client.publish(stream, self._source.streams[stream][cue.row], due_ns)
            for reel in self._reels.values():
                reel.show(cue.row, due_ns)
            if cue.last:
                cue.last.set()

    def _schema(self, address: str) -> Json:
        source = self._source
        cameras = {
            name: {
                "source": f"{address}/{name}",
                "width": r.width,
                "height": r.height,
                "fps": source.fps,
            }
            for name, r in self._reels.items()
        }
        return {
            "robot_type": source.robot_type,
            "fps": source.fps,
            "arms": source.arms,
            "cameras": cameras,
            "columns": {s: KEYS[s][0] if s in source.streams else None for s in RobotStream},
            "min_episode_frames": 1,
            "action_source": "command"
            if any(s.is_command for s in source.streams)
            else "next_state",
        }

    def _serve_for(self, project: Json) -> None:
        robot = project["settings"]["robot"] or {"cameras": {}, "arms": {}}
        port = next((urlsplit(c["source"]).port for c in robot["cameras"].values()), None) or 80
        ours = self._schema(f"http://{LOOPBACK}:{port}")
        for key in ("cameras", "arms"):
            if robot[key] != ours[key]:
                message = f"project {project['name']} does not have the replay's {key}: {ours[key]}"
                raise InvalidInputError("wrong_project", message)
        serve_reels(self._reels, port, self._cleanup)


def replayed_rows(length: int, stride: float) -> list[int]:
    rows = (int(tick * stride) for tick in itertools.count())
    return list(itertools.takewhile(lambda row: row < length, rows))


def _named(daemon: Connection, path: str, name: str) -> Json | None:
    return next((item for item in daemon.items(path) if item["name"] == name), None)
