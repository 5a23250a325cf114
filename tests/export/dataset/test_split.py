"""Holding takes out for validation."""

import json
import subprocess

import numpy as np
import pyarrow.parquet as pq
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.export.dataset.test_existing import FAILED, again, notices
from tests.support.datasets import export, meta, rows
from tests.support.episodes import WALL_NS, drop
from tests.support.formats import edit, snapshot, takes_in, write_take
from tests.support.pages import Page
from tests.support.umi_store import export_for_umi, read_store, shown, take
from umi_daemon.export.dataset import lerobot
from umi_daemon.export.dataset.split import deal
from umi_daemon.export.dataset.training import Training, training_in

HOUR_NS = 3600 * 10**9
THIRD = {"validation_share": 0.34}  # of the first seven takes, it holds out 1 and 4


@pytest.fixture
def takes(tmp_path):
    return [write_take(tmp_path, number, 0.3 + number / 20) for number in range(7)]


def sides(out):
    """The takes of the episodes in each of lerobot's ranges."""
    ids = [each["source_episode_id"] for each in meta(out, "xumi_collection_devices")["episodes"]]
    ranges = {name: slice(*map(int, text.split(":"))) for name, text in meta(out)["splits"].items()}
    return {name: [int(id[1:]) for id in ids[part]] for name, part in ranges.items()}


def held_out(numbers, share):
    return [number for number, side in zip(numbers, deal(numbers, share), strict=True) if side]


@given(st.floats(0.001, 0.5))
def test_a_task_of_any_size_is_within_a_take_of_its_share(share):
    counts = np.cumsum([*deal(range(100), share)])
    assert np.abs(counts - share * np.arange(1, 101)).max() <= 1


@given(st.lists(st.integers(0, 60), min_size=2, max_size=60), st.floats(0.001, 0.5))
def test_a_task_has_both_sides_and_nearly_its_share_whatever_its_numbers(numbers, share):
    dealt, due = [*deal(numbers, share)], share * len(numbers)
    assert dealt[:2] == [False, True]
    assert abs(sum(dealt) - due) <= max(due / 5, 1) + 1e-9


def test_an_operator_who_goes_round_five_positions_has_each_of_them_held_out():
    assert {number % 5 for number in held_out(range(100), 0.2)} == {0, 1, 2, 3, 4}


def test_the_sides_never_change_between_releases():
    assert held_out(range(50), 0.2) == [1, 8, 11, 18, 24, 28, 34, 35, 40, 45]


def test_a_take_that_is_left_out_moves_at_most_two_others():
    every = set(held_out(range(50), 0.2))
    for gone in range(50):
        rest = held_out([number for number in range(50) if number != gone], 0.2)
        assert len(every.symmetric_difference(rest) - {gone}) <= 2


@pytest.mark.parametrize(
    "recorded",
    [
        [("a", 0, 0), ("a", 2, 1), ("a", 4, 2), ("a", 6, 3)],
        [("d", 0, 0), ("c", 0, 1), ("b", 0, 2), ("a", 0, 3)],
        [("a", 3, 5), ("a", 4, 6), ("a", 5, 0), ("a", 6, 1)],
    ],
    ids=["even numbers", "a take from each backpack", "a clock that went back"],
)
def test_a_fresh_export_with_later_takes_holds_out_the_same_one(tmp_path, out, recorded):
    takes = [
        write_take(
            tmp_path,
            n,
            0.2,
            number=number,
            device_id=pack,
            started_wall_ns=WALL_NS + hour * HOUR_NS,
        )
        for n, (pack, number, hour) in enumerate(recorded)
    ]
    for count in (2, 4):
        export(takes[:count][::-1], fresh := out.with_name(f"of_{count}"), validation_share=0.1)
        assert sides(fresh)["val"] == [1]


@pytest.mark.long
def test_a_dataset_keeps_its_share_and_its_sides_as_it_grows(takes, out, layout):
    export(takes[:3], out, **THIRD, **layout)
    summary, transcoded = again(takes, out, layout)
    assert summary.episode_ids == [f"e{number}" for number in (0, 2, 3, 5, 6, 1, 4)]
    assert (summary.held_out_takes, summary.held_out_episodes, transcoded) == (2, 2, 8)
    export(takes, out.with_name("at_once"), **THIRD, **layout)
    assert snapshot(out) == snapshot(out.with_name("at_once"))
    if layout["format"] == "mcap":
        assert sorted(path.name[:2] for path in out.glob("val/*.mcap")) == ["e1", "e4"]
        assert len(list(out.glob("*.mcap"))) == 5
    else:
        assert meta(out)["splits"] == {"train": "0:5", "val": "5:7"}
        assert takes_in(out) == [0, 2, 3, 5, 6, 1, 4]


def test_no_take_of_a_dataset_changes_sides_when_others_come_and_go_or_it_is_edited(takes, out):
    export(takes[2:4], out, **THIRD)
    assert sides(out) == {"train": [2], "val": [3]}
    edit(takes[3], trim={"start_s": 0.1, "end_s": 0.4})
    export(takes[:4], out)
    assert sides(out) == {"train": [2, 0], "val": [3, 1]}
    edit(takes[2], review=FAILED)
    place = {"project_id": "p", "project_name": "P", "task_id": "t", "task_name": "Plates"}
    edit(takes[3], moved=place | {"number": 0, "instruction": "Wash"})
    assert "in Plates" in notices(export(takes[:4], out))["all_held_out"]
    assert sides(out) == {"train": [0], "val": [3, 1]}


def test_a_take_that_was_trained_on_is_not_held_out_when_it_returns(takes, out):
    export(takes[:3], out, **THIRD)
    for each in takes[1:3]:
        edit(each, review=FAILED)
    export(takes[:3], out)
    for each in takes[2:0:-1]:
        edit(each)
        export(takes[:3], out)
    assert sides(out) == {"train": [0, 2], "val": [1]}


@pytest.mark.long
def test_the_share_changes_with_no_recording_and_no_encoding(takes, out, layout):
    export(takes[:3], out, **layout)
    before = snapshot(out)
    summary, transcoded = again(takes[:1], out, layout | THIRD)
    assert (summary.episode_ids, transcoded) == (["e0", "e2", "e1"], 0)
    export(takes[:3], out.with_name("at_once"), **THIRD, **layout)
    assert snapshot(out) == snapshot(out.with_name("at_once"))
    assert again(takes[:1], out, layout | {"validation_share": 0})[0].held_out_takes == 0
    assert snapshot(out).keys() == before.keys()


def test_all_stretches_and_segments_of_a_take_are_on_one_side(tmp_path, out):
    pieces = {"marks": [0.6], "faults": [drop("cam_high", 1.21, 1.69)]}
    takes = [write_take(tmp_path, number, 3, **pieces) for number in range(3)]
    summary = export(takes, out, segments="loosen", **THIRD)
    each = summary.held_out_episodes
    assert each > 2 and sides(out) == {"train": [0] * each + [2] * each, "val": [1] * each}


def test_each_task_has_its_share_and_the_card_and_report_say_so(tmp_path, out):
    def task(name, count):
        (tmp_path / name).mkdir()
        named = {"task_id": name, "task_name": name}
        return [write_take(tmp_path / name, n, id=f"{name}{n}", **named) for n in range(count)]

    summary = export([*task("a", 4), *task("b", 2), *task("c", 1)], out, validation_share=0.25)
    assert summary.episode_ids[-summary.held_out_episodes :] == ["a1", "b1"]
    assert "in c. The next take" in notices(summary)["none_held_out"]
    card = (out / "README.md").read_text()
    assert "| a | 4 | 1 |\n| b | 2 | 1 |\n| c | 1 | 0 |\n| All 3 tasks | 7 | 2 |" in card
    assert "Held out for validation: 2 of 7 takes" in Page(out / "report.html").texts


def episodes_by_card(out):
    """As the Hub's viewer finds them."""
    (config,) = yaml.safe_load((out / "README.md").read_text().split("---\n")[1])["configs"]
    return {
        each["split"]: [
            pq.read_table(file)["episode_index"][0].as_py()
            for pattern in each["path"]
            for file in sorted(out.glob(pattern))
        ]
        for each in config["data_files"]
    }


@pytest.mark.parametrize("format", ["lerobot-v3", "lerobot-v2.1"])
def test_the_card_gives_the_hub_each_splits_rows(takes, out, format, monkeypatch):
    monkeypatch.setattr(lerobot, "FILES_PER_CHUNK", 2)
    export(takes[:5], out, format=format, **THIRD)
    assert episodes_by_card(out) == {"train": [0, 1, 2], "val": [3, 4]}


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_an_edited_card_keeps_its_words_and_follows_the_split(takes, out, ending):
    export(takes[:2], out)
    card = out / "README.md"
    card.write_text(card.read_text() + "Ours\n", newline=ending)
    edited = card.read_bytes()
    export(takes[:2], out, **THIRD)
    assert "card_edited" in notices(export(takes[:3], out))
    assert episodes_by_card(out) == {"train": [0, 1], "val": [2]}
    export(takes[:3], out, validation_share=0)
    assert card.read_bytes() == edited


def test_the_statistics_know_nothing_of_the_held_out_takes(takes, out):
    export(takes[:3], out, **THIRD)
    export([takes[0], takes[2]], out.with_name("trained"))
    assert meta(out, "stats") == meta(out.with_name("trained"), "stats")
    assert meta(out, "stats")["action"]["count"][0] < len(rows(out)["action"])


def episodes_named_by(command):
    """As a shell hands them to lerobot."""
    words = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {command}"], text=True)
    (flag,) = [word for word in words.splitlines() if word.startswith("--dataset.episodes=")]
    return json.loads(flag.partition("=")[2])


def test_every_printed_command_trains_on_the_training_episodes_alone(takes, out):
    summary = export(takes[:3], out, trainer="lerobot", size="32x32", **THIRD)
    assert f"```sh\n{summary.training_command}\n```" in (out / "README.md").read_text()
    for command in (summary.training_command, training_in(out).command(out)):
        assert episodes_named_by(command) == [0, 1]


def test_a_long_list_of_episodes_is_counted_out_by_the_shell(out):
    command = Training(lambda folder: lerobot.command(9000, folder), "").command(out)
    assert len(command) < 500 and episodes_named_by(command) == list(range(9000))


@pytest.mark.long
def test_umi_has_a_store_for_each_side_between_which_takes_move(tmp_path, out):
    def takes_by_store():
        found = {}
        for store in sorted(out.glob("*.zip")):
            (alone := tmp_path / "alone").mkdir(exist_ok=True)
            (alone / "dataset.zarr.zip").write_bytes(store.read_bytes())
            arrays = read_store(alone)
            frames = [shown(picture)[1] for picture in arrays["camera0_rgb"]]
            found[store.name] = [frames[end - 1] // 100 for end in arrays["episode_ends"]]
            rows = range(len(frames) // len(found[store.name]))
            assert frames == [100 * number + row for number in found[store.name] for row in rows]
        return found

    small = {"size": "96x96", "hands": "right"}
    takes = [take(tmp_path, number) for number in range(4)]
    export_for_umi(takes[:3], out, **THIRD, **small)
    export_for_umi(takes[3:], out, **small)
    assert takes_by_store() == {"dataset.zarr.zip": [0, 2, 3], "val.zarr.zip": [1]}
    assert "val_ratio: 0.0 " in (out / "umi_task.yaml").read_text()
    export_for_umi(takes[3:], out, validation_share=0.5, **small)
    assert takes_by_store() == {"dataset.zarr.zip": [0, 2], "val.zarr.zip": [3, 1]}
    export_for_umi(takes[3:], out, validation_share=0, **small)
    assert takes_by_store() == {"dataset.zarr.zip": [0, 2, 3, 1]}


@pytest.mark.samples
@pytest.mark.parametrize(("format", "version"), [("lerobot-v3", "v30"), ("lerobot-v2.1", "v21")])
def test_lerobot_accepts_a_split_dataset_that_grew(takes, out, judge, format, version):
    export(takes[:3], out, format=format, **THIRD)
    export(takes, out, format=format)
    assert "7 episodes" in judge(out, version)
