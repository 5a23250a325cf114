"""`umi fit`: whether a target arm can follow some takes, with no daemon."""

import inspect
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option, echo

from umi_daemon.cli.arm_flags import arm_flags
from umi_daemon.cli.export_flags import Chosen, export_flags, export_options
from umi_daemon.cli.flags import invalid_option, only_flags, with_groups
from umi_daemon.cli.paths import user_cache
from umi_daemon.cli.progress import progress_bar
from umi_daemon.cli.selection_flags import EVERYTHING, selection_flags
from umi_daemon.model.selection import Selection
from umi_daemon.model.terminal import printable

PAGE = "robot-fit.html"
NOT_CLEAN = 3  # 1 is a failure, and 2 a wrong flag
# Those of an export that choose its takes, shape the hands' paths, or decide where it cuts.
FLAGS = (
    *inspect.signature(arm_flags).parameters,
    *("trainer", "hands", "cameras", "without_camera", "smooth_ms", "open_width_mm", "trim_idle"),
    *("skip_suspect", "include_failed", "calibration", "calibration_of"),
)


@with_groups(flags=only_flags(export_flags, FLAGS), selection=selection_flags)
def fit(
    sources: Annotated[
        list[Path],
        Argument(metavar="SOURCE...", help="Episode files or folders, here or on s3://."),
    ],
    *,
    flags: Chosen,
    selection: Selection,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help=f"The page with plots, or its folder. By default {PAGE}."),
    ] = None,
    no_page: Annotated[bool, Option("--no-page", help="Write no page.")] = False,
    as_json: Annotated[bool, Option("--json", help="Print everything, for a program.")] = False,
    strict: Annotated[
        bool,
        Option(
            "--strict",
            help=f"Exit with {NOT_CLEAN} if a take cannot be followed, or cannot be checked.",
        ),
    ] = False,
) -> None:
    """Find where to bolt a robot's arms, and which takes they can follow."""
    options = export_options(**flags)
    if not options.robot:
        raise invalid_option("name the target arm with --robot: ur5e, fr3, piper, or a URDF file")
    if out and no_page:
        raise invalid_option("--out names the page, so it cannot go with --no-page")
    if out and out.suffix.lower() == ".json":
        raise invalid_option("--out names the page of plots; for JSON, give --json > FILE")

    from umi_daemon.export.latency.estimates import LatencyFinder
    from umi_daemon.fit.fitting import fit_files
    from umi_daemon.fit.page import require_replaceable, write_page
    from umi_daemon.fit.table import table_lines
    from umi_daemon.kinematics.robots import robot_of

    robot = robot_of(options.arm)
    page = out / PAGE if out and (out.is_dir() or not out.suffix) else out or Path(PAGE)
    if not no_page:
        require_replaceable(page)
    files, chosen = _choose(sources, selection)
    latencies = LatencyFinder(user_cache() / "prepared")
    with progress_bar() as progress:
        report, plots = fit_files(files, chosen, robot, options, latencies, progress)
    for each in report.unchecked:
        echo(printable(f"note: left out {each.file}: {each.message}"), err=True)
    echo(report.model_dump_json(indent=2) if as_json else "\n".join(table_lines(report)))
    if not no_page:
        write_page(page, report, robot, plots)
        echo(printable(f"The plots are in {page}"), err=as_json)
    if strict and not report.is_clean:
        raise Exit(NOT_CLEAN)


def _choose(sources: list[Path], selection: Selection) -> tuple[list[Path], set[str] | None]:
    from umi_daemon.export.sources import archived_in, find_episode_files

    files = find_episode_files(sources)
    if selection == EVERYTHING and not archived_in(sources, files):
        return files, None

    from umi_daemon.cli.choosing import choose_for_export

    with redirect_stdout(sys.stderr):  # which may hold nothing but JSON
        return choose_for_export(sources, selection, set())
