"""The page of a fit, and the table where it is at its limits."""

import os
import re
from pathlib import Path

import numpy as np
import pytest

from tests.support.arms import ONE_ARM
from tests.support.cli import umi
from tests.support.fits import UR5E, fit_json, lift, take
from tests.support.pages import Page
from umi_daemon.fit import fitting
from umi_daemon.fit.plots import SLICES, take_plots
from umi_daemon.fit.report import FitReport
from umi_daemon.fit.table import table_lines
from umi_daemon.kinematics.follow import ArmPath, Following
from umi_daemon.kinematics.hands import HandPaths
from umi_daemon.kinematics.robots import robot_of
from umi_daemon.model.arm import ArmOptions
from umi_daemon.model.arm_words import NOT_CHECKED
from umi_daemon.model.slots import Side

MARKUP = "<script>把杯子放到托盘上，再放回去</script>\x1b[2J"


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    take(folder, 0)
    take(folder, 1, task_name=MARKUP, faults=[lift("left_tracker", 0.3, 0.4, 0.7)])
    return folder


def test_the_page_needs_no_other_file_and_shows_the_worst_takes(takes, monkeypatch):
    monkeypatch.setattr(fitting, "MOST_PLOTTED", 1)
    assert umi("fit", takes, *UR5E, "--out", "new/folder").returncode == 0

    page = Page("new/folder/robot-fit.html")
    assert not page.attributes & {"src", "href"} and "script" not in page.tags
    assert {f"{MARKUP}/1", NOT_CHECKED, "wrist_3_joint", "Too fast"} < {*page.texts}
    assert "Takes, the least followed first: 1 of 2" in page.texts and "Cups/0" not in page.texts
    assert 'give <span class="flag">--joint-speeds.</span>' in page.source
    assert page.source.count('class="stick"') == 2 * 3  # arms, views
    assert page.source.count('<g class="failing"><polyline') == 3


def test_a_urdfs_names_stay_text(takes):
    named = ONE_ARM.replace('"one_arm"', '"&lt;i&gt;arm"').replace('"pan"', '"&lt;u&gt;pan"')
    Path("arm.urdf").write_text(named)
    placed = ("--hands=left", "--base=-0.4,0.2,-0.4,0", "--posture=0,0.3,1.8,0,-0.5,0")
    assert umi("fit", takes / "0.mcap", "--robot=arm.urdf", *placed).returncode == 0

    page = Page("robot-fit.html")
    assert {"Robot fit: <i>arm", "<u>pan"} < {*page.texts} and not {"i", "u"} & {*page.tags}


def test_only_a_page_of_an_earlier_fit_is_replaced(takes):
    page = Path("robot-fit.html")
    for number in (1, 0):
        assert umi("fit", takes / f"{number}.mcap", *UR5E).returncode == 0
    assert "Cups/0" in Page(page).texts

    page.write_text("<!doctype html>mine")
    os.mkfifo("pipe.html")
    for words in ([], ["--out", "pipe.html"]):
        done = umi("fit", takes, *UR5E, *words)
        assert (done.returncode, done.stdout) == (1, "") and "--no-page" in done.stderr
    assert page.read_text() == "<!doctype html>mine"


def test_the_table_stays_short_and_narrow(takes):
    report = fit_json(takes / "1.mcap", *UR5E)
    [fit] = report["takes"]
    hasty = [fit["troubles"][0] | {"span_s": [n, n + 0.5]} for n in range(299)]
    brief = hasty[0] | {"reason": "opening", "span_s": [400, 400.1], "message": "too wide"}
    fit |= {"troubles": [*hasty, brief], "other_posture": ["left"]}

    text = "\n".join(table_lines(FitReport.model_validate(report)))

    assert len(re.findall(r"\d s: ", text)) == 10 and "and 290 more" in text
    assert "400.00 to 400.10 s: too wide" in text and "needs another posture" in text
    heads, row, *_ = text.splitlines()
    assert "\x1b" not in text and "[2J/1" in row and len(heads) < 70
    assert max(map(len, text.splitlines())) <= 80


def test_a_long_takes_plots_are_small_and_hide_no_peak():
    count, peak = 54_000, 30_001
    known, hindered = np.arange(count) >= 9000, np.arange(count) == peak
    poses = np.broadcast_to(np.eye(4), (count, 4, 4))
    hands = HandPaths({Side.LEFT: poses}, {Side.LEFT: np.zeros(count)}, known, 30)
    still = np.zeros((count, 6))
    arm = ArmPath(still, 0.02 * hindered, still[:, 0], still, hindered, other_posture=False)
    following = Following({Side.LEFT: arm}, known & ~hindered, [])

    plots = take_plots(robot_of(ArmOptions(robot="ur5e")), hands, following, following.followed)

    at = peak * SLICES // count
    assert plots.hindered == f"M{at} 0H{at + 1}V100H{at}z"
    assert plots.untracked == "M0 0H25V100H0z"
    shift, turn = plots.arms[Side.LEFT].misses
    assert (shift.caption, shift.exceeds, turn.exceeds) == ("up to 20.0 mm; limit 5", True, False)
    assert shift.line == f"M25.5 98l{at - 26} 0 1-96 1 96 {SLICES - at - 2} 0"
    assert sum(map(len, plots.arms[Side.LEFT].path)) <= 400
