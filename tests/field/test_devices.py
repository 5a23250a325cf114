"""Devices that misbehave during a take of the whole daemon, and a daemon that pauses."""

import asyncio
import io
import json
import zipfile

import av
import numpy as np
import pyarrow.parquet as pq
import pytest

from firmware_protocol.headset_messages import Tracker, TrackingReport
from tests.support.cli import umi
from tests.support.datasets import only
from tests.support.virtual_rig import VirtualRig
from tests.support.wire import LEFT_TRACKER, RIGHT_TRACKER, ScriptedHeadset
from umi_daemon.imaging.sharpness import sharpest, sharpness
from umi_daemon.model.slots import Body, Side
from umi_daemon.recording.reader import EpisodeReader, read_picture

# Each fault has a stream of its own, so that one take shows them all.
FLAGS = {
    ("blur", "left_wrist"): ("blurred_camera", "left_wrist"),
    ("half_rate", "right_wrist"): ("low_frame_rate", "right_wrist"),
    ("stall", "left_tactile_left"): ("camera_gap", "left_tactile_left"),
    ("corrupt", "left_tactile_right"): ("bad_frames", "left_tactile_right"),
    ("frozen", "right_tactile_left"): ("frozen_camera", "right_tactile_left"),
    ("unplug", "right_tactile_right"): ("camera_gap", "right_tactile_right"),
    ("jump", "right"): ("pose_jump", "right_tracker"),
    ("out_of_view", "left"): ("tracking_lost", "left_tracker"),
}


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with VirtualRig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig


@pytest.fixture
def rig(running):
    running.new_task()
    running.wait_until_ready()
    yield running
    running.request("POST", "/recording/cancel")
    for fault in running.sim.state()["faults"]:
        running.sim.fault(fault["name"], fault["target"], on=False)


def take(rig, seconds):
    rig.wait_until_ready()
    rig.post("/recording/start")
    rig.let_run(seconds)
    return rig.post("/recording/stop")


def flags(episode):
    return {(f["code"], stream) for f in episode["flags"] for stream in f["stream"].split(",")}


def store_sharpness_baseline(rig, episode, slot):
    with EpisodeReader.open(rig.episode_file(episode)) as reader:
        frames, serial = reader.frames(slot), reader.header.rig.cameras[slot].serial
        places = [*zip(frames.offset, frames.size, frames.crc, strict=True)][::5]
        baseline = sharpest([sharpness(read_picture(reader.file, slot, *at)) for at in places])
    calibration = {"sharpness_baselines": {serial: baseline}}
    (rig.folder / "calibration/rig.json").write_text(json.dumps(calibration))


def test_a_clean_take_raises_no_flag_and_each_fault_raises_its_own(rig):
    store_sharpness_baseline(rig, take(rig, 0.5), "left_wrist")
    assert flags(take(rig, 1.2)) == set()
    rig.sim.fault("blur", "left_wrist")  # the sharpest frames decide, so none may be sharp
    rig.let_run(0.3)
    rig.post("/recording/start")
    rig.let_run(0.3)
    for fault in FLAGS:
        rig.sim.fault(*fault)
    rig.let_run(2)
    counted = rig.status()["recording"]
    assert all(counted[key] for key in ("disconnects", "bad_frames", "out_of_view_s"))
    episode = rig.post("/recording/stop")

    assert episode["state"] == "ready"
    assert flags(episode) == set(FLAGS.values())


def test_a_tracker_hidden_for_a_moment_is_flagged_and_teaches_no_leap(rig):
    rig.post("/recording/start")
    rig.let_run(1.6)
    rig.sim.fault("out_of_view", "left")
    rig.let_run(0.8)
    rig.sim.fault("out_of_view", "left", on=False)
    rig.let_run(3.6)
    episode, truth = rig.post("/recording/stop"), rig.sim.truth()["poses"]["left_tcp"]
    (flag,) = (flag for flag in episode["flags"] if flag["stream"] == "left_tracker")
    hidden_s = np.ptp(flag["spans_s"][0])
    assert flag["code"] == "tracking_gap" and episode["used_s"] < episode["duration_s"] - 0.7

    job = rig.post(f"/tasks/{rig.task_id}/exports", only())
    assert rig.wait_for_job(job["id"])["state"] == "done"
    dataset = zipfile.ZipFile(io.BytesIO(rig.request("GET", f"/jobs/{job['id']}/download").content))
    names = sorted(name for name in dataset.namelist() if name.startswith("data/"))
    before, after = (pq.read_table(dataset.open(name)).to_pydict() for name in names)
    assert after["capture_time"][0] - before["capture_time"][-1] > hidden_s > 0.7

    true_s = np.array([pose["true_ns"] for pose in truth]) / 1e9
    steps = np.diff([pose["position"] for pose in truth], axis=0)
    fastest_m_s = (np.linalg.norm(steps, axis=1) / np.diff(true_s)).max()
    for rows in (before, after):
        moves = np.subtract(rows["action"], rows["observation.state"])[:, :3]
        assert np.linalg.norm(moves, axis=1).max() < fastest_m_s / 30 + 0.002


def test_a_half_rate_camera_is_warned_of_and_shortens_no_dataset(rig):
    rig.sim.fault("half_rate", "left_wrist")
    rig.wait_for(
        lambda: any("left fisheye" in shown["message"] for shown in rig.status()["warnings"])
    )
    episode = take(rig, 1.5)
    assert ("low_frame_rate", "left_wrist") in flags(episode)

    job = rig.post(f"/tasks/{rig.task_id}/exports", only("left_wrist"))
    assert rig.wait_for_job(job["id"])["state"] == "done"
    dataset = zipfile.ZipFile(io.BytesIO(rig.request("GET", f"/jobs/{job['id']}/download").content))
    table, video = (
        next(n for n in dataset.namelist() if n.startswith(f)) for f in ("data/", "videos/")
    )
    rows = pq.read_table(dataset.open(table)).num_rows
    assert rows / 30 == pytest.approx(episode["duration_s"], abs=0.55)  # 250 ms at each end
    with av.open(dataset.open(video)) as container:
        assert sum(1 for _ in container.decode(video=0)) == rows


def test_serial_noise_is_counted_and_presses_no_button(rig):
    def damaged():
        return [
            gripper["damaged_frames"] for gripper in rig.status()["devices"]["grippers"].values()
        ]

    before = damaged()
    for side in ("left", "right"):
        rig.sim.fault("serial_noise", side)
    rig.post("/recording/start")
    rig.wait_for(lambda: all(now >= then + 6 for now, then in zip(damaged(), before, strict=True)))
    assert rig.status()["recording"]["marks"] == 0
    assert rig.post("/recording/stop")["state"] == "ready"
    assert (rig.status()["state"], len(rig.episodes())) == ("standby", 1)


def test_a_headset_whose_poses_are_all_zeros_is_connected_but_not_ready(rig):
    rig.sim.fault("unplug", "headset")
    zeros = ((0.0, 0.0, 0.0), (0.0, 0.0, 0.0, 0.0))
    trackers = (Tracker(LEFT_TRACKER, zeros), Tracker(RIGHT_TRACKER, zeros))
    headset = ScriptedHeadset(rig.backpack.rig.headset.port, echoes=True)

    async def for_half_a_second(send):
        for _ in range(45):
            send()
            await asyncio.sleep(1 / 90)

    def send_zeros():
        headset.send(TrackingReport(rig.clock.wall_ns(), zeros, trackers))

    rig.on_loop(headset.__aenter__())
    rig.on_loop(for_half_a_second(send_zeros))
    assert rig.status()["devices"]["headset"]["connected"]
    assert rig.request("POST", "/recording/start").json["code"] == "headset"
    rig.on_loop(for_half_a_second(headset.send_poses))
    assert "headset" not in rig.failing_gates()
    rig.on_loop(headset.__aexit__())
    rig.wait_for(lambda: not rig.status()["devices"]["headset"]["connected"])


def test_a_daemon_that_is_paused_mid_take_does_not_pass_the_hole_off_as_sound(rig):
    rig.post("/recording/start")
    rig.let_run(0.5)
    rig.pause_daemon(4)
    rig.let_run(1)
    episode = rig.post("/recording/stop")

    assert episode["state"] == "ready"  # no device is blamed, and the take goes on
    assert episode["duration_s"] > 5
    assert {code for code, _ in flags(episode)} <= {"dropped_samples"}
    with EpisodeReader.open(rig.episode_file(episode)) as reader:
        for side in Side:
            stamps_ns = reader.encoder(side).capture_ns
            if np.diff(stamps_ns[stamps_ns >= 0]).max() > 0.2e9:
                assert ("dropped_samples", f"{side}_encoder") in flags(episode)
                assert episode["used_s"] < episode["duration_s"] - 0.2
        # What waited in the buffers is dated to its capture, and not bunched at its arrival.
        for stamps_ns, period_s in (
            (reader.frames("left_wrist").capture_ns, 1 / 30),
            (reader.frames("left_tactile_left").capture_ns, 1 / 120),
            (reader.encoder(Side.LEFT).capture_ns, 1 / 100),
            (reader.poses(Body.LEFT_TRACKER).capture_ns, 1 / 90),
        ):
            assert np.diff(stamps_ns).min() > 0.7 * period_s * 1e9


def test_a_lost_catalog_comes_back_and_a_second_daemon_is_kept_out(rig):
    episodes = [take(rig, 0.1) for _ in range(3)]
    rig.call("PATCH", f"/episodes/{episodes[0]['id']}", {"review": {"verdict": "fail"}})
    rig.call("DELETE", f"/episodes/{episodes[2]['id']}")
    before = rig.episodes()
    second = umi("serve", "--config", rig.config_file)
    assert (second.returncode, second.stderr.count("\n")) == (1, 1)
    assert "in use by another umi process" in second.stderr

    rig.kill_daemon()
    (rig.data_dir / "catalog.sqlite3").unlink()  # its journal is left behind
    rig.start_daemon()
    assert rig.episodes() == before
    assert take(rig, 0.1)["number"] == 3
