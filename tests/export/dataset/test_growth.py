"""Adding to a large dataset leaves most of it alone. Groups and chunks are made small here."""

import multiprocessing
import os
import shutil
import signal
import sys
from itertools import count
from unittest.mock import Mock

import numpy as np
import pytest

from tests.support.datasets import export, meta
from tests.support.formats import edit, read_dataset, snapshot, takes_in, write_take
from umi_daemon.export.dataset import existing, lerobot, lerobot_v3, plots, tallies
from umi_daemon.export.dataset.staging import staged
from umi_daemon.export.dataset.statistics import QUANTILES, merged_spread, spread_of, stats_of


@pytest.fixture(autouse=True)
def small_groups(monkeypatch):
    monkeypatch.setattr(tallies, "GROUP_EPISODES", 2)
    monkeypatch.setattr(lerobot_v3, "EPISODES_PER_TABLE", 2)
    monkeypatch.setattr(lerobot, "FILES_PER_CHUNK", 2)
    monkeypatch.setattr(plots, "MAX_EPISODES", 1)


@pytest.fixture
def takes(tmp_path):
    return [write_take(tmp_path, number, 0.2 + number / 10) for number in range(6)]


def test_merged_statistics_are_exact_but_for_a_thousandth_of_a_quantiles_rank():
    """Each day's work lies elsewhere, which is where an average of quantiles fails."""
    random = np.random.default_rng(1)
    days = [
        random.normal([day, 1.8e9, 0.1], [1 + day % 3, 1, 0], (random.integers(5, 9000), 3))
        for day in range(30)
    ]
    *earlier, last = map(spread_of, days)
    stats, rows = stats_of(merged_spread([merged_spread(earlier), last])), np.concatenate(days)
    assert stats["count"] == [len(rows)]
    assert [*stats["min"], *stats["max"]] == [*rows.min(0), *rows.max(0)]
    assert stats["mean"] == pytest.approx(rows.mean(0), rel=1e-12)
    assert stats["std"] == pytest.approx(rows.std(0), rel=1e-7, abs=1e-12)
    for name, share in QUANTILES.items():
        assert (rows <= stats[name]).mean(0)[:2] == pytest.approx([share] * 2, abs=0.001)
        assert stats[name][2] == 0.1


def test_a_group_ends_at_so_many_episodes_or_rows():
    groups = tallies.grouped((rows, "key") for rows in (1, 1, tallies.GROUP_ROWS, 1))
    assert [list(group.indices) for group in groups] == [[0, 1], [2], [3]]


def test_adding_an_episode_reads_and_links_only_the_last_group(takes, out, monkeypatch):
    export(takes[:5], out)
    monkeypatch.setattr(existing, "load_copy", read := Mock(wraps=existing.load_copy))
    monkeypatch.setattr(os, "link", linked := Mock(wraps=os.link))
    export(takes[5:], out)
    assert {call.args[1].episode_id for call in read.call_args_list} <= {"e0", "e4"}
    assert linked.called
    assert all("chunk-002" in each.args[0] or "meta/" in each.args[0] for each in linked.mock_calls)
    states = np.concatenate([episode.states for episode in read_dataset(out)])
    stats = meta(out, "stats")
    assert stats["observation.state"]["std"] == pytest.approx(states.std(0))
    assert stats["index"]["max"] == [len(states) - 1]


def test_statistics_follow_each_change_whatever_became_of_the_cache(takes, out):
    def assert_as_fresh():
        export(takes, out)
        export(takes, fresh := out.with_name(f"fresh{next(numbers)}"))
        assert snapshot(out) == snapshot(fresh)

    numbers, cache = count(), out.with_name("cache")
    export(takes[:3], out)
    (folder,) = cache.glob("tallies-*")
    for file in folder.iterdir():
        file.write_bytes(file.read_bytes()[:-4] + b"junk")
    assert_as_fresh()
    kept = len([*folder.iterdir()])
    edit(takes[0], instruction="Corrected")
    assert_as_fresh()
    edit(takes[1], review={"verdict": "fail"})
    assert_as_fresh()
    assert len([*folder.iterdir()]) == kept
    shutil.rmtree(folder)
    assert_as_fresh()


def die_at_rename(number, takes, out):
    def watch(event, arguments):
        if event == "os.rename" and "cache" not in str(arguments[0]) and next(seen) == number:
            os.kill(os.getpid(), signal.SIGKILL)

    seen = count()
    sys.addaudithook(watch)
    export(takes, out)


@pytest.mark.parametrize("renames", [1, 2, 4])
def test_folders_that_a_killed_export_had_moved_come_back(takes, out, renames):
    export(takes[:2], out)
    before = snapshot(out)
    arguments = (renames, takes[:3], out)
    process = multiprocessing.get_context("fork").Process(target=die_at_rename, args=arguments)
    process.start()
    process.join()
    assert process.exitcode == -signal.SIGKILL and not out.exists()
    out.mkdir()  # as a script may, before each export
    with staged(out):
        assert snapshot(out) == before
    export(takes[2:3], out)
    assert takes_in(out) == [0, 1, 2]
