import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.cameras import part
from umi_daemon.devices.cameras.multipart import MAX_HEAD_BYTES, MAX_PART_BYTES, MultipartParser


def bodies(stream, step=1, boundary=b"edge"):
    parser = MultipartParser(boundary)
    pieces = (stream[at : at + step] for at in range(0, len(stream), step))
    return [body for piece in pieces for body, *_ in parser.feed(piece, 0)]


@given(st.lists(st.tuples(st.binary(), st.booleans()), max_size=5), st.integers(1, 300))
def test_parts_with_and_without_a_length_come_back_however_the_bytes_are_cut(sent, step):
    stream = b"".join(part(body, length=length) for body, length in sent) + b"--edge--\r\n"
    assert bodies(stream, step) == [body for body, _ in sent]


@pytest.mark.parametrize(
    ("boundary", "stream"),
    [
        (b"edge", b"preamble\n--edge\ncontent-LENGTH :3 \n\none--edge\n\ntwo\n--edge"),
        (b"--edge", b"--edge\r\n\r\none\r\n--edge\r\n\r\ntwo\r\n--edge"),
        (b"--edge", b"----edge\r\n\r\none\r\n----edge\r\n\r\ntwo\r\n----edge"),
        (b"edge", b"--edge\r\nContent-Length: -1\r\n\r\none\r\n" + part(b"two")),
    ],
)
def test_the_dialects_of_real_servers_are_understood(boundary, stream):
    assert bodies(stream, boundary=boundary) == [b"one", b"two"]


def test_a_stated_length_lets_a_body_hold_the_boundary():
    assert bodies(part(b"a\r\n--edge\r\n\r\nb")) == [b"a\r\n--edge\r\n\r\nb"]


def test_a_part_is_dated_by_its_first_byte_and_not_by_the_boundary_that_ends_it():
    parser = MultipartParser(b"edge")
    pieces = {1: b"--edge\r\nX-Sequence: 7\r\n\r\n", 2: b"pic", 3: b"ture\r\n", 4: b"--edge"}
    found = [found for now_ns, piece in pieces.items() for found in parser.feed(piece, now_ns)]
    assert found == [(b"picture", 0, 7, 2)]


@pytest.mark.parametrize(
    ("headers", "stamp_ns"),
    [
        (["X-Timestamp: 12.5", "X-UStreamer-Grab-Begin-Time: 3.25"], 3_250_000_000),
        (["x-timestamp:12.1234567899 ", "x-ustreamer-grab-begin-time: 0"], 12_123_456_789),
        (["X-Timestamp: 7", "X-Timestamp-Of-Boot: 8", "Not-X-Timestamp: 9"], 7_000_000_000),
        *[
            ([f"X-Timestamp: {junk}"], 0)
            for junk in ("", "nan", "-1", "1e99", "1.5 s", "1" * 13, "9" * 10, "9" * 9999)
        ],
    ],
    ids=range(11),
)
def test_the_best_sound_stamp_is_taken(headers, stamp_ns):
    assert MultipartParser(b"edge").feed(part(b"a", *headers), 5) == [(b"a", stamp_ns, None, 5)]


@pytest.mark.parametrize(
    ("opening", "skipped"),
    [
        (b"", 0),
        (b"--edge\r\n" + b"h" * MAX_HEAD_BYTES, 1),
        (b"--edge\r\n\r\n", 1),
        (b"--edge\r\nContent-Length: 99999999999\r\n\r\n", 1),
    ],
    ids=["no part", "endless head", "endless body", "huge length"],
)
def test_an_oversized_part_costs_bounded_memory_and_only_itself(opening, skipped):
    parser, filler = MultipartParser(b"edge"), bytes(MAX_PART_BYTES // 16)
    tracemalloc.start()
    found = [parser.feed(piece, 0) for piece in [opening, *[filler] * 64]]
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert not any(found)
    assert peak < 2.5 * MAX_PART_BYTES
    assert [body for body, *_ in parser.feed(part(b"next"), 0)] == [b"next"]
    assert parser.skipped_parts == skipped
