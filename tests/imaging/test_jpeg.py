import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from tests.support.cameras import noise_jpeg
from umi_daemon.imaging.jpeg import FrameCheck, find_defect, normalised, picture_size
from umi_daemon.model.samples import Defect

SIZE = (64, 48)
WHOLE = noise_jpeg(SIZE)
BARE = WHOLE[: WHOLE.index(b"\xff\xc4")] + WHOLE[WHOLE.index(b"\xff\xda") :]
THUMBNAIL = noise_jpeg((16, 16))


def with_segment(jpeg, marker, content):
    return jpeg[:2] + bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content + jpeg[2:]


def pixels(jpeg):
    return Image.open(io.BytesIO(jpeg)).tobytes()


QUIRKS = {
    "plain": WHOLE,
    "no tables": BARE,
    "zeros after the end": WHOLE + bytes(999),
    "leftovers with end markers": BARE + b"old\xff\xd9frame\xff\xd9",
    "AVI1 and a second APP0": with_segment(BARE, 0xE0, b"AVI1\0\0"),
    "a thumbnail": with_segment(BARE, 0xE1, THUMBNAIL),
    "fill bytes": WHOLE[:2] + b"\xff\xff" + WHOLE[2:],
    "a stray zero before the tables": WHOLE.replace(b"\xff\xdb", b"\0\xff\xdb"),
    "a stray zero before the scan": BARE.replace(b"\xff\xda", b"\0\xff\xda"),
    "padding before the frame": WHOLE.replace(b"\xff\xc0", bytes(300) + b"ab\xff\0\xff\xc0"),
    "restart markers": noise_jpeg(SIZE, restart_marker_rows=1),
    "progressive": noise_jpeg(SIZE, progressive=True),
}


@pytest.mark.parametrize("jpeg", QUIRKS.values(), ids=QUIRKS)
def test_a_quirky_frame_is_good_and_keeps_its_pixels_when_normalised(jpeg):
    assert find_defect(jpeg, SIZE) is None
    assert picture_size(jpeg) == SIZE
    assert pixels(normalised(jpeg)) == pixels(WHOLE)
    assert normalised(normalised(jpeg)) == normalised(jpeg)


def test_normalising_cuts_the_tail_and_restores_the_tables_that_libjpeg_writes():
    assert normalised(BARE + b"old\xff\xd9frame\xff\xd9") == WHOLE


@pytest.mark.parametrize("quirk", [name for name in QUIRKS if "stray" in name or "padding" in name])
def test_normalising_takes_stray_bytes_out(quirk):
    assert normalised(QUIRKS[quirk]) == WHOLE


def test_a_frame_that_runs_into_the_next_inside_its_header_is_incomplete():
    assert find_defect(WHOLE[:20] + b"\0" + WHOLE, SIZE) is Defect.INCOMPLETE


def test_a_frame_cut_anywhere_is_incomplete_even_after_a_whole_thumbnail():
    jpeg = QUIRKS["a thumbnail"]
    for length in range(len(jpeg)):
        assert find_defect(jpeg[:length], SIZE) is Defect.INCOMPLETE
        assert normalised(jpeg[:length]) == jpeg[:length]


@pytest.mark.parametrize("junk", [bytes(4096), WHOLE[700:], b"\xff\xd8\xff\xd9", b"\xff\xd8" * 999])
def test_junk_is_incomplete_and_has_no_size(junk):
    assert find_defect(junk, None) is Defect.INCOMPLETE
    assert picture_size(junk) is None


def test_the_size_is_checked_only_when_one_is_expected():
    assert find_defect(WHOLE, (48, 64)) is Defect.WRONG_SIZE
    assert find_defect(WHOLE, None) is None


@given(st.integers(0, 700), st.binary(max_size=8))
def test_repair_never_changes_the_verdict_on_a_damaged_header(at, damage):
    jpeg = BARE[:at] + damage + BARE[at + len(damage) :]
    assert picture_size(normalised(jpeg)) == picture_size(jpeg)


@pytest.mark.parametrize("whole", QUIRKS.values(), ids=QUIRKS)
def test_a_remembered_header_hides_no_damage_to_the_next_frame(whole):
    check = FrameCheck()
    for at in range(min(len(whole), 1000)):
        for damaged in (whole[:at], whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :]):
            assert check.find_defect(whole, SIZE) is None
            assert check.find_defect(damaged, SIZE) is find_defect(damaged, SIZE)


@pytest.mark.samples
@pytest.mark.parametrize(
    ("name", "size", "tail"),
    [("uvc_no_dht_640x480.jpg", (640, 480), 0), ("uvc_stale_tail_1280x720.jpg", (1280, 720), 586)],
)
def test_real_webcam_frames_are_good_and_are_repaired(samples, name, size, tail):
    jpeg = (samples / name).read_bytes()
    assert find_defect(jpeg, size) is None
    assert find_defect(jpeg[: len(jpeg) // 2], size) is Defect.INCOMPLETE
    repaired = normalised(jpeg)
    assert len(repaired) == len(jpeg) - tail + len(WHOLE) - len(BARE)
    assert pixels(repaired) == pixels(jpeg)
