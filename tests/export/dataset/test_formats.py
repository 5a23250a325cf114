"""What is particular to LeRobot v2.1, training MCAP, joined videos and segments."""

from dataclasses import replace

import av
import numpy as np
import pyarrow.parquet as pq
import pytest
from pydantic import ValidationError

from tests.support.datasets import export, meta, only, pictures, rows, video_of
from tests.support.episodes import WALL_NS, alter, drop, frame_number, slot_number, write_episode
from tests.support.formats import (
    contents_of,
    decode,
    edit,
    lines,
    read_dataset,
    read_training_mcap,
    takes_in,
    write_take,
)
from umi_daemon.export.dataset import lerobot, training_mcap
from umi_daemon.export.dataset.formats import FORMATS
from umi_daemon.export.dataset.staging import Staging
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.jobs.models import Upload
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.progress import unobserved

MARKS = [(0.49, "Reach", True), (0.99, "Grasp", False), (1.49, "", True), (1.9, "Place", True)]


def test_v21_tells_each_episodes_quality_review_frame_rate_trial_and_score(tmp_path, out):
    spoil = alter("qpos", lambda s: replace(s, values=(np.nan, *s.values[1:])), 0.49, 0.51)
    takes = [
        write_take(tmp_path, 0, 1, trial=3, score=0.25),
        write_take(tmp_path, 1, 1, faults=[spoil, drop("cam_wrist", 0.59, 0.69)]),
    ]
    edit(takes[0], review={"verdict": "pass", "note": "Neat"}, score=0.75)
    export(takes, out, format="lerobot-v2.1")
    good, bad = lines(out, "episodes")
    assert (good["quality"], good["quality_issues"], good["measured_fps"]) == ("green", [], 30)
    assert (good["review"]["note"], good["trial"], good["score"]) == ("Neat", 3, 0.75)
    assert bad["quality"] == "red" and bad["measured_fps"] == pytest.approx(27, abs=0.2)
    assert "non_finite_value" in [issue["code"] for issue in bad["quality_issues"]]
    found = rows(out)
    assert found["observation.state"][45, 0] == pytest.approx(np.sin(0.5), abs=1e-3)
    assert not found["valid"][45]
    stats = lines(out, "episodes_stats")[1]["stats"]["action"]
    assert list(stats) == ["min", "max", "mean", "std", "count"]
    assert stats["mean"] == pytest.approx(found["action"][30:].mean(axis=0))
    assert (meta(out)["total_videos"], meta(out)["total_chunks"]) == (4, 1)


def test_training_mcap_has_the_vendors_topics_and_the_datasets_own_rows_and_frames(tmp_path, out):
    take = write_episode(tmp_path / "a.mcap", "dual_gripper_stereo", 0.5, id="a", marks=[0.25])
    export([take], out, format="mcap")
    export([take], tmp_path / "v3")
    metadata, topics = read_training_mcap(out / "a.train.mcap")
    table, names = rows(tmp_path / "v3"), meta(tmp_path / "v3")["features"]["action"]["names"]
    assert metadata["episode"] == {
        "episode_id": "a",
        "started_at_ms": str(WALL_NS // 10**6),
        "capture_mode": "dual_claw_head",
        "task_name": "Cups",
        "prompt": "Put the cup on the saucer",
    }
    assert metadata["xense_train_mcap"] == {
        "timing": "fixed_rate_grid",
        "fps": "30",
        "rows": "14",
        "state_dim": "29",
        "dimension_names": ",".join(names),
        "robot_type": "xtac_umi_g1",
        "tcp_frame_convention": "same-axes",
        "headset_mount": "head",
    }
    for key in ("observation.state", "action", "observation.tracker_confidence"):
        messages = topics[f"/train/{key.removeprefix('observation.')}"]
        assert [message["values"] for message in messages] == table[key].tolist()
    assert [row["valid"] for row in topics["/train/row"]] == table["valid"].tolist()
    subtasks = [message["subtask_name"] for message in topics["/events/subtask_state"]]
    assert subtasks == ["Subtask 1"] * 8 + ["Subtask 2"] * 6

    hand = ["fisheye", "tactile_1", "tactile_2"]
    cameras = [f"{side}/{camera}" for side in ("left", "right") for camera in hand]
    for place, camera in enumerate([*cameras, "head/left", "head/right"]):
        assert slot_number(decode(topics[f"/camera/{camera}/h264"][:1])[0]) == place
    wrist = topics["/camera/left/fisheye/h264"]
    assert np.array_equal(decode(wrist), pictures(video_of(tmp_path / "v3", "left_wrist")))
    assert [frame_number(picture) for picture in decode(wrist[9:])] == [9, 10, 11, 12, 13]
    assert wrist[3].timestamp.ToNanoseconds() == WALL_NS + 10**8


@pytest.mark.parametrize("options", [{"format": "mcap"}, {"join_videos": True}])
def test_av1_is_remuxed_too(tmp_path, out, options):
    export([write_take(tmp_path, number) for number in (1, 2)], out, codec="av1", **options)
    assert takes_in(out) == [1, 2]


def test_a_joined_video_is_the_episodes_own_frames_at_a_constant_rate(tmp_path, out):
    takes = [write_take(tmp_path, n, seconds) for n, seconds in enumerate([0.43, 0.03, 0.7])]
    export(takes, out, join_videos=True)
    export(takes, tmp_path / "apart")
    apart = [p for n in range(3) for p in pictures(video_of(tmp_path / "apart", "cam_high", n))]
    assert np.array_equal(pictures(video_of(out, "cam_high")), apart)
    with av.open(video_of(out, "cam_high")) as video:
        assert video.streams.video[0].average_rate == 30
        assert [f.pts * f.time_base * 30 for f in video.decode(video=0)] == list(range(35))
    assert len(list(out.rglob("*.mp4"))) == 2


def test_videos_of_different_quality_are_not_joined(tmp_path, out):
    takes = [write_take(tmp_path, 0), write_take(tmp_path, 1, settings={"quality": "high"})]
    with pytest.raises(InvalidInputError, match="Cups #0 and Cups #1 were encoded with different"):
        export(takes, out, join_videos=True)


def test_long_episodes_are_not_joined_where_lerobot_would_miss_their_frames(tmp_path, out):
    contents = contents_of([write_take(tmp_path, 0)], join_videos=True)
    (short,) = contents.episodes
    long = replace(short, entry=short.entry.model_copy(update={"frames": 9001}))
    contents, staging = replace(contents, episodes=[long] * 8), Staging(out, out, True)
    with pytest.raises(InvalidInputError, match=r"miss frames of it \d+ s into a joined video"):
        FORMATS["lerobot-v3"].write(contents, staging, unobserved)


def test_joining_is_refused_for_other_formats_and_for_uploads():
    with pytest.raises(ValidationError, match="only for the format lerobot-v3"):
        ExportOptions(format="mcap", join_videos=True)
    with pytest.raises(ValidationError, match="cannot grow by uploads"):
        Upload(join_videos=True)


@pytest.mark.parametrize(
    ("dataset_format", "data", "video"),
    [
        ("lerobot-v3", "chunk-001/file-000", "observation.images.cam_high/chunk-001/file-000"),
        (
            "lerobot-v2.1",
            "chunk-001/episode_001000",
            "chunk-001/observation.images.cam_high/episode_001000",
        ),
    ],
)
def test_the_thousand_and_first_episode_begins_a_new_chunk(
    tmp_path, out, dataset_format, data, video, monkeypatch
):
    assert FORMATS[dataset_format].rows_name(1000) == f"data/{data}.parquet"
    assert "chunk-000" in FORMATS[dataset_format].rows_name(999)
    monkeypatch.setattr(lerobot, "FILES_PER_CHUNK", 10)
    data, video = (name.replace("001000", "000010") for name in (data, video))
    contents = contents_of([write_take(tmp_path, 0, 0.1)], without_cameras=["cam_wrist"])
    (episode,) = contents.episodes
    contents = replace(contents, episodes=[episode] * 11)
    FORMATS[dataset_format].write(contents, Staging(out, out, True), unobserved)
    assert pq.read_table(out / f"data/{data}.parquet")["index"].to_pylist() == [30, 31, 32]
    assert (out / f"videos/{video}.mp4").exists()
    assert meta(out).get("total_chunks", 2) == len(list(out.glob("data/*"))) == 2


def test_training_mcap_files_go_into_chunks_before_a_hubs_folder_is_full(
    tmp_path, out, monkeypatch
):
    monkeypatch.setattr(training_mcap, "MAX_IN_ROOT", 2)
    takes = [write_take(tmp_path, number, 0.2) for number in range(3)]
    export(takes, out, format="mcap")
    last = (out / "chunk-000/e2.train.mcap").read_bytes()
    edit(takes[0], review={"verdict": "fail"})
    export(takes, out, format="mcap")
    assert (out / "e2.train.mcap").read_bytes() == last and not (out / "chunk-000").exists()


def test_loosen_drops_only_the_failed_part_and_each_segment_shows_its_own_frames(
    tmp_path, out, layout
):
    takes = [write_take(tmp_path, 0, 2, marks=MARKS), write_take(tmp_path, 1)]
    summary = export(takes, out, segments="loosen", **layout)
    assert [(each.instruction, each.frames) for each in read_dataset(out)] == [
        ("Take 0", list(range(60))),
        ("Reach", list(range(15))),
        ("Take 0 (subtask 3)", list(range(30, 45))),
        ("Place", list(range(45, 57))),
        ("Take 1", list(range(100, 115))),
    ]
    codes = [notice.code for notice in summary.notices]
    assert codes[:3] == ["failed_subtask", "unnamed_subtask", "short_subtask"]
    assert summary.notices[0].message.endswith("stays in the long episode as subtask_index 1")


def test_strict_drops_the_long_episode_only_if_a_subtask_failed(tmp_path, out):
    takes = [write_take(tmp_path, n, 1, marks=MARKS[: 2 - n]) for n in range(2)]
    edit(takes[1], subtask_names=["", "Lift"])
    export(takes, out, segments="strict")
    assert [each.instruction for each in read_dataset(out)] == ["Reach", "Take 1", "Reach", "Lift"]
    edit(takes[1], subtask_names=["", "Raise"])
    export(takes, out, segments="strict")
    assert [each.instruction for each in read_dataset(out)] == ["Reach", "Take 1", "Reach", "Raise"]


def test_a_handheld_segment_of_a_trimmed_take_holds_one_subtask_from_its_own_origin(tmp_path, out):
    take = write_episode(tmp_path / "a.mcap", seconds=1.5, marks=[0.7])
    export([take], out, segments="strict", trim_idle=True, **only())
    found = rows(out)
    whole, first, second = (found["episode_index"] == index for index in range(3))
    assert np.array_equal(found["capture_time"][whole], found["capture_time"][first | second])
    assert set(found["subtask_index"][first]) == {0} and set(found["subtask_index"][second]) == {1}
    anchors = [e["world_anchor"] for e in meta(out, "xumi_collection_devices")["episodes"]]
    assert anchors[0] == anchors[1] != anchors[2]
