"""Datasets in joint space for other people's URDFs, and in the hands of the real lerobot."""

import numpy as np
import pytest

from tests.support.datasets import export, meta
from tests.support.joint_space import NO_CAMERA, STATE, TINY, UR5E, assert_retraces, write_take
from tests.support.lerobot import LerobotError
from tests.trainers.test_lerobot_training import SMALL, train
from umi_daemon.export.dataset.training import training_in

pytestmark = pytest.mark.samples


def test_the_export_for_each_sample_urdf_retraces_both_hands(samples, demonstration, tmp_path):
    full = export([demonstration.file], tmp_path / "full", **NO_CAMERA)
    files = sorted((samples / "urdf").glob("*.urdf"))
    assert files
    for file in files:
        # Their speeds may be placeholders.
        options = NO_CAMERA | {"robot": file.read_text(), "joint_speeds": [3]}
        summary = export([demonstration.file], tmp_path / file.stem, **options)
        assert list(meta(summary.out, "robot")["arms"]) == ["left", "right"]
        assert summary.frames > 0.9 * full.frames, (file.name, summary.notices)
        assert_retraces(summary.out, full.out, options["robot"])


def test_lerobot_loads_it_trains_on_it_and_merges_no_two_placements(lerobot, tmp_path):
    takes, options = [write_take(tmp_path / "a.mcap")], UR5E | TINY | {"trainer": "lerobot"}
    out = export(takes, tmp_path / "out", **options).out

    lerobot("reading.verdict", out)
    checkpoint = train(lerobot, f"{training_in(out).command(out)} {SMALL['act']}", tmp_path)

    assert lerobot("training.input_shapes", checkpoint)[STATE] == (14,)
    moved = {side: np.add(base, [0.01] + [0] * 6).tolist() for side, base in UR5E["base"].items()}
    other = export(takes, tmp_path / "other", **options | {"base": moved}).out
    with pytest.raises(LerobotError, match="features"):
        lerobot("editing.merge", [out, other], tmp_path / "merged")
