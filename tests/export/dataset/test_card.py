import re
from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import export, only
from tests.support.episodes import alter, lose_tracking, write_episode
from tests.support.formats import contents_of, write_take
from tests.support.pages import Page
from umi_daemon.export.dataset.card import write_card_and_report
from umi_daemon.export.dataset.plots import workspace
from umi_daemon.export.dataset.staging import Staging

MARKUP = '<script>alert("杯子")</script> | [a](b)\n# {{ 1 + 1 }}'


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    shut = alter("left_encoder", lambda sample: replace(sample, angle_rad=0))
    lost = lose_tracking("right_tracker", 0.21, 0.39)
    again = lose_tracking("right_tracker", 0.61, 0.79)
    texts = dict.fromkeys(("instruction", "project_name", "task_name"), MARKUP)
    return [
        write_episode(folder / "a.mcap", seconds=1, faults=[shut, lost, again], **texts),
        write_episode(folder / "b.mcap", seconds=1.2, faults=[shut], number=1),
    ]


def test_the_report_gives_the_datasets_figures_and_needs_no_other_file(takes, out):
    summary = export(takes, out, **only())
    page = Page(out / "report.html")
    assert (page.figure("episodes"), page.figure("64 rows")) == ("2", "2.1 s")
    assert page.figure("flagged") == page.figure("constant dimensions") == "1"
    valid = float(page.figure("valid rows").rstrip("%"))
    assert valid == pytest.approx(100 - summary.invalid_frames / 0.64, abs=0.01)
    assert {"tracking_lost", "left_gripper.pos", f"{summary.invalid_frames} of 29"} < {*page.texts}
    assert page.tags.count("polyline") == 2 * 2 * 3  # episodes, hands, views
    assert not page.attributes & {"src", "href"}


def test_users_text_stays_text_in_the_report_and_the_card(takes, out):
    export(takes, out, **only())
    page, card = Page(out / "report.html"), (out / "README.md").read_text("utf-8")
    assert MARKUP in page.texts and "script" not in page.tags
    assert r'| \<script\>alert("杯子")\</script\> \| \[a\](b) \# {{ 1 + 1 }} | 1 | 1.0 s |' in card
    assert "- LeRobot\n" in card.split("---\n")[1]
    assert "\n| Constant dimensions | left\\_gripper.pos |\n" in card


def test_seen_from_above_the_left_hand_is_on_the_left_and_forward_is_up(takes):
    above = workspace(contents_of(takes, **only()))[0]
    left, right = (
        np.array(re.split("[ ,]", above.paths[f"{side}_tcp"][1]), int).reshape(-1, 2)
        for side in ("left", "right")
    )
    assert left[0, 0] < 200 < right[0, 0]
    assert left[20, 1] < left[0, 1]  # it reaches forward first


@pytest.mark.parametrize("count", [2000, pytest.param(100_000, marks=pytest.mark.long)])
def test_the_report_and_the_card_do_not_grow_with_the_dataset(tmp_path, out, count):
    contents = contents_of([write_take(tmp_path, 0, 0.2)])
    (one,) = contents.episodes
    entries = (
        one.entry.model_copy(update={"instruction": f"Do {n}", "episode_id": f"e{n}"})
        for n in range(count)
    )
    usage = one.usage.model_copy(update={"duration_s": 1})
    contents = replace(contents, episodes=[replace(one, entry=e, usage=usage) for e in entries])
    write_card_and_report(contents, Staging(out, out, False))
    assert Page(out / "report.html").figure("flagged") == f"{count:,}"
    assert sum(path.stat().st_size for path in out.iterdir()) < 70_000
