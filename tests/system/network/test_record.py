"""The name and the password that a backpack draws for itself."""

import json
import re
import shutil
import socket

import pytest

from umi_daemon.model.config import Config
from umi_daemon.system.network.machine import Machine
from umi_daemon.system.network.record import FILE, open_record, with_own_name


def machine(root, machine_id="1", radios=("00:11:22:00:00:01",), on_usb=False):
    shutil.rmtree(root, ignore_errors=True)
    files = {f"sys/class/ieee80211/phy{n}/macaddress": mac for n, mac in enumerate(radios)}
    if on_usb:
        files["sys/class/ieee80211/phy0/idVendor"] = "0bda"  # above its `device`
    for name, text in (files | {"etc/machine-id": machine_id}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return Machine(root)


@pytest.fixture
def config(tmp_path):
    return Config(data_dir=tmp_path / "state", network={"manage": True})


@pytest.fixture
def start(config, tmp_path):
    def start(**marks):
        computer = machine(tmp_path / "root", **marks)
        name = with_own_name(config, computer).device_id
        (config.data_dir / "catalog.sqlite3").touch()
        return name, open_record(config, computer.marks()).hotspot.password.get_secret_value()

    return start


def test_a_new_backpack_draws_a_name_and_a_password_and_keeps_them_private(config, start):
    name, password = start()
    assert re.fullmatch("umi-[0-9a-f]{6}", name)
    assert re.fullmatch(r"\d{16}", password)
    assert (config.data_dir / FILE).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("marks", "is_a_copy"),
    [
        ({}, False),
        ({"radios": []}, False),
        ({"radios": ["00:11:22:00:00:01", "00:11:22:00:00:02"]}, False),
        ({"radios": ["02:aa:bb:cc:dd:ee"]}, False),  # a driver that draws one at each boot
        ({"radios": ["00:11:22:00:00:02"], "on_usb": True}, False),
        ({"machine_id": "2"}, True),
        ({"radios": ["00:11:22:00:00:02"]}, True),
    ],
)
def test_only_a_copy_of_the_disk_draws_them_anew(start, marks, is_a_copy):
    first, second = start(), start(**marks)
    assert [a != b for a, b in zip(first, second, strict=True)] == [is_a_copy] * 2
    assert start(**marks) == second


def test_a_backpack_that_has_recorded_keeps_its_host_name(config, start):
    config.data_dir.mkdir()
    (config.data_dir / "catalog.sqlite3").touch()
    assert start()[0] == start(machine_id="2")[0] == socket.gethostname()


def test_a_name_that_was_set_stays_and_an_unmanaged_network_stores_nothing(tmp_path):
    computer = machine(tmp_path / "root")
    named = Config(data_dir=tmp_path / "a", device_id="pack-1", network={"manage": True})
    assert with_own_name(named, computer).device_id == "pack-1"
    assert (
        with_own_name(Config(data_dir=tmp_path / "b"), computer).device_id == socket.gethostname()
    )
    assert not (tmp_path / "b").exists()


def test_a_password_that_is_taken_out_of_the_file_is_drawn_anew_once(config, start):
    name, password = start()
    stored = json.loads((config.data_dir / FILE).read_text())
    del stored["hotspot"]
    (config.data_dir / FILE).write_text(json.dumps(stored))
    assert (name, password) != start() == start()
    assert start()[0] == name


def test_a_damaged_file_gives_a_new_password_but_no_new_name(config, start, caplog):
    _, password = start()
    file = config.data_dir / FILE
    file.write_text(file.read_text().replace(f'"{password}"', f'"{password}'))
    name, new_password = start()
    assert (name, new_password != password) == (socket.gethostname(), True)
    assert "damaged" in caplog.text
    assert password not in caplog.text
