"""The command that we print, through a real shell and the real hydra."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import umi
from tests.support.umi_store import export_for_umi, take

pytestmark = pytest.mark.samples

ONE_HAND = "train_diffusion_unet_timm_umi_workspace"
TWO_HANDS = "train_diffusion_unet_umi_bimanual_workspace"
VIT = {"model_name": "vit", "feature_aggregation": "attention", "transforms": ["crop"]}
RESNET = VIT | {"model_name": "resnet34.a1_in1k", "feature_aggregation": "avg"}
AWKWARD = """厨房 Bob's "cups", $HOME (a=1)"""


@pytest.fixture
def run(tmp_path, lerobot_python):
    """In a stand-in for UMI's repository, whose configurations have the shape of its own."""
    repository = tmp_path / "repository"
    (repository / "config/task").mkdir(parents=True)
    shutil.copy(Path(__file__).with_name("umi_scripts") / "train.py", repository)
    for name, task in ((ONE_HAND, "umi"), (TWO_HANDS, "umi_bimanual")):
        workspace = {
            "defaults": ["_self_", {"task": task}],
            "name": name,
            "task_name": "${task.name}",
            "shape_meta": "${task.shape_meta}",
            "policy": {"obs_encoder": VIT},
        }
        (repository / f"config/{name}.yaml").write_text(json.dumps(workspace))
        (repository / f"config/task/{task}.yaml").write_text("name: not ours")

    def run(script, *arguments):
        path = {"PATH": f"{lerobot_python('umi').parent}:{os.environ['PATH']}"}
        command = ["sh", "-c", script, "sh", *arguments]
        done = subprocess.run(command, cwd=repository, env=path, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def command_in_card(dataset):
    return (dataset / "README.md").read_text().split("```sh\n")[-1].removesuffix("```\n")


def test_the_printed_command_and_the_cards_find_a_folder_of_any_name(tmp_path, run):
    out = tmp_path / AWKWARD
    words = ("export", take(tmp_path, 0), "--out", out, "--trainer", "umi", "--workers", "1")
    done = umi(*words, env={"XDG_CACHE_HOME": str(tmp_path / "cache")})
    assert done.returncode == 0, done.stderr

    config = run(done.stdout.splitlines()[-1])
    assert config == run(f"DATASET=$1; {command_in_card(out)}", out)
    assert (config["name"], config["task_name"]) == (TWO_HANDS, "umi")
    assert config["policy"]["obs_encoder"] == VIT
    # What train.py and eval_real.py read.
    task = config["task"]
    assert task["dataset"]["dataset_path"] == str(out / "dataset.zarr.zip")
    assert config["shape_meta"] == task["shape_meta"] == task["dataset"]["shape_meta"]
    assert task["shape_meta"]["action"]["shape"] == [20]
    for key in ("camera0_rgb", "robot0_eef_pos", "robot0_gripper_width"):
        assert task["shape_meta"]["obs"][key]["horizon"] == 2
    assert task["pose_repr"] == {"obs_pose_repr": "relative", "action_pose_repr": "relative"}


@pytest.mark.parametrize(
    ("size", "encoder"), [(None, VIT), ("96x96", RESNET), ("128x96", RESNET | {"transforms": None})]
)
def test_the_command_suits_one_hand_and_the_pictures_size(tmp_path, run, size, encoder):
    out = tmp_path / "cups"
    summary = export_for_umi([take(tmp_path, 0)], out, hands="left", size=size)
    config = run(f"DATASET=../cups; {summary.training_command} task.dataset.cache_dir=lmdb")
    assert (config["name"], config["policy"]["obs_encoder"]) == (ONE_HAND, encoder)
    assert config["shape_meta"]["action"]["shape"] == [10]
    assert config["task"]["dataset"]["dataset_path"] == "../cups/dataset.zarr.zip"
