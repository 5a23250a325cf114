import json
import os
import subprocess

import av
import cv2
import numpy as np
import pytest

from tests.support.datasets import CHART, chart_jpeg, export, only, pictures, video_of
from tests.support.episodes import write_episode
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.export.video.planes import Warp
from umi_daemon.model.calibration import Fisheye

pytestmark = pytest.mark.samples

READ_CHART = """
import json, sys
from lerobot.datasets.lerobot_dataset import LeRobotDataset
seen = []
for backend in ("torchcodec", "pyav"):
    item = LeRobotDataset("local/chart", root=sys.argv[1], video_backend=backend)[3]
    for image in (value for key, value in item.items() if "images" in key):
        _, height, width = image.shape
        seen.append([image[:, height // 2, x * width // 12].tolist() for x in range(1, 12, 2)])
print(json.dumps(seen))
"""


@pytest.mark.parametrize(
    ("backend", "codec"), [("torchcodec", "h264"), ("pyav", "h264"), ("torchcodec", "av1")]
)
def test_lerobot_accepts_a_dataset_of_several_tasks(tmp_path, judge, backend, codec):
    files = [
        write_episode(tmp_path / "a.mcap", "dual_gripper_stereo", 1, instruction='叠"毛巾"\n/'),
        write_episode(tmp_path / "b.mcap", "dual_gripper_stereo", 0.5, h264=True, task_id="b"),
    ]
    export(files, tmp_path / "out", codec=codec)
    verdict = judge(tmp_path / "out", "v30", "--backend", backend)
    assert "2 episodes, 43 frames, 8 video keys" in verdict and "warn:" not in verdict


def test_both_of_lerobots_decoders_read_colours_within_three_levels(tmp_path, lerobot_python):
    chart = chart_jpeg((640, 480))
    take = write_episode(tmp_path / "a.mcap", seconds=0.5, picture=lambda *_: chart)
    export([take], tmp_path / "out", **only("left_wrist", "left_tactile_left"))
    offline = {"HF_HUB_OFFLINE": "1", "HF_HOME": str(tmp_path / "hub")}
    command = [lerobot_python(), "-c", READ_CHART, tmp_path / "out"]
    seen = np.array(json.loads(subprocess.check_output(command, env=os.environ | offline)))
    assert seen.shape == (4, *CHART.shape)
    assert np.abs(np.rint(seen * 255) - CHART).max() <= 3


def test_a_real_webcams_frame_without_huffman_tables_is_exported(tmp_path, samples):
    jpeg = (samples / "uvc_no_dht_640x480.jpg").read_bytes()
    take = write_episode(tmp_path / "a.mcap", seconds=0.3, picture=lambda *_: jpeg)
    assert export([take], tmp_path / "out", **only("left_wrist")).invalid_frames == 0
    expected = cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR_RGB)
    assert cv2.PSNR(pictures(video_of(tmp_path / "out", "left_wrist"))[0], expected) > 32


def bow_px(picture, near):
    """How far the chequer corners that lie `near` these points stray from one straight line."""
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 30, 0)
    corners = cv2.cornerSubPix(
        picture.to_ndarray(format="gray"), np.float32(near), (7, 7), (-1, -1), stop
    )
    x, y = corners.reshape(-1, 2).T
    return np.abs(np.polyval(np.polyfit(x, y, 1), x) - y).max()


def test_a_real_fisheyes_lines_come_out_straight(samples):
    lens = Fisheye(
        fx=302.453,
        fy=320.746,
        cx=496.64,
        cy=331.2,
        k=(-0.0437356, 0.0216925, -0.0263888, 0.0084123),
    )
    with av.open(str(samples / "fisheye_960x640.jpg")) as file:
        raw = next(file.decode(video=0))
    spec = VideoSpec(source_size=(960, 640), fps=30, codec="h264", quality="high", fisheye=lens)
    (straight,) = Warp(spec)([raw])
    assert bow_px(raw, [(333, 478), (418, 484), (526, 482), (634, 466), (715, 440)]) > 8
    assert bow_px(straight, [(296, 512), (406, 504), (529, 497), (657, 489), (784, 477)]) < 3
