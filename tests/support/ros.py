"""Real ROS 1 and ROS 2, in a network namespace that has nothing but loopback.

with private_network(), BridgeCell(tmp_path) as cell:
    cell.prepare_robot()
    ros = Ros(cell, "ros2")
    ros.start_robot()
    ros.bridge("--create", "Bench")
"""

import ctypes
import os
import pickle
import socket
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.programs import need
from tests.support.waiting import PATIENCE_S, wait_for

SUPPORT = Path(__file__).parent
CLONE_NEWNET = 0x40000000
MASTER = ("127.0.0.1", 11311)
MASTER_COMMAND = ("/usr/bin/python3", "/usr/bin/rosmaster", "--core")
DEBIAN_PACKAGES = (
    "python3-rospy python3-rosmaster python3-std-srvs python3-pil "
    "python3-sensor-msgs python3-geometry-msgs python3-trajectory-msgs"
)


@contextmanager
def private_network():
    """Moves this thread there, and so all that it starts. DDS binds every address it finds."""
    ip = need("ip", "iproute2")
    libc = ctypes.CDLL(None, use_errno=True)
    with Path("/proc/thread-self/ns/net").open() as home:
        if libc.unshare(CLONE_NEWNET):
            pytest.skip("needs root, to make a network namespace")
        try:
            subprocess.run([ip, "link", "set", "lo", "up"], check=True)
            yield
        finally:
            assert libc.setns(home.fileno(), CLONE_NEWNET) == 0


def ros_python(version):
    if version == "ros1":
        need("rosmaster", DEBIAN_PACKAGES)
        return Path("/usr/bin/python3")
    folder = os.environ.get("UMI_ROS2") or Path.home() / ".cache/umi-daemon/ros2"
    if not Path(folder, "installed").exists():
        pytest.skip("needs ROS 2: make ros2")
    return Path(folder, "bin/python")


def ros_environment(folder):
    """With none of the developer's own ROS settings."""
    assert [name for _, name in socket.if_nameindex()] == ["lo"], "use private_network"
    return {
        "PATH": os.environ["PATH"],
        "PYTHONPATH": str(SUPPORT.parents[1]),
        "PYTHONUNBUFFERED": "1",
        "ROS_HOME": str(folder / "ros"),
        "ROS_LOG_DIR": str(folder / "ros"),
        "ROS_IP": MASTER[0],
        "ROS_MASTER_URI": "http://{}:{}".format(*MASTER),
    }


def master_answers():
    with socket.socket() as probe:
        return probe.connect_ex(MASTER) == 0


@contextmanager
def running_master(environment):
    ros_python("ros1")
    with subprocess.Popen(MASTER_COMMAND, env=environment, stdout=subprocess.DEVNULL) as master:
        try:
            wait_for(master_answers)
            yield
        finally:
            master.kill()


class Peer:
    """Has the methods of a `Node` or a `Transport` of ros_peer.py. It must end by itself."""

    def __init__(self, role, version, environment):
        command = [ros_python(version), SUPPORT / "ros_peer.py", role, version]
        self.process = subprocess.Popen(
            command, env=environment, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )

    def __enter__(self):
        return self

    def __exit__(self, error_type, *_):
        with self.process:
            try:
                self.process.stdin.close()
                assert error_type or self.process.wait(PATIENCE_S) == 0
            finally:
                self.process.kill()

    def __getattr__(self, method):
        def call(*arguments, **keywords):
            pickle.dump((method, arguments, keywords), self.process.stdin)
            self.process.stdin.flush()
            return pickle.load(self.process.stdout)

        return call


class Ros:
    """ROS's side of a `BridgeCell`, which ends what is started here."""

    def __init__(self, cell, version):
        self.cell, self.version = cell, version
        self.python, self.env = ros_python(version), ros_environment(cell.folder)
        if version == "ros1":
            cell.spawn("master", *MASTER_COMMAND, env=self.env)
            wait_for(master_answers)

    def start_robot(self, *options, name="node"):
        """The options are those of ros_node.py."""
        script = SUPPORT / "ros_node.py"
        folder = self.cell.robot.folder
        self.cell.spawn(name, self.python, script, self.version, folder, *options, env=self.env)

    def bridge(self, *options):
        command = [self.python, "-m", "umi_daemon.bridge"]
        return self.cell.bridge(self.version, *options, env=self.env, command=command)
