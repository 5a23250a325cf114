"""Everything that control says to the operator, on the tablet or aloud."""

from enum import Enum

from umi_daemon.model.episode import DiscardReason, Limit
from umi_daemon.model.text import Advice, Text

# For each axis: beyond the low edge, then beyond the high edge.
DIRECTIONS = (
    (Text("too far back"), Text("too far forward")),
    (Text("too far right"), Text("too far left")),
    (Text("too low"), Text("too high")),
)
HAND_OFF = Text("{side} hand {cm} cm {direction}")
SIZE_OFF = Text("{camera} gives {actual}, and the project needs {wanted}")


class Refusal(Enum):
    """Why a start is refused."""

    DISK_FULL = Advice(
        Text("The disk is {used:.0f}% full, and the limit is {limit:g}%."),
        Text("Archive or delete episodes."),
        Text("The disk is full. Archive or delete episodes."),
    )
    DISK_FAILED = Advice(
        Text("The disk could not be written."),
        Text("Check that it is plugged in and not full, or call an administrator."),
        Text("The disk failed. Have it checked."),
    )
    NO_TASK = Advice(
        Text("No task is selected."),
        Text("Choose a project and a task on Monitor."),
        Text("Choose a task in the console."),
    )
    TARGET_REACHED = Advice(
        Text("Task {name} has met its target ({count}/{target})."),
        Text("Choose another task, raise the target, or delete episodes."),
        Text("The target is met. Choose another task."),
    )
    GRIPPER_UPDATING = Advice(
        Text("The {side} gripper's firmware update is not finished."),
        Text("Open System, Gripper firmware, and follow its steps."),
        Text("Finish the {side} gripper's firmware update."),
    )
    GRIPPER_OFFLINE = Advice(
        Text("The {side} gripper does not answer."),
        Text("Check its cable, or unplug it and plug it in again."),
        Text("Check the {side} gripper's cable."),
    )
    GRIPPER_SILENT = Advice(
        Text("The {side} gripper sends no data."),
        Text("Unplug it and plug it in again."),
        Text("Unplug the {side} gripper and plug it in again."),
    )
    NO_TRAVEL = Advice(
        Text("The {side} gripper has no stored travel."),
        Text("Calibrate its jaws under System, Calibration."),
        Text("Calibrate the {side} gripper's jaws."),
    )
    ZERO_IN_DOUBT = Advice(
        Text("The {side} gripper's zero is in doubt, so its openings may be wrong."),
        Text("Calibrate its jaws again under System, Calibration."),
        Text("Calibrate the {side} gripper's jaws again."),
    )
    HEADSET_OFFLINE = Advice(
        Text("The headset is not connected."),
        Text("Open its app, and connect it to this backpack."),
        Text("Connect the headset from its app."),
    )
    NO_HEADSET_CABLE = Advice(
        Text("The headset's cable is absent."),
        Text("Check it, and the headset's settings: Host device, USB Debug and File Transfer."),
        Text("Check the headset's cable, and choose File Transfer."),
    )
    POSES_STALE = Advice(
        Text("The headset's pose is missing or frozen."),
        Text("Wake the headset, bring its app to the front, and turn on Head and Send there."),
        Text("Wake the headset and check its app."),
    )
    NO_CLOCK = Advice(
        Text("The headset's clock is not measured yet."),
        Text("Wait a few seconds. If this stays, reconnect from its app."),
        Text("Wait a few seconds for the headset, and try again."),
    )
    EYE_SILENT = Advice(
        Text("The headset's {side} eye sends no video."),
        Text("Turn on the video in its app, or restart the app."),
        Text("Turn on the video in the headset's app."),
    )
    TRACKER_MISSING = Advice(
        Text("The headset does not report the {side} tracker."),
        Text("Turn it on, and check that it is charged and paired with the headset."),
        Text("Turn on the {side} tracker."),
    )
    TRACKERS_MISSING = Advice(
        Text("The headset reports {count} of 2 trackers."),
        Text("Turn both on, and check that they are charged and paired with the headset."),
        Text("Turn on both trackers."),
    )
    TRACKER_OUT_OF_VIEW = Advice(
        Text("The {name} tracker is out of the headset's view."),
        Text("Hold that gripper in front of you, with nothing covering its tracker."),
        Text("Bring the {name} tracker into view."),
    )
    TRACKER_STILL = Advice(
        Text("The {name} tracker has been still for over 5 seconds."),
        Text("Pick up its gripper and move it."),
        Text("Move the {name} tracker."),
    )
    VIDEO_SIZE = Advice(
        Text("The headset sends {actual} per eye, and the project needs {wanted}."),
        Text("Set that resolution in the headset's app."),
        Text("Set the project's resolution in the headset's app."),
    )
    VIDEO_CLOCK = Advice(
        Text("The {side} eye's video time is {ahead:.1f} seconds ahead."),
        Text("Restart the headset's app."),
        Text("Restart the headset's app."),
    )
    HEAD_VERTICAL = Advice(
        Text("The headset points straight up or down, so it has no heading."),
        Text("Look ahead."),
        Text("Look ahead, and try again."),
    )
    NO_POSE = Advice(
        Text("There are no valid poses of the headset and both trackers together."),
        Text("Put on the headset, and hold both grippers in front of you."),
        Text("Hold both grippers in the headset's view."),
    )
    SIDES_UNKNOWN = Advice(
        Text("Left and right trackers cannot be told apart."),
        Text("Calibrate the tracker sides under System, Calibration."),
        Text("Calibrate the tracker sides."),
    )
    SIDES_SWAPPED = Advice(
        Text("The left tracker is not to the left of the right one."),
        Text("Swap the grippers, or part your hands."),
        Text("Swap the grippers, or part your hands."),
    )
    OUT_OF_RANGE = Advice(
        Text("Outside the start range: {offences}."),
        Text("Adjust, hold still and try again."),
        Text("Move your hands: {offences}."),
    )
    NOTHING_TO_REDO = Advice(
        Text("The task has no episode to replace."),
        Text("Start a new take instead."),
        Text("Nothing to replace. Start a new take."),
    )
    NOT_LAST = Advice(
        Text("That episode is no longer the last one, so it was kept. The last is now #{number}."),
        Text("Check that one before you replace it."),
        Text("The last episode has changed. Check the console."),
    )
    TASK_CHANGED = Advice(
        Text("Another task has been selected meanwhile."),
        Text("Check the task, and start again."),
        Text("The task has changed. Check it, and start again."),
    )
    STREAMS_SILENT = Advice(
        Text("The robot is not sending {streams}."),
        Text("Start the program that publishes them."),
        Text("Start the robot's program."),
    )
    TOOL_POSES_SILENT = Advice(
        Text("The robot is not sending {streams}."),
        Text(
            "Start the program that publishes them. If the robot has none, correct the project: "
            "use Correct settings on its page, or copy it if it has takes."
        ),
        Text("The robot sends no tool poses. Check the console."),
    )
    STREAMS_NEED_BRIDGE = Advice(
        Text("The robot is not sending {streams}."),
        Text("Run `umi bridge {transport}` on the robot's computer."),
        Text("Start the bridge."),
    )
    BRIDGE_GONE = Advice(
        Text("The bridge is gone."),
        Text("Restart the bridge once you have stopped the take."),
        Text("Restart the bridge once you have stopped the take."),
    )
    STREAMS_NOT_BRIDGED = Advice(
        Text("The bridge does not hear {streams}."),
        Text("Start the robot's program, or check the topics with the bridge's --listen."),
        Text("Start the robot's program."),
    )
    STREAM_LOST = Advice(
        Text("The bridge cannot pass on {streams}."),
        Text("Check what it reports: {problem}"),
        Text("The bridge cannot pass on {streams}. Check the console."),
    )
    WRONG_LENGTH = Advice(
        Text("The robot sends {count} values as {streams}, and the project has {wanted}: {names}."),
        Text("Correct the robot's program, or the project."),
        Text("The robot sends {count} values, and the project has {wanted}."),
    )
    VALUES_MISSING = Advice(
        Text("Among {streams}, the robot is not sending {names}."),
        Text("Start the program that publishes them, or correct the project."),
        Text("Some of {streams} are missing. Check the console."),
    )
    NOT_FINITE = Advice(
        Text("Among {streams}, the robot sends NaN or infinity for {names}."),
        Text("Check the robot's program."),
        Text("The robot sends invalid values. Check its program."),
    )
    PICTURE_SIZE = Advice(
        Text("Wrong picture size: {offences}."),
        Text("Set the camera to that size, or correct the project."),
        Text("The picture size of {cameras} is wrong."),
    )
    CAMERAS_NEED_BRIDGE = Advice(
        Text("No picture from {cameras}, as no bridge is connected."),
        Text("Run `umi bridge {transport}` on the robot's computer."),
        Text("Start the bridge."),
    )
    CAMERA_NOT_BRIDGED = Advice(
        Text("No picture from {cameras}."),
        Text("Check what the bridge reports of {camera}: {problem}"),
        Text("No picture from {cameras}. Check the console."),
    )
    CAMERA_OFFLINE = Advice(
        Text("No picture from {cameras}."),
        Text("Check its cable, or unplug it and plug it in again."),
        Text("Check the cable of {cameras}."),
    )
    CAMERAS_OFFLINE = Advice(
        Text("No picture from {cameras}."),
        Text("Check their cables, or unplug them and plug them in again."),
        Text("{count} cameras give no picture. Check their cables."),
    )


SLOW_CAMERA = Text(
    "Only {actual:.0f} of {wanted} frames a second come from {camera}. "
    "Add light, or check its cable and the USB bandwidth."
)
BRIDGE_PROBLEM = Text("The {transport} bridge at {address} reports: {problem}")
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


class Tone(Enum):
    """The sounds that have no words, and what each means."""

    MARK = Text("A high beep: a subtask is marked.")
    ALERT = Text("Two soft, falling notes: the target arm cannot follow a hand.")


DISCARD_PROMPTS = {
    DiscardReason.HEADSET_LOST: Prompt.HEADSET_LOST,
    DiscardReason.POSES_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.HEADSET_VIDEO_SILENT: Prompt.HEADSET_LOST,
    DiscardReason.TRACKER_LOST: Prompt.TRACKER_LOST,
    DiscardReason.GRIPPER_LOST: Prompt.GRIPPER_LOST,
}

LIMITS = {
    Limit.TAKE_LIMIT: Text(
        "Recording stopped at this project's limit of {minutes:g} minutes. The take is saved. "
        "Review it, and delete it if it ran on by mistake."
    ),
    Limit.DISK_NEARLY_FULL: Text(
        "Recording stopped because the disk is almost full. The take is saved. "
        "Archive or delete episodes."
    ),
}
TOO_MANY_MARKS = Text("A take can have {most} subtasks at most. Stop it and start another.")

SAVED_ONLY = Text.in_context("spoken", "Saved.")  # when a target arm's verdict is to come
SUSPECT = Text("Saved, but suspect: {reasons}.")
