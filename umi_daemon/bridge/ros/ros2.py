"""Hears ROS 2 through the user's rclpy, from Humble on.

rclpy's executor rebuilds its wait set for each message, which is too slow for a robot. So it only
runs the services, and a thread of ours empties the subscriptions' queues.
"""

from __future__ import annotations

import argparse
import threading
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from itertools import accumulate, islice
from typing import Any, NamedTuple

from umi_daemon.bridge.messages import (
    FELL_BEHIND,
    BridgeError,
    Deliver,
    Groups,
    Kind,
    Lost,
    Message,
    Transport,
)
from umi_daemon.bridge.ros import common
from umi_daemon.bridge.ros.buffers import WANTED_BYTES, room_for_pictures
from umi_daemon.bridge.ros.common import add_arguments
from umi_daemon.bridge.takes import Answer, Takes
from umi_daemon.bridge.terminal import say
from umi_daemon.model.clock import Clock

__all__ = ["add_arguments", "connect"]

DRAIN_S = 0.002
GRAPH_POLL_S = 0.25  # how soon a new topic is noticed
PICTURE_DEPTH, VECTOR_DEPTH = 60, 2000  # two seconds of a camera, or of an arm at 1 kHz
NUMBER = "publication_sequence_number"  # which Humble does not give
MAX_SENDERS = 256  # of a topic
DROPPED = (
    "Messages were lost on their way to the bridge. Use a cable, publish compressed pictures, "
    f"or run `sudo sysctl net.core.rmem_max={WANTED_BYTES}` and start the bridge again."
)


def connect(options: argparse.Namespace, clock: Clock, takes: Takes) -> Transport:
    return Ros2(common.services(options, takes), clock)


class _Terms(NamedTuple):
    """A subscription is made anew when these change."""

    type: common.MessageType
    reliable: bool


class Senders:
    """rclpy does not say who published. Nodes that share a topic differ in their joints.

    Two that give the same joints show by their numbers, which keep going back. The sender's name
    then changes each time, so that the router refuses both.
    """

    def __init__(self) -> None:
        self._last: dict[str, tuple[int, bool]] = {}  # a number, and whether it was the other's

    def of(self, joints: Collection[str], number: int | None) -> str:
        name = " ".join(sorted(joints))
        if not (name and number):
            return name
        if len(self._last) > MAX_SENDERS:
            self._last.clear()
        before, is_other = self._last.get(name, (0, False))
        is_other ^= number <= before
        self._last[name] = number, is_other
        return f"{name} (another)" if is_other else name


class _Subscription:
    def __init__(self, node: Any, topic: str, terms: _Terms, clock: Clock) -> None:
        self.terms = terms
        self._node = node
        self._topic = topic
        self._clock = clock
        self._depth = PICTURE_DEPTH if terms.type.kind is Kind.PICTURE else VECTOR_DEPTH
        self._emptied_ns = clock.now_ns()
        self._last_number: int | None = None
        self._senders = Senders()
        qos = common.need("rclpy.qos")
        policy = qos.ReliabilityPolicy
        reliability = policy.RELIABLE if terms.reliable else policy.BEST_EFFORT
        unserved = common.need("rclpy.callback_groups").ReentrantCallbackGroup()
        unserved.can_execute = lambda entity: False  # keeps the executor away
        self._subscription = node.create_subscription(
            terms.type.load(),
            topic,
            lambda message: None,
            qos.QoSProfile(depth=self._depth, reliability=reliability),
            callback_group=unserved,
        )
        # As bytes, since Fast DDS silently skips a message that it cannot decode.
        self._take = partial(self._subscription.handle.take_message, terms.type.load(), True)
        self._decode = common.need("rclpy.serialization").deserialize_message
        self._dropped = 0
        self._losses = _loss_event(self._subscription, topic)

    def drain(self) -> Iterator[Message]:
        """What has come since the last time, and what should have."""
        began_ns = self._clock.now_ns()
        taken = list(islice(iter(self._take, None), self._depth))
        if taken:
            dropped = self._newly_dropped()
            number = taken[-1][1].get(NUMBER)
            overrun = len(taken) == self._depth and self._overwritten(number, dropped)
            self._last_number = number
            for count, problem in ((dropped, DROPPED), (overrun, FELL_BEHIND)):
                if count:
                    yield Lost(self._topic, "", 0, self._emptied_ns, count, problem)
        dates_ns = [info["received_timestamp"] for _, info in taken]
        times_ns = heard_times(dates_ns, self._clock, self._emptied_ns)
        for (data, info), heard_ns in zip(taken, times_ns):
            yield self._read(data, info.get(NUMBER), heard_ns)
        self._emptied_ns = began_ns

    def close(self) -> None:
        if self._losses:
            self._losses.destroy_when_not_in_use()
        self._node.destroy_subscription(self._subscription)

    def _read(self, data: bytes, number: int | None, heard_ns: int) -> Message:
        try:
            message = self._decode(data, self._subscription.msg_type)
        except (RuntimeError, ValueError, SystemError, MemoryError):  # as bad bytes may cause
            return Lost(self._topic, "", 0, heard_ns, 1, common.UNREADABLE)
        sender = self._senders.of(getattr(message, "name", ()), number)
        return self.terms.type.read(message, self._topic, sender, heard_ns)

    def _newly_dropped(self) -> int:
        before = self._dropped
        if self._losses:
            self._dropped = self._losses.take_event().total_count
        return self._dropped - before

    def _overwritten(self, number: int | None, dropped: int) -> int:
        """A full queue drops its oldest. Only a lone publisher's numbers tell how many."""
        if number and self._last_number and self._node.count_publishers(self._topic) == 1:
            return max(0, number - self._last_number - self._depth - dropped)
        return 1


def heard_times(dates_ns: list[int], clock: Clock, since_ns: int) -> list[int]:
    """On our clock, of a queue's messages. Their dates of arrival may be 0, or may have jumped.

    A message that was sent again arrives after its successors, but was sent before them.
    """
    if not dates_ns:
        return []
    wall_ns, now_ns = clock.wall_ns(), clock.now_ns()
    times_ns = [now_ns - max(0, wall_ns - (date_ns or wall_ns)) for date_ns in dates_ns]
    return [max(since_ns, each) for each in accumulate(reversed(times_ns), min)][::-1]


def _loss_event(subscription: Any, topic: str) -> Any:
    """The middleware's count of the gaps in each publisher's numbers."""
    native = common.need("rclpy.impl.implementation_singleton").rclpy_implementation
    event = getattr(native, "EventHandle", None) or native.QoSEvent  # Humble's name
    try:
        lost = native.rcl_subscription_event_type_t.RCL_SUBSCRIPTION_MESSAGE_LOST
        return event(subscription.handle, lost)
    except native.UnsupportedEventTypeError:
        say(f"{topic}: this ROS middleware cannot count lost messages.")
        return None


class Ros2:
    groups: Groups = ()

    def __init__(self, calls: dict[str, Callable[[], Answer]], clock: Clock) -> None:
        rclpy = common.need("rclpy")
        trigger = common.need("std_srvs.srv").Trigger
        self._clock = clock
        self._wanted: frozenset[str] = frozenset()
        self._deliver: Deliver = lambda message: None
        self._subscriptions: dict[str, _Subscription] = {}
        self._types: dict[str, list[str]] = {}  # that each topic's publishers have, oldest first
        self._lock = threading.RLock()  # of the subscriptions
        self._closing = threading.Event()
        self._context = rclpy.Context()  # rclpy takes the signals only for its default one
        try:
            with room_for_pictures(rclpy.get_rmw_implementation_identifier()) as self._has_room:
                rclpy.init(args=[], context=self._context)
                self._node = rclpy.create_node(
                    "umi_bridge", context=self._context, start_parameter_services=False
                )
        except RuntimeError as error:
            raise BridgeError(f"ROS 2 does not start. Check its settings: {error}") from None
        for name, call in calls.items():
            self._node.create_service(trigger, name, partial(self._answer, call))
        self._executor = common.need("rclpy.executors").SingleThreadedExecutor(
            context=self._context
        )
        self._executor.add_node(self._node)
        self._threads = [
            threading.Thread(target=work, name="ros2", daemon=True)
            for work in (self._serve, self._hear)
        ]
        for thread in self._threads:
            thread.start()

    def topics(self) -> dict[str, Kind]:
        return {
            topic: known.kind
            for topic, _ in self._node.get_topic_names_and_types()
            for publisher in self._node.get_publishers_info_by_topic(topic)
            if (known := common.message_type(publisher.topic_type)) and known.kind
        }

    def listen(self, topics: Collection[str], deliver: Deliver) -> None:
        with self._lock:
            self._deliver = deliver
            self._wanted = frozenset({*topics, common.CLOCK_TOPIC})
            self._follow_graph()

    def close(self) -> None:
        self._closing.set()
        self._executor.wake()
        for thread in self._threads:
            thread.join()
        for subscription in self._subscriptions.values():
            subscription.close()
        self._executor.shutdown()
        self._node.destroy_node()
        self._context.shutdown()

    def _serve(self) -> None:
        while not self._closing.is_set():
            with suppress(RuntimeError):  # a caller that has gone cannot be answered
                self._executor.spin_once(GRAPH_POLL_S)

    def _answer(self, call: Callable[[], Answer], _: object, response: Any) -> Any:
        self._drain()  # what came before the call counts as heard
        response.success, response.message = call()
        return response

    def _hear(self) -> None:
        due_s = 0.0
        while not self._clock.wait(self._closing, DRAIN_S):
            self._drain()
            if self._clock.now_s() >= due_s:
                self._follow_graph()
                due_s = self._clock.now_s() + GRAPH_POLL_S

    def _drain(self) -> None:
        with self._lock:
            heard = [message for each in self._subscriptions.values() for message in each.drain()]
            for message in sorted(heard, key=lambda message: message.heard_ns):
                self._deliver(message)

    def _follow_graph(self) -> None:
        with self._lock:
            for topic in self._subscriptions.keys() - self._wanted:
                self._subscriptions.pop(topic).close()
            for topic in self._wanted.intersection(dict(self._node.get_topic_names_and_types())):
                terms, current = self._terms(topic), self._subscriptions.get(topic)
                if terms and (current is None or current.terms != terms):
                    if current:
                        self._drain()
                        self._subscriptions.pop(topic).close()
                    self._subscriptions[topic] = _Subscription(
                        self._node, topic, terms, self._clock
                    )

    def _terms(self, topic: str) -> _Terms | None:
        """By the newest type, since a killed publisher lingers in the graph."""
        publishers = self._node.get_publishers_info_by_topic(topic)
        names = {publisher.topic_type for publisher in publishers}
        earlier = self._types.get(topic, [])
        new = sorted(names.difference(earlier))
        self._types[topic] = [name for name in earlier if name in names] + new
        for name in new:
            if not common.message_type(name):
                say(f"{topic}: {common.wrong_type(name)}")
        known = next(filter(None, map(common.message_type, reversed(self._types[topic]))), None)
        return known and _Terms(known, self._needs_resending(known, publishers))

    def _needs_resending(self, known: common.MessageType, publishers: list[Any]) -> bool:
        """Best effort hears every publisher and slows none. But pictures that have no room are
        lost by it, and take other messages along."""
        kinds = {known.kind, *(each.terms.type.kind for each in self._subscriptions.values())}
        crowded = Kind.PICTURE in kinds and not self._has_room
        return crowded and all(p.qos_profile.reliability.name == "RELIABLE" for p in publishers)
