"""Seeded models of senders, heard in virtual time. Each knows when it truly took a sample."""

import random
import re
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from umi_daemon.bridge.dating.clocks import MAX_SOURCES, Clocks
from umi_daemon.bridge.messages import CompressedPicture, Joints, Lost, SimulatedTime, Trajectory

MS, S = 10**6, 10**9
BOOT_NS = 5000 * S  # our own clock, when the model starts
WALL_NS = 1_780_000_000 * S  # the date then
FOREIGN_NS = WALL_NS + 3 * 3600 * S


def clock_at(start_ns, speed=1.0):
    return lambda t: start_ns + round(t * speed * S)


def stepped(step_s, at_s=6):
    return lambda t: FOREIGN_NS + round((t + step_s * (t >= at_s)) * S)


def paused(from_s, to_s, speed=1.0):
    return lambda t: S + round((t - min(max(t - from_s, 0), to_s - from_s)) * speed * S)


@dataclass
class Sender:
    topic: str
    stamp: Callable[[float], int]
    hz: float = 100
    delay_s: float = 0.0005
    jitter_s: float = 0.001
    extra: Callable[[float], float | None] = lambda t: 0  # more delay, or None for no message
    names: tuple[str, ...] = ()

    def messages(self, seconds):
        jitter, heard_ns = random.Random(self.topic + str(self.names)), 0
        for index in range(round(seconds * self.hz)):
            if (extra_s := self.extra(t := index / self.hz)) is not None:
                late_s = self.delay_s + extra_s + jitter.expovariate(1 / self.jitter_s)
                heard_ns = max(heard_ns, BOOT_NS + round((t + late_s) * S))
                yield self._message(self.topic, "", self.stamp(t), heard_ns), t

    def _message(self, *head):
        if self.topic == "clock":
            return SimulatedTime(*head)
        if self.topic.startswith("camera"):
            return CompressedPicture(*head, b"")
        return Joints(*head, self.names, ())


def camera(stamp, topic="camera", **how):
    return Sender(topic, stamp, **{"hz": 30, "delay_s": 0.04, "jitter_s": 0.004} | how)


class Heard:
    """Runs the senders past the clocks, as the bridge's loop does."""

    def __init__(self, seconds, *senders, wall_offset=lambda t: BOOT_NS - WALL_NS):
        self.remarks, self.dated = {}, []
        clocks = Clocks(lambda line, subject: self.remarks.setdefault(subject, line))
        sent = [each for sender in senders for each in sender.messages(seconds)]
        truth = {id(message): t for message, t in sent}
        coming = deque(sorted((message for message, _ in sent), key=lambda m: m.heard_ns))
        until_ns = 0
        for now_ns in range(BOOT_NS, coming[-1].heard_ns + S, 10 * MS):
            while coming and coming[0].heard_ns <= now_ns:
                clocks.hear(coming.popleft(), wall_offset((now_ns - BOOT_NS) / S))
            for message, capture_ns in clocks.dated(now_ns):
                assert until_ns <= message.heard_ns
                self.dated.append((message, truth[id(message)], capture_ns))
            until_ns = clocks.dated_until(now_ns)
        assert len(self.dated) == sum(message.topic != "clock" for message, _ in sent)

    def worst_ms(self, since_s=1, until_s=1e9, topic=None):
        return max(
            abs(capture_ns - BOOT_NS - t * S) / MS
            for message, t, capture_ns in self.dated
            if since_s <= t < until_s and topic in (None, message.topic)
        )


@pytest.mark.parametrize("start_ns", [FOREIGN_NS, WALL_NS, BOOT_NS, WALL_NS - 300 * MS, 1])
@pytest.mark.parametrize("delay_s", [0.04, 0.3])
def test_a_cameras_delivery_is_not_taken_for_its_capture_time(start_ns, delay_s):
    stamp = clock_at(start_ns)
    heard = Heard(5, camera(stamp, delay_s=delay_s), Sender("arm", stamp))
    assert heard.worst_ms(since_s=0) < 5
    assert heard.worst_ms(since_s=3) < 1
    assert ["taken for a delay" in each for each in heard.remarks.values()] == [True] * (
        delay_s > 0.2
    )


@pytest.mark.parametrize("start_ns", [WALL_NS, BOOT_NS])
def test_this_machines_own_clocks_date_a_camera_that_has_no_stamped_neighbour(start_ns):
    heard = Heard(4, camera(clock_at(start_ns)), Sender("arm", lambda t: 0, jitter_s=0.0002))
    assert heard.worst_ms(since_s=0, topic="camera") < 0.001
    assert heard.worst_ms(since_s=0, topic="arm") < 3


def test_cameras_alone_share_the_quickest_ones_clock():
    stamp = clock_at(FOREIGN_NS)
    heard = Heard(5, camera(stamp, delay_s=0.08), camera(stamp, "camera 2", delay_s=0.002))
    assert heard.worst_ms(since_s=3) < 3


@pytest.mark.parametrize("apart_s", [-3600, -0.2, 0.2, 2])
def test_a_sender_on_another_clock_gets_its_own_offset(apart_s):
    other = clock_at(WALL_NS + round(apart_s * S))
    heard = Heard(5, Sender("left", clock_at(WALL_NS)), Sender("right", other))
    assert heard.worst_ms() < 5
    said = ["taken for another clock" in each for each in heard.remarks.values()]
    assert said == [True] * (abs(apart_s) < 3)


def test_an_arm_whose_clock_may_be_a_little_behind_is_mentioned():
    heard = Heard(5, Sender("left", clock_at(S)), Sender("right", clock_at(S - 50 * MS)))
    (remark,) = heard.remarks.values()
    assert re.search(r"right are (49|50) ms older .* taken for a delay", remark)


@pytest.mark.parametrize("unstamped", ["arm", "camera"])
def test_a_camera_whose_delay_nothing_shows_is_mentioned(unstamped):
    senders = [Sender("arm", clock_at(FOREIGN_NS)), camera(clock_at(FOREIGN_NS))]
    senders[unstamped == "camera"].stamp = lambda t: 0
    (remark,) = Heard(4, *senders).remarks.values()
    assert "pictures of camera and the joints are not stamped by one clock" in remark


def test_nodes_that_share_a_topic_are_told_apart_by_their_joints():
    arm = Sender("joints", clock_at(FOREIGN_NS), names=("elbow",), jitter_s=0.005)
    hand = Sender("joints", clock_at(S), names=("finger",), jitter_s=0.005)
    assert Heard(6, arm, hand).worst_ms(since_s=4) < 2


def test_a_rare_command_is_dated_by_the_arms_clock():
    stamp = clock_at(FOREIGN_NS)
    heard = Heard(9, Sender("arm", stamp), Sender("command", stamp, hz=0.3, delay_s=0.03))
    assert heard.worst_ms() < 5


def test_a_restless_network_is_not_taken_for_a_restless_clock():
    stamp = clock_at(FOREIGN_NS)
    heard = Heard(12, Sender("arm", stamp, hz=50, jitter_s=0.025), camera(stamp))
    assert heard.worst_ms(since_s=4) < 5
    assert not heard.remarks


@pytest.mark.parametrize("ppm", [-200, 200])
def test_drift_is_followed(ppm):
    stamp = clock_at(FOREIGN_NS, 1 + ppm / 1e6)
    heard = Heard(100, Sender("arm", stamp, hz=30, jitter_s=0.003), camera(stamp, hz=10))
    assert heard.worst_ms(since_s=4) < 3


@pytest.mark.parametrize("step_s", [-3600, -2, -0.05, 0.05, 2, 3600])
def test_a_clock_that_is_set_is_followed_at_once(step_s):
    heard = Heard(10, Sender("arm", stepped(step_s)), camera(stepped(step_s)))
    assert heard.worst_ms(topic="arm") < 5
    assert heard.worst_ms(until_s=5.9) < 5 and heard.worst_ms(since_s=6.1) < 5


def test_our_own_date_may_be_set_too():
    def stamp(t):
        return WALL_NS + round((t + 60 * (t >= 3)) * S)

    def wall_offset(t):
        return BOOT_NS - WALL_NS - 60 * S * (t >= 3)

    heard = Heard(6, Sender("arm", stamp), camera(stamp), wall_offset=wall_offset)
    assert heard.worst_ms() < 5


def test_a_node_that_restarts_begins_its_clock_anew():
    def stamp(t):
        return S + round(t % 6 * S)

    def down(t):
        return None if 4 < t < 6 else 0

    assert Heard(10, Sender("arm", stamp, extra=down), camera(stamp, extra=down)).worst_ms() < 5


@pytest.mark.parametrize("age_s", [0.3, 600])
def test_a_latched_old_message_misleads_no_later_one(age_s):
    stamp = clock_at(FOREIGN_NS)
    heard = Heard(3, Sender("arm", lambda t: stamp(t or -age_s)), camera(stamp))
    assert heard.worst_ms(since_s=0.01) < 10 and heard.worst_ms(since_s=1.1) < 5


@pytest.mark.parametrize("stamp_ns", [0, FOREIGN_NS])
def test_stamps_that_say_nothing_give_way_to_the_time_of_hearing(stamp_ns):
    heard = Heard(3, Sender("arm", lambda t: stamp_ns))
    assert all(capture_ns == message.heard_ns for message, _, capture_ns in heard.dated)


@pytest.mark.parametrize("start_ns", [FOREIGN_NS, WALL_NS])
@pytest.mark.parametrize("stall_s", [0.1, 3])
def test_a_backlog_after_a_stall_is_dated_rightly(start_ns, stall_s):
    def stalled(t):  # it drains at ten times the rate
        return max(0, stall_s - 0.9 * (t - 4)) if t > 4 else 0

    stamp = clock_at(start_ns)
    heard = Heard(10, Sender("arm", stamp, extra=stalled), camera(stamp, extra=stalled))
    assert heard.worst_ms() < 5
    assert not heard.remarks


@pytest.mark.parametrize("slow", ["camera", "left"])
def test_one_topic_that_queues_up_stays_on_the_clock_of_the_others(slow):
    stamp = clock_at(FOREIGN_NS)
    senders = [Sender("left", stamp), Sender("right", stamp), camera(stamp, jitter_s=0.0001)]
    for sender in senders:
        if sender.topic == slow:
            sender.extra = lambda t: min(max(t - 4, 0) / 2, 1.5)
    heard = Heard(14, *senders)
    assert heard.worst_ms(until_s=12) < 5  # then the others end, and nothing shows who is right
    assert list(heard.remarks) == [f"late {slow}"]


def simulation(stamp, ticks_hz, **how):
    ticks = [Sender("clock", stamp, hz=ticks_hz, jitter_s=0.0003, **how)] if ticks_hz else []
    return [*ticks, Sender("arm", stamp, **how), camera(stamp, **how)]


@pytest.mark.parametrize("ticks_hz", [0, 10, 200])
@pytest.mark.parametrize("speed", [0.1, 0.5, 0.9, 1.1, 3])
def test_a_simulation_is_dated_in_real_seconds_and_the_person_is_told(speed, ticks_hz):
    heard = Heard(6, *simulation(clock_at(S, speed), ticks_hz))
    assert heard.worst_ms() < 5
    (remark,) = heard.remarks.values()
    said = re.search(r"runs at (\S+) times real time", remark)
    assert float(said[1]) == pytest.approx(speed, rel=0.01)


def test_a_simulators_ticks_date_a_picture_that_took_long_to_render():
    stamp = clock_at(S, 0.1)
    heard = Heard(6, Sender("clock", stamp), camera(stamp, hz=3, delay_s=0.9))
    assert heard.worst_ms(until_s=5) < 5


@pytest.mark.parametrize("speed", [0.99, 0.997, 1, 1.003, 1.01])
def test_a_simulation_that_nearly_keeps_time_is_followed_too(speed):
    heard = Heard(20, *simulation(clock_at(S, speed), ticks_hz=0))
    assert heard.worst_ms() < 5
    assert not heard.remarks


@pytest.mark.parametrize("ticks_hz", [0, 200])
@pytest.mark.parametrize("pause_s", [0.3, 4])
@pytest.mark.parametrize("silent", [False, True])
def test_a_simulation_may_pause(silent, pause_s, ticks_hz):
    def extra(t):
        return None if silent and 4 < t <= 4 + pause_s else 0

    heard = Heard(7 + pause_s, *simulation(paused(4, 4 + pause_s), ticks_hz, extra=extra))
    assert heard.worst_ms(until_s=4) < 5 and heard.worst_ms(since_s=4.01 + pause_s) < 5
    assert heard.worst_ms() < 40  # while it stands still, only the time of hearing is known
    assert not heard.remarks


@pytest.mark.parametrize("ticks_hz", [0, 200])
def test_a_simulation_may_be_reset(ticks_hz):
    heard = Heard(8, *simulation(lambda t: 1 + round(t % 4 * S / 2), ticks_hz))
    assert heard.worst_ms(until_s=3.9) < 5 and heard.worst_ms(since_s=4.6) < 5
    assert heard.worst_ms() < 10


@pytest.mark.parametrize(("ticks_hz", "noticed_s"), [(200, 0), (0, 2)])
def test_a_simulation_may_slow_down(ticks_hz, noticed_s):
    heard = Heard(12, *simulation(lambda t: S + round(min(t, 2 + t / 2) * S), ticks_hz))
    assert heard.worst_ms(since_s=4 + noticed_s) < 5
    assert heard.remarks


def test_a_simulation_may_speed_up():
    heard = Heard(10, *simulation(lambda t: S + round(max(t, 2 * t - 4) * S), ticks_hz=0))
    assert heard.worst_ms(since_s=5) < 5


def test_the_parts_of_one_observation_get_one_time():
    parts = [Sender(topic, clock_at(S), hz=30, jitter_s=0.005) for topic in ("arm", "camera")]
    clocks, captures = Clocks(print), {}
    for joints, _ in parts[0].messages(5):
        picture = parts[1]._message("camera", "", joints.stamp_ns, joints.heard_ns)
        for message in (picture, joints):
            clocks.hear(message, 0)
        for message, capture_ns in clocks.dated(joints.heard_ns):
            captures.setdefault(message.stamp_ns, set()).add(capture_ns)
    assert len(captures) > 140 and all(len(each) == 1 for each in captures.values())


def test_a_trajectorys_start_time_tells_nothing_of_its_clock():
    clocks = Clocks(print)
    clocks.hear(plan := Trajectory("plan", "", BOOT_NS - 10 * MS, BOOT_NS, (), ()), 0)
    assert list(clocks.dated(BOOT_NS + S)) == [(plan, BOOT_NS)]


def test_senders_that_come_and_go_are_forgotten():
    clocks = Clocks(print)
    for index in range(2 * MAX_SOURCES):
        clocks.hear(Joints("arm", f"node {index}", S, BOOT_NS + index * S, (), ()), 0)
        assert len(list(clocks.dated(BOOT_NS + (index + 1) * S))) == 1
    assert len(clocks._sources) == MAX_SOURCES


STEPS = st.sampled_from([0, 1, MS, -MS, 100 * MS, 300 * MS, S, -5 * S, 2**61, -(2**61)])
WAITS = st.sampled_from([0, MS, 100 * MS, 300 * MS, S, 5 * S])


@settings(max_examples=60, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["arm", "camera", "clock"]), STEPS, WAITS), max_size=60))
def test_whatever_the_stamps_do_times_rise_and_none_follows_its_hearing(steps):
    clocks, dated, stamp_ns, now_ns = Clocks(lambda *_: None), [], S, BOOT_NS
    for topic, step_ns, wait_ns in steps:
        stamp_ns, now_ns = min(max(stamp_ns + step_ns, 0), 2**63), now_ns + wait_ns + 1
        clocks.hear(Sender(topic, None)._message(topic, "", stamp_ns, now_ns), 0)
        dated += clocks.dated(now_ns)
    dated += clocks.dated(now_ns + S)
    counts = [getattr(message, "count", 1) for message, _ in dated]
    assert sum(counts) == sum(topic != "clock" for topic, _, _ in steps)
    assert all(capture_ns <= message.heard_ns for message, capture_ns in dated)
    dated = [each for each in dated if not isinstance(each[0], Lost)]
    for topic in ("arm", "camera"):
        times = [capture_ns for message, capture_ns in dated if message.topic == topic]
        assert all(a < b for a, b in pairwise(times))
