"""Reads and validates a request's body, at a cost that the sender cannot drive up.

Validation holds the interpreter throughout, so a thread would not spare the event loop. Its cost
follows the number of values, and of errors. So values are counted first, and each list stops at
its first error.
"""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any, NamedTuple

from aiohttp import web
from pydantic import BaseModel, ValidationError
from pydantic_core import SchemaValidator

from umi_daemon.model.errors import invalid_fields, invalid_request

MAX_BODY_BYTES = 1024 * 1024
URDF_BODY_BYTES = 3 * 1024 * 1024  # the most JSON: the largest URDF, with its quotes escaped
BATCH_BODY_BYTES = 8 * 1024 * 1024  # nearly all of it pictures
BODY_TIMEOUT_S = 30
LENGTH_BYTES = 4
FRAMED = web.RequestKey("framed", tuple[bytes, memoryview])  # a body's JSON, and what follows it
COLLECTIONS = ("list", "tuple", "set", "frozenset", "dict")


class Element(NamedTuple):
    name: str
    marks: bytes  # each stands for one, so that counting them needs no parsing
    most: int
    pause_s: float  # for each, before its lane takes the next request


ELEMENTS = (
    Element("values", b",", 200_000, 2e-6),
    Element("lists and objects", b"[{", 20_000, 5e-6),
    Element("keys", b":", 10_000, 5e-6),
)


async def receive_body(request: web.Request, most_bytes: int) -> float:
    """Reads the body into the request. Returns the pause that makes up for the work on it."""
    _check_size(request.content_length or 0, most_bytes)
    if not request.body_exists:
        return 0
    async with _reading():
        content = await request.read()
    _check_size(len(content), most_bytes)
    return _pause_for(content)


async def receive_framed(request: web.Request, most_bytes: int) -> float:
    """The same for a body of 4 bytes of length, that much JSON, and bytes that are not parsed."""
    _check_size(request.content_length or 0, most_bytes)
    body = bytearray()
    async with _reading():
        async for chunk in request.content.iter_any():
            body += chunk
            _check_size(len(body), most_bytes)
    end = LENGTH_BYTES + int.from_bytes(body[:LENGTH_BYTES], "big")
    if end > min(len(body), LENGTH_BYTES + MAX_BODY_BYTES):
        raise invalid_request(
            f"The body must begin with the length of its JSON, at most {MAX_BODY_BYTES:,} bytes."
        )
    request[FRAMED] = framed = bytes(body[LENGTH_BYTES:end]), memoryview(body)[end:]
    return _pause_for(framed[0])


@asynccontextmanager
async def _reading() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(BODY_TIMEOUT_S):
            yield
    except TimeoutError:
        message = f"The body did not arrive within {BODY_TIMEOUT_S} s."
        raise web.HTTPRequestTimeout(text=message) from None
    except web.RequestPayloadError:
        raise web.HTTPBadRequest(text="The body is malformed.") from None


def _pause_for(content: bytes) -> float:
    pause_s = 0.0
    for element in ELEMENTS:
        if (count := sum(map(content.count, element.marks))) > element.most:
            message = f"The body has over {element.most:,} {element.name}. Send it in parts."
            raise invalid_request(message)
        pause_s += count * element.pause_s
    return pause_s


def _check_size(size: int, most: int) -> None:
    if size > most:
        raise web.HTTPRequestEntityTooLarge(most, text=f"The body's size is over {most:,} bytes.")


def validated(model: type[BaseModel], content: bytes) -> object:
    # Each error holds a copy of its input. Collecting garbage among those costs more than the rest.
    gc.disable()
    try:
        return validator_of(model).validate_json(content)
    except ValidationError as error:
        invalid = invalid_fields(error, model.__name__)
    finally:
        gc.enable()
    raise invalid


@cache
def validator_of(model: type[BaseModel]) -> SchemaValidator:
    model.model_rebuild()
    # Nested models would otherwise keep their own validators, which go on after an error.
    # The public `FailFast` would have to be on every list of every body, and none be forgotten.
    return SchemaValidator(_failing_fast(model.__pydantic_core_schema__), _use_prebuilt=False)


def _failing_fast(schema: Any) -> Any:
    if isinstance(schema, list):
        return list(map(_failing_fast, schema))
    if not isinstance(schema, dict):
        return schema
    copy = {
        key: value if key == "default" else _failing_fast(value) for key, value in schema.items()
    }
    return copy | {"fail_fast": True} if copy.get("type") in COLLECTIONS else copy
