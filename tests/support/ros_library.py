"""One face for rospy and rclpy, for the test nodes. They run in ROS's own Python."""

import array
import importlib
import os

QUEUE = 1000


def message_class(name):
    package, kind = name.split("/")
    return getattr(importlib.import_module(f"{package}.msg"), kind)


class Ros1:
    def __init__(self):
        import rospy

        self._rospy = rospy
        rospy.init_node("test_node", anonymous=True, disable_rostime=True, disable_rosout=True)

    def publisher(self, topic, kind, reliable=False, queue=QUEUE):
        return self._rospy.Publisher(topic, message_class(kind), queue_size=queue)

    def listeners(self, publisher):
        return publisher.get_num_connections()

    def set_time(self, time, ns):
        time.secs, time.nsecs = divmod(ns, 10**9)

    def octets(self, data):
        return data

    def publish_bytes(self, publisher, data):
        message = publisher.data_class()
        kind = type("Broken", (type(message),), {"serialize": lambda _, out: out.write(data)})
        publisher.publish(kind())

    def call(self, service):
        from std_srvs.srv import Trigger

        self._rospy.wait_for_service(service)
        return self._rospy.ServiceProxy(service, Trigger)()

    def close(self):
        self._rospy.signal_shutdown("done")


class Ros2:
    def __init__(self):
        import rclpy

        self._rclpy = rclpy
        rclpy.init()
        self.node = rclpy.create_node(f"test_node_{os.getpid()}", start_parameter_services=False)
        self._clients = {}

    def publisher(self, topic, kind, reliable=False, queue=10):
        from rclpy.qos import QoSProfile, ReliabilityPolicy

        policy = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        qos = QoSProfile(depth=queue, reliability=policy)
        return self.node.create_publisher(message_class(kind), topic, qos)

    def listeners(self, publisher):
        return publisher.get_subscription_count()

    def set_time(self, time, ns):
        time.sec, time.nanosec = divmod(ns, 10**9)

    def octets(self, data):
        return array.array("B", data)  # anything else is checked byte by byte

    def publish_bytes(self, publisher, data):
        publisher.publish(b"\0\1\0\0" + data)  # little-endian CDR

    def call(self, service):
        from std_srvs.srv import Trigger

        if service not in self._clients:
            self._clients[service] = self.node.create_client(Trigger, service)
        self._clients[service].wait_for_service()
        answer = self._clients[service].call_async(Trigger.Request())
        self._rclpy.spin_until_future_complete(self.node, answer)
        return answer.result()

    def close(self):
        self.node.destroy_node()
        self._rclpy.try_shutdown()


LIBRARIES = {"ros1": Ros1, "ros2": Ros2}
