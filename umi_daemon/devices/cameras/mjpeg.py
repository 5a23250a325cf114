"""A camera served as an HTTP multipart stream, as by ustreamer, mjpg-streamer or an IP camera.

aiohttp's own errors quote the address, which may hold a password, so none is passed on as it is.
"""

import asyncio
import os
from base64 import b64encode
from email.message import Message
from functools import partial
from typing import NoReturn
from urllib.parse import unquote_to_bytes

import aiohttp
from aiohttp import hdrs
from aiohttp.http import HttpProcessingError

from umi_daemon.devices.cameras.feed import CameraError, Feed
from umi_daemon.devices.cameras.multipart import MultipartParser
from umi_daemon.devices.cameras.watchdog import watch
from umi_daemon.devices.rounds import Rounds
from umi_daemon.model.addresses import Address, public_part
from umi_daemon.model.text import Text

CONNECT_S = 3.0
READ_BYTES = 512 * 1024
FRAMING = (hdrs.TRANSFER_ENCODING, hdrs.CONTENT_ENCODING, hdrs.CONTENT_LENGTH)
SEQUENCE_WRAP = 2**32  # as in V4L2 and MCAP
FRESH_FRAMES = 90  # a clock is only as true as its quickest arrival, so the first never wait
CLOSED = Text("the stream's server closed the connection")


async def stream_mjpeg(source: str, feed: Feed, rounds: Rounds) -> NoReturn:
    """Delivers frames until something goes wrong, and then raises `CameraError`."""
    feed.source = public_part(source)
    try:
        address = Address.parse(source)
    except ValueError as error:
        raise CameraError(Text("its URL {reason}", reason=error)) from None
    receiving = asyncio.create_task(_receive_until_failure(address, feed, rounds))
    try:
        await watch(feed, receiving)
    finally:
        receiving.cancel()
        await asyncio.wait([receiving])


async def _receive_until_failure(address: Address, feed: Feed, rounds: Rounds) -> Exception:
    try:
        async with _session(address) as session, await _request(session, address) as response:
            await _receive(response, feed, rounds)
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


async def _receive(response: aiohttp.ClientResponse, feed: Feed, rounds: Rounds) -> None:
    take = partial(_take, MultipartParser(_boundary(response)), feed)
    while response.connection and (data := response.content.read_nowait()):
        take(data, rounds.clock.now_ns())
    if transport := _bare_transport(response):
        transport.pause_reading()  # from here on, aiohttp would only copy the bytes
        with transport.get_extra_info("socket").dup() as connection:
            await rounds.receive(connection, take)
    else:
        async for data in response.content.iter_any():
            take(data, rounds.clock.now_ns())


def _bare_transport(response: aiohttp.ClientResponse) -> asyncio.Transport | None:
    """Only if the bytes on the wire are the body's, and the body has not ended."""
    transport = response.connection.transport if response.connection else None
    if not transport or transport.is_closing() or transport.get_extra_info("sslcontext"):
        return None
    return None if any(name in response.headers for name in FRAMING) else transport


def _take(parser: MultipartParser, feed: Feed, data: bytes | memoryview, now_ns: int) -> bool:
    """Says whether the next read may wait: a frame with a stamp came, and none is half here."""
    skipped = parser.skipped_parts
    parts = parser.feed(data, now_ns)
    for jpeg, device_ns, sequence, began_ns in parts:
        feed.deliver(
            jpeg,
            capture_ns=feed.clock.to_host(device_ns, began_ns) if device_ns else began_ns,
            arrival_ns=now_ns,
            device_ns=device_ns,
            sequence=None if sequence is None else sequence % SEQUENCE_WRAP,
        )
    feed.bad_frames += parser.skipped_parts - skipped
    has_a_clock = feed.stamps_run and feed.frames > FRESH_FRAMES
    return has_a_clock and bool(parts) and parser.between_parts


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
