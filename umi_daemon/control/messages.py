"""Everything that control says to the operator, on the tablet or aloud."""

from enum import Enum
from typing import NamedTuple

from umi_daemon.model.episode import DiscardReason, FlagCode, Limit
from umi_daemon.model.text import Text

# For each axis: beyond the low edge, then beyond the high edge.
DIRECTIONS = (
    (Text("too far back"), Text("too far forward")),
    (Text("too far right"), Text("too far left")),
    (Text("too low"), Text("too high")),
)
HAND_OFF = Text("{side} hand {cm} cm {direction}")


class Refusal(Enum):
    """Why a start is refused."""

    DISK_FULL = Text(
        "The disk is {used:.0f}% full, and the limit is {limit:g}%. Archive or delete episodes."
    )
    NO_TASK = Text("No task is selected.")
    TARGET_REACHED = Text(
        "Task {name} has met its target ({count}/{target}). Raise it or delete episodes."
    )
    GRIPPER_OFFLINE = Text("The {side} gripper does not answer.")
    GRIPPER_SILENT = Text("The {side} gripper sends no data.")
    NO_TRAVEL = Text("The {side} gripper has no stored travel. Calibrate it.")
    ZERO_IN_DOUBT = Text(
        "The {side} gripper's zero is in doubt, so its openings may be wrong. "
        "Calibrate its jaws again."
    )
    HEADSET_OFFLINE = Text("The headset is not connected.")
    POSES_STALE = Text("The headset's pose is missing or frozen. Check its app.")
    NO_CLOCK = Text("The headset's clock is not measured yet.")
    EYE_SILENT = Text("The headset's {side} eye sends no video.")
    TRACKER_MISSING = Text("The headset reports {count} of 2 trackers.")
    TRACKER_OUT_OF_VIEW = Text("The {name} tracker is out of the headset's view.")
    TRACKER_STILL = Text("The {name} tracker has been still for over 5 seconds. Move it.")
    VIDEO_SIZE = Text("The headset sends {actual} per eye, and the project needs {wanted}.")
    VIDEO_CLOCK = Text(
        "The {side} eye's video time is {ahead:.1f} seconds ahead. Restart the headset's app."
    )
    HEAD_VERTICAL = Text(
        "The headset points straight up or down, so it has no heading. Look ahead."
    )
    NO_POSE = Text("There are no valid poses of the headset and both trackers together.")
    SIDES_UNKNOWN = Text("Left and right trackers cannot be told apart. Bind them in calibration.")
    SIDES_SWAPPED = Text(
        "The left tracker is not to the left of the right one. Swap or part your hands."
    )
    OUT_OF_RANGE = Text("Outside the start range: {offences}. Adjust, hold still and try again.")
    NOTHING_TO_REDO = Text("The task has no episode to replace.")
    NOT_LAST = Text(
        "That episode is no longer the last one, so it was kept. The last is now #{number}."
    )
    TASK_CHANGED = Text(
        "Another task has been selected meanwhile. Check the task, and start again."
    )
    STREAMS_SILENT = Text(
        "The robot sends no fresh {streams}. Start the program that publishes them."
    )
    CAMERAS_OFFLINE = Text("No picture from {slots}.")


SLOW_CAMERA = Text("{slot} gives {actual:.0f} of {wanted} frames a second.")
PASSED = Text("OK")
NOT_NEEDED = Text("Not needed in this capture mode")


class Prompt(Enum):
    """The six fixed prompts, the same on every backpack."""

    STARTED = Text("Recording.")
    SAVED = Text("Saved. Reset the scene for the next one.")
    FAILED = Text("The recording failed.")
    GRIPPER_LOST = Text("Gripper lost. Check its cable.")
    HEADSET_LOST = Text("Headset lost. Check its connection.")
    TRACKER_LOST = Text("Tracker lost. Check that it is on.")


DISCARD_PROMPTS = {
    DiscardReason.HEADSET_LOST: Prompt.HEADSET_LOST,
    DiscardReason.POSES_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.HEADSET_VIDEO_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.TRACKER_LOST: Prompt.TRACKER_LOST,
    DiscardReason.GRIPPER_LOST: Prompt.GRIPPER_LOST,
}

DISCARDS = {
    DiscardReason.HEADSET_LOST: Text("The headset disconnected."),
    DiscardReason.POSES_SILENT: Text("The headset's pose did not update for 3 seconds."),
    DiscardReason.HEADSET_VIDEO_SILENT: Text("The headset's video did not update for 3 seconds."),
    DiscardReason.TRACKER_LOST: Text("A tracker disconnected."),
    DiscardReason.GRIPPER_LOST: Text("A gripper disconnected."),
    DiscardReason.RECENTRED: Text("The headset recentred, so the take's frame is gone."),
    DiscardReason.DISK_FAILED: Text("The disk could not be written."),
    DiscardReason.DAEMON_STOPPED: Text("The daemon was stopped."),
    DiscardReason.DAEMON_KILLED: Text("The daemon was killed."),
    DiscardReason.POWER_LOST: Text("The backpack lost power or restarted."),
    DiscardReason.FILE_CUT: Text("The file was cut short."),
    DiscardReason.LEASE_EXPIRED: Text("The script that started the take stopped answering."),
    DiscardReason.STOPPED_BY_HAND: Text("The take was stopped before its script could judge it."),
    DiscardReason.VECTORS_LOST: Text("The script could not deliver all the robot's data."),
}

LIMITS = {
    Limit.TAKE_LIMIT: Text(
        "Recording stopped at this project's limit of {minutes:g} minutes. The take is saved."
    ),
    Limit.DISK_NEARLY_FULL: Text(
        "Recording stopped because the disk is almost full. The take is saved. "
        "Archive or delete episodes."
    ),
}
TOO_MANY_MARKS = Text("A take can have {most} subtasks at most. Stop it and start another.")

SUSPECT = Text("Saved, but suspect: {reasons}.")


class FlagWords(NamedTuple):
    name: Text
    spoken: Text  # as one of the reasons in `SUSPECT`
    advice: Text  # for those who cannot read the flag's detail, which is stored in English


FLAGS = {
    FlagCode.EPISODE_TOO_SHORT: FlagWords(
        Text("Too short"),
        Text("too short"),
        Text("The take is very short. A button may have been pressed by mistake."),
    ),
    FlagCode.MISSING_CAMERA: FlagWords(
        Text("Camera missing"),
        Text("a camera is missing"),
        Text("The camera gave no usable picture. Check its cable."),
    ),
    FlagCode.TRACKING_LOST: FlagWords(
        Text("Tracking lost"),
        Text("tracking was lost"),
        Text("Tracking was lost for too long. Keep both hands in the headset's view."),
    ),
    FlagCode.TRACKING_GAP: FlagWords(
        Text("Tracking gap"),
        Text("tracking was lost for a moment"),
        Text("An export cuts this part. Keep both hands in the headset's view."),
    ),
    FlagCode.MISSING_TACTILE_RECIPE: FlagWords(
        Text("No tactile recipe"),
        Text("a finger is not calibrated"),
        Text("A tactile sensor has no recipe. Supply one on export, or export raw images."),
    ),
    FlagCode.NON_MONOTONIC_TIMESTAMP: FlagWords(
        Text("Time ran backwards"),
        Text("time ran backwards"),
        Text("Timestamps go back or repeat. Check the clock of their source."),
    ),
    FlagCode.NON_FINITE_VALUE: FlagWords(
        Text("Values that are not numbers"),
        Text("a value is not a number"),
        Text("The data holds invalid values. Check their source."),
    ),
    FlagCode.INVALID_IMAGE_SHAPE: FlagWords(
        Text("Wrong picture size"),
        Text("a picture has the wrong size"),
        Text("The pictures do not have the project's size. Check the resolution."),
    ),
    FlagCode.MISSING_CONFIGURED_COLUMN: FlagWords(
        Text("Robot stream missing"),
        Text("a robot stream is missing"),
        Text("A robot stream never came, or stopped. Check the robot's program."),
    ),
    FlagCode.INVALID_VECTOR_DIM: FlagWords(
        Text("Wrong vector length"),
        Text("a vector has the wrong length"),
        Text("The robot's vectors do not fit the project. Check the robot's program."),
    ),
    FlagCode.FRAME_COUNT_MISMATCH: FlagWords(
        Text("Video and table differ in length"),
        Text("a video has the wrong length"),
        Text("A video's frames do not match the rows. Have the encoder checked."),
    ),
    FlagCode.CAMERA_GAP: FlagWords(
        Text("Camera gap"),
        Text("a camera paused"),
        Text("The picture stopped for a moment. Check the cable and the backpack's load."),
    ),
    FlagCode.LOW_FRAME_RATE: FlagWords(
        Text("Low frame rate"),
        Text("a camera ran slowly"),
        Text("The camera ran below its rate. Add light, or check the USB bandwidth."),
    ),
    FlagCode.BAD_FRAMES: FlagWords(
        Text("Damaged frames"),
        Text("a camera sent damaged frames"),
        Text("Too many frames are damaged. Check the cable and the USB bandwidth."),
    ),
    FlagCode.FROZEN_CAMERA: FlagWords(
        Text("Frozen camera"),
        Text("a camera froze"),
        Text("The picture stopped changing. Unplug the camera and plug it in again."),
    ),
    FlagCode.BLURRED_CAMERA: FlagWords(
        Text("Blurred camera"),
        Text("a camera is out of focus"),
        Text("The picture is less sharp than at calibration. Clean and focus the lens."),
    ),
    FlagCode.POSE_JUMP: FlagWords(
        Text("Pose jump"),
        Text("a hand's position jumped"),
        Text("A tracked position jumped. Avoid shiny things, and keep the trackers in view."),
    ),
    FlagCode.DROPPED_SAMPLES: FlagWords(
        Text("Samples lost"),
        Text("some data was lost"),
        Text("Samples are missing. Check the disk's speed and the backpack's load."),
    ),
    FlagCode.BORROWED_CALIBRATION: FlagWords(
        Text("Borrowed calibration"),
        Text("its calibration was lost"),
        Text("Its calibration is another episode's. Check that the rig was the same."),
    ),
    FlagCode.JAW_ZERO: FlagWords(
        Text("Jaw zero wrong"),
        Text("a gripper needs its jaws calibrated"),
        Text("The closed jaws read below zero. Calibrate that gripper, and record again."),
    ),
    FlagCode.RESCUED: FlagWords(
        Text("Rescued"),
        Text("it was rescued"),
        Text("It was discarded and then rescued, so it may be incomplete."),
    ),
}
