"""Quality flags in people's words.

A flag's detail is stored with its episode, in English and with the stream's own name, and stays
so for years. `DETAILS` therefore knows each form that any version has written, and takes the
figures from it. The console does the same, with the tables that the guide sends it.
"""

import re
from typing import NamedTuple

from umi_daemon.model.cuts import CutReason
from umi_daemon.model.episode import Flag, FlagCode
from umi_daemon.model.names import stream_words
from umi_daemon.model.settings import RobotSchema
from umi_daemon.model.text import Text, sentences


class FlagWords(NamedTuple):
    name: Text
    spoken: Text  # as one of the reasons why a take is suspect
    advice: Text


FLAGS = {
    FlagCode.EPISODE_TOO_SHORT: FlagWords(
        Text("Too short"),
        Text("too short"),
        Text("Delete the take if a button was pressed by mistake."),
    ),
    FlagCode.MISSING_CAMERA: FlagWords(
        Text("Camera missing"),
        Text("a camera is missing"),
        Text("Check the camera's cable, and record again."),
    ),
    FlagCode.TRACKING_LOST: FlagWords(
        Text("Tracking lost"),
        Text("tracking was lost"),
        Text("Keep both hands in the headset's view, and record again."),
    ),
    FlagCode.TRACKING_GAP: FlagWords(
        Text("Tracking gap"),
        Text("tracking was lost for a moment"),
        Text("An export cuts this part. Keep both hands in the headset's view."),
    ),
    FlagCode.MISSING_TACTILE_RECIPE: FlagWords(
        Text("No tactile recipe"),
        Text("a finger is not calibrated"),
        Text("Calibrate that finger. For this take, supply a recipe on export, or export it raw."),
    ),
    FlagCode.NON_MONOTONIC_TIMESTAMP: FlagWords(
        Text("Time ran backwards"),
        Text("time ran backwards"),
        Text("Check the clock of the device or program that sends it."),
    ),
    FlagCode.NON_FINITE_VALUE: FlagWords(
        Text("Values that are not numbers"),
        Text("a value is not a number"),
        Text("Check the device or program that sends it."),
    ),
    FlagCode.INVALID_IMAGE_SHAPE: FlagWords(
        Text("Wrong picture size"),
        Text("a picture has the wrong size"),
        Text("Set the camera to the project's resolution."),
    ),
    FlagCode.MISSING_CONFIGURED_COLUMN: FlagWords(
        Text("Robot stream missing"),
        Text("a robot stream is missing"),
        Text("Check that the robot's program sends it all through a take."),
    ),
    FlagCode.INVALID_VECTOR_DIM: FlagWords(
        Text("Wrong vector length"),
        Text("a vector has the wrong length"),
        Text("Make the robot's program send the joints that the project lists."),
    ),
    FlagCode.FRAME_COUNT_MISMATCH: FlagWords(
        Text("Video and table differ in length"),
        Text("a video has the wrong length"),
        Text("Have an administrator check the video encoder."),
    ),
    FlagCode.CAMERA_GAP: FlagWords(
        Text("Camera gap"),
        Text("a camera paused"),
        Text("Check the camera's cable and the backpack's load."),
    ),
    FlagCode.LOW_FRAME_RATE: FlagWords(
        Text("Low frame rate"),
        Text("a camera ran slowly"),
        Text("Add light, or plug each gripper into a USB bus of its own."),
    ),
    FlagCode.BAD_FRAMES: FlagWords(
        Text("Damaged frames"),
        Text("a camera sent damaged frames"),
        Text("Check the camera's cable and the USB bandwidth."),
    ),
    FlagCode.FROZEN_CAMERA: FlagWords(
        Text("Frozen camera"),
        Text("a camera froze"),
        Text("Unplug the camera and plug it in again."),
    ),
    FlagCode.BLURRED_CAMERA: FlagWords(
        Text("Blurred camera"),
        Text("a camera is out of focus"),
        Text("Clean and focus the lens."),
    ),
    FlagCode.POSE_JUMP: FlagWords(
        Text("Pose jump"),
        Text("a hand's position jumped"),
        Text("Avoid shiny things, and keep the trackers in view."),
    ),
    FlagCode.DROPPED_SAMPLES: FlagWords(
        Text("Samples lost"),
        Text("some data was lost"),
        Text("Check the cable, the disk's speed and the backpack's load."),
    ),
    FlagCode.BORROWED_CALIBRATION: FlagWords(
        Text("Borrowed calibration"),
        Text("its calibration was lost"),
        Text("Its own calibration was lost. Check that the rig had not changed."),
    ),
    FlagCode.JAW_ZERO: FlagWords(
        Text("Jaw zero wrong"),
        Text("a gripper needs its jaws calibrated"),
        Text("Calibrate that gripper's jaws, and record again."),
    ),
    FlagCode.RESCUED: FlagWords(
        Text("Rescued"),
        Text("it was rescued"),
        Text("It was discarded and then rescued. Play it to see that it is complete."),
    ),
    FlagCode.ROBOT_CANNOT_FOLLOW: FlagWords(
        Text("Robot cannot follow"),
        Text("the robot cannot follow"),
        Text("An export in joint space cuts this part. Play it to see why, and record again."),
    ),
}

# What was stored, after the stream's name and before the time, and how it is said.
DETAILS = {
    "the take lasted only {seconds} s": Text("The take lasted only {seconds} s."),
    "{count} frames, and the project asks for {least}": Text(
        "It has {count} frames, and the project asks for {least}."
    ),
    "no frame": Text("No picture came."),
    "no usable frame": Text("No usable picture came."),
    "no usable frame for {seconds} s": Text("No new picture came for {seconds} s."),
    "no new usable frame for {seconds} s": Text("No new picture came for {seconds} s."),
    "under {share}% of {fps} fps for {part}% of the take": Text(
        "It gave under {share}% of its {fps} frames a second for {part}% of the take."
    ),
    "the same picture for {seconds} s": Text("The picture stayed the same for {seconds} s."),
    "{count} of {total} frames were incomplete": Text("{count} of {total} frames were damaged."),
    "{count} of {total} frames had the wrong size": Text(
        "{count} of {total} frames had the wrong size."
    ),
    "its sharpest frames reach {share}% of its baseline; check the lens": Text(
        "It was at most {share}% as sharp as at calibration."
    ),
    "no recipe to rectify its pictures with": Text("Its pictures cannot be rectified."),
    "not tracked for {part}% of the take": Text("It was not tracked for {part}% of the take."),
    "not tracked for {seconds} s": Text("It was not tracked for {seconds} s."),
    "jumped {cm} cm between two samples": Text("It jumped by {cm} cm."),
    "jumped {cm} cm and {degrees}° between two samples": Text(
        "It jumped by {cm} cm and {degrees}°."
    ),
    "recentred": Text("The headset recentred."),
    "read under {rad} rad, so its openings are too small; calibrate its jaws again": Text(
        "The closed jaws read below zero, so the openings are too small."
    ),
    "read beyond its travel, so its openings are too large; calibrate its jaws again": Text(
        "The open jaws read beyond their travel, so the openings are too large."
    ),
    "declared, but never published": Text("The robot never sent it."),
    "fell silent": Text("It stopped sending."),
    "no usable value for {seconds} s": Text("No usable value came for {seconds} s."),
    "{count} samples never reached the disk": Text("{count} samples never reached the disk."),
    "no usable value of {text} for {seconds} s": Text(
        "No usable value of {text} came for {seconds} s."
    ),
    "{count} samples were lost: {text}": Text("{count} samples were lost: {text}."),
    "samples were lost: {text}": Text("Samples were lost: {text}."),
    "parts that do not fit its {count} values": Text(
        "It came in too many parts, or in one that is not among the project's {count} values."
    ),
    "a value is NaN or infinite": Text("A value is not a number, or is infinite."),
    "not the declared {count} values": Text("It did not have the project's {count} values."),
    "time did not advance": Text("Its time went back or stood still."),
    "out of the arm's reach for {seconds} s": Text(
        "It was out of the arm's reach for {seconds} s."
    ),
    "joint {joint} at its limit for {seconds} s": Text(
        "The arm's joint {joint} was at its limit for {seconds} s."
    ),
    "near a singularity for {seconds} s": Text("The arm was near a singularity for {seconds} s."),
    "too fast for joint {joint}; {times} times slower would do": Text(
        "It was too fast for the arm's joint {joint}; {times} times slower would do."
    ),
    "open {mm} mm wider than the robot's jaws": Text(
        "The jaws opened {mm} mm wider than the robot's."
    ),
    "the grippers collide for {seconds} s": Text("The grippers collide for {seconds} s."),
    **{
        f"the take is cut where {reason.describe('it')}": Text("An export cuts the take there.")
        for reason in CutReason
    },
}
ARMS = {"left_tracker": Text("the left arm"), "right_tracker": Text("the right arm")}
FIRST_AT = Text("It first happened at {seconds} s.")
FIGURE = r"-?[\d.]+"


def flag_title(flag: Flag, robot: RobotSchema | None = None) -> Text:
    name = FLAGS[flag.code].name
    if not flag.stream:
        return name
    part = stream_words(flag.stream, robot)
    if flag.code is FlagCode.ROBOT_CANNOT_FOLLOW:  # stored with trackers, which are not at fault
        part = ARMS.get(flag.stream, Text("both arms"))
    return Text("{flag} ({stream})", flag=name, stream=part)


def flag_finding(flag: Flag) -> Text | None:
    """What was measured. None for a detail that adds nothing to the flag's name and advice."""
    detail, _, first_s = flag.detail.removeprefix(f"{flag.stream}: ").partition(", first at ")
    for stored, said in DETAILS.items():
        if found := re.fullmatch(re.sub(r"{(\w+)}", _blank, stored), detail):
            when = [FIRST_AT.format(seconds=first_s.removesuffix(" s"))] if first_s else []
            return sentences(said.format(**found.groupdict()), *when)
    return None


def flag_words(flag: Flag, robot: RobotSchema | None = None) -> Text:
    """Its name and stream, what was measured, and what to do."""
    title = Text.in_context("a title before sentences", "{title}.", title=flag_title(flag, robot))
    finding = flag_finding(flag)
    return sentences(title, *([finding] if finding else []), FLAGS[flag.code].advice)


def _blank(placeholder: re.Match[str]) -> str:
    """Each stands for a figure, but `{text}` for names or causes."""
    return f"(?P<{placeholder[1]}>{'.+' if placeholder[1] == 'text' else FIGURE})"
