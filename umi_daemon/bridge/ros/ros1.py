"""Hears ROS 1 through the user's rospy.

rospy waits for a missing master without end, and never notices a new one. So a thread of its own
subscribes, and registers us again with a master that does not know us.
"""

from __future__ import annotations

import argparse
import socket
import threading
from collections.abc import Callable, Collection
from http.client import HTTPException
from typing import Any
from xmlrpc.client import Error as RpcError
from xmlrpc.client import ServerProxy

from umi_daemon.bridge.messages import BridgeError, Deliver, Groups, Kind, Lost, Message, Transport
from umi_daemon.bridge.ros import common
from umi_daemon.bridge.ros.common import add_arguments
from umi_daemon.bridge.takes import Answer, Takes
from umi_daemon.bridge.terminal import say
from umi_daemon.model.clock import Clock

__all__ = ["add_arguments", "connect"]

READ_BYTES = 4 * 2**20  # a whole picture in one read
MASTER_POLL_S, MASTER_TIMEOUT_S = 1, 3
DROPPED = "The publisher dropped messages. Give it a longer queue, or a faster network."


def connect(options: argparse.Namespace, clock: Clock, takes: Takes) -> Transport:
    return Ros1(common.services(options, takes), clock)


class Numbering:
    """Finds the gaps in one publisher's `header.seq`.

    A node that thins a topic out passes on numbers that always leap, and loses nothing. So a gap
    counts only once the publisher has been seen to count in ones.
    """

    def __init__(self) -> None:
        self._last: int | None = None
        self._counts_in_ones = False

    def missed_before(self, number: int) -> int:
        step = 0 if self._last is None else number - self._last
        self._last = number
        self._counts_in_ones |= step == 1
        return max(0, step - 1) if self._counts_in_ones else 0


class _Subscription:
    """It takes any type as bytes, so a bad message is counted and ends no connection."""

    def __init__(self, rospy: Any, topic: str, clock: Clock, deliver: Deliver) -> None:
        self._topic = topic
        self._clock = clock
        self._deliver = deliver
        self._numberings: dict[str, Numbering] = {}
        self._classes: dict[str, Any] = {}
        # With a queue_size, rospy drops what it has already received.
        self.subscriber = rospy.Subscriber(
            topic, rospy.AnyMsg, self._hear, buff_size=READ_BYTES, tcp_nodelay=True
        )

    def _hear(self, packed: Any) -> None:
        heard_ns = self._clock.now_ns()
        connection = packed._connection_header
        sender = connection.get("callerid", "")
        try:
            known, message = self._unpack(packed._buff, connection)
        except BridgeError as error:
            self._numberings.pop(sender, None)  # or its number would be counted again, as a gap
            self._deliver(Lost(self._topic, sender, 0, heard_ns, 1, str(error)))
            return
        # A latching publisher also spends a number on each new subscriber.
        if hasattr(message, "header") and connection.get("latching") != "1":
            numbering = self._numberings.setdefault(sender, Numbering())
            if missed := numbering.missed_before(message.header.seq):
                self._deliver(Lost(self._topic, sender, 0, heard_ns, missed, DROPPED))
        self._deliver(known.read(message, self._topic, sender, heard_ns))

    def _unpack(self, data: bytes, connection: dict[str, str]) -> tuple[common.MessageType, Any]:
        name = connection.get("type", "")
        known = common.message_type(name)
        if known is None:
            raise BridgeError(common.wrong_type(name))
        if name not in self._classes:
            self._classes[name] = known.load()
        message = self._classes[name]()
        if connection.get("md5sum") != message._md5sum:
            raise BridgeError(f"The publisher's {name} differs from this ROS's. Rebuild it.")
        try:
            return known, message.deserialize(data)
        except Exception:  # genpy lets through whatever bad bytes cause
            raise BridgeError(common.UNREADABLE) from None


class Ros1:
    groups: Groups = ()

    def __init__(self, calls: dict[str, Callable[[], Answer]], clock: Clock) -> None:
        self._rospy = common.need("rospy")
        self._trigger = common.need("std_srvs.srv").Trigger
        self._graph = common.need("rosgraph")
        self._calls = calls
        self._clock = clock
        self._wanted: frozenset[str] = frozenset()
        self._deliver: Deliver = lambda message: None
        self._subscriptions: dict[str, _Subscription] = {}
        self._services: dict[str, Any] = {}
        self._closing, self._wake = threading.Event(), threading.Event()
        self._no_answer = (OSError, HTTPException, RpcError, self._graph.MasterException)
        socket.setdefaulttimeout(MASTER_TIMEOUT_S)  # rospy's calls to the master have no other
        try:
            self._master_uri = self._master().master_uri
        except ValueError:
            raise BridgeError("Set ROS_MASTER_URI to an address like http://HOST:11311.") from None
        threading.Thread(target=self._follow_master, name="ros1", daemon=True).start()

    def topics(self) -> dict[str, Kind]:
        try:
            published = self._master().getPublishedTopics("")
        except self._no_answer:
            return {}
        types = {topic: common.message_type(name) for topic, name in published}
        return {topic: known.kind for topic, known in types.items() if known and known.kind}

    def listen(self, topics: Collection[str], deliver: Deliver) -> None:
        self._deliver = deliver
        self._wanted = frozenset({*topics, common.CLOCK_TOPIC})
        self._wake.set()

    def close(self) -> None:
        """rospy leaves the master when Python ends, so a slow master delays no last batch."""
        self._wanted = frozenset()
        self._closing.set()
        self._wake.set()

    def _master(self) -> Any:
        """A new connection, as threads cannot share one."""
        return self._graph.Master(self._rospy.get_name())

    def _follow_master(self) -> None:
        answered = True
        while not self._closing.is_set():
            self._wake.clear()
            try:
                self._catch_up()
                answered = True
            except self._no_answer:
                if answered:
                    say(f"Waiting for the ROS master at {self._master_uri}.")
                answered = False
            except self._rospy.ROSException:
                if not self._rospy.is_shutdown():
                    raise
            if self._rospy.is_shutdown() and not self._closing.is_set():
                raise BridgeError("ROS has shut the bridge's node down.")
            self._clock.wait(self._wake, MASTER_POLL_S)

    def _catch_up(self) -> None:
        _, subscribers, services = map(dict, self._master().getSystemState())
        if self._rospy.get_node_uri() is None:
            self._start_node()
        else:
            self._register_again(subscribers, services)
        wanted = self._wanted
        for topic in self._subscriptions.keys() - wanted:
            self._subscriptions.pop(topic).subscriber.unregister()
        for topic in wanted - self._subscriptions.keys():
            self._subscriptions[topic] = _Subscription(self._rospy, topic, self._clock, self._pass)

    def _pass(self, message: Message) -> None:
        if message.topic in self._wanted:
            self._deliver(message)

    def _start_node(self) -> None:
        # Anonymous, since the master ends a node whose name another takes.
        self._rospy.init_node(
            "umi_bridge",
            argv=[],
            anonymous=True,
            disable_signals=True,
            disable_rostime=True,
            disable_rosout=True,
        )
        for name, call in self._calls.items():  # rospy gives each caller a thread
            self._services[name] = self._rospy.Service(
                name, self._trigger, lambda _, call=call: tuple(call())
            )

    def _register_again(self, subscribers: dict[str, list[str]], services: dict[str, Any]) -> None:
        """Whatever the master has forgotten. Publishers that outlived it stay connected."""
        node, address = self._rospy.get_name(), self._rospy.get_node_uri()
        for name in self._services.keys() - services.keys():
            self._master().registerService(name, self._services[name].uri, address)
        for topic in self._subscriptions:
            if node not in subscribers.get(topic, ()):
                publishers = self._master().registerSubscriber(topic, "*", address)
                with ServerProxy(address) as own_node:
                    own_node.publisherUpdate(node, topic, publishers)
