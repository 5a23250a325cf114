"""What `VirtualRig` and `ProcessRig` have in common."""

import itertools
import json
from typing import NamedTuple

# Preparing costs more than most tests do, so a test that needs it turns it on.
NO_PREPARING = {"export": {"prepare_between_takes": False}}
NO_DEVICES = NO_PREPARING | {
    "data_dir": "data",
    "headset": {"port": 0},
    "grippers": {"ports": ["absent"]},
    "voice": {"player": ["true"]},
    "disk": {"limit_percent": 100},
}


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


def merged(base, overrides):
    if not (isinstance(base, dict) and isinstance(overrides, dict)):
        return overrides
    return base | {key: merged(base.get(key), value) for key, value in overrides.items()}
