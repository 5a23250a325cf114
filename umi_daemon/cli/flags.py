"""Groups of flags that several commands take, and flags that are made from a model's fields."""

import inspect
from collections.abc import Callable, Iterable
from functools import partial, wraps
from typing import Annotated, Any, TypeVar

import typer
from pydantic import ValidationError
from pydantic.fields import FieldInfo

from umi_daemon.model.base import Model
from umi_daemon.model.errors import InvalidInputError, describe_invalid

F = TypeVar("F", bound=Callable[..., Any])
M = TypeVar("M", bound=Model)

KEYWORD = inspect.Parameter.KEYWORD_ONLY


def with_groups(**groups: Callable[..., object]) -> Callable[[Callable[..., Any]], Any]:
    """A group is a function of some flags. The parameter of its name gets what it returns."""
    flags = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Callable[..., Any]) -> Any:
        @wraps(command)
        def run(**values: object) -> object:
            for name, group in groups.items():
                values[name] = group(**{flag: values.pop(flag) for flag in flags[name]})
            return command(**values)

        own = inspect.signature(command).parameters
        return _shown_with(run, (p for n in own for p in flags.get(n, {n: own[n]}).values()))

    return decorate


def with_fields(fields: Iterable[inspect.Parameter]) -> Callable[[F], F]:
    """Shows Typer these flags in the place of a function's `**fields`, before its own."""

    def decorate(group: F) -> F:
        *own, _ = inspect.signature(group).parameters.values()
        return _shown_with(group, [*fields, *own])

    return decorate


def only_flags(group: Callable[..., object], names: Iterable[str]) -> Callable[..., object]:
    """The group with these flags. The others must have defaults, or be among its `**fields`."""
    flags = inspect.signature(group).parameters
    return _shown_with(partial(group), (flags[name] for name in names))


def _shown_with(function: F, parameters: Iterable[inspect.Parameter]) -> F:
    signature = inspect.Signature([each.replace(kind=KEYWORD) for each in parameters])
    function.__signature__ = signature  # type: ignore[attr-defined]
    return function


def flag_for(
    name: str,
    field: FieldInfo,
    *spellings: str,
    kind: object = None,
    metavar: str | None = None,
) -> inspect.Parameter:
    """With a `kind`, Typer passes that on, or None, and leaves the checking to the model."""
    option = typer.Option(
        *spellings or [f"--{name.replace('_', '-')}"],
        case_sensitive=False,
        metavar=metavar,
        help=f"{field.description}.",
    )
    annotation: Any = Annotated[kind or field.annotation, option]
    default = None if kind else field.default
    return inspect.Parameter(name, KEYWORD, default=default, annotation=annotation)


def validated(model: type[M], **values: object) -> M:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        raise invalid_option(describe_invalid(error)) from None


def invalid_option(message: str) -> InvalidInputError:
    return InvalidInputError("invalid_option", message)
