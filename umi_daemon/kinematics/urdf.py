"""A URDF as a tree of links. What is left out has the default that ROS's urdfdom gives it.

The tree must be sound, but a joint's values matter only if an arm passes through it.
"""

import math
from collections import Counter
from dataclasses import dataclass

import numpy as np

from umi_daemon.deploy.poses import Floats
from umi_daemon.kinematics.transforms import shifted, turned
from umi_daemon.kinematics.urdf_xml import JointElement, Outline, invalid_urdf
from umi_daemon.model.text import Text, listed

MOVING = ("revolute", "continuous", "prismatic")
MAX_LENGTH_M = 30  # of one link or rail; in millimetres, every arm has a longer one


@dataclass(frozen=True, eq=False)
class UrdfJoint:
    name: str
    kind: str
    parent: str
    child: str
    mimics: str
    origin: Floats
    axis: Floats
    limits: tuple[float, float] | None = None
    speed: float | None = None
    problem: Text | None = None  # why no arm can pass through it

    @property
    def moves(self) -> bool:
        return self.kind in MOVING

    @property
    def slides(self) -> bool:
        return self.kind == "prismatic"


class Urdf:
    def __init__(self, outline: Outline) -> None:
        _check_names(outline)
        joints = [_joint(element) for element in outline.joints]
        links = [*outline.links, *(link for each in joints for link in (each.parent, each.child))]
        self.children: dict[str, list[UrdfJoint]] = {link: [] for link in links}
        self.above: dict[str, UrdfJoint] = {}
        for joint in joints:
            self.children[joint.parent].append(joint)
            if self.above.setdefault(joint.child, joint) is not joint:
                raise invalid_urdf(_loop(joint.child))
        roots = [link for link in self.children if link not in self.above]
        if roots[1:]:
            raise invalid_urdf(
                Text(
                    "The URDF is in pieces, since no joint leads to any of {links}. Only one link "
                    "may be the root: check their spelling, and join or remove the others.",
                    links=listed(roots),
                )
            )
        self.joints = self.below(roots[0]) if roots else []
        if apart := set(joints) - set(self.joints):
            raise invalid_urdf(_loop(self._on_loop(min(joint.child for joint in apart))))
        self.root = roots[0]
        self.poses = {self.root: np.eye(4)}  # of each link, with every joint at zero
        for joint in self.joints:
            self.poses[joint.child] = self.poses[joint.parent] @ joint.origin

    def below(self, link: str) -> list[UrdfJoint]:
        """Each joint before those that it carries, and branches in the file's order."""
        found, waiting = [], self.children[link][::-1]
        while waiting:
            found.append(waiting.pop())
            waiting += self.children[found[-1].child][::-1]
        return found

    def path(self, link: str) -> list[UrdfJoint]:
        """From the root to the link."""
        joints = []
        while joint := self.above.get(link):
            joints.append(joint)
            link = joint.parent
        return joints[::-1]

    def moving(self, link: str) -> list[UrdfJoint]:
        return [joint for joint in self.path(link) if joint.moves]

    def _on_loop(self, link: str) -> str:
        for _ in self.above:
            link = self.above[link].parent
        return link


def _loop(link: str) -> Text:
    return Text(
        "The URDF's joints form a loop through the link {link}. Remove the joint that closes it, "
        "so that one path leads to each link.",
        link=link,
    )


def _check_names(outline: Outline) -> None:
    if not any(joint.kind.lower() in MOVING for joint in outline.joints):
        raise invalid_urdf(
            Text(
                "The URDF has no revolute, continuous or prismatic joint. Give the file that "
                "describes the whole arm."
            )
        )
    for names in (outline.links, [joint.name for joint in outline.joints]):
        if "" in names:
            raise invalid_urdf(Text("A link or a joint of the URDF has no name. Give it one."))
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise invalid_urdf(
                Text(
                    "The URDF has more than one link or joint named {names}. Give each a name of "
                    "its own, such as by a prefix for each arm.",
                    names=listed(twice),
                )
            )


def _joint(element: JointElement) -> UrdfJoint:
    name, kind = element.name, element.kind.lower()
    parent, child = element.get("parent", "link"), element.get("child", "link")
    if not parent or not child:
        raise invalid_urdf(
            Text("The joint {joint} lacks its parent or its child link. Name both.", joint=name)
        )
    identity = (name, kind, parent, child, element.get("mimic", "joint"))
    origin, axis = np.eye(4), np.array([1.0, 0, 0])
    try:
        origin = _origin(element)
        if kind == "fixed":
            return UrdfJoint(*identity, origin, axis)
        if kind not in MOVING:
            raise ValueError(
                Text(
                    "The joint {joint} is of the type “{kind}”, but an arm's must be revolute, "
                    "continuous, prismatic or fixed. If it only holds the base, make it fixed.",
                    joint=name,
                    kind=element.kind,
                )
            )
        axis = _axis(element)
        limits = None if kind == "continuous" else _limits(element, slides=kind == "prismatic")
        return UrdfJoint(*identity, origin, axis, limits, _speed(element))
    except ValueError as error:
        return UrdfJoint(*identity, origin, axis, problem=error.args[0])


def _numbers(element: JointElement, part: str, key: str, default: str) -> list[float]:
    typed, count = element.get(part, key, default), len(default.split())
    try:
        numbers = [float(word) for word in typed.split()]
    except ValueError:
        numbers = []
    if len(numbers) != count or not all(map(math.isfinite, numbers)):
        attribute = f'<{part} {key}="{typed}">'
        raise ValueError(
            Text.plural(
                "The joint {joint} has {attribute}. Write {count} number there, as in 0.25.",
                "The joint {joint} has {attribute}. Write {count} numbers there, as in 0 0 0.25.",
                count,
                joint=element.name,
                attribute=attribute,
            )
        )
    return numbers


def _check_metres(element: JointElement, lengths: list[float]) -> None:
    if (longest := max(map(abs, lengths))) > MAX_LENGTH_M:
        raise ValueError(
            Text(
                "The joint {joint} has a length of {length:g}, but a URDF is in metres. If its "
                "lengths are millimetres, divide them by 1000.",
                joint=element.name,
                length=longest,
            )
        )


def _origin(element: JointElement) -> Floats:
    position = _numbers(element, "origin", "xyz", "0 0 0")
    _check_metres(element, position)
    angles = [math.remainder(x, math.tau) for x in _numbers(element, "origin", "rpy", "0 0 0")]
    roll, pitch, yaw = turned(np.diag(angles))
    origin: Floats = shifted(position) @ yaw @ pitch @ roll
    return origin


def _axis(element: JointElement) -> Floats:
    axis = _numbers(element, "axis", "xyz", "1 0 0")
    if not 0 < (length := math.hypot(*axis)) < math.inf:
        raise ValueError(
            Text(
                "The axis of the joint {joint} points nowhere. Give it one such as 0 0 1, or make "
                "the joint fixed.",
                joint=element.name,
            )
        )
    return np.array([each / length for each in axis])


def _limits(element: JointElement, slides: bool) -> tuple[float, float]:
    if "limit" not in element.parts:
        raise ValueError(
            Text(
                "The joint {joint} has no <limit>. Give it one with lower and upper, or make the "
                "joint continuous if it turns without end.",
                joint=element.name,
            )
        )
    lower, upper = (_numbers(element, "limit", end, "0")[0] for end in ("lower", "upper"))
    if lower > upper:
        raise ValueError(
            Text(
                "The lower limit of the joint {joint} is above its upper one. Correct them.",
                joint=element.name,
            )
        )
    if slides:
        _check_metres(element, [lower, upper])
    return lower, upper


def _speed(element: JointElement) -> float | None:
    """Exporters write 0, -1 or inf where they know none."""
    if element.get("limit", "velocity").lower() in ("inf", "infinity"):
        return None
    [speed] = _numbers(element, "limit", "velocity", "0")
    return speed if speed > 0 else None
