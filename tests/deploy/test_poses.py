"""Our pose arithmetic against SciPy's, and the jaws against the maker's model."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from tests.support.demonstration import makers_width_m, matrices
from umi_daemon.deploy import poses
from umi_daemon.deploy.jaws import Jaws
from umi_daemon.model.calibration import gripper_geometry

RANDOM = np.random.default_rng(13)
AXES = RANDOM.normal(size=(20, 3))
AXES = np.vstack([np.eye(3), AXES / np.linalg.norm(AXES, axis=1, keepdims=True)])
ANGLES = (0, 1e-9, 1e-4, 0.5, 2, np.pi - 1e-6, np.pi)
ROTATIONS = Rotation.from_rotvec(np.vstack([angle * AXES for angle in ANGLES]))
POSES = matrices(RANDOM.normal(size=(len(ROTATIONS), 3)), ROTATIONS)


def test_a_rotation_vector_is_scipys_from_no_turn_to_half_a_turn():
    values = poses.as_vector(POSES)
    short_of_half = slice(-len(AXES))  # where its sign is open
    np.testing.assert_allclose(
        values[short_of_half, 3:], ROTATIONS.as_rotvec()[short_of_half], atol=1e-12
    )
    np.testing.assert_allclose(poses.from_vector(values), POSES, atol=1e-12)


def test_rows_and_columns_are_told_apart():
    np.testing.assert_array_equal(poses.as_rows(POSES)[:, 6:], POSES[:, 1, :3])
    np.testing.assert_array_equal(poses.as_columns(POSES)[:, 6:], POSES[:, :3, 1])
    np.testing.assert_allclose(poses.from_rows(poses.as_rows(POSES)), POSES, atol=1e-12)
    np.testing.assert_allclose(poses.from_columns(poses.as_columns(POSES)), POSES, atol=1e-12)


def test_a_policys_rough_axes_become_a_true_rotation():
    rough = poses.as_rows(POSES) + RANDOM.normal(scale=0.1, size=(len(POSES), 9))
    made = poses.from_rows(rough)
    np.testing.assert_allclose(poses.inverse(made), np.linalg.inv(made), atol=1e-12)
    np.testing.assert_allclose(np.linalg.det(made), 1)


def test_between_two_poses_is_the_straight_line_and_the_shortest_arc():
    start, end = POSES[80], POSES[100]
    turned = Slerp([0, 1], ROTATIONS[[80, 100]])(0.3)
    expected = matrices(0.7 * start[:3, 3] + 0.3 * end[:3, 3], turned)
    np.testing.assert_allclose(poses.between(start, end, 0.3), expected, atol=1e-12)


@pytest.mark.parametrize("open_width_m", [0.05, 0.1524, 0.25])
def test_one_measurement_sets_the_whole_range_of_the_jaws(open_width_m):
    geometry, openings = gripper_geometry(), np.linspace(0, 1, 5)
    jaws = Jaws(geometry.finger_length_m, geometry.hinge_offset_m, open_width_m)
    widths_m = jaws.width_m(openings)
    assert widths_m[[0, -1]] == pytest.approx([0, open_width_m])
    assert jaws.opening(widths_m) == pytest.approx(openings)
    if open_width_m == geometry.open_width_m:
        assert widths_m == pytest.approx(makers_width_m(openings), abs=1e-4)
        assert widths_m == pytest.approx([0, 0.0387, 0.0774, 0.1155, 0.1524], abs=1e-4)
