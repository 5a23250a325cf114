"""Both links against `umi sim`, in each of its variants, compared with what really happened."""

import asyncio
import time
import zlib
from statistics import median

import pytest

from tests.support.waiting import until
from tests.support.wire import running
from umi_daemon.devices.grippers.hub import Grippers
from umi_daemon.devices.headset.eyes import SLOTS
from umi_daemon.devices.headset.server import HeadsetServer
from umi_daemon.model.clock import Clock
from umi_daemon.model.config import Config
from umi_daemon.model.files import read_toml
from umi_daemon.model.samples import CameraFrame, EncoderSample, Fault, PoseSample
from umi_daemon.model.slots import Body, Side
from umi_daemon.sim.firmware import TRAVEL_RAD
from umi_daemon.sim.remote import SimulatorProcess

MS = 10**6


class Links:
    def __init__(self, simulator):
        config = read_toml(simulator.config_file, Config)
        self.samples, self.presses = [], []
        self.hub = Grippers(
            lambda: config.grippers.ports, self.samples.append, self.presses.append, Clock()
        )
        self.server = HeadsetServer(config.headset, self.samples.append, Clock())
        self.server.want_video(SLOTS, (640, 480))

    @property
    def left(self):
        return self.hub.status(time.monotonic_ns())[Side.LEFT]

    @property
    def headset(self):
        return self.server.status(time.monotonic_ns())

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
    ("app", "firmware", "codec", "clock"),
    [("xense", "1.2.2", "jpeg", "arrival"), ("xrobotoolkit", "1.2.7", "h264", "echo")],
)
@pytest.mark.alone
async def test_the_links_follow_the_simulated_rig(tmp_path, app, firmware, codec, clock):
    with SimulatorProcess(tmp_path, "--headset", app, "--firmware", firmware) as simulator:
        links = Links(simulator)

        async def fault(name, target=None, on=True):
            await asyncio.to_thread(simulator.fault, name, target, on=on)

        async with running(links.hub, links.server):
            await until(lambda: links.ready() and links.headset.clock_method == clock)
            assert (links.headset.video_codec, links.left.polled) == (codec, firmware == "1.2.7")
            since_ns = time.monotonic_ns() - 500 * MS
            await asyncio.to_thread(simulator.flash)
            for name in ("jump", "out_of_view"):
                await fault(name, "left")
            await until(lambda: not links.headset.trackers[0].tracking.usable)
            for name in ("jump", "out_of_view"):
                await fault(name, "left", on=False)
            await until(lambda: len(links.got(EncoderSample)) > 500)
            seen = list(links.samples)
            truth = await asyncio.to_thread(simulator.truth, since_ns)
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
        assert median(errors) < 8, stream
