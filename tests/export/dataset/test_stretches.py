"""A take that is cut, in every format: its episodes, its statistics, and what a dataset says."""

import cv2
import numpy as np
import pytest

from tests.support.datasets import export, meta, rows
from tests.support.episodes import drop, numbered_jpeg, write_episode
from tests.support.formats import LAYOUTS, edit, lines, read_dataset, snapshot, write_take
from umi_daemon.cli.export import print_summary

# Frames 37 to 50 are missing from the first, and the second has no sound second.
CUT = {"faults": [drop("cam_high", 1.21, 1.69)]}
RUINED = {"faults": [drop("cam_high", 0.51, 0.99)]}


@pytest.fixture
def takes(tmp_path):
    cut, ruined = write_take(tmp_path, 0, 3, **CUT), write_take(tmp_path, 1, 1.5, **RUINED)
    return [cut, ruined, write_take(tmp_path, 2)]


def test_each_stretch_is_an_episode_that_names_its_take_and_time(takes, out, layout):
    summary = export(takes, out, **layout)
    episodes = read_dataset(out)
    assert summary.episode_ids == [each.source[0] for each in episodes] == ["e0", "e0", "e2"]
    assert [each.instruction for each in episodes] == ["Take 0", "Take 0", "Take 2"]
    assert episodes[0].frames == list(range(37)) and episodes[1].frames == list(range(51, 90))
    for episode in episodes:
        _, start_s, end_s = episode.source
        times_s = start_s + np.arange(len(episode.states)) / 30
        assert episode.states[:, 0] == pytest.approx(np.sin(times_s), abs=1e-3)
        assert end_s == pytest.approx(times_s[-1] + 1 / 30, abs=1e-3)
    assert meta(out, "stats")["action"]["count"] == [37 + 39 + 15]


def test_the_summary_the_card_and_the_report_say_how_much_of_each_take_is_used(takes, out, capsys):
    print_summary(export(takes, out), 0)
    assert capsys.readouterr().out.splitlines()[:3] == [
        "Cups #1: 0.0 of 1.5 s used (0%), as 0 episodes",
        "Cups #0: 2.5 of 3.0 s used (84%), as 2 episodes",
        "All 3 takes, 1 of them whole: 3.0 of 5.0 s used (60%)",
    ]
    why = "1.20 to 1.70 s: cam_high gave no good frame"
    card = (out / "README.md").read_text().replace("\\", "")
    assert "| Takes | 2, of which 86% is used: 3.0 s of 3.5 s |" in card
    assert (
        f"| Cups #0 | 2.5 s of 3.0 s | 84% | 2 | {why} |\n\nThe other takes are used whole" in card
    )
    report = (out / "report.html").read_text()
    assert "2.5 s of 3.0 s" in report and why in report
    cut, whole = meta(out, "xumi_collection_devices")["takes"]
    assert (cut["episode_indices"], cut["stretches_s"]) == ([0, 1], [[0, 1.233], [1.7, 3]])
    assert (whole["episode_indices"], whole["used_s"], whole["cuts"]) == ([2], 0.5, [])


def test_statistics_hold_nothing_of_what_was_cut(tmp_path, out):
    """The end of the take is white, and too short to be an episode."""

    def picture(number, size, slot):
        white = cv2.imencode(".jpg", np.full((size[1], size[0], 3), 255, np.uint8))[1].tobytes()
        return white + number.to_bytes(2) if number > 40 else numbered_jpeg(number, size, slot)

    export([write_episode(tmp_path / "a.mcap", "robot", 2.4, picture=picture, **CUT)], out)
    stats, found = meta(out, "stats"), rows(out)
    assert len(found["index"]) == 37
    assert stats["observation.state"]["max"] == found["observation.state"].max(axis=0).tolist()
    for slot in ("cam_high", "cam_wrist"):
        assert np.max(stats[f"observation.images.{slot}"]["q99"]) < 0.9


@pytest.mark.parametrize("layout", [LAYOUTS["joined"], LAYOUTS["mcap"]])
def test_cut_takes_are_added_edited_and_taken_out_with_all_their_episodes(tmp_path, out, layout):
    takes = [write_take(tmp_path, number, 3, **CUT) for number in range(3)]
    export(takes[:2], out, **layout)
    edit(takes[0], review={"verdict": "fail"})
    summary = export([takes[0], takes[2]], out, **layout)
    assert (summary.episode_ids, summary.kept_episodes) == (["e1", "e1", "e2", "e2"], 2)
    edit(takes[1], instruction="Corrected")
    assert export(takes, out, **layout).kept_episodes == 2
    export(takes, tmp_path / "at_once", **layout)
    assert snapshot(out) == snapshot(tmp_path / "at_once")


def test_a_camera_that_is_left_out_neither_cuts_nor_flags(takes, out):
    export(takes[:1], out, format="lerobot-v2.1", without_cameras=["cam_high"])
    (episode,) = lines(out, "episodes")
    assert (episode["length"], episode["quality"]) == (90, "green")


def test_a_subtask_that_spans_a_cut_is_a_segment_on_each_side(tmp_path, out):
    take = write_take(tmp_path, 0, 3.5, marks=[(2.99, "Reach", True)], **CUT)
    export([take], out, format="mcap", segments="strict")
    spans = sorted((each.frames[0], each.frames[-1]) for each in read_dataset(out))
    assert spans == [(0, 36), (0, 36), (51, 89), (51, 104), (90, 104)]
    (use,) = export([take], out, format="mcap", segments="strict").takes
    assert (use.episodes, use.used_s) == (5, 3.033)
