"""What a robot costs that publishes 14 joints and their commands at 1 kHz, during a take."""

import itertools
import math
import time
from functools import partial

import psutil

from benchmarks.report import Figure, main
from tests.support.background import in_background
from tests.support.robot import RobotCell
from umi_daemon.client import Client

HZ, JOINTS, SECONDS = 1000, 14, 10


def move(client, done):
    began_s = time.monotonic()
    for tick in itertools.count():
        if done.wait(max(began_s + tick / HZ - time.monotonic(), 0)):
            return
        client.publish("qpos", [math.sin(tick / HZ + joint) for joint in range(JOINTS)])
        client.publish("action_qpos", [math.cos(tick / HZ + joint) for joint in range(JOINTS)])


def measure(setup):
    with RobotCell(setup.scratch / "robot") as cell, Client(cell.url) as client:
        task = cell.new_robot_task(arms={"main": [f"j{joint}" for joint in range(JOINTS)]})
        processes = {"publisher": psutil.Process(), "daemon": psutil.Process(cell.daemon.pid)}
        with in_background(partial(move, client)), client.episode(task):
            for process in processes.values():
                process.cpu_percent()
            time.sleep(SECONDS)
            shares = {name: process.cpu_percent() for name, process in processes.items()}
            behind_s = client.status()["devices"]["streams"]["qpos"]["silent_s"]
    for name, share in shares.items():
        yield Figure(f"CPU of the {name}", share, "{:.0f}%")
    yield Figure("Age of the newest reading", behind_s * 1000, "{:.0f} ms")


if __name__ == "__main__":
    main(measure)
