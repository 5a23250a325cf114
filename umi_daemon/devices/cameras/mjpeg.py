"""A camera served as an HTTP multipart stream, as by ustreamer or mjpg-streamer.

Hundreds of frames a second come this way, so they are handled in the socket's own callback, and
fast streams with stamps are read in rounds.

The request is HTTP/1.0, which spares us chunked encoding.
"""

import asyncio
import base64
import os
import re
import ssl
import time
from email.parser import BytesHeaderParser
from functools import cache
from typing import NoReturn

from yarl import URL

from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.devices.cameras.multipart import (
    BLANK_LINE,
    MAX_HEAD_BYTES,
    Headers,
    MultipartParser,
    whole_number,
)
from umi_daemon.devices.cameras.watchdog import watch
from umi_daemon.devices.rounds import ROUND_S, until_next_round_s

CONNECT_S = 3.0
READ_BYTES = 512 * 1024
STAMP_HEADERS = (b"x-ustreamer-grab-begin-time", b"x-timestamp")  # the best first
DECIMAL_SECONDS = re.compile(rb"(\d{1,10})(?:\.(\d*))?")
MAX_STAMP_NS = 2**63 - 1
SEQUENCE_WRAP = 2**32  # as in V4L2 and MCAP


async def stream_mjpeg(address: str, feed: Feed) -> NoReturn:
    """Delivers frames until something goes wrong, and then raises `CameraError`."""
    url = _parse_url(address)
    feed.source = str(url.with_user(None).with_query(None))  # either may hold a password
    receiver = _Receiver(feed)
    transport = await _connect(url, receiver)
    try:
        transport.write(_request(url))
        await watch(feed, receiver.failure)
    finally:
        transport.abort()


def stamp_ns(headers: Headers) -> int:
    """The best stamp on offer, on the server's own clock; 0 if there is none."""
    for name in STAMP_HEADERS:
        if match := DECIMAL_SECONDS.fullmatch(headers.get(name, b"")):
            seconds, fraction = match.groups(b"")
            if 0 < (stamp := int(seconds + fraction[:9].ljust(9, b"0"))) <= MAX_STAMP_NS:
                return stamp
    return 0


class _Receiver(asyncio.BufferedProtocol):
    _transport: asyncio.Transport

    def __init__(self, feed: Feed) -> None:
        self._loop = asyncio.get_running_loop()
        self.failure: asyncio.Future[Exception] = self._loop.create_future()
        self._feed = feed
        self._fast = feed.format.fps * ROUND_S > 2
        self._inbox = memoryview(bytearray(READ_BYTES))
        self._head = b""
        self._parser: MultipartParser | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        assert isinstance(transport, asyncio.Transport)
        self._transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._inbox

    def buffer_updated(self, nbytes: int) -> None:
        if self.failure.done():
            return
        try:
            self._receive(self._inbox[:nbytes], time.monotonic_ns())
        except Exception as error:  # asyncio would only log it
            self.failure.set_result(error)

    def connection_lost(self, exc: Exception | None) -> None:
        if not self.failure.done():
            self.failure.set_result(CameraError("the stream's server closed the connection"))

    def _receive(self, data: memoryview, now_ns: int) -> None:
        if self._parser is None:
            self._head += data
            blank = BLANK_LINE.search(self._head, 0, MAX_HEAD_BYTES)
            if blank is None and len(self._head) < MAX_HEAD_BYTES:
                return
            body_at = blank.end() if blank else 0
            self._parser = MultipartParser(_boundary(self._head[:body_at]))
            data = memoryview(self._head)[body_at:]
        feed, skipped, device_ns = self._feed, self._parser.skipped_parts, 0
        for headers, jpeg, began_ns in self._parser.feed(data, now_ns):
            device_ns = stamp_ns(headers)
            sequence = whole_number(headers.get(b"x-sequence", b""))
            feed.deliver(
                jpeg,
                capture_ns=feed.clock.to_host(device_ns, began_ns) if device_ns else began_ns,
                arrival_ns=now_ns,
                device_ns=device_ns,
                sequence=None if sequence is None else sequence % SEQUENCE_WRAP,
            )
        feed.bad_frames += self._parser.skipped_parts - skipped
        if self._fast and device_ns and self._parser.between_parts:  # else more may be waiting
            self._rest_until_next_round()

    def _rest_until_next_round(self) -> None:
        def resume() -> None:
            if not self._transport.is_closing():
                self._transport.resume_reading()

        self._transport.pause_reading()
        self._loop.call_later(until_next_round_s(), resume)


def _parse_url(address: str) -> URL:
    try:
        url = URL(address)
    except ValueError:
        url = URL()
    if not url.raw_host:
        raise CameraError("its URL has no valid host and port")
    return url


async def _connect(url: URL, receiver: _Receiver) -> asyncio.Transport:
    assert url.raw_host and url.port is not None
    tls = await asyncio.to_thread(_tls_context) if url.scheme == "https" else None
    try:
        async with asyncio.timeout(CONNECT_S):
            transport, _ = await asyncio.get_running_loop().create_connection(
                lambda: receiver, url.raw_host, url.port, ssl=tls
            )
    except (OSError, UnicodeError) as error:
        cause = str(error) or "no answer"
        if isinstance(error, ConnectionError) and error.errno:
            cause = os.strerror(error.errno)
        raise CameraError(f"cannot connect to {url.host_port_subcomponent}: {cause}") from error
    return transport


@cache
def _tls_context() -> ssl.SSLContext:
    return ssl.create_default_context()


def _request(url: URL) -> bytes:
    lines = [f"GET {url.raw_path_qs} HTTP/1.0", f"Host: {url.host_port_subcomponent}"]
    if url.user or url.password:
        credentials = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode())
        lines.append(f"Authorization: Basic {credentials.decode()}")
    return "\r\n".join([*lines, "", ""]).encode()


def _boundary(head: bytes) -> bytes:
    status = re.match(rb"HTTP/1\.\d (\d{3}).*\n", head)
    if status is None:
        raise CameraError("the server does not speak HTTP; check the URL's port")
    if status[1] != b"200":
        raise CameraError(f"the server answered {status[1].decode()}; check the URL and password")
    headers = BytesHeaderParser().parsebytes(head[status.end() :])
    boundary = headers.get_boundary("")
    if headers.get_content_maintype() != "multipart" or not boundary.strip("-"):
        raise CameraError("the URL gives a page or one picture, not a multipart MJPEG stream")
    if "chunked" in str(headers.get("transfer-encoding", "")).lower():
        raise CameraError("the server insists on chunked encoding, which is not supported")
    return boundary.encode(errors="replace")
