from contextlib import suppress

import av
import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol.errors import MalformedError
from firmware_protocol.headset_video import (
    NalType,
    RecordParser,
    encode_record,
    nal_units,
    picture_size,
)
from tests.support.wire import feed_in_pieces, headset_vector


def test_the_reference_stream_is_understood_however_it_is_cut():
    wire, expect = headset_vector("h264_stream")
    for cuts in [range(len(wire)), *([cut] for cut in range(len(wire)))]:
        records = feed_in_pieces(RecordParser(), wire, cuts)
        found = [(len(record), [kind for kind, _ in nal_units(record)]) for record in records]
        assert found == [(record["size"], record["nal_types"]) for record in expect["messages"]]
    assert b"".join(map(encode_record, records)) == wire
    assert picture_size(nal_units(records[0])[0][1]) == (expect["width"], expect["height"])


@pytest.mark.parametrize(
    ("size", "pixels", "options"),
    [
        ((2160, 810), "yuv420p", {"profile": "baseline"}),
        ((1280, 480), "yuv420p", {"profile": "high"}),
        ((322, 244), "yuv420p", {"x264-params": "interlaced=1"}),
        ((321, 243), "yuv444p", {"x264-params": "cqm=jvt"}),
        ((322, 243), "yuv422p", {}),
    ],
)
def test_the_size_is_read_from_a_real_encoders_sps(size, pixels, options):
    encoder = av.CodecContext.create("libx264", "w")
    (encoder.width, encoder.height), encoder.pix_fmt, encoder.options = size, pixels, options
    (packet,) = [*encoder.encode(av.VideoFrame(*size, pixels)), *encoder.encode(None)]
    assert picture_size(dict(nal_units(bytes(packet)))[NalType.SPS]) == size


def test_an_impossible_length_breaks_the_stream_but_not_what_came_before():
    parser = RecordParser()
    assert parser.feed(encode_record(b"ab") + b"\xff\xff\xff\xff") == [b"ab"]
    assert parser.broken and parser.feed(encode_record(b"cd")) == []


@given(st.sampled_from([66, 100]), st.binary(max_size=80))
def test_any_sps_gives_a_size_or_is_malformed(profile, rest):
    with suppress(MalformedError):
        width, _ = picture_size(bytes([0x67, profile]) + rest)
        assert width < 2**40
