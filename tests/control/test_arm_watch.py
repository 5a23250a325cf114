"""The tone and the mark, from the headset's wire to the speaker and to a console's socket."""

import asyncio

import aiohttp
import pytest

from tests.support.live_arm import ASIDE, AT_REST, FAR, first_trouble_s, name_arm
from tests.support.virtual_rig import VirtualRig
from umi_daemon.kinematics.live import LiveArm

IN_TIME_S = 0.2


class WatchedRig(VirtualRig):
    """Notes when each tone was asked for, and when a console first heard of each mark."""

    def __init__(self, folder, **options):
        super().__init__(folder, **options)
        self.tones_s, self.marks_s = [], {}
        self.backpack.speaker.alert = lambda _: self.tones_s.append(self.clock.now_s())
        self.beside(self._listening)

    async def _listening(self, stack):
        session = await stack.enter_async_context(aiohttp.ClientSession())
        socket = await stack.enter_async_context(session.ws_connect(f"{self.url}/api/v1/live"))

        async def listen():
            async for message in socket:
                for side, hand in message.json().get("motion", {}).get("hands", {}).items():
                    if hand["hindrance"]:
                        self.marks_s.setdefault((side, hand["hindrance"]), self.clock.now_s())

        stack.callback(asyncio.create_task(listen()).cancel)

    def marks(self):
        hands = self.get("/motion")["hands"]
        return {side: hand["hindrance"] for side, hand in hands.items() if hand["hindrance"]}

    def begin(self, **arm_options):
        self.arm_options = name_arm(self, **arm_options)
        self.post("/recording/start")

    def move(self, side, to, seconds):
        """Returns when the arm truly could no longer follow."""
        since_ns = self.clock.now_ns()
        self.sim.hands(**{side: to}, seconds=seconds)
        return first_trouble_s(self.sim.truth(since_ns), side, self.arm_options)


@pytest.fixture(scope="module")
def shared_rig(tmp_path_factory):
    with WatchedRig(tmp_path_factory.mktemp("rig")) as rig:
        yield rig


@pytest.fixture
def rig(shared_rig):
    """With its hands held still, so that the head is too, and the take's frame is the true one."""
    rig = shared_rig
    rig.new_task()
    rig.sim.hands(**AT_REST, seconds=0.01)
    rig.let_run(0.1)
    rig.wait_until_ready()
    rig.tones_s.clear()
    rig.marks_s.clear()
    yield rig
    rig.request("POST", "/recording/cancel")
    rig.sim.jaws(seconds=0.01)


def test_a_hand_that_leaves_the_reach_sounds_once_and_is_marked_until_it_is_back(rig):
    rig.begin(joint_speeds=[100])
    left_s = rig.move("left", FAR["left"], seconds=0.8)
    rig.let_run(1.5)
    (tone_s,) = rig.tones_s
    assert 0 < tone_s - left_s <= IN_TIME_S
    assert rig.marks_s == {("left", "reach"): pytest.approx(tone_s, abs=0.001)}
    assert rig.marks() == {"left": "reach"}
    rig.sim.hands(**AT_REST, seconds=0.4)
    rig.let_run(0.5)
    assert not rig.marks() and len(rig.tones_s) == 1


def test_a_brief_outrun_sounds_in_time_and_stays_long_enough_to_be_seen(rig):
    rig.begin()
    rig.let_run(0.2)
    outran_s = rig.move("right", ASIDE["right"], seconds=0.2)
    rig.let_run(1.2)
    (tone_s,) = rig.tones_s
    assert 0 < tone_s - outran_s <= IN_TIME_S
    assert rig.marks_s == {("right", "joint_speed"): pytest.approx(tone_s, abs=0.001)}
    assert rig.marks() == {"right": "joint_speed"}


def test_jaws_wider_than_the_robots_are_marked(rig):
    rig.sim.jaws(0.9, 0.45, seconds=0.05)  # 137 mm and 67 mm
    rig.let_run(0.1)
    rig.begin(max_opening_mm=80)
    rig.let_run(IN_TIME_S)
    assert rig.marks() == {"left": "opening"} and len(rig.tones_s) == 1


def test_a_clean_take_never_sounds_whatever_the_tracking_does(rig):
    rig.sim.hands()
    rig.begin()
    for fault in [("out_of_view", "left"), ("jump", "right"), ("pose_freeze",), ("still", "left")]:
        rig.let_run(0.4)
        rig.sim.fault(*fault)
        rig.let_run(0.2)
        rig.sim.fault(*fault, on=False)
    rig.pause_daemon(0.4)
    rig.let_run(0.6)
    status = rig.status()
    assert (status["state"], status["arm_watch"]) == ("recording", "hands")
    assert not rig.tones_s and not rig.marks_s


def test_between_takes_only_the_reach_is_marked_and_nothing_sounds(rig):
    name_arm(rig)
    rig.let_run(0.2)
    rig.sim.hands(FAR["left"], ASIDE["right"], seconds=0.2)
    rig.let_run(0.3)
    assert list(rig.marks_s) == [("left", "reach")] and not rig.tones_s


def test_the_voices_switch_silences_the_tone_but_leaves_the_mark(rig):
    rig.call("PATCH", "/preferences", {"voice": False})
    rig.begin()
    rig.sim.hands(**FAR)
    rig.let_run(IN_TIME_S)
    rig.call("PATCH", "/preferences", {"voice": True})
    assert rig.marks() == {"left": "reach", "right": "reach"} and not rig.tones_s


def test_no_sample_is_looked_at_without_an_arm_and_its_placement(rig):
    sinks = rig.backpack.rig._sinks
    assert rig.status()["arm_watch"] == "no_arm"
    name_arm(rig)
    assert rig.status()["arm_watch"] == "hands" and rig.backpack.rig._sinks != sinks
    name_arm(rig, base={}, posture={})
    assert rig.status()["arm_watch"] == "no_placement" and rig.backpack.rig._sinks == sinks


@pytest.mark.parametrize("method", [pytest.param("__init__", marks=pytest.mark.long), "step"])
def test_a_fault_in_the_watch_harms_no_take(rig, monkeypatch, method):
    monkeypatch.setattr(LiveArm, method, lambda *_: 1 / 0)
    rig.begin()
    rig.let_run(1.1)
    assert rig.status()["arm_watch"] == "failed"
    monkeypatch.undo()
    episode = rig.post("/recording/stop")
    assert episode["state"] == "ready" and not episode["flags"]
    assert rig.status()["arm_watch"] == "hands"
