"""Which topic fills which values of a project, and which feeds each camera.

Flags win over the project's `topics`, which win over what is plain from its names.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Mapping

from umi_daemon.bridge.messages import BridgeError, Groups
from umi_daemon.bridge.routing.choices import (
    ACTION_EEF,
    ACTION_QPOS,
    EEF,
    FLAGS,
    QPOS,
    STATE_OF,
    WORDS,
    ZMQ,
    Choice,
    Choices,
    spelt,
)
from umi_daemon.bridge.routing.groups import group_of_each

POSE_VALUES = ("x", "y", "z", "qw", "qx", "qy", "qz")
GRIPPER = "gripper"
WHOLE_POSE = (*POSE_VALUES, GRIPPER)
GRIPPER_WORDS = re.compile("grip|finger|knuckle|jaw|claw", re.IGNORECASE)
JOINTS_OF = {EEF: QPOS, ACTION_EEF: ACTION_QPOS}  # where a pose's gripper is found
ZMQ_TOPICS = {QPOS: "state/{}", EEF: "eef/{}", ACTION_QPOS: "action", ACTION_EEF: "action_eef"}
ROS_TOPICS = {QPOS: "/joint_states"}

Robot = Mapping[str, Any]  # a project's `settings.robot`, as JSON


@dataclass(frozen=True, eq=False)
class Value:
    """One number of a stream's vector."""

    stream: str
    place: int
    name: str  # as the dataset has it, such as `left.elbow`
    arm: str  # empty where the name does not tell
    joint: str
    is_gripper: bool
    keys: tuple[str, ...]  # that choose it alone. An arm's name never does

    def is_called(self, name: str) -> bool:
        return name in (self.joint, self.name, f"{self.arm}_{self.joint}")


class Wiring:
    def __init__(self, robot: Robot, choices: Choices, transport: str, groups: Groups = ()) -> None:
        self._groups = groups
        self._robot, self._choices, self._transport = robot, choices.on(transport), transport
        remembered = robot.get("topics") or {}
        # The two kinds of ROS name their topics alike.
        same_names = (remembered.get("transport") == ZMQ) == (transport == ZMQ)
        self._remembered = remembered if same_names else {}
        self.values = {s: self._values_of(s) for s in FLAGS if robot["columns"].get(s)}
        self._check_choices()
        joints = self.values[QPOS]
        self._group = dict(zip(joints, group_of_each([joint.arm for joint in joints], groups)))
        self.routes: dict[tuple[str, str], list[Value]] = {}  # by stream and topic
        self._ordered: set[str] = set()  # the streams whose order a flag gave
        self.borrowed: dict[Value, Value] = {}  # from a gripper's joint to a pose's gripper
        for stream in self.values:
            self._wire(stream)
        self.cameras = {
            name: self._camera_topic(name)
            for name, camera in robot["cameras"].items()
            if camera["source"] == "bridge"
        }

    def unfed(self, stream: str) -> list[Value]:
        fed = {value for values in self.routes.values() for value in values}
        fed.update(self.borrowed.values())
        return [value for value in self.values[stream] if value not in fed]

    def columns(self, stream: str, topic: str, count: int) -> dict[Value, int] | None:
        """Where each value is among so many that have no names. None if they do not fit.

        A node's flat commands have its groups in its own order, and maybe more than we record.
        """
        route = self.routes[stream, topic]
        if stream in STATE_OF and topic == ZMQ_TOPICS[stream] and stream not in self._ordered:
            wanted = {
                group: [value for value in route if self._group_of(value) == group]
                for group, _ in self._groups
            }
            if sum(map(len, wanted.values())) == len(route):
                flat: list[Value | None] = [value for group in wanted.values() for value in group]
                if count != len(flat):
                    flat = []
                    for group, joints in self._groups:
                        width = joints if stream == ACTION_QPOS else len(WHOLE_POSE)
                        flat += wanted[group] or [None] * width
                if count == len(flat):
                    return {value: at for at, value in enumerate(flat) if value}
        return {value: at for at, value in enumerate(route)} if count == len(route) else None

    def _group_of(self, value: Value) -> str:
        """That of the joint with its name, or else the only one of its arm, or else the arm."""
        same = {group for joint, group in self._group.items() if joint.name == value.name}
        of_arm = {group for joint, group in self._group.items() if joint.arm == value.arm}
        groups = of_arm if value.stream in JOINTS_OF else same or of_arm
        return groups.pop() if len(groups) == 1 else value.arm

    def _values_of(self, stream: str) -> list[Value]:
        arms = self._robot["arms"]
        names = (self._robot.get("names") or {}).get(stream) or [
            f"{arm}.{name}"
            for arm, joints in arms.items()
            for name in (WHOLE_POSE if stream in JOINTS_OF else joints)
        ]
        values = []
        for place, name in enumerate(names):
            arm, _, joint = name.partition(".")
            if not (arm in arms and joint):
                owners = [each for each in arms if name in arms[each] or len(arms) == 1]
                arm, joint = (owners[0] if len(owners) == 1 else ""), name
            gripper = is_gripper(arm, joint, self._choices)
            keys = tuple(key for key in (name, joint) if key not in arms)
            values.append(Value(stream, place, name, arm, joint, gripper, keys))
        return values

    def _check_choices(self) -> None:
        for stream, chosen in self._choices.streams.items():
            if stream not in self.values:
                raise BridgeError(f"The project has no {WORDS[stream]}: leave out {FLAGS[stream]}.")
            for part in (part for each in chosen for part in each.parts):
                if not _meant(self.values[stream], [part]):
                    raise BridgeError(
                        f"{FLAGS[stream]} names {part}, which the project's {WORDS[stream]} lack. "
                        f"They are {listed(value.name for value in self.values[stream])}."
                    )
        cameras = self._robot["cameras"]
        for name in self._choices.cameras:
            if name not in cameras:
                raise BridgeError(f"The project has no camera {name}, only {listed(cameras)}.")
            if cameras[name]["source"] != "bridge":
                raise BridgeError(
                    f"The daemon reads the camera {name} itself. Set its source to bridge, "
                    "or leave out its --camera."
                )
        joints = [value for values in self.values.values() for value in values]
        for name in self._choices.grippers:
            if not any(name in (value.joint, value.name) for value in joints):
                raise BridgeError(f"--gripper names {name}, which is not a joint of the project.")

    def _wire(self, stream: str) -> None:
        values = self.values[stream]
        kept = self._remembered.get("streams", {}).get(stream, {})
        remembered = [Choice(spelt(topic, self._transport), (key,)) for key, topic in kept.items()]
        before = {value: _closest(remembered, value) for value in values}
        # The flags that created a project say less than it remembers, and must not undo that.
        flags = [
            each
            for each in self._choices.streams.get(stream, [])
            if len(each.parts) > 1
            or not any(o.topic == each.topic for v in _meant(values, each.parts) for o in before[v])
        ]
        for value in values:
            chosen = _closest(flags, value) or before[value] or self._plain(value)
            if self._is_left_by_its_pose(value, chosen):
                self._borrow(value)
                continue
            for each in chosen:
                self.routes.setdefault((stream, each.topic), []).append(value)
                if stream == QPOS:  # the arm's other streams follow a flag for its joints
                    self._group[value] = each.topic.partition("/")[2]
        for each in flags:  # a list of parts is also the order of an array's values
            order = _meant(values, each.parts)
            if len(each.parts) > 1 and (route := self.routes.get((stream, each.topic))):
                route.sort(key=[*order, *route].index)
                self._ordered.add(stream)

    def _plain(self, value: Value) -> list[Choice]:
        topic = (ZMQ_TOPICS if self._transport == ZMQ else ROS_TOPICS).get(value.stream)
        group = self._group_of(value) if topic and "{" in topic else None
        return [Choice(topic.format(group))] if topic and group != "" else []

    def _is_left_by_its_pose(self, value: Value, chosen: Sequence[Choice]) -> bool:
        """ROS has no gripper in a pose."""
        is_extra = value.is_gripper or self._joint_named(value) is not None
        return (
            self._transport != ZMQ
            and value.stream in JOINTS_OF
            and value.joint not in POSE_VALUES
            and is_extra
            and not any(_closeness(each, value) == _BY_NAME for each in chosen)
        )

    def _joint_named(self, value: Value) -> Value | None:
        joints = self.values.get(JOINTS_OF.get(value.stream, ""), [])
        return next((joint for joint in joints if joint.name == value.name), None)

    def _borrow(self, value: Value) -> None:
        joints = {
            j.joint: j for j in self.values.get(JOINTS_OF[value.stream], []) if j.arm == value.arm
        }
        name = gripper_of(value.arm, joints, self._choices)
        if joint := self._joint_named(value) or joints.get(name or ""):
            self.borrowed[joint] = value

    def _camera_topic(self, name: str) -> str | None:
        plain = f"images/{name}" if self._transport == ZMQ else None
        topic = self._choices.cameras.get(name) or self._remembered.get("cameras", {}).get(name)
        return spelt(topic, self._transport) if topic else plain


def is_gripper(arm: str, joint: str, choices: Choices) -> bool:
    return bool(GRIPPER_WORDS.search(joint) or {joint, f"{arm}.{joint}"} & set(choices.grippers))


def gripper_of(arm: str, joints: Iterable[str], choices: Choices) -> str | None:
    """The one joint that stands for the gripper, which may have several fingers."""
    return min(
        (joint for joint in joints if is_gripper(arm, joint, choices)),
        key=lambda joint: (not {joint, f"{arm}.{joint}"} & set(choices.grippers), joint != GRIPPER),
        default=None,
    )


def listed(names: Iterable[str], most: int = 16) -> str:
    every = list(names)
    return ", ".join(every[:most]) + (f" and {len(every) - most} more" if every[most:] else "")


_BY_NAME, _BY_ARM, _AS_PART_OF_ALL = 3, 2, 1


def _closeness(choice: Choice, value: Value) -> int:
    if any(key in choice.parts for key in value.keys):
        return _BY_NAME
    if value.arm in choice.parts:
        return _BY_ARM
    return 0 if choice.parts else _AS_PART_OF_ALL


def _closest(choices: Sequence[Choice], value: Value) -> list[Choice]:
    """One for each topic."""
    best = max((_closeness(each, value) for each in choices), default=0)
    return list({c.topic: c for c in choices if best and _closeness(c, value) == best}.values())


def _meant(values: Sequence[Value], parts: Sequence[str]) -> list[Value]:
    meant = [v for part in parts for v in values if part in (v.arm, *v.keys)]
    return meant if parts else list(values)
