"""The bridge's loop: from what a transport delivers to what the uplink sends.

inbox -> clocks -> router -> compressor -> uplink
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable

from umi_daemon.bridge.daemon import Json
from umi_daemon.bridge.dating.clocks import DOUBT_NS, Clocks
from umi_daemon.bridge.messages import (
    FELL_BEHIND,
    BridgeError,
    Groups,
    Lost,
    Message,
    SimulatedTime,
)
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.routing.router import Router
from umi_daemon.bridge.samples import Loss, Picture, Sample
from umi_daemon.bridge.sending.compressor import Compressor
from umi_daemon.bridge.sending.uplink import Project, Uplink
from umi_daemon.model.clock import MILLISECOND_NS, Clock

EVERY_S = 0.01
MAX_INBOX_BYTES = 256 << 20
MESSAGE_BYTES = 2048  # about what one takes without a picture
NO_PROJECT = "Waiting for a robot's project. Select one of its tasks, or make one with --create."


class Inbox:
    """Where a transport's threads leave their messages."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._messages: list[Message] = []
        self._bytes = 0
        self._overflow: dict[str, Lost] = {}  # by topic

    def deliver(self, message: Message) -> None:
        topic, size = message.topic, MESSAGE_BYTES + len(getattr(message, "data", b""))
        with self._lock:
            if self._bytes + size <= MAX_INBOX_BYTES:
                self._bytes += size
                self._messages.append(message)
            elif not isinstance(message, SimulatedTime):
                first = self._overflow.get(topic) or Lost(
                    topic, "", 0, message.heard_ns, 0, FELL_BEHIND
                )
                count = first.count + (message.count if isinstance(message, Lost) else 1)
                self._overflow[topic] = Lost(topic, "", 0, first.heard_ns, count, FELL_BEHIND)

    def take(self) -> list[Message]:
        with self._lock:
            messages = [*self._messages, *self._overflow.values()]
            self._messages, self._overflow, self._bytes = [], {}, 0
        return messages


class Feed:
    """One thread calls `run`."""

    def __init__(
        self,
        make_router: Callable[[Json, Groups], Router],
        uplink: Uplink,
        clock: Clock,
        report: Report,
    ) -> None:
        self.inbox = Inbox()
        self.topics: frozenset[str] = frozenset()  # that the selected project needs
        self.groups: Groups = ()  # of the node that is heard
        self._make_router, self._uplink = make_router, uplink
        self._clock, self._report = clock, report
        self._clocks = Clocks(report.say_once)
        self._compressor = Compressor()
        self._followed: tuple[Project, Groups] | None = None
        self._router: Router | None = None
        self._wall_offset_ns = clock.now_ns() - clock.wall_ns()

    def run(self, closing: threading.Event) -> None:
        try:
            while not self._clock.wait(closing, EVERY_S):
                self.step()
            self.step(is_last=True)
        finally:
            self._compressor.close()

    def step(self, is_last: bool = False) -> None:
        if (selected := self._uplink.selected) and (selected, self.groups) != self._followed:
            self._follow(selected, self.groups)
        now_ns, wall_ns = self._clock.now_ns(), self._clock.wall_ns()
        if self._clock.now_ns() - now_ns < MILLISECOND_NS // 10:  # no other thread came between
            self._wall_offset_ns = now_ns - wall_ns
        for message in self.inbox.take():
            self._clocks.hear(message, self._wall_offset_ns)
        dated = list(self._clocks.dated(now_ns + 2 * DOUBT_NS * is_last))
        until_ns = now_ns if is_last else self._clocks.dated_until(now_ns)
        samples = self._compress(self._route(dated, until_ns))
        samples += self._compressor.finished(wait=is_last)
        self._report.lost(sample for sample in samples if isinstance(sample, Loss))
        self._uplink.add(samples, self._compressor.finished_until(until_ns))

    def _route(self, dated: Iterable[tuple[Message, int]], until_ns: int) -> list[Sample]:
        if not (router := self._router):
            return []
        samples = [sample for each in dated for sample in router.route(*each)]
        samples += router.due(self._clocks.caught_up(until_ns))
        for remark in router.remarks():
            self._report.say(remark)
        return samples

    def _compress(self, samples: Iterable[Sample]) -> list[Sample]:
        """Returns all that does not have to wait for that."""
        passed = (self._compressor.add(s) if isinstance(s, Picture) else s for s in samples)
        return [sample for sample in passed if sample]

    def _follow(self, project: Project, groups: Groups) -> None:
        if not (self._followed and self._followed[0] == project):
            self._compressor.clear()
            self._uplink.begin(project)
        self._followed, self._router, self.topics = (project, groups), None, frozenset()
        if project.robot is None:
            self._report.say(NO_PROJECT)
            return
        try:
            self._router = self._make_router(project.robot, groups)
        except BridgeError as error:
            self._report.say(
                f"Waiting for another project, as {project.name} does not fit. {error}"
            )
            return
        self.topics = frozenset(self._router.topics())
        self._report.say(f"Feeding the project {project.name}.")
        for line in self._router.describe():
            self._report.say(f"  {line}")
