"""The dataset's card and its one-page report. Users' text stays text in both."""

import re
from functools import cache
from importlib.metadata import version

from jinja2 import Environment, PackageLoader, StrictUndefined, select_autoescape

from umi_daemon.export.dataset.contents import Contents, DatasetTake
from umi_daemon.export.dataset.figures import Calibration, Figures
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.dataset.summary import percent
from umi_daemon.export.plan.cameras import LensSource
from umi_daemon.export.plan.findings import first_few

CARD = "README.md"
REPORT = "report.html"

LENSES = {
    None: "none",
    LensSource.OWN: "its own calibration",
    LensSource.SUPPLIED: "a calibration supplied at export",
    LensSource.REFERENCE: "the maker's typical lens, not its own",
}


def write_card_and_report(contents: Contents, staging: Staging) -> None:
    values = {
        "contents": contents,
        "figures": Figures(contents),
        "format": FORMATS[contents.layout.format].title,
        "lenses": LENSES,
        "version": version("umi-daemon"),
    }
    for name, template in ((CARD, "card.md"), (REPORT, "report.html")):
        staging.path(name).write_text(_templates().get_template(template).render(values), "utf-8")


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader("umi_daemon.export.dataset"),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters |= {
        "markdown": _markdown,
        "duration": _duration,
        "grouped": "{:,}".format,
        "percent": percent,
        "latency": _latency,
        "cuts": _cuts,
    }
    return templates


def _markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&#~$!]", r"\\\g<0>", " ".join(text.split()))


def _duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 3600 else f"{seconds / 3600:,.1f} h"


def _latency(calibration: Calibration) -> str:
    if calibration.latencies_ms is None:
        return calibration.latency
    bounds = dict.fromkeys(f"{round(ms)}" for ms in calibration.latencies_ms)
    return f"{' to '.join(bounds)} ms, {calibration.latency}"


def _cuts(take: DatasetTake) -> str:
    return first_few([str(cut) for cut in take.usage.cuts]) or "stillness or a failed subtask"
