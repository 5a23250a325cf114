"""The built-in script that plays a recorded episode as if it were a live robot.

One thread ticks at the source's rate, and stamps pictures and vectors with the time at which the
tick was due. Until the run it shows the first row, with no command. After the last row it sends no
more vectors, so that the recording ends on that row too.
"""

import itertools
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import numpy as np

from umi_daemon.catalog.models import MAX_SUBTASKS
from umi_daemon.client import Client
from umi_daemon.client.connection import Connection
from umi_daemon.collect.cameras import ReplayCamera
from umi_daemon.collect.lerobot.source import Choices, read_episode
from umi_daemon.collect.lerobot.texts import runs_of
from umi_daemon.collect.replay_project import Destination, robot_of
from umi_daemon.collect.script import Attempt
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.samples import RobotStream


class _Tick(NamedTuple):
    """What one tick shows and sends."""

    row: int
    vectors: Mapping[RobotStream, Iterable[float]]
    last: threading.Event | None = None


class Replay:
    def __init__(
        self,
        root: Path,
        episode: int | None,
        step: int,
        client: Client,
        cleanup: ExitStack,
        choices: Choices | None = None,
    ) -> None:
        self._source = source = read_episode(root, episode, choices or Choices())
        self.notes = [*source.notes]  # all that is not kept as it is
        self._values = {stream: vectors.values for stream, vectors in source.streams.items()}
        self._step = step
        self._client = client
        self._clock = client.clock
        self._cleanup = cleanup
        self._cameras = {
            name: ReplayCamera(camera.pictures, cleanup) for name, camera in source.cameras.items()
        }
        self._ticks = self._waiting()
        self._due_ns = 0
        self._closed = threading.Event()
        self._ticker = threading.Thread(target=self._keep_ticking, name="replay", daemon=True)
        self._ticker.start()
        cleanup.callback(self._ticker.join)
        cleanup.callback(self._closed.set)

    def connect(self, daemon: Connection, task_id: str | None, speed: float) -> tuple[str, str]:
        """Finds or makes the task if none is given. Returns its id, and its name for people."""
        source = self._source
        destination = Destination(daemon, source, self._cameras, self._cleanup)
        project, task = destination.chosen(task_id) if task_id else destination.own()
        minutes, longest = source.length / source.fps / 60, project["max_take_minutes"]
        if minutes / self._step / speed >= longest:
            message = (
                f"the episode lasts {minutes:.1f} minutes, but a take of project {project['name']} "
                f"at most {longest:g}; raise its max_take_minutes, or --step"
            )
            raise InvalidInputError("take_limit", message)
        self.notes += destination.changes(project, task)
        robot = robot_of(project)
        if robot and robot.replay_of and not source.has_actions:
            states = self._values[RobotStream.QPOS]  # `declaration` says why these are sent
            self._values[RobotStream.ACTION_QPOS] = np.vstack([states[1:], states[-1:]])
        return task["id"], f"{project['name']}/{task['name']}"

    def reset(self, attempt: Attempt) -> None:
        self._ticks = self._waiting()

    def run(self, attempt: Attempt) -> None:
        rows = self._rows(attempt)
        began_ns, ended = self._clock.now_ns(), threading.Event()
        # A late tick may have been due before the take began.
        overdue = itertools.takewhile(lambda _: self._due_ns < began_ns, self._waiting())
        playing = (_Tick(row, {s: v[row] for s, v in self._values.items()}) for row in rows)
        self._ticks = itertools.chain(
            overdue, playing, itertools.repeat(_Tick(rows[-1], {}, ended))
        )
        while not self._clock.wait(ended, 1):
            assert self._ticker.is_alive()

    def succeeded(self, attempt: Attempt) -> bool:
        """A replay that ran to its end did what the recording did."""
        runs = runs_of([self._source.texts[row] for row in self._rows(attempt)])
        if 1 < len(runs) <= MAX_SUBTASKS:
            # A live mark would be late, while one in playback's seconds falls on its very row.
            marks = [{"time_s": end / self._source.fps} for _, end in runs[:-1]]
            attempt.edits = {"marks": marks, "subtask_names": [text for text, _ in runs]}
        return True

    def _rows(self, attempt: Attempt) -> list[int]:
        return replayed_rows(self._source.length, self._step * attempt.speed)

    def _waiting(self) -> Iterator[_Tick]:
        """A take cannot start on a state that is not finite."""
        states = {s: each for s, each in self._source.streams.items() if not s.is_command}
        return itertools.repeat(_Tick(0, {s: v.values[v.sound_rows[0]] for s, v in states.items()}))

    def _keep_ticking(self) -> None:
        began_ns = self._clock.now_ns()
        for number in itertools.count():
            self._due_ns = due_ns = began_ns + number * SECOND_NS // self._source.fps
            if self._clock.wait(self._closed, max(due_ns - self._clock.now_ns(), 0) / SECOND_NS):
                return
            tick = next(self._ticks)
            for stream, values in tick.vectors.items():
                self._client.publish(stream, values, due_ns)
            for camera in self._cameras.values():
                camera.show(tick.row, due_ns)
            if tick.last:
                tick.last.set()


def replayed_rows(length: int, stride: float) -> list[int]:
    rows = (int(tick * stride) for tick in itertools.count())
    return list(itertools.takewhile(lambda row: row < length, rows))
