import math
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

from tests.support.episodes import alter, label, true_pose, true_tcp, write_episode
from umi_daemon.model.edits import Trim
from umi_daemon.model.episode import Verdict
from umi_daemon.overview.models import Take
from umi_daemon.overview.motion import Closing, KeptMotions, Motion
from umi_daemon.overview.overview import task_overview
from umi_daemon.overview.tracing import closing_rows


@pytest.fixture
def kept(tmp_path):
    return KeptMotions(tmp_path / "motion")


def take(number, file=None, seconds=10.0, **fields):
    return replace(Take(f"take-{number}", number, file, seconds, None, None, None), **fields)


def reaching(kept, number, aside_m=0.0, seconds=10.0, grasps=1, pause=0, **fields):
    """An archived take, whose hand goes 40 cm ahead, within a centimetre of where others go."""
    gone = np.append(np.zeros(pause), np.linspace(0, 1, 60 - pause))
    aside_m += np.random.default_rng(number).uniform(-0.01, 0.01)
    motion = Motion(
        times_s=np.linspace(0, seconds, 60).tolist(),
        points=np.column_stack([0.4 * gone, aside_m * gone]).tolist(),
        closings=[Closing(time_s=n + 1, side="left", position=(0.4, 0, 0)) for n in range(grasps)],
    )
    kept.put(f"take-{number}", motion)
    return take(number, seconds=seconds, **fields)


def standing_out(overview):
    return {each.number: each.differences for each in overview.least_alike if each.differences}


def test_only_what_an_export_keeps_is_usable(kept):
    takes = [
        take(0),
        take(1, used_s=4.0, verdict=Verdict.PASS),
        take(2, verdict=Verdict.FAIL),
        take(3, used_s=0.0),
        take(4, trim=Trim(start_s=3, end_s=60)),
    ]
    overview = task_overview(takes, kept)
    assert (overview.takes, overview.usable_takes, overview.usable_s) == (5, 3, 21)
    assert (overview.failed, overview.unreviewed, overview.unread) == (1, 2, 3)
    assert overview.lengths.model_dump() == {
        "shortest_s": 4,
        "median_s": 7,
        "longest_s": 10,
        "edges_s": [4, 5, 6, 7, 8, 9, 10, 11],
        "counts": [1, 0, 0, 1, 0, 0, 1],
    }


def test_a_task_with_no_take_has_an_empty_overview(kept):
    overview = task_overview([], kept)
    assert (overview.lengths, overview.grasps, overview.least_alike) == (None, [], [])


def test_the_odd_takes_come_first_and_say_why(kept):
    takes = [reaching(kept, number) for number in range(8)] + [
        reaching(kept, 8, aside_m=0.3),
        reaching(kept, 9, seconds=25),
        reaching(kept, 10, grasps=3),
        reaching(kept, 11, seconds=3, grasps=0),
        reaching(kept, 12, pause=30),
        reaching(kept, 13, aside_m=-0.5, verdict=Verdict.PASS),
    ]
    assert standing_out(task_overview(takes, kept)) == {
        8: ["path"],
        9: ["longer"],
        10: ["more_grasps"],
        11: ["shorter", "fewer_grasps"],
    }


def test_a_second_way_to_do_the_task_is_not_odd(kept):
    takes = [reaching(kept, number, aside_m=0.3 * (number < 4)) for number in range(16)]
    overview = task_overview(takes, kept)
    assert len(overview.least_alike) == 5
    assert standing_out(overview) == {}


def test_a_fumble_that_is_trimmed_off_no_longer_counts(kept):
    takes = [reaching(kept, number) for number in range(5)] + [reaching(kept, 5, grasps=2)]
    assert standing_out(task_overview(takes, kept)) == {5: ["more_grasps"]}
    takes[5] = replace(takes[5], trim=Trim(start_s=1.1, end_s=10))
    overview = task_overview(takes, kept)
    assert len(overview.grasps) == 6
    assert standing_out(overview) == {}


def test_a_grasp_is_where_the_jaws_came_to_rest():
    seconds = [0, 1, 1.5, 2.5, 2.7, 3.5, 4, 5, 5.1, 5.2, 6, 6.5, 7]
    openings = [0.9, 0.9, 0.5, 0.5, 0.35, 0.35, 0.9, 0.9, 0.85, 0.9, 0.9, 0.1, 0.1]
    rows = closing_rows(np.interp(np.arange(210) / 30, seconds, openings))
    assert list(rows) == [45, 195]


def test_grasps_are_read_from_a_recording_in_the_frame_of_the_head(tmp_path, kept):
    def gripping(sample):
        return replace(sample, angle_rad=0.3)

    def opened(sample):
        return replace(sample, angle_rad=0.9)

    faults = [
        alter("right_encoder", opened),
        alter("left_encoder", opened),
        alter("left_encoder", gripping, 0.99, 1.5),
    ]
    file = write_episode(tmp_path / "take.mcap", faults=faults, picture=label)
    (grasp,) = task_overview([take(0, file, 2)], kept).grasps

    x, y, z = true_tcp("left", [1.0])[0, :3, 3] - true_pose("head", 0).position
    cos, sin = math.cos(0.5), math.sin(0.5)  # the head's heading
    assert grasp.side == "left"
    assert grasp.position == pytest.approx((cos * x + sin * y, cos * y - sin * x, z), abs=0.002)
    assert task_overview([take(0, None, 2)], kept).grasps == [grasp], "once it is archived"


def test_recordings_are_read_a_few_at_a_time_and_a_damaged_one_is_counted(tmp_path, kept):
    files = [write_episode(tmp_path / f"{n}.mcap", "robot", 1, picture=label) for n in range(5)]
    files[0].write_bytes(b"not a recording")
    takes = [take(number, file, 1) for number, file in enumerate(files)]
    first, second = (task_overview(takes, kept, budget_s=3) for _ in range(2))
    assert (first.pending, first.unread, first.least_alike) == (2, 0, [])
    assert (second.pending, second.unread, second.grasps) == (0, 1, [])
    assert [each.unlikeness for each in second.least_alike] == [0] * 4


def test_nothing_stays_pending_if_motions_cannot_be_kept(tmp_path, kept):
    kept.folder.write_text("in the way, like a full disk")
    file = write_episode(tmp_path / "take.mcap", "robot", 1, picture=label)
    overview = task_overview([take(number, file, 1) for number in range(3)], kept, budget_s=1)
    assert (overview.pending, overview.unread) == (0, 2)


@pytest.mark.long
def test_a_take_costs_a_few_kilobytes_of_memory(kept, monkeypatch):
    # pathlib interns each name, and the table that earlier tests have filled is then made anew.
    monkeypatch.setattr("sys.intern", str)
    reaching(kept, 0)
    takes = [replace(take(0), number=number) for number in range(3000)]
    tracemalloc.start()
    task_overview(takes, kept)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < 6000 * len(takes)
