import math

import pytest

from umi_daemon.model.base import SECOND_NS as S
from umi_daemon.model.calibration import default_tcp_offsets
from umi_daemon.model.clock import Clock
from umi_daemon.model.slots import Side
from umi_daemon.sim.faults import FaultName
from umi_daemon.sim.options import HeadsetApp, Options
from umi_daemon.sim.tracking import PoseReporter
from umi_daemon.sim.world import World


def before_and_after(fault, target=None, app=HeadsetApp.XENSE):
    world = World(Options(headset=app), Clock())
    tracking = PoseReporter(world)
    before = tracking.report(S, 0)
    world.faults.add((fault, target))
    return before, tracking.report(S + S // 90, 0)


def test_trackers_are_worn_where_the_default_offsets_say_in_a_world_turned_away():
    world = World(Options(), Clock())
    report = PoseReporter(world).report(S, 0)
    assert math.hypot(*report.head.position) > 1
    assert abs(report.head.heading_rad) > 1 and report.head.elevation_rad < -0.5
    for side, tracker in zip(Side, report.trackers, strict=True):
        (true,) = world.truth.since(0)["poses"][f"{side}_tcp"]
        tcp = tracker.pose.compose(default_tcp_offsets()[side])
        assert tcp.position == pytest.approx(true["position"])


@pytest.mark.parametrize(("app", "confidences"), [("xense", [2, 1]), ("xrobotoolkit", [None] * 2)])
def test_a_tracker_out_of_view_turns_on_the_spot(app, confidences):
    before, after = before_and_after(FaultName.OUT_OF_VIEW, "left", HeadsetApp(app))
    assert [tracker.confidence for tracker in after.trackers] == confidences
    assert after.trackers[0].pose.position == before.trackers[0].pose.position
    assert after.trackers[0].pose.orientation != before.trackers[0].pose.orientation


def test_each_other_pose_fault_does_what_it_says():
    before, after = before_and_after(FaultName.STILL, "right")
    assert (after.trackers[1].pose, after.trackers[1].confidence) == (before.trackers[1].pose, 0)

    before, after = before_and_after(FaultName.JUMP, "left")
    leap_m = math.dist(before.trackers[0].pose.position, after.trackers[0].pose.position)
    assert (leap_m, after.trackers[0].confidence) == (pytest.approx(0.3, abs=0.002), 1)

    before, after = before_and_after(FaultName.POSE_FREEZE)
    assert after == before

    before, after = before_and_after(FaultName.SWAP_TRACKERS)
    assert [t.serial for t in after.trackers] == [t.serial for t in reversed(before.trackers)]

    assert math.degrees(before_and_after(FaultName.HEAD_VERTICAL)[1].head.elevation_rad) < -80


def test_a_recentre_moves_head_and_trackers_together():
    tracking = PoseReporter(World(Options(), Clock()))
    before = tracking.report(S, 0)
    tracking.recentre()
    after = tracking.report(S, 0)
    assert math.dist(before.head.position, after.head.position) > 1
    seen = [each.head.inverse().compose(each.trackers[0].pose) for each in (before, after)]
    assert seen[0].position == pytest.approx(seen[1].position)
