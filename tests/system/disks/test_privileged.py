"""The root unit's steps on real file systems: a loop device, in a mount namespace of its own.

Its `lsblk` lists nothing but that device, so no disk of this machine can be touched.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import need
from umi_daemon.system.disks.listing import COLUMNS, judged
from umi_daemon.system.disks.privileged import Steps

pytestmark = pytest.mark.long

USER = 4321
PROGRAMS = {"sfdisk": "fdisk", "mkfs.ext4": "e2fsprogs", "mkfs.ntfs": "ntfs-3g"}
# It probes for itself, as there may be no udev to ask.
LSBLK = """import json, subprocess, sys
tree = json.loads(subprocess.check_output(sys.argv[1:]))
(disk,) = tree["blockdevices"]
for node in (disk, *disk.get("children", [])):
    lines = subprocess.getoutput(f"blkid -p -o export {node['path']}").splitlines()
    tags = dict(line.split("=", 1) for line in lines)
    node.update(fstype=tags.get("TYPE"), uuid=tags.get("UUID"))
disk["type"] = "disk"
print(json.dumps(tree))"""
STEP = """import sys, pathlib
from umi_daemon.system.disks.privileged import Steps
uid, folder, order = int(sys.argv[1]), pathlib.Path(sys.argv[2]), sys.argv[3]
Steps(uid, uid, folder / "media", folder / "answers").carry_out(order)"""
IS_MOUNTED = """import sys
from umi_daemon.model.layers import ChosenDisk, is_mounted
print(is_mounted(ChosenDisk(uuid="", name="", folder=sys.argv[1])))"""


class Bench:
    def __init__(self, folder, device, namespace):
        self.folder, self.device = folder, device
        self._enter = ["nsenter", f"--target={namespace}", "--mount", "--net", "--uts"]
        self._path = f"{folder}/bin:{os.environ['PATH']}:/usr/sbin:/sbin"
        for name in ("bin", "answers", "elsewhere"):
            (folder / name).mkdir()
        self.provide("udevadm", "true")
        (folder / "lsblk.py").write_text(LSBLK)
        self.lsblk = f'{sys.executable} -IS {folder}/lsblk.py {need("lsblk", "util-linux")} "$@"'
        self.lsblk += f" {device}"
        self.provide("lsblk", self.lsblk)

    def provide(self, program, script):
        (path := self.folder / "bin" / program).write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)

    def run(self, *command):
        environment = os.environ | {"PATH": self._path}
        command = [*self._enter, *map(str, command)]
        return subprocess.check_output(command, env=environment, text=True).strip()

    def shell(self, script):
        return self.run("sh", "-ec", f"cd {self.folder}; D={self.device}; {script}")

    @property
    def disk(self):
        listed = json.loads(self.run("lsblk", "--json", "--bytes", "--output", COLUMNS))
        return judged(listed["blockdevices"], (), self.folder / "media")[0]

    def order(self, order, uid=USER):
        """Why it was refused, if it was."""
        self.run(sys.executable, "-c", STEP, uid, self.folder, order)
        answer = self.folder / "answers" / order
        return answer.read_text() if answer.exists() else None

    def make(self, mkfs, script="true"):
        """One partition, in which `script` is run."""
        self.shell(f"echo ,,7 | sfdisk -q $D; partx -u $D; {mkfs} ${{D}}p1 2>&1")
        self.shell(f"mount ${{D}}p1 elsewhere; (cd elsewhere; {script}); umount elsewhere")


@pytest.fixture
def bench(tmp_path):
    for program, package in PROGRAMS.items():
        need(program, package)
    if os.geteuid() or not Path("/dev/loop-control").exists():
        pytest.skip("needs root, and loop devices")
    with (image := tmp_path / "disk.img").open("w") as file:
        file.truncate(300 << 20)
    losetup = need("losetup", "mount")
    device = subprocess.check_output([losetup, "-fP", "--show", image], text=True).strip()
    command = ["unshare", "--mount", "--net", "--uts", "sh", "-c", "echo; exec cat"]
    try:
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
            holder.stdout.readline()
            yield Bench(tmp_path, device, holder.pid)
    finally:
        subprocess.run([losetup, "-d", device], check=True)


def test_a_blank_disk_is_formatted_mounted_handed_over_and_ejected(bench):
    blank = bench.disk.id
    assert bench.order(f"format-{blank}") is None
    assert bench.order(f"format-{blank}") == "gone"
    assert bench.order(f"format-{bench.disk.id}") == "suitable"
    uuid = bench.disk.volume.uuid
    for _ in range(2):
        assert bench.order(f"mount-{uuid}") is None
        (options,) = bench.shell(f"findmnt -no OPTIONS media/{uuid}").splitlines()
        assert {"rw", "nosuid", "nodev", "noexec"} <= set(options.split(","))
    assert bench.shell(f"cd media/{uuid}; stat -c %u . umi").split() == ["0", str(USER)]
    assert bench.order(f"eject-{uuid}") is None
    assert bench.shell("ls media") == ""


def test_a_disk_from_another_backpack_is_handed_over_without_following_its_links(bench, tmp_path):
    (tmp_path / "outside").touch()
    script = (
        f"mkdir -p umi/a; touch umi/a/take other; ln -s {tmp_path}/outside umi; chown -Rh 7 umi"
    )
    bench.make("mkfs.ext4 -q", script)
    uuid = bench.disk.volume.uuid
    assert bench.order(f"mount-{uuid}") is None
    owners = bench.shell(f"cd media/{uuid}; stat -Lc %u umi/a/take other umi/outside")
    assert owners.split() == [str(USER), "0", "0"]


def test_a_folder_that_is_a_link_is_not_handed_over(bench, tmp_path):
    (tmp_path / "outside").mkdir()
    bench.make("mkfs.ext4 -q", f"ln -s {tmp_path}/outside umi")
    assert bench.order(f"mount-{bench.disk.volume.uuid}")
    assert (tmp_path / "outside").stat().st_uid == 0


def test_a_disk_that_went_read_only_is_mounted_afresh(bench):
    bench.make("mkfs.ext4 -q")
    uuid = bench.disk.volume.uuid
    bench.order(f"mount-{uuid}")
    bench.shell(f"mount -o remount,ro media/{uuid}")
    assert bench.order(f"mount-{uuid}") is None
    assert bench.shell(f"cd media/{uuid}/umi; touch take; ls") == "take"


def test_a_mount_whose_device_has_gone_does_not_count_though_its_folder_shows(bench, tmp_path):
    bench.make("mkfs.ext4 -q")
    uuid = bench.disk.volume.uuid
    bench.order(f"mount-{uuid}")
    ask = (sys.executable, "-c", IS_MOUNTED, tmp_path / "media" / uuid / "umi")
    assert bench.run(*ask) == "True"
    bench.shell(f"mount -t tmpfs nodes /dev; test -d media/{uuid}/umi")
    assert bench.run(*ask) == "False"


def test_a_disk_in_use_or_with_a_data_folder_at_its_top_is_not_mounted(bench):
    bench.make("mkfs.ext4 -q", "mkdir projects; touch catalog.sqlite3")
    order = f"mount-{bench.disk.volume.uuid}"
    assert bench.order(order) == "misplaced_data"
    bench.shell("mount ${D}p1 elsewhere")
    assert bench.order(order) == "in_use"


@pytest.mark.parametrize(
    ("file", "refusal"),
    [
        ("backup/raw/EPISODE_000001.MCAP", "holds_recordings"),
        ("EFI/BOOT/bootx64.efi", "bootable"),
        ("Start Here/manual.pdf", None),
    ],
)
def test_a_windows_disk_is_searched_before_it_is_erased(bench, file, refusal):
    bench.make("mkfs.ntfs -Qq", f"install -D /dev/null '{file}'")
    assert bench.order(f"format-{bench.disk.id}") == refusal
    assert [each.format for each in bench.disk.volumes] == ["", "ntfs" if refusal else "ext4"]


def test_a_disk_that_udev_has_yet_to_look_at_is_not_taken_for_blank(bench):
    bench.shell("mkfs.ext4 -q $D")
    bench.provide("lsblk", f"""{bench.lsblk} | sed 's/"ext4"/null/'""")
    assert (bench.disk.obstacle, bench.disk.volume) == (None, None)
    assert bench.order(f"format-{bench.disk.id}") == "unknown_content"
    assert bench.shell("blkid -p -s TYPE -o value $D") == "ext4"


def test_a_disk_whose_partitions_the_kernel_does_not_know_is_not_taken_for_blank(bench):
    bench.make("mkfs.ext4 -q")
    bench.shell("partx --delete $D")
    assert (bench.disk.obstacle, bench.disk.volume) == (None, None)
    assert bench.order(f"format-{bench.disk.id}") == "unknown_content"


@pytest.mark.parametrize("order", ["", "mount-../../etc", "format-sda", "lock", "eject-"])
def test_only_a_well_formed_order_is_looked_at(tmp_path, order):
    with pytest.raises(ValueError, match="not an order"):
        Steps(USER, USER, tmp_path / "media", tmp_path).carry_out(order)
    assert not [*tmp_path.iterdir()]
