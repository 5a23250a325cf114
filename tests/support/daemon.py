"""A daemon in this process with no rig, over a data folder that a test fills beforehand."""

import io
import zipfile

import tomli_w

from tests.support.data_folder import DataFolder
from tests.support.episodes import make_header, write_episode
from tests.support.rig_operator import NO_DEVICES, merged
from tests.support.virtual_rig import VirtualDaemon
from umi_daemon.sim.process import reserved_port


def save_episode(data_folder, task=None, seconds=1.1, faults=(), marks=(), discard=None, **header):
    """Like `DataFolder.save`, with pictures that decode."""
    task = task or data_folder.task
    number, path = data_folder.episodes.next_file(task.id)
    names = {"task_name": task.name, "instruction": task.instruction}
    header = make_header(number=number, task_id=task.id, **names | header)
    write_episode(path, seconds=seconds, header=header, faults=faults, marks=marks, discard=discard)
    return data_folder.episodes.add(path)


class Daemon(VirtualDaemon):
    """Fill `data_folder`, then call `start_daemon`. `config` is laid over the configuration.

    Time passes at `speed` between calls, for the sake of a browser or a command that polls.
    """

    def __init__(self, folder, *, speed=1, new_pool=None, **config):
        super().__init__(folder, speed=speed, new_pool=new_pool)
        self.data_folder = DataFolder(self.data_dir)
        self.project_id, self.task_id = self.data_folder.project.id, self.data_folder.task.id
        port = self._blocks.enter_context(reserved_port())
        self.url = f"http://127.0.0.1:{port}"
        settings = NO_DEVICES | {"device_id": "pack-1", "http": {"port": port}}
        self.config_file.write_text(tomli_w.dumps(merged(settings, config)))

    def start_daemon(self):
        self._close_data_folder()
        super().start_daemon()

    def close(self):
        self._close_data_folder()
        super().close()

    def _close_data_folder(self):
        if self.data_folder:
            self.data_folder.catalog.close()
            self.data_folder = None

    def run_job(self, path, **body):
        return self.wait_for_job(self.post(path, body)["id"])

    def download(self, job):
        answer = self.request("GET", f"/jobs/{job['id']}/download")
        assert answer.status == 200, (job, answer)
        return zipfile.ZipFile(io.BytesIO(answer.content))
