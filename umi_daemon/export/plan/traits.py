"""What the takes of one dataset must have in common, in words, and what makes them agree.

Only what is exported counts. How a take was recorded does not, where it leaves no trace.
"""

import re
from collections.abc import Mapping
from typing import NamedTuple

from umi_daemon.export.plan.arm import ARM, ARM_TRAITS
from umi_daemon.export.plan.cameras import VideoSpec
from umi_daemon.model.names import stream_words
from umi_daemon.model.settings import CaptureSettings, TactileOrientation
from umi_daemon.model.slots import EYE_SLOTS, GRIPPER_CAMERA_SIZE, TACTILE_SLOTS, size_text
from umi_daemon.model.text import Text, joined

MODE = "the capture mode"  # which earlier datasets noted
MOUNT = Text("the headset mount")
WRIST_MODE = Text("the wrist cameras' resolution")  # absent for 640x480, as in earlier datasets
ROBOT = Text("the robot")
JOINTS = Text("the list of joints")
VALUE_NAMES = Text("the list of value names")  # absent where they are the arms' own
COLUMNS = Text("the list of columns")
CAMERAS = Text("the list of cameras")
ACTIONS = "action_source"
ABSENT = Text("absent")
FIRST = (ROBOT, ARM, WRIST_MODE)

# A dataset stores its traits in plain English. These can be translated.
NAMES: dict[str, str] = {
    each: each for each in (MOUNT, WRIST_MODE, ROBOT, JOINTS, VALUE_NAMES, COLUMNS, CAMERAS)
}
NAMES |= {each: each for each in ARM_TRAITS}
NAMES[ACTIONS] = Text("the source of actions")
WORDS: dict[str, str] = {
    "raw": Text.in_context("a picture", "raw"),
    "rectified": Text.in_context("a picture", "rectified"),
    "fisheye": Text.in_context("a picture", "fisheye"),
    "undistorted": Text.in_context("a picture", "undistorted"),
    "portrait": Text.in_context("a picture", "portrait"),
    "head": Text("on the head"),
    "neck": Text("around the neck"),
    "command": Text("the commands"),
    "next_state": Text("the next state"),
}

HEADLESS = Text("the headset's cameras left out (--without-camera head)")
FOR_ROBOTS: dict[str, str] = {
    CAMERAS: Text("only the cameras that both have (--cameras)"),
    ACTIONS: Text("actions from the next state (--action-source next_state)"),
}

# Earlier datasets gave the size before resizing too, and then the resized one last.
PICTURE = re.compile(r"(?P<size>\d+x\d+) (?P<look>\w+)(?P<turned> portrait)?(?: at (?P<at>.+))?")


class Difference(NamedTuple):
    code: str
    trait: str
    one: str
    other: str
    way_out: str | None  # what they would be the same with, and its flag


def picture_trait(slot: str, spec: VideoSpec, settings: CaptureSettings) -> str:
    eye = slot in settings.capture_mode.eye_slots
    look = settings.headset_image if eye else "rectified" if spec.rectification else "raw"
    turned = " portrait" if spec.orientation is TactileOrientation.PORTRAIT else ""
    return "{}x{} {}{}".format(*spec.size, look, turned)


def as_exported(traits: Mapping[str, str]) -> dict[str, str]:
    """Without what makes no difference to a row or a picture."""
    # The full export's origin is the headset, as is joint space's. Its cameras see from there.
    sees = any(slot in traits for slot in EYE_SLOTS.values())
    has_origin = ARM in traits or traits.get("trainer", "none") == "none"
    from_headset = ROBOT not in traits and (sees or has_origin)
    kept = {}
    for trait, value in traits.items():
        if picture := PICTURE.fullmatch(value):
            value = f"{picture['at'] or picture['size']} {picture['look']}{picture['turned'] or ''}"
        if trait != MODE and (trait != MOUNT or from_headset):
            kept[trait] = value
    return kept


def first_difference(one: Mapping[str, str], other: Mapping[str, str]) -> Difference | None:
    one, other = as_exported(one), as_exported(other)
    # Takes for another robot differ in much else too, and the mount counts for a camera.
    for trait in sorted(other | one, key=lambda trait: (trait not in FIRST, trait == MOUNT)):
        values = one.get(trait, ABSENT), other.get(trait, ABSENT)
        if values[0] != values[1]:
            code, way_out = _remedy(
                trait, *values, for_trainer=one.get("trainer", "none") != "none"
            )
            way_out = None if trait == MOUNT and ARM in one else way_out
            name = NAMES.get(trait) or (trait if ROBOT in one else stream_words(trait))
            here, there = (_in_words(trait, value) for value in values)
            return Difference(code, name, here, there, way_out)
    return None


def _in_words(trait: str, value: str) -> str:
    if trait == WRIST_MODE and value == ABSENT:
        return size_text(GRIPPER_CAMERA_SIZE)
    if PICTURE.fullmatch(value):
        return joined((WORDS.get(word, word) for word in value.split()), " ")
    return WORDS.get(value, value) if trait in (MOUNT, ACTIONS) else value


def _remedy(trait: str, one: str, other: str, for_trainer: bool) -> tuple[str, str | None]:
    pictures = [picture for value in (one, other) if (picture := PICTURE.fullmatch(value))]
    if len(pictures) == 2:
        return "mixed_pictures", _for_pictures(trait, *pictures)
    if pictures:
        return "mixed_modes", _without(trait)
    if trait == WRIST_MODE:  # resizing would hide that they see different parts of the scene
        return "mixed_pictures", None
    if trait == MOUNT:
        return "mixed_mounts", HEADLESS if for_trainer else Text("a trainer's rows (--trainer)")
    if trait == ROBOT and ABSENT in (one, other):
        return "mixed_modes", None
    return "mixed_robots", FOR_ROBOTS.get(trait)


def _for_pictures(slot: str, one: re.Match[str], other: re.Match[str]) -> str:
    if one["look"] != other["look"]:
        if slot in EYE_SLOTS.values():
            return HEADLESS
        if slot in TACTILE_SLOTS:
            return Text("one choice for the tactile pictures (--rectify-tactile or --raw-tactile)")
        return Text("one choice for the wrist pictures (--undistort-wrist or --raw-wrist)")
    if one["turned"] != other["turned"]:
        turned = "portrait" if one["turned"] else "landscape"
        return Text("one tactile orientation (--tactile-orientation {turned})", turned=turned)
    return Text("one picture size (--size {size})", size=one["size"])


def _without(slot: str) -> str:
    if slot in EYE_SLOTS.values():
        return HEADLESS
    return Text("that camera left out (--without-camera {slot})", slot=slot)
