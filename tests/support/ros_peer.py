"""An object in ROS's Python, whose methods `tests.support.ros.Peer` calls over a pipe."""

import argparse
import dataclasses
import functools
import os
import pickle
import sys
import threading

from ros_library import LIBRARIES, message_class

from umi_daemon.bridge.messages import RawPicture
from umi_daemon.bridge.ros import ros1, ros2
from umi_daemon.bridge.takes import Answer
from umi_daemon.model.clock import Clock

TIMES = ("header.stamp", "clock", "time_from_start")


class Node:
    """Somebody else's."""

    def __init__(self, version):
        self._ros = LIBRARIES[version]()
        self._publishers = {}
        self.close = self._ros.close

    def advertise(self, topic, kind, **how):
        self._publishers[topic] = self._ros.publisher(topic, kind, **how), kind

    def listeners(self, topic):
        return self._ros.listeners(self._publishers[topic][0])

    def reliabilities(self, topic):
        """Of ROS 2's subscribers."""
        subscribers = self._ros.node.get_subscriptions_info_by_topic(topic)
        return [each.qos_profile.reliability.name for each in subscribers]

    def publish(self, topic, fields, times=1):
        publisher, kind = self._publishers[topic]
        message = self._message(kind, fields)
        for _ in range(times):
            publisher.publish(message)

    def publish_bytes(self, topic, data):
        self._ros.publish_bytes(self._publishers[topic][0], data)

    def call(self, service):
        answer = self._ros.call(service)
        return answer.success, answer.message

    def _message(self, kind, fields):
        message = message_class(kind)()
        for path, value in fields.items():
            *parents, name = path.split(".")
            owner = functools.reduce(getattr, parents, message)
            if path in TIMES:
                self._ros.set_time(getattr(owner, name), value)
            elif name == "points":
                point = "trajectory_msgs/JointTrajectoryPoint"
                owner.points = [self._message(point, each) for each in value]
            else:
                setattr(owner, name, self._ros.octets(value) if type(value) is bytes else value)
        return message


class Transport:
    """Ours, with a save that lasts until `finish_saving`."""

    def __init__(self, version):
        self._heard = []
        self._saving, self._saved, self._running = (threading.Event() for _ in range(3))
        self._running.set()
        options = argparse.Namespace(services="/umi", listen=False)
        self._transport = {"ros1": ros1, "ros2": ros2}[version].connect(options, Clock(), self)
        self.topics, self.close = self._transport.topics, self._transport.close
        self.is_saving, self.finish_saving = self._saving.is_set, self._saved.set
        self.stall, self.resume = self._running.clear, self._running.set

    def listen(self, *topics):
        self._transport.listen(topics, self._deliver)

    def heard(self, topic):
        return [message for message in self._heard[:] if message.topic == topic]

    def _deliver(self, message):
        if isinstance(message, RawPicture):
            message = dataclasses.replace(message, data=bytes(message.data[:100]))
        self._heard.append(message)
        self._running.wait()

    def start(self):
        return Answer(False, "No picture from 顶部")

    def save(self):
        self._saving.set()
        self._saved.wait()
        return Answer(True, "Saved")

    discard = start


def serve(role, version):
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    peer = {"node": Node, "transport": Transport}[role](version)
    while sys.stdin.buffer.peek(1):
        method, arguments, keywords = pickle.load(sys.stdin.buffer)
        pickle.dump(getattr(peer, method)(*arguments, **keywords), answers)
        answers.flush()
    peer.close()


if __name__ == "__main__":
    serve(*sys.argv[1:])
