"""Both links against the simulator, in each of its variants, compared with what really happened."""

import asyncio
import zlib

import numpy as np
import pytest

from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from tests.support.wire import gripper_hub, running
from umi_daemon.devices.headset.eyes import SLOTS
from umi_daemon.devices.headset.server import HeadsetServer
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.config import Config
from umi_daemon.model.files import read_toml
from umi_daemon.model.samples import CameraFrame, EncoderSample, Fault, PoseSample
from umi_daemon.model.slots import Body, Side
from umi_daemon.sim.faults import FaultSwitch
from umi_daemon.sim.firmware import TRAVEL_RAD
from umi_daemon.sim.options import FirmwareVersion, HeadsetApp, Options
from umi_daemon.sim.process import simulating
from umi_daemon.sim.simulator import Simulator

pytestmark = pytest.mark.virtual_time
MS = 10**6


class Links:
    def __init__(self, folder):
        config = read_toml(folder / "umi.toml", Config)
        self.samples, self.presses = [], []
        self.hub = gripper_hub(
            folder, lambda: config.grippers.ports, self.samples.append, self.presses.append
        )
        self.server = HeadsetServer(config.headset, self.samples.append, Rounds(loop_clock()))
        self.server.want_video(SLOTS, (640, 480))

    @property
    def left(self):
        return self.hub.status(loop_clock().now_ns())[Side.LEFT]

    @property
    def headset(self):
        return self.server.status(loop_clock().now_ns())

    def ready(self):
        eyes = [eye for eye in self.headset.eyes.values() if eye.online]
        return self.left.streaming and len(eyes) == 2 and not self.headset.problem

    def got(self, kind):
        return [sample for sample in self.samples if isinstance(sample, kind)]


def errors_ms(samples, true_times):
    """Of samples whose values name the moment at which they were really taken."""
    errors = [
        min(abs(sample.capture_ns - true_ns) for true_ns in times) / MS
        for sample in samples
        if (times := true_times(sample))
    ]
    assert len(errors) > len(samples) / 2
    return errors


def timing_errors_ms(links, truth):
    def of_head(sample):
        position = pytest.approx(sample.pose.position, abs=1e-7)
        return [e["true_ns"] for e in truth["poses"]["head"] if e["position"] == position]

    def of_opening(sample):
        opening = sample.angle_rad / TRAVEL_RAD[sample.side]
        entries = truth["openings"][sample.side]
        return [e["true_ns"] for e in entries if abs(e["opening"] - opening) < 1e-6]

    def of_eye(frame):
        crc = zlib.crc32(frame.jpeg)
        return [e["true_ns"] for e in truth["frames"][frame.slot] if e["crc32"] == crc]

    heads = [sample for sample in links.got(PoseSample) if sample.body is Body.HEAD]
    errors = {
        "head": errors_ms(heads[-30:], of_head),
        "opening": errors_ms(links.got(EncoderSample)[-30:], of_opening),
    }
    if frames := links.got(CameraFrame):
        errors["eye"] = errors_ms(frames[-30:], of_eye)
    return errors


@pytest.mark.parametrize(
    ("app", "firmware", "codec", "method"),
    [("xense", "1.2.2", "jpeg", "arrival"), ("xrobotoolkit", "1.2.7", "h264", "echo")],
)
async def test_the_links_follow_the_simulated_rig(tmp_path, clock, app, firmware, codec, method):
    options = Options(headset=HeadsetApp(app), firmware=FirmwareVersion(firmware), animated=False)
    simulator = Simulator(tmp_path, options, clock)
    async with simulating(tmp_path, simulator):
        links = Links(tmp_path)

        async def fault(name, target=None, on=True):
            simulator.switch(FaultSwitch(name=name, target=target, on=on))
            await asyncio.sleep(0.05)

        async with running(links.hub, links.server):
            await until(lambda: links.ready() and links.headset.clock_method == method)
            assert (links.headset.video_codec, links.left.polled) == (codec, firmware == "1.2.7")
            since_ns = clock.now_ns() - 500 * MS
            simulator.world.motion.flash(clock.now_ns())
            await asyncio.sleep(0.25)
            for name in ("jump", "out_of_view"):
                await fault(name, "left")
            await until(lambda: not links.headset.trackers[0].tracking.usable)
            for name in ("jump", "out_of_view"):
                await fault(name, "left", on=False)
            await until(lambda: len(links.got(EncoderSample)) > 300)
            seen = list(links.samples)
            truth = simulator.world.truth.since(since_ns)
            assert not links.got(Fault)

            await fault("serial_noise", "left")
            await until(lambda: links.left.damaged_frames > 1)
            await fault("recentre")
            await fault("unplug", "headset")
            await fault("unplug", "left_gripper")
            await until(lambda: not links.left.streaming and not links.headset.connected)
            await fault("unplug", "headset", on=False)
            await fault("unplug", "left_gripper", on=False)
            await until(links.ready)
    assert not links.presses
    assert sorted((fault.stream, fault.code) for fault in links.got(Fault)) == [
        ("headset", "disconnected"),
        ("headset", "recentred"),
        ("left_gripper", "disconnected"),
    ]
    links.samples = seen
    for stream, errors in timing_errors_ms(links, truth).items():
        assert max(errors) < 5, stream


@pytest.mark.parametrize("firmware", FirmwareVersion)
@pytest.mark.parametrize("phase_s", [0, 0.006, 0.012, 0.018])
async def test_a_new_link_makes_no_short_step_as_its_clock_settles(
    tmp_path, clock, firmware, phase_s
):
    await asyncio.sleep(phase_s)
    async with simulating(
        tmp_path, Simulator(tmp_path, Options(firmware=firmware, animated=False), clock)
    ):
        links = Links(tmp_path)
        async with running(links.hub, links.server):
            await asyncio.sleep(0.7)
    heads = [sample for sample in links.got(PoseSample) if sample.body is Body.HEAD]
    angles = [sample for sample in links.got(EncoderSample) if sample.side is Side.LEFT]
    for samples in (heads, angles):
        steps_ns = np.diff([sample.capture_ns for sample in samples[5:]])
        assert steps_ns.min() > 0.7 * np.median(steps_ns)
