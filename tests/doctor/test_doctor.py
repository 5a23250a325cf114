import io
import os
import re
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import pytest

from tests.support.cli import umi
from tests.support.episodes import ROBOT
from tests.support.rig_states import RigState
from tests.support.virtual_rig import VirtualRig
from tests.support.virtual_time import VirtualClock
from umi_daemon.catalog.sqlite import lock_folder
from umi_daemon.cli.owners import as_owner_of
from umi_daemon.doctor import observation
from umi_daemon.doctor.device_checks import check_devices
from umi_daemon.doctor.machine_checks import check_disk_speed, judge_disk_speed
from umi_daemon.doctor.permissions import check_permissions
from umi_daemon.export.video.encoders import ENCODERS
from umi_daemon.model.config import Config
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import CaptureSettings
from umi_daemon.model.status import BridgeStatus, StreamStatus
from umi_daemon.sim.process import reserved_port
from umi_daemon.web.pairing import Pairings

SECRETS = ("camera-password", "camera-key", "broker-password", "bucket-secret")


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with VirtualRig(tmp_path_factory.mktemp("rig"), serve=False) as rig:
        yield rig


@pytest.fixture
def unheard_port():
    with reserved_port() as port:
        yield port


def doctor(rig, *options):
    ran = umi("doctor", "--config", rig.config_file, *options)
    assert ran.stderr == ""
    view, *lines = ran.stdout.splitlines()
    rows = [re.split(r"\s{2,}", line) for line in lines if "  " in line]
    return ran.returncode, {"view": view} | {
        subject: (level, text) for level, subject, text in rows
    }


def test_with_no_daemon_it_listens_to_the_devices_itself(rig, monkeypatch):
    async def on_the_rigs_loop(config, clock, listen=observation._listen):
        return rig.on_loop(listen(config, rig.clock))

    monkeypatch.setattr(observation, "_listen", on_the_rigs_loop)
    (rig.folder / "calibration/tactile/GSPS01A28Z0069.json").unlink()
    code, found = doctor(rig)
    assert code == 1
    assert found["view"].startswith("No daemon is running, so this is what the user ")
    assert "TCGU01A28Z0023m, firmware 1.2.2" in found["left_gripper"][1]
    assert "640x480" in found["head_right"][1]
    assert found["tactile recipes"][0] == "problem"
    assert "none for left_tactile_left, so" in found["tactile recipes"][1]
    assert found["permissions"][0] == "ok"
    assert "264" in found["encoder"][1]
    assert "MB/s" in found["disk speed"][1]


def test_it_leaves_a_take_alone_and_no_bundle_holds_a_secret(rig, tmp_path, unheard_port):
    url = tomllib.loads(rig.config_file.read_text())["cameras"]["left_wrist"]["url"]
    url = url.replace("://", "://user:camera-password@") + "?key=camera-key"
    mqtt = {
        "host": "127.0.0.1",
        "port": unheard_port,
        "username": "u",
        "password": "broker-password",
    }
    rig.configure({"cameras": {"left_wrist": {"url": url}}, "mqtt": mqtt})
    rig.start_daemon()
    (rig.data_dir / "destinations.json").write_text('{"secret": "bucket-secret"}')
    rig.new_task()
    rig.start_take()
    rig.sim.fault("unplug", "right_wrist")
    rig.wait_for(lambda: "cameras" in rig.failing_gates())

    with rig.loop.at_speed(1):
        code, found = doctor(rig, "--bundle", tmp_path / "bundle.zip")
    assert (code, found["right_wrist"][0]) == (1, "problem")
    assert "disk speed" not in found
    assert rig.status()["state"] == "recording"
    served = rig.request("GET", "/diagnostics").content
    rig.stop_daemon()
    for source in (tmp_path / "bundle.zip", io.BytesIO(served)):
        with ZipFile(source) as bundle:
            texts = {name: bundle.read(name).decode() for name in bundle.namelist()}
        assert "Serving on" in texts["logs/umi.log"]
        assert "problem\tright_wrist" in texts["findings.txt"]
        assert "http://127.0.0.1:" in texts["config.json"]
        assert [secret for secret in SECRETS if secret in "".join(texts.values())] == []


def test_a_running_daemon_reports_its_own_view_and_needs_no_token_made_first(tmp_path):
    with VirtualRig(tmp_path, config={"http": {"pairing": True}}, speed=1) as rig:
        # The file changes, but the daemon still has the encoder that it started with.
        rig.configure({"http": {"pairing": True}, "export": {"encoder": "x265"}})
        _, found = doctor(rig)
        assert found["view"] == f"This is what the daemon at {rig.url} sees."
        assert found["encoder"][1].split(",")[0] in {encoder.name for encoder in ENCODERS}
        assert "MB/s" in found["disk speed"][1]
        assert Pairings(rig.backpack.config.state_folder).holders() == []
        refused = umi("doctor", "--config", rig.config_file, "--token", "umi_wrong")
        assert (refused.returncode, refused.stdout) == (1, "")


def test_devices_are_left_alone_while_a_silent_daemon_has_them(tmp_path, unheard_port):
    (tmp_path / "umi.toml").write_text(f'data_dir = "."\nhttp.port = {unheard_port}')
    with lock_folder(tmp_path):
        ran = umi("doctor", "--config", tmp_path / "umi.toml")
    assert (ran.returncode, ran.stdout) == (1, "")
    assert "if the daemon is starting, wait" in ran.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_under_sudo_it_has_the_powers_of_the_folders_owner_and_no_more():
    with TemporaryDirectory() as folder:  # which, unlike pytest's, another user can reach
        config = Config(data_dir=folder, grippers={"ports": [f"{folder}/port"]})
        os.chown(folder, 4321, 4321)
        Path(folder, "port").touch(0o600)
        Path(folder, "calibration").mkdir()
        with as_owner_of(config.state_folder):
            found = check_permissions(config)
            Path(folder, "made").touch()
        assert Path(folder, "made").stat().st_uid == 4321
        assert check_permissions(config).level == "ok"
    assert f"only its owner can open {folder}/port" in found.text
    assert f"cannot write to {folder}/calibration" in found.text


@pytest.mark.parametrize(
    ("changes", "subject", "level", "advice"),
    [
        ({"right_gripper": {"travel_rad": None}}, "right_gripper", "problem", "umi calibrate"),
        (
            {"right_gripper": {"travel_rad": 1.7, "encoder_hz": 99, "imu_hz": 99}},
            "right_gripper",
            "warning",
            "unusual",
        ),
        ({"right_gripper": {"encoder_hz": 30}}, "right_gripper", "warning", "unplug it"),
        ({"headset": {"connected": False}}, "headset", "problem", "headset.host"),
        ({"left_tracker": {"side": None}}, "left_tracker", "problem", "switch it on"),
        ({"left_eye": {"size": (1280, 960)}}, "head_left", "problem", "set it to 640x480"),
        ({"left_eye": {"slow": True}}, "head_left", "problem", "add light"),
        ({"left_eye": {"bad_frames": 9}}, "head_left", "warning", "9 bad frames"),
    ],
)
def test_a_finding_says_how_to_mend_it(changes, subject, level, advice):
    now = RigState(**changes).snapshot()
    [finding] = (f for f in check_devices(now.rig, now.settings) if f.subject == subject)
    assert finding.level == level
    assert advice in finding.text


def test_a_slow_or_unwritable_disk_is_a_problem(tmp_path):
    assert [judge_disk_speed(speed).level for speed in (10, 30, 50)] == ["problem", "warning", "ok"]
    assert check_disk_speed(tmp_path / "absent", VirtualClock(), lambda: False).level == "problem"


@pytest.mark.parametrize(
    ("silent_s", "extra", "level"), [(0, 0, "ok"), (9, 0, "problem"), (0, 1, "problem")]
)
def test_a_robots_joints_must_be_heard_and_as_many_as_declared(silent_s, extra, level):
    settings = CaptureSettings(capture_mode="robot", robot=ROBOT)
    width = len(settings.robot.value_names(RobotStream.QPOS)) + extra
    streams = {RobotStream.QPOS: StreamStatus(hz=30, silent_s=silent_s, width=width)}
    rig = RigState().snapshot().rig.model_copy(update={"streams": streams})
    levels = {finding.subject: finding.level for finding in check_devices(rig, settings)}
    assert (levels["qpos"], levels["action_qpos"]) == (level, "warning")


@pytest.mark.parametrize(
    ("problems", "level", "words"),
    [([], "problem", "umi bridge"), ([""], "ok", "ros1 at"), (["Too slow."], "warning", "slow")],
)
def test_a_project_with_a_bridges_camera_needs_a_bridge(problems, level, words):
    settings = CaptureSettings(capture_mode="robot", robot=ROBOT)
    settings = settings.with_sources(dict.fromkeys(settings.cameras, "bridge"))
    bridges = [BridgeStatus(transport="ros1", address="::1", lost=0, problem=p) for p in problems]
    rig = RigState().snapshot().rig.model_copy(update={"bridges": bridges})
    (finding,) = (each for each in check_devices(rig, settings) if each.subject == "bridge")
    assert (finding.level, words in finding.text) == (level, True)
