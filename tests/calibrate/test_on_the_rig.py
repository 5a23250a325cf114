"""The procedures, through `umi calibrate` and the API, on the simulator in virtual time."""

import asyncio
import json

import aiohttp
import pytest

from tests.support import boards
from tests.support.cli import umi
from tests.support.virtual_rig import VirtualRig
from umi_daemon.calibrate import procedures
from umi_daemon.calibrate.models import Waved
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.slots import GRIPPER_SLOTS, Side
from umi_daemon.recording.reader import read_summary
from umi_daemon.sim import gel
from umi_daemon.sim.firmware import TRAVEL_RAD
from umi_daemon.sim.tracking import TRACKER_SERIALS

pytestmark = pytest.mark.long

LATENCIES_MS = {"left_wrist": 62, "head_left": 35, "head_right": 110}
TRUE_WITHIN_MS = 5


def rig_with(folder, latencies_ms, **options):
    latencies_ns = {slot: ms * MILLISECOND_NS for slot, ms in latencies_ms.items()}
    return VirtualRig(folder, latencies_ns=latencies_ns, **options)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with rig_with(tmp_path_factory.mktemp("rig"), LATENCIES_MS) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig, monkeypatch):
    monkeypatch.setattr(procedures, "TRACKERS_S", 1)
    monkeypatch.setattr(procedures, "SHARPNESS_S", 0.5)
    shared_rig.new_task()
    shared_rig.wait_until_ready()
    yield shared_rig
    shared_rig.request("POST", "/recording/cancel")
    shared_rig.sim.wave(on=False)
    shared_rig.sim.hands()
    shared_rig.sim.jaws()
    keep_cameras(shared_rig, *GRIPPER_SLOTS)


def keep_cameras(rig, *slots):
    """The others stall, since drawing their pictures is most of what the simulator costs."""
    for slot in GRIPPER_SLOTS:
        rig.sim.fault("stall", slot, on=slot not in slots)


def calibrate(rig, *arguments, answers="\n\n"):
    with rig.loop.at_speed(1):
        done = umi("calibrate", "--url", rig.url, *arguments, typed=answers)
    assert done.returncode == 0, done.stderr
    return done.stdout + done.stderr


def step(rig, path, body=None):
    return rig.post(f"/calibration/{path}", body)


def refusal(rig, path, body=None):
    def values():
        return rig.get("/calibration") | {"cameras": None}  # which a test may just have stalled

    before = values()
    answer = rig.request("POST", f"/calibration/{path}", body)
    assert answer.status == 409, answer
    assert values() == before
    return answer.json["code"]


def hold_left_jaws(rig, opening, zero_opening=0.0):
    rig.sim.jaws(left=opening)
    angle = pytest.approx((opening - zero_opening) * TRAVEL_RAD[Side.LEFT], abs=1e-4)
    rig.wait_for(lambda: rig.get("/motion")["hands"]["left"]["angle_rad"] == angle)


def test_zero_and_travel_are_written_together_or_not_at_all(rig):
    keep_cameras(rig)
    hold_left_jaws(rig, 0.03)
    assert refusal(rig, "jaws/left/closed") == "not_opened"
    hold_left_jaws(rig, 1)
    step(rig, "jaws/left/open")
    hold_left_jaws(rig, 0.9)
    assert refusal(rig, "jaws/left/closed") == "implausible_travel"

    hold_left_jaws(rig, 0.03)  # the zero has not moved
    stored = step(rig, "jaws/left/closed")["grippers"]["left"]

    assert stored["travel_rad"] == pytest.approx(0.97 * TRAVEL_RAD[Side.LEFT], abs=1e-3)
    hold_left_jaws(rig, 1, zero_opening=0.03)
    assert rig.get("/motion")["hands"]["left"]["opening"] == pytest.approx(1, abs=1e-3)


def test_a_lens_from_picture_files_is_written_to_the_gripper(rig, tmp_path):
    assert refusal(rig, "fisheye/right/view", dict(boards.BOARD)) == "no_checkerboard"
    files = [tmp_path / f"{number}.jpg" for number in range(len(boards.SPREAD))]
    for file, place in zip(files, boards.SPREAD, strict=True):
        file.write_bytes(boards.picture(*boards.placed(*place)))
    (notes := tmp_path / "notes.txt").write_text("no picture")

    said = calibrate(rig, "fisheye", "Right", notes, *files)

    assert f"Left out {notes}" in said
    assert "px over 11 pictures" in said
    read_back = rig.status()["devices"]["grippers"]["right"]["fisheye"]
    assert read_back["fx"] == pytest.approx(boards.LENS.fx, abs=1)


def test_a_latency_kept_by_slot_goes_to_the_camera_that_is_there(rig):
    file = rig.folder / "calibration/rig.json"
    file.write_text('{"latencies_ms": {"right_wrist": 41.5}}')
    assert "latency right_wrist   41.5 ms" in calibrate(rig)
    rig.wait_for(lambda: json.loads(file.read_text())["latencies_ms"] == {})
    assert json.loads(file.read_text())["camera_latencies_ms"] == {"XCA28Z0024m": 41.5}


def test_a_recipe_is_stored_only_once_its_preview_is_accepted(rig, tmp_path):
    slot, preview = "right_tactile_left", tmp_path / "preview.jpg"
    options = ("tactile", slot, "--corners", "40,60 600,60 600,420 40,420", "--preview", preview)

    calibrate(rig, *options, answers="n\n")
    assert preview.read_bytes().startswith(b"\xff\xd8")
    assert f"{slot}    grid of 15 x 9" in calibrate(rig)

    calibrate(rig, *options, answers="y\n")
    stored = rig.get("/calibration")["recipes"][slot]
    assert stored["grid"] == [[[40, 60], [600, 60]], [[40, 420], [600, 420]]]


def test_a_recipe_is_made_from_a_file_with_no_daemon(tmp_path):
    raw, out = tmp_path / "raw.jpg", tmp_path / "recipe.json"
    raw.write_bytes(gel.gel_picture("left_tactile_left", 0, 0).numbered(0))
    options = ["--pins", "14 X 8", "--picture", raw, "--out", out]
    umi("calibrate", "tactile", "left_tactile_left", *options)
    assert len(json.loads(out.read_text())["grid"]) == 17


def test_binding_mends_swapped_trackers_at_once(rig):
    keep_cameras(rig)
    rig.sim.fault("swap_trackers")
    try:
        rig.wait_for(lambda: "tracker_sides" in rig.failing_gates())
        rig.sim.hands(right=(0.3, -0.2, -0.5))
        rig.sim.wave()
        rig.let_run(0.5)

        said = calibrate(rig, "trackers")

        assert f"{TRACKER_SERIALS[Side.RIGHT]} is on the left" in said
        assert "tracker_sides" not in rig.failing_gates()
    finally:
        rig.sim.fault("swap_trackers", on=False)
        (rig.folder / "calibration/rig.json").unlink(missing_ok=True)
        rig.get("/calibration")


def test_once_a_baseline_is_stored_a_blurred_take_is_flagged(rig):
    calibrate(rig, "sharpness", "left")
    rig.sim.fault("blur", "left_wrist")
    try:
        assert "blurred_camera" in [flag["code"] for flag in rig.record()["flags"]]
        assert refusal(rig, "sharpness/left") == "dull_picture"
    finally:
        rig.sim.fault("blur", "left_wrist", on=False)


def test_a_take_ends_a_calibration_and_bars_the_next(rig):
    def another():
        return rig.request("POST", "/calibration/tactile/left_tactile_left/corners", corners)

    async def begin_to_wave():
        return asyncio.create_task(rig.backpack.calibration.store_latencies(Waved.LEFT, ()))

    corners = {"corners": [[0, 0]] * 4}
    waving = rig.on_loop(begin_to_wave())
    assert another().json["code"] == "calibrating"
    rig.post("/recording/start")
    rig.wait_for(waving.done)
    assert waving.exception().code == "take_started"

    chinese = rig.request("POST", "/calibration/trackers", headers={"Accept-Language": "zh"})
    assert chinese.json == {"code": "busy", "message": "录制期间无法标定。"}
    recipe = rig.get("/calibration")["recipes"]["left_tactile_left"]
    assert rig.request("PUT", "/calibration/tactile/left_tactile_left", recipe).status == 409
    assert rig.status()["state"] == "recording"


@pytest.mark.parametrize("what", ["latency/left", "sharpness/left", "trackers", "jaws/left/closed"])
def test_a_cancelled_measurement_stores_nothing_and_makes_way_for_the_next(rig, what):
    async def ask():
        async with aiohttp.request("POST", f"{rig.url}/api/v1/calibration/{what}") as response:
            return await response.json()

    async def begin():
        return asyncio.create_task(ask())

    before = rig.get("/calibration")
    asked = rig.on_loop(begin())
    rig.wait_for(lambda: rig.get("/calibration")["under_way"])
    step(rig, "cancel")
    assert rig.get("/calibration") == before
    rig.wait_for(asked.done)
    assert asked.result()["code"] == "cancelled"
    step(rig, "cancel")  # with nothing under way


def test_an_unplugged_gripper_is_not_called_uncalibrated(rig):
    rig.sim.fault("unplug", "right_gripper")
    try:
        rig.wait_for(
            lambda: rig.get("/calibration")["grippers"]["right"]["presence"] == "unplugged"
        )
        said = calibrate(rig)
        answer = rig.request("POST", "/calibration/jaws/right/open").json
    finally:
        rig.sim.fault("unplug", "right_gripper", on=False)
    assert "jaws right            unplugged" in said and "fisheye right         unplugged" in said
    assert answer["message"] == "The right gripper sends no data. Check its cable."


def measured_ms(rig, *waved):
    rig.wait_until_ready()
    keep_cameras(rig, "left_wrist")
    rig.sim.wave()
    rig.let_run(0.5)
    cameras = [each for part in waved for each in step(rig, f"latency/{part}")["cameras"].items()]
    return {slot: found["latency_ms"] for slot, found in cameras}


def test_injected_latencies_come_back_and_go_into_the_next_take(rig):
    assert refusal(rig, "latency/head") == "no_headset_video"
    rig.new_task("dual_gripper_stereo")

    found = measured_ms(rig, "left", "head")

    assert found == pytest.approx(LATENCIES_MS, abs=TRUE_WITHIN_MS)
    rig.sim.wave(on=False)
    keep_cameras(rig, *GRIPPER_SLOTS)
    rig.let_run(0.5)
    header, _ = read_summary(rig.episode_file(rig.record(0.2)))
    assert {slot: header.rig.cameras[slot].latency_ms for slot in found} == found


def test_the_stock_apps_h264_is_timed_though_it_is_dated_on_arrival(tmp_path):
    with rig_with(tmp_path, {"head_right": 80}, headset="xrobotoolkit") as rig:
        rig.new_task("dual_gripper_right_eye")
        assert measured_ms(rig, "head") == {"head_right": pytest.approx(80, abs=TRUE_WITHIN_MS)}
