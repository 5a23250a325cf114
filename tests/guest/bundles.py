"""Small updates that go wrong, and a USB disk to bring them on."""

import json
import subprocess
import sys

SPOILS_THE_CATALOG_AND_CRASHES = """
from pathlib import Path
(catalog,) = Path("/media/umi").glob("*/umi/catalog.sqlite3")
catalog.write_bytes(b"in a format of the future")
raise SystemExit(1)
"""
HANGS = """
import signal
from pathlib import Path
Path("/var/lib/umi/hanging").touch()
signal.pause()
"""


def umi(*arguments):
    subprocess.run([sys.executable, "-m", "umi_daemon", *arguments], check=True)


def make_bundle(machine, version, program, signer="maker"):
    """Returns its file, in a folder of its own under `/host`."""
    folder, key = machine.folder / version, machine.folder / f"{signer}.key"
    build = {"version": version, "architecture": "amd64"}
    build |= {
        "system_files": json.loads(machine.run("cat /opt/umi/package/build.json"))["system_files"]
    }
    (folder / "bin").mkdir(parents=True)
    (folder / "bin/python").symlink_to("/usr/bin/python3.11")
    (folder / "pyvenv.cfg").write_text("home = /usr/bin\n")
    (folder / "build.json").write_text(json.dumps(build))
    (packages := folder / "lib/python3.11/site-packages").mkdir(parents=True)
    (packages / "umi_daemon.py").write_text(program)
    if not key.exists():
        umi("update", "keygen", key.with_suffix(""))
    umi(
        "update", "sign", folder, "--key", key, "--out", out := machine.shared / version / "new.umi"
    )
    return out


def plug_in_usb_disk(machine, folder):
    """It has one FAT partition, which holds the folder's files."""
    disk = {"driver": "vvfat", "dir": str(folder), "node-name": "stick", "read-only": True}
    machine.monitor.call("blockdev-add", **disk)
    machine.monitor.call("device_add", driver="usb-storage", drive="stick", removable=True)
