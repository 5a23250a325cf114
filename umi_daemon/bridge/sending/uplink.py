"""Sends the backlog to the daemon, one batch at a time, and learns which project is selected.

A batch that got no answer is sent again under its number, so the daemon takes it once.
"""

from __future__ import annotations

import secrets
import threading
from collections.abc import Iterable
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection
from typing import NamedTuple

from umi_daemon.bridge.daemon import NO_SUCH_ROUTE, Daemon, DaemonError, Json
from umi_daemon.bridge.messages import BridgeError
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.samples import Loss, Picture, Sample, Vector
from umi_daemon.bridge.sending.backlog import NOT_SENT, Backlog, Batch, Losses, is_stale
from umi_daemon.model.clock import SECOND_NS, Clock

EVERY_S = 0.02
RETRY_S = 0.25
TIMEOUT_S, GOODBYE_S = 10, 2
FLUSH_S, FLUSH_POLL_S = 5, 0.005
NEVER_TAKEN = (HTTPStatus.BAD_REQUEST, HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
NOT_ALLOWED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.FORBIDDEN)
REFUSED = "The daemon refused what the bridge sent. Use the bridge of the daemon's own version."


class Project(NamedTuple):
    """The selected one. It has no id and no declaration unless it is a robot's."""

    id: str | None = None
    name: str = ""
    revision: str = ""
    robot: Json | None = None


class Uplink:
    """One thread calls `run`, and any other the rest."""

    def __init__(self, daemon: Daemon, transport: str, clock: Clock, report: Report) -> None:
        self.selected: Project | None = None  # until the daemon has answered
        self._daemon, self._clock, self._report = daemon, clock, report
        self._head = {"bridge": secrets.token_hex(8), "transport": transport}
        self._lock = threading.Lock()
        self._backlog = Backlog()
        self._routed_for = Project()
        self._sending: Batch | None = None
        self._number = 0
        self._delivered_until_ns = 0
        self._is_down = False
        self._closing, self._closed = threading.Event(), threading.Event()

    def begin(self, project: Project) -> None:
        """What was routed for another project belongs to no take, and is let go."""
        with self._lock:
            self._routed_for, self._backlog = project, Backlog()

    def add(self, samples: Iterable[Sample], complete_until_ns: int) -> None:
        with self._lock:
            dropped = self._backlog.add(samples, complete_until_ns, self._clock.now_ns())
        self._report.lost(dropped)

    def flush(self) -> bool:
        """Waits until all that was heard so far has reached the daemon. Says whether it has."""
        asked_ns = self._clock.now_ns()
        while self._delivered_until_ns < asked_ns:
            if self._clock.now_ns() - asked_ns > FLUSH_S * SECOND_NS:
                return False
            self._clock.sleep(FLUSH_POLL_S)
        return True

    def close(self) -> None:
        """Goes on sending for a moment if that is of any use, and counts the rest as lost."""
        deadline_s = self._clock.now_s() + FLUSH_S
        while self._has_unsent() and self._is_up() and self._clock.now_s() < deadline_s:
            self._clock.sleep(FLUSH_POLL_S)
        self._closing.set()
        self._clock.wait(self._closed, GOODBYE_S)
        with self._lock:
            left = [self._sending] if self._sending else []
            while self._backlog:
                left.append(self._backlog.next_batch())
        for batch in left:
            self._report.lost(_as_lost(batch, NOT_SENT))

    def run(self) -> None:
        try:
            with closing(self._daemon.connection(TIMEOUT_S)) as connection:
                while not self._closing.is_set():
                    self._send_next(connection)
                if self._is_up():  # so that no take begins on our last values
                    self._number += 1
                    with self._lock:
                        goodbye = Batch(self._backlog.complete_until_ns(), leaving=True)
                    self._send(connection, goodbye, self._routed_for)
        finally:
            self._closed.set()

    def _send_next(self, connection: HTTPConnection) -> None:
        began_s = self._clock.now_s()
        with self._lock:
            self._sending = batch = self._backlog.next_batch()
            project, is_behind = self._routed_for, bool(self._backlog)
        self._number += 1
        while not self._send(connection, batch, project):
            if self._clock.wait(self._closing, RETRY_S):
                return
            self._shed_stale_pictures(batch)
        self._sending = None
        if not is_behind:
            self._clock.wait(self._closing, max(0, began_s + EVERY_S - self._clock.now_s()))

    def _is_up(self) -> bool:
        return not (self._is_down or self._closed.is_set())

    def _has_unsent(self) -> bool:
        with self._lock:
            return bool(self._backlog or self._sending)

    def _send(self, connection: HTTPConnection, batch: Batch, project: Project) -> bool:
        """Says whether the batch is done with."""
        sent_ns = self._clock.now_ns()
        content = batch.encoded(
            **self._head,
            number=self._number,
            project_id=project.id,
            revision=project.revision,
            sent_ns=sent_ns,
        )
        try:
            answer = self._daemon.send(
                connection, "POST", "/robot/batches", content, "application/octet-stream"
            )
        except DaemonError as error:
            return self._note_refusal(error, batch)
        if not answer.keys() >= {"taken", "project_id", "project_name", "revision", "robot"}:
            raise BridgeError(f"{self._daemon.url} is not a umi daemon. Check --url.")
        if self._is_down:
            self._report.say("The daemon answers again.")
        self._is_down = False
        if answer.get("problem"):
            self._report.say_once(answer["problem"])
        if answer["taken"]:
            self._report.sent(batch.vectors, batch.pictures)
            with self._lock:
                self._backlog.note_speed(batch, self._clock.now_ns() - sent_ns)
            self.selected = project
        else:
            self.selected = Project(
                answer["project_id"], answer["project_name"], answer["revision"], answer["robot"]
            )
        self._delivered_until_ns = batch.complete_until_ns
        return True

    def _note_refusal(self, error: DaemonError, batch: Batch) -> bool:
        if error.status in NOT_ALLOWED or error.code in NO_SUCH_ROUTE:
            raise error
        if error.status in NEVER_TAKEN:
            self._report.say_once(f"The daemon says: {error}", subject=error.code)
            self._report.lost(losses := _as_lost(batch, REFUSED))
            with self._lock:
                self._backlog.add_losses(losses)
            return True
        if not self._is_down:
            self._report.say(f"{error} The bridge keeps trying.")
        self._is_down = True
        return False

    def _shed_stale_pictures(self, batch: Batch) -> None:
        """Or a picture that the link cannot carry would hold up the vectors for ever."""
        if batch.pictures and is_stale(batch.pictures[0], self._clock.now_ns()):
            losses = Losses(Loss.of(picture, NOT_SENT) for picture in batch.pictures).take()
            batch.pictures, batch.losses = [], batch.losses + losses
            self._report.lost(losses)


def _as_lost(batch: Batch, problem: str) -> list[Loss]:
    samples: list[Vector | Picture] = [*batch.vectors, *batch.pictures]
    return Losses(Loss.of(sample, problem) for sample in samples).take()
