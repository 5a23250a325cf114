"""Vectors in parts, and losses with a cause, in the episode file."""

import pytest

from tests.support.episodes import START_NS, make_header, make_samples, write_samples
from tests.support.parts import COMMAND, LEFT, QPOS, WHOLE, Sender, ticks, write_parts
from umi_daemon.model.episode import EpisodeResult
from umi_daemon.model.flag_words import flag_finding
from umi_daemon.recording.description import describe
from umi_daemon.recording.reader import EpisodeReader
from umi_daemon.recording.recorder import partial_path
from umi_daemon.recording.repair import repair
from umi_daemon.recording.topics import Loss

SENDERS = [
    Sender(QPOS, LEFT, ticks(30)),
    Sender(QPOS, (5, 3, 4), ticks(10, without=(1, 2))),
    Sender(COMMAND, WHOLE, ticks(30)),
]


def parts_in(path):
    with EpisodeReader.open(path) as reader:
        parts = reader.parts(QPOS, 6)
    return {places: (times.tolist(), values.tolist()) for places, (times, values) in parts.items()}


def test_repair_keeps_the_parts_and_judges_them_alike(tmp_path):
    result = write_parts(tmp_path / "whole.mcap", SENDERS)
    write_parts(tmp_path / "cut.mcap", SENDERS, closed=False)
    repaired = repair(partial_path(tmp_path / "cut.mcap"), tmp_path / "repaired.mcap")
    assert (repaired.counts, repaired.flags) == (result.counts, result.flags) and result.flags
    assert parts_in(tmp_path / "repaired.mcap") == parts_in(tmp_path / "whole.mcap")
    assert list(parts_in(tmp_path / "whole.mcap")) == [LEFT, (3, 4, 5)]


def test_inspect_shows_each_part(tmp_path):
    write_parts(tmp_path / "take.mcap", SENDERS, bridge="ros2")
    lines = describe(tmp_path / "take.mcap").lines()
    assert [line for line in lines if line.startswith(("Part", "Bridge"))] == [
        "Bridge      ros2",
        "Part        qpos at 30.0 Hz, 0 bad: left.shoulder, left.elbow, left.gripper",
        "Part        qpos at 7.5 Hz, 0 bad: right.shoulder, right.elbow, right.gripper",
    ]


def test_only_a_take_with_parts_has_a_field_that_earlier_versions_refuse(tmp_path):
    def stored(senders):
        result = write_parts(tmp_path / f"{len(senders)}.mcap", senders)
        assert EpisodeResult.model_validate_json(result.model_dump_json()) == result
        return result.model_dump_json()

    assert '"parts"' in stored(SENDERS)
    assert '"parts"' not in stored([Sender(QPOS, WHOLE, ticks(30)), SENDERS[-1]])


@pytest.mark.parametrize(
    ("losses", "said"),
    [
        ([(2, "")], "2 samples never reached the disk."),
        ([(0, "the bridge was gone")], "Samples were lost: the bridge was gone."),
        (
            [(1, "a full (1.5 MB) queue"), (2, ""), (3, "a full (1.5 MB) queue")],
            "6 samples were lost: a full (1.5 MB) queue; they never reached the disk.",
        ),
        ([(1, cause) for cause in "abcd"], "4 samples were lost: a; b; c."),
    ],
)
def test_a_loss_gives_its_cause_also_after_a_repair(tmp_path, losses, said):
    header, at_ns = make_header("robot"), START_NS + 10**9
    samples = make_samples(header, 1.1)
    when = {"capture_ns": at_ns, "arrival_ns": at_ns, "duration_ns": 0}
    samples += [Loss(topic="/robot/qpos", count=n, problem=why, **when) for n, why in losses]
    (flag,) = write_samples(tmp_path / "a.mcap", header, samples, 1.1, closed=False).flags
    assert flag.code == "dropped_samples" and flag_finding(flag).startswith(said)
    assert repair(partial_path(tmp_path / "a.mcap"), tmp_path / "b.mcap").flags == [flag]
