"""A second look at a folder opens no recording, and misses no change."""

import os
import shutil
from pathlib import Path
from random import Random
from unittest.mock import Mock, patch

import pytest

from tests.export.dataset.test_remote import archive
from tests.support.arms import ONE_ARM
from tests.support.datasets import plan
from tests.support.episodes import LENS, MEASURED, RECIPE, ROBOT, drop, tiny_jpeg, write_episode
from tests.support.formats import edit
from umi_daemon.export import memo, sources
from umi_daemon.export.latency.estimates import LatencyFinder
from umi_daemon.export.planning import take
from umi_daemon.export.sources import EpisodeFile, readable


def record(file, number, seconds=1.2, **how):
    usual = {"id": f"e{number}", "number": number, "cameras": MEASURED, "picture": tiny_jpeg}
    return write_episode(file, seconds=seconds, **usual | how)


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
    before = takes[0].stat()
    shutil.copyfile(record(tmp_path / "other.mcap", 7), takes[0])
    os.utime(takes[0], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert takes[0].stat().st_size == before.st_size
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


def test_an_updated_program_of_the_same_version_plans_again(takes, tmp_path, monkeypatch):
    (source := tmp_path / "package/planning/take.py").parent.mkdir(parents=True)
    monkeypatch.setattr(memo, "PACKAGE", tmp_path / "package")
    monkeypatch.setattr(memo, "program_digest", memo.program_digest.__wrapped__)
    monkeypatch.setattr(take, "read_streams", planned := Mock(wraps=take.read_streams))
    for code, count in ("old", 2), ("old", 2), ("new", 4):
        source.write_text(code)
        plan(*takes, latencies=LatencyFinder(tmp_path / "cache"))
        assert planned.call_count == count


def test_takes_that_are_read_together_are_what_each_is_alone(takes, tmp_path):
    turned = ROBOT | {"cameras": dict(reversed(ROBOT["cameras"].items()))}
    for number, robot in enumerate((ROBOT, turned), 2):
        file = tmp_path / f"{number}.mcap"
        takes.append(record(file, number, mode="robot", settings={"robot": robot}, cameras={}))
    takes += Path(__file__).parents[1].glob("released/**/*.mcap")
    alone = [*map(EpisodeFile.read, takes)]
    for _ in range(2):
        assert repr([*readable(takes, tmp_path / "cache")]) == repr(alone)


def test_a_correction_for_one_backpack_can_keep_takes_of_the_same_rig_apart(takes, tmp_path):
    takes.append(record(tmp_path / "2.mcap", 2, device_id="renamed"))
    recipes = {"left_tactile_left": RECIPE.model_copy(update={"output_size": (80, 48)})}
    (blocker,) = plan(*takes, corrections={"backpack": "renamed", "recipes": recipes}).blockers
    assert "160x96" in blocker.message and "80x48" in blocker.message


EDITS = {
    "trim": [None, {"start_s": 0.1, "end_s": 1.15}],
    "marks": [None, [], [{"time_s": 0.5, "name": "reach", "succeeded": False}]],
    "review": [None, {"verdict": "pass"}, {"verdict": "fail"}],
    "instruction": [None, "叠好"],
    "subtask_names": [[], ["lift"]],
    "tags": [[], ["wet"]],
}
PLACED = {"hands": "left", "base": {"left": [0, 0, -0.6, 1, 0, 0, 0]}, "posture": {"left": [0] * 6}}
OPTIONS = [
    {},
    {"skip_suspect": True},
    {"segments": "loosen", "include_failed": True},
    {"trainer": "umi"},
    *({"corrections": {"latencies_ms": {"left_wrist": ms}}} for ms in (20, 60)),
    *(
        {"corrections": {"lenses": {"left_wrist": LENS.model_copy(update={"fx": fx})}}}
        for fx in (200, 210)
    ),
    *({"robot": ONE_ARM.replace("3.2", speed), **PLACED} for speed in ("3.2", "0.1")),
]


@pytest.mark.parametrize("seed", [0, *(pytest.param(n, marks=pytest.mark.long) for n in (1, 2))])
def test_after_any_changes_a_plan_is_what_a_fresh_one_would_be(takes, tmp_path, seed):
    def edit_one(file):
        edit(file, **{key: random.choice(EDITS[key]) for key in random.sample([*EDITS], 2)})

    def record_again(file):
        cameras = MEASURED | {"left_wrist": random.choice([{}, MEASURED["left_wrist"]])}
        other = record(
            tmp_path / "other", int(file.stem), random.choice([1.2, 1.3]), cameras=cameras
        )
        other.replace(file)

    def delete_or_put_back(file):
        (tmp_path / "deleted.txt").write_text(random.choice(["", f"e{file.stem}\n"]))

    def damage_a_memo(_):
        for file in sorted(tmp_path.glob("cache/memo-*/*"))[:1]:
            file.write_bytes(file.read_bytes()[: random.randrange(1000)])

    random, finder = Random(seed), LatencyFinder(tmp_path / "cache")
    takes.append(record(tmp_path / "2.mcap", 2))
    for options in random.choices(OPTIONS, k=12):
        for _ in range(2):
            change = random.choice(
                [edit_one, edit_one, record_again, delete_or_put_back, damage_a_memo]
            )
            change(random.choice(takes))
            found = plan(*takes, latencies=finder, **options)
            with patch.object(memo, "WORTH_KEEPING", 1000):  # a take keeps its estimated latency
                afresh = plan(*takes, latencies=finder, **options)
            assert (found, found.model_dump_json()) == (afresh, afresh.model_dump_json())
