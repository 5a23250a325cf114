"""Where the arms of a URDF end, and which way their flanges face.

A URDF does not say, so this goes by shape and by customary names. Users are told what was found.
"""

import re
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats, pose_of
from umi_daemon.kinematics.transforms import turned
from umi_daemon.kinematics.urdf import Urdf, UrdfJoint

NEAR_M = 0.005
# A branch with fewer joints, or a shorter one, is a finger or a camera's mount.
LIMB_JOINTS, LIMB_M = 3, 0.25
JAW_TRAVEL_M = 0.1
SIDEWAYS = 0.2  # a direction whose cosine to an axis is less lies across it

WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
FINGER = re.compile(r"(?i)finger|thumb|knuckle|jaw|claw")
WRIST = {"wrist", "roll", "pitch", "yaw"}
HAND = {"hand", "palm"}
NO_ARM = {"wheel", "caster", "head", "neck", "camera", "cam"}
NO_ARM |= {"leg", "hip", "thigh", "knee", "calf", "shank", "ankle", "foot"}
NO_FLANGE = {"tcp", "grasp", "tip", "camera", "cam", "optical", "imu"}
END = {"ee", "eef", "effector", "tool", *HAND}
FLANGE_NAMES = ("tool0", "flange")  # ROS-Industrial's


def words_of(name: str) -> list[str]:
    """Between underscores, digits and capitals."""
    return [word.lower() for word in WORDS.findall(name)]


def _says(name: str, words: set[str]) -> bool:
    return not words.isdisjoint(words_of(name))


@dataclass(frozen=True)
class Mount:
    """How a gripper sits on a tip."""

    turn: Floats  # from the tip's frame to one whose Z points away from the arm
    turned: bool
    guessed: bool  # nothing in the file tells which way that is
    flange: str
    beyond_gripper: bool  # the tip lies further out than the flange, on another gripper


class Flanges:
    def __init__(self, urdf: Urdf) -> None:
        self._urdf = urdf
        self._fingers: set[UrdfJoint] = set()
        self._others: set[UrdfJoint] = set()  # of legs, wheels and heads
        self._holds_fingers: set[str] = set()  # links that have one somewhere below
        # Of the longest branch below each link: its joints that could be an arm's, and its length.
        self._joints: dict[str, int] = defaultdict(int)
        self._length_m: dict[str, float] = defaultdict(float)
        leaders = {joint.mimics for joint in urdf.joints}
        for joint in reversed(urdf.joints):
            parent, child = joint.parent, joint.child
            if self._is_finger(joint, coupled=bool(joint.mimics) or joint.name in leaders):
                self._fingers.add(joint)
            elif self._joints[child] < LIMB_JOINTS and _says(f"{joint.name} {child}", NO_ARM):
                self._others.add(joint)
            else:
                self._joints[parent] = max(self._joints[parent], self._joints[child] + joint.moves)
            length_m = self._length_m[child] + float(np.linalg.norm(joint.origin[:3, 3]))
            self._length_m[parent] = max(self._length_m[parent], length_m)
            if joint in self._fingers or child in self._holds_fingers:
                self._holds_fingers.add(parent)

    def _is_finger(self, joint: UrdfJoint, coupled: bool) -> bool:
        if self._joints[joint.child] >= LIMB_JOINTS or _says(joint.name, WRIST):
            return False
        if FINGER.search(f"{joint.name} {joint.child}"):
            return True
        if not joint.moves or self._joints[joint.child]:
            return False
        lower, upper = joint.limits or (0, np.inf)
        is_jaw = joint.slides and upper - lower <= JAW_TRAVEL_M
        # One of that name which carries fingers turns the whole gripper.
        grips = "grip" in joint.name.lower() and joint.child not in self._holds_fingers
        return coupled or is_jaw or grips

    def of_arms(self) -> list[str]:
        """The flange of each arm, in the file's order."""
        urdf, ends = self._urdf, []
        waiting = [urdf.root]
        while waiting:
            link = waiting.pop()
            onward = self._onward(link)
            waiting += [joint.child for joint in reversed(onward)]
            if not onward and link != urdf.root:
                ends.append(link)
        return [self.flange(link) for link in ends]

    def _onward(self, link: str) -> list[UrdfJoint]:
        """The next joint of each arm that passes through the link, or through one fixed to it."""
        branches = [
            joint
            for each in self._body(link)
            for joint in self._urdf.children[each]
            if joint.kind != "fixed" and joint not in self._fingers and joint not in self._others
        ]
        counts = {joint: self._joints[joint.child] + 1 for joint in branches}
        limbs = [
            j for j in branches if counts[j] >= LIMB_JOINTS and self._length_m[j.child] >= LIMB_M
        ]
        longest = [joint for joint in branches if counts[joint] == max(counts.values())]
        # Several short ones that are alike, or many, are a hand's fingers.
        return limbs or (longest if len(longest) == 1 and len(branches) <= 2 else [])

    def _body(self, link: str) -> list[str]:
        """The link and those fixed to it, short of any finger."""
        links = [link]
        for each in links:
            links += [joint.child for joint in self._fixed(each)]
        return links

    def _fixed(self, link: str) -> list[UrdfJoint]:
        return [
            j for j in self._urdf.children[link] if j.kind == "fixed" and j not in self._fingers
        ]

    def flange(self, link: str) -> str:
        """Of the last joint that moves this link."""
        urdf = self._urdf
        last = next(joint for joint in reversed(urdf.path(link)) if joint.kind != "fixed")
        body = self._body(last.child)
        for name in FLANGE_NAMES:
            if named := [each for each in body if each.lower().endswith(name)]:
                return named[0]
        walked = [last.child]
        while onward := self._towards_flange(last, walked[-1]):
            walked.append(onward)
            if _says(onward, {"gripper", *HAND}):  # whose own frame is where it is bolted on
                break
        offset = self._offset(last, walked[-1])
        there = [
            each for each in walked if np.allclose(self._offset(last, each), offset, atol=1e-4)
        ]
        out = self._outward(last, walked[-1])
        return next((each for each in there if self._faces(each, out)), there[0])

    def _towards_flange(self, last: UrdfJoint, link: str) -> str | None:
        if self._fingers.intersection(self._urdf.children[link]):
            return None
        steps = []
        for child in (joint.child for joint in self._fixed(link)):
            offset, holds_fingers = self._offset(last, child), child in self._holds_fingers
            on_axis = np.linalg.norm(np.cross(offset, last.axis)) < NEAR_M
            # Some wrists end in a joint that bends.
            across = abs(offset @ last.axis) < NEAR_M and (holds_fingers or _says(child, END))
            is_tcp = _says(child, NO_FLANGE if holds_fingers else {"gripper", *NO_FLANGE})
            if (on_axis or across) and not is_tcp:
                steps.append(child)
        if link in self._holds_fingers:
            steps = [each for each in steps if each in self._holds_fingers]
        return max(steps, key=lambda each: _says(each, END), default=None)

    def _offset(self, joint: UrdfJoint, link: str) -> Floats:
        """Of the link, in the joint's frame."""
        frame = self._urdf.poses[joint.child]
        offset: Floats = (self._urdf.poses[link][:3, 3] - frame[:3, 3]) @ frame[:3, :3]
        return offset

    def _outward(self, last: UrdfJoint, *links: str) -> Floats | None:
        """Away from the arm, in the root's frame, if anything in the file tells."""
        rotation = self._urdf.poses[last.child][:3, :3]
        for offset in (self._offset(last, link) for link in links):
            if (length := np.linalg.norm(offset)) > NEAR_M:
                along = offset @ last.axis / length
                out = offset / length if abs(along) < SIDEWAYS else np.sign(along) * last.axis
                return np.asarray(rotation @ out)
        carried = [self._offset(last, j.child) for j in self._urdf.below(last.child)]
        before = [-self._offset(last, j.child) for j in self._urdf.moving(last.parent)[-1:]]
        for offsets in (carried, before):
            furthest: float = max((float(each @ last.axis) for each in offsets), key=abs, default=0)
            if abs(furthest) > NEAR_M:
                return np.asarray(rotation @ last.axis * np.sign(furthest))
        return None

    def _faces(self, link: str, out: Floats | None) -> bool:
        """A Z that is only tilted is taken to be a bracket's."""
        return out is None or bool(self._urdf.poses[link][:3, 2] @ out > SIDEWAYS)

    def mount(self, tip: str) -> Mount:
        urdf, flange = self._urdf, self.flange(tip)
        last = urdf.moving(tip)[-1]
        out, back = self._outward(last, flange, tip), urdf.poses[tip][:3, :3].T
        if self._faces(tip, out) or out is None:
            turn = np.eye(4)
        elif self._faces(flange, out):  # so that `flange` and `tool0` hold a gripper alike
            turn = pose_of((0, 0, 0), back @ urdf.poses[flange][:3, :3])
        else:
            turn = _z_onto(back @ out)
        further = np.linalg.norm(self._offset(last, tip)) - np.linalg.norm(
            self._offset(last, flange)
        )
        on_gripper = last.child in self._holds_fingers or _says(tip, NO_FLANGE)
        beyond = bool(on_gripper and further > 10 * NEAR_M)
        return Mount(turn, not self._faces(tip, out), out is None, flange, beyond)

    def before_finger(self, tip: str) -> str | None:
        """If the tip is on a finger, the flange that holds its gripper."""
        finger = next((joint for joint in self._urdf.moving(tip) if joint in self._fingers), None)
        return self.flange(finger.parent) if finger and self._urdf.moving(finger.parent) else None


def _z_onto(direction: Floats) -> Floats:
    """The shortest turn. Half a turn is about X, which keeps the fingers along Y."""
    if abs(direction).max() > 0.99:  # an axis, but for rounding such as 1.57 for a quarter turn
        direction = direction.round()
    axis = np.cross((0, 0, 1), direction)
    sine = np.linalg.norm(axis)
    return turned(np.arctan2(sine, direction[2]) * (axis / sine if sine else np.array([1, 0, 0])))
