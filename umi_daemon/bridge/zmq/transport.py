"""Listens to a robot's node that speaks EVA's ZeroMQ wire."""

from __future__ import annotations

import argparse
import re
import threading
from collections.abc import Collection
from typing import TYPE_CHECKING

from umi_daemon.bridge.messages import BridgeError, Deliver, Groups, Kind, Lost, Message
from umi_daemon.bridge.terminal import say
from umi_daemon.bridge.zmq.gaps import Gaps
from umi_daemon.bridge.zmq.leader import Leader
from umi_daemon.bridge.zmq.wire import (
    MAX_MESSAGE_BYTES,
    MAX_PARTS,
    Observation,
    UnreadableError,
    read_observation,
)
from umi_daemon.model.clock import SECOND_NS, Clock

if TYPE_CHECKING:
    import zmq

_QUEUED = 32  # observations; further ones wait in the node, which keeps a thousand
_ON_OFFER_NS = 3 * SECOND_NS  # since a topic was last heard
_LEADER_WAKES_NS = 9 * SECOND_NS  # a node first connects to its leader, and calibrates it
_REGROUPING_NS = SECOND_NS // 2  # until the routing has followed a change of groups
_POLL_MS = 50
_RETRY_NS = SECOND_NS // 4  # after a break, ZeroMQ says at once that it will try again
_ENDPOINT = re.compile(r"tcp://(\w[\w.-]*|\[[\w:.%]+\]):(?P<port>\d{1,5})|ipc://.{1,107}", re.ASCII)

_MISSED = "The node's times show that observations are missing."
_REGROUPED = "The node has come back with other groups."
_TOO_LARGE = (
    f"The node sends messages of over {MAX_MESSAGE_BYTES >> 20} MiB, which are refused."
    " Make its pictures smaller."
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--endpoint",
        type=_endpoint,
        default="tcp://127.0.0.1:5555",
        help="Where the node publishes its observations (default: %(default)s)",
    )
    parser.add_argument(
        "--rgb", action="store_true", help="The node's pictures are RGB, and not BGR"
    )
    parser.add_argument(
        "--follow-leader",
        type=_endpoint,
        metavar="ENDPOINT",
        help="MOVES THE ARM: send collect_start to the node's action endpoint, such as"
        " tcp://127.0.0.1:5556, and collect_stop when the bridge ends",
    )


def _endpoint(text: str) -> str:
    match = _ENDPOINT.fullmatch(text)
    if not match or not 0 < int(match["port"] or 1) < 2**16:
        raise argparse.ArgumentTypeError("write it as tcp://HOST:PORT or ipc://PATH")
    return text


def connect(options: argparse.Namespace, clock: Clock, _takes: object) -> ZmqTransport:
    try:
        import msgpack  # noqa: F401
        import zmq  # noqa: F401
    except ImportError:
        raise BridgeError("ZeroMQ needs two more packages: pip install pyzmq msgpack") from None
    colours = "rgb" if options.rgb else "bgr"
    return ZmqTransport(options.endpoint, colours, options.follow_leader, clock)


def _advice(wanted: Collection[str], offered: Collection[str]) -> str:
    """On vectors that the project needs, and the node has never sent."""
    absent = sorted(t for t in wanted if t not in offered and not t.startswith("images/"))
    if not absent:
        return ""
    advice = "Choose with --qpos ARM=state/GROUP, or correct the project."
    if all(topic.startswith("action") for topic in absent):
        advice = "Some nodes send commands only while the arm is led: see --follow-leader."
    sent = ", ".join(sorted(offered))
    return f"The node sends no {', '.join(absent)}, only {sent}. {advice}"


class ZmqTransport:
    """One thread owns the socket. Without `leader_endpoint`, no socket can send to the node."""

    def __init__(self, endpoint: str, colours: str, leader_endpoint: str | None, clock: Clock):
        self._endpoint, self._colours, self._clock = endpoint, colours, clock
        self.groups: Groups = ()  # as the node first gave them, so that no odd message changes them
        self._knows_groups = False  # of the node that is connected now
        self._offered: dict[str, tuple[Kind, int]] = {}  # with when each was last heard
        self._listener: tuple[frozenset[str], Deliver] = (frozenset(), lambda message: None)
        self._first_heard_ns = self._regrouped_until_ns = 0
        self._gaps = Gaps()
        self._said: dict[str, str] = {}
        self._closing = threading.Event()
        self._leader = Leader(leader_endpoint, clock) if leader_endpoint else None
        self._commands_due_ns = clock.now_ns() + _LEADER_WAKES_NS if leader_endpoint else 0
        self._thread = threading.Thread(target=self._run, name="zmq", daemon=True)
        self._thread.start()

    def topics(self) -> dict[str, Kind]:
        now_ns = self._clock.now_ns()
        if now_ns < self._commands_due_ns and "action" not in self._offered:
            return {}  # or a project would be created without the commands
        since_ns = now_ns - _ON_OFFER_NS
        return {topic: kind for topic, (kind, at_ns) in self._offered.items() if at_ns > since_ns}

    def listen(self, topics: Collection[str], deliver: Deliver) -> None:
        self._listener = (frozenset(topics), deliver)

    def close(self) -> None:
        try:
            if self._leader:
                self._leader.close()
        finally:
            self._closing.set()
            self._thread.join()

    def _run(self) -> None:
        import zmq

        events = zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | zmq.EVENT_CONNECT_RETRIED
        options = {
            zmq.LINGER: 0,
            zmq.IPV6: "[" in self._endpoint,
            zmq.MAXMSGSIZE: MAX_MESSAGE_BYTES,
            zmq.RCVHWM: _QUEUED,
            # A listener never writes, so only these tell it that the node's computer lost power.
            zmq.TCP_KEEPALIVE: 1,
            zmq.TCP_KEEPALIVE_IDLE: 2,
            zmq.TCP_KEEPALIVE_INTVL: 1,
            zmq.TCP_KEEPALIVE_CNT: 3,
        }
        while not self._closing.is_set():
            with zmq.Context() as context, context.socket(zmq.SUB) as socket:
                for option, value in options.items():
                    socket.setsockopt(option, value)
                socket.subscribe(b"")
                with socket.get_monitor_socket(events) as monitor:
                    socket.connect(self._endpoint)
                    self._receive(socket, monitor)
                    socket.disable_monitor()

    def _receive(self, socket: zmq.Socket[bytes], monitor: zmq.Socket[bytes]) -> None:
        """Returns when ZeroMQ gives up, as it does in silence on a peer that breaks a rule."""
        import zmq
        from zmq.utils.monitor import recv_monitor_message

        poller = zmq.Poller()
        poller.register(socket, zmq.POLLIN)
        poller.register(monitor, zmq.POLLIN)
        greeted, broke_ns = False, None
        while not self._closing.is_set():
            ready = dict(poller.poll(_POLL_MS))
            now_ns = self._clock.now_ns()
            if socket in ready:  # first, so that a break is noted after all that came before it
                frame = socket.recv(copy=False)
                if not frame.more:  # any frame before the last is a prefix to subscribe by
                    self._read(frame.buffer, now_ns)
            elif monitor in ready:
                event = recv_monitor_message(monitor)["event"]
                if event == zmq.EVENT_DISCONNECTED:
                    self._gaps.interrupt()
                    broke_ns, self._knows_groups = now_ns, False
                elif event == zmq.EVENT_CONNECT_RETRIED:
                    self._note_absence(greeted)
                    greeted, broke_ns = False, None
                else:
                    greeted = True
            elif broke_ns is not None and now_ns - broke_ns > _RETRY_NS:
                self._say_change("link", _TOO_LARGE if greeted else self._no_node())
                if greeted:
                    self._lose_whole(_TOO_LARGE, now_ns)
                return

    def _no_node(self) -> str:
        return (
            f"No node publishes at {self._endpoint}. Start it, or check --endpoint:"
            " observations are usually on port 5555."
        )

    def _note_absence(self, was_connected: bool) -> None:
        self._say_change("link", self._no_node())
        if was_connected and self._leader:
            self._leader.note_break()

    def _read(self, payload: memoryview, heard_ns: int) -> None:
        try:
            observation = read_observation(payload, heard_ns, self._colours)
        except UnreadableError as error:
            self._lose_whole(str(error), heard_ns)
            return
        self._note(observation, heard_ns)
        self._tell(observation, heard_ns)
        stamp_ns = observation.stamp_ns
        for topic, count in self._gaps.missed(stamp_ns, heard_ns, observation.kinds).items():
            self._deliver(Lost(topic, "", stamp_ns, heard_ns, count, _MISSED))
        if heard_ns < self._regrouped_until_ns:
            self._deliver(Lost("", "", stamp_ns, heard_ns, 1, _REGROUPED))
            return
        for message in observation.messages:
            self._deliver(message)

    def _lose_whole(self, problem: str, heard_ns: int) -> None:
        self._gaps.missed(0, heard_ns, ())  # so that the next one's time does not count it again
        self._deliver(Lost("", "", 0, heard_ns, 1, problem))

    def _note(self, observation: Observation, heard_ns: int) -> None:
        # The latest come first, so that a new project has its arms in the node's order.
        offered = {topic: (kind, heard_ns) for topic, kind in observation.kinds.items()}
        for topic, offer in self._offered.items():
            if len(offered) < MAX_PARTS:
                offered.setdefault(topic, offer)
        self._offered = offered
        if not self._knows_groups and (groups := observation.groups()):
            if self.groups not in ((), groups):
                self._regrouped_until_ns = heard_ns + _REGROUPING_NS
            self.groups, self._knows_groups = groups, True
        if self._leader:
            self._leader.note_joints(observation.joints())

    def _tell(self, observation: Observation, heard_ns: int) -> None:
        self._first_heard_ns = self._first_heard_ns or heard_ns
        if heard_ns > max(self._first_heard_ns + _ON_OFFER_NS, self._commands_due_ns):
            self._say_change("absent", _advice(self._listener[0], self._offered))
        self._say_change("link", "", ended=f"Hearing the node at {self._endpoint}.")
        taken_over = "A person has taken over the arm." if observation.taken_over else ""
        self._say_change("take-over", taken_over, ended="The take-over has ended.")
        error = observation.take_over_error
        self._say_change("error", error and f"The node cannot let a person take over: {error}")

    def _say_change(self, subject: str, state: str, ended: str = "") -> None:
        """An empty state is the usual one, and a return to it is told as `ended`."""
        if state != self._said.get(subject, ""):
            self._said[subject] = state
            if state or ended:
                say(state or ended)

    def _deliver(self, message: Message) -> None:
        topics, deliver = self._listener
        if not message.topic or message.topic in topics:
            deliver(message)
