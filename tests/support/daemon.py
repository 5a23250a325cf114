"""A daemon with no rig, over a data folder that a test fills with episodes beforehand."""

import io
import zipfile
from contextlib import ExitStack

import tomli_w

from tests.support.data_folder import DataFolder
from tests.support.episodes import make_header, write_episode
from tests.support.rig import Rig
from umi_daemon.sim.process import reserved_port


def save_episode(data_folder, task=None, seconds=1.1, faults=(), marks=(), discard=None, **header):
    """Like `DataFolder.save`, with pictures that decode."""
    task = task or data_folder.task
    number, path = data_folder.episodes.next_file(task.id)
    names = {"task_name": task.name, "instruction": task.instruction}
    header = make_header(number=number, task_id=task.id, **names | header)
    write_episode(path, seconds=seconds, header=header, faults=faults, marks=marks, discard=discard)
    return data_folder.episodes.add(path)


class Daemon(Rig):
    """Fill `data_folder`, then call `start_daemon`."""

    def __init__(self, folder, **config):
        self.data_dir = folder / "data"
        self.config_file = folder / "daemon.toml"
        self.log_file = folder / "daemon.log"
        self.daemon = None
        self.data_folder = DataFolder(self.data_dir)
        self.project_id, self.task_id = self.data_folder.project.id, self.data_folder.task.id
        self._held = ExitStack()
        port = self._held.enter_context(reserved_port())
        self.url = f"http://127.0.0.1:{port}"
        settings = {
            "data_dir": "data",
            "device_id": "pack-1",
            "http": {"port": port},
            "headset": {"port": 0},
            "grippers": {"ports": ["absent"]},
            "voice": {"player": ["true"]},
            "disk": {"limit_percent": 100},
        }
        self.config_file.write_text(tomli_w.dumps(settings | config))

    def start_daemon(self):
        if self.data_folder:
            self.data_folder.catalog.close()
            self.data_folder = None
        super().start_daemon()

    def close(self):
        with self._held:
            self.stop_daemon()
        print(self.log_file.read_text()[-5000:])

    def run_job(self, path, **body):
        return self.wait_for_job(self.post(path, body)["id"])

    def download(self, job):
        answer = self.request("GET", f"/jobs/{job['id']}/download")
        assert answer.status == 200, (job, answer)
        return zipfile.ZipFile(io.BytesIO(answer.content))
