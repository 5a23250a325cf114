import json

import av
import numpy as np
import pytest

from umi_daemon.model.errors import InvalidInputError
from umi_daemon.sim.footage import Footage, choose_cameras
from umi_daemon.sim.pictures import decoded

V21 = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"
V30 = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
FIRST_FILES = {
    V21: "videos/chunk-000/{}/episode_000000.mp4",
    V30: "videos/{}/chunk-000/file-000.mp4",
}
GREYS = {"images.cam_high": 20, "images.left_wrist": 100, "images.right_wrist": 180}


def write_info(folder, video_path, dtype="video"):
    (folder / "meta").mkdir()
    info = {"video_path": video_path, "features": {key: {"dtype": dtype} for key in GREYS}}
    (folder / "meta/info.json").write_text(json.dumps(info))


def write_dataset(folder, template):
    """Three frames a camera, each 20 levels lighter than the last."""
    write_info(folder, template)
    for key, grey in GREYS.items():
        path = folder / FIRST_FILES[template].format(key)
        path.parent.mkdir(parents=True)
        with av.open(path, "w") as container:
            stream = container.add_stream("libx264", rate=30, width=96, height=64)
            for level in (grey, grey + 20, grey + 40):
                frame = av.VideoFrame.from_ndarray(np.full((64, 96, 3), level, np.uint8))
                container.mux(stream.encode(frame))
            container.mux(stream.encode())
    return path


@pytest.mark.parametrize("template", [V21, V30])
def test_each_camera_loops_its_own_video_at_its_own_size(tmp_path, template):
    write_dataset(tmp_path, template)
    footage = Footage(tmp_path, (640, 480))
    for slot, grey in (("head_left", 20), ("head_right", 20), ("right_wrist", 180)):
        images = [decoded(footage.picture(slot, n).numbered(n)) for n in range(5)]
        assert images[0].shape == (480, 640, 3)
        levels = [np.median(image) - grey for image in images]
        assert levels == pytest.approx([0, 20, 40, 0, 20], abs=4)


def test_cameras_are_matched_by_name_and_one_camera_can_serve_all():
    vendor = ["left_tactile_left", "right_wrist", "left_wrist", "head_right", "head_left"]
    assert choose_cameras(vendor) == {slot: slot for slot in vendor[1:]}
    assert set(choose_cameras(["top"]).values()) == {"top"}


@pytest.mark.parametrize(
    ("spoil", "complaint"),
    [
        (lambda folder: None, "no meta/info.json"),
        (lambda folder: write_info(folder, None, "image"), "has no videos"),
        (lambda folder: write_info(folder, "{unheard_of}.mp4"), "video_path"),
        (lambda folder: write_info(folder, V30), "file-000.mp4: missing"),
        (lambda folder: write_dataset(folder, V21).write_text("git-lfs"), "not a video"),
    ],
)
def test_a_bad_dataset_is_refused_by_name(tmp_path, spoil, complaint):
    spoil(tmp_path)
    with pytest.raises(InvalidInputError, match=complaint) as refusal:
        Footage(tmp_path, (640, 480))
    assert str(tmp_path) in refusal.value.message
