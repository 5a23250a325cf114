import math

import pytest

from firmware_protocol.headset_messages import Tracker, TrackingReport
from tests.support.wire import LEFT_TRACKER, LEVEL, RIGHT_TRACKER
from umi_daemon.devices.headset.pose_clock import PoseClock
from umi_daemon.devices.headset.poses import PoseStream, assign_sides
from umi_daemon.model.poses import Pose
from umi_daemon.model.samples import Fault, Tracking
from umi_daemon.model.slots import Body, Side

MS, S = 10**6, 10**9
EPOCH_NS = 1_780_000_000 * S
ALSO_ODD = "PC2310MLX0000033G"


def at(x=0.0, y=0.0, z=0.0, yaw_deg=0.0):
    half = math.radians(yaw_deg) / 2
    return Pose((x, y, z), (0.0, 0.0, math.sin(half), math.cos(half)))


class Wearer:
    """Reports at 100 Hz. Head and hands sway, unless a test gives a pose or a function of time."""

    def __init__(self, bindings=None):
        self.samples, self.now_ns = [], S
        self.poses = PoseStream(PoseClock(), bindings or {}, self.samples.append)

    def play(self, seconds, origin=None, confidence=None, serials=None, **given):
        for _ in range(round(seconds * 100)):
            self.now_ns += 10 * MS
            sway = 0.01 * math.sin(3 * self.now_ns / S)
            bodies = {"head": at(sway), "left": at(0.3, 0.2, sway), "right": at(0.3, -0.2, sway)}
            bodies |= {k: v(self.now_ns / S) if callable(v) else v for k, v in given.items()}
            head, *hands = (origin.compose(p) if origin else p for p in bodies.values())
            listed = zip(serials or (LEFT_TRACKER, RIGHT_TRACKER), hands, strict=False)
            trackers = tuple(Tracker(serial, pose, confidence) for serial, pose in listed)
            self.send(TrackingReport(EPOCH_NS + self.now_ns, head, trackers))
        return self

    def send(self, report):
        self.poses.receive(report, (EPOCH_NS + self.now_ns) // MS, self.now_ns)

    def of(self, body):
        return [sample for sample in self.samples if getattr(sample, "body", None) is body]

    def tracker(self, index=0):
        return self.poses.trackers(self.now_ns)[index]

    @property
    def problem(self):
        return self.poses.problem(self.now_ns)

    @property
    def recentres(self):
        return sum(isinstance(sample, Fault) for sample in self.samples)


def test_a_healthy_headset_gives_three_timed_poses_a_report():
    wearer = Wearer().play(1)
    assert [len(wearer.of(body)) for body in Body] == [100] * 3
    left = wearer.of(Body.LEFT_TRACKER)[-1]
    assert (left.pose.position[1], left.capture_ns, left.tracking) == (0.2, 2 * S, "unknown")
    assert (wearer.poses.silent_s(2 * S), wearer.problem, wearer.recentres) == (0, "", 0)


@pytest.mark.parametrize(
    ("serials", "bindings", "sides"),
    [
        ([RIGHT_TRACKER, LEFT_TRACKER], {}, ["right", "left"]),
        ([LEFT_TRACKER, ALSO_ODD, RIGHT_TRACKER], {}, [None, None, "right"]),
        ([LEFT_TRACKER, ALSO_ODD], {ALSO_ODD: Side.RIGHT}, ["left", "right"]),
        ([LEFT_TRACKER, ALSO_ODD], {ALSO_ODD: Side.LEFT}, [None, "left"]),
        ([LEFT_TRACKER, "G", "odd²G"], {ALSO_ODD: Side.LEFT}, ["left", None, None]),
    ],
)
def test_sides_come_from_bindings_then_serials_and_are_never_guessed(serials, bindings, sides):
    assert [assign_sides(serials, bindings).get(serial) for serial in serials] == sides


def test_two_odd_trackers_are_reported_by_name_and_give_no_samples():
    wearer = Wearer().play(0.1, serials=(LEFT_TRACKER, ALSO_ODD))
    assert f"{LEFT_TRACKER} and {ALSO_ODD}" in wearer.problem
    assert {sample.body for sample in wearer.samples} == {Body.HEAD}


def test_reports_that_waited_out_a_broken_link_are_dropped():
    wearer = Wearer()
    wearer.send(TrackingReport(EPOCH_NS - S, at()))
    assert not wearer.samples and "no poses" in wearer.problem


def test_a_pose_that_was_frozen_from_the_start_is_never_fresh():
    wearer = Wearer().play(1, head=at())
    assert wearer.poses.silent_s(wearer.now_ns) is None and "frozen" in wearer.problem


def test_poses_that_freeze_go_stale_and_are_not_usable():
    wearer = Wearer().play(1).play(2, head=at(), left=at(0.3, 0.2), confidence=1)
    assert wearer.poses.silent_s(wearer.now_ns) == pytest.approx(2, abs=0.02)
    assert [wearer.of(body)[-1].tracking.usable for body in Body] == [False, False, True]


@pytest.mark.parametrize(("confidence", "usable"), [(None, False), (1, False), (0, True)])
def test_trackers_that_all_repeat_under_a_moving_head_are_lost_unless_still(confidence, usable):
    wearer = Wearer().play(1).play(1, left=at(0.3), right=at(0.4), confidence=confidence)
    assert [wearer.of(body)[-1].tracking.usable for body in Body] == [True, usable, usable]
    assert wearer.play(0.01).of(Body.LEFT_TRACKER)[-1].tracking.usable


def test_invalid_poses_are_not_fresh_and_hold_the_last_one_as_unusable():
    wearer = Wearer().play(1).play(1, head=None, left=None, confidence=1)
    assert wearer.poses.silent_s(wearer.now_ns) == 1 and "no valid pose" in wearer.problem
    assert wearer.tracker().pose is None
    for body in (Body.HEAD, Body.LEFT_TRACKER):
        good, *_, held = wearer.of(body)[99:]
        assert (held.pose, held.tracking) == (good.pose, Tracking.UNRELIABLE)


def test_confidence_is_never_carried_over():
    wearer = Wearer()
    for confidence in (0, 1, 2, None, 3, 7):
        wearer.play(0.01, confidence=confidence)
    states = ["still", "tracked", "out_of_view", "unknown", "unreliable", "unknown"]
    assert [sample.tracking for sample in wearer.of(Body.LEFT_TRACKER)] == states


def test_an_unlisted_tracker_is_lost_then_forgotten():
    wearer = Wearer().play(1).play(3, serials=[LEFT_TRACKER])
    assert (wearer.tracker(1).silent_s, wearer.tracker(1).tracking) == (3, "inferred_lost")
    assert wearer.of(Body.RIGHT_TRACKER)[-1].tracking is Tracking.INFERRED_LOST
    assert len(wearer.play(3, serials=[LEFT_TRACKER]).poses.trackers(wearer.now_ns)) == 1


@pytest.mark.parametrize(
    ("confidence", "tremor_m", "still"),
    [
        (0, 0.0005, True),
        (1, 0.0005, False),
        (None, 0.0005, False),
        (None, 5e-5, True),
        (1, 0, True),
    ],
)
def test_stillness_is_stated_by_the_app_or_else_measured(confidence, tremor_m, still):
    wearer = Wearer().play(6, confidence=confidence, left=lambda t: at(tremor_m * math.sin(9 * t)))
    assert (wearer.tracker().still_s > 5) is still
    assert wearer.tracker().tracking.usable
    assert wearer.play(0.1, confidence=1).tracker().still_s < 0.1


def test_a_position_that_sticks_while_it_turns_is_inferred_lost_until_it_moves():
    wearer = Wearer().play(1).play(0.5, left=lambda t: at(0.3, 0.2, yaw_deg=10 * t))
    assert wearer.tracker().tracking is Tracking.INFERRED_LOST
    assert wearer.play(0.01).tracker().tracking is Tracking.UNKNOWN


def test_a_trackers_own_stamp_dates_it_and_is_not_sent_twice():
    wearer = Wearer().play(1)
    for _ in range(2):
        wearer.now_ns += 20 * MS
        tracker = Tracker(LEFT_TRACKER, ((0.3, 0.2, 0), LEVEL), 1, EPOCH_NS + 2 * S + 12 * MS)
        wearer.send(TrackingReport(EPOCH_NS + wearer.now_ns, at(), (tracker,)))
    assert [sample.capture_ns for sample in wearer.of(Body.LEFT_TRACKER)[100:]] == [2012 * MS]


@pytest.mark.parametrize("origin", [at(0.05), at(yaw_deg=6), at(1, -2, 0.1, yaw_deg=170)])
@pytest.mark.parametrize("confidence", [None, 1, 2])
def test_head_and_trackers_jumping_together_is_one_recentre(origin, confidence):
    wearer = Wearer().play(1, confidence=confidence).play(1, origin, confidence)
    assert wearer.recentres == 1


def test_a_position_that_sticks_for_one_report_is_no_loss_however_late_that_is_read():
    wearer = Wearer().play(1, left=at(0.3, 0.2))
    wearer.play(0.01, left=at(0.31, 0.2))
    stamp_ns, wearer.now_ns = EPOCH_NS + wearer.now_ns + 10 * MS, wearer.now_ns + 95 * MS
    wearer.send(TrackingReport(stamp_ns, at(), (Tracker(LEFT_TRACKER, at(0.31, 0.2, yaw_deg=1)),)))
    assert wearer.poses.trackers(wearer.now_ns)[0].tracking is Tracking.UNKNOWN


def test_a_recentre_that_is_read_late_is_dated_to_the_pose_that_jumped():
    wearer = Wearer().play(1)
    jumped_ns = wearer.now_ns + 10 * MS
    wearer.now_ns = jumped_ns + 20 * MS
    wearer.send(TrackingReport(EPOCH_NS + jumped_ns, at(0.5)))
    (fault,) = [sample for sample in wearer.samples if isinstance(sample, Fault)]
    assert (fault.capture_ns, fault.arrival_ns) == (jumped_ns, wearer.now_ns)


@pytest.mark.parametrize(
    "change",
    [
        {"left": at(0.6, 0.2)},
        {"left": at(0.3, 0.2, 0.03), "right": at(0.3, -0.2, 0.03)},
        {"head": lambda t: at(0.3 + t / 1000)},
        {"head": lambda t: Pose((t / 1000, 0, 0), (0, 0, 0, -1))},
    ],
    ids=["one tracker", "both hands rise", "the head alone", "the quaternion's sign"],
)
def test_any_other_jump_is_no_recentre(change):
    assert Wearer().play(1).play(1, **change).play(1).recentres == 0


def test_a_brisk_walk_and_turn_is_no_recentre_even_across_lost_reports():
    wearer = Wearer()
    for step in range(300):
        t = wearer.now_ns / S
        wearer.play(0.01, origin=at(2 * t, yaw_deg=90 * math.sin(4 * t)))
        wearer.now_ns += 400 * MS * (step % 37 == 0)
    assert wearer.recentres == 0
