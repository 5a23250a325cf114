"""The bridge's command line, in argparse, and its threads from start to end."""

from __future__ import annotations

import _thread
import os
import signal
import sys
import threading
import traceback
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import ModuleType
from typing import NamedTuple

from umi_daemon.bridge.daemon import Daemon
from umi_daemon.bridge.feed import Feed
from umi_daemon.bridge.messages import BridgeError, Transport
from umi_daemon.bridge.report import Report
from umi_daemon.bridge.ros import ros1, ros2
from umi_daemon.bridge.routing import choices
from umi_daemon.bridge.routing.router import Router
from umi_daemon.bridge.sending.uplink import Uplink
from umi_daemon.bridge.survey import survey
from umi_daemon.bridge.survey.advice import advice
from umi_daemon.bridge.takes import Takes
from umi_daemon.bridge.terminal import say
from umi_daemon.bridge.zmq import transport as zmq
from umi_daemon.model.clock import Clock
from umi_daemon.model.terminal import printable

DEFAULT_URL = "http://127.0.0.1:8080"
WATCH_S = 0.05
LOOK_S = 2  # between looks at the topics on offer


class Source(NamedTuple):
    module: ModuleType
    help: str


TRANSPORTS = {
    "zmq": Source(zmq, "Feed the daemon from a node that speaks EVA's ZeroMQ wire."),
    "ros1": Source(ros1, "Feed the daemon from ROS 1 topics."),
    "ros2": Source(ros2, "Feed the daemon from ROS 2 topics."),
}


def add_arguments(parser: ArgumentParser, transport: str) -> None:
    parser.set_defaults(transport=transport)
    parser.add_argument("--url", help=f"The daemon's address (UMI_URL, or else {DEFAULT_URL})")
    parser.add_argument("--token", help="From `umi pair --token NAME` (UMI_TOKEN)")
    TRANSPORTS[transport].module.add_arguments(parser)
    survey.add_arguments(parser)
    choices.add_arguments(parser)


def main(argv: Sequence[str] | None = None, stop: threading.Event | None = None) -> int:
    parser = ArgumentParser("umi-bridge", description="Feeds a umi daemon from a robot.")
    transports = parser.add_subparsers(metavar="TRANSPORT", required=True)
    for name, (_, text) in TRANSPORTS.items():
        # No abbreviation may stand for a flag that moves an arm.
        each = transports.add_parser(name, help=text, description=text, allow_abbrev=False)
        add_arguments(each, name)
    return run(parser.parse_args(argv), stop)


def run(options: Namespace, stop: threading.Event | None = None) -> int:
    """Returns the exit status, once `stop` is set, a signal has come, or something has failed."""
    try:
        _Bridge(options, Clock(), stop or threading.Event()).run()
    except BridgeError as error:
        with suppress(OSError):
            print(f"umi: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0


class _Bridge:
    def __init__(self, options: Namespace, clock: Clock, stop: threading.Event) -> None:
        self._options, self._clock, self._stop = options, clock, stop
        self._name, self._choices = options.transport, choices.Choices.of(options)
        url = options.url or os.environ.get("UMI_URL") or DEFAULT_URL
        self._daemon = Daemon(url, options.token or os.environ.get("UMI_TOKEN"))
        self._report = Report()
        self._uplink = Uplink(self._daemon, self._name, clock, self._report)
        self._failure: BaseException | None = None

    def run(self) -> None:
        options, name = self._options, self._name
        survey.check(options)
        if not options.listen and (options.create or getattr(options, "follow_leader", None)):
            self._daemon.call("GET", "/status")  # no arm moves for a daemon that is not there
        takes = Takes(self._daemon, self._uplink.flush, self._clock)
        # A take ends first, then the transport. Only then is the last of what it heard sent.
        with self._supervised(), ExitStack() as sending, ExitStack() as hearing:
            transport = TRANSPORTS[name].module.connect(options, self._clock, takes)
            hearing.callback(transport.close)
            hearing.callback(takes.close)
            if options.listen or options.create:
                call = self._daemon.call
                survey.run(transport, name, options, self._clock, call, say, self._stop)
            if not (options.listen or self._stop.is_set()):
                self._watch(transport, sending.enter_context(self._feeding()))
        if isinstance(self._failure, BridgeError):
            raise self._failure
        if failure := self._failure:
            traceback.print_exception(type(failure), failure, failure.__traceback__)
            raise BridgeError("The bridge has failed. Please report the lines above.")

    @contextmanager
    def _feeding(self) -> Iterator[Feed]:
        feed = Feed(
            lambda robot, groups: Router(robot, self._choices, self._name, groups),
            self._uplink,
            self._clock,
            self._report,
        )
        closing = threading.Event()
        _start("uplink", self._uplink.run)
        loop = _start("feed", lambda: feed.run(closing))
        try:
            yield feed
        finally:
            closing.set()
            loop.join()
            self._uplink.close()
            self._tell()
            if self._uplink.selected:
                say(self._report.totals())

    def _watch(self, transport: Transport, feed: Feed) -> None:
        """Does what may block, so that the loop never has to."""
        topics, look_at_s = None, self._clock.now_s() + LOOK_S
        while not self._clock.wait(self._stop, WATCH_S):
            feed.groups = transport.groups
            if feed.topics != topics:
                topics = feed.topics
                transport.listen(topics, feed.inbox.deliver)
            if self._clock.now_s() >= look_at_s:
                self._report.advise(self._uplink.selected, self._advice(transport))
                look_at_s = self._clock.now_s() + LOOK_S
            self._tell()

    def _advice(self, transport: Transport) -> list[str]:
        project, offered = self._uplink.selected, transport.topics()
        # A node that was heard offers nothing while its leader wakes, or if we have been frozen.
        if project and project.robot and (offered or not transport.groups):
            with suppress(BridgeError):  # the feed tells of flags that do not fit
                return advice(project.robot, self._choices, self._name, offered)
        return []

    def _tell(self) -> None:
        for line in self._report.lines(self._clock.now_ns()):
            say(line)

    @contextmanager
    def _supervised(self) -> Iterator[None]:
        """A signal ends the bridge in good order, and so does the death of any thread."""

        def on_death(death: threading.ExceptHookArgs) -> None:
            self._failure = self._failure or death.exc_value
            self._stop.set()

        def on_signal(*_: object) -> None:
            # From another thread, as this one may have been stopped holding the event's lock.
            _thread.start_new_thread(self._stop.set, ())

        with ExitStack() as restoring:
            restoring.callback(setattr, threading, "excepthook", threading.excepthook)
            threading.excepthook = on_death
            is_under_nohup = signal.getsignal(signal.SIGHUP) == signal.SIG_IGN
            if threading.current_thread() is threading.main_thread():
                for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
                    if not (number == signal.SIGHUP and is_under_nohup):
                        restoring.callback(signal.signal, number, signal.signal(number, on_signal))
            yield


def _start(name: str, work: Callable[[], None]) -> threading.Thread:
    thread = threading.Thread(target=work, name=name, daemon=True)
    thread.start()
    return thread
