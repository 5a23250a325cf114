"""What to type instead, for each way in which a value can fail its validation.

Each is a clause that fits after a field's key on a terminal, and after its label in the console.
None repeats the value, which may be a secret.
"""

import re
from collections.abc import Mapping
from typing import Any

from pydantic_core import ErrorDetails

from umi_daemon.model.text import Text

QUOTED = re.compile(r"""(['"])(.{2,}?)\1""")

FILL_IN = Text("fill it in")
WHOLE_NUMBER = Text("give a whole number")
NUMBER = Text("give a number")
TRUE_OR_FALSE = Text("give true or false")
DATE = Text("give a date, as in 2026-03-31")
LIST = Text("give a list")
OBJECT = Text("give an object (a table of keys and values)")
ONE_OF = Text("choose {expected}")

# By pydantic's type of error. The values in braces are those of its context.
BY_TYPE = {
    "missing": FILL_IN,
    "union_tag_not_found": FILL_IN,
    "extra_forbidden": Text("unknown key; remove it or check its spelling"),
    "string_type": Text("give text"),
    "string_unicode": Text("give text"),
    "string_too_short": Text("type {min_length} characters or more"),
    "string_too_long": Text("shorten it to {max_length} characters or fewer"),
    "too_short": Text("give at least {min_length}"),
    "too_long": Text("give at most {max_length}"),
    "greater_than": Text("give more than {gt}"),
    "greater_than_equal": Text("give {ge} or more"),
    "less_than": Text("give less than {lt}"),
    "less_than_equal": Text("give {le} or less"),
    "multiple_of": Text("give a multiple of {multiple_of}"),
    "enum": ONE_OF,
    "literal_error": ONE_OF,
    "union_tag_invalid": Text("choose one of {expected_tags}"),
    "json_invalid": Text("send valid JSON ({error})"),
    "path_type": Text("give the path of a file or folder, in quotes"),
    **dict.fromkeys(("int_type", "int_parsing", "int_parsing_size"), WHOLE_NUMBER),
    "int_from_float": WHOLE_NUMBER,
    **dict.fromkeys(("float_type", "float_parsing", "finite_number"), NUMBER),
    **dict.fromkeys(("bool_type", "bool_parsing"), TRUE_OR_FALSE),
    **dict.fromkeys(("list_type", "tuple_type", "set_type", "frozen_set_type"), LIST),
    **dict.fromkeys(("dict_type", "model_type", "model_attributes_type"), OBJECT),
    **dict.fromkeys(("date_type", "date_parsing", "date_from_datetime_parsing"), DATE),
    **dict.fromkeys(("datetime_type", "datetime_parsing", "datetime_from_date_parsing"), DATE),
}

# Every pattern in a request or a configuration file has a row, which a test checks.
BY_PATTERN = {
    r"^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$": Text(
        "use up to 64 English letters, digits, dots, hyphens and underscores, with no spaces, "
        "and begin with a letter or digit"
    ),
    r"^[A-Za-z]\w*$": Text(
        "use up to 64 letters, digits and underscores, with no spaces, "
        "and begin with an English letter"
    ),
    r"^[A-Za-z][\w.]*$": Text(
        "use up to 64 letters, digits, dots and underscores, with no spaces, "
        "and begin with an English letter"
    ),
    r"^((/dev/|(?i:https?)://)\P{C}*|(?i:bridge))$": Text(
        "give a device such as /dev/video0, an address that begins with http:// or https://, "
        "or the word bridge"
    ),
    r"^(?i:https?)://\P{C}+$": Text("give an address that begins with http:// or https://"),
    r"^[^\x00-\x1f]+$": Text("type it on one line"),
    r"^[\w.-]+$|^[0-9A-Fa-f:]+$": Text(
        "give only a name such as nas.lab.example, or an IP address, with no ftp:// and no port"
    ),
    r"^[A-Za-z0-9]([A-Za-z0-9-]{0,26}[A-Za-z0-9])?$": Text(
        "use up to 28 English letters, digits and hyphens, and begin and end with a letter or digit"
    ),
    r"^[A-Za-z0-9_-]{1,63}(\.[A-Za-z0-9_-]{1,63})*$|^[0-9A-Fa-f]*:[0-9A-Fa-f:]+$": Text(
        "give only a name such as pack.lab.example, or an IP address, with no http:// and no port"
    ),
    r"^[^/]*[^/.][^/]*$": Text("give a name with no / in it"),
    r"^/[^\x00-\x1f]*$": Text("give a whole path, which begins with /, as in /media/usb"),
}


class WrongValueError(ValueError):
    """For a check of a whole model, to say which of its fields to change. `field` may have dots."""

    def __init__(self, field: str, advice: Text) -> None:
        super().__init__(field, advice)
        self.field = field
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.field}: {self.advice}"


def location_of(problem: ErrorDetails) -> list[str]:
    """The keys that lead to the wrong value."""
    context, keys = problem.get("ctx", {}), [str(key) for key in problem["loc"]]
    if isinstance(error := context.get("error"), WrongValueError):
        return keys + error.field.split(".")
    if discriminator := context.get("discriminator"):
        return [*keys, discriminator.strip("'")]
    return keys


def advice_for(problem: ErrorDetails) -> str:
    """A `Text`, unless a validator gave a plain string."""
    kind, context, value = problem["type"], problem.get("ctx", {}), problem["input"]
    if kind in ("value_error", "assertion_error"):
        return _own_words(context["error"], value)
    is_blank = value is None or (isinstance(value, str) and not value.strip())
    if is_blank and kind not in ("extra_forbidden", "json_invalid"):
        return FILL_IN
    if kind == "string_pattern_mismatch":
        return BY_PATTERN.get(context["pattern"], Text("leave out any unusual characters"))
    return BY_TYPE[kind].format(**_readable(context)) if kind in BY_TYPE else problem["msg"]


def _own_words(error: Exception, value: object) -> str:
    if isinstance(error, WrongValueError):
        return error.advice
    if error.args and isinstance(error.args[0], Text):
        return error.args[0]
    # A library's message may quote a part of the value.
    typed = value if isinstance(value, str) else ""
    return " ".join(QUOTED.sub(lambda q: "…" if q[2] in typed else q[0], str(error)).split())


def _readable(context: Mapping[str, Any]) -> dict[str, object]:
    values = {k: f"{v:,.15g}" if isinstance(v, int | float) else v for k, v in context.items()}
    others, _, last = values.get("expected", "").rpartition(" or ")
    if others:
        values["expected"] = Text("{others} or {last}", others=others, last=last)
    return values
