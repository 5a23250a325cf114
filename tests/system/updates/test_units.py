"""The units and the code must agree on their paths, which nothing else ties together."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.programs import need
from umi_daemon.system.updates.places import Places
from umi_daemon.system.updates.usb import FILE_SYSTEMS

FOLDER = Path(__file__).parents[3] / "systemd"
PLACES = Places()


def values(file, key):
    return re.findall(rf"^{key}=(.*)", (FOLDER / file).read_text(), re.MULTILINE)


def test_systemd_finds_nothing_wrong_with_the_units(tmp_path):
    for unit in [*FOLDER.glob("umi-update*.service"), FOLDER / "umi-update.path"]:
        text = unit.read_text().replace("=/opt/umi/package/bin/python", f"={sys.executable}")
        (tmp_path / unit.name).write_text(text)
    command = [need("systemd-analyze", "systemd"), "verify", "--man=no", "--recursive-errors=no"]
    verdict = subprocess.run([*command, *tmp_path.glob("umi-*")], capture_output=True, text=True)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_the_system_files_name_what_the_updater_uses():
    requests = [PLACES.install_request, PLACES.back_request]
    assert values("umi-update.path", "PathExists") == list(map(str, requests))
    assert values("umi-update-recover.service", "ConditionPathExists") == [str(PLACES.work)]
    made = (FOLDER / "umi-update.tmpfiles").read_text().split()
    assert {str(PLACES.takes_lock), str(PLACES.install_request.parent)} <= set(made)
    assert f'"{"|".join(FILE_SYSTEMS)}"' in (FOLDER / "71-umi-update.rules").read_text()
