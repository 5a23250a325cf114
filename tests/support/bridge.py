"""A daemon, a bridge and a robot's nodes, as real processes in real time.

with BridgeCell(tmp_path) as cell:
    cell.prepare_robot()
    endpoint, _ = cell.start_eva_node()
    cell.bridge("zmq", "--endpoint", endpoint, "--create", "Bench")
    episode = cell.record(seconds=2)
    cell.check(episode)
"""

import json
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import tomli_w
from PIL import Image

from tests.support.bridge_robot import COLOURS, NUMBER_BITS, SECOND_NS, KnownRobot
from tests.support.bridge_truth import Truth
from tests.support.process_rig import ProcessRig
from tests.support.rig_operator import NO_DEVICES, Operator, merged
from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.client import Client
from umi_daemon.sim.process import reserved_port

ROOT = Path(__file__).parents[2]
# A bridge's clock is only as good as its quickest message, so a busy machine can shift every row.
ROW_TOLERANCE_MS = 100


class BridgeCell(ProcessRig):
    """A `ProcessRig` with a robot in place of the simulator."""

    def __init__(self, folder, **config):
        Operator.__init__(self, folder)
        self.log_file = folder / "daemon.log"
        self.daemon = self.robot = self._eva_ports = None
        self.processes = {}
        self._held = ExitStack()
        port = self.free_port()
        self.url = f"http://127.0.0.1:{port}"
        settings = NO_DEVICES | {"http": {"port": port}}
        self.config_file.write_text(tomli_w.dumps(merged(settings, config)))
        try:
            self.start_daemon()
        except BaseException:
            self.close()
            raise

    def close(self):
        with self._held as cleanup:
            cleanup.callback(self.stop_daemon)
            for name in self.processes:
                cleanup.callback(self.end, name)
        # pytest shows this only when the test has failed.
        for log in sorted(self.folder.glob("*.log")):
            print(f"--- {log.name}\n{log.read_text()[-3000:]}", file=sys.stderr)

    def free_port(self):
        return self._held.enter_context(reserved_port())

    def prepare_robot(self, **settings):
        self.robot = prepare_robot(self.folder / "robot", **settings)
        return self.robot

    # Processes

    def spawn(self, name, *command, env=None):
        """It runs until `end`, or until the cell closes."""
        with (self.folder / f"{name}.log").open("a") as log:
            self.processes[name] = subprocess.Popen(
                [str(word) for word in command],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=env,
                cwd=ROOT,
            )
        return self.processes[name]

    def start_eva_node(self, *options):
        """Returns its endpoints for observations and for actions. A later node has the same."""
        ports = self._eva_ports = self._eva_ports or [self.free_port(), self.free_port()]
        script = ROOT / "tests/support/eva_node.py"
        self.spawn("node", sys.executable, script, self.robot.folder, *ports, *options)
        return [f"tcp://127.0.0.1:{port}" for port in ports]

    def bridge(self, transport, *options, env=None, command=None):
        """`command` stands for `umi bridge`, as `[python, "umi-bridge.pyz"]` does."""
        command = command or [sys.executable, "-m", "umi_daemon", "bridge"]
        return self.spawn("bridge", *command, transport, "--url", self.url, *options, env=env)

    def end(self, name, how=signal.SIGTERM):
        """Returns its exit status. With no signal, a node ends having noted all that it sent."""
        process = self.processes[name]
        process.stdin.close()
        if how:
            process.send_signal(how)
        try:
            return process.wait(PATIENCE_S)
        finally:
            process.kill()

    def output(self, name):
        return (self.folder / f"{name}.log").read_text()

    # Takes

    def wait_until_ready(self):
        def ready():
            bridge = self.processes.get("bridge")
            assert bridge is None or bridge.poll() is None, self.output("bridge")
            return not self.failing_gates()

        try:
            wait_for(ready)
        except AssertionError as error:
            raise AssertionError(f"not ready: {self.failing_gates()}") from error

    def start_take(self):
        """On a busy machine a gate may close again at any moment."""
        self.wait_until_ready()
        wait_for(lambda: self.request("POST", "/recording/start").status < 300)

    def stop_take(self):
        return self.post("/recording/stop")

    def let_run(self, seconds):
        """Waits until the nodes have sent that much more, however busy the machine is."""
        until_ns = time.monotonic_ns() + seconds * SECOND_NS
        wait_for(lambda: self._sent_until_ns() >= until_ns, PATIENCE_S + seconds)

    def _sent_until_ns(self):
        with (self.robot.folder / "sent.txt").open("rb") as file:
            file.seek(max(file.seek(0, 2) - 200, 0))
            lines = file.read().split(b"\n")[1:-1]
        return int(lines[-1].split()[1]) if lines else 0

    def export(self, episode, **options):
        with Client(self.url) as client:
            job = client.export(episode["task_id"], **options)
            job.wait()
            return job.download(self.folder / f"dataset-{job.id}")

    def truth(self, episode, **how):
        return Truth(self.robot, self.episode_file(episode), **how)

    def check(self, episode, **how):
        """The task's one take, in its file and in a dataset, against all that was sent.

        `how` is for `Truth`. The nodes must still run, or have been ended with no signal.
        """
        dataset = self.export(episode)
        truth = self.truth(episode, **how)
        for source, count in truth.counts().items():
            assert count.recorded == count.sent > 0, (source, count)
        assert not truth.losses
        for source, errors_ms in truth.row_errors_ms(dataset).items():
            assert np.abs(errors_ms).max() < ROW_TOLERANCE_MS, (source, errors_ms)
        return truth


def prepare_robot(
    folder, hz=100, fps=30, size=(160, 120), cameras=tuple(COLOURS), compressed=(), scene=None
):
    """`scene` is an RGB array two pictures high. The cameras in `compressed` can send JPEGs."""
    folder.mkdir(exist_ok=True)
    width, height = size
    if scene is None:
        scene = np.linspace((200, 160, 40), (20, 60, 180), 2 * height)[:, None].repeat(width, 1)
    (folder / "scene.rgb").write_bytes(scene.astype(np.uint8).tobytes())
    (folder / "sent.txt").touch()
    settings = {"hz": hz, "fps": fps, "size": size, "cameras": cameras}
    (folder / "robot.json").write_text(json.dumps(settings))
    robot = KnownRobot(folder)
    for camera in compressed:
        for number in range(2**NUMBER_BITS):
            picture = Image.frombytes("RGB", size, robot.pixels(camera, number))
            picture.save(robot.jpeg_file(camera, number), quality=90)
    return robot
