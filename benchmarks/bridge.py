"""One long take through `umi bridge`: three 640x480 cameras at 30 Hz, and two arms at 500 Hz.

Every value and picture, in the file and in the dataset, is compared with what the robot sent.
ROS runs in a network namespace of its own, which needs root. $TMPDIR needs 8 GB for ten minutes.
"""

import argparse
import sys
import time
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.report import Figure, print_table
from tests.support.bridge import BridgeCell
from tests.support.ros import Ros, private_network
from umi_daemon.sim import pictures, scene
from umi_daemon.sim.footage import Footage
from umi_daemon.sim.motion import OperatorMotion

TRANSPORTS = ("zmq", "ros1", "ros2")
HZ, FPS, SIZE = 500, 30, (640, 480)
WITHIN_MS = 5
VIEWS = ("head_left", "left_wrist")


def realistic_scene(footage):
    """Two views, one above the other, with the grain that makes a real picture dear to compress."""
    if footage:
        filmed = Footage(footage, SIZE, SIZE)
        views = [pictures.decoded(filmed.picture(view, 0).numbered(0)) for view in VIEWS]
    else:
        motion = OperatorMotion()
        state = scene.SceneState(motion.head(0), motion.hand("left", 0), motion.hand("right", 0))
        views = [scene.draw(view, SIZE, state) for view in VIEWS]
    return np.vstack(views)[..., ::-1]


def start_robot_and_bridge(cell, transport):
    if transport == "zmq":
        endpoint, _ = cell.start_eva_node("--joints-only")
        cell.bridge("zmq", "--endpoint", endpoint, "--create", "Bench")
    else:
        ros = Ros(cell, transport)
        ros.start_robot()
        ros.bridge("--create", "Bench")


def costs(cell, seconds):
    """Lets that much time pass. The CPU is in percent of one core."""
    running = {"daemon": cell.daemon} | {name: cell.processes[name] for name in ("bridge", "node")}
    processes = {name: psutil.Process(process.pid) for name, process in running.items()}
    memory_mb = {name: [] for name in processes}
    for process in processes.values():
        process.cpu_percent()
    until_s = time.monotonic() + seconds
    while time.monotonic() < until_s:
        time.sleep(1)
        for name, process in processes.items():
            memory_mb[name].append(process.memory_info().rss / 1e6)
    for name, process in processes.items():
        yield Figure(f"CPU of the {name}", process.cpu_percent(), "{:.0f}%")
    for name in ("daemon", "bridge"):
        yield Figure(f"Memory of the {name}, at first", memory_mb[name][0], "{:.0f} MB")
        yield Figure(f"Memory of the {name}, at most", max(memory_mb[name]), "{:.0f} MB")


def spread(measure, errors_ms, within_ms):
    errors_ms = np.abs(np.concatenate(errors_ms))
    for name, percent in (("median", 50), ("99th percentile", 99), ("worst", 100)):
        value = np.percentile(errors_ms, percent)
        yield Figure(f"{measure}, {name}", value, "{:.2f} ms", at_most=within_ms)


def measure(transport, scratch, seconds, footage):
    network = nullcontext() if transport == "zmq" else private_network()
    with network, BridgeCell(scratch) as cell:
        robot = cell.prepare_robot(hz=HZ, fps=FPS, size=SIZE, scene=realistic_scene(footage))
        start_robot_and_bridge(cell, transport)
        cell.start_take()
        yield from list(costs(cell, seconds))
        episode = cell.stop_take()
        cell.end("bridge")
        cell.end("node", how=None)
        megabytes = cell.episode_file(episode).stat().st_size / 1e6
        yield Figure("Size of the file", megabytes / episode["duration_s"], "{:.1f} MB/s")
        truth = cell.truth(episode)
        for source, count in truth.counts().items():
            yield Figure(f"{source}: recorded of those sent", count.recorded, at_least=count.sent)
        yield Figure("Counted as lost", sum(loss.count for loss in truth.losses), at_most=0)
        codes = ", ".join(sorted({flag["code"] for flag in episode["flags"]}))
        yield Figure(f"Quality flags {codes}".strip(), len(episode["flags"]), at_most=0)
        errors_ms = truth.row_errors_ms(cell.export(episode))
    rows = len(errors_ms["qpos/left"])
    yield Figure("Rows", rows, at_least=int((episode["duration_s"] - 0.5) * FPS))
    for name, stream in (("joints", "qpos"), ("commands", "action_qpos")):
        of_arms = [errors_ms[f"{stream}/{arm}"] for arm in ("left", "right")]
        yield from spread(f"Error of a row's {name}", of_arms, WITHIN_MS)
    dated = [truth.capture_errors_ms[camera] for camera in robot.cameras]
    yield from spread("Error of a picture's capture time", dated, WITHIN_MS)
    # A camera that is out of phase with the rows has no picture nearer than half its period.
    # For the first and the last row, the nearest may lie outside the take.
    shown = [errors_ms[camera][1:-1] for camera in robot.cameras]
    yield from spread("From a row to its picture", shown, 500 / FPS + WITHIN_MS)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--transport", choices=TRANSPORTS, action="append", help="by default, all")
    parser.add_argument("--minutes", type=float, default=10, help="the length of each take")
    parser.add_argument("--footage", type=Path, help="a LeRobot dataset for the cameras to show")
    options = parser.parse_args()
    all_met = True
    for transport in options.transport or TRANSPORTS:
        print(f"\n{transport}", flush=True)
        with TemporaryDirectory(prefix="umi-bench-") as scratch:
            seconds = 60 * options.minutes
            all_met &= print_table(measure(transport, Path(scratch), seconds, options.footage))
    sys.exit(0 if all_met else 1)


if __name__ == "__main__":
    main()
