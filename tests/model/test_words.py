"""The tables of words, whole and in each language."""

import re
from string import Formatter

import pytest

from tools.update_messages import ROOT
from umi_daemon.control.messages import Refusal
from umi_daemon.model.discard_words import DISCARDS, DISCARDS_BY_STREAM, discard_words
from umi_daemon.model.episode import Discard, DiscardReason, Flag, FlagCode
from umi_daemon.model.flag_words import DETAILS, FLAGS, flag_words
from umi_daemon.model.names import RIG_STREAMS, stream_words
from umi_daemon.model.samples import RobotStream
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_SLOTS, Body, Side
from umi_daemon.model.text import LANGUAGES
from umi_daemon.recording import topics

ADVICE = {each.name: each.value for each in Refusal} | DISCARDS | DISCARDS_BY_STREAM
COMMAND = re.compile(
    r"(^|\. )(Adjust|Archive|Avoid|Add|Calibrate|Check|Choose|Clean|Connect|Correct|Have|Delete"
    r"|Hold|Keep|Look|Make|Open|Pick|Play|Put|Rescue|Restart|Run|Set|Start|Swap|Turn|Unplug"
    r"|Wait|Wake)\b"
)
MOST_SPOKEN = {"en": 55, "zh": 24}  # characters, which take about four seconds


def figures(template):
    return {name for _, name, _, _ in Formatter().parse(template) if name}


@pytest.mark.parametrize("advice", ADVICE.values(), ids=map(str, ADVICE))
def test_every_refusal_and_interruption_says_what_to_do_on_screen_and_briefly_aloud(advice):
    if names := figures(advice.message + advice.spoken):
        advice = advice.format(**dict.fromkeys(names, 1))
    assert COMMAND.search(advice.action) and "请" in advice.action.within("zh")
    assert advice.message == f"{advice.trouble} {advice.action}"
    for language, most in MOST_SPOKEN.items():
        assert 0 < len(advice.spoken.within(language)) <= most
        assert not re.search("[_{]", advice.message.within(language))
    assert all(text.within("zh") != text for text in vars(advice).values())


def test_every_flag_and_discard_has_words_and_every_flag_says_what_to_do():
    assert (set(FLAGS), set(DISCARDS)) == (set(FlagCode), set(DiscardReason))
    for words in FLAGS.values():
        assert COMMAND.search(words.advice) and "请" in words.advice.within("zh")
    assert all(figures(said) <= figures(stored) for stored, said in DETAILS.items())


def test_every_stream_has_words_here_and_a_caption_in_the_console():
    of_sides = [topic(side) for side in Side for topic in (topics.encoder_topic, topics.imu_topic)]
    named = map(topics.stream_name, [*of_sides, topics.VIDEO_TOPIC, topics.EVENTS_TOPIC])
    assert {*GRIPPER_SLOTS, *EYE_SLOTS.values(), *Body, *RobotStream, *named} < set(RIG_STREAMS)
    console = (ROOT / "console/src/core/names.ts").read_text()
    tables = re.findall(r"const (?:slot|sensor)Names = .*?\}\);", console, re.DOTALL)
    assert set(re.findall(r"(\w+): t\(", "".join(tables))) == set(RIG_STREAMS)


def test_a_robots_camera_keeps_the_name_that_its_user_gave():
    robot = RobotSchema.model_construct(cameras={"left_wrist": None, "top_view": None})
    words = stream_words("left_wrist,top_view,qpos", robot)
    assert words == "left_wrist, top_view, the joint positions"
    assert words.within("zh") == "left_wrist，top_view，关节位置"


@pytest.mark.parametrize(
    ("code", "stream", "detail", "figure"),
    [
        ("camera_gap", "left_wrist", "no usable frame for 0.53 s, first at 1.2 s", "0.53"),
        ("pose_jump", "right_tracker", "jumped 31 cm between two samples, first at 0.4 s", "31"),
        ("dropped_samples", "right_imu", "fell silent, first at 12.5 s", "12.5"),
        ("tracking_lost", "left_tracker,right_tracker", "not tracked for 45% of the take", "45"),
        ("frozen_camera", "left_tactile_right", "a form that no version has written", ""),
    ],
)
def test_a_flag_that_the_first_release_stored_is_said_in_each_language(
    code, stream, detail, figure
):
    words = flag_words(Flag(code=code, stream=stream, detail=f"{stream}: {detail}"))
    for language in LANGUAGES:
        assert figure in words.within(language) and "_" not in words.within(language)
    assert not re.search("[a-z]", words.within("zh"))


@pytest.mark.parametrize(
    ("reason", "detail", "trouble"),
    [
        ("gripper_lost", "right_gripper", "The right gripper disconnected."),
        ("tracker_lost", "left_tracker; 3 messages were left out", "The left tracker disc"),
        ("headset_video_silent", "head_right", "The headset's right eye sent no video"),
        ("gripper_lost", "", "A gripper disconnected."),
    ],
)
def test_a_discard_says_which_one_where_that_was_stored(reason, detail, trouble):
    assert discard_words(Discard(reason=reason, detail=detail)).trouble.startswith(trouble)


@pytest.mark.parametrize(
    ("stream", "named"),
    [("right_tracker", "(the right arm)"), ("left_tracker,right_tracker", "(both arms)")],
)
def test_the_target_arms_flag_blames_no_tracker(stream, named):
    assert named in flag_words(Flag(code=FlagCode.ROBOT_CANNOT_FOLLOW, stream=stream, detail=""))
