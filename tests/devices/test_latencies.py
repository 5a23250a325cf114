"""A measured latency stays with its camera. The stored files are those of release 141f236."""

import shutil
from pathlib import Path

import pytest

from tests.support.rig_states import RigState
from umi_daemon.devices.calibration_store import CalibrationStore
from umi_daemon.devices.latencies import (
    cameras_present,
    cameras_recorded_with,
    measured_latencies_ms,
)
from umi_daemon.model.latency import BY_SLOT, recorded_latencies
from umi_daemon.model.rig_record import CameraRecord
from umi_daemon.model.status import CameraStatus
from umi_daemon.recording.reader import read_summary

RELEASED = Path(__file__).parent.parent / "released/v1/calibration"
HEADSET = {"serial": "PICO", "app_version": "1.1", "video_codec": "jpeg"}
BY_SLOT_MS = {"left_wrist": 62.2, "right_wrist": 0.0, "head_left": 35.0, "head_right": 36.5}


def rig(left="XCA28Z0023m", right="XCA28Z0024m", eye=None, **headset):
    status = RigState(headset=HEADSET | headset, left_eye=eye or {}).snapshot().rig
    serials = {"left_wrist": left, "right_wrist": right}
    cameras = {slot: CameraStatus(online=True, serial=serial) for slot, serial in serials.items()}
    return status.model_copy(update={"cameras": cameras})


@pytest.fixture
def store(tmp_path):
    shutil.copy(RELEASED / "rig.json", tmp_path)
    return CalibrationStore(tmp_path)


@pytest.fixture
def migrated(store, tmp_path):
    store.store_latencies(cameras_present(rig()), {})
    return CalibrationStore(tmp_path)


def test_latencies_kept_by_slot_hold_before_and_after_they_go_to_their_cameras(tmp_path, store):
    assert measured_latencies_ms(rig(), store) == BY_SLOT_MS
    store.store_latencies(cameras_present(rig()), {})
    again = CalibrationStore(tmp_path)
    assert measured_latencies_ms(rig(), again) == BY_SLOT_MS
    assert again.rig.latencies_ms == {}
    assert again.rig.sharpness_baselines == {"XCA28Z0023m": 412.5}


@pytest.mark.parametrize(
    ("changed", "expected"),
    [
        (rig(left="XCA28Z0025m"), {"left_wrist": None}),
        (rig(left="xca28z0023M"), {}),
        (rig("XCA28Z0024m", "XCA28Z0023m"), {"left_wrist": 0.0, "right_wrist": 62.2}),
        (rig(left=""), {"left_wrist": None}),
        (rig(right="XCA28Z0023m"), {"left_wrist": None, "right_wrist": None}),
        (rig(serial="OTHER"), {"head_left": None, "head_right": None}),
        (rig(app_version="2.0"), {"head_left": None, "head_right": None}),
        (rig(video_codec="h264"), {"head_left": None, "head_right": None}),
        (rig(eye={"size": (1024, 768)}), {"head_left": None}),
    ],
)
def test_a_latency_follows_its_camera_and_no_other_inherits_it(migrated, changed, expected):
    assert measured_latencies_ms(changed, migrated) == BY_SLOT_MS | expected


def test_a_slots_latency_stays_with_a_camera_that_has_no_serial(store):
    assert cameras_present(rig(left=""))["left_wrist"].startswith(BY_SLOT)
    store.store_latencies(cameras_present(rig(left="")), {})
    assert measured_latencies_ms(rig(left=""), store)["left_wrist"] == 62.2
    assert measured_latencies_ms(rig(), store)["left_wrist"] is None


def test_the_takes_tell_whose_latency_it_was_if_the_camera_has_been_swapped_since(store, tmp_path):
    shutil.copytree(RELEASED, tmp_path / "projects/project/task")
    store.store_latencies(cameras_recorded_with(store.rig.latencies_ms, tmp_path / "projects"), {})
    assert measured_latencies_ms(rig(left="XCA28Z0025m"), store)["left_wrist"] is None
    assert measured_latencies_ms(rig(), store) == BY_SLOT_MS


def test_a_new_measurement_replaces_the_slots(store):
    store.store_latencies({"left_wrist": "XCA28Z0023m"}, {"left_wrist": 40})
    assert measured_latencies_ms(rig(), store)["left_wrist"] == 40


def test_a_released_files_zero_is_no_measurement_but_a_measured_one_is():
    header, _ = read_summary(RELEASED / "episode_000000.mcap")
    latencies = recorded_latencies(header.rig, header.settings)
    assert (latencies["left_wrist"].ms, latencies["left_wrist"].source) == (62.2, "measured")
    assert (latencies["right_wrist"].ms, latencies["right_wrist"].source) == (None, "unknown")
    measured = CameraRecord(latency_ms=0, latency_measured=True)
    assert CameraRecord.model_validate_json(measured.model_dump_json()).latency_ms == 0


@pytest.mark.parametrize("slot", ["left_wrist", "Left_Wrist", "head_left"])
@pytest.mark.parametrize("serial", ["", "OTHER"])
def test_a_robots_camera_neither_gets_nor_takes_over_a_handheld_slots_latency(store, slot, serial):
    cameras = {slot: CameraStatus(online=True, serial=serial)}
    robot = rig().model_copy(update={"cameras": cameras, "of_robot": True})
    assert measured_latencies_ms(robot, store).get(slot) is None
    assert slot not in cameras_present(robot)
    store.store_latencies({"another slot": "OTHER"}, {"another slot": 45})
    assert measured_latencies_ms(robot, store).get(slot) == (45 if serial else None)
