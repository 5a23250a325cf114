"""What we write, read with the reference reader."""

import io
import json
import math
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path

import pytest
from mcap import records
from mcap.reader import make_reader

from tests.support import episodes
from tests.support.episodes import START_NS, WALL_NS, make_header, make_samples, write_samples
from tests.support.mcap_files import reference_messages, reference_records
from umi_daemon.model.samples import CameraFrame, Fault, VideoPacket
from umi_daemon.model.slots import GRIPPER_SLOTS, Body
from umi_daemon.recording.reader import EpisodeReader

ROOT = Path(__file__).parents[2]


def tiny(number, size, slot):
    return bytes([slot]) * (1 + 70 * number)


@pytest.fixture(scope="module")
def take(tmp_path_factory):
    path = tmp_path_factory.mktemp("take") / "episode.mcap"
    header = make_header("dual_gripper_stereo", h264=True, instruction="拿起杯子")
    faults = [episodes.corrupt("left_wrist", 0.1, 0.12), episodes.lose_tracking("head", 0, 0.01)]
    samples = make_samples(header, 2, marks=[(0.5, "lift", False)], faults=faults, picture=tiny)
    end_ns = START_NS + 2 * 10**9
    samples.append(
        Fault(capture_ns=end_ns, arrival_ns=end_ns, code="gone", stream="head", detail="\udcff")
    )
    write_samples(path, header, samples, 2)
    return path, samples, reference_messages(path)


def test_each_topic_has_its_documented_schema(take):
    _, _, topics = take
    schemas = {topic: messages[0][1].DESCRIPTOR.full_name for topic, messages in topics.items()}
    assert schemas == {
        **{f"/camera/{slot}/jpeg": "foxglove.CompressedImage" for slot in GRIPPER_SLOTS},
        **{f"/stamps/{slot}": "umi.v1.FrameStamps" for slot in (*GRIPPER_SLOTS, "head_h264")},
        **{f"/gripper/{side}/encoder": "umi.v1.Encoder" for side in ("left", "right")},
        **{f"/gripper/{side}/imu": "umi.v1.Imu" for side in ("left", "right")},
        **{f"/pose/{body}": "umi.v1.TrackedPose" for body in Body},
        "/camera/head/h264": "foxglove.CompressedVideo",
        "/tf": "foxglove.FrameTransform",
        "/events": "umi.v1.Event",
    }


@pytest.mark.parametrize("slot", GRIPPER_SLOTS)
def test_a_frame_keeps_its_bytes_times_number_stamp_and_defect(take, slot):
    _, samples, topics = take
    sent = [s for s in samples if isinstance(s, CameraFrame) and s.slot == slot]
    wall = WALL_NS - START_NS
    assert [
        (image.data, image.timestamp.ToNanoseconds(), m.publish_time, m.log_time, m.sequence)
        for m, image in topics[f"/camera/{slot}/jpeg"]
    ] == [
        (s.jpeg, s.capture_ns + wall, s.capture_ns + wall, s.arrival_ns + wall, s.sequence)
        for s in sent
    ]
    assert [
        entry
        for _, stamps in topics[f"/stamps/{slot}"]
        for entry in zip(stamps.device_ns, stamps.defect, strict=True)
    ] == [(s.device_ns, s.defect or "") for s in sent]


def test_h264_is_recorded_as_it_came_from_its_pre_roll_on(take):
    _, samples, topics = take
    video = topics["/camera/head/h264"]
    assert [v.data for _, v in video] == [s.data for s in samples if isinstance(s, VideoPacket)]
    assert video[0][1].format == "h264"
    assert video[0][0].publish_time < WALL_NS


def test_a_pose_has_its_confidence_and_a_transform_for_the_3d_panel(take):
    _, _, topics = take
    (_, lost), (_, pose) = topics["/pose/head"][:2]
    position, orientation = episodes.true_pose("head", 1 / 90)
    assert [(p.confidence, p.tracking) for p in (lost, pose)] == [
        (2, "out_of_view"),
        (1, "tracked"),
    ]
    assert (pose.position.x, pose.position.y, pose.position.z) == position
    drawn = [t for _, t in topics["/tf"] if t.child_frame_id == "head"][1]
    assert (drawn.translation.x, drawn.translation.y, drawn.translation.z) == position
    assert (drawn.rotation.x, drawn.rotation.y, drawn.rotation.z, drawn.rotation.w) == orientation


def test_gripper_samples_have_their_device_stamps_and_omit_absent_sensors(take):
    _, _, topics = take
    encoder, imu = topics["/gripper/left/encoder"][0][1], topics["/gripper/left/imu"][0][1]
    assert encoder.device_ns == imu.device_ns == episodes.DEVICE_EPOCH_NS
    assert (encoder.angle_rad, imu.acceleration_m_s2.z) == (0.5, 9.81)
    assert not imu.HasField("magnetic_field_t")


def test_marks_and_faults_are_events_whatever_text_a_device_sent(take):
    (_, first), (_, second) = take[2]["/events"]
    assert (first.mark.name, first.mark.succeeded) == ("lift", False)
    assert (second.fault.code, second.fault.detail) == ("gone", "?")


def test_the_header_is_first_and_the_result_is_last(take):
    found = reference_records(take[0])
    end = next(i for i, record in enumerate(found) if isinstance(record, records.DataEnd))
    first, last = found[1], found[end - 1]
    assert (first.name, last.name) == ("umi.episode", "umi.result")
    assert first.metadata["format_version"] == "1"
    assert json.loads(first.metadata["json"])["instruction"] == "拿起杯子"
    counts = json.loads(last.metadata["json"])["counts"]
    assert counts["/camera/left_wrist/jpeg"] == {"written": 60, "lost": 0, "bad": 1, "missed": 0}


def test_the_summary_and_the_indexes_agree_with_the_messages(take):
    path, _, topics = take
    content = path.read_bytes()
    summary = make_reader(io.BytesIO(content)).get_summary()
    counts = summary.statistics.channel_message_counts
    assert {summary.channels[key].topic: count for key, count in counts.items()} == {
        topic: len(messages) for topic, messages in topics.items()
    }
    assert {chunk.compression for chunk in summary.chunk_indexes} == {""}
    for chunk in summary.chunk_indexes:
        messages_start = chunk.chunk_start_offset + chunk.chunk_length - chunk.uncompressed_size
        for channel, offset in chunk.message_index_offsets.items():
            index = records.MessageIndex.read(
                records.ReadDataStream(io.BytesIO(content[offset + 9 :]))
            )
            log_time, place = index.records[-1]
            stream = records.ReadDataStream(io.BytesIO(content[messages_start + place + 9 :]))
            message = records.Message.read(stream, 22)
            assert (message.channel_id, message.log_time) == (channel, log_time)
    footer = reference_records(path)[-1]
    assert zlib.crc32(content[footer.summary_start : -12]) == footer.summary_crc


def test_robot_vectors_are_kept_as_published_however_wrong(tmp_path):
    def wrong(sample):
        return replace(sample, values=(math.inf,), capture_ns=10**30, device_ns=-(10**30))

    faults = [episodes.alter("qpos", wrong, 0, 0.01)]
    path = episodes.write_episode(tmp_path / "robot.mcap", "robot", faults=faults)
    vectors = [list(vector.values) for _, vector in reference_messages(path)["/robot/qpos"]]
    assert (vectors[0], len(vectors[1]), len(vectors)) == ([math.inf], 6, 60)
    with EpisodeReader.open(path) as reader:
        (whole,) = reader.parts("qpos", 6).values()
    assert whole.values[1:].tolist() == vectors[1:] and all(map(math.isnan, whole.values[0]))


def test_the_generated_code_is_current(tmp_path):
    command = ["make", "--old-file=setup", "proto", f"PROTO_OUT={tmp_path}"]
    subprocess.run([*command, f"BIN={Path(sys.executable).parent}"], cwd=ROOT, check=True)
    generated = [path.relative_to(tmp_path) for path in tmp_path.rglob("*.py*")]
    assert len(generated) == 2
    for name in generated:
        assert (ROOT / name).read_text() == (tmp_path / name).read_text(), "run `make proto`"
