"""What a robot is asked to repeat is what the full export holds."""

from dataclasses import replace

import numpy as np
import pytest

from tests.support.datasets import planned_take
from tests.support.episodes import alter, drop, label, lose_tracking, write_episode
from umi_daemon.deploy.poses import from_columns
from umi_daemon.export.align.hand_paths import hand_paths
from umi_daemon.export.align.streams import read_streams
from umi_daemon.export.planning.aligning import align_hands
from umi_daemon.export.sources import EpisodeFile
from umi_daemon.model.errors import InvalidInputError


def paths_in(file):
    source = EpisodeFile.read(file)
    return hand_paths(align_hands(source, read_streams(file, source.latencies)))


def a_metre_higher(sample):
    x, y, z = sample.pose.position
    return replace(sample, pose=sample.pose._replace(position=(x, y, z + 1)))


@pytest.mark.parametrize("options", [{}, {"smooth_ms": 400, "trim_idle": True}])
def test_the_paths_are_the_rows_of_every_stretch(tmp_path, options):
    faults = [lose_tracking("left_tracker", 0, 0.6), drop("right_wrist", 2, 2.4)]
    path = write_episode(tmp_path / "a.mcap", seconds=4, faults=faults, picture=label)
    take, alignment = planned_take(path, **options)

    hands = hand_paths(alignment)

    assert len(take.spans.episodes) == 2
    for episode in take.spans.episodes:
        rows = alignment.rows(episode.rows, episode.origin_row)
        right = from_columns(rows.features[0].values[:, 10:19].astype(float))
        assert hands.poses["right"][episode.rows] == pytest.approx(right, abs=1e-6)
        assert hands.start_s + episode.start / 30 == pytest.approx(rows.times_ns[0] / 1e9)
    assert np.flatnonzero(~hands.known).tolist() == list(range(take.spans.episodes[0].start))
    assert 0.01 < hands.widths_m["left"].min() < 0.1 < hands.widths_m["left"].max() < 0.15


def test_no_step_between_known_instants_leads_across_a_jump(tmp_path):
    jump = alter("left_tracker", a_metre_higher, 1.02)
    path = write_episode(tmp_path / "a.mcap", faults=[jump, drop("left_wrist")], picture=label)

    hands = paths_in(path)

    steps_m = np.abs(np.diff(hands.poses["left"][:, 2, 3]))
    assert steps_m[hands.known[:-1] & hands.known[1:]].max() < 0.05 < steps_m.max()
    assert (~hands.known).sum() == 1


def test_a_robots_take_has_no_hands(tmp_path):
    path = write_episode(tmp_path / "a.mcap", "robot", picture=label)
    with pytest.raises(InvalidInputError, match="only for hand-held grippers"):
        paths_in(path)
