"""A simulator and a daemon as real processes, in real time. Most tests use `VirtualRig`.

with ProcessRig(tmp_path, "--firmware", "1.2.7", config={"disk": {"limit_percent": 50}}) as rig:
    rig.new_task("dual_gripper_stereo")
    episode = rig.record(seconds=2)
    rig.sim.fault("unplug", "left_wrist")
    assert rig.request("POST", "/recording/start").status == 409
"""

import json
import signal
import subprocess
import sys
import tomllib
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import tomli_w

from tests.support.rig_operator import Answer, Operator, merged
from tests.support.waiting import PATIENCE_S, wait_for
from umi_daemon.sim.remote import SimulatorProcess

_OPENER = build_opener(ProxyHandler({}))


class ProcessRig(Operator):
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
