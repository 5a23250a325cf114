"""What has gone wrong for users of other exporters, tried in each of our formats."""

import multiprocessing
import os
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest

from tests.support.datasets import export, meta, only
from tests.support.episodes import ROBOT, alter, label, write_episode
from tests.support.formats import edit, read_dataset, snapshot, takes_in, write_take
from umi_daemon.export.dataset.staging import work_folder
from umi_daemon.model.errors import InvalidInputError

AWKWARD = '把"杯子"\'放到\n左/右\\ {x}\u2028|<b>🙂'


def kill_at(moment, takes, out, options):
    def die_at(reached, *_):
        if reached == moment:
            os.kill(os.getpid(), signal.SIGKILL)

    def watch(event, arguments):
        if event in ("open", "os.rename", "shutil.rmtree"):
            die_at(f"{event} {Path(str(arguments[0])).name}")

    sys.addaudithook(watch)
    export(takes, out, progress=die_at, **options)


def test_an_export_killed_at_any_stage_leaves_no_half_dataset(tmp_path, out, layout):
    def kill(moment, takes):
        arguments = (moment, takes, out, layout)
        process = multiprocessing.get_context("fork").Process(target=kill_at, args=arguments)
        process.start()
        process.join()
        assert process.exitcode == -signal.SIGKILL, moment

    takes = [write_take(tmp_path, number) for number in range(2)]
    kill("open report.html", takes)
    assert not out.exists()
    export(takes[:1], out, **layout)
    before = snapshot(out)
    stages = ["checking", "transcoding", "writing", *["joining"] * ("join_videos" in layout)]
    for moment in (*stages, "open umi_export.json.gz", "os.rename out"):
        kill(moment, takes)
        assert snapshot(out) == before, moment
    kill("os.rename new", takes)  # between the two renames
    assert not out.exists()
    kill(f"shutil.rmtree {work_folder(out).name}", takes[1:])
    assert takes_in(out) == [0, 1]
    export(takes, out, **layout)
    assert takes_in(out) == [0, 1] and not work_folder(out).exists()


def test_leaving_episodes_out_keeps_indices_contiguous_and_rows_on_their_frames(
    tmp_path, out, layout
):
    takes = [write_take(tmp_path, n, 0.2 if n == 3 else 1) for n in range(5)]
    edit(takes[1], review={"verdict": "fail"})
    export(takes, out, skip_suspect=True, **layout)
    assert takes_in(out) == [0, 2, 4]


def test_a_redone_take_leaks_no_frame_of_the_first_try(tmp_path, out):
    """Even under the same name and number, and with the first try in the cache."""
    path = write_take(tmp_path, 7, 1, id="first", number=0).rename(tmp_path / "take.mcap")
    export([path], tmp_path / "trial")
    write_take(tmp_path, 8, id="second", number=0).replace(path)
    export([path], out)
    assert takes_in(out) == [8]


def test_quantiles_equal_numpys_over_a_dataset_that_grew(tmp_path, out, layout):
    takes = [write_take(tmp_path, number, seconds) for number, seconds in enumerate([0.4, 1])]
    for take in takes:
        export([take], out, **layout)
    states = np.concatenate([episode.states for episode in read_dataset(out)])
    stats = meta(out, "stats")["observation.state"]
    for name in ("q01", "q10", "q50", "q90", "q99"):
        assert stats[name] == pytest.approx(np.quantile(states, int(name[1:]) / 100, axis=0))


def test_a_joint_that_never_moves_gives_finite_statistics_and_a_warning(tmp_path, out):
    stuck = alter("qpos", lambda sample: replace(sample, values=(*sample.values[:-1], 0.25)))
    summary = export([write_take(tmp_path, 0, faults=[stuck])], out)
    assert "right.gripper" in summary.notices[-1].message
    stats = meta(out, "stats")["observation.state"]
    assert (stats["std"][-1], stats["q01"][-1], stats["q99"][-1]) == (0, 0.25, 0.25)


def test_odd_picture_sizes_export(tmp_path, out, layout):
    camera = ROBOT["cameras"]["cam_high"] | {"width": 161, "height": 97}
    robot = ROBOT | {"cameras": {"cam_high": camera}}
    export([write_take(tmp_path, 1, settings={"robot": robot})], out, **layout)
    assert read_dataset(out)[0].videos[0][0].shape == (96, 160, 3)
    assert takes_in(out) == [1]


def test_an_awkward_instruction_survives_also_a_second_export(tmp_path, out, layout):
    export([write_take(tmp_path, 0, instruction=AWKWARD)], out, **layout)
    export([write_take(tmp_path, 1)], out, **layout)
    assert [episode.instruction for episode in read_dataset(out)] == [AWKWARD, "Take 1"]


def test_an_episode_too_long_for_v21_is_refused_by_name_before_any_transcoding(tmp_path, out):
    cameras = {"cam_high": ROBOT["cameras"]["cam_high"] | {"fps": 1}}
    slow = {"robot": ROBOT | {"fps": 1, "cameras": cameras}}
    long = write_episode(tmp_path / "long.mcap", "robot", 1030, settings=slow, picture=label)
    with pytest.raises(InvalidInputError, match=r"long\.mcap: it lasts 1030 s.*lerobot-v3"):
        export([long, write_take(tmp_path, 0, 3, settings=slow)], out, format="lerobot-v2.1")
    assert not (tmp_path / "cache").exists()


def test_a_value_beyond_float32_reaches_no_row_and_no_statistic(tmp_path, out):
    def far(sample):
        return replace(sample, pose=sample.pose._replace(position=(1e300, 0, 0)))

    take = write_episode(tmp_path / "a.mcap", faults=[alter("left_tracker", far, 1.2)])
    export([take], out, **only())
    assert pq.read_table(out / "data").num_rows == 35
    assert np.abs(meta(out, "stats")["action"]["max"]).max() <= 1
    flags = meta(out, "xumi_collection_devices")["episodes"][0]["flags"]
    assert "non_finite_value" in [flag["code"] for flag in flags]
