"""Stanford UMI's store, read without UMI. Its own loader is the judge in `tests/trainers/`."""

import re
import shutil
import tracemalloc
from zipfile import ZipFile

import numpy as np
import pytest

from tests.support.datasets import chart_error
from tests.support.episodes import lose_tracking
from tests.support.formats import edit, snapshot
from tests.support.umi_store import FILMED, export_for_umi, read_store, shown, take
from umi_daemon.export.dataset.long_zip import read_next, write_zip
from umi_daemon.model.errors import ConflictError

STORE = "dataset.zarr.zip"
ROWS = 32  # of a take of 1.1 s


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("umi")
    export_for_umi([take(folder, number) for number in (0, 1)], folder / "out")
    take(folder, 2)
    return folder


@pytest.fixture
def takes(original, tmp_path):
    """Three, of which `out` has the first two."""
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return sorted(tmp_path.glob("*.mcap"))


@pytest.fixture(scope="module")
def store(original):
    return read_store(original / "out")


def poses(store, robot="robot0"):
    return np.hstack([store[f"{robot}_eef_pos"], store[f"{robot}_eef_rot_axis_angle"]])


def test_the_store_has_the_arrays_of_umis_own(store):
    expected = {"episode_ends": ((2,), "int64")}
    for number in (0, 1):
        expected |= {
            f"robot{number}_eef_pos": ((2 * ROWS, 3), "float32"),
            f"robot{number}_eef_rot_axis_angle": ((2 * ROWS, 3), "float32"),
            f"robot{number}_gripper_width": ((2 * ROWS, 1), "float32"),
            f"robot{number}_demo_start_pose": ((2 * ROWS, 6), "float64"),
            f"robot{number}_demo_end_pose": ((2 * ROWS, 6), "float64"),
            f"camera{number}_rgb": ((2 * ROWS, 224, 224, 3), "uint8"),
        }
    assert {name: (each.shape, each.dtype.name) for name, each in store.items()} == expected
    assert store["episode_ends"].tolist() == [ROWS, 2 * ROWS]


def test_a_row_has_the_centre_square_of_its_own_frame_in_true_colours(store):
    frames = [*range(ROWS), *range(100, 100 + ROWS)]
    for key, slot in (("camera0_rgb", "right_wrist"), ("camera1_rgb", "left_wrist")):
        assert list(map(shown, store[key])) == [(slot, frame) for frame in frames]
        assert max(map(chart_error, store[key])) <= 3
        edges = store[key][:, 150, [0, -1]].astype(int)  # where any of the margins would show
        assert np.abs(edges - [(10, 10, 10), (40, 40, 200)]).max() <= 3


def test_the_card_names_what_the_store_has(original, store):
    card = (original / "out/README.md").read_text()
    features = card[card.index("## Features") : card.index("## Training")]
    assert set(re.findall(r"^\| `\w+/(\w+)`", features, re.MULTILINE)) == store.keys()
    assert re.search(r"`data/camera0_rgb` \| 224 x 224.* `right_wrist`", features)
    assert re.search(r"`data/robot1_eef_pos` \| .* left TCP", features)
    assert "X right, Y down, Z forward" in features and "observation." not in features


def test_adding_removing_and_relabelling_give_the_files_of_a_fresh_export(takes, out):
    def assert_as_fresh(sources, wanted, kept):
        assert export_for_umi(sources, out).kept_episodes == kept
        fresh = out.with_name(f"fresh-{kept}-{len(sources)}")
        export_for_umi(wanted, fresh)
        assert snapshot(out) == snapshot(fresh)

    assert_as_fresh(takes[2:], takes, kept=2)
    edit(takes[1], review={"verdict": "fail"})
    assert_as_fresh(takes, takes[::2], kept=2)
    assert shown(read_store(out)["camera1_rgb"][ROWS]) == ("left_wrist", 200)

    before = (out / STORE).stat().st_ino
    edit(takes[0], instruction="Stack the cups")
    assert_as_fresh(takes, takes[::2], kept=1)
    assert (out / STORE).stat().st_ino == before


def add_an_array(store):
    with ZipFile(store, "a") as file:
        file.writestr("data/mask/.zarray", "{}")


def flip_a_bit(store):
    content = bytearray(store.read_bytes())
    content[len(content) // 2] ^= 1
    store.write_bytes(content)


def overwrite(store):
    store.write_bytes(bytes(store.stat().st_size))


@pytest.mark.parametrize("change", [add_an_array, flip_a_bit, overwrite])
def test_nothing_is_added_to_a_store_that_was_changed(takes, out, change):
    change(out / STORE)
    before = snapshot(out)
    with pytest.raises(ConflictError, match=f"cannot be added to, as {STORE} was changed"):
        export_for_umi(takes, out)
    assert snapshot(out) == before


def test_an_edited_task_configuration_stays(takes, out):
    task = out / "umi_task.yaml"
    edited = task.read_text().replace("val_ratio: 0.05", "val_ratio: 0.2")
    task.write_text(edited)
    assert export_for_umi(takes[1:], out).frames == 3 * ROWS
    assert task.read_text() == edited and "val_ratio: 0.2" in edited


def test_the_stretches_of_a_take_or_of_a_subtask_share_its_start_and_end(tmp_path, out):
    faults = [lose_tracking("right_tracker", 2.4, 2.8)]
    cut = take(tmp_path, 0, 4, marks=[1.19], faults=faults)
    export_for_umi([cut], out, segments="loosen", hands="right")
    store = read_store(out)
    episodes = np.split(np.arange(len(poses(store))), store["episode_ends"][:-1])
    frames = [[shown(store["camera0_rgb"][row])[1] for row in rows] for rows in episodes]
    assert all(each == list(range(each[0], each[-1] + 1)) for each in frames)
    resumed = frames[1][0]
    assert [each[0] for each in frames] == [0, resumed, 0, 36, resumed]

    for parts in (episodes[:2], episodes[2:3], episodes[3:]):
        rows = np.concatenate(parts)
        for end, row in (("start", rows[0]), ("end", rows[-1])):
            assert (store[f"robot0_demo_{end}_pose"][rows] == poses(store)[row]).all()


def test_other_cameras_follow_the_wrists_at_the_size_that_was_chosen(tmp_path, out):
    options = {"hands": "left", "cameras": ["left_tactile_left", "left_wrist"], "size": "128x96"}
    export_for_umi([take(tmp_path, 0, filmed=FILMED[::2])], out, **options)
    store = read_store(out)
    assert not [name for name in store if name.startswith(("robot1", "camera2"))]
    # This shape has the whole view. A tactile camera takes four frames for each row.
    for key, frame in (("camera0_rgb", ("left_wrist", 7)), ("camera1_rgb", (FILMED[2], 28))):
        assert store[key].shape == (ROWS, 96, 128, 3)
        assert shown(store[key][7, :, 16:-16]) == frame
    assert (out / "umi_task.yaml").read_text().count("shape: [3, 96, 128]") == 2


def test_a_store_is_written_and_read_in_memory_that_does_not_grow(tmp_path):
    def peak_bytes(count):
        tracemalloc.start()
        write_zip(tmp_path / "a.zip", ((f"data/{n}", b"%d" % n) for n in range(count)))
        with (tmp_path / "a.zip").open("rb") as file:
            assert read_next(file, f"data/{count - 1}") == b"%d" % (count - 1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(4000) - peak_bytes(2000) < 2000


@pytest.mark.long
def test_a_store_may_have_more_entries_than_a_plain_zip_file(tmp_path):
    write_zip(tmp_path / "a.zip", ((f"{n}", b"%d" % n) for n in range(66_000)))
    with ZipFile(tmp_path / "a.zip") as store:
        assert len(store.namelist()) == 66_000 and store.read("65999") == b"65999"
