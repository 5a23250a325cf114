"""A robot's node on EVA's ZeroMQ wire, written from the wire's description.

As a program it publishes the known robot, and prints the `target` of each message that it gets:

    python tests/support/eva_node.py FOLDER OBSERVATION_PORT ACTION_PORT [--rgb] [--led]
"""

import argparse
import struct

import msgpack
import zmq
from zmq.utils.monitor import recv_monitor_message


def array(data, dtype, *shape):
    return {b"__ndarray__": True, b"data": data, b"dtype": dtype, b"shape": shape}


def floats(values):
    return array(struct.pack(f"<{len(values)}f", *values), "<f4", len(values))


class EvaNode:
    """It binds both sockets. A port of 0 is any free one."""

    def __init__(self, observation_port=0, action_port=0):
        self._context = zmq.Context()
        self._context.linger = 0
        self._observations = self._context.socket(zmq.XPUB)  # a PUB that shows who subscribes
        self._observations.setsockopt(zmq.XPUB_VERBOSE, 1)
        self._actions = self._context.socket(zmq.SUB)
        self._actions.subscribe(b"")
        self._callers = self._actions.get_monitor_socket(zmq.EVENT_ACCEPTED)
        self.endpoint = _bind(self._observations, observation_port)
        self.action_endpoint = _bind(self._actions, action_port)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self._context.destroy()

    def has_new_listener(self):
        while self._observations.poll(0):
            if self._observations.recv() == b"\x01":
                return True
        return False

    def publish(self, observation):
        packed = observation if isinstance(observation, bytes) else msgpack.packb(observation)
        self._observations.send(packed, copy=False)

    def actions(self):
        """Those that came since the last call."""
        while self._actions.poll(0):
            yield msgpack.unpackb(self._actions.recv())

    def connections(self):
        """To the action port, since the last call."""
        while self._callers.poll(0):
            yield recv_monitor_message(self._callers)


def _bind(socket, port):
    socket.bind(f"tcp://127.0.0.1:{port or '*'}")
    return socket.last_endpoint.decode()


def main():
    from bridge_robot import ARMS, SECOND_NS, KnownRobot, stamp_ns

    parser = argparse.ArgumentParser()
    parser.add_argument("folder")
    parser.add_argument("ports", type=int, nargs=2)
    parser.add_argument("--rgb", action="store_true")
    parser.add_argument("--led", action="store_true", help="commands only after collect_start")
    parser.add_argument("--joints-only", action="store_true", help="no poses")
    options = parser.parse_args()
    robot, encoding = KnownRobot(options.folder), "rgb8" if options.rgb else "bgr8"
    kinds = {"state": "qpos"} if options.joints_only else {"state": "qpos", "eef": "eef"}
    commands = {"state": "action", "eef": "action_eef"}
    collecting, pictures = not options.led, 0
    with EvaNode(*options.ports) as node:
        for _, number, true_ns in robot.ticks({"all": robot.hz}):
            observation = {"t": stamp_ns(true_ns) / SECOND_NS, "images": {}}
            for key, stream in kinds.items():
                observation[key] = {arm: floats(robot.send(stream, arm, true_ns)) for arm in ARMS}
                if collecting:
                    parts = [robot.send(f"action_{stream}", arm, true_ns) for arm in ARMS]
                    observation[commands[key]] = floats(parts[0] + parts[1])
            if number * robot.fps >= pictures * robot.hz:
                for camera in robot.cameras:
                    pixels = robot.send_pixels(camera, pictures, true_ns, encoding)
                    observation["images"][camera] = array(
                        pixels, "|u1", robot.height, robot.width, 3
                    )
                pictures += 1
                for _ in node.connections():
                    print("connected", flush=True)
                for action in node.actions():
                    print(action["target"], flush=True)
                    collecting = action["target"] == "collect_start" or not options.led
            node.publish(observation | {"hil_supported": True, "hil_active": False})


if __name__ == "__main__":
    main()
