"""Stanford UMI's own loader reads our store, and gives what truly happened."""

import io
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path

import av
import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image
from scipy.spatial.transform import Rotation

from tests.support.datasets import chart_error
from tests.support.demonstration import assert_near, makers_width_m, matrices
from tests.support.episodes import (
    WALL_NS,
    label,
    lose_tracking,
    true_angle,
    true_tcp,
    write_episode,
)
from tests.support.formats import edit
from tests.support.mcap_files import reference_messages
from tests.support.umi_store import SLOTS, export_for_umi, read_store, shown, take
from umi_daemon.deploy import Deployment
from umi_daemon.export.plan.trainers import TRAINERS

pytestmark = pytest.mark.samples

STEP = 2  # rows
LEAST_ROWS = TRAINERS["umi"].least_rows
# UMI's X is to the right, its Y down and its Z forward. Our X is forward, Y left and Z up.
UMI_AXES = matrices(
    [0, 0, 0], Rotation.from_matrix(np.array([[0, -1, 0], [0, 0, -1], [1, 0, 0]]).T)
)
ELSEWHERE = matrices([3.0, -1.0, -0.8], Rotation.from_euler("xyz", [20, -50, 77], degrees=True))
HANDS = {
    "both": ["right", "left"],
    "left": ["left"],
    "cut": ["right"],
    "changed": ["right", "left"],
}


class Synthetic:
    """What happens in every take of `write_episode`, as a `Demonstration` would tell it."""

    def poses(self, hand, times_s):
        since_s = np.asarray(times_s) - WALL_NS / 1e9
        return true_tcp(hand, since_s.ravel()).reshape(*since_s.shape, 4, 4)

    def widths_m(self, hand, times_s):
        return makers_width_m(np.vectorize(true_angle)(hand, np.asarray(times_s) - WALL_NS / 1e9))


@dataclass(frozen=True)
class Loaded:
    folder: Path
    samples: dict  # each key's values, by sample
    times_s: np.ndarray  # of the dataset's rows
    observed: np.ndarray  # the rows that each sample should observe
    acted: np.ndarray  # and those of its actions

    @classmethod
    def read(cls, folder):
        table = pq.read_table(folder / "meta/rows", partitioning=None)
        samples = dict(np.load(f"{folder}.npz"))
        rows = samples.pop("row")
        first_rows = rows - table["frame_index"].to_numpy()[rows]
        observed = np.column_stack([np.maximum(rows - STEP, first_rows), rows])
        acted = rows[:, None] + STEP * np.arange(16)
        return cls(folder, samples, table["capture_time"].to_numpy(), observed, acted)

    def poses(self, robot, suffix=""):
        keys = (f"robot{robot}_eef_{name}{suffix}" for name in ("pos", "rot_axis_angle"))
        return as_matrices(np.concatenate([self.samples[key] for key in keys], axis=-1))

    def pictures(self, camera):
        return np.moveaxis(self.samples[f"camera{camera}_rgb"], -3, -1)


def as_matrices(values):
    """From a position and two rows of a rotation."""
    x, y = values[..., 3:6], values[..., 6:9]
    poses = np.tile(np.eye(4), (*values.shape[:-1], 1, 1))
    poses[..., :3, :3], poses[..., :3, 3] = np.stack([x, y, np.cross(x, y)], -2), values[..., :3]
    return poses


def psnr_db(picture, source):
    return 10 * np.log10(255**2 / np.mean((np.asarray(picture, float) - source) ** 2))


def centre_square(rgb):
    return cv2.resize(rgb[:, 80:560], (224, 224), interpolation=cv2.INTER_AREA)


@pytest.fixture(scope="module")
def loaded(tmp_path_factory, demonstration, samples, lerobot_python):
    """One run of the judge reads them all, since PyTorch is slow to load."""
    folder = tmp_path_factory.mktemp("umi")
    export_for_umi([demonstration.file], folder / "both")
    export_for_umi([demonstration.file], folder / "left", hands="left")

    cut = take(folder, 0, 3, faults=[lose_tracking("right_tracker", 1.3, 1.7)])
    export_for_umi([cut], folder / "cut", hands="right")

    takes = [take(folder, number, 1.2) for number in (1, 2, 3)]
    export_for_umi(takes[:2], folder / "changed")
    edit(takes[0], review={"verdict": "fail"})
    export_for_umi(takes, folder / "changed")

    export_for_umi([take(folder, 4, (LEAST_ROWS + 1.05) / 30)], folder / "shortest")

    names = [*HANDS, "shortest"]
    script = Path(__file__).with_name("umi_scripts") / "load.py"
    done = subprocess.run(
        [lerobot_python("umi"), "-B", script, *(folder / name for name in names)],
        env=os.environ | {"PYTHONPATH": str(samples / "stanford_umi")},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return {name: Loaded.read(folder / name) for name in names}


@pytest.fixture(scope="module")
def frames(demonstration):
    """The demonstration's wrist frame that is nearest to a time, as the camera gave it."""
    topics = reference_messages(demonstration.file)
    found = {
        slot: {m.publish_time / 1e9: image.data for m, image in topics[f"/camera/{slot}/jpeg"]}
        for slot in ("left_wrist", "right_wrist")
    }

    def nearest(slot, time_s):
        jpeg = found[slot][min(found[slot], key=lambda stamp_s: abs(stamp_s - time_s))]
        return np.array(Image.open(io.BytesIO(jpeg)))

    return nearest


@pytest.mark.parametrize("name", HANDS)
def test_observations_and_actions_are_the_true_relative_motion(loaded, demonstration, name):
    data, hands = loaded[name], HANDS[name]
    truth = demonstration if name in ("both", "left") else Synthetic()
    true = [truth.poses(hand, data.times_s) @ UMI_AXES for hand in hands]
    from_now = [np.linalg.inv(each[data.observed[:, -1:]]) for each in true]
    assert data.samples["action"].shape[1:] == (16, 10 * len(hands))

    for robot, hand in enumerate(hands):
        actions = data.samples["action"][..., 10 * robot : 10 * robot + 10]
        assert np.abs(actions[..., :3]).max() > 0.05
        assert_near(as_matrices(actions), from_now[robot] @ true[robot][data.acted])
        assert_near(data.poses(robot), from_now[robot] @ true[robot][data.observed])
        widths_m = truth.widths_m(hand, data.times_s)
        assert np.abs(actions[..., 9] - widths_m[data.acted]).max() < 1e-3
        observed_m = data.samples[f"robot{robot}_gripper_width"][..., 0]
        assert np.abs(observed_m - widths_m[data.observed]).max() < 1e-3
        if len(hands) == 2:
            seen = data.poses(robot, f"_wrt{1 - robot}")
            assert_near(seen, from_now[1 - robot] @ true[robot][data.observed])
        else:  # from the start of the whole take, even after a cut
            turned = np.linalg.inv(true[0][0]) @ true[0][data.observed]
            seen = data.samples["robot0_eef_rot_axis_angle_wrt_start"]
            assert np.abs(seen - turned[..., :2, :3].reshape(seen.shape)).max() < np.radians(0.5)


def test_no_sample_reaches_across_a_cut_and_both_stretches_end_as_the_take_does(loaded):
    data = loaded["cut"]
    store = read_store(data.folder)
    assert len(store["episode_ends"]) == 2
    assert len(data.acted) == len(data.times_s) - 2 * (LEAST_ROWS - 1)
    assert np.abs(np.diff(data.times_s[data.acted]) - STEP / 30).max() < 1e-4

    start, end = (
        matrices(values[:, :3], Rotation.from_rotvec(values[:, 3:].copy()))
        for values in (store["robot0_demo_start_pose"], store["robot0_demo_end_pose"])
    )
    first, last = Synthetic().poses("right", data.times_s[[0, -1]]) @ UMI_AXES
    assert_near(np.linalg.inv(start) @ end, np.linalg.inv(first) @ last)


def test_pictures_are_of_their_own_rows_after_takes_came_and_went(loaded):
    data = loaded["changed"]
    numbers = np.add.outer([200, 300], range(len(data.times_s) // 2)).ravel()
    assert set(numbers[data.observed[:, 1]] // 100) == {2, 3}
    for camera, slot in enumerate(("right_wrist", "left_wrist")):
        for pictures, rows in zip(data.pictures(camera), data.observed, strict=True):
            rows = rows if rows[1] - rows[0] == STEP else rows[[1, 1]]  # as it pads pictures
            assert list(map(shown, pictures)) == [(slot, number) for number in numbers[rows]]
            assert chart_error(pictures[1]) <= 3


def test_an_episode_of_the_least_length_gives_one_sample(loaded):
    data = loaded["shortest"]
    assert (len(data.times_s), len(data.acted)) == (LEAST_ROWS, 1)


def observations(data, demonstration, frames, indices):
    """Of a robot that does as the demonstration did, in another frame."""
    deployment = Deployment(data.folder)
    wanted = set(data.observed[indices].ravel())
    for row, time_s in enumerate(data.times_s):
        for hand in deployment.hands:
            deployment.add_pose(hand, ELSEWHERE @ demonstration.poses(hand, time_s), time_s)
            deployment.add_width(hand, demonstration.widths_m(hand, time_s), time_s)
            if row in wanted:
                deployment.add_frame(f"{hand}_wrist", frames(f"{hand}_wrist", time_s), time_s)
        if row in indices:
            yield row, deployment, deployment.observe()


@pytest.mark.parametrize("name", ["both", "left"])
def test_deploy_sees_what_the_loader_gives_and_retraces_its_actions(
    loaded, demonstration, frames, name
):
    data = loaded[name]
    indices = [0, 30, 60, len(data.acted) - 1]
    for index, deployment, observation in observations(data, demonstration, frames, indices):
        assert observation.inputs.keys() == data.samples.keys() - {"action"}
        for key, (live,) in observation.inputs.items():
            sample = data.samples[key][index]
            assert (live.shape, live.dtype) == (sample.shape, np.float32)
            if key.endswith("_rgb"):
                assert psnr_db(sample, 255 * live) > 30
            else:
                assert np.abs(live - sample).max() < (np.radians(0.5) if "_rot_" in key else 1e-3)

        times_s = data.times_s[data.acted[index]]
        targets = deployment.targets(data.samples["action"][index][None], observation)
        assert [target.time_s for target in targets] == pytest.approx(times_s, abs=1e-5, rel=0)
        for hand in deployment.hands:
            true = ELSEWHERE @ demonstration.poses(hand, times_s)
            assert_near([target.poses[hand] for target in targets], true)
            widths_m = [target.widths_m[hand] for target in targets]
            assert widths_m == pytest.approx(demonstration.widths_m(hand, times_s), abs=1e-3)


def test_the_simulators_pictures_are_the_centre_squares_of_their_instants(loaded, frames):
    data = loaded["both"]
    for camera, slot in enumerate(("right_wrist", "left_wrist")):
        for picture, row in zip(data.pictures(camera)[30], data.observed[30], strict=True):
            earlier, own, later = (
                psnr_db(picture, centre_square(frames(slot, time_s)))
                for time_s in data.times_s[row - 1 : row + 2]
            )
            assert own > max(30, earlier, later)


def test_each_quality_is_truer_and_larger_than_the_next_on_real_footage(samples, tmp_path):
    video = min((samples / "robot_episode").glob("videos/*/*wrist*/*.mp4"))
    with av.open(video) as container:
        decoded = [frame for n, frame in enumerate(container.decode(video=0)) if n % 12 == 0]
    jpegs = [cv2.imencode(".jpg", f.to_ndarray(format="bgr24"))[1].tobytes() for f in decoded]
    sources = np.array([centre_square(np.array(Image.open(io.BytesIO(each)))) for each in jpegs])

    def picture(number, size, slot):
        return jpegs[number] if SLOTS[slot] == "left_wrist" else label(number, size, slot)

    decibels, sizes = [], []
    for quality in ("compact", "standard", "high"):
        path, out = tmp_path / f"{quality}.mcap", tmp_path / quality
        write_episode(path, seconds=1.1, picture=picture, settings={"quality": quality})
        export_for_umi([path], out, hands="left")
        pictures = read_store(out)["camera0_rgb"]
        decibels.append(psnr_db(pictures, sources[: len(pictures)]))
        sizes.append((out / "dataset.zarr.zip").stat().st_size)
    assert decibels[0] > 40 and np.diff(decibels).min() > 0.5
    assert sizes[2] > 1.3 * sizes[1] > 1.3**2 * sizes[0]
