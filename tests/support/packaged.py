"""A rig whose configuration leaves to the console what the package's does."""

import tomllib

import tomli_w

from tests.support.plugged_disks import PluggedDisks
from tests.support.virtual_rig import VirtualRig


def leave_to_the_console(config_file, *more_keys):
    config = tomllib.loads(config_file.read_text())
    for key in ("data_dir", "device_id", *more_keys):
        del config[key]
    config_file.write_text(tomli_w.dumps(config | {"state_dir": "state"}))


class PackagedRig(VirtualRig):
    def __init__(self, folder, *more_keys, **options):
        super().__init__(folder, serve=False, **options)
        self.disks, self.state = PluggedDisks(folder), folder / "state"
        leave_to_the_console(self.config_file, *more_keys)
        self.start_daemon()

    def change(self, **settings):
        return self.request("PATCH", "/settings", settings)

    def listed(self, name):
        (disk,) = (each for each in self.get("/disks")["items"] if each["name"] == name)
        return disk

    def record_on(self, name):
        self.call("PUT", "/data-disk", {"id": self.listed(name)["id"], "leave_takes": True})
        self.follow_restart()
