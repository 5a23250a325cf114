import io
import os

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap.writer import Writer

from tests.support import episodes
from tests.support.episodes import label, write_episode
from umi_daemon.model.episode import EpisodeHeader
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.recording.reader import EpisodeReader, read_picture, read_summary
from umi_daemon.recording.repair import repair


@pytest.fixture
def robot_file(tmp_path):
    return write_episode(tmp_path / "robot.mcap", "robot", marks=[1.0], picture=label)


def pictures(reader, index):
    places = zip(index.offset, index.size, index.crc, strict=True)
    return [read_picture(reader.file, reader.name, *place) for place in places]


def everything(file):
    reader = EpisodeReader(file, "take.mcap")
    indexes = [reader.frames(slot) for slot in reader.header.settings.cameras]
    robot = reader.header.settings.robot
    parts = [reader.parts(stream, len(robot.value_names(stream))) for stream in robot.columns]
    vectors = [part for each in parts for part in each.values()]
    return (
        (reader.header, reader.result, reader.marks()),
        [(index.capture_ns.tolist(), pictures(reader, index)) for index in indexes],
        [(times.tolist(), np.array(values).tolist()) for times, values in vectors],
    )


def test_every_stream_reads_back_in_time_since_the_start(tmp_path):
    faults = [episodes.corrupt("right_wrist", 0.5, 0.51), episodes.lose_tracking("head", 1, 3)]
    path = write_episode(
        tmp_path / "take.mcap", faults=faults, marks=[(0.25, "抓", False)], picture=label
    )
    with EpisodeReader.open(path) as reader:
        frames, head = reader.frames("right_wrist"), reader.poses("head")
        assert pictures(reader, frames)[16] == label(16, None, 3)
        angles, [mark] = reader.encoder("right"), reader.marks()
    assert frames.capture_ns.tolist() == [round(n / 30 * 1e9) for n in range(60)]
    assert frames.sequence.tolist() == list(range(60))
    assert np.flatnonzero(~frames.good).tolist() == [15]
    assert (tuple(head.position[45]), tuple(head.orientation[45])) == episodes.true_pose(
        "head", 0.5
    )
    assert head.usable.tolist() == [True] * 90 + [False] * 90
    assert head.confidence.tolist() == [1] * 90 + [2] * 90
    assert (angles.capture_ns[50], angles.ok[50]) == (500_000_000, True)
    assert angles.angle_rad[50] == episodes.true_angle("right", 0.5)
    assert (mark.capture_ns, mark.name, mark.succeeded) == (250_000_000, "抓", False)


def test_a_stream_that_the_take_lacks_is_empty(robot_file):
    with EpisodeReader.open(robot_file) as reader:
        assert reader.poses("head").position.shape == (0, 3)
        assert len(reader.frames("left_wrist").offset) == len(reader.video().good) == 0


def test_video_is_not_good_from_a_missing_packet_to_the_next_keyframe(tmp_path):
    options = {"h264": True, "faults": [episodes.drop("head_h264", 0.5, 0.51)], "picture": label}
    path = write_episode(tmp_path / "take.mcap", "dual_gripper_stereo", **options)
    with EpisodeReader.open(path) as reader:
        video = reader.video()
    next_keyframe = video.sequence[video.keyframe & (video.sequence > 20)][0]
    assert video.eye_slots == ("head_left", "head_right")
    assert video.capture_ns[0] < 0
    assert video.sequence[~video.good].tolist() == list(range(21, next_keyframe))


def test_indexing_a_camera_of_a_long_take_needs_few_reads_and_no_picture(tmp_path):
    class Counted(io.BytesIO):
        reads = []

        def read(self, size=-1):
            self.reads.append(super().read(size))
            return self.reads[-1]

    columns = {"qpos": "q", "eef": None, "action_qpos": "a", "action_eef": None}
    settings = {"robot": episodes.ROBOT | {"columns": columns}}
    path = write_episode(tmp_path / "long.mcap", "robot", 180, picture=label, settings=settings)
    frames = EpisodeReader(Counted(path.read_bytes()), "long.mcap").frames("cam_high")
    assert frames.sequence.tolist() == list(range(5400))
    assert len(Counted.reads) <= 12
    assert not any(b"<picture" in content for content in Counted.reads)


def test_no_changed_byte_is_ever_read_as_other_data(tmp_path):
    path = write_episode(tmp_path / "take.mcap", "robot", 0.1, marks=[0.05], picture=label)
    content = path.read_bytes()
    truth, refusals = everything(io.BytesIO(content)), 0
    for place in range(0, len(content), 7):
        changed = bytearray(content)
        changed[place] ^= 1 << place % 8
        try:
            assert everything(io.BytesIO(changed)) == truth
        except InvalidInputError as error:
            assert error.message.startswith("take.mcap: ")
            refusals += 1
    assert refusals > 500


def test_a_damaged_picture_is_noticed_when_it_is_read(robot_file):
    robot_file.write_bytes(robot_file.read_bytes().replace(b"picture 7 of", b"picture 8 of"))
    with EpisodeReader.open(robot_file) as reader:
        frames = reader.frames("cam_high")
        with pytest.raises(InvalidInputError, match=r"robot\.mcap: .*picture at byte"):
            pictures(reader, frames)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-1], "cut or damaged.*umi recover"),
        (lambda content: content[:-500] + bytes(500), "cut or damaged.*umi recover"),
        (lambda content: content[:100], "nothing can be read"),
        (lambda content: b"", "nothing can be read"),
        (lambda content: b"PK\x03\x04" + content, "not an MCAP file"),
        (
            lambda content: content.replace(b"version\x01\0\0\x001", b"version\x01\0\0\x002"),
            "newer umi-daemon .format version 2",
        ),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(robot_file, spoil, message):
    robot_file.write_bytes(spoil(robot_file.read_bytes()))
    with pytest.raises(InvalidInputError, match=rf"robot\.mcap: .*{message}"):
        read_summary(robot_file)


def test_a_field_from_a_later_version_asks_for_an_upgrade(tmp_path):
    class LaterHeader(EpisodeHeader):
        weather: str = "fine"

    header = LaterHeader(**dict(episodes.make_header("robot")))
    with pytest.raises(InvalidInputError, match=r"newer umi-daemon .weather"):
        read_summary(write_episode(tmp_path / "take.mcap", header=header, picture=label))


def test_what_is_no_file_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    for name, cause in (("absent", "No such file"), ("", "Is a directory"), ("pipe", "is a pipe")):
        with pytest.raises(InvalidInputError, match=cause):
            read_summary(tmp_path / name)


@pytest.mark.parametrize(("ours", "message"), [(True, "rewritten"), (False, "not an episode")])
def test_another_tools_mcap_is_neither_read_nor_repaired(robot_file, tmp_path, ours, message):
    path = tmp_path / "other.mcap"
    with robot_file.open("rb") as source, path.open("wb") as file:
        writer = Writer(file)
        writer.start()
        for record in make_reader(source).iter_metadata():
            writer.add_metadata(record.name if ours else "notes", record.metadata)
        writer.finish()
    with pytest.raises(InvalidInputError, match=message):
        read_summary(path)
    with pytest.raises(InvalidInputError, match=message):
        repair(path, tmp_path / "out.mcap")
