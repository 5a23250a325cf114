"""Both ends of a take, against what the simulator really did."""

import asyncio

import numpy as np
import pytest

from tests.support.episodes import make_header
from tests.support.robot import RobotCell
from tests.support.virtual_rig import VirtualRig
from umi_daemon.control.commands import StopOptions
from umi_daemon.control.take import Take
from umi_daemon.devices.robot import Vector
from umi_daemon.model.clock import Clock
from umi_daemon.model.episode import Discard, Limit
from umi_daemon.model.samples import RobotStream, VideoPacket
from umi_daemon.model.slots import Body, Side
from umi_daemon.recording.h264 import steadied
from umi_daemon.recording.reader import EpisodeReader
from umi_daemon.sim.simulator import TICK_S

MS = 1_000_000
CLOCK_ERROR_NS = 4 * MS  # under half a period of any stream

ENDINGS = {
    "stop": lambda controller: controller.stop(StopOptions(), None, "a test"),
    "limit": lambda controller: interrupt(controller, limit=Limit.TAKE_LIMIT),
    "discard": lambda controller: interrupt(controller, Discard(reason="lease_expired")),
    "shutdown": lambda controller: controller.shut_down(),
}


async def interrupt(controller, *why, **limit):
    controller.interrupt(*why, **limit)


@pytest.fixture(scope="module", params=["xense", "xrobotoolkit"])
def running(request, tmp_path_factory):
    with VirtualRig(tmp_path_factory.mktemp("rig"), headset=request.param) as rig:
        rig.new_task("dual_gripper_stereo")
        yield rig


@pytest.fixture
def rig(running):
    running.wait_until_ready()
    running.post("/recording/start")
    running.let_run(1)
    yield running
    for fault in running.sim.state()["faults"]:
        running.sim.fault(fault["name"], fault["target"], on=False)


def stall(rig):
    """On the daemon's loop: 100 ms in which the devices send, and nothing is read."""
    for _ in range(round(0.1 / TICK_S)):
        rig.clock.advance(TICK_S)
        rig.simulator.advance()


def end_unread(rig, ending, meanwhile=lambda: None):
    """Ends the take while its last 100 ms are still in the sockets."""

    async def end():
        meanwhile()
        stall(rig)
        await ENDINGS[ending](rig.backpack.controller)

    rig.on_loop(end())
    rig.wait_for_state("standby")
    return rig.episodes()[-1]


def assert_holds_just_the_take(rig, episode):
    with EpisodeReader.open(rig.episode_file(episode)) as take:
        start_ns, duration_ns = take.header.started_monotonic_ns, take.result.duration_s * 1e9
        truth, video = rig.sim.truth(start_ns - 1000 * MS), take.video()
        streams = [
            *((take.poses(body), truth["poses"]["head"]) for body in Body),
            *((take.encoder(side), truth["openings"][side]) for side in Side),
            *(
                (take.frames(slot), frames)
                for slot, frames in truth["frames"].items()
                if slot not in video.eye_slots
            ),
        ]
    for recorded, entries in streams:
        true_ns = np.array([entry["true_ns"] for entry in entries]) - start_ns
        due_ns = true_ns[(true_ns > CLOCK_ERROR_NS) & (true_ns < duration_ns - CLOCK_ERROR_NS)]
        assert len(due_ns) > 25
        assert np.abs(due_ns[:, None] - recorded.capture_ns).min(axis=1).max() < CLOCK_ERROR_NS
        assert recorded.capture_ns[-1] <= duration_ns + 1
    if video.eye_slots:  # it has no stamps, so its pictures are counted
        true_ns = np.array([entry["true_ns"] for entry in truth["frames"]["head_left"]]) - start_ns
        surely, perhaps = (
            np.count_nonzero((true_ns > margin_ns) & (true_ns < duration_ns - margin_ns))
            for margin_ns in (CLOCK_ERROR_NS, -CLOCK_ERROR_NS)
        )
        assert surely <= np.count_nonzero(video.capture_ns > 0) <= perhaps


def test_a_take_stopped_by_the_button_holds_all_that_was_captured_in_it(rig):
    episode = rig.stop_take()
    assert episode["flags"] == []
    assert_holds_just_the_take(rig, episode)


def test_a_take_that_is_slow_to_open_still_holds_its_first_samples(running, monkeypatch):
    def slow_to_open(*arguments):
        stall(running)
        return Take(*arguments)

    monkeypatch.setattr("umi_daemon.control.starter.Take", slow_to_open)
    running.wait_until_ready()
    running.let_run(0.5)  # and so the devices rest
    running.post("/recording/start")
    running.let_run(1)
    assert_holds_just_the_take(running, running.post("/recording/stop"))


@pytest.mark.parametrize("ending", ENDINGS)
def test_what_is_still_in_the_sockets_is_written_however_a_take_ends(rig, ending):
    episode = end_unread(rig, ending)
    assert episode["duration_s"] == pytest.approx(1.1, abs=0.01)
    assert episode["flags"] == []
    if ending == "shutdown":
        rig.restart_daemon()
    assert_holds_just_the_take(rig, episode)


def test_a_recentre_that_is_read_only_at_the_stop_still_discards_the_take(rig):
    episode = end_unread(rig, "stop", rig.simulator.headset.tracking.recentre)
    assert episode["discard"]["reason"] == "recentred"


def test_what_happens_after_the_stop_is_not_held_against_the_take(rig):
    async def stop_and_recentre():
        stopping = asyncio.create_task(ENDINGS["stop"](rig.backpack.controller))
        await asyncio.sleep(0.01)
        rig.simulator.headset.tracking.recentre()
        await stopping

    rig.sim.fault("stall", "left_wrist")  # keeps the take open
    elapsed_s = rig.backpack.controller.take.elapsed_s(rig.clock.now_ns())
    rig.on_loop(stop_and_recentre())
    episode = rig.episodes()[-1]
    assert (episode["state"], episode["flags"]) == ("ready", [])
    assert episode["duration_s"] == pytest.approx(elapsed_s, abs=0.002)


@pytest.mark.parametrize(("fault", "longest_s"), [((), 0.05), (("stall", "left_wrist"), 0.3)])
def test_the_stop_waits_a_frame_or_briefly_for_a_silent_camera(rig, fault, longest_s):
    if fault:
        rig.sim.fault(*fault)
    asked_s = rig.clock.now_s()
    rig.post("/recording/stop")
    assert rig.clock.now_s() - asked_s < longest_s


@pytest.mark.parametrize(("from_ms", "until_ms"), [(850, 1040), (820, 998), (950, 1200), (0, 0)])
async def test_h264_that_is_held_up_around_the_stop_is_still_dated_rightly(
    tmp_path, from_ms, until_ms
):
    header = make_header("dual_gripper_stereo", h264=True)
    start_ns, path = header.started_monotonic_ns, tmp_path / "take.mcap"
    take = Take(path, header, None, None, 60, None, Clock())
    true_ns = np.arange(60) * (1000 * MS // 30) + 10 * MS
    came_ns, stop_ns = 0, 1000 * MS
    for number, taken_ns in enumerate(true_ns.tolist()):
        held = from_ms * MS < taken_ns < until_ms * MS
        came_ns = max(until_ms * MS if held else taken_ns, came_ns + MS)
        if came_ns > stop_ns:
            take.stop(start_ns + stop_ns, set())
        times = {"capture_ns": start_ns + came_ns, "arrival_ns": start_ns + came_ns}
        eyes = header.settings.capture_mode.eye_slots
        take.add(VideoPacket(**times, sequence=number, eye_slots=eyes, data=b"", keyframe=True))
    await take.recorder.finish(start_ns + stop_ns)
    with EpisodeReader.open(path) as saved:
        dated_ns = steadied(saved.video().capture_ns, 30)
    assert 30 <= len(dated_ns) < 40
    assert np.abs(dated_ns - true_ns[: len(dated_ns)]).max() < 25 * MS


def test_a_robots_late_vectors_are_written_up_to_the_stop(tmp_path):
    with RobotCell(tmp_path) as cell:
        cell.new_robot_task()
        with cell.moving():
            cell.wait_until_ready()
            cell.post("/recording/start")
            cell.let_run(1)

        async def stop_before_a_late_batch():
            stopped_ns = cell.clock.now_ns()
            stopping = asyncio.create_task(ENDINGS["stop"](cell.backpack.controller))
            await asyncio.sleep(0.15)
            now_ns = cell.clock.now_ns()
            late = [
                Vector(stream="qpos", values=[ms] * 3, stamp_ns=stopped_ns + ms * MS)
                for ms in (-20, -10, 10, 150)
            ]
            cell.backpack.rig.robot.receive(late, now_ns)
            await stopping

        cell.let_run(0.03)
        cell.on_loop(stop_before_a_late_batch())
        with EpisodeReader.open(cell.episode_file(cell.episodes()[-1])) as take:
            (joints,) = take.parts(RobotStream.QPOS, 3).values()
        assert joints.values[-2:, 0].tolist() == [-20, -10]
