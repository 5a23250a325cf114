"""What a robot costs that publishes 14 joints and their commands at 1 kHz, during a take."""

import itertools
import math
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import partial

import psutil

from benchmarks.report import Figure, main
from tests.support.background import in_background
from tests.support.robot import RobotCell
from tests.support.waiting import wait_for
from umi_daemon.client import Client, ClientError

HZ, JOINTS, SECONDS = 1000, 14, 10


def move(client, done):
    began_s = time.monotonic()
    for tick in itertools.count():
        if done.wait(max(began_s + tick / HZ - time.monotonic(), 0)):
            return
        client.publish("qpos", [math.sin(tick / HZ + joint) for joint in range(JOINTS)])
        client.publish("action_qpos", [math.cos(tick / HZ + joint) for joint in range(JOINTS)])


@contextmanager
def served_by_a_process(cell, client):
    def answers():
        with suppress(ClientError):
            return client.status()

    cell.stop_daemon()
    command = [sys.executable, "-m", "umi_daemon", "serve", "--config", cell.config_file]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as daemon:
        try:
            wait_for(answers)
            yield daemon
            client.close()
        finally:
            daemon.terminate()


def measure(setup):
    with (
        RobotCell(setup.scratch / "robot") as cell,
        Client(cell.url) as client,
        served_by_a_process(cell, client) as daemon,
    ):
        schema = cell.schema() | {"arms": {"main": [f"j{joint}" for joint in range(JOINTS)]}}
        project = client.create_project("Arm", "robot", robot=schema)
        task = client.create_task(project, "wave", "Wave")
        processes = {"publisher": psutil.Process(), "daemon": psutil.Process(daemon.pid)}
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
