import os
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.datasets import (
    CHART,
    CountingExecutor,
    chart_error,
    chart_jpeg,
    export,
    frame_numbers,
    meta,
    only,
    pictures,
    plan,
    rows,
    video_of,
    write,
)
from tests.support.episodes import RECIPE, alter, slot_number, write_episode
from tests.support.formats import edit, write_take
from umi_daemon.export.cache import Cache
from umi_daemon.export.dataset.staging import files_in, staged, work_folder
from umi_daemon.export.prepare.preparer import Preparer
from umi_daemon.model.episode import Sidecar, sidecar_path
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.model.files import write_json
from umi_daemon.recording.reader import EpisodeReader

SMALL = "left_tactile_left"
AWKWARD = '把"杯子"放到\n左/右 {x}'
LEVELS = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}


@pytest.fixture(scope="module")
def takes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("takes")
    files = [
        write_episode(folder / f"{n}.mcap", seconds=1 + n / 5, number=n, id=f"e{n}", marks=[0.5])
        for n in range(3)
    ]
    edits = Sidecar(episode_id="e1", instruction=AWKWARD, subtask_names=["Reach"])
    write_json(sidecar_path(files[1]), edits)
    return files


@pytest.fixture(scope="module")
def dataset(takes):
    out = takes[0].parent / "out"
    export(takes, out)
    return out


def episodes_table(dataset):
    return pq.read_table(dataset / "meta/episodes").to_pylist()


def test_every_row_shows_its_own_frame_of_every_camera(dataset):
    features = meta(dataset)["features"]
    slots = [key.split(".")[-1] for key in features if features[key]["dtype"] == "video"]
    assert len(slots) == 6
    for index, entry in enumerate(episodes_table(dataset)):
        for slot in slots:
            video, step = video_of(dataset, slot, index), 4 if "tactile" in slot else 1
            assert frame_numbers(video) == [row * step for row in range(entry["length"])]
    last = [pictures(video_of(dataset, slot))[-1] for slot in slots]
    assert [slot_number(picture) for picture in last] == list(range(6))
    assert [list(p.shape) for p in last] == [
        features[f"observation.images.{s}"]["shape"] for s in slots
    ]


def test_indices_are_contiguous_and_each_episode_keeps_its_instruction(dataset):
    found, lengths = rows(dataset), [29, 35, 41]
    assert found["index"].tolist() == list(range(105))
    assert np.array_equal(found["episode_index"], np.repeat([0, 1, 2], lengths))
    assert np.array_equal(found["task_index"], np.repeat([0, 1, 0], lengths))
    assert np.array_equal(found["timestamp"], np.float32(found["frame_index"] / 30))
    assert pq.read_table(dataset / "meta/tasks.parquet")["task"].to_pylist()[1] == AWKWARD
    second = episodes_table(dataset)[1]
    assert (second["tasks"], second["dataset_from_index"], second["dataset_to_index"]) == (
        [AWKWARD],
        29,
        64,
    )


def test_statistics_equal_numpys_over_the_dataset_and_over_each_episode(dataset):
    found, stored, second = rows(dataset), meta(dataset, "stats"), episodes_table(dataset)[1]
    for key, values in found.items():
        values = values.astype(float).reshape(105, -1)
        of_second = {name: second[f"stats/{key}/{name}"] for name in stored[key]}
        for stats, part in ((stored[key], values), (of_second, values[29:64])):
            expected = {name: getattr(part, name)(axis=0) for name in ("min", "max", "mean", "std")}
            expected |= {name: np.quantile(part, q, axis=0) for name, q in LEVELS.items()}
            for name, value in (expected | {"count": [len(part)]}).items():
                assert stats[name] == pytest.approx(value, rel=1e-12, abs=1e-9), (key, name)


def test_the_sidecars_say_where_each_episode_came_from(dataset):
    devices, extrinsics = (
        meta(dataset, "xumi_collection_devices"),
        meta(dataset, "taccap_extrinsics"),
    )
    second = devices["episodes"][1]
    assert len(devices["devices"]) == len(extrinsics["profiles"]) == 1
    assert devices["devices"][second["device"]]["grippers"]["left"]["serial"] == "GRIPPER-left"
    assert second["world_anchor"]["position"] == pytest.approx([1, 2, 1.6])
    assert second["world_anchor"]["yaw_deg"] == pytest.approx(28.648, abs=1e-3)
    assert [subtask["name"] for subtask in second["subtasks"]] == ["Reach", ""]
    assert [each["source_episode_id"] for each in extrinsics["episodes"]] == ["e0", "e1", "e2"]


def test_colours_and_their_statistics_match_the_chart(out):
    chart = chart_jpeg((640, 480))
    take = write_episode(out.with_name("a.mcap"), seconds=0.5, picture=lambda *_: chart)
    export([take], out, **only("left_wrist", SMALL))
    for slot in ("left_wrist", SMALL):
        assert chart_error(pictures(video_of(out, slot))[3]) <= 3
        stats = meta(out, "stats")[f"observation.images.{slot}"]
        assert np.ravel(stats["mean"]) == pytest.approx(CHART.mean(axis=0) / 255, abs=0.025)
        assert np.ravel(stats["std"]) == pytest.approx(CHART.std(axis=0) / 255, abs=0.025)
        assert np.ravel(stats["q90"]) == pytest.approx([245 / 255] * 3, abs=0.025)


@pytest.mark.parametrize(
    ("options", "recorded", "shape"),
    [
        ({"raw_tactile": True}, "raw", [480, 640, 3]),
        ({"recipes": {"*": RECIPE}}, "supplied_recipe", [160, 96, 3]),
    ],
)
def test_the_dataset_records_how_a_missing_recipe_was_dealt_with(out, options, recorded, shape):
    take = write_episode(
        out.with_name("a.mcap"),
        seconds=0.3,
        cameras={SMALL: {"tactile_recipe": None}},
        settings={"tactile_orientation": "portrait"},
    )
    export([take], out, **only(SMALL), **options)
    feature = meta(out)["features"][f"observation.images.{SMALL}"]
    assert (feature["shape"], feature["info"]["taccap.rectified"]) == (shape, recorded != "raw")
    assert meta(out, "xumi_collection_devices")["exports"]["export_0"][SMALL]["tactile"] == recorded


def test_a_gripper_that_never_moves_gives_finite_statistics_and_a_warning(out):
    shut = alter("left_encoder", lambda sample: replace(sample, angle_rad=-0.03))
    summary = export([write_episode(out.with_name("a.mcap"), faults=[shut])], out, **only())
    assert summary.notices[-1].message.endswith(": left_gripper.pos")
    assert [values[9] for values in meta(out, "stats")["action"].values() if values[1:]] == [0] * 9


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_a_bit_of_a_picture(path):
    with EpisodeReader.open(path) as reader:
        offset = reader.frames(SMALL).offset[8] + 900
    content = bytearray(path.read_bytes())
    content[offset] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [cut_short, flip_a_bit_of_a_picture])
def test_a_damaged_file_is_named_and_the_rest_can_be_exported(takes, out, damage):
    bad = write_episode(out.with_name("bad.mcap"), seconds=1, number=1)
    damage(bad)
    files = [takes[0], bad, takes[2]]
    with pytest.raises(InvalidInputError, match=r"bad.mcap: .*damaged.*--skip-blocked"):
        export(files, out, **only(SMALL))
    assert not out.exists()
    summary = export(files, out, **only(SMALL), skip_blocked=True)
    assert summary.episode_ids == ["e0", "e2"]
    assert any("bad.mcap" in notice.message for notice in summary.notices)
    assert len(frame_numbers(video_of(out, SMALL, 1))) == 41


def test_a_plan_is_carried_out_whatever_became_of_the_sidecars(tmp_path, out):
    take = write_take(tmp_path, 0)
    planned = plan(take)
    edit(take, instruction="Edited since", review={"verdict": "fail"})
    write(planned, out)
    assert episodes_table(out)[0]["tasks"] == ["Take 0"]
    write_take(tmp_path, 1).replace(take)
    with pytest.raises(InvalidInputError, match=r"0\.mcap: it was replaced"):
        write(planned, out, replace=True)


@pytest.mark.parametrize("stage", ["checking", "transcoding", "writing"])
def test_a_cancelled_export_leaves_the_earlier_one_as_it_was(takes, out, stage):
    def cancel(reached, done, total):
        if reached == stage:
            raise KeyboardInterrupt

    export(takes[:1], out, **only(SMALL))
    before = {name: (out / name).read_bytes() for name in files_in(out)}
    with pytest.raises(KeyboardInterrupt):
        export(takes, out, progress=cancel, **only(SMALL))
    assert {name: (out / name).read_bytes() for name in files_in(out)} == before
    assert not work_folder(out).exists()
    assert len(export(takes, out, **only(SMALL)).episode_ids) == meta(out)["total_episodes"] == 3


@pytest.mark.parametrize("ours", [False, True])
def test_a_folder_with_a_file_that_no_export_wrote_is_left_alone(takes, out, ours):
    out.mkdir()
    if ours:
        export(takes[:1], out, **only())
    (out / "notes.txt").write_text("mine")
    with pytest.raises(ConflictError, match=r"notes.txt"):
        export(takes, out, **only())
    assert (out / "notes.txt").read_text() == "mine"


def test_two_exports_cannot_write_one_folder_at_once(takes, out):
    with staged(out), pytest.raises(ConflictError, match="another export"):
        export(takes, out)


def test_a_dataset_that_a_killed_export_had_moved_aside_comes_back(takes, out):
    export(takes[:1], out, **only())
    (work_folder(out) / "new").mkdir(parents=True)
    out.rename(work_folder(out) / "old")
    with pytest.raises(KeyboardInterrupt), staged(out):
        raise KeyboardInterrupt
    assert meta(out)["total_episodes"] == 1


@pytest.mark.parametrize(("hard_links", "links"), [(False, 1), (True, 2)])
def test_videos_are_copies_unless_links_are_asked_for(takes, out, hard_links, links):
    export(takes[:1], out, hard_links=hard_links, **only(SMALL))
    assert video_of(out, SMALL).stat().st_nlink == links


def test_only_what_the_cache_lacks_is_transcoded_and_the_longest_first(takes, tmp_path):
    def transcoded(files, *slots, **options):
        with CountingExecutor() as executor:
            Preparer(Cache(tmp_path), executor).prepare(
                plan(*files, **only(*slots), **options).takes
            )
        return [(job.slot, len(job.times_ns)) for job in executor.jobs]

    other = "right_tactile_left"
    assert transcoded(takes, SMALL) == [(SMALL, 41), (SMALL, 35), (SMALL, 29)]
    assert transcoded(takes, SMALL, tcp_frame="mirrored-v1") == []
    assert transcoded(takes[:1], SMALL, other) == [(other, 29)]
    assert transcoded(takes[:1], SMALL, segments="loosen") == [(SMALL, 15), (SMALL, 14)]
    assert transcoded(takes[:1], SMALL, codec="av1") == [(SMALL, 29)]
    os.truncate(next(tmp_path.glob("e2/*.mp4")), 100)
    assert transcoded(takes, SMALL) == [(SMALL, 41)]
