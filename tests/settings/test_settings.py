import io
import json
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.mosquitto import Mosquitto
from tests.support.packaged import PackagedRig, leave_to_the_console
from tests.support.process_rig import ProcessRig
from tests.support.rig_operator import NO_PREPARING
from umi_daemon.backpack.restart import QUIET_S
from umi_daemon.jobs.models import JobKind

FLEET = {"host": "127.0.0.1", "port": 1, "username": "pack", "password": "hunter2-secret"}
STREAM = "http://me:hunter3-secret@127.0.0.1:1/stream"


@pytest.fixture
def rig(tmp_path):
    with PackagedRig(tmp_path) as rig:
        yield rig


@pytest.fixture(scope="module")
def bare_rig(tmp_path_factory):
    """With no camera fixed. It is never restarted, so nothing that is saved is ever dialled."""
    with PackagedRig(tmp_path_factory.mktemp("rig"), "cameras") as rig:
        yield rig


def stored(rig):
    path = rig.state / "settings.json"
    return json.loads(path.read_text()) if path.exists() else {}


def test_a_change_is_refused_during_a_take_and_is_in_force_after_the_restart(rig):
    rig.new_task()
    rig.start_take()
    assert rig.change(name="pack-2").json["code"] == "busy"
    assert rig.request("POST", "/restart").json["code"] == "busy"
    rig.stop_take()
    before = rig.change(name=" pack-2 ", prepared_cache_gb=7).json["restart"]
    rig.follow_restart()
    after = rig.get("/restart")
    assert before["pending"] and not after["pending"] and before["run_id"] != after["run_id"]
    assert rig.status()["device_id"] == "pack-2"
    assert rig.backpack.config.disk.prepared_cache_gb == 7
    assert not rig.change(name="pack-2").json["restart"]["pending"]


def test_a_restart_waits_for_jobs_and_then_for_a_pause_in_the_recording(rig):
    rig.new_task()
    rig.record()
    turn = rig.backpack.jobs.runner.turns[JobKind.EXPORT]
    rig.on_loop(turn.acquire())
    job = rig.post(f"/tasks/{rig.task_id}/exports", {"format": "mcap"})
    assert rig.change(name="pack-2").json["restart"]["waits_for"] == "jobs"
    rig.start_take()
    rig.post(f"/jobs/{job['id']}/cancel")
    rig.let_run(1)
    assert rig.stop_take()["state"] == "ready"
    assert rig.get("/restart")["waits_for"] == "take"
    rig.clock.advance(QUIET_S)
    rig.wait_for(lambda: rig.request("POST", "/recording/start").json["code"] == "busy")
    rig.follow_restart()
    assert (rig.status()["device_id"], len(rig.episodes())) == ("pack-2", 2)


def test_what_the_file_sets_is_shown_as_fixed_and_refused_with_the_whole_change(bare_rig):
    shown = bare_rig.get("/settings")
    assert shown["fixed"] == ["disk_limit_percent", "sound_card", "prepare_between_takes"]
    answer = bare_rig.change(name="other", disk_limit_percent=50)
    assert (answer.status, answer.json["code"]) == (409, "setting_fixed")
    assert f"{bare_rig.config_file} sets disk.limit_percent" in answer.json["message"]
    assert "name" not in stored(bare_rig)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"name": "my pack"}, "up to 28 English letters"),
        ({"host_names": ["http://pack"]}, "give only a name"),
        ({"sound_card": "Absent0"}, "No sound card"),
        ({"export_workers": 256}, "cores"),
        ({"export_encoder": "mjpeg"}, "auto, libx264"),
        ({"voice": {"player": ["sh"]}}, "unknown key"),
        ({"fleet": FLEET | {"username": None}}, "fleet.username: fill it in"),
        ({"fleet": FLEET | {"ca_certificate": "中"}}, "BEGIN CERTIFICATE"),
        ({"fleet": FLEET | {"ca_file": "/etc/passwd"}}, "unknown key"),
        ({"cameras": {"left_wrist": {"serial": "A"}, "right_wrist": {"serial": "a"}}}, "two slots"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(bare_rig, change, words):
    before = stored(bare_rig)
    answer = bare_rig.change(**change)
    assert answer.status == 400 and words in answer.json["message"]
    assert stored(bare_rig) == before


def test_the_name_by_which_the_browser_came_cannot_be_removed(bare_rig):
    assert bare_rig.change(host_names=["localhost", "B.example"]).status == 200
    by_name = {"Host": "localhost"}
    answer = bare_rig.request("PATCH", "/settings", {"host_names": ["b.example"]}, by_name)
    assert answer.json["code"] == "name_in_use"
    assert bare_rig.change(host_names=None).json["values"]["host_names"] == []


@pytest.mark.parametrize(
    "other", [{"host": "127.0.0.2"}, {"port": 2}, {"username": "b"}, {"tls": False}]
)
def test_a_saved_password_is_kept_only_on_the_same_terms(bare_rig, other):
    bare_rig.change(fleet=FLEET)
    public = {key: FLEET[key] for key in ("host", "port", "username")}
    assert bare_rig.change(fleet=public | other).json["code"] == "password_needed"
    assert bare_rig.change(fleet=public | {"accept_assignments": True}).status == 200
    assert stored(bare_rig)["fleet"]["password"] == FLEET["password"]
    answer = bare_rig.change(fleet=public | other | {"password": None})
    assert answer.json["values"]["fleet"]["has_password"] is False


def test_secrets_are_in_force_but_in_no_answer_log_or_diagnostics(tmp_path):
    with PackagedRig(tmp_path, "cameras") as rig:
        answer = rig.change(fleet=FLEET, cameras={"left_wrist": {"url": STREAM}})
        shown = answer.json["values"]["cameras"]["left_wrist"]["url"]
        rig.change(cameras={"left_wrist": {"url": shown}})
        rig.follow_restart()
        assert rig.backpack.config.mqtt.password.get_secret_value() == FLEET["password"]
        assert rig.backpack.config.cameras["left_wrist"].url == STREAM
        seen = [rig.request("GET", path).content for path in ("/settings", "/status", "/logs")]
        bundle = zipfile.ZipFile(io.BytesIO(rig.request("GET", "/diagnostics").content))
    assert not [
        each
        for each in [answer.content, *seen, *map(bundle.read, bundle.namelist())]
        if b"hunter" in each
    ]


@pytest.mark.long
def test_a_fleet_is_joined_with_a_certificate_that_came_as_text(tmp_path):
    with closing(Mosquitto(tmp_path / "broker")) as broker, PackagedRig(tmp_path, speed=1) as rig:
        broker.start()
        fleet = broker.settings("pack-1")
        certificate = Path(fleet.pop("ca_file")).read_text()
        rig.change(name="pack-1", fleet=fleet)
        rig.follow_restart()
        rig.wait_for(lambda: "certificate verify failed" in rig.get("/settings")["fleet_problem"])
        rig.change(fleet=fleet | {"ca_certificate": certificate})
        rig.follow_restart()
        rig.wait_for(lambda: rig.get("/settings")["fleet_problem"] is None)


def test_damaged_settings_are_a_warning_until_they_are_forgotten(rig):
    (rig.state / "settings.json").write_text('{"name": "pa')
    rig.restart_daemon()
    assert [each["code"] for each in rig.status()["warnings"]] == ["settings_unusable"]
    assert rig.call("DELETE", "/settings/unusable")["unusable"] == []
    assert rig.status()["warnings"] == []


def test_no_restart_is_made_into_a_configuration_file_that_is_broken(rig):
    rig.config_file.write_text("[http")
    for answer in (rig.change(name="pack-2"), rig.request("POST", "/restart")):
        assert answer.json["code"] == "invalid_file"
    assert not rig.get("/restart")["pending"]


def test_a_workstation_keeps_its_date_and_its_power(bare_rig, monkeypatch, tmp_path):
    monkeypatch.setenv("DBUS_SYSTEM_BUS_ADDRESS", f"unix:path={tmp_path}/none")
    date = bare_rig.request("PUT", "/machine/date", {"time_s": 2e9, "zone": "UTC"})
    power = bare_rig.request("POST", "/machine/power", {"action": "off"})
    assert {date.json["code"], power.json["code"]} == {"not_managed"}


@pytest.mark.long
@pytest.mark.real_time
def test_the_real_daemon_restarts_itself_with_no_systemd_and_records_again(tmp_path):
    with ProcessRig(tmp_path, config=NO_PREPARING, serve=False) as rig:
        leave_to_the_console(rig.config_file)
        rig.start_daemon()
        rig.new_task()
        rig.call("PATCH", "/settings", {"name": "pack-2"})
        rig.wait_for(lambda: rig.log_file.read_text().count("Serving on") == 2)
        assert rig.status()["device_id"] == "pack-2"
        assert rig.record()["state"] == "ready"
        assert rig.stop_daemon() == 0


def test_damaged_preferences_do_not_keep_the_console_away(rig):
    rig.new_task()
    (rig.state / "preferences.json").write_text('{"task_id": "')
    rig.restart_daemon()
    assert (rig.status()["target"], rig.get("/projects")["total"]) == (None, 1)
