"""A fit as one HTML file, which needs no other and runs no script."""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.export.dataset.plots import views_of
from umi_daemon.export.dataset.rendering import rendered
from umi_daemon.fit import plots as strips
from umi_daemon.fit import words
from umi_daemon.fit.plots import PATH_POINTS, TakePlots, thinned
from umi_daemon.fit.report import FitReport
from umi_daemon.kinematics.chain import Chain
from umi_daemon.kinematics.transforms import matrix_of
from umi_daemon.model.arm import Robot
from umi_daemon.model.arm_words import NAMES
from umi_daemon.model.errors import ConflictError
from umi_daemon.model.files import write_atomically
from umi_daemon.model.slots import Side

MOST_TROUBLES = 30  # of a take
MOST_POINTS = 8000  # of one hand's paths in a view
X_AXIS_M = 0.12
WAY_OUT = "Name another page with --out, or give --no-page"
OPENING = '<!doctype html>\n<html lang="en">\n<head>\n<meta name="generator" content="umi fit">\n'


def require_replaceable(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(OPENING)) == OPENING.encode():
                return
    elif not (path.exists() or path.is_symlink()):
        return
    raise ConflictError(
        "not_a_fit_page",
        f"{path} is not a page that umi fit wrote, and is left as it is. {WAY_OUT}",
    )


def write_page(path: Path, report: FitReport, robot: Robot, plots: Mapping[str, TakePlots]) -> None:
    """`plots` has those of the takes to show, by id."""
    shown = [take for take in report.takes if take.id in plots]
    share = MOST_POINTS / PATH_POINTS / len(shown)
    paths: dict[Side, list[Floats]] = {side: [] for side in report.arms}
    failing: list[Floats] = []
    for take in shown:
        for side, arm in plots[take.id].arms.items():
            paths[side] += (thinned(piece, share) for piece in arm.path)
            failing += (thinned(piece, share) for piece in arm.failing)
    sticks, x_axes = {}, {}
    for side, stand in report.arms.items():
        base, bones = matrix_of(stand.base), Chain(robot.arms[side]).points(np.array(stand.posture))
        sticks[side] = np.vstack([np.zeros(3), bones]) @ base[:3, :3].T + base[:3, 3]
        x_axes[side] = base[:3, 3] + np.outer([0, X_AXIS_M], base[:3, 0])
    everything = np.vstack([*sticks.values(), *x_axes.values(), *chain(*paths.values())])
    values = {
        "report": report,
        "shown": sorted(shown, key=lambda take: (not take.troubles, take.share)),
        "plots": plots,
        "views": views_of(everything.min(axis=0), everything.max(axis=0)),
        "paths": paths,
        "failing": failing,
        "sticks": sticks,
        "x_axes": x_axes,
        "middle": np.array([[*report.placement.middle[:2], report.placement.lowest_m]]),
        "names": NAMES,
        "words": words,
        "strips": strips,
        "most_troubles": MOST_TROUBLES,
    }
    page = OPENING + rendered("fit.html", values, "umi_daemon.fit")
    require_replaceable(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, page.encode(errors="replace"))
    except OSError as error:
        message = f"{path} cannot be written: {error.strerror}. {WAY_OUT}"
        raise ConflictError("not_writable", message) from None
