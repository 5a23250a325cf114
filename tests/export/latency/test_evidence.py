"""Latencies estimated from the simulator's ordinary task, with its own pictures."""

from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.cli import umi
from tests.support.destinations import s3_source
from tests.support.episodes import WALL_NS, alter, lose_tracking, write_episode
from tests.support.filmed import filmed_jpeg, write_filmed
from umi_daemon.export.latency import evidence
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.s3 import located
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.slots import GRIPPER_SLOTS
from umi_daemon.sim.h264 import H264Encoder
from umi_daemon.sim.readback import read_frame_number

pytestmark = pytest.mark.long

WRIST, EYE, GEL = "left_wrist", "head_right", "left_tactile_left"
WITH_EYE = "dual_gripper_right_eye"
NEAR_80 = pytest.approx(80, abs=8)


def timed(*files):
    sources = LatencyFinder().timed([EpisodeFile.read(file) for file in files])
    return [source.latencies for source in sources]


def wrist_ms(*files):
    return [latencies[WRIST].ms for latencies in timed(*files)]


def take(folder, number, **options):
    """Of the left wrist camera alone."""
    path = folder / f"episode_{number:06}.mcap"
    return write_filmed(path, {WRIST: 80}, 2.5, number=number, **options)


@pytest.mark.parametrize("ms", [0, 80])
def test_wrist_head_and_tactile_cameras_are_timed_by_an_ordinary_take(tmp_path, ms):
    file = write_filmed(
        tmp_path / "a.mcap", dict.fromkeys((WRIST, EYE, GEL), ms), 4.5, mode=WITH_EYE
    )
    (found,) = timed(file)
    for slot in (WRIST, EYE, GEL):
        assert (found[slot].source, found[slot].ms) == ("estimated", pytest.approx(ms, abs=8))
    assert (found["right_wrist"].source, found["right_wrist"].ms) == ("unknown", None)


def test_passing_over_a_gel_at_rest_changes_no_reading(tmp_path, monkeypatch):
    file = write_filmed(tmp_path / "a.mcap", {GEL: 80}, 4.5)
    sparing = evidence.examine(file, GEL)
    monkeypatch.setattr(evidence, "GEL_STRIDE", 1)
    thorough = evidence.examine(file, GEL)
    assert sparing.readings == thorough.readings != []
    assert sparing.decoded < thorough.decoded / 2


def test_a_default_export_shows_each_row_the_picture_of_its_moment(tmp_path):
    take(tmp_path / "takes", 0)
    others = ",".join(GRIPPER_SLOTS[1:])
    options = ["--out", tmp_path / "out", "--no-cache", "--without-camera", others]
    done = umi("export", tmp_path / "takes", *options)
    assert done.returncode == 0, done.stderr
    (table,), (video,) = (tmp_path.glob(f"out/{name}") for name in ("data/*/*", "**/*.mp4"))
    rows_s = np.ravel(pq.read_table(table)["capture_time"].to_pylist())
    with av.open(video) as container:
        pictures = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    exposed_s = np.array([read_frame_number(picture, WRIST) for picture in pictures]) / 30
    assert abs(exposed_s - (rows_s - WALL_NS / SECOND_NS)).max() < 0.015


def test_eyes_in_one_h264_picture_are_timed_as_one(tmp_path):
    encoder, parameter_sets = H264Encoder((1280, 480)), []

    def film(packet):
        number = packet.sequence - 5  # the pre-roll
        jpeg = filmed_jpeg(EYE, max(number, 0) * SECOND_NS // 30, False)
        late = {key: getattr(packet, key) + 80_000_000 for key in ("capture_ns", "arrival_ns")}
        *sets, data = encoder.records([jpeg, jpeg], behind=False)
        parameter_sets.extend(sets)
        return replace(packet, data=parameter_sets[0] * packet.keyframe + data, **late)

    options = {"mode": "dual_gripper_stereo", "h264": True, "faults": [alter("head_h264", film)]}
    (found,) = timed(write_filmed(tmp_path / "a.mcap", {}, 3, **options))
    assert found["head_left"].ms == found["head_right"].ms == NEAR_80


def test_a_take_on_s3_is_timed_like_a_local_one(tmp_path):
    file = take(tmp_path, 0)
    with s3_source() as site:
        site.overwrite("takes", file.name, file.read_bytes())
        remote = located(Path(f"s3://{site.settings['bucket']}/umi/takes/{file.name}"))
        assert wrist_ms(remote) == wrist_ms(file) == [NEAR_80]


def another_moment(slot, true_ns, still):
    return filmed_jpeg(slot, (134 - round(true_ns * 30 / SECOND_NS)) * SECOND_NS // 30, still)


def test_pictures_that_do_not_follow_the_motion_give_no_number(tmp_path):
    backwards = write_filmed(
        tmp_path / "a.mcap", {WRIST: 0, EYE: 0}, 3, mode=WITH_EYE, film=another_moment
    )
    untracked = take(tmp_path, 0, faults=[lose_tracking("left_tracker", 0.8, 1.6)])
    others = (
        write_episode(tmp_path / "b.mcap", WITH_EYE, 2.5),
        write_episode(tmp_path / "c.mcap", "robot"),
        write_filmed(tmp_path / "d.mcap", {}, 2.5, still=True),
    )
    for file in (backwards, untracked, *others):
        assert {latency.ms for latency in timed(file)[0].values()} == {None}


def test_a_damaged_take_is_passed_over(tmp_path):
    damaged, sound = take(tmp_path, 0), take(tmp_path, 1)
    damaged.write_bytes(damaged.read_bytes().replace(b"JFIF", b"JFIX"))
    assert wrist_ms(damaged, sound) == [NEAR_80, NEAR_80]
