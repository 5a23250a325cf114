"""Why a calibration is refused, and what to do about it. A member's name is its code."""

from enum import Enum

from umi_daemon.model.errors import ConflictError
from umi_daemon.model.names import stream_words
from umi_daemon.model.text import Text


class Refusal(Enum):
    BUSY = Text("Calibration is not possible during a take.")
    CALIBRATING = Text("Another calibration is under way. Wait for it to end.")
    TAKE_STARTED = Text("A take was started, so the calibration was dropped.")
    CANCELLED = Text("The calibration was stopped, and nothing was stored.")
    GRIPPER_OFFLINE = Text("The {side} gripper sends no data. Check its cable.")
    CAMERA_OFFLINE = Text("No pictures come from {camera}. Check its cable.")
    NO_SERIAL = Text(
        "There is no serial number to keep a value under for {camera}. "
        "An administrator can give it one in the backpack's configuration."
    )
    WRONG_PICTURE = Text("This is not a whole JPEG or PNG picture of {sizes} pixels.")
    CAMERA_CHANGED = Text("The camera or its picture size changed meanwhile. Begin again.")

    JAWS_MOVING = Text("The jaws moved by {moved_rad:.3f} rad. Hold them still against the stop.")
    NOT_OPENED = Text("Measure the open jaws first.")
    IMPLAUSIBLE_TRAVEL = Text(
        "The jaws travelled {travel_rad:.3f} rad, which cannot be from stop to stop. "
        "Begin again: open them fully, then close them on nothing."
    )
    ZERO_UNSURE = Text(
        "The new zero could not be confirmed, so this gripper's openings may now be wrong. "
        "No take can start until it is calibrated again. "
        "Begin again, and in the second step keep the jaws closed until the result shows."
    )
    NO_GRIPPER_SERIAL = Text(
        "This gripper has no serial number to keep a width under. "
        "Give its width when you export instead."
    )

    NO_CHECKERBOARD = Text(
        "No checkerboard with {columns} x {rows} inner corners is in view. "
        "Show all of it, hold it still, and avoid glare."
    )
    TOO_FEW_VIEWS = Text("{count} pictures show the board, and {needed} are needed. Take more.")
    EDGE_NOT_COVERED = Text(
        "The board never came near the picture's {edge} edge. Add pictures with it there."
    )
    BOARD_NOT_TILTED = Text(
        "The board faces the same way in every picture. Add some with it tilted."
    )
    POOR_LENS_FIT = Text(
        "No lens fits these pictures to within {limit_px:g} px. "
        "Begin again with a flat, rigid board, held still."
    )

    BAD_CORNERS = Text(
        "The corners must go around the gel in order, inside the picture, "
        "and enclose at least {share:.0%} of it."
    )
    NO_PINS = Text(
        "No grid of {columns} x {rows} pins is in view. "
        "Check the count, and press the plate evenly and square to the picture."
    )

    NOT_TWO_TRACKERS = Text("The headset sees {count} trackers. Bring exactly two into its view.")
    NOT_ONE_GRIPPER_WAVED = Text(
        "Exactly one gripper must move. Lay one down, and turn the other to and fro."
    )
    NO_TRACKER_FOLLOWED = Text(
        "No single tracker moved with the gripper. Check that each is mounted and in view."
    )

    DULL_PICTURE = Text(
        "The sharpness is {value:.0f}, and at least {needed} is needed. "
        "Clean and focus the lens, and point it at the lit workplace."
    )

    NO_HEADSET_VIDEO = Text("Select a task whose project records headset video first.")
    NOT_TRACKED = Text("The headset lost track during the wave. Keep the tracker in its view.")
    UNEVEN_DELIVERY = Text(
        "Pictures or poses arrived too unevenly to be timed (by {spread_ms:.0f} ms). "
        "Let exports finish, check the headset's network, and wave again."
    )
    TOO_LITTLE_MOTION = Text(
        "There was too little motion. Turn briskly left and right, about once a second."
    )
    PICTURE_DOES_NOT_FOLLOW = Text(
        "The picture of {camera} does not follow the poses. "
        "Face a lit, still scene with some detail, and check that the trackers are bound."
    )
    LATENCY_UNSURE = Text(
        "The wave fits more than one latency of {camera}. Wave again, and vary the rhythm."
    )

    def error(self, slot: str = "", **facts: object) -> ConflictError:
        facts |= {"camera": stream_words(slot)} if slot else {}
        return ConflictError(self.name.lower(), self.value.format(**facts))
