"""Everything that control says to the operator, on the tablet or aloud."""

from enum import Enum

from umi_daemon.model.episode import DiscardReason, FlagCode, Limit
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text

SIDES = {Side.LEFT: Text("left"), Side.RIGHT: Text("right")}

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
SPOKEN_FLAGS = {
    FlagCode.EPISODE_TOO_SHORT: Text("too short"),
    FlagCode.MISSING_CAMERA: Text("a camera is missing"),
    FlagCode.TRACKING_LOST: Text("tracking was lost"),
    FlagCode.TRACKING_GAP: Text("tracking was lost for a moment"),
    FlagCode.MISSING_TACTILE_RECIPE: Text("a finger is not calibrated"),
    FlagCode.NON_MONOTONIC_TIMESTAMP: Text("time ran backwards"),
    FlagCode.NON_FINITE_VALUE: Text("a value is not a number"),
    FlagCode.INVALID_IMAGE_SHAPE: Text("a picture has the wrong size"),
    FlagCode.MISSING_CONFIGURED_COLUMN: Text("a robot stream is missing"),
    FlagCode.INVALID_VECTOR_DIM: Text("a vector has the wrong length"),
    FlagCode.FRAME_COUNT_MISMATCH: Text("a video has the wrong length"),
    FlagCode.CAMERA_GAP: Text("a camera paused"),
    FlagCode.LOW_FRAME_RATE: Text("a camera ran slowly"),
    FlagCode.BAD_FRAMES: Text("a camera sent damaged frames"),
    FlagCode.FROZEN_CAMERA: Text("a camera froze"),
    FlagCode.BLURRED_CAMERA: Text("a camera is out of focus"),
    FlagCode.POSE_JUMP: Text("a hand's position jumped"),
    FlagCode.DROPPED_SAMPLES: Text("some data was lost"),
    FlagCode.BORROWED_CALIBRATION: Text("its calibration was lost"),
    FlagCode.JAW_ZERO: Text("a gripper needs its jaws calibrated"),
    FlagCode.RESCUED: Text("it was rescued"),
}
