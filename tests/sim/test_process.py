"""The simulator, met at its wires with no daemon."""

import json
import socket
from contextlib import contextmanager
from itertools import islice
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import av
import pytest
import serial

from firmware_protocol import gripper, headset
from firmware_protocol import headset_messages as messages
from firmware_protocol.headset_video import RecordParser, nal_units
from tests.support.virtual_rig import VirtualRig
from tests.support.waiting import PATIENCE_S
from umi_daemon.model.config import Config
from umi_daemon.model.errors import InvalidInputError, UmiError
from umi_daemon.model.files import read_toml
from umi_daemon.sim.options import parse_latency
from umi_daemon.sim.readback import read_frame_number
from umi_daemon.sim.remote import SimulatorProcess

OPENER = build_opener(ProxyHandler({}))
START_STREAM = gripper.Frame(2, 1, 0, 0x20, bytes.fromhex("03 00 00 64 00 64 00 00 00 00 00 01"))
STOP_STREAM = gripper.Frame(2, 2, 0, 0x21)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with VirtualRig(tmp_path_factory.mktemp("sim"), serve=False, speed=4) as rig:
        yield rig


def config_of(rig):
    return read_toml(rig.config_file, Config)


def open_gripper(rig):
    return serial.Serial(str(config_of(rig).grippers.ports[0]), timeout=PATIENCE_S)


def frames_from(port, parser):
    while data := port.read(port.in_waiting or 1):
        yield from parser.feed(data)


@contextmanager
def accepted(listener):
    listener.settimeout(PATIENCE_S)
    with listener, listener.accept()[0] as link:
        link.settimeout(PATIENCE_S)
        yield link


def headset_link(rig):
    return accepted(socket.create_server(("127.0.0.1", config_of(rig).headset.port)))


def parsed(link, parser):
    while data := link.recv(1 << 16):
        yield from parser.feed(data)


def heard(link):
    return map(messages.decode_from_headset, parsed(link, headset.FrameParser()))


def first(stream, kind):
    return next(message for message in stream if isinstance(message, kind))


def parts(stream):
    """The headers of each frame of an MJPEG stream."""
    headers = {}
    for line in stream:
        if b": " in line:
            name, value = line.decode().split(": ")
            headers[name] = float(value) if value[0].isdigit() else value
        elif line == b"\r\n" and headers:
            stream.read(int(headers["Content-Length"]))
            yield headers
            headers = {}


@pytest.mark.real_time
def test_the_command_writes_a_configuration_and_its_addresses_and_sigterm_ends_it(tmp_path):
    with SimulatorProcess(tmp_path, "--headset", "XRoboToolkit") as sim:
        config = config_of(sim)
        assert json.loads((tmp_path / "sim.json").read_text()) == {
            "control_url": sim.url,
            "daemon_url": f"http://127.0.0.1:{config.http.port}",
        }
        with headset_link(sim) as link:
            assert first(heard(link), messages.Version).app_version == "1.1.1"
    assert (sim.process.returncode, (tmp_path / "sim.log").read_text()) == (0, "")
    assert not (tmp_path / "sim.json").exists()
    assert (config.data_dir, config.disk.limit_percent) == (tmp_path / "data", 98)
    recipes = {path.stem for path in config.calibration_folder.glob("tactile/*.json")}
    assert recipes == {each.serial for slot, each in config.cameras.items() if "tactile" in slot}


def test_gestures_arrive_as_the_real_key_states(rig):
    with open_gripper(rig) as port:
        for gesture in ("hold", "double", "click"):
            rig.sim.press("left", gesture)
        states = [frame.payload[1] for frame in islice(frames_from(port, gripper.FrameParser()), 8)]
    assert states == [0, 3, 4, 0, 0, 2, 0, 1]


def test_serial_noise_damages_one_frame_in_fifty_and_a_replug_reboots_the_gripper(rig):
    rig.sim.fault("serial_noise", "left")
    with open_gripper(rig) as port:
        port.write(START_STREAM.encode())
        parser = gripper.FrameParser()
        assert len(list(islice(frames_from(port, parser), 100))) == 100
        assert parser.damaged >= 2
        rig.sim.fault("unplug", "left_gripper")
        with pytest.raises(OSError):
            list(frames_from(port, parser))
    assert rig.sim.state()["leds"]["left"]["colour"] == "off"
    rig.sim.fault("serial_noise", "left", on=False)
    rig.sim.fault("unplug", "left_gripper", on=False)
    with open_gripper(rig) as port:
        port.write(STOP_STREAM.encode())
        assert next(frames_from(port, parser)) == gripper.Frame(2, 2, 2, 0x21, b"\x00")


def test_a_stopped_simulator_catches_up_with_no_gap_in_numbers_or_stamps(rig):
    url = config_of(rig).cameras["left_tactile_left"].url
    with OPENER.open(url, timeout=PATIENCE_S) as stream:
        frames = [next(parts(stream))]
        rig.loop.call_soon_threadsafe(rig.clock.advance, 0.5)
        frames += islice(parts(stream), 120)
    assert frames[-1]["X-Sequence"] - frames[0]["X-Sequence"] == 120
    assert frames[-1]["X-Timestamp"] - frames[0]["X-Timestamp"] == pytest.approx(1, abs=2e-4)


def test_an_unplugged_camera_hangs_up_and_stays_away(rig):
    url = config_of(rig).cameras["right_wrist"].url
    with OPENER.open(url, timeout=PATIENCE_S) as stream:
        rig.sim.fault("unplug", " Right_Wrist ")
        stream.read()
    with pytest.raises(HTTPError, match="503"):
        OPENER.open(url, timeout=PATIENCE_S)
    rig.sim.fault("unplug", "right_wrist", on=False)
    with OPENER.open(url, timeout=PATIENCE_S) as stream:
        assert next(parts(stream))["Content-Length"] > 30_000


def test_the_headset_redials_and_its_video_faults_show_on_the_wire(rig):
    def eye_and_lead_s():
        with headset_link(rig) as link:
            stream = heard(link)
            assert [type(next(stream)) for _ in range(2)] == [messages.Connect, messages.Version]
            poses, eye = first(stream, messages.TrackingReport), first(stream, messages.EyeImage)
        return eye.width, round((eye.stamp_ns - poses.stamp_ns) / 1e9 * 2) / 2

    assert eye_and_lead_s() == (640, 0)
    for on, expected in ((True, (1024, 2.5)), (False, (640, 0))):
        rig.sim.fault("video_size", on=on)
        rig.sim.fault("video_clock_ahead", on=on)
        assert eye_and_lead_s() == expected


def test_the_stock_app_echoes_and_sends_h264_on_request(tmp_path):
    video_listener = socket.create_server(("127.0.0.1", 0))
    request = messages.StartVideo(video_listener.getsockname()[1], 1280, 480, 30, mode=2)
    with (
        VirtualRig(tmp_path, headset="xrobotoolkit", serve=False, speed=1) as rig,
        headset_link(rig) as link,
    ):
        for message in (messages.TimeProbe(), request):
            link.sendall(message.frame(0).encode(headset.TO_HEADSET))
        assert first(heard(link), messages.TimeEcho)
        with accepted(video_listener) as video:
            records = list(islice(parsed(video, RecordParser()), 3))

    assert [kind for kind, _ in nal_units(records[0])][:2] == [7, 8]
    (frame,) = av.CodecContext.create("h264", "r").decode(av.Packet(records[0] + records[1]))
    both = frame.to_ndarray(format="rgb24")
    left = read_frame_number(both[:, :640], "head_left")
    right = read_frame_number(both[:, 640:], "head_right")
    # A request that falls between the eyes' deliveries leaves one first picture with no partner.
    assert (left, right) in [(0, 0), (0, 1), (1, 0)]


@pytest.mark.parametrize(
    ("path", "body", "complaint"),
    [
        ("/press", b'{"side": "left", "gesture": "wiggle"}', "gesture"),
        ("/press", b"{", "JSON"),
        ("/fault", b'{"name": "stall", "on": true}', "target: stall takes left_wrist"),
        ("/fault", b'{"name": "recentre", "target": "left"}', "takes none"),
        ("/hands", b'{"left": [0.3, 0.2]}', "left"),
        ("/hands", b'{"left": [NaN, 0, 0]}', "left.0"),
        ("/jaws", b'{"right": 2}', "right"),
        ("/truth?since_ns=yesterday", None, "since_ns"),
    ],
)
def test_a_wrong_request_names_its_field_and_changes_nothing(rig, path, body, complaint):
    before = rig.sim.state() | {"sent": None, "headset_connected": None}
    with pytest.raises(HTTPError) as refusal:
        OPENER.open(rig.sim.url + path, body)
    assert refusal.value.status == 400
    assert complaint in json.load(refusal.value)["message"]
    assert rig.sim.state() | {"sent": None, "headset_connected": None} == before


def test_another_sites_page_cannot_press_the_buttons(rig):
    with pytest.raises(HTTPError, match="403"):
        OPENER.open(Request(f"{rig.sim.url}/flash", b"", {"Origin": "http://127.0.0.1:1"}))


def test_it_leaves_alone_a_folder_in_use_and_a_configuration_that_is_not_its_own(rig, tmp_path):
    (tmp_path / "umi.toml").write_text("# mine")
    for folder, why in (
        (rig.folder, "a simulator is running here"),
        (tmp_path, "not a simulator's"),
    ):
        with pytest.raises(UmiError, match=why):
            VirtualRig(folder)
    assert (tmp_path / "umi.toml").read_text() == "# mine"


def test_a_latency_is_a_slot_and_milliseconds():
    assert parse_latency(" Head_Left = 12.5") == ("head_left", 12_500_000)
    for wrong in ("left_wrist", "left_wrist=-1", "left_wrist=nan", "left_wrist=5000", "nose=4"):
        with pytest.raises(InvalidInputError, match=f"--latency {wrong}: "):
            parse_latency(wrong)
