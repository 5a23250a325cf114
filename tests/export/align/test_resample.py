import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from umi_daemon.export.align.resample import blend, nearest, rotation_matrices
from umi_daemon.recording.h264 import steadied

MS = 1_000_000
times = st.lists(st.integers(-100, 100), min_size=1, max_size=20)


@given(times, times)
def test_no_stamp_is_nearer_than_the_nearest(stamps, wanted):
    stamps, wanted = np.sort(stamps), np.array(wanted)
    distances = np.abs(stamps[:, None] - wanted)
    assert (np.abs(stamps[nearest(stamps, wanted)] - wanted) == distances.min(axis=0)).all()


def test_rotations_equal_scipys_slerp_whatever_their_signs():
    random = np.random.default_rng(1)
    quaternions = random.normal(size=(50, 4))
    quaternions[11] = -quaternions[10]
    stamps, wanted = np.arange(50) * 10 * MS, random.integers(0, 490 * MS, 500)
    found = rotation_matrices(blend(stamps, np.ones(50, bool), wanted).spherical(quaternions))
    expected = Slerp(stamps, Rotation.from_quat(quaternions))(wanted).as_matrix()
    assert np.abs(found - expected).max() < 1e-7


@pytest.mark.parametrize(
    ("time_ms", "value", "measured"),
    [
        (-5, 10, False),  # before any sample
        (5, 10, False),  # before the first good one
        (15, 15, True),
        (20, 20, True),  # on the last sample before tracking is lost
        (25, 25, False),  # bridged
        (39, 39, False),
        (45, 45, True),
        (400, 400, False),  # in a silence
        (500, 500, True),
        (600, 500, False),
    ],
)
def test_a_value_is_measured_only_between_good_neighbours(time_ms, value, measured):
    stamps = np.array([0, 10, 20, 30, 40, 50, 500])
    good = np.array([0, 1, 1, 0, 1, 1, 1], bool)
    found = blend(stamps * MS, good, np.array([time_ms * MS]))
    assert found.linear(np.where(good, stamps, np.nan)[:, None]).item() == value
    assert found.measured.item() is measured


@pytest.mark.parametrize("true_fps", [15, 29.97, 30.2, 60])
def test_steadied_times_lie_between_the_truth_and_the_arrival_whatever_is_skipped(true_fps):
    random = np.random.default_rng(1)
    taken = (np.flatnonzero(random.random(9000) > 0.01) * 1e9 / true_fps).astype(np.int64)
    delays = random.exponential(15 * MS, len(taken)) + 400 * MS * (random.random(len(taken)) < 0.01)
    arrivals = np.maximum.accumulate(taken + delays.astype(np.int64))
    found = steadied(arrivals, 30)
    assert (taken <= found).all() and (found <= arrivals).all()
    if true_fps > 15:
        assert np.mean(found - taken) < np.mean(arrivals - taken) / 4
