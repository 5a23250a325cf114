import json
from typing import get_args

import pytest

from umi_daemon.model.console_settings import KEYS, ConsoleSettings, GripperSlot
from umi_daemon.model.layers import ChosenDisk, load_layers, store_disk, store_settings
from umi_daemon.model.slots import GRIPPER_SLOTS

FLEET = {"host": "broker.example", "username": "pack", "password": "secret"}


@pytest.fixture
def load(tmp_path):
    def load(settings=None, toml=""):
        (tmp_path / "umi.toml").write_text(f'state_dir = "."\n{toml}')
        if settings is not None:
            text = settings if isinstance(settings, bytes) else json.dumps(settings).encode()
            (tmp_path / "settings.json").write_bytes(text)
        return load_layers(tmp_path / "umi.toml")

    return load


def test_the_tables_name_every_setting_and_slot():
    assert {*KEYS, "cameras"} == ConsoleSettings.model_fields.keys()
    assert get_args(GripperSlot) == GRIPPER_SLOTS


def test_the_file_wins_key_by_key_and_the_console_wins_over_the_defaults(load):
    settings = {"name": "pack-2", "disk_limit_percent": 60, "prepared_cache_gb": 5}
    layers = load(settings, "[disk]\nlimit_percent = 90")
    config = layers.config
    assert (config.device_id, config.disk.limit_percent) == ("pack-2", 90)
    assert config.disk.prepared_cache_gb == 5
    assert layers.fixes("disk.limit_percent") and not layers.fixes("disk.prepared_cache_gb")


def test_a_fleet_in_the_file_takes_nothing_from_the_console(load):
    mqtt = load({"fleet": FLEET}, '[mqtt]\nhost = "other.example"').config.mqtt
    assert (mqtt.host, mqtt.username, mqtt.password) == ("other.example", None, None)


def test_a_sound_card_is_only_an_argument_of_the_usual_player(load):
    player = load({"sound_card": "PCH"}).config.voice.player
    assert player == ["aplay", "-q", "-D", "sysdefault:CARD=PCH"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"voice.player": ["sh"]},
        {"http": {"pairing": False, "host": "0.0.0.0"}},
        {"data_dir": "/tmp"},
        {"sound_card": "a b"},
        {"disk_limit_percent": "most"},
        {"fleet": FLEET | {"of_a_newer_version": 1}},
        {"fleet": FLEET | {"ca_certificate": "not one"}},
        {"cameras.left_wrist": {"device": "/etc/passwd"}},
        {"cameras.left_wrist": {"url": "http://"}},
        {"cameras.elbow": {"serial": "X"}},
    ],
)
def test_a_setting_that_cannot_be_used_is_left_out_alone(load, wrong):
    expected = load({"name": "pack-2"}).config
    layers = load({"name": "pack-2"} | wrong)
    assert (layers.config, layers.unusable) == (expected, tuple(wrong))


@pytest.mark.parametrize("content", [b"", b"{", b"[]", b"\0" * 99, b"\xff", b"[" * 99_999])
def test_a_damaged_settings_file_costs_neither_the_start_nor_the_disk(load, tmp_path, content):
    (folder := tmp_path / "disk/umi").mkdir(parents=True)
    store_disk(tmp_path, ChosenDisk(uuid="u", name="SSD", folder=folder))
    layers = load(content)
    assert (layers.unusable, layers.config.data_dir) == (("settings.json",), folder)


def test_saving_keeps_what_a_newer_version_stored_and_is_private(load, tmp_path):
    load({"later": [1], "name": "old", "sound_card": "PCH"})
    store_settings(tmp_path, {"name": "new", "sound_card": None})
    assert json.loads((tmp_path / "settings.json").read_text()) == {"later": [1], "name": "new"}
    assert (tmp_path / "settings.json").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("note", ["", "{}", '{"uuid": "u", "name": "SSD", "folder": "."}'])
def test_a_damaged_note_of_the_disk_never_means_the_system_disk(load, tmp_path, note):
    assert (load().lacks_disk, load().config.data_dir) == (False, tmp_path)
    (tmp_path / "data_disk.json").write_text(note)
    assert (load().lacks_disk, load().config.data_dir) == (True, tmp_path / "without_disk")


def test_a_data_folder_in_the_file_wins_over_the_chosen_disk(load, tmp_path):
    store_disk(tmp_path, ChosenDisk(uuid="u", name="SSD", folder=tmp_path / "absent"))
    layers = load(toml='data_dir = "fixed"')
    assert (layers.disk, layers.config.data_dir) == (None, tmp_path / "fixed")
    assert layers.config.calibration_folder == tmp_path / "calibration"
