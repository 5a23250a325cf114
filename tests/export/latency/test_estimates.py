"""Latencies estimated from the simulator's ordinary task, with its own pictures."""

import shutil
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from typer.testing import CliRunner

from tests.support.destinations import s3_source
from tests.support.episodes import WALL_NS, alter, lose_tracking, write_episode
from tests.support.filmed import filmed_jpeg, write_filmed
from umi_daemon.cli import application
from umi_daemon.export.latency import evidence
from umi_daemon.export.latency.consensus import Consensus
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.plan.sources import EpisodeFile
from umi_daemon.export.prepare.s3 import located
from umi_daemon.model.base import SECOND_NS
from umi_daemon.model.latency import Latency, Reading
from umi_daemon.model.slots import GRIPPER_SLOTS
from umi_daemon.sim.h264 import Encoder
from umi_daemon.sim.readback import read_frame_number

WRIST, EYE, GEL = "left_wrist", "head_right", "left_tactile_left"
WITH_EYE = "dual_gripper_right_eye"
NEAR_80 = pytest.approx(80, abs=8)


def timed(*files, finder=None):
    sources = (finder or LatencyFinder()).timed([EpisodeFile.read(file) for file in files])
    return [source.latencies for source in sources]


def wrist_ms(*files, finder=None):
    return [latencies[WRIST].ms for latencies in timed(*files, finder=finder)]


def take(folder, number, ms=80, **options):
    """Of the left wrist camera alone."""
    path = folder / f"episode_{number:06}.mcap"
    if options.pop("still", False):
        return write_filmed(path, {}, 2.5, still=True, number=number, **options)
    return write_filmed(path, {WRIST: ms}, 2.5, number=number, **options)


@pytest.fixture
def examined(monkeypatch):
    """The takes whose left wrist camera was looked at."""
    names, examine = [], evidence.examine

    def note(path, slot):
        names.extend([path.name] * (slot == WRIST))
        return examine(path, slot)

    monkeypatch.setattr(evidence, "examine", note)
    return names


@pytest.mark.parametrize("ms", [0, 80])
def test_wrist_head_and_tactile_cameras_are_timed_by_an_ordinary_take(tmp_path, ms):
    file = write_filmed(
        tmp_path / "a.mcap", dict.fromkeys((WRIST, EYE, GEL), ms), 4.5, mode=WITH_EYE
    )
    (found,) = timed(file)
    for slot in (WRIST, EYE, GEL):
        assert (found[slot].source, found[slot].ms) == ("estimated", pytest.approx(ms, abs=8))
    assert (found["right_wrist"].source, found["right_wrist"].ms) == ("unknown", None)


def test_a_default_export_shows_each_row_the_picture_of_its_moment(tmp_path):
    take(tmp_path / "takes", 0)
    others = ",".join(GRIPPER_SLOTS[1:])
    options = ["--out", tmp_path / "out", "--no-cache", "--without-camera", others]
    ran = CliRunner().invoke(application(), ["export", *map(str, [tmp_path / "takes", *options])])
    assert ran.exit_code == 0, ran.exception
    (table,), (video,) = (tmp_path.glob(f"out/{name}") for name in ("data/*/*", "**/*.mp4"))
    rows_s = np.ravel(pq.read_table(table)["capture_time"].to_pylist())
    with av.open(video) as container:
        pictures = [frame.to_ndarray(format="bgr24") for frame in container.decode(video=0)]
    exposed_s = np.array([read_frame_number(picture, WRIST) for picture in pictures]) / 30
    assert abs(exposed_s - (rows_s - WALL_NS / SECOND_NS)).max() < 0.015


def test_eyes_in_one_h264_picture_are_timed_as_one(tmp_path):
    encoder, parameter_sets = Encoder((1280, 480)), []

    def film(packet):
        number = packet.sequence - 5  # the pre-roll
        jpeg = filmed_jpeg(EYE, max(number, 0) * SECOND_NS // 30, False)
        late = {key: getattr(packet, key) + 80_000_000 for key in ("capture_ns", "arrival_ns")}
        *sets, data = encoder.records([jpeg, jpeg], hurried=False)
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
        take(tmp_path, 1, still=True),
    )
    for file in (backwards, untracked, *others):
        assert {latency.ms for latency in timed(file)[0].values()} == {None}


def test_an_estimate_serves_earlier_and_still_takes_of_that_camera_alone(tmp_path):
    files = [
        take(tmp_path, 0, still=True),
        take(tmp_path, 1),
        take(tmp_path, 2, still=True, task_id="other"),
        take(tmp_path, 3, still=True, cameras={WRIST: {"serial": "SWAPPED"}}),
        take(tmp_path, 4, still=True, cameras={WRIST: {"latency_ms": 83}}),
    ]
    assert wrist_ms(*files[:4]) == [NEAR_80, NEAR_80, NEAR_80, None]
    measured, earlier = (each[WRIST] for each in timed(files[4], files[0]))
    assert (measured.ms, measured.source) == (83, "measured")
    assert (earlier.ms, earlier.source) == (83, "estimated")
    known = LatencyFinder().knowing([Latency(ms=77, source="estimated", camera=earlier.camera)])
    assert wrist_ms(files[0], files[3], finder=known) == [77, None]


def test_without_a_serial_an_estimate_stays_within_its_task(tmp_path):
    nameless = {"cameras": {WRIST: {"serial": ""}}}
    moving = take(tmp_path, 0, **nameless)
    still = take(tmp_path, 1, still=True, task_id="other", **nameless)
    assert wrist_ms(moving, still) == [NEAR_80, None]


def test_a_backpack_consults_the_takes_that_were_not_asked_for(tmp_path):
    take(tmp_path / "project/cups", 1)
    earlier = take(tmp_path / "project/cups", 0, still=True)
    elsewhere = take(tmp_path / "project/plates", 0, still=True, task_id="plates")
    finder = LatencyFinder(projects=tmp_path)
    assert wrist_ms(earlier, finder=finder) == wrist_ms(elsewhere, finder=finder) == [NEAR_80]


def test_new_and_deleted_takes_change_no_estimate_and_few_are_decoded(tmp_path, examined):
    files = [take(tmp_path, number, ms) for number, ms in enumerate([80, 80, 84, 84])]
    finder = LatencyFinder(tmp_path / "cache")
    before = wrist_ms(*files[:2], finder=finder)
    assert wrist_ms(*files, finder=finder) == before * 2
    assert examined == [file.name for file in files[:2]]
    assert wrist_ms(*files[2:], finder=finder) == before
    shutil.rmtree(tmp_path / "cache")
    assert wrist_ms(*files[2:], finder=finder) != before


def test_takes_that_disagree_each_get_their_own(tmp_path):
    assert wrist_ms(take(tmp_path, 0), take(tmp_path, 1, 160)) == pytest.approx([80, 160], abs=8)


def test_a_damaged_take_is_passed_over(tmp_path):
    damaged, sound = take(tmp_path, 0), take(tmp_path, 1)
    damaged.write_bytes(damaged.read_bytes().replace(b"JFIF", b"JFIX"))
    assert wrist_ms(damaged, sound) == [NEAR_80, NEAR_80]


@pytest.mark.parametrize(
    ("readings", "expected"),
    [
        ([], Consensus()),
        ([(80, 10)], Consensus()),
        ([(80, 1)], Consensus(80, settled=False)),
        ([(78, 4), (82, 4)], Consensus(80, settled=True)),
        ([(79, 1), (81, 1), (140, 3)], Consensus(80, settled=True)),
        ([(80, 1), (140, 3)], Consensus(80, steady=False)),
    ],
)
def test_readings_come_to_a_consensus(readings, expected):
    assert Consensus.of(Reading(ms=ms, error_ms=error) for ms, error in readings) == expected


@pytest.mark.parametrize(("ms", "error", "expected"), [(84, 1, 80), (88, 5, 80), (97, 4, 97)])
def test_a_take_leaves_the_consensus_only_where_it_clearly_differs(ms, error, expected):
    assert Consensus(80).for_take([Reading(ms=ms, error_ms=error)]) == expected
