"""A second look at a folder opens no recording, and misses no change."""

import shutil
from unittest.mock import Mock

import pytest

from tests.export.dataset.test_remote import archive
from tests.support.datasets import plan
from tests.support.episodes import MEASURED, drop, tiny_jpeg, write_episode
from tests.support.formats import edit
from umi_daemon.export import memo, sources
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.planning import take
from umi_daemon.export.sources import readable


def record(file, number, seconds=1.2, **how):
    return write_episode(
        file,
        seconds=seconds,
        id=f"e{number}",
        number=number,
        cameras=MEASURED,
        picture=tiny_jpeg,
        **how,
    )


@pytest.fixture
def takes(tmp_path, monkeypatch):
    monkeypatch.setattr(memo, "WORTH_KEEPING", 1)
    gap = [drop("left_wrist", 1.2, 1.6)]  # so that it has notices
    return [record(tmp_path / "0.mcap", 0), record(tmp_path / "1.mcap", 1, 2, faults=gap)]


@pytest.fixture
def replan(takes, tmp_path, monkeypatch):
    """Plans with the memo of an earlier plan. Gives the names of the takes that were read."""
    finder = LatencyFinder(tmp_path / "cache")
    plan(*takes, latencies=finder)
    monkeypatch.setattr(sources, "read_summary", opened := Mock(wraps=sources.read_summary))
    monkeypatch.setattr(take, "read_streams", planned := Mock(wraps=take.read_streams))

    def replan(**options):
        found = plan(*takes, latencies=finder, **options)
        names = [[call.args[0].stem for call in each.call_args_list] for each in (opened, planned)]
        afresh = plan(*takes, **options)
        assert found == afresh
        assert found.model_dump_json() == afresh.model_dump_json()  # with the translations
        return names

    return replan


def test_only_a_new_take_is_opened_and_planned(takes, replan, tmp_path):
    takes.append(record(tmp_path / "2.mcap", 2))
    assert replan() == [["2"], ["2"]]


def test_an_edited_take_is_planned_again(takes, replan):
    edit(takes[1], trim={"start_s": 0, "end_s": 1.1})
    assert replan() == [[], ["1"]]


def test_other_options_have_every_take_planned_again(replan):
    assert replan(hands="left") == [[], ["0", "1"]]


def test_a_file_that_took_the_place_of_another_is_read(takes, replan, tmp_path):
    shutil.copyfile(record(tmp_path / "other.mcap", 7), takes[0])
    assert replan() == [["0"], ["0"]]


def test_a_damaged_memo_is_not_believed(replan, tmp_path):
    for file in tmp_path.glob("cache/memo-*/*"):
        file.write_bytes(file.read_bytes().replace(b"saucer", b"teapot"))
    assert replan() == [["0", "1"], ["0", "1"]]


def test_an_archived_take_is_read_from_its_sidecar_as_that_is_now(takes, tmp_path):
    archive(takes[0])
    sidecar = takes[0].with_suffix(".json")
    for _ in range(2):
        assert [*readable(takes, tmp_path / "cache")] == [*readable(takes)]
    sidecar.write_text(sidecar.read_text().replace('"rescued": false', '"rescued": true'))
    assert next(readable(takes, tmp_path / "cache")).sidecar.rescued
