import json
import shutil

import pytest

from tests.support.destinations import at
from umi_daemon.model.errors import UmiError
from umi_daemon.upload.dataset import MANIFEST, RemoteDataset
from umi_daemon.upload.transfer import Transfer

in_a_folder = at("folder")


class Killed(BaseException):
    pass


def appending(*ids):
    """Numbers its episodes on from what it finds, like an export."""

    def export(folder):
        info = folder / "meta/info.json"
        earlier = json.loads(info.read_text()) if info.exists() else []
        files = {"meta/info.json": json.dumps([*earlier, *ids])}
        files["meta/stats.json"] = str(len(list(folder.glob("data/*"))) + len(ids))
        for index, name in enumerate(ids, start=len(earlier)):
            files |= {f"data/{index}.parquet": f"rows {name}", f"videos/{index}.mp4": name}
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_text(text)
        return [*earlier, *ids]

    return export


def upload(site, cursor, *ids, **options):
    dataset = RemoteDataset(Transfer(site.destination(), "place", **options), cursor, "v3.0")
    dataset.catch_up()
    if new := [name for name in ids if name not in dataset.episodes]:
        dataset.extend(appending(*new))
    return dataset.episodes


def assert_whole(site, tmp_path, ids):
    appending(*ids)(tmp_path / "whole")
    paths = (tmp_path / "whole").glob("*/*")
    remote = dict(site.files("place"))
    assert json.loads(remote.pop(MANIFEST))["episodes"] == list(ids)
    assert remote == {
        str(path.relative_to(tmp_path / "whole")): path.read_bytes() for path in paths
    }


def test_a_dataset_grows_even_after_its_cursor_is_lost(site, tmp_path):
    upload(site, tmp_path / "cursor", "a", "b")
    assert not list(tmp_path.glob("cursor/**/*.mp4"))
    shutil.rmtree(tmp_path / "cursor")
    assert upload(site, tmp_path / "cursor", "b", "c") == ["a", "b", "c"]
    assert_whole(site, tmp_path, "abc")


@at("huggingface")
def test_data_goes_before_metadata_and_the_tag_follows_each_upload(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    upload(site, tmp_path / "cursor", "b")
    assert site.repo("place").commits[3:] == [
        ["data/1.parquet", "videos/1.mp4"],
        ["meta/stats.json", "meta/info.json"],
        [MANIFEST],
    ]
    assert site.repo("place").tags == {"v3.0": 6}


@in_a_folder
@pytest.mark.parametrize("reports", range(10))
def test_an_upload_killed_at_any_point_leaves_no_stray_though_the_episodes_change(
    site, tmp_path, reports
):
    upload(site, tmp_path / "cursor", "a")
    lives = iter([True] * reports)

    def progress(stage, *_):
        if stage == "uploading" and not next(lives, False):
            raise Killed

    with pytest.raises(Killed):
        upload(site, tmp_path / "cursor", "b", "c", progress=progress)
    files = site.files("place")
    assert all(
        f"videos/{i}.mp4" in files for i, _ in enumerate(json.loads(files["meta/info.json"]))
    )
    upload(site, tmp_path / "cursor", "d")
    assert_whole(site, tmp_path, "abcd")


def replace(site, cursor, export, **options):
    dataset = RemoteDataset(Transfer(site.destination(), "place", **options), cursor, "v3.0")
    dataset.catch_up()
    dataset.replace(export)


@at("folder", "huggingface")
def test_a_replaced_dataset_keeps_none_of_its_own_files_and_all_others(site, tmp_path):
    upload(site, tmp_path / "cursor", "a", "b", "c")
    site.overwrite("place", "notes.mcap", b"mine")
    replace(site, tmp_path / "cursor", appending("x"))
    Transfer(site.destination(), "place").fetch("notes.mcap", tmp_path / "notes")
    assert (tmp_path / "notes").read_bytes() == b"mine"
    Transfer(site.destination(), "place").remove(["notes.mcap"])
    assert_whole(site, tmp_path, "x")


@in_a_folder
@pytest.mark.parametrize("reports", range(9))
def test_a_replacement_killed_at_any_point_mixes_nothing_and_is_finished(site, tmp_path, reports):
    upload(site, tmp_path / "cursor", "a", "b", "c")
    lives = iter([True] * reports)

    def progress(*_):
        if not next(lives, False):
            raise Killed

    with pytest.raises(Killed):
        replace(site, tmp_path / "cursor", appending("x"), progress=progress)
    rows = {content for name, content in site.files("place").items() if name.endswith(".parquet")}
    assert rows in ({b"rows a", b"rows b", b"rows c"}, set(), {b"rows x"})
    upload(site, tmp_path / "cursor", "y")
    assert_whole(site, tmp_path, "xy")


@in_a_folder
def test_a_dataset_stays_if_the_export_that_should_replace_it_fails(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    with pytest.raises(ZeroDivisionError):
        replace(site, tmp_path / "cursor", lambda folder: 1 / 0)
    upload(site, tmp_path / "cursor", "b")
    assert_whole(site, tmp_path, "ab")


@in_a_folder
def test_an_export_that_never_became_a_parcel_is_forgotten(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    appending("x", "y")(tmp_path / "cursor/dataset")
    upload(site, tmp_path / "cursor", "b")
    assert_whole(site, tmp_path, "ab")


@in_a_folder
def test_an_export_that_would_replace_earlier_episodes_sends_nothing(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    dataset = RemoteDataset(Transfer(site.destination(), "place"), tmp_path / "cursor", None)
    dataset.catch_up()
    shutil.rmtree(tmp_path / "cursor/dataset")
    with pytest.raises(UmiError, match="would be replaced"):
        dataset.extend(appending("b"))
    assert_whole(site, tmp_path, "a")


@in_a_folder
def test_a_dataset_removed_from_the_destination_starts_afresh(site, tmp_path):
    upload(site, tmp_path / "cursor", "a", "b")
    shutil.rmtree(site.root / "place")
    upload(site, tmp_path / "cursor", "b")
    assert_whole(site, tmp_path, "b")


@in_a_folder
@pytest.mark.parametrize("name", ["meta/info.json", MANIFEST])
def test_a_dataset_that_cannot_be_mirrored_is_left_alone(site, tmp_path, name):
    upload(site, tmp_path / "first", "a")
    site.overwrite("place", name, b'{"checksums": {"../outside": ""}}')
    before = site.files("place")
    with pytest.raises(UmiError, match=f"{name} .* cannot be added to"):
        upload(site, tmp_path / "second", "b")
    assert site.files("place") == before
