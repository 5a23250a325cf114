import hashlib
import json
import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol import headset_messages as messages
from firmware_protocol.errors import MalformedError
from firmware_protocol.headset import TO_HEADSET, TO_HOST, Frame, FrameParser
from firmware_protocol.headset_poses import parse_pose
from tests.support.wire import LEVEL, feed_in_pieces, headset_vector, vectors

CHANNELS = {
    "control_headset_to_host": (TO_HOST, messages.decode_from_headset),
    "control_host_to_headset": (TO_HEADSET, messages.decode_from_host),
    "discovery": (TO_HEADSET, messages.decode_from_host),
}
VECTORS = {v["id"]: v for v in vectors("headset")["vectors"] if v["channel"] in CHANNELS}
HEARTBEAT = messages.Heartbeat("PA1").frame(7)


def assert_same_pose(pose, expected):
    position, orientation = pose
    assert position == pytest.approx(expected["world_position"], abs=1e-6)
    either_sign = [pytest.approx([s * q for q in orientation], abs=1e-6) for s in (1, -1)]
    assert expected["world_quaternion_xyzw"] in either_sign


def assert_means(message, expected):
    match expected:
        case {"kind": "tracking", "head": head, "trackers": trackers}:
            assert message.stamp_ns == expected["time_stamp_ns"]
            assert_same_pose(message.head, head["pose"])
            for tracker, entry in zip(message.trackers, trackers, strict=True):
                assert (tracker.serial, tracker.confidence) == (entry["sn"], entry["confidence"])
                assert_same_pose(tracker.pose, entry["pose"])
        case {"kind": "eye_image"}:
            assert hashlib.sha256(message.jpeg).hexdigest() == expected["jpeg_sha256"]
            header = [expected[key] for key in ("width", "height", "sequence", "time_stamp_ns")]
            eye = ["left", "right"].index(expected["eye"])
            assert message == messages.EyeImage(expected["device_id"], eye, *header, message.jpeg)
        case {"kind": "function", "value": {"on": 1, **value}}:
            keys = ("port", "width", "height", "fps", "captureRenderMode")
            assert message == messages.StartVideo(*(value[key] for key in keys))
        case {"kind": kind}:
            assert (
                message
                == {
                    "connect": messages.Connect(expected.get("sn")),
                    "version": messages.Version(expected.get("sn"), expected.get("app_version")),
                    "heartbeat": messages.Heartbeat(expected.get("sn")),
                    "time_echo": messages.TimeEcho(),
                    "discovery": messages.Announcement(expected.get("address")),
                    "function": messages.StopVideo()
                    if expected.get("value")
                    else messages.TimeProbe(),
                    "camera_params": None,  # we never ask for them
                }[kind]
            )


def tracking_frame(value):
    payload = json.dumps({"functionName": "Tracking", "value": json.dumps(value)})
    return Frame(messages.Command.TO_HOST_FUNCTION, 0, payload.encode())


def report(**fields):
    return messages.decode_from_headset(tracking_frame({"timeStampNs": 1, **fields}))


@pytest.mark.parametrize("name", VECTORS)
def test_each_reference_vector_is_understood_however_it_is_cut(name):
    direction, decode = CHANNELS[VECTORS[name]["channel"]]
    wire, expect = headset_vector(name)
    frames = FrameParser(direction).feed(wire)
    for cuts in [range(len(wire)), *([cut] for cut in range(len(wire)))]:
        assert feed_in_pieces(FrameParser(direction), wire, cuts) == frames
    assert b"".join(frame.encode(direction) for frame in frames) == wire
    for frame, expected in zip(frames, expect["messages"], strict=True):
        assert (frame.cmd, frame.stamp) == (expected["cmd"], expected["stamp"])
        assert_means(message := decode(frame), expected)
        if expected["kind"] == "tracking":  # ours leaves out the keys that nobody reads
            assert_means(decode(message.frame(frame.stamp)), expected)
        elif message:
            assert message.frame(frame.stamp) == frame


@pytest.mark.parametrize(
    "damage",
    [
        b"noise",
        b"\x3f\x23\xff\xff\xff\xff",
        HEARTBEAT.encode()[:-1] + b"\0",
        HEARTBEAT.encode()[1:],
    ],
)
def test_damage_costs_only_itself_and_is_counted_once(damage):
    parser = FrameParser()
    assert parser.feed(HEARTBEAT.encode() + damage + HEARTBEAT.encode()) == [HEARTBEAT] * 2
    assert parser.damaged == 1


def test_the_frames_behind_a_damaged_length_can_be_had_by_abandoning_it():
    parser = FrameParser()
    assert parser.feed(b"\x3f\x23\x00\x00\x10\x00" + HEARTBEAT.encode()) == []
    assert parser.abandon() == [HEARTBEAT]


@given(
    st.lists(st.builds(Frame, st.integers(0, 255), st.integers(0, 2**64 - 1), st.binary())),
    st.lists(st.integers(0, 10_000)),
)
def test_any_frames_survive_any_cuts(frames, cuts):
    assert feed_in_pieces(FrameParser(), b"".join(f.encode() for f in frames), cuts) == frames


@given(st.lists(st.sampled_from(b"\x3f\x3f\xa5\0\0\0\1\x6d\x30"), max_size=400).map(bytes))
def test_whatever_is_found_in_noise_was_really_there(noise):
    assert all(frame.encode() in noise for frame in FrameParser().feed(noise))


def test_false_starts_without_end_hold_no_more_than_one_longest_frame():
    parser, megabyte = FrameParser(), b"\x3f\x30\x00\x00\xff\x00".ljust(1024) * 1024
    tracemalloc.start()
    assert not any(parser.feed(megabyte) for _ in range(100))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 50e6


KEYS = ["timeStampNs", "Head", "pose", "status", "Motion", "joints", "len", "sn", "p", "confidence"]
leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text("0,1.-E")
values = st.recursive(
    leaves, lambda v: st.lists(v) | st.dictionaries(st.sampled_from(KEYS), v), max_leaves=5
)
joints = st.lists(st.fixed_dictionaries({"sn": leaves, "p": leaves, "confidence": values}))


@given(values, values | st.fixed_dictionaries({"joints": joints, "len": leaves}))
def test_a_report_of_any_shape_is_read_as_far_as_it_makes_sense(head, motion):
    assert report(Head=head, Motion=motion).stamp_ns == 1


@given(st.sampled_from(messages.Command), st.binary(max_size=40))
def test_a_payload_is_decoded_or_ignored_or_malformed(cmd, payload):
    for decode in (messages.decode_from_headset, messages.decode_from_host):
        with suppress(MalformedError):
            message = decode(Frame(cmd, 0, payload))
            assert message is None or message.frame(0).cmd == cmd


@pytest.mark.parametrize(
    "payload", [b"[" * 100_000, b"9" * 100_000, b"\xff", b" " * 300_000 + b"{}"]
)
def test_json_that_is_too_deep_or_too_long_is_malformed(payload):
    with pytest.raises(MalformedError):
        messages.decode_from_headset(Frame(messages.Command.TO_HOST_FUNCTION, 0, payload))


def test_a_head_of_status_zero_is_invalid():
    assert report(Head={"pose": "0,0,0,0,0,0,1", "status": 0}).head is None
    assert report(Head={"pose": "0,0,0,0,0,0,1", "status": 1}).head == ((0, 0, 0), LEVEL)


def test_a_tracker_has_its_own_stamp_or_else_that_of_all_trackers():
    joints = [{"sn": "A", "p": "", "timeStampNs": 5}, {"sn": "B", "p": ""}]
    trackers = report(Motion={"joints": joints, "timeStampNs": 7}).trackers
    assert [tracker.stamp_ns for tracker in trackers] == [5, 7]


@pytest.mark.parametrize(
    "text", ["0,0,0,0,0,0,0", "NaN,0,0,0,0,0,1", "1E400,0,0,0,0,0,1", "0,0,0,0,0,0,1.02", "", "1,2"]
)
def test_an_impossible_pose_is_rejected(text):
    assert parse_pose(text) is None


@pytest.mark.parametrize(
    "text",
    [
        "0.012,-0.031,0.004,0.17310144,-0.04446898,-0.0161599182,-0.983766854",
        "0.2,-0.3,-0.5,0,0.707106769,0,0.707106769",
        "1.2E-05,-0.3,-0.5,0,0,0,-1",
    ],
)
def test_decimal_commas_read_like_points(text):
    assert parse_pose(text.replace(".", ",")) == parse_pose(text) is not None


def test_decimal_commas_with_two_readings_are_rejected_and_reported():
    ambiguous = report(Head={"pose": "1,2,3,4,0,0,0,1"})
    assert (ambiguous.head, ambiguous.ambiguous_commas) == (None, True)
