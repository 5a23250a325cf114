"""The wrist cameras' 1920x1080 mode, from the simulator to a dataset and back to a robot."""

import json
from functools import partial

import numpy as np
import pytest

from tests.support import boards
from tests.support.cli import umi
from tests.support.datasets import export, meta, only, pictures, video_of
from tests.support.episodes import LENS, make_header, write_episode
from tests.support.virtual_rig import VirtualRig
from umi_daemon.calibrate.models import BoardViews
from umi_daemon.deploy import Deployment
from umi_daemon.devices.kept_lenses import KeptLens
from umi_daemon.export.plan.cameras import video_specs
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.base import MILLISECOND_NS
from umi_daemon.model.calibration import default_fisheye
from umi_daemon.model.errors import UmiError
from umi_daemon.model.slots import FULL_HD, GRIPPER_CAMERA_SIZE, TACTILE_SLOTS
from umi_daemon.model.status import StoredLens
from umi_daemon.recording.reader import EpisodeReader, read_picture, read_summary
from umi_daemon.sim.lenses import true_lens
from umi_daemon.sim.pictures import decoded
from umi_daemon.sim.readback import read_frame_number

WRIST = "left_wrist"
LARGE = {"wrist_resolution": "1920x1080"}
WIDE = boards.WIDE_LENS


def recorded(rig, episode):
    return read_summary(rig.episode_file(episode))[0].rig.cameras[WRIST]


def notices(rig):
    return " ".join(each["message"] for each in rig.status()["warnings"])


def views(size, spread):
    seen = [boards.true_view(*boards.placed(*place), size=size) for place in spread]
    return BoardViews(board=boards.BOARD, views=seen).model_dump()


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    with VirtualRig(
        tmp_path_factory.mktemp("rig"), firmware="1.3.1", wrist_size="1920x1080"
    ) as rig:
        rig.new_task(undistort_wrist=True, **LARGE)
        episode = rig.record(0.5)
        assert not episode["flags"] and not rig.status()["warnings"]
        return rig.episode_file(episode)


def first_frame(take):
    with EpisodeReader.open(take) as reader, take.open("rb") as file:
        index = reader.frames(WRIST)
        return decoded(read_picture(file, WRIST, index.offset[0], index.size[0], index.crc[0]))


@pytest.mark.long
def test_the_full_export_is_undistorted_with_the_lens_of_that_size(take, tmp_path):
    export([take], tmp_path / "out", **only(WRIST))

    frames = pictures(video_of(tmp_path / "out", WRIST))
    numbers = [read_frame_number(frame, WRIST, undistorted=True) for frame in frames]
    assert frames[0].shape == (1080, 1920, 3) and set(np.diff(numbers)) == {1}
    used = meta(tmp_path / "out", "xumi_collection_devices")["exports"]["export_0"][WRIST]
    assert used["fisheye"]["cx"] == true_lens(WRIST, FULL_HD).cx


@pytest.mark.long
@pytest.mark.parametrize(
    ("trainer", "shape"), [("lerobot", (240, 320)), ("groot", (240, 320)), ("umi", (224, 224))]
)
def test_a_robot_gets_each_trainers_pictures_from_frames_of_that_size(
    take, tmp_path, trainer, shape
):
    out, frame = tmp_path / "out", first_frame(take)[..., ::-1].copy()
    export([take], out, trainer=trainer, cameras=["wrist"])

    picture = partial(Deployment(out).picture, WRIST)
    assert picture(frame).shape[:2] == shape
    if trainer != "umi":  # whose pictures are in a store of its own
        trained_on = pictures(next(out.glob(f"videos/**/*.{WRIST}/**/*.mp4")))[0]
        assert np.abs(picture(frame) - trained_on.astype(float)).mean() < 4
    with pytest.raises(ValueError, match="1080, 1920"):
        picture(frame[:480, :640])


@pytest.mark.long
def test_each_size_has_a_calibration_of_its_own_even_on_firmware_with_room_for_one(tmp_path):
    (tmp_path / "calibration").mkdir()
    small = {"XCA28Z0023m": 5000.0}
    stored = {"sharpness_baselines": small, "camera_latencies_ms": {"XCA28Z0023m": 20}}
    (tmp_path / "calibration/rig.json").write_text(json.dumps(stored))
    latencies_ns = {WRIST: 70 * MILLISECOND_NS}
    with VirtualRig(tmp_path, wrist_size="1920x1080", latencies_ns=latencies_ns) as rig:
        rig.new_task(undistort_wrist=True, **LARGE)
        before = recorded(rig, rig.record(0.1))
        assert "left fisheye, which has no lens calibration for 1920x1080" in notices(rig)
        assert (before.fisheye, before.fisheye_source) == (None, "other_size")
        assert (before.sharpness_baseline, before.latency_ms) == (None, None)

        fit = rig.post("/calibration/fisheye/left", views(FULL_HD, boards.WIDE_SPREAD))
        rig.post("/calibration/sharpness/left")
        for slot in (*TACTILE_SLOTS, "right_wrist"):
            rig.sim.fault("stall", slot)
        rig.sim.wave()
        rig.let_run(0.5)
        rig.post("/calibration/latency/left")
        rig.sim.wave(on=False)
        for slot in (*TACTILE_SLOTS, "right_wrist"):
            rig.sim.fault("stall", slot, on=False)
        rig.restart_daemon()

        episode = rig.record(0.5)
        assert "left" not in notices(rig) and "right" in notices(rig)
        after = recorded(rig, episode)
        assert fit["on_backpack"] and after.own_fisheye.fx == pytest.approx(WIDE.fx, abs=1)
        assert after.latency_ms == pytest.approx(70, abs=5)
        assert 30 < after.sharpness_baseline < 5000 and not episode["flags"]
        with rig.loop.at_speed(1):
            assert "kept on this backpack" in umi("calibrate", "--url", rig.url).stdout

        rig.new_task()
        rig.wait_for(lambda: "set it to 640x480" in rig.status()["feeds"][WRIST]["problem"])
        left = rig.get("/calibration")["grippers"]["left"]
        assert left["fisheye"]["cx"] == pytest.approx(true_lens(WRIST, GRIPPER_CAMERA_SIZE).cx)
        assert (left["sharpness_baseline"], left["fisheye_on_backpack"]) == (5000, False)


@pytest.mark.long
def test_firmware_with_room_for_both_keeps_the_lens_itself(tmp_path):
    with VirtualRig(tmp_path, firmware="1.3.1") as rig:
        rig.new_task()
        rig.wait_until_ready()
        fit = rig.post("/calibration/fisheye/left", views(FULL_HD, boards.WIDE_SPREAD))
        left = rig.status()["devices"]["grippers"]["left"]
    assert not fit["on_backpack"] and not (tmp_path / "calibration/rig.json").exists()
    assert left["full_hd_lens"]["fisheye"]["fx"] == pytest.approx(WIDE.fx, abs=1)
    assert left["fisheye"]["cx"] == pytest.approx(true_lens(WRIST, GRIPPER_CAMERA_SIZE).cx)


def test_a_kept_lens_gives_way_once_the_gripper_is_calibrated_anew():
    factorys, newer = (WIDE.model_copy(update={"fx": fx}) for fx in (480.0, 485.0))
    kept = KeptLens(fisheye=WIDE, instead_of=factorys)
    held = [StoredLens(), *(StoredLens(source="own", fisheye=lens) for lens in (factorys, newer))]
    assert [kept.outranks(each) for each in held] == [True, True, False]


def header_of(settings, lens=None, **fields):
    cameras = {WRIST: {"fisheye": lens}}
    return make_header(settings=settings | {"undistort_wrist": True}, cameras=cameras, **fields)


def lens_used(settings, **options):
    header = header_of(settings)
    return video_specs(header, ExportOptions(**only(WRIST), **options))[WRIST].fisheye


@pytest.mark.parametrize(
    "options",
    [{}, {"lenses": {"*": LENS}}, {"corrections": {"lenses": {WRIST: LENS}}}],
    ids=["none", "supplied", "corrected"],
)
def test_no_lens_of_640x480_undistorts_a_larger_picture(options):
    with pytest.raises(UmiError) as raised:
        lens_used(LARGE, **options)
    assert raised.value.code == "missing_lens_calibration"


def test_each_size_picks_its_own_lens_from_what_an_export_is_given():
    both = {"lenses": {f"cam-{WRIST}": LENS, f"cam-{WRIST}/1920x1080": WIDE}}
    assert [lens_used(size, corrections=both) for size in ({}, LARGE)] == [LENS, WIDE]
    assert lens_used(LARGE, corrections={"lenses": {f"cam-{WRIST}": WIDE}}) == WIDE
    assert lens_used(LARGE, lenses={WRIST: WIDE}) == WIDE
    assert lens_used(LARGE, reference_lens=True) == default_fisheye(FULL_HD) != default_fisheye()


def test_takes_of_both_sizes_share_no_dataset_even_once_they_are_resized(tmp_path):
    headers = [header_of({}, LENS), header_of(LARGE, WIDE, number=1)]
    takes = [write_episode(tmp_path / f"{h.number}.mcap", seconds=0.3, header=h) for h in headers]
    with pytest.raises(UmiError, match=r"resolution.*1920x1080.*apart"):
        export(takes, tmp_path / "out", trainer="lerobot", **only(WRIST))
