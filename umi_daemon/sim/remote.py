"""Starts `umi sim` as a process and works its controls, blocking. It imports nothing heavy."""

import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

from umi_daemon.client.connection import Connection, Json
from umi_daemon.model.base import Model
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import read_json
from umi_daemon.model.poses import Vector

ADDRESSES_FILE = "sim.json"
CONFIG_FILE = "umi.toml"
PATIENCE_S = 120


class Addresses(Model):
    control_url: str
    daemon_url: str


class Controls(Connection):
    """The control routes of a simulator that is already running."""

    prefix = ""
    program = "simulator"

    def press(self, side: str, gesture: str) -> None:
        self.post("/press", side=side, gesture=gesture)

    def fault(self, name: str, target: str | None = None, *, on: bool = True) -> None:
        self.post("/fault", name=name, target=target, on=on)

    def hands(
        self, left: Vector | None = None, right: Vector | None = None, **timing: float
    ) -> None:
        self.post("/hands", left=left, right=right, **timing)

    def jaws(self, left: float | None = None, right: float | None = None, **timing: float) -> None:
        self.post("/jaws", left=left, right=right, **timing)

    def wave(self, *, on: bool = True) -> None:
        self.post("/wave", on=on)

    def chart(self, *, on: bool = True) -> None:
        self.post("/chart", on=on)

    def flash(self) -> None:
        self.post("/flash")

    def state(self) -> Json:
        return self.get("/state")

    def truth(self, since_ns: int = 0) -> Json:
        return self.get(f"/truth?since_ns={since_ns}")


class SimulatorProcess(Controls):
    """A running simulator. `options` are those of `umi sim`, such as "--firmware", "1.2.7"."""

    def __init__(self, folder: Path, *options: str) -> None:
        self.config_file = folder / CONFIG_FILE
        folder.mkdir(parents=True, exist_ok=True)
        self._log_file = folder / "sim.log"
        with self._log_file.open("w") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "umi_daemon", "sim", "--dir", folder, *options],
                stdout=subprocess.PIPE,
                stderr=log,
            )
        try:
            self._wait_until_ready()
        except BaseException:
            self.close()
            raise
        addresses = read_json(folder / ADDRESSES_FILE, Addresses)
        super().__init__(addresses.control_url)
        self.daemon_url = addresses.daemon_url

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self.process:
            self.process.terminate()
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(PATIENCE_S)
            self.process.kill()

    def _wait_until_ready(self) -> None:
        """It prints its first line when it is ready, or ends and says why."""
        if not (self.process.stdout and self.process.stdout.readline()):
            self.process.wait()
            lines = self._log_file.read_text().splitlines() or ["the simulator ended"]
            raise UmiError("simulator_failed", lines[-1].removeprefix("umi: "))
