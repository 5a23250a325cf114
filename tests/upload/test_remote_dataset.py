"""Carrying deltas, with no real export. A take is a letter, and a capital is a correction."""

import itertools
import json
import shutil

import pytest

from tests.support.destinations import at
from tests.support.hubs import Clock
from umi_daemon.export.dataset.delta import Delta
from umi_daemon.model.errors import UmiError
from umi_daemon.upload.kinds.folder import Folder
from umi_daemon.upload.remote import File
from umi_daemon.upload.remote_dataset import FILE_LIST, INFO, UPLOAD_MANIFEST, RemoteDataset
from umi_daemon.upload.transfer import Transfer

in_a_folder = at("folder")
VIDEO_BYTES = 50_000


class Killed(BaseException):
    pass


def exported(takes):
    """`x` and `y` have the same pictures."""
    files = {INFO: b"%d" % len(takes), FILE_LIST: takes.encode()} if takes else {}
    for index, take in enumerate(takes):
        files[f"data/{index}.parquet"] = f"rows {index} {take}".encode()
        files[f"videos/{index}.mp4"] = take.lower().replace("y", "x").encode() * VIDEO_BYTES
    return files


def opened(site, cursor, **how):
    transfer = Transfer(site.destination(), "place", Clock(), **how)
    dataset = RemoteDataset(transfer, cursor, "v3.0", lambda before, after: None)
    dataset.catch_up()
    return dataset


def upload(site, cursor, takes, replacing=False, **how):
    dataset = opened(site, cursor, **how)
    listed = dataset.mirror / FILE_LIST
    held = listed.read_text() if listed.exists() and not replacing else ""
    before, after = exported(held), exported(takes)
    moved = {
        f"videos/{index}.mp4": f"videos/{held.lower().index(take)}.mp4"
        for index, take in enumerate(takes.lower())
        if take in held.lower() and held.lower().index(take) != index
    }
    written = [n for n in after if n not in moved and (before.get(n) != after[n] or n == INFO)]
    for name in written:
        (dataset.mirror / name).parent.mkdir(parents=True, exist_ok=True)
        (dataset.mirror / name).write_bytes(after[name])
    delta = Delta(
        added=[name for name in written if name not in before],
        changed=[name for name in written if name in before],
        moved=moved,
        removed=[name for name in before if name not in after],
    )
    if held != takes:
        dataset.apply(delta, list(takes.lower()), replacing)


def assert_whole(site, takes, **others):
    files = dict(site.files("place"))
    assert json.loads(files.pop(UPLOAD_MANIFEST))["episodes"] == list(takes.lower())
    assert files == exported(takes) | others


def test_a_dataset_follows_after_its_cursor_is_lost_and_no_video_goes_twice(site, tmp_path):
    upload(site, tmp_path / "cursor", "abc")
    assert not list(tmp_path.glob("cursor/**/*.mp4"))
    shutil.rmtree(tmp_path / "cursor")
    site.received = 0
    upload(site, tmp_path / "cursor", "bCd")
    assert_whole(site, "bCd")
    assert site.received < 1.1 * VIDEO_BYTES


@at("huggingface")
def test_an_addition_shows_in_one_commit_and_the_tag_follows_only_what_is_whole(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    upload(site, tmp_path / "cursor", "ab")
    sent, noted, placed = site.repo("place").commits[3:]
    assert [name for name in sent + noted if "staging" not in name] == ["videos/1.mp4"]
    assert placed[:4] == ["data/1.parquet", FILE_LIST, INFO, UPLOAD_MANIFEST]
    site.hub.scripted["delete_tag"] = [({}, 403)]
    with pytest.raises(UmiError, match="denied"):
        upload(site, tmp_path / "cursor", "b")
    assert site.repo("place").tags == {"v3.0": 6}
    opened(site, tmp_path / "cursor")
    assert site.repo("place").tags == {"v3.0": len(site.repo("place").commits)}


def kill_after(steps, patch, error=Killed):
    """A step is one file's. A rename has two, as it does on S3."""
    lives = iter(range(steps))
    put, remove = Folder.put, Folder.remove

    def each(items):
        for item in items:
            if next(lives, None) is None:
                raise error
            yield item

    def rename(self, names):
        for old, new in names.items():
            self.put([File(new, self._path(old))], len)
            self.remove([old])

    patch.setattr(Folder, "put", lambda s, files, _: [put(s, [f], int) for f in each(files)])
    patch.setattr(Folder, "remove", lambda s, names: [remove(s, [name]) for name in each(names)])
    patch.setattr(Folder, "rename", rename)


@in_a_folder
@pytest.mark.parametrize(
    ("before", "after", "cursor_is_lost"),
    [
        ("", "a", True),
        ("a", "ab", False),
        ("a", "ab", True),
        ("abc", "bc", False),
        ("ab", "ba", True),
        ("xy", "axy", True),
        ("ab", "aB", False),
        ("a", "", True),
    ],
)
def test_an_update_killed_at_any_step_misleads_no_reader_and_is_finished(
    site, tmp_path, before, after, cursor_is_lost
):
    cursor, start = tmp_path / "site/cursor", tmp_path / "start"
    upload(site, cursor, before)
    shutil.copytree(site.root, start)
    for steps in itertools.count():
        with pytest.MonkeyPatch.context() as patch:
            kill_after(steps, patch)
            try:
                upload(site, cursor, after)
                break
            except Killed:
                files = site.files("place")
        if INFO in files:
            data = [
                {n: c for n, c in exported(t).items() if "meta" not in n} for t in (before, after)
            ]
            assert any(whole.items() <= files.items() for whole in data if whole)
        elif before:
            assert not after.startswith(before) and "umi_staging/" in str(list(files))
        if cursor_is_lost:
            shutil.rmtree(cursor)
        # With the cursor, even an upload that no longer wants the same leaves no stray file.
        upload(site, cursor, mended := after if cursor_is_lost else "z" + after[1:])
        assert_whole(site, mended)
        shutil.rmtree(site.root)
        shutil.copytree(start, site.root)
    assert steps > 5
    assert_whole(site, after)


@in_a_folder
def test_a_replaced_dataset_keeps_none_of_its_own_files_and_all_others(site, tmp_path):
    upload(site, tmp_path / "cursor", "abc")
    site.overwrite("place", "notes.mcap", b"mine")
    upload(site, tmp_path / "cursor", "x", replacing=True)
    assert_whole(site, "x", **{"notes.mcap": b"mine"})
    assert sorted(path.name for path in site.root.glob("place/*/")) == ["data", "meta", "videos"]


@in_a_folder
def test_a_video_that_is_missing_there_gives_no_take_the_video_of_another(site, tmp_path):
    upload(site, tmp_path / "cursor", "abc")
    (site.root / "place/videos/1.mp4").unlink()
    upload(site, tmp_path / "cursor", "bc")
    videos = {name: c[:1] for name, c in site.files("place").items() if name.endswith(".mp4")}
    assert videos == {"videos/1.mp4": b"c"}


@in_a_folder
def test_an_export_that_was_never_noted_is_forgotten(site, tmp_path):
    upload(site, tmp_path / "cursor", "a")
    (tmp_path / "cursor/dataset" / FILE_LIST).write_text("axy")
    upload(site, tmp_path / "cursor", "ax")
    assert_whole(site, "ax")


@at("folder", "ftp")
def test_an_update_that_cannot_be_resumed_leaves_no_part(site, tmp_path):
    def cancel(stage, done, total):
        if stage == "uploading" and done >= VIDEO_BYTES:
            raise Killed

    upload(site, tmp_path / "cursor", "a")
    with pytest.raises(Killed):
        upload(site, tmp_path / "cursor", "ab", progress=cancel)
    assert [name for name in site.files("place") if name.endswith(".part")]
    shutil.rmtree(tmp_path / "cursor/dataset")
    opened(site, tmp_path / "cursor")
    assert_whole(site, "a")


@in_a_folder
def test_an_interrupted_update_is_dropped_if_the_dataset_has_moved_on(site, tmp_path):
    upload(site, tmp_path / "first", "a")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        kill_after(0, patch)
        upload(site, tmp_path / "first", "ab")
    upload(site, tmp_path / "second", "ac")
    opened(site, tmp_path / "first")
    assert_whole(site, "ac")


@in_a_folder
@pytest.mark.parametrize("name", [FILE_LIST, UPLOAD_MANIFEST])
def test_a_dataset_that_cannot_be_mirrored_is_left_alone(site, tmp_path, name):
    upload(site, tmp_path / "first", "a")
    site.overwrite("place", name, b'{"checksums": {"../outside": ""}}')
    before = site.files("place")
    with pytest.raises(UmiError, match=f"{name} .* cannot be added to"):
        upload(site, tmp_path / "second", "ab")
    assert site.files("place") == before
