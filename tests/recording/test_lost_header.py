"""Files whose start is damaged: the magic, the header, the schemas and the channels."""

import gzip
import io
import json
import random
from pathlib import Path

import pytest
from mcap.opcode import Opcode
from mcap.reader import make_reader

from tests.support.episodes import label, make_header, write_episode
from tests.support.mcap_files import reference_messages
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.recording.reader import read_summary
from umi_daemon.recording.repair import repair, repair_partial
from umi_daemon.recording.scan import ChunkScan

RELEASED = Path(__file__).parents[1] / "released/v1/interrupted"


def chunks_of(content):
    return list(ChunkScan(io.BytesIO(content)).chunks())


def messages_of(path):
    with path.open("rb") as file:
        return [
            (channel.topic, message.publish_time, message.sequence, message.data)
            for _, channel, message in make_reader(file, validate_crcs=True).iter_messages()
        ]


def released(name):
    return gzip.decompress((RELEASED / f"{name}.mcap.partial.gz").read_bytes())


def repaired(folder, content):
    (folder / "source").write_bytes(content)
    (folder / "out.mcap").unlink(missing_ok=True)
    repair(folder / "source", folder / "out.mcap")
    return (folder / "out.mcap").read_bytes()


@pytest.mark.parametrize("writer", ["present", "released robot", "released handheld"])
def test_one_flipped_bit_before_the_first_chunk_loses_nothing(tmp_path, writer):
    if writer == "present":
        path = write_episode(tmp_path / "a.mcap", "robot", 0.5, picture=label, closed=False)
        content = path.read_bytes()
    else:
        content = released(writer.split()[1])
    truth = repaired(tmp_path, content)
    header_end, first_chunk = content.index(b"crc32") + 19, chunks_of(content)[0].start
    channel = content.index(b"/camera/")
    draw = random.Random(1)
    places = [*range(0, 112, 5), *range(header_end - 26, header_end, 2)]
    places += [*range(channel - 17, channel + 32, 3), *draw.sample(range(first_chunk + 1), 15)]
    for place in draw.sample(places, 15) if "handheld" in writer else places:
        flipped = bytearray(content)
        flipped[place] ^= 1 << draw.randrange(8)
        assert repaired(tmp_path, flipped) == truth, place


def test_two_streams_whose_names_are_lost_are_not_guessed_at(tmp_path):
    content = released("robot")
    for topic in (b"/robot/qpos", b"/robot/action_qpos"):
        content = content.replace(topic, bytes(len(topic)))
    (partial := tmp_path / "take.mcap.partial").write_bytes(content)
    kept = repair_partial(partial, tmp_path / "take.mcap")
    _, result = read_summary(tmp_path / "take.mcap")
    assert [t for t in result.counts if "robot" in t] == ["/robot/action_eef", "/robot/eef"]
    assert "54 messages were left out" in result.discard.detail
    assert kept.read_bytes() == content


@pytest.fixture
def task(tmp_path):
    """A task's folder, with the descriptions that the daemon keeps there."""
    folder = tmp_path / "kitchen/cups"
    folder.mkdir(parents=True)
    settings = make_header().settings.model_dump(mode="json")
    project = {"position": 0, "name": "Kitchen", "settings": settings}
    (folder.parent / "project.json").write_text(json.dumps(project))
    (folder / "task.json").write_text('{"position": 0, "name": "cups", "instruction": "Stack"}')
    return folder


def take(folder, number, **options):
    cameras = {"left_wrist": {"serial": f"CAM-{number}"}}
    path = folder / f"episode_{number:06}.mcap"
    return write_episode(
        path, seconds=0.6, picture=label, number=number, cameras=cameras, **options
    )


def zero_start(path, end=None):
    content = path.read_bytes()
    end = end or chunks_of(content)[0].start
    path.write_bytes(bytes(end) + content[end:])


def test_a_zeroed_start_borrows_from_the_nearest_episode_and_says_so(task):
    take(task, 0), take(task, 4), take(task, 9)
    partial, out = take(task, 5, closed=False), task / "episode_000005.mcap"
    repaired(task, partial.read_bytes())
    truth = messages_of(task / "out.mcap")
    zero_start(partial)
    damaged = partial.read_bytes()
    assert repair_partial(partial, out).read_bytes() == damaged
    header, result = read_summary(out)
    assert (header.number, header.task_id, header.instruction) == (5, "cups", "Stack")
    assert header.rig.cameras["left_wrist"].serial == "CAM-4"
    assert messages_of(out) == truth
    assert result.discard.reason == "file_cut"
    assert result.duration_s == pytest.approx(0.6, abs=0.02)
    assert result.flags[-1].code == "borrowed_calibration"
    assert "calibration is that of episode 4" in result.flags[-1].detail


def test_what_is_borrowed_is_never_lent_on_and_stays_said(task):
    take(task, 0)
    for number in (1, 2):
        zero_start(partial := take(task, number, closed=False))
        repair_partial(partial, out := task / f"episode_{number:06}.mcap")
    out.write_bytes(out.read_bytes()[:-9000])
    assert "episode 0" in repair(out, task / "again.mcap").flags[-1].detail


@pytest.mark.parametrize(
    ("end", "serial", "said"), [(200, "CAM-0", "unchecked"), (None, None, "no")]
)
def test_with_no_neighbour_it_says_what_calibration_it_has(task, end, serial, said):
    zero_start(partial := take(task, 0, closed=False), end)
    result = repair(partial, task / "out.mcap")
    camera = read_summary(task / "out.mcap")[0].rig.cameras.get("left_wrist")
    assert (camera and camera.serial) == serial
    assert f" {said}" in result.flags[-1].detail
    assert len(reference_messages(task / "out.mcap")["/camera/left_wrist/jpeg"]) == 18


def test_a_rebuilt_header_keeps_the_id_that_its_sidecar_knows(task):
    zero_start(path := take(task, 0, id="abc"))
    path.with_suffix(".json").write_text('{"episode_id": "abc"}')
    assert repair(path, task / "out.mcap").discard
    assert read_summary(task / "out.mcap")[0].id == "abc"


def test_a_borrowed_header_replaces_no_other_take(tmp_path):
    zero_start(path := take(tmp_path, 0))
    repair(path, tmp_path / "out.mcap", like=take(tmp_path, 1, trial=3, replaces="other"))
    header, _ = read_summary(tmp_path / "out.mcap")
    assert (header.trial, header.replaces) == (None, None)


def test_another_projects_settings_are_refused(tmp_path):
    zero_start(path := take(tmp_path, 0))
    robot = write_episode(tmp_path / "robot.mcap", "robot", 0.2, picture=label)
    with pytest.raises(InvalidInputError, match="does not record"):
        repair(path, tmp_path / "out.mcap", like=robot)
    assert not (tmp_path / "out.mcap").exists()


@pytest.fixture
def partial(tmp_path):
    return write_episode(tmp_path / "take.mcap", "robot", picture=label, closed=False)


@pytest.mark.parametrize("zero_filled", [False, True])
def test_a_partial_file_that_is_only_cut_is_not_kept(partial, tmp_path, zero_filled):
    content = partial.read_bytes()
    last = chunks_of(content)[-1]
    edges = [0, 50, len(content), last.end + 20, *(last.start + n for n in (0, 5, 45, 60))]
    edges.append(content.index(Opcode.CHUNK, last.start + 60) + 1)  # which starts no chunk
    for cut in [*edges, *random.Random(2).sample(range(len(content)), 10)]:
        partial.write_bytes(content[:cut] + bytes(5000) * zero_filled)
        assert repair_partial(partial, tmp_path / "take.mcap") is None, cut
        (tmp_path / "take.mcap").unlink(missing_ok=True)
        assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("chunk", [0, 2, -1])
@pytest.mark.parametrize("place", [3, 27, 500])
def test_a_partial_file_with_a_damaged_chunk_is_kept(partial, tmp_path, chunk, place):
    content = bytearray(partial.read_bytes())
    content[chunks_of(content)[chunk].start + place] ^= 4
    partial.write_bytes(content)
    (tmp_path / "take.mcap.damaged").write_text("from before")
    kept = repair_partial(partial, tmp_path / "take.mcap")
    _, result = read_summary(tmp_path / "take.mcap")
    if place == 27:  # the size that no reader needs
        assert result.counts["/camera/cam_high/jpeg"].written == 60
    else:
        assert (kept.name, kept.read_bytes()) == ("take.mcap.damaged2", content)
    assert (tmp_path / "take.mcap.damaged").read_text() == "from before"


@pytest.mark.parametrize("start", [b"", b"\x89MCAP0\r\n", bytes(4096)])
def test_a_partial_file_that_cannot_be_read_is_left_alone(partial, tmp_path, start):
    partial.write_bytes(content := start + random.Random(3).randbytes(20_000))
    with pytest.raises(InvalidInputError):
        repair_partial(partial, tmp_path / "take.mcap")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [content]


@pytest.mark.parametrize("its_own", [True, False])
def test_a_partial_file_beside_an_episode_goes_only_if_that_holds_it(partial, tmp_path, its_own):
    out = tmp_path / "take.mcap"
    if its_own:
        repair(partial, out)
    else:
        write_episode(tmp_path / "other.mcap", "robot", picture=label).rename(out)
    assert (repair_partial(partial, out) is None) == its_own
