import math

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.poses import Pose


@pytest.mark.parametrize(
    ("side", "tracker", "position", "orientation"),
    [
        (
            "left",
            Pose((0.3, -0.1, 1.2), (0, 0, 0, 1)),
            (0.139231, -0.205859, 1.224897),
            (-0.378706, 0.913588, -0.056636, 0.136862),
        ),
        (
            "right",
            Pose((0.55, -0.25, -0.4), (-0.5, -0.1, -0.5, 0.7)),
            (0.566276, -0.132582, -0.555149),
            (0.647680, 0.465012, -0.447733, 0.404734),
        ),
    ],
)
def test_a_tracker_gives_the_same_tcp_as_the_makers_recorder(side, tracker, position, orientation):
    tcp = tracker.compose(default_tcp_offsets()[side])
    assert tcp.position == pytest.approx(position, abs=1e-6)
    assert tcp.orientation == pytest.approx(orientation, abs=1e-6)


def test_anchoring_removes_position_and_heading_but_not_pitch_or_roll():
    turned = Rotation.from_euler("ZYX", [90, 35, 10], degrees=True)
    head = Pose((1, 2, 0.1), tuple(turned.as_quat()))
    hand = head.levelled().inverse().compose(Pose((1.2, 2.5, -0.2), (0, 0, 0, 1)))
    assert hand.position == pytest.approx((0.5, -0.2, -0.3))
    assert math.degrees(head.elevation_rad) == pytest.approx(-35)


def test_composition_agrees_with_scipy():
    rng = np.random.default_rng(0)
    for _ in range(20):
        a, b = Rotation.from_quat(rng.normal(size=(2, 4)))
        p, q = rng.normal(size=(2, 3))
        pose = Pose(p, a.as_quat()).inverse().compose(Pose(q, b.as_quat()))
        assert pose.position == pytest.approx(a.inv().apply(q - p))
        assert Rotation.from_quat(pose.orientation).approx_equal(a.inv() * b)
