from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from tests.support.datasets import planned_take
from tests.support.episodes import (
    START_NS,
    WALL_NS,
    alter,
    drop,
    lose_tracking,
    true_angle,
    true_pose,
    write_episode,
)
from umi_daemon.export.align.rows import even_instants, own_features
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.align.table import ACTION, STATE, TRACKER_CONFIDENCE, column
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.poses import Pose
from umi_daemon.model.slots import TRACKERS, Body

MS = 1_000_000


@pytest.fixture
def take(tmp_path):
    """Alignment never looks at a picture, so these have none."""
    path = tmp_path / "take.mcap"
    return lambda *args, **more: write_episode(path, *args, picture=lambda n, *_: b"%d" % n, **more)


def table(path, rows=None, **options):
    _, alignment = planned_take(path, **options)
    aligned, streams = (
        alignment.rows(rows or range(len(alignment.grid.times_ns))),
        alignment.streams,
    )
    features = [*aligned.features, *own_features(aligned, streams, streams.cameras)]
    return {"s": aligned.times_ns / 1e9} | {f.key: column(features, f.key) for f in features}


@cache
def true_state(time_s, first_s):
    origin = true_pose(Body.HEAD, first_s).levelled().inverse()

    def values(pose):
        position, orientation = origin.compose(pose)
        return [*position, *Rotation.from_quat(orientation).as_matrix().T[:2].ravel()]

    state = []
    for side, body in TRACKERS.items():
        state += values(true_pose(body, time_s).compose(default_tcp_offsets()[side]))
        state.append(true_angle(side, time_s))
    return [*state, *values(true_pose(Body.HEAD, time_s))]


def assert_true(found):
    for key, ahead_s in ((STATE, 0), (ACTION, 1 / 30)):
        expected = np.array([true_state(s + ahead_s, found["s"][0]) for s in found["s"]])
        assert np.abs(found[key] - expected[:, : found[key].shape[1]]).max() < 1e-4


@pytest.mark.parametrize(("mode", "values"), [("dual_gripper", 20), ("dual_gripper_stereo", 29)])
def test_rows_hold_the_true_tcp_poses_seen_from_the_head_at_the_first_row(take, mode, values):
    found = table(take(mode, faults=[drop("left_tactile_left", 0, 0.1 + 1e-3)]))
    assert found[STATE].shape == (55, values)
    assert found["s"] == pytest.approx(4 / 30 + np.arange(55) / 30, abs=1e-6)
    assert found["capture_time"] - WALL_NS / 1e9 == pytest.approx(found["s"], abs=1e-6)
    assert found["sync_error_ms"] == pytest.approx(0, abs=1e-3)
    assert found["valid"].all()
    assert np.array_equal(found[ACTION][:-1], found[STATE][1:])
    assert_true(found)


def test_the_makers_worked_example_comes_out(take):
    def pin(body, pose):
        return alter(body, lambda sample: replace(sample, pose=pose))

    head = pin("head", Pose((0, 0, 0), (0, 0, 0, 1)))
    right = pin("right_tracker", Pose((0.55, -0.25, -0.4), (-0.5, -0.1, -0.5, 0.7)))
    state = table(take(faults=[head, right]))[STATE][0]
    assert state[10:13] == pytest.approx([0.566276, -0.132582, -0.555149], abs=2e-6)
    expected = [0.166598, 0.239933, -0.956388, 0.964783, -0.239908, 0.107874]
    assert state[13:19] == pytest.approx(expected, abs=2e-6)


def test_the_mirrored_convention_negates_only_the_left_tcps_second_axis(take):
    path = take()
    signs = np.ones(20)
    signs[6:9] = -1
    assert table(path, tcp_frame="mirrored-v1")[STATE] == pytest.approx(table(path)[STATE] * signs)


def test_each_trackers_confidence_is_reported(take):
    confidence = table(take(faults=[lose_tracking("right_tracker", 0.5, 1)]))[TRACKER_CONFIDENCE]
    assert confidence[[0, 20, 40]].tolist() == [[1, 1], [1, 2], [1, 1]]


def test_a_camera_at_half_its_rate_spoils_no_row(take):
    halved = alter("left_wrist", lambda frame: None if frame.sequence % 2 else frame)
    assert table(take(faults=[halved]))["valid"].all()


def test_stamps_that_step_back_are_put_in_order(take):
    def swap(frame):
        return replace(frame, capture_ns=START_NS + (frame.sequence ^ 1) * 1000 * MS // 30)

    assert table(take(faults=[alter("left_wrist", swap)]))["sync_error_ms"].max() < 0.01


def test_a_mark_begins_the_next_subtask(take):
    assert np.bincount(table(take(marks=[0.5, 1.51]))["subtask_index"].astype(int)).tolist() == [
        15,
        31,
        13,
    ]


def test_a_range_of_rows_is_anchored_at_its_own_first_row(take):
    path = take("dual_gripper_stereo")
    found = table(path, range(20, 59))
    assert found["s"] == pytest.approx(np.arange(20, 59) / 30)
    assert_true(found)


def test_trimming_keeps_half_a_second_of_stillness_beside_the_motion(take):
    def moves_from_2_to_3_s(sample, time_s):
        if getattr(sample, "body", None) in TRACKERS.values():
            return replace(sample, pose=true_pose(sample.body, 0))
        if hasattr(sample, "angle_rad"):
            return replace(sample, angle_rad=min(max(time_s - 2, 0), 1))
        return sample

    times_s = table(take(seconds=5, faults=[moves_from_2_to_3_s]), trim_idle=True)["s"]
    assert (times_s[0], times_s[-1]) == pytest.approx((1.55, 3.4), abs=0.04)


def test_the_grid_gives_up_at_most_250_ms_at_each_end():
    instants = even_instants([], [np.array([900 * MS, 1000 * MS])], 2000 * MS, 30)
    assert (instants[0], instants[-1]) == (250 * MS, 1750 * MS)
    with pytest.raises(InvalidInputError, match="one row"):
        even_instants([], [np.array([0, 20 * MS])], 20 * MS, 30)


@pytest.mark.parametrize(
    ("phases_ms", "worst_ms"), [((16, 16), 0.5), ((2, 18), 8.5), ((5, 16, 27), 11.5)]
)
def test_rows_fall_as_near_as_they_can_to_cameras_of_their_own_rate(phases_ms, worst_ms):
    cameras = [phase * MS + np.arange(-1, 61) * 1000 * MS // 30 for phase in phases_ms]
    instants = even_instants([*cameras, np.array([0])], [], 2000 * MS, 30)
    assert max(np.abs(c[:, None] - instants).min(axis=0).max() for c in cameras) < worst_ms * MS


@pytest.mark.parametrize(("left_ms", "right_ms"), [(48, 52), (0, 50)])
def test_eyes_that_share_one_h264_picture_share_one_latency(take, left_ms, right_ms):
    cameras = {"head_left": {"latency_ms": left_ms}, "head_right": {"latency_ms": right_ms}}
    streams = read_streams(take("dual_gripper_stereo", 0.3, h264=True, cameras=cameras))
    assert [streams.cameras[eye]["capture_ns"][5] for eye in cameras] == [-50 * MS] * 2
