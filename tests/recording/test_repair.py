import errno
import io
import os
import random
import tracemalloc

import pytest
from mcap.reader import make_reader

from tests.support import episodes
from tests.support.episodes import WALL_NS, label, write_episode
from tests.support.mcap_files import reference_messages
from umi_daemon.model.episode import Discard
from umi_daemon.model.errors import ConflictError, InvalidInputError
from umi_daemon.recording.reader import EpisodeReader, read_summary
from umi_daemon.recording.repair import current_boot_id, repair

CUT = Discard(reason="file_cut")


@pytest.fixture
def source(tmp_path):
    return write_episode(tmp_path / "source.mcap", "robot", 3, picture=label, score=0.5)


def chunks_of(content):
    return make_reader(io.BytesIO(content)).get_summary().chunk_indexes


def frame_numbers(path):
    with EpisodeReader.open(path) as reader:
        return reader.frames("cam_high").sequence.tolist()


@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_cut_at_any_byte_costs_under_a_second(source, tmp_path, zero_filled):
    content = source.read_bytes()
    chunks = chunks_of(content)
    header_end = content.index(b"crc32") + 30
    edges = [chunks[1].chunk_start_offset + n for n in (-1, 0, 1, 9, 48, 49, 50)]
    anywhere = random.Random(1).sample(range(header_end, len(content)), 15)
    for cut in [*edges, *anywhere, len(content) - 1, len(content) - 8, len(content) - 38]:
        source.write_bytes(content[:cut] + bytes(len(content) - cut) * zero_filled)
        out = tmp_path / f"{cut}.mcap"
        result = repair(source, out, CUT)
        numbers = frame_numbers(out)
        assert numbers == list(range(len(numbers)))
        assert 0 <= content[:cut].count(b"of camera 0>") - len(numbers) < 15
        images = reference_messages(out).get("/camera/cam_high/jpeg", [])
        assert [image.data for _, image in images] == [label(n, None, 0) for n in numbers]
        assert (result.discard, read_summary(out)[1]) == (CUT, result)
        assert result.duration_s == pytest.approx(len(numbers) / 30, abs=0.07)


@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_file_cut_inside_its_header_has_nothing_to_recover(source, tmp_path, zero_filled):
    content = source.read_bytes()
    for cut in [*range(90), 500, content.index(b"crc32")]:
        source.write_bytes(content[:cut] + bytes(4096) * zero_filled)
        with pytest.raises(InvalidInputError) as refusal:
            repair(source, tmp_path / "out.mcap")
        assert refusal.value.code == "nothing_to_recover"
    assert list(tmp_path.iterdir()) == [source]


@pytest.mark.parametrize("mode", ["dual_gripper_stereo", "robot"])
def test_an_intact_file_comes_out_the_same_to_the_byte(tmp_path, mode):
    faults = [episodes.corrupt("left_wrist", 0.5, 0.6), episodes.lose_tracking("head", 0, 1)]
    options = {"marks": [(1, "lift", False)], "h264": True, "score": 1, "picture": label}
    source = write_episode(tmp_path / "source.mcap", mode, faults=faults, **options)
    assert repair(source, tmp_path / "out.mcap", CUT).discard is None
    assert (tmp_path / "out.mcap").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("same_boot", [True, False])
def test_the_boot_id_tells_a_killed_daemon_from_a_power_cut(tmp_path, same_boot):
    source = write_episode(
        tmp_path / "take.mcap",
        "robot",
        closed=False,
        boot_id=current_boot_id() if same_boot else "another",
        faults=[episodes.corrupt("cam_high", 1, 1.1)],
    )
    result = repair(source, tmp_path / "take.mcap")
    assert result.discard.reason == ("daemon_killed" if same_boot else "power_lost")
    assert [(flag.code, flag.stream) for flag in result.flags] == [("bad_frames", "cam_high")]


@pytest.mark.parametrize("part", ["head", "middle", "index length"])
def test_damage_in_the_middle_costs_one_chunk_at_most(source, tmp_path, part):
    content = bytearray(source.read_bytes())
    chunk = chunks_of(content)[2]
    start = chunk.chunk_start_offset
    if part == "index length":
        content[start + chunk.chunk_length + 2] ^= 0x80
    else:
        start += 2000 * (part == "middle")
        content[start : start + 512] = bytes(512)
    source.write_bytes(content)
    result = repair(source, tmp_path / "out.mcap", CUT)
    missing = set(range(90)) - set(frame_numbers(tmp_path / "out.mcap"))
    times = {n: WALL_NS + round(n / 30 * 1e9) + episodes.DELIVERY_NS for n in missing}
    assert all(chunk.message_start_time <= t <= chunk.message_end_time for t in times.values())
    assert bool(missing) == (part != "index length") == ("camera_gap" in str(result.flags))
    assert (result.discard, result.duration_s, result.score) == (CUT, 3, 0.5)


def test_a_damaged_table_is_rebuilt_and_the_result_kept(source, tmp_path):
    content = bytearray(source.read_bytes())
    content[content.index(b"umi.table/camera/cam_high") + 200] ^= 1
    source.write_bytes(content)
    with pytest.raises(InvalidInputError):
        frame_numbers(source)
    assert repair(source, tmp_path / "out.mcap", CUT).discard is None
    assert frame_numbers(tmp_path / "out.mcap") == list(range(90))


def test_the_first_reason_for_a_discard_survives(tmp_path):
    lost = Discard(reason="lease_expired")
    source = write_episode(tmp_path / "source.mcap", "robot", discard=lost)
    source.write_bytes(source.read_bytes()[:-20])
    assert repair(source, tmp_path / "out.mcap", CUT).discard == lost


def test_nothing_is_ever_overwritten(source, tmp_path):
    content = source.read_bytes()
    (tmp_path / "taken").write_text("mine")
    (tmp_path / "link").symlink_to("nowhere")
    for name in ("source.mcap", "taken", "link"):
        with pytest.raises(ConflictError, match="already exists"):
            repair(source, tmp_path / name)
    assert (source.read_bytes(), (tmp_path / "taken").read_text()) == (content, "mine")


def test_a_repair_that_cannot_write_leaves_nothing(source, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        repair(source, tmp_path / "out.mcap")
    assert list(tmp_path.iterdir()) == [source]


def test_memory_depends_neither_on_the_file_nor_on_a_damaged_length(tmp_path):
    def large(number, size, slot):
        return label(number, size, slot) * 1500

    source = write_episode(tmp_path / "big.mcap", "robot", 20, picture=large, closed=False)
    with source.open("ab") as file:
        file.write(b"\x06" + (1 << 40).to_bytes(8, "little"))
        file.truncate(file.tell() + 50_000_000)
    tracemalloc.start()
    result = repair(source, tmp_path / "out.mcap")
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result.counts["/camera/cam_high/jpeg"].written == 600
    assert peak < 10_000_000 < source.stat().st_size / 9
