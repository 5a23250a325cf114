"""A camera served as an HTTP multipart stream, as by ustreamer, mjpg-streamer or an IP camera.

aiohttp's own errors quote the address, which may hold a password, so none is passed on as it is.
"""

import asyncio
import os
import re
from base64 import b64encode
from email.message import Message
from typing import NoReturn
from urllib.parse import unquote_to_bytes

import aiohttp
from aiohttp import hdrs
from aiohttp.http import HttpProcessingError

from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.devices.cameras.multipart import Headers, MultipartParser, Part, whole_number
from umi_daemon.devices.cameras.watchdog import watch
from umi_daemon.devices.read_interval import READ_INTERVAL_S, ReadTimer
from umi_daemon.model.addresses import Address, public_part
from umi_daemon.model.clock import Clock
from umi_daemon.model.text import Text

CONNECT_S = 3.0
READ_BYTES = 512 * 1024
STAMP_HEADERS = (b"x-ustreamer-grab-begin-time", b"x-timestamp")  # the best first
DECIMAL_SECONDS = re.compile(rb"(\d{1,10})(?:\.(\d*))?")
MAX_STAMP_NS = 2**63 - 1
SEQUENCE_WRAP = 2**32  # as in V4L2 and MCAP
CLOSED = Text("the stream's server closed the connection")


async def stream_mjpeg(source: str, feed: Feed, clock: Clock) -> NoReturn:
    """Delivers frames until something goes wrong, and then raises `CameraError`."""
    feed.source = public_part(source)
    try:
        address = Address.parse(source)
    except ValueError as error:
        raise CameraError(Text("its URL {reason}", reason=error)) from None
    receiving = asyncio.create_task(_receive_until_failure(address, feed, clock))
    try:
        await watch(feed, receiving)
    finally:
        receiving.cancel()
        await asyncio.wait([receiving])


def stamp_ns(headers: Headers) -> int:
    """The best stamp on offer, on the server's own clock; 0 if there is none."""
    for name in STAMP_HEADERS:
        if match := DECIMAL_SECONDS.fullmatch(headers.get(name, b"")):
            seconds, fraction = match.groups(b"")
            if 0 < (stamp := int(seconds + fraction[:9].ljust(9, b"0"))) <= MAX_STAMP_NS:
                return stamp
    return 0


async def _receive_until_failure(address: Address, feed: Feed, clock: Clock) -> Exception:
    try:
        async with _session(address) as session, await _request(session, address) as response:
            await _receive(response, feed, clock)
    except (aiohttp.ClientError, HttpProcessingError, OSError):
        pass
    except CameraError as error:
        return error
    return CameraError(CLOSED)


def _session(address: Address) -> aiohttp.ClientSession:
    headers = {hdrs.ACCEPT_ENCODING: "identity"}
    if address.login:
        login = unquote_to_bytes(address.login if ":" in address.login else f"{address.login}:")
        headers[hdrs.AUTHORIZATION] = f"Basic {b64encode(login).decode()}"
    return aiohttp.ClientSession(
        headers=headers,
        timeout=aiohttp.ClientTimeout(connect=CONNECT_S),
        read_bufsize=READ_BYTES,
    )


async def _request(session: aiohttp.ClientSession, address: Address) -> aiohttp.ClientResponse:
    """A redirect is not followed: the daemon talks only to the host that it was given."""
    try:
        return await session.get(address.origin + address.target, allow_redirects=False)
    except aiohttp.ClientConnectorCertificateError as error:
        cause = str(error.certificate_error)
    except aiohttp.ClientConnectorError as error:
        refused = isinstance(error.os_error, ConnectionError) and error.errno
        cause = os.strerror(refused) if refused else str(error.os_error)
    except TimeoutError:
        cause = "no answer"
    except aiohttp.ClientResponseError:
        raise CameraError(Text("the server does not speak HTTP; check the URL's port")) from None
    except ValueError:
        raise CameraError(Text("its URL has no valid host and port")) from None
    message = Text("cannot connect to {host}: {cause}")
    raise CameraError(message.format(host=address.origin.partition("://")[2], cause=cause))


async def _receive(response: aiohttp.ClientResponse, feed: Feed, clock: Clock) -> None:
    parser, timer = MultipartParser(_boundary(response)), ReadTimer(clock)
    fast = feed.format.fps * READ_INTERVAL_S > 2
    async for data in response.content.iter_any():
        now_ns, skipped = clock.now_ns(), parser.skipped_parts
        stamps_ns = [_deliver(part, feed, now_ns) for part in parser.feed(data, now_ns)]
        feed.bad_frames += parser.skipped_parts - skipped
        if fast and any(stamps_ns) and parser.between_parts:  # else more may be waiting
            connection = response.connection  # none once the body has ended
            await timer.pause(connection.transport if connection else None)


def _deliver(part: Part, feed: Feed, now_ns: int) -> int:
    """Returns the part's stamp."""
    device_ns = stamp_ns(part.headers)
    sequence = whole_number(part.headers.get(b"x-sequence", b""))
    feed.deliver(
        part.body,
        capture_ns=feed.clock.to_host(device_ns, part.began_ns) if device_ns else part.began_ns,
        arrival_ns=now_ns,
        device_ns=device_ns,
        sequence=None if sequence is None else sequence % SEQUENCE_WRAP,
    )
    return device_ns


def _boundary(response: aiohttp.ClientResponse) -> bytes:
    if response.status != 200:
        message = Text("the server answered {status}; check the URL and password")
        raise CameraError(message.format(status=response.status))
    head = Message()
    head[hdrs.CONTENT_TYPE] = response.headers.get(hdrs.CONTENT_TYPE, "")
    boundary = head.get_boundary("")
    if head.get_content_maintype() != "multipart" or not boundary.strip("-"):
        raise CameraError(Text("the URL gives a page or one picture, not a multipart MJPEG stream"))
    return boundary.encode(errors="replace")
