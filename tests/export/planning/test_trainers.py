"""The choices that a trainer makes, each of them alone, and those that cannot be met."""

import pytest
from pydantic import ValidationError

from tests.support.datasets import plan
from tests.support.episodes import drop, label, lose_tracking, write_episode
from umi_daemon.export.plan.options import ExportOptions
from umi_daemon.model.errors import describe_invalid
from umi_daemon.model.slots import GRIPPER_SLOTS

STEREO = "dual_gripper_stereo"
LEFT, RIGHT = list(GRIPPER_SLOTS[:3]), list(GRIPPER_SLOTS[3:])


@pytest.fixture
def take(tmp_path):
    def write(mode=STEREO, seconds=1.2, name="a", **more):
        return write_episode(tmp_path / f"{name}.mcap", mode, seconds, picture=label, **more)

    return write


def codes(findings):
    return [finding.code for finding in findings]


@pytest.mark.parametrize(
    ("options", "slots", "size", "head"),
    [
        ({"trainer": "lerobot"}, LEFT + RIGHT, (320, 240), False),
        ({"trainer": " GROOT ", "hands": "Right"}, RIGHT, (320, 240), False),
        ({"trainer": "umi"}, ["left_wrist", "right_wrist"], (224, 224), False),
        (
            {"trainer": "umi", "hands": "left", "cameras": "Wrist, tactile,"},
            LEFT,
            (224, 224),
            False,
        ),
        (
            {"trainer": "lerobot", "cameras": ["head_right"], "size": "96 X 64"},
            ["head_right"],
            (96, 64),
            False,
        ),
        (
            {"size": "96×64", "without_cameras": ["tactile", "wrist"]},
            ["head_left", "head_right"],
            (96, 64),
            True,
        ),
        (
            {"cameras": ["wrist", "head_left"], "hands": "left"},
            ["left_wrist", "head_left"],
            (640, 480),
            True,
        ),
    ],
)
def test_a_trainer_chooses_and_the_user_may_choose_otherwise(take, options, slots, size, head):
    planned = plan(take(), **options)
    assert not planned.blockers
    assert {slot: each.size for slot, each in planned.layout.cameras.items()} == dict.fromkeys(
        slots, size
    )
    assert planned.layout.rows.head == head


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"trainer": "umi", "format": "lerobot-v3"},
            "UMI takes umi-zarr, not lerobot-v3; leave it",
        ),
        ({"open_width_mm": 15.2}, "for 15 cm, give 150"),
        ({"trainer": "groot", "codec": "av1"}, "GR00T takes h264, not av1"),
        ({"format": "umi-zarr"}, "name the trainer umi"),
        ({"trainer": "groot", "join_videos": True}, "only for the format lerobot-v3"),
        ({"trainer": "lerobot", "tcp_frame": "mirrored-v1"}, "has its own axes"),
        *(({"size": s}, "as in 320x240") for s in ("224", "321x240", "0x0", "8000x8000", "")),
        *(({"smooth_ms": ms}, "150 to 1000 milliseconds") for ms in (9, -300, 5000)),
    ],
)
def test_options_that_cannot_go_together_are_refused(options, message):
    with pytest.raises(ValidationError) as refused:
        ExportOptions(**options)
    assert message in describe_invalid(refused.value)


@pytest.mark.parametrize(
    ("mode", "options", "code", "message"),
    [
        (
            "dual_gripper",
            {"cameras": ["wrist", "head"]},
            "unknown_camera",
            "no camera head was recorded",
        ),
        (
            "dual_gripper",
            {"cameras": ["left_wrist"], "hands": "right"},
            "camera_left_out",
            "left_wrist",
        ),
        (
            "dual_gripper",
            {"trainer": "umi", "without_cameras": ["wrist"]},
            "no_cameras",
            "keep one of",
        ),
        ("robot", {"trainer": "umi"}, "needs_grippers", "export it for lerobot"),
        ("robot", {"hands": "left"}, "needs_grippers", "leave those out"),
        ("robot", {"smooth_ms": 300}, "needs_grippers", "leave those out"),
    ],
)
def test_a_choice_that_cannot_be_met_blocks_the_precheck(take, mode, options, code, message):
    (blocker,) = plan(take(mode), **options).blockers
    assert blocker.code == code and message in blocker.message


@pytest.mark.parametrize(
    ("trainer", "seconds", "least"), [("umi", 1, 31), ("groot", 0.5, 16), ("lerobot", 0.2, 8)]
)
def test_a_take_that_gives_its_trainer_no_sample_is_left_out(take, trainer, seconds, least):
    short = take(seconds=seconds)
    alone = plan(short, trainer=trainer)
    assert codes(alone.blockers) == ["no_episodes", "under_horizon"]
    assert f"needs {least} to learn from one" in alone.blockers[1].message

    both = plan(short, take(name="b", number=1), trainer=trainer)
    assert [check.included for check in both.checks] == [False, True] and not both.blockers
    usage = both.checks[0].usage
    assert usage.used_s == 0 and [cut.reason for cut in usage.cuts] == ["under_horizon"]


def test_stretches_and_segments_under_the_horizon_are_left_out(take):
    recording = take(seconds=3.2, marks=[2.6], faults=[lose_tracking("left_tracker", 1.01, 1.4)])

    def lengths(trainer):
        (planned,) = plan(recording, trainer=trainer, segments="loosen").takes
        return [len(episode.rows) for episode in planned.spans.episodes]

    assert lengths("groot") == [30, 53, 30, 36, 17]
    assert lengths("umi") == [53, 36]


def test_lerobot_is_given_a_short_take_with_a_word_about_padding(take):
    assert codes(plan(take(), trainer="lerobot").notices) == ["padded_horizon"]
    assert not plan(take(seconds=3.5, name="b"), trainer="lerobot").notices


@pytest.mark.parametrize(
    ("faults", "options"),
    [
        (
            [lose_tracking("right_tracker"), drop("right_encoder"), drop("right_wrist")],
            {"hands": "left"},
        ),
        ([lose_tracking("left_tracker", 0.3, 0.8)], {"hands": "right", "trainer": "umi"}),
        ([lose_tracking("head", 0.3, 0.8)], {"without_cameras": ["head"]}),
        ([lose_tracking("head"), drop("head_left")], {"trainer": "groot", "trim_idle": True}),
    ],
)
def test_what_is_left_out_neither_cuts_nor_blocks_nor_is_suspect(take, faults, options):
    recording = take(faults=faults)
    assert not plan(recording).takes
    (planned,) = plan(recording, skip_suspect=True, **options).takes
    assert planned.spans.usage.used_s == 1.2
