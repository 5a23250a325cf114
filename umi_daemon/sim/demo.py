"""A simulator and a daemon side by side, with a task ready, and an operator who presses buttons."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from umi_daemon.client.connection import Connection, Json
from umi_daemon.model.errors import UmiError
from umi_daemon.model.settings import Trainer
from umi_daemon.model.slots import CaptureMode
from umi_daemon.sim.remote import SimulatorProcess

PATIENCE_S = 60
POLL_S = 0.1
HOLD_S = 0.6  # from the finger's contact until the gripper reports a long press
PROJECT = "Demo"
TASK = {
    "name": "blocks-to-tray",
    "instruction": "Pick up the blocks and put them on the tray",
}


class Demo:
    def __init__(
        self, sim: SimulatorProcess, daemon: subprocess.Popen[bytes], log_file: Path
    ) -> None:
        self.sim = sim
        self.daemon = daemon
        self.api = Connection(sim.daemon_url)
        self._log_file = log_file

    def choose_task(
        self,
        mode: CaptureMode = CaptureMode.DUAL_GRIPPER_STEREO,
        trainer: Trainer | None = None,
        arm: str | None = None,
    ) -> None:
        self.wait_until(lambda status: True)
        project = self.api.post(
            "/projects", name=PROJECT, capture_mode=mode, trainer=trainer, target_arm=arm
        )
        task = self.api.post(f"/projects/{project['id']}/tasks", **TASK)
        self.api.call("PUT", "/target", {"task_id": task["id"]})

    def wait_until_ready(self) -> None:
        self.wait_until(lambda status: all(gate["ok"] for gate in status["gates"]))

    def record(self, seconds: float) -> Json:
        """One take, by the grippers' buttons. Returns its episode."""
        self.wait_until_ready()
        self.sim.press("right", "hold")
        status = self.wait_until(lambda status: status["recording"] or status["refusal"])
        if not (take := status["recording"]):
            raise UmiError("demo_failed", f"the start was refused: {status['refusal']['message']}")
        self.api.clock.sleep(max(0, seconds - take["elapsed_s"] - HOLD_S))
        self.sim.press("left", "hold")
        self.wait_until(lambda status: status["state"] == "standby")
        return self.api.get(f"/episodes/{take['episode_id']}")

    def verdict(self, episode: Json) -> str:
        """Whether the project's target arm can follow it."""

        def given(status: Json) -> bool:
            verdict = status["arm_verdict"] or {}
            its = verdict.get("episode_id") == episode["id"]
            return bool(its and verdict["state"] != "pending")

        return str(self.wait_until(given)["arm_verdict"]["message"])

    def wait_until(self, condition: Callable[[Json], object]) -> Json:
        """Returns the first status that meets `condition`."""
        deadline_s = self.api.clock.now_s() + PATIENCE_S
        obstacle = "the daemon does not answer"
        while self.api.clock.now_s() < deadline_s:
            self.require_running()
            with suppress(UmiError):
                status = self.api.get("/status")
                if condition(status):
                    return status
                failing = (gate["message"] for gate in status["gates"] if not gate["ok"])
                obstacle = next(failing, f"the daemon stays in {status['state']}")
            self.api.clock.sleep(POLL_S)
        raise UmiError("demo_stuck", f"the demo cannot go on: {obstacle}")

    def require_running(self) -> None:
        if self.daemon.poll() is not None:
            raise UmiError("demo_failed", f"the daemon ended:\n{self._log_file.read_text()}")


@contextmanager
def running_demo(folder: Path, *sim_options: str) -> Iterator[Demo]:
    log_file = folder / "daemon.log"
    with SimulatorProcess(folder, *sim_options) as sim, log_file.open("w") as log:
        serve = [sys.executable, "-m", "umi_daemon", "serve", "--config", str(sim.config_file)]
        with subprocess.Popen(serve, stderr=log) as daemon:
            try:
                yield Demo(sim, daemon, log_file)
            finally:
                daemon.terminate()
