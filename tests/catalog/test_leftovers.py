"""Nothing that may hold a take is removed or recorded over."""

import shutil

import pytest

from tests.support.data_folder import LOST
from umi_daemon import app
from umi_daemon.model.clock import Clock
from umi_daemon.model.layers import load_layers
from umi_daemon.recording.reader import read_summary


def flip_a_bit(content):
    place = content.index(b"started_wall_ns")
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


def zero_the_start(content):
    return bytes(4096) + content[4096:]


@pytest.mark.parametrize("damage", [flip_a_bit, zero_the_start])
def test_a_take_with_a_damaged_header_is_salvaged_and_its_original_kept(data_folder, damage):
    _, whole = read_summary(data_folder.episodes.path(data_folder.save().id))
    file = data_folder.record(closed=False)
    partial, kept = file.with_suffix(".mcap.partial"), file.with_suffix(".mcap.damaged")
    partial.write_bytes(content := damage(partial.read_bytes()))
    data_folder.reopen()

    episode = data_folder.episodes.last(data_folder.task.id)
    header, result = read_summary(file)
    topic = "/camera/left_wrist/jpeg"
    assert (episode.number, episode.state) == (1, "discarded")
    assert header.settings == data_folder.project.settings
    assert result.counts[topic].written == whole.counts[topic].written
    [problem] = data_folder.catalog.problems
    assert str(kept) in problem

    data_folder.episodes.rescue(episode.id)
    data_folder.episodes.archive(episode.id, confirmed=True)
    item = data_folder.episodes.delete(episode.id)
    assert not kept.exists() and item.size_bytes > len(content)
    data_folder.trash.restore(item.id)
    assert kept.read_bytes() == content


@pytest.mark.parametrize("start", [b"junk", bytes(4096), b"\x89MCAP0\r\n"])
def test_what_cannot_be_salvaged_is_named_and_keeps_its_number(data_folder, start):
    _, file = data_folder.episodes.next_file(data_folder.task.id)
    (partial := file.with_suffix(".mcap.partial")).write_bytes(content := start + b"data" * 50_000)
    for rebuild in (False, True):
        data_folder.reopen(rebuild=rebuild)
        [problem] = data_folder.catalog.problems
        assert str(partial) in problem
    assert data_folder.save().number == 1
    assert partial.read_bytes() == content


@pytest.mark.parametrize("discard", [None, LOST])
def test_another_takes_partial_beside_a_closed_file_is_kept(data_folder, discard):
    file, other = (
        data_folder.record(),
        data_folder.record(closed=False).with_suffix(".mcap.partial"),
    )
    content = other.read_bytes()
    shutil.move(other, file.with_suffix(".mcap.partial"))
    assert data_folder.episodes.add(file, discard).discard == discard
    assert file.with_suffix(".mcap.damaged").read_bytes() == content


def test_only_our_own_drafts_are_cleared_away(data_folder):
    item = data_folder.episodes.delete(data_folder.save().id)
    others = ("camera_secrets", "motion", ".trash", f".trash/{item.id}", "uploads/cursors/nas/raw")
    folders = [
        *data_folder.episodes.next_file(data_folder.task.id)[1].parents[:4],
        *(data_folder.root / name for name in (*others, "uploads/cursors/nas/raw/chunk-003")),
    ]
    for folder in folders:
        folder.mkdir(parents=True, exist_ok=True)
        for name in (".task.json.0123abcd.tmp", ".episode_000000.mcap.tmp"):
            (folder / name).write_text("Half")
    data_folder.reopen()
    left = {*data_folder.root.rglob(".*.tmp")}
    assert left == {folder / ".episode_000000.mcap.tmp" for folder in folders}


def test_a_state_folder_of_its_own_keeps_no_half_written_secret(tmp_path):
    left = [tmp_path / "state/.destinations.json.0123abcd.tmp"]
    left.append(tmp_path / "state/calibration/tactile/.A1.json.0123abcd.tmp")
    left[1].parent.mkdir(parents=True)
    for path in left:
        path.write_text("Half")
    (tmp_path / "umi.toml").write_text('state_dir = "state"\ndata_dir = "data"')
    with app.opened(load_layers(tmp_path / "umi.toml"), Clock()):
        assert not any(path.exists() for path in left)
