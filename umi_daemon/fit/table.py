"""A fit on a terminal. What matters most comes last, where it stays in sight."""

import re
import textwrap
from collections.abc import Iterator

from rich.cells import cell_len, set_cell_size

from umi_daemon.export.dataset.summary import percent
from umi_daemon.fit.report import FitReport, TakeFit
from umi_daemon.fit.words import happenings, remarks, summary, verdict_words
from umi_daemon.model.arm_words import NAMES
from umi_daemon.model.terminal import counted, printable

WIDTH = 80
WIDEST_LABEL = 28
FEW_TAKES = 10
TROUBLES_OF_FEW, TROUBLES_OF_MANY = 10, 2  # for each take
ROW = "{}  {:>8}  {:>8}  {:>8}  {}"


def table_lines(report: FitReport) -> Iterator[str]:
    yield from _takes(report.takes)
    yield from _section("Assumed", report.assumed)
    yield from _section("Not checked", [report.not_checked])
    yield from _section("Placement", report.placement.words)
    yield "  To use exactly this placement again:"
    # Never wrapped, so that they can be pasted into a command.
    yield " \\\n".join(f"    {flag}" for flag in report.placement.flags)
    yield from _section(
        "What to do",
        [
            f"{NAMES[each.reason]}, in {counted(each.takes, 'take')}: {each.message}"
            for each in report.advice
        ]
        + report.notices,
    )
    yield ""
    left_out = f" Left out: {counted(len(report.unchecked), 'file')}." * bool(report.unchecked)
    yield from _wrapped(summary(report) + left_out, "", "")


def _takes(takes: list[TakeFit]) -> Iterator[str]:
    labels = [_shortened(printable(take.label)) for take in takes]
    width = max(map(cell_len, ["Take", *labels]))
    most = TROUBLES_OF_FEW if len(takes) <= FEW_TAKES else TROUBLES_OF_MANY
    yield ROW.format("Take".ljust(width), "Length", "Followed", "Kept", "Verdict")
    for label, take in zip(labels, takes, strict=True):
        figures = f"{take.duration_s:.1f} s", percent(take.share), f"{take.kept_s:.1f} s"
        yield ROW.format(set_cell_size(label, width), *figures, verdict_words(take))
        for line in (*happenings(take, most), *remarks(take)):
            yield from _wrapped(line, " " * 4, " " * 6)


def _shortened(label: str) -> str:
    """Its end has the take's number."""
    if cell_len(label) <= WIDEST_LABEL - 1:
        return label
    while cell_len(label) > WIDEST_LABEL - 4:
        label = label[1:]
    return f"...{label}"


def _section(title: str, paragraphs: list[str]) -> Iterator[str]:
    if paragraphs:
        yield f"\n{title}"
    for paragraph in paragraphs:
        yield from _wrapped(paragraph, " " * 2, " " * 4)


def _wrapped(text: str, first: str, further: str) -> list[str]:
    """A number stays with its unit."""
    lines = textwrap.wrap(
        re.sub(r"(?<=\d) (?=(cm|mm|s)\b)", "\0", printable(text)),
        WIDTH,
        initial_indent=first,
        subsequent_indent=further,
        break_on_hyphens=False,
    )
    return [line.replace("\0", " ") for line in lines]
