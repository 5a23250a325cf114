import asyncio
import base64
import socket
import ssl
from contextlib import asynccontextmanager

import pytest
import trustme

from tests.support.cameras import STREAM_HEAD, StreamServer, capturing, noise_jpeg, part
from tests.support.virtual_time import loop_clock
from tests.support.waiting import until
from umi_daemon.devices.cameras.hub import Cameras
from umi_daemon.devices.cameras.mjpeg import FRESH_FRAMES
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.config import CameraConfig
from umi_daemon.model.samples import Defect
from umi_daemon.model.settings import CameraFormat, RobotCamera

pytestmark = pytest.mark.virtual_time
SLOT = "left_wrist"
FORMAT = CameraFormat(width=64, height=48, fps=30)
JPEG = noise_jpeg()


def capturing_url(url):
    return capturing({SLOT: FORMAT}, {SLOT: CameraConfig(url=url, serial="XCA28Z0023m")})


@asynccontextmanager
async def connected(**options):
    async with StreamServer(**options) as server, capturing_url(server.url) as rig:
        await until(lambda: server.clients)
        yield server, rig


async def test_frames_arrive_untouched_with_their_numbers_and_mapped_stamps():
    sent = [b"junk first frame", JPEG, JPEG + bytes(50), JPEG[:999]]
    async with connected() as (server, rig):
        for n, jpeg in enumerate(sent):
            server.send(part(jpeg, f"X-Timestamp: 1700000000.0{n}", f"X-Sequence: {40 + 2 * n}"))
        await until(lambda: len(rig.frames) == 4)
    assert [frame.jpeg for frame in rig.frames] == sent
    assert [frame.defect for frame in rig.frames] == [
        Defect.INCOMPLETE,
        None,
        None,
        Defect.INCOMPLETE,
    ]
    assert [frame.sequence for frame in rig.frames] == [40, 42, 44, 46]
    assert rig.frames[1].device_ns == 1_700_000_000_010_000_000
    assert all(abs(frame.arrival_ns - frame.capture_ns) < 10**10 for frame in rig.frames)
    status = rig.hub.status(rig.frames[1].arrival_ns)[SLOT]
    assert (status.online, status.serial, status.bad_frames) == (True, "XCA28Z0023m", 2)


async def test_a_frame_that_is_delivered_late_keeps_the_time_of_its_stamp():
    async with connected() as (server, rig):
        server.send(part(JPEG, "X-Timestamp: 50.000"))
        await until(lambda: rig.frames)
        server.send(part(JPEG, "X-Timestamp: 50.000001"))
        await until(lambda: len(rig.frames) == 2)
    assert rig.frames[1].capture_ns - rig.frames[0].capture_ns == 1000


@pytest.mark.parametrize("stamp", ["X-Timestamp: 5.{:04}", "X-Other: {}"])
async def test_a_fast_stream_loses_no_frame_up_to_its_very_end(stamp):
    sent = [JPEG + bytes(100 * n) for n in range(300)]
    async with StreamServer() as server:
        camera = RobotCamera(width=64, height=48, fps=120, source=server.url)
        async with capturing({"top": camera}) as rig:
            await until(lambda: server.clients)
            for n, jpeg in enumerate(sent):
                server.send(part(jpeg, stamp.format(n)))
                await asyncio.sleep(0)
            server.hang_up()
            await until(lambda: rig.faults)
    assert [frame.jpeg for frame in rig.frames] == sent


@pytest.mark.parametrize(
    "stamp",
    ["X-Other: 1", "X-Timestamp: 5.0", "X-Timestamp: {s:.0f}", "X-Timestamp: {s:.6f}"],
    ids=["none", "standing still", "whole seconds", "true"],
)
async def test_frames_are_dated_rightly_at_rest_whatever_their_stamps(stamp):
    sent_ns = []
    async with connected() as (server, rig):
        rig.rounds.rest(True)
        for _ in range(180):
            sent_ns.append(loop_clock().now_ns())
            server.send(part(JPEG, stamp.format(s=sent_ns[-1] / 1e9)))
            await asyncio.sleep(1 / 30)
        rig.rounds.read_now()
    pairs = zip(rig.frames, sent_ns, strict=True)
    # A frame whose stamp has just leapt a second is dated by that stamp, and so to the second.
    dated = [(f, ns) for f, ns in pairs if "{s:.0f}" not in stamp or f.capture_ns == f.arrival_ns]
    assert len(dated) > 170
    assert max(abs(frame.capture_ns - ns) for frame, ns in dated) < 100_000
    waited = [frame.arrival_ns - frame.capture_ns > 100_000 for frame, _ in dated]
    assert not any(waited[:FRESH_FRAMES])
    assert any(waited) == ("{s:.6f}" in stamp)


async def test_a_dropped_stream_is_reported_once_and_resumed_with_its_count():
    async with connected(head=STREAM_HEAD + part(JPEG, length=False) + b"--edge") as (server, rig):
        await until(lambda: rig.frames)
        server.hang_up()
        await until(lambda: len(rig.frames) == 2)
    assert [(frame.sequence, frame.device_ns) for frame in rig.frames] == [(0, 0), (1, 0)]
    assert [(fault.code, fault.stream) for fault in rig.faults] == [("disconnected", SLOT)]


async def test_a_stalled_stream_is_given_up_and_dialled_again():
    async with connected(head=STREAM_HEAD + part(JPEG)) as (_, rig):
        await until(lambda: len(rig.frames) > 1)
    assert rig.faults[0].detail == "sent no frame for 2 s"


@pytest.mark.parametrize(
    ("head", "problem"),
    [
        (b"HTTP/1.1 401 Unauthorized\r\n\r\n", "answered 401"),
        (b"HTTP/1.1 200 OK\r\nContent-Type: image/jpeg\r\n\r\n", "not a multipart"),
        (b"HTTP/1.1 200 OK\r\nContent-Type: \xff; boundary=\xfe\r\n\r\n", "not a multipart"),
        (b"HTTP/1.1 302 Found\r\nLocation: /elsewhere\r\n\r\n", "answered 302"),
        (b"SSH-2.0-OpenSSH_9.2\r\n\r\n", "does not speak HTTP"),
        (bytes(99_999), "does not speak HTTP"),
    ],
    ids=range(6),
)
async def test_a_server_that_gives_no_stream_is_explained(head, problem):
    async with StreamServer(head) as server, capturing_url(server.url) as rig:
        await until(lambda: problem in rig.status(SLOT).problem)
    assert not rig.samples


async def test_a_closed_port_and_a_faulty_url_are_explained():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        async with capturing_url(f"http://127.0.0.1:{closed.getsockname()[1]}") as rig:
            await until(lambda: "Connection refused" in rig.status(SLOT).problem)
    async with capturing_url("http://127.0.0.1:port/") as rig:
        await until(lambda: "no valid host and port" in rig.status(SLOT).problem)


@pytest.mark.parametrize("chunk_bytes", [7, 1000, 10**6])
async def test_a_stream_in_http_chunks_gives_the_same_frames(chunk_bytes):
    sent = [JPEG + bytes(n) for n in range(5)]
    body = b"".join(part(jpeg, f"X-Timestamp: 5.{n}") for n, jpeg in enumerate(sent))
    head = STREAM_HEAD.replace(b"1.0", b"1.1")[:-2] + b"Transfer-Encoding: chunked\r\n\r\n"
    async with connected(head=head) as (server, rig):
        for at in range(0, len(body), chunk_bytes):
            chunk = body[at : at + chunk_bytes]
            server.send(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        await until(lambda: len(rig.frames) == len(sent))
        server.hang_up()  # with no last chunk
        await until(lambda: rig.faults)
    assert [(frame.jpeg, frame.defect) for frame in rig.frames] == [(jpeg, None) for jpeg in sent]


async def test_a_server_that_ends_its_lines_without_a_carriage_return_is_understood():
    async with connected(head=STREAM_HEAD.replace(b"\r", b"") + part(JPEG)) as (_, rig):
        await until(lambda: rig.frames)
    assert rig.frames[0].jpeg == JPEG


@pytest.mark.parametrize(
    ("typed", "password"),
    [("p%40ss", "p@ss"), ("p@ss", "p@ss"), ("a/b c?d#e", "a/b c?d#e"), ("密码%", "密码%")],
)
async def test_credentials_reach_the_server_but_not_the_status(typed, password):
    async with StreamServer(beat=part(JPEG)) as server:
        url = server.url.replace("http://", f"HTTP://ann:{typed}@") + "?key=secret"
        async with capturing_url(url) as rig:
            await until(lambda: rig.frames)
    assert server.requests[0].startswith("GET /stream?key=secret HTTP/1.1")
    assert f"Basic {base64.b64encode(f'ann:{password}'.encode()).decode()}" in server.requests[0]
    assert rig.status(SLOT).source == server.url


async def test_an_https_stream_needs_a_trusted_certificate(monkeypatch):
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    async with StreamServer(beat=part(JPEG), tls=tls) as server, capturing_url(server.url) as rig:
        await until(lambda: "certificate" in rig.status(SLOT).problem)
        trusting = ssl.create_default_context(cadata=authority.cert_pem.bytes().decode())
        monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", trusting)
        await until(lambda: rig.frames)
    assert rig.frames[0].jpeg == JPEG


async def test_choosing_other_slots_leaves_the_unchanged_ones_streaming():
    async with connected(beat=part(JPEG)) as (wrist, rig), StreamServer(beat=part(JPEG)) as arm:
        rig.hub.use({SLOT: FORMAT, "top": RobotCamera(**FORMAT.model_dump(), source=arm.url)})
        await until(lambda: rig.status("top").online)
        rig.hub.refresh()
        rig.hub.use({SLOT: FORMAT})
        await until(lambda: not arm.clients)
    assert (len(wrist.requests), list(rig.hub.status(0)), rig.faults) == (1, [SLOT], [])


async def test_refreshing_cuts_the_wait_for_a_retry_short(monkeypatch):
    monkeypatch.setattr("umi_daemon.devices.cameras.hub.FIRST_RETRY_S", 600)
    async with connected(beat=part(JPEG)) as (server, rig):
        await until(lambda: rig.frames)
        server.hang_up()
        await until(lambda: rig.faults)
        rig.hub.refresh()
        await asyncio.sleep(0.1)
        assert len(server.requests) == 2


async def test_a_bug_in_the_sink_stops_the_hub_and_does_not_pass_for_a_bad_camera():
    async with StreamServer(beat=part(JPEG)) as server:
        hub = Cameras(
            {SLOT: CameraConfig(url=server.url)}, lambda sample: 1 / 0, Rounds(loop_clock())
        )
        hub.use({SLOT: FORMAT})
        with pytest.RaisesGroup(ZeroDivisionError):
            await asyncio.wait_for(hub.run(), 60)
