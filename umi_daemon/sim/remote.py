"""Starts `umi sim` as a process and works its controls, blocking. It imports nothing heavy."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any, Self
from urllib.error import HTTPError, URLError
from urllib.request import ProxyHandler, build_opener

from umi_daemon.model.base import Model
from umi_daemon.model.errors import UmiError
from umi_daemon.model.files import read_json
from umi_daemon.model.poses import Vector

ADDRESSES_FILE = "sim.json"
CONFIG_FILE = "umi.toml"
PATIENCE_S = 120

Json = dict[str, Any]


class Addresses(Model):
    control_url: str
    daemon_url: str


class Controls:
    """The control routes of a simulator that is already running."""

    def __init__(self, control_url: str) -> None:
        self.control_url = control_url
        self._opener = build_opener(ProxyHandler({}))

    def press(self, side: str, gesture: str) -> None:
        self._ask("/press", {"side": side, "gesture": gesture})

    def fault(self, name: str, target: str | None = None, *, on: bool = True) -> None:
        self._ask("/fault", {"name": name, "target": target, "on": on})

    def hands(
        self, left: Vector | None = None, right: Vector | None = None, **timing: float
    ) -> None:
        self._ask("/hands", {"left": left, "right": right, **timing})

    def jaws(self, left: float | None = None, right: float | None = None, **timing: float) -> None:
        self._ask("/jaws", {"left": left, "right": right, **timing})

    def wave(self, *, on: bool = True) -> None:
        self._ask("/wave", {"on": on})

    def chart(self, *, on: bool = True) -> None:
        self._ask("/chart", {"on": on})

    def flash(self) -> None:
        self._ask("/flash", {})

    def state(self) -> Json:
        return self._ask("/state")

    def truth(self, since_ns: int = 0) -> Json:
        return self._ask(f"/truth?since_ns={since_ns}")

    def _ask(self, path: str, body: Json | None = None) -> Json:
        data = None if body is None else json.dumps(body).encode()
        try:
            with self._opener.open(self.control_url + path, data, PATIENCE_S) as response:
                return dict(json.load(response))
        except HTTPError as error:
            with error:
                raise UmiError(**json.load(error)) from None
        except URLError as error:
            raise UmiError(
                "unreachable", f"no answer from {self.control_url}: {error.reason}"
            ) from None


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
