"""Fills in the files of `templates/`. Users' text stays text in each."""

import re
from collections.abc import Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path

from jinja2 import (
    ChoiceLoader,
    Environment,
    FileSystemBytecodeCache,
    PackageLoader,
    StrictUndefined,
    select_autoescape,
)
from jinja2.bccache import Bucket

from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.summary import percent


def render(staging: Staging, name: str, template: str, **values: object) -> None:
    staging.path(name).write_text(rendered(template, values), "utf-8")


def rendered(template: str, values: Mapping[str, object], *packages: str) -> str:
    """The template may also lie in one of these other packages, and use ours."""
    return _templates(packages).get_template(template).render(values)


class _Compiled(FileSystemBytecodeCache):
    """Beside Python's own compiled files, if that folder can be written. It saves 0.1 s."""

    def load_bytecode(self, bucket: Bucket) -> None:
        with suppress(Exception):  # a damaged pickle may raise any
            super().load_bytecode(bucket)

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


@cache
def _templates(packages: tuple[str, ...]) -> Environment:
    templates = Environment(
        loader=ChoiceLoader(list(map(PackageLoader, ("umi_daemon.export.dataset", *packages)))),
        bytecode_cache=_Compiled(str(Path(__file__).with_name("__pycache__"))),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "markdown": _markdown,
        "paragraphs": _paragraphs,
        "duration": _duration,
        "grouped": "{:,}".format,
        "percent": percent,
    }
    return templates


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$!]", r"\\\g<0>", " ".join(text.split()))


def _paragraphs(text: str) -> str:
    """In its own lines, none of which may begin a list, a heading or a rule."""
    lines = (re.sub(r"^(\d*)([-+=.)])", r"\1\\\2", _markdown(line)) for line in text.splitlines())
    return "\n\n".join(each.replace("\n", "\\\n") for each in re.split("\n\n+", "\n".join(lines)))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
