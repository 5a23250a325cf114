import tracemalloc
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from firmware_protocol import gripper_messages as messages
from firmware_protocol.errors import MalformedError
from firmware_protocol.gripper import Frame, FrameParser
from tests.support.wire import feed_in_pieces, vectors

FRAMES = {vector["name"]: vector for vector in vectors("gripper")["frames"]}
STREAMS = {vector["name"]: vector for vector in vectors("gripper")["streams"]}
PAYLOADS = {
    "version_reply": messages.Version,
    "heartbeat_reply": messages.Heartbeat,
    "led_request_crc_high_aa_stuffed": messages.LedSet,
    "led_set_purple_blink": messages.LedSet,
    "led_effect_breathe": messages.LedEffect,
    "start_stream_100hz": messages.StartStream,
    "encoder_data": messages.Encoder,
    "imu_data": messages.Imu,
    "key_long_press_data": messages.Button,
    "sensor_error_data": messages.SensorError,
    "max_travel_read_reply": messages.Travel,
    "max_travel_write_request": messages.Travel,
    "fisheye_read_reply_default_values": messages.FisheyeRecord,
    "ota_start_request": messages.UpdateStart,
}

byte = st.integers(0, 255)
awkward_bytes = st.lists(st.sampled_from(b"\xaa\x55\x7d\x8a\x75\x5d") | byte).map(bytes)
frames = st.builds(Frame, byte, byte, byte, byte, awkward_bytes)
cuts = st.lists(st.integers(0, 10_000))


def frame_of(vector):
    fields = [vector[key] for key in ("addr", "seq", "type", "cmd")]
    return Frame(*fields, bytes.fromhex(vector["payload_hex"]))


def every_way_to_cut(data):
    return [range(len(data)), *([cut] for cut in range(len(data)))]


@pytest.mark.parametrize("name", FRAMES)
def test_each_reference_frame_is_encoded_and_parsed_however_it_is_cut(name):
    frame, wire = frame_of(FRAMES[name]), bytes.fromhex(FRAMES[name]["wire_hex"])
    assert frame.encode() == wire
    for cuts in every_way_to_cut(wire):
        assert feed_in_pieces(FrameParser(), wire, cuts) == [frame]


@pytest.mark.parametrize("name", STREAMS)
def test_each_damaged_stream_gives_the_same_frames_and_count_however_it_is_cut(name):
    wire, counts = bytes.fromhex(STREAMS[name]["wire_hex"]), set()
    for cuts in every_way_to_cut(wire):
        parser = FrameParser()
        assert feed_in_pieces(parser, wire, cuts) == list(map(frame_of, STREAMS[name]["frames"]))
        counts.add(parser.damaged)
    assert len(counts) == 1 and counts != {0}


@pytest.mark.parametrize("name", PAYLOADS)
def test_each_reference_payload_is_decoded_and_encoded(name):
    payload = frame_of(FRAMES[name]).payload
    message = PAYLOADS[name].decode(payload)
    assert vars(message) == pytest.approx({k: FRAMES[name]["decoded"][k] for k in vars(message)})
    assert message.encode() == payload


def test_imu_counts_become_si_units_unless_their_sensor_is_invalid():
    expected = FRAMES["imu_data"]["decoded"]
    imu = messages.Imu.decode(frame_of(FRAMES["imu_data"]).payload)
    acceleration, angular_velocity, magnetic_field, temperature_c = imu.in_si_units()
    assert acceleration == pytest.approx(expected["accel_mps2"])
    assert angular_velocity == pytest.approx(expected["gyro_radps"])
    assert [1e6 * tesla for tesla in magnetic_field] == pytest.approx(expected["mag_ut"])
    assert temperature_c == pytest.approx(expected["temperature_c"])
    imu.valid_flag = messages.ImuValid.ANGULAR_VELOCITY
    assert imu.in_si_units() == (None, angular_velocity, None, None)


@pytest.mark.parametrize("name", [name for name in FRAMES if FRAMES[name]["type"] == 2])
def test_both_forms_of_an_error_are_told_from_data(name):
    assert messages.reply_error(frame_of(FRAMES[name])) == FRAMES[name]["decoded"].get("error", 0)


def test_a_serial_number_ends_at_its_first_nul():
    payload = frame_of(FRAMES["sn_reply_left_leader_stuffed_payload"]).payload
    assert messages.decode_serial(payload) == "TCGU01A24Z0001m"
    assert messages.encode_serial("TCGU01A24Z0001m") == payload


def test_an_exchange_must_be_filled_exactly_by_its_records():
    vector = FRAMES["exchange_reply_encoder_and_key"]
    payload = frame_of(vector).payload
    records = [(r["cmd"], bytes.fromhex(r["payload_hex"])) for r in vector["decoded"]["records"]]
    assert messages.Exchange.decode(payload) == messages.Exchange(True, records)
    assert messages.Exchange(True, records).encode() == payload
    for wrong in [payload + b"\0", *(payload[:end] for end in range(len(payload)))]:
        with pytest.raises(MalformedError):
            messages.Exchange.decode(wrong)


@given(st.lists(st.tuples(awkward_bytes, frames)), cuts)
def test_no_noise_hides_a_sound_frame(noisy_frames, cuts):
    wire = b"".join(noise + frame.encode() for noise, frame in noisy_frames)
    assert feed_in_pieces(FrameParser(), wire, cuts) == [frame for _, frame in noisy_frames]


def test_two_bytes_missing_anywhere_cost_that_frame_and_are_counted_once():
    good = frame_of(FRAMES["encoder_data"])
    wire = frame_of(FRAMES["key_long_press_data"]).encode()
    for at in range(len(wire) - 1):
        parser = FrameParser()
        assert parser.feed(good.encode() + wire[:at] + wire[at + 2 :] + good.encode()) == [good] * 2
        assert parser.damaged == 1


@given(st.binary(max_size=60), st.sampled_from([*PAYLOADS.values(), messages.Exchange]))
def test_a_payload_decodes_or_is_malformed(payload, kind):
    with suppress(MalformedError):
        assert isinstance(kind.decode(payload), kind)


def test_the_longest_frame_passes_and_a_longer_one_cannot_be_made():
    longest = Frame(2, 0, 0, 0x71, bytes(2294))
    assert FrameParser().feed(longest.encode()) == [longest]
    for payload in (bytes(2295), b"\xaa" * 1200, bytes(70_000)):
        with pytest.raises(ValueError, match="does not fit"):
            Frame(2, 0, 0, 0x71, payload).encode()


def test_a_frame_that_never_ends_is_not_kept():
    parser = FrameParser()
    tracemalloc.start()
    parser.feed(b"\xaa")
    for _ in range(1000):
        parser.feed(bytes(4096))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 400_000
    assert parser.feed(b"\x55" + Frame(2, 1, 0, 1).encode()) == [Frame(2, 1, 0, 1)]
    assert parser.damaged == 1
