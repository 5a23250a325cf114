"""Publishes `KnownRobot` on ROS 1 or ROS 2, until its standard input closes.

By default each arm has a topic for its joints and one for its commands, and pictures are raw.
"""

import argparse
import random

from bridge_robot import ARMS, KnownRobot, stamp_ns
from ros_library import LIBRARIES, message_class

SIMULATION_SPEED = 0.5
CLOCK_HZ = 200


class Node:
    def __init__(self, options):
        self.options = options
        self.robot = KnownRobot(options.folder)
        self.ros = LIBRARIES[options.version]()
        self._publishers = {}

    def run(self):
        rates = self.robot.rates
        rates = {source: rates[source] for source in self.options.only or rates}
        if self.options.clock:
            rates["clock"] = CLOCK_HZ
        for source, number, true_ns in self.robot.ticks(rates):
            if source == "clock":
                tick = message_class("rosgraph_msgs/Clock")()
                self.ros.set_time(tick.clock, self._stamp_ns(true_ns))
                self._publish("/clock", "rosgraph_msgs/Clock", tick)
            elif source in ARMS:
                self._send_arm(source, true_ns)
            else:
                self._send_picture(source, number, true_ns)
        self.ros.close()

    def _send_arm(self, arm, true_ns):
        joints = self.robot.send("qpos", arm, true_ns)
        command = self.robot.send("action_qpos", arm, true_ns)
        if not self.options.varied:
            self._send_joints(f"/{arm}/joint_states", ARMS[arm], joints, true_ns)
            self._send_joints(f"/{arm}/joint_commands", ARMS[arm], command, true_ns)
            return
        shuffled = random.sample(list(zip(ARMS[arm], joints, strict=True)), len(joints))
        self._send_joints("/joint_states", *zip(*shuffled, strict=True), true_ns)
        if arm == "left":
            self._send_joints("/left/joint_commands", ARMS[arm], command, None)
        else:
            array = message_class("std_msgs/Float64MultiArray")(data=[9.0, 9.0, *command])
            array.layout.data_offset = 2
            self._publish("/right/joint_commands", "std_msgs/Float64MultiArray", array)
        pose = message_class("geometry_msgs/PoseStamped")()
        at, turn = pose.pose.position, pose.pose.orientation
        at.x, at.y, at.z, turn.w, turn.x, turn.y, turn.z, _ = self.robot.send("eef", arm, true_ns)
        self._publish(f"/{arm}/pose", "geometry_msgs/PoseStamped", pose, true_ns)

    def _send_joints(self, topic, names, values, true_ns):
        kind = "sensor_msgs/JointState"
        message = message_class(kind)(name=list(names), position=list(values))
        self._publish(topic, kind, message, true_ns)

    def _send_picture(self, camera, number, true_ns):
        robot, topic = self.robot, f"/{camera}/image_raw"
        if robot.jpeg_file(camera, 0).exists():
            kind, topic = "sensor_msgs/CompressedImage", f"{topic}/compressed"
            data, fields = robot.send_jpeg(camera, number, true_ns), {"format": "jpeg"}
        else:
            kind, padding = "sensor_msgs/Image", 5 * self.options.varied
            encoding = "bgr8" if camera == "left_wrist" else "rgb8"
            data = robot.send_pixels(camera, number, true_ns, encoding, padding)
            fields = {"width": robot.width, "height": robot.height, "encoding": encoding}
            fields["step"] = 3 * robot.width + padding
        message = message_class(kind)(data=self.ros.octets(data), **fields)
        self._publish(topic, kind, message, true_ns)

    def _publish(self, topic, kind, message, true_ns=None):
        if true_ns:
            self.ros.set_time(message.header.stamp, self._stamp_ns(true_ns))
        if topic not in self._publishers:
            self._publishers[topic] = self.ros.publisher(topic, kind, self.options.reliable)
        self._publishers[topic].publish(message)

    def _stamp_ns(self, true_ns):
        if self.options.simulated_since:
            return round((true_ns - self.options.simulated_since) * SIMULATION_SPEED)
        return stamp_ns(true_ns)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("version", choices=LIBRARIES)
    parser.add_argument("folder")
    parser.add_argument("--only", nargs="+", help="These arms and cameras")
    parser.add_argument("--reliable", action="store_true", help="On ROS 2, and not best effort")
    parser.add_argument(
        "--varied",
        action="store_true",
        help="Shuffled joints on one topic, poses, commands with no stamp, and padded rows",
    )
    parser.add_argument("--simulated-since", type=int, help="The true time at which stamps are 0")
    parser.add_argument("--clock", action="store_true", help="Publish /clock")
    Node(parser.parse_args()).run()
