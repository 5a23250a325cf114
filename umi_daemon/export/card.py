"""The dataset's card and its one-page report. Users' text stays text in both."""

import re
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from umi_daemon.export.contents import Contents
from umi_daemon.export.draft import Draft
from umi_daemon.export.formats import FORMATS
from umi_daemon.export.survey import survey

CARD = "README.md"
REPORT = "report.html"


def write_card_and_report(contents: Contents, draft: Draft) -> None:
    values = {
        "contents": contents,
        "survey": survey(contents),
        "format": FORMATS[contents.options.format].title,
        "version": version("umi-daemon"),
    }
    for name, template in ((CARD, "card.md"), (REPORT, "report.html")):
        draft.path(name).write_text(_templates().get_template(template).render(values), "utf-8")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("umi_daemon.export"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {"markdown": _markdown, "duration": _duration, "grouped": "{:,}".format}
    return templates


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$!]", r"\\\g<0>", " ".join(text.split()))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"
