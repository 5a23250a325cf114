import random
from pathlib import Path

import pytest

from tests.support.cameras import FakeSysfs, capturing
from tests.support.waiting import until
from umi_daemon.devices.cameras.feed import CameraError
from umi_daemon.devices.cameras.roles import locate
from umi_daemon.devices.discovery import usb_cameras
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.settings import gripper_cameras

RIG = {
    "left_wrist": ("1-6.4", "XCA28Z0023m"),
    "left_tactile_left": ("1-6.1", "GSPS01A28Z0069"),
    "left_tactile_right": ("1-6.2", "GSPS01A28Z0070"),
    "right_wrist": ("3-1.2.4", "XCA28Z0024m"),
    "right_tactile_left": ("3-1.2.2", "GSPS01A28Z0071"),
    "right_tactile_right": ("3-1.2.1", "GSPS01A28Z0072"),
}
NUMBERS = range(900, 920, 2)  # of nodes that no machine has


@pytest.fixture
def outcome(tmp_path):
    """Plugs in the rig with some changes. Gives each slot's serial, or why it has none."""

    def plug(overrides=None, **changes):
        for number, camera in zip(NUMBERS, (RIG | changes).values(), strict=False):
            if camera:
                FakeSysfs(tmp_path).camera(number, *camera)
        found = {}
        for slot in RIG:
            try:
                found[slot] = locate(slot, usb_cameras(tmp_path), overrides or {}).serial
            except CameraError as error:
                found[slot] = error.message
        return found

    return plug


SERIALS = {slot: serial for slot, (_, serial) in RIG.items()}


@pytest.mark.parametrize("seed", range(3))
def test_roles_follow_serials_however_the_nodes_are_numbered(tmp_path, seed):
    numbers = dict(zip(RIG, random.Random(seed).sample(NUMBERS, 6), strict=True))
    for slot, (port, serial) in RIG.items():
        FakeSysfs(tmp_path).camera(numbers[slot], port, f"Maker Co., Ltd. {serial}")
    for slot, serial in SERIALS.items():
        assert locate(slot, usb_cameras(tmp_path), {}) == (
            Path(f"/dev/video{numbers[slot]}"),
            serial,
        )


def test_a_foreign_webcam_is_left_alone(outcome):
    assert outcome(other=("1-6.3", "HD Webcam")) == SERIALS


def test_two_sensors_for_one_finger_are_refused_by_name(outcome):
    found = outcome(left_tactile_right=("1-6.2", "GSPS01A28Z0073"))
    for slot in ("left_tactile_left", "left_tactile_right"):
        assert "GSPS01A28Z0069 (USB port 1-6.1) and GSPS01A28Z0073 (USB port 1-6.2)" in found[slot]
    assert found["left_wrist"] == SERIALS["left_wrist"]


def test_two_left_grippers_fill_no_slot(outcome):
    found = outcome(right_wrist=("3-1.2.4", "XCA28Z0025m"))
    assert all(" and " in problem for problem in found.values())
    assert "XCA28Z0023m" in found["right_wrist"] and "XCA28Z0025m" in found["right_wrist"]


def test_one_serial_on_both_hands_is_refused(outcome):
    found = outcome(right_tactile_left=("3-1.2.2", "GSPS01A28Z0069"))
    assert all("share a serial" in found[f"{hand}_tactile_left"] for hand in ("left", "right"))


@pytest.mark.parametrize("wrist", [None, ("1-7.4", "XCA28Z0023m"), ("3-1.2.3", "XCA28Z0023m")])
def test_a_sensor_with_no_wrist_camera_on_its_hub_has_no_hand(outcome, wrist):
    assert "the hand of GSPS01A28Z0069" in outcome(left_wrist=wrist)["left_tactile_left"]


def test_a_serial_override_beats_the_numbers_in_any_letter_case(outcome):
    found = outcome({"left_tactile_left": CameraConfig(serial=" gsps01a28z0070 ")})
    assert found["left_tactile_left"] == "GSPS01A28Z0070"
    assert "not found" in found["left_tactile_right"]


def test_an_unprogrammed_wrist_camera_set_by_a_link_gives_its_hub_a_hand(outcome, tmp_path):
    (tmp_path / "link").symlink_to("/dev/video900")
    override = CameraConfig(device=tmp_path / "link", serial="XCA28Z0023m")
    assert outcome({"left_wrist": override}, left_wrist=("1-6.4", "USB Camera")) == SERIALS


@pytest.mark.parametrize(
    ("serials", "problem"),
    [
        (["XCA28Z0099m"], "no camera has the serial XCA28Z0099m"),
        (["XCA28Z002"], "no camera has the serial"),
        (["01.00.00"], "claim this slot"),
        (["XCA28Z0023m"] * 2, "configured for both left_wrist and right_wrist"),
    ],
)
def test_an_override_that_does_not_single_out_a_camera_is_refused(outcome, serials, problem):
    slots = zip(("left_wrist", "right_wrist"), serials, strict=False)
    found = outcome({slot: CameraConfig(serial=serial) for slot, serial in slots})
    assert problem in found["left_wrist"]


@pytest.mark.virtual_time
async def test_the_hub_notices_a_camera_being_plugged_and_moved(tmp_path):
    sysfs = FakeSysfs(tmp_path)
    async with capturing(gripper_cameras(), sysfs=tmp_path) as rig:
        await until(lambda: "not found on USB" in rig.status("left_wrist").problem)
        for number in (900, 910):
            sysfs.camera(number, *RIG["left_wrist"])
            await until(lambda n=number: f"/dev/video{n}" in rig.status("left_wrist").problem)
            sysfs.unplug(number)
