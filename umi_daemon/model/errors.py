"""Failures that a user can act on. Each is one line on a terminal, or a 4xx from the API."""

from pydantic import ValidationError

from umi_daemon.model.base import Text


class UmiError(Exception):
    """`code` is stable, for programs; `message` names the cause, for people."""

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


class WordedError(ConflictError):
    """A refusal that is worded for the operator, in each language."""

    def __init__(self, code: str, text: Text) -> None:
        super().__init__(code, text.en)
        self.args = (code, text)  # as pickle passes them to this constructor
        self.text = text


def describe_invalid(error: ValidationError) -> str:
    """The first few wrong fields on one line. Values are left out, as they may be secrets."""
    problems = []
    for problem in error.errors(include_input=False)[:3]:
        field = ".".join(str(part) for part in problem["loc"])
        reason = problem["msg"].removeprefix("Value error, ")
        if problem["type"] == "extra_forbidden":
            reason = "unknown key"
        problems.append(f"{field}: {reason}" if field else reason)
    return " ".join("; ".join(problems).split())
