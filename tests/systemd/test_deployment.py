import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from pydantic import BaseModel

from tests.support.programs import need
from umi_daemon.model.config import Config
from umi_daemon.model.files import read_toml

FOLDER = Path(__file__).parents[2] / "systemd"
MAX_EXPOSURE = 25  # of 100, as systemd scores it; a unit with no hardening has 96


def run(program, *arguments):
    return subprocess.run([need(program, "systemd"), *arguments], capture_output=True, text=True)


@pytest.fixture
def unit(tmp_path):
    """The unit as shipped, but installed where this checkout's `umi` is."""
    path = tmp_path / "umi-daemon.service"
    path.write_text((FOLDER / path.name).read_text().replace("/opt/umi", sys.prefix))
    return path


def test_systemd_finds_nothing_wrong_with_the_unit(unit):
    verdict = run("systemd-analyze", "verify", "--man=no", "--recursive-errors=no", unit)
    assert (verdict.returncode, verdict.stdout + verdict.stderr) == (0, "")


def test_systemd_rates_the_unit_as_hardened(unit):
    verdict = run(
        "systemd-analyze", "security", "--offline=yes", f"--threshold={MAX_EXPOSURE}", unit
    )
    assert verdict.returncode == 0, verdict.stdout + verdict.stderr


def test_sysusers_makes_the_units_user_with_its_groups(tmp_path, unit):
    (tmp_path / "etc").mkdir()
    made = run(
        "systemd-sysusers", "--dry-run", f"--root={tmp_path}", FOLDER / "umi.sysusers"
    ).stderr
    settings = dict(re.findall(r"^(\w+)=(.*)", unit.read_text(), re.MULTILINE))
    assert f"Creating user '{settings['User']}'" in made
    for group in settings["SupplementaryGroups"].split():
        assert f"Creating group '{group}'" in made


def test_the_packages_configuration_admits_only_the_paired_and_leaves_the_disk_open():
    assert read_toml(FOLDER / "umi.toml", Config).http.pairing
    assert "data_dir" not in tomllib.loads((FOLDER / "umi.toml").read_text())


def test_the_example_configuration_shows_every_key_and_loads_with_all_switched_on(tmp_path):
    text = re.sub(r"^#(?=\S)", "", (FOLDER / "umi.toml").read_text(), flags=re.MULTILINE)
    (tmp_path / "umi.toml").write_text(text)
    config = read_toml(tmp_path / "umi.toml", Config)
    for table in [config, *(value for _, value in config if isinstance(value, BaseModel))]:
        assert table.model_fields_set == set(type(table).model_fields)
