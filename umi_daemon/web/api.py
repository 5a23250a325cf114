"""Declare a typed handler once; its validation, errors and OpenAPI entry follow.

    @routes.post("/projects/{project_id}/tasks")
    async def create_task(backpack: Backpack, project_id: str, body: NewTask) -> Task: ...

A handler's parameters are filled by name: `body` and `query` are validated models, `request` is
aiohttp's, `asker` names its sender for the log, and the rest come from the path or are the parts
that the application was built with, such as `backpack`. `framed` is a `body` with other bytes
after it, in a lane that reads such bodies.
It returns a model, None for `{}`, or a response of its own. Its docstring is its summary.
"""

import asyncio
import errno
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Annotated, Any, TypeVar, get_origin, get_type_hints

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler
from pydantic import BaseModel, Field, RootModel, TypeAdapter, ValidationError

from umi_daemon.model.base import Model
from umi_daemon.model.clock import Clock
from umi_daemon.model.errors import (
    ConflictError,
    NotFoundError,
    UmiError,
    WrongField,
    describe_invalid,
    invalid_fields,
    invalid_request,
)
from umi_daemon.model.text import ENGLISH, Text, Translated, find_language, within
from umi_daemon.web.bodies import FRAMED, validated

log = logging.getLogger(__name__)

PREFIX = "/api/v1"
MAX_MESSAGE_CHARACTERS = 4000
ITEMS_AT_A_TIME = 100
PARTS = web.AppKey("parts", dict[str, object])
CLOCK = web.AppKey("clock", Clock)
ARRIVAL_NS = web.RequestKey("arrival_ns", int)  # before the request waited for its turn
ASKER = web.RequestKey("asker", str)
ERROR_STATUSES = {
    NotFoundError: HTTPStatus.NOT_FOUND,
    ConflictError: HTTPStatus.CONFLICT,
}
# aiohttp words these, in English. A translation puts a sentence of its own around that.
BAD_REQUEST = Text.in_context("bad request", "{reason}")
HTTP_ERRORS: dict[int, Text] = {
    HTTPStatus.NOT_FOUND: Text.in_context("no such route", "{reason}"),
    HTTPStatus.REQUEST_TIMEOUT: Text.in_context("request too slow", "{reason}"),
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE: Text.in_context("request too large", "{reason}"),
}

F = TypeVar("F", bound=Callable[..., Awaitable[object]])


class Paging(Model):
    limit: Annotated[int, Field(ge=0, le=500)] = 100
    offset: Annotated[int, Field(ge=0, le=1_000_000_000)] = 0


class Problem(Translated):
    code: str
    message: str
    fields: list[WrongField] = []  # of an invalid request


@dataclass(frozen=True)
class Route:
    method: str
    path: str
    function: Callable[..., Awaitable[object]]

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def path_types(self) -> dict[str, TypeAdapter[object]]:
        return {name: TypeAdapter(self.hints[name]) for name in re.findall(r"{(\w+)", self.path)}

    async def handle(self, request: web.Request) -> web.StreamResponse:
        names = self.hints.keys() - {"return"}
        answer = await self.function(**{name: await self._fill(name, request) for name in names})
        if isinstance(answer, web.StreamResponse):
            return answer
        text = await _serialised(answer) if isinstance(answer, BaseModel) else "{}"
        return web.json_response(text=text)

    async def _fill(self, name: str, request: web.Request) -> object:
        try:
            match name:
                case "asker":
                    return request[ASKER]
                case "request":
                    return request
                case "body":
                    return validated(self.hints[name], await request.read() or b"{}")
                case "framed":
                    return validated(self.hints[name], request[FRAMED][0])
                case "query":
                    return _query(self.hints[name], request)
                case _ if name in self.path_types:
                    return self.path_types[name].validate_python(request.match_info[name])
                case _:
                    return request.app[PARTS][name]
        except ValidationError as error:
            if name in self.path_types:
                raise invalid_request(f"{name}: {describe_invalid(error)}") from None
            raise invalid_fields(error, name) from None


class Routes(list[Route]):
    def _declare(self, method: str, path: str) -> Callable[[F], F]:
        def add(function: F) -> F:
            self.append(Route(method, PREFIX + path, function))
            return function

        return add

    def get(self, path: str) -> Callable[[F], F]:
        return self._declare("GET", path)

    def post(self, path: str) -> Callable[[F], F]:
        return self._declare("POST", path)

    def put(self, path: str) -> Callable[[F], F]:
        return self._declare("PUT", path)

    def patch(self, path: str) -> Callable[[F], F]:
        return self._declare("PATCH", path)

    def delete(self, path: str) -> Callable[[F], F]:
        return self._declare("DELETE", path)


def _query(model: type[BaseModel], request: web.Request) -> BaseModel:
    """A list is given by repeating its parameter."""
    fields, query = model.model_fields, request.query
    lists = {key for key in query if key in fields and get_origin(fields[key].annotation) is list}
    for key in fields.keys() - lists:
        if len(set(query.getall(key, ()))) > 1:
            raise invalid_request(Text("{key}: give it only once", key=key))
    return model.model_validate({**query, **{key: query.getall(key) for key in lists}})


async def _serialised(answer: BaseModel) -> str:
    """Long lists are written a slice at a time, and the loop runs in between."""
    long = {k: v for k, v in answer if isinstance(v, list) and len(v) > ITEMS_AT_A_TIME}
    if not long or isinstance(answer, RootModel):
        return answer.model_dump_json()
    fields = [answer.model_dump_json(exclude=set(long))[1:-1]]
    for name, items in long.items():
        slices = []
        for start in range(0, len(items), ITEMS_AT_A_TIME):
            part = answer.model_copy(update={name: items[start : start + ITEMS_AT_A_TIME]})
            slices.append(part.model_dump_json(include={name}).partition("[")[2][: -len("]}")])
            await asyncio.sleep(0)
        fields.append(f'"{name}":[{",".join(slices)}]')
    return f"{{{','.join(filter(None, fields))}}}"


def problem(
    request: web.Request, status: int, code: str, message: str, fields: Sequence[WrongField] = ()
) -> web.Response:
    """In the first language that the request accepts. With `*` first, in English and all others.

    Only the latter has `fields`, which are for forms. A program gets just the code and the message.
    """
    asked = re.split("[,;]", request.headers.get(hdrs.ACCEPT_LANGUAGE, ""))[0]
    if asked != "*" or len(message) > MAX_MESSAGE_CHARACTERS:
        language = find_language(asked) or ENGLISH
        message = within(message, language)[:MAX_MESSAGE_CHARACTERS]
        fields = ()
    answer = Problem(code=code, message=message, fields=fields)
    return web.json_response(text=answer.model_dump_json(exclude_defaults=True), status=status)


@web.middleware
async def answer_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    """Every failure answers as `{"code", "message"}`."""
    try:
        return await handler(request)
    except UmiError as error:
        statuses = (status for kind, status in ERROR_STATUSES.items() if isinstance(error, kind))
        status = next(statuses, HTTPStatus.BAD_REQUEST)
        return problem(request, status, error.code, error.message, error.fields)
    except web.HTTPError as error:
        message = HTTP_ERRORS.get(error.status, BAD_REQUEST).format(reason=error.text or "")
        return problem(request, error.status, HTTPStatus(error.status).name.lower(), message)
    except Exception as error:
        if isinstance(error, ConnectionError) and _has_left(request):
            return web.Response()  # for nobody; if it were raised, aiohttp would log it
        log.exception("%s %s failed", request.method, request.path)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EROFS, errno.EIO):
            message = Text("The disk could not be written: {reason}.", reason=error.strerror)
            return problem(request, HTTPStatus.INSUFFICIENT_STORAGE, "disk_failed", message)
        message = Text("See the daemon's log.")
        return problem(request, HTTPStatus.INTERNAL_SERVER_ERROR, "internal_error", message)


def _has_left(request: web.Request) -> bool:
    return request.transport is None or request.transport.is_closing()
