"""Disks as lsblk describes them, and folders that stand for them behind the root unit."""

from uuid import uuid4

from umi_daemon.system.disks.listing import FOLDER, judged
from umi_daemon.system.disks.orders import Disks, refusal


def device(name, *children, **facts):
    usual = dict.fromkeys(("model", "serial", "fstype", "uuid", "label", "parttype"))
    usual |= {"type": "disk", "size": 10**12, "ro": False, "mountpoints": [None]}
    return usual | {"name": name, "path": f"/dev/{name}", "children": list(children)} | facts


def partition(name, fstype, *children, **facts):
    uuid = {"ext4": str(uuid4()), "xfs": str(uuid4()), None: None}.get(fstype, "1234-ABCD")
    return device(name, *children, **{"type": "part", "fstype": fstype, "uuid": uuid} | facts)


class PluggedDisks(Disks):
    """To mount one is to move its folder to the mount point."""

    def __init__(self, folder):
        super().__init__(folder / "media", folder / "answers")
        vars(self).update(plugged={}, obstacles=[], _away=folder / "unmounted")
        self.mounts.mkdir()
        self._away.mkdir()

    def plug(self, disk):
        self.plugged[disk["name"]] = disk
        return disk

    def pull(self, disk):
        for each in self.plugged.pop(disk["name"])["children"]:
            self._unmount(each["uuid"])

    def reboot(self):
        for point in [*self.mounts.iterdir()]:
            self._unmount(point.name)

    async def list(self):
        for each in (child for disk in self.plugged.values() for child in disk["children"]):
            point = self.mounts / str(each["uuid"])
            each["mountpoints"] = [str(point) if point.exists() else None]
        return judged([*self.plugged.values()], (), self.mounts)

    async def mount(self, uuid):
        if self.obstacles:
            raise refusal(self.obstacles[0])
        if not (self.mounts / uuid).exists():
            (self._away / uuid / FOLDER).mkdir(parents=True, exist_ok=True)
            (self._away / uuid).rename(self.mounts / uuid)

    async def eject(self, uuid):
        self._unmount(uuid)

    async def format(self, disk):
        name = disk.path.removeprefix("/dev/")
        self.plugged[name]["children"] = [partition(f"{name}1", "ext4")]

    def _unmount(self, uuid):
        if (self.mounts / uuid).exists():
            (self.mounts / uuid).rename(self._away / uuid)
