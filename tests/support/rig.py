"""A simulator and a daemon as real processes, in real time. Most tests use `VirtualRig`.

with Rig(tmp_path, "--firmware", "1.2.7", config={"disk": {"limit_percent": 50}}) as rig:
    rig.new_task("dual_gripper_stereo")
    episode = rig.record(seconds=2)
    rig.sim.fault("unplug", "left_wrist")
    assert rig.request("POST", "/recording/start").status == 409
"""

import itertools
import json
import signal
import subprocess
import sys
import tomllib
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import tomli_w

from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.sim.remote import SimulatorProcess

_OPENER = build_opener(ProxyHandler({}))


class Answer(NamedTuple):
    status: int
    content: bytes

    @property
    def json(self):
        return json.loads(self.content) if self.content else None


class Operator:
    """What a person does with a daemon and its rig, in whichever time they run."""

    def __init__(self, folder):
        self.folder = folder
        self.data_dir = folder / "data"
        self.config_file = folder / "daemon.toml"
        self.project_id = self.task_id = None
        self._names = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def restart_daemon(self):
        self.stop_daemon()
        self.start_daemon()

    def call(self, method, path, body=None):
        """The JSON of an answer that must be a success."""
        answer = self.request(method, path, body)
        assert answer.status < 300, f"{method} {path}: {answer}"
        return answer.json

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def status(self):
        return self.get("/status")

    def episodes(self):
        return self.get(f"/tasks/{self.task_id}/episodes?limit=500")["items"]

    def episode_file(self, episode):
        (path,) = self.data_dir.glob(f"*/*/{episode['task_id']}/*_{episode['number']:06}.mcap")
        return path

    # What an operator does

    def new_task(self, capture_mode="dual_gripper", task=None, **settings):
        """Creates a project and a task in it, and makes that the target. Returns the task's id."""
        project = {"name": f"project-{next(self._names)}", "capture_mode": capture_mode, **settings}
        self.project_id = self.post("/projects", project)["id"]
        task = {"name": "blocks", "instruction": "Put the blocks on the tray", **(task or {})}
        self.task_id = self.post(f"/projects/{self.project_id}/tasks", task)["id"]
        self.call("PUT", "/target", {"task_id": self.task_id})
        return self.task_id

    def failing_gates(self):
        """The message of each gate that is not ok, by id and in order."""
        return {gate["id"]: gate["message"] for gate in self.status()["gates"] if not gate["ok"]}

    def wait_until_ready(self):
        try:
            self.wait_for(lambda: not self.failing_gates())
        except AssertionError:
            raise AssertionError(f"not ready: {self.failing_gates()}") from None

    def wait_for_state(self, *states):
        self.wait_for(lambda: self.status()["state"] in states)

    def start_take(self):
        self.wait_until_ready()
        self.sim.press("right", "hold")
        self.wait_for_state("recording")

    def stop_take(self):
        """Returns the task's last episode."""
        self.sim.press("left", "hold")
        self.wait_for_state("standby")
        return self.get(f"/tasks/{self.task_id}/episodes?newest_first=true&limit=1")["items"][0]

    def record(self, seconds=1.0):
        """One take by the buttons. The long press that stops it adds 0.7 s or so."""
        self.start_take()
        self.let_run(seconds)
        return self.stop_take()


class Rig(Operator):
    """`sim_options` go to `umi sim`; `config` is laid over the configuration that it writes."""

    def __init__(self, folder, *sim_options, config=None, serve=True):
        super().__init__(folder)
        self.log_file = folder / "daemon.log"
        self.daemon = None
        self.sim = SimulatorProcess(folder, *sim_options)
        self.url = self.sim.daemon_url
        try:
            self.configure(config or {})
            if serve:
                self.start_daemon()
        except BaseException:
            self.close()
            raise

    def close(self):
        try:
            self.stop_daemon()
        finally:
            self.sim.close()
            # pytest shows this only when the test has failed.
            for log in (self.folder / "sim.log", self.log_file):
                print(log.read_text()[-5000:] if log.exists() else "", file=sys.stderr)

    # The daemon's process

    def configure(self, overrides):
        """Takes effect at the daemon's next start."""
        config = tomllib.loads(self.sim.config_file.read_text())
        self.config_file.write_text(tomli_w.dumps(merged(config, overrides)))

    def start_daemon(self, env=None, prefix=()):
        """`prefix` is a command to run it under. Returns once it answers."""
        command = [*prefix, sys.executable, "-m", "umi_daemon", "serve", "--config"]
        with self.log_file.open("a") as log:
            self.daemon = subprocess.Popen(
                [*command, self.config_file], stdout=log, stderr=log, env=env
            )
        wait_for(self._answers)

    def stop_daemon(self, how=signal.SIGTERM):
        """Returns its exit status."""
        daemon, self.daemon = self.daemon, None
        if daemon is None:
            return None
        daemon.send_signal(how)
        try:
            return daemon.wait(PATIENCE_S)
        finally:
            daemon.kill()

    def kill_daemon(self):
        self.stop_daemon(signal.SIGKILL)

    def _answers(self):
        assert self.daemon.poll() is None, self.log_file.read_text()
        try:
            return self.request("GET", "/status")
        except OSError:
            return None

    # Its API, with paths under /api/v1

    def request(self, method, path, body=None, headers=None):
        data = None if body is None else json.dumps(body).encode()
        headers = {"Content-Type": "application/json", **(headers or {})}
        request = Request(f"{self.url}/api/v1{path}", data, headers, method=method)
        try:
            response = _OPENER.open(request, timeout=PATIENCE_S)
        except HTTPError as error:
            response = error
        with response:
            return Answer(response.status, response.read())

    # Real time

    wait_for = staticmethod(wait_for)

    def let_run(self, seconds):
        """Waits for that many seconds' worth of frames, however busy the machine is."""

        def seconds_sent():
            return max(self.sim.state()["sent"].values()) / 120

        until_s = seconds_sent() + seconds
        wait_for(lambda: seconds_sent() >= until_s, PATIENCE_S + seconds)

    def wait_for_job(self, job_id):
        def ended():
            job = self.get(f"/jobs/{job_id}")
            return job if job["state"] not in ("queued", "running") else None

        return wait_for(ended, 4 * PATIENCE_S)


def merged(base, overrides):
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {key: merged(base.get(key), value) for key, value in overrides.items()}
