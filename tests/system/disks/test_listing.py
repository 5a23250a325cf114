import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.plugged_disks import device, partition
from tests.support.programs import need
from umi_daemon.system.disks.listing import EMPTY_TYPES, MOUNTS, Obstacle, judged
from umi_daemon.system.disks.orders import OBSTACLES

UUID = "0e5d1c1a-8d0c-4a53-9a55-0c1f3b6f7a11"
ROOT = partition("sda2", "ext4", mountpoints=["/var/lib/umi", "/"])


def verdict(*devices, in_fstab=()):
    disk = judged(devices, in_fstab, MOUNTS)[0]
    return disk.obstacle or (disk.volume.path if disk.volume else "format")


@pytest.mark.parametrize(
    ("disk", "expected"),
    [
        (device("sda"), "format"),
        (device("sda", fstype="exfat"), "format"),
        (device("sda", partition("sda1", None, parttype=EMPTY_TYPES[0])), "format"),
        (device("sda", partition("sda1", "vfat"), partition("sda2", "ntfs")), "format"),
        (device("sda", fstype="ext4", uuid=UUID), "/dev/sda"),
        (device("sda", partition("sda1", "ext4", size=9), partition("sda2", "xfs")), "/dev/sda2"),
        (device("sda", fstype="ext4", uuid=UUID, mountpoints=[f"{MOUNTS}/{UUID}"]), "/dev/sda"),
        (device("sda", partition("sda1", "ext4"), ROOT), "system"),
        (device("sda", partition("sda1", "crypto_LUKS", ROOT | {"type": "crypt"})), "system"),
        (device("sda", partition("sda1", "exfat", mountpoints=["/mnt/usb"])), "in_use"),
        (device("sda", partition("sda1", "swap", mountpoints=["[SWAP]"])), "in_use"),
        (device("sda", partition("md0", "ext4", type="raid1")), "in_use"),
        (device("sda", ro=True), "read_only"),
        (device("sda", partition("sda1", "vfat"), partition("sda2", "apfs")), "unknown_content"),
        (device("sda", partition("sda1", None)), "unknown_content"),  # such as a boot loader
        (device("sda", fstype="ext4", uuid="../../etc"), "unknown_content"),
    ],
)
def test_what_may_be_done_with_a_disk(disk, expected):
    assert verdict(disk) == expected


def test_what_the_system_starts_from_is_its_own_even_unmounted():
    assert verdict(device("sda", partition("sda1", "vfat")), in_fstab={"/dev/sda1"}) == "system"
    assert verdict(device("mmcblk0"), device("mmcblk0boot0", size=4 << 20)) == "system"


def test_a_clone_is_refused_but_a_loop_device_over_the_disk_is_no_clone():
    disk = device("sda", fstype="ext4", uuid=UUID)
    assert verdict(disk, device("sdb", fstype="ext4", uuid=UUID)) == "twin"
    assert verdict(disk, device("loop0", type="loop", fstype="ext4", uuid=UUID)) == "/dev/sda"


def test_what_is_no_disk_to_record_on_is_not_listed():
    others = [
        device("zram0"),
        device("mtdblock0"),
        device("sda", size=0),
        device("sr0", type="rom"),
    ]
    assert judged(others, (), MOUNTS) == []


def test_another_disk_in_the_same_socket_has_another_id():
    disks = [device("sda", serial="1"), device("sda", serial="2"), device("sda", uuid="AB-CD")]
    assert len({judged([disk], (), MOUNTS)[0].id for disk in disks}) == 3


def test_every_obstacle_has_words():
    assert OBSTACLES.keys() == set(Obstacle)


def test_systemd_finds_nothing_wrong_with_the_unit(tmp_path):
    text = (Path(__file__).parents[3] / "systemd/umi-disk@.service").read_text()
    unit = tmp_path / "umi-disk@.service"
    unit.write_text(text.replace("/opt/umi/package/bin/python", sys.executable))
    command = [need("systemd-analyze", "systemd"), "verify", "--man=no", "--recursive-errors=no"]
    said = subprocess.run([*command, unit], capture_output=True, text=True)
    assert (said.returncode, said.stdout + said.stderr) == (0, "")
