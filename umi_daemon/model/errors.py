"""Failures that a user can act on. Each is one line on a terminal, or a 4xx from the API."""

import re

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from umi_daemon.model.text import Text

# A key that is longer, or looks like an address, may be a secret that was put in the wrong place.
FIELD_NAME = re.compile(r"[^:/@=?]{0,32}")
QUOTED = re.compile(r"""(['"])(.{2,}?)\1""")


class UmiError(Exception):
    """`code` is stable, for programs; `message` names the cause, for people.

    A message that a console can show is a `Text`, so that it is translated.
    """

    def __init__(self, code: str, message: str) -> None:
        super().__init__(code, message)
        self.code = code
        self.message = message

    def __str__(self) -> str:
        return self.message


class InvalidInputError(UmiError):
    """A request, option or file is wrong in itself."""


class NotFoundError(UmiError):
    """What was named does not exist."""


class ConflictError(UmiError):
    """A sound request that the present state does not allow."""


def invalid_file(path: object, reason: object) -> InvalidInputError:
    message = Text.in_context("unreadable file", "{path}: {reason}", path=path, reason=reason)
    return InvalidInputError("invalid_file", message)


def invalid_request(reason: str) -> InvalidInputError:
    """A translation puts a sentence of its own around `reason`, which names fields in English."""
    message = Text.in_context("invalid request", "{reason}", reason=reason)
    return InvalidInputError("invalid_request", message)


def describe_invalid(error: ValidationError) -> str:
    """The first few wrong fields on one line. Values are left out, as they may be secrets."""
    problems = []
    for problem in error.errors(include_url=False)[:3]:
        field = ".".join(
            part if FIELD_NAME.fullmatch(part) else "…" for part in map(str, problem["loc"])
        )
        reason = _reason(problem)
        problems.append(f"{field}: {reason}" if field else reason)
    return " ".join("; ".join(problems).split())


def _reason(problem: ErrorDetails) -> str:
    value = problem["input"]
    match problem["type"]:
        case "extra_forbidden":
            return "unknown key"
        case "union_tag_invalid":
            context = problem["ctx"]
            key = context["discriminator"].strip("'")
            return f"{key}: should be one of {context['expected_tags']}"
        case "union_tag_not_found":
            key = problem["ctx"]["discriminator"].strip("'")
            return f"{key}: Field required"
        case "value_error" if isinstance(value, str):  # a library's message may quote a part of it
            message = QUOTED.sub(lambda q: "…" if q[2] in value else q[0], problem["msg"])
        case _:
            message = problem["msg"]
    return message.removeprefix("Value error, ")
