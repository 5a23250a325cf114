"""The project that matches what was heard. It does no I/O.

Flags are followed first, and guesses fill in the rest. Every topic ends with its use, or with the
reason why it has none, so that no guess is silent.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from statistics import median_low
from typing import Any, NamedTuple

from umi_daemon.bridge import topic_names as named
from umi_daemon.bridge.choices import (
    ACTION_EEF,
    ACTION_QPOS,
    EEF,
    FLAGS,
    QPOS,
    WORDS,
    ZMQ,
    Choices,
    spelt,
)
from umi_daemon.bridge.heard import Heard
from umi_daemon.bridge.messages import BridgeError, Kind
from umi_daemon.bridge.wiring import (
    GRIPPER,
    GRIPPER_WORDS,
    JOINTS_OF,
    POSE_VALUES,
    gripper_of,
    is_gripper,
    listed,
)

COLUMNS = {
    QPOS: "observation.qpos",
    EEF: "observation.eef",
    ACTION_QPOS: "action.qpos",
    ACTION_EEF: "action.eef",
}
CAMERA = "camera"
MAX_ARMS, MAX_JOINTS, MAX_CAMERAS, MAX_FPS, PIXELS = 8, 128, 16, 240, range(16, 4097)  # a project's
USUAL_RATES = (5, 10, 15, 20, 25, 30, 50, 60, 90, 100, 120)
SAME_POSITION = 0.1  # radians between two readings of a joint, or a command and its joint
MIN_EPISODE_FRAMES = 10


class _Unused(Exception):
    """Says why a topic has no use."""


@dataclass(eq=False)
class _Arm:
    name: str
    heard: Heard
    # For each stream, the topic of each of its values. A pose's gripper has none of its own.
    topics: dict[str, dict[str, str]] = field(default_factory=lambda: {s: {} for s in FLAGS})
    commanded: set[str] = field(default_factory=set)  # joints, whatever the command calls them

    @property
    def joints(self) -> list[str]:
        return list(self.topics[QPOS])


class _Claim(NamedTuple):
    """What a topic commands of one arm."""

    arm: _Arm
    values: list[str]
    joints: Sequence[str] = ()  # that they stand for, where they have other names


class Proposal:
    def __init__(self, heard: Iterable[Heard], choices: Choices, transport: str) -> None:
        self.heard = {each.topic: each for each in heard}
        self.uses: dict[str, list[str]] = {topic: [] for topic in self.heard}
        self.reasons: dict[str, str] = {}  # of the topics with no use
        self.refusals: list[str] = []  # why no project can be made
        self._choices, self._transport = choices.on(transport), transport
        self._arms: list[_Arm] = []
        self._cameras: dict[str, Heard] = {}
        self._flagged = {c.topic for chosen in self._choices.streams.values() for c in chosen}
        self._flagged.update(self._choices.cameras.values())
        for topic in sorted(self._flagged - set(self.heard)):
            self.refusals.append(f"{topic} is not on offer. Check its name, and start its sender.")
        self._roles = {topic: self._role(each) for topic, each in self.heard.items()}

        self._take(QPOS, self._add_state, self._state_order)
        if transport != ZMQ:
            self._arms.sort(
                key=lambda arm: {"left": 0, "right": 1}.get(named.side(arm.name) or "", 2)
            )
        self._take(ACTION_QPOS, self._add_command, self._command_order)
        for stream in JOINTS_OF:
            self._take(stream, self._add_pose, self._command_order)
        self._take_cameras()
        self._join_grippers_to_poses()
        if not self._arms:
            self.refusals.append("No joint positions were heard. Start the robot, or add --qpos.")
        if not self._cameras:
            self.refusals.append("No camera was heard, and a project needs one. Start a camera.")

    def robot(self, robot_type: str, fps: int | None = None) -> dict[str, Any]:
        """A project's `settings.robot`. Raises `BridgeError` if none can be made."""
        if self.refusals:
            raise BridgeError(" ".join(self.refusals))
        streams = [s for s in FLAGS if any(arm.topics[s] for arm in self._arms)]
        names = {
            stream: [f"{arm.name}.{value}" for arm in self._arms for value in arm.topics[stream]]
            for stream in streams
        }
        poses = [f"{arm.name}.{value}" for arm in self._arms for value in (*POSE_VALUES, GRIPPER)]
        cameras = {
            name: {
                "source": "bridge",
                **dict(zip(("width", "height"), c.size or ())),
                "fps": _rate(c.hz),
            }
            for name, c in self._cameras.items()
        }
        rates = [_rate(arm.heard.hz) for arm in self._arms if arm.heard.hz]
        rates += [median_low(_rate(camera.hz) for camera in self._cameras.values()), MAX_FPS]
        commanded = ACTION_EEF in streams or any(map(self._has_arm_commands, self._arms))
        return {
            "robot_type": robot_type,
            "fps": fps or min(rates),
            "min_episode_frames": MIN_EPISODE_FRAMES,
            "arms": {arm.name: arm.joints for arm in self._arms},
            "cameras": cameras,
            "columns": {s: column if s in streams else None for s, column in COLUMNS.items()},
            "action_source": "command" if commanded else "next_state",
            "names": {
                s: v for s, v in names.items() if v != (poses if s in JOINTS_OF else names[QPOS])
            },
            "topics": {
                "transport": self._transport,
                "streams": {stream: self._topics(stream) for stream in streams},
                "cameras": {name: camera.topic for name, camera in self._cameras.items()},
            },
        }

    def _topics(self, stream: str) -> dict[str, str]:
        """Each arm's first topic, and the values that have another."""
        topics = {}
        for arm in self._arms:
            for value, topic in arm.topics[stream].items():
                if topic and topics.setdefault(arm.name, topic) != topic:
                    topics[f"{arm.name}.{value}"] = topic
        return topics

    # What each topic seems to be

    def _role(self, heard: Heard) -> str | None:
        topic = heard.topic
        if topic in self._flagged:
            return None
        if reason := left_out(topic, heard.kind, self._choices, self._transport):
            self.reasons[topic] = reason
            return None
        if heard.kind is Kind.PICTURE:
            return CAMERA
        if self._transport == ZMQ:
            group = topic.partition("/")[0]
            return {"state": QPOS, "action": ACTION_QPOS}.get(group, group)
        commands = heard.kind is Kind.TRAJECTORY or named.says(topic, named.COMMAND)
        if heard.kind is Kind.POSE:
            if (
                named.says(topic, named.TOOL)
                or named.side(topic)
                or named.says(topic, named.COMMAND - {"goal"})
            ):
                return ACTION_EEF if commands else EEF
            self.reasons[topic] = "it may not be a tool's pose; add --eef or --action-eef if it is"
        elif named.says(topic, named.NO_POSITIONS):
            self.reasons[topic] = "its name says that these are not positions"
        elif commands or heard.names or named.says(topic, named.STATE):
            return ACTION_QPOS if commands else QPOS
        else:
            self.reasons[topic] = (
                "its values have no names; add --qpos or --action if they are joints"
            )
        return None

    def _take(
        self,
        stream: str,
        add: Callable[[str, Heard, Sequence[str]], None],
        order: Callable[[Heard], tuple[object, ...]],
    ) -> None:
        flags: dict[str, list[str]] = {}
        for choice in self._choices.streams.get(stream, []):
            flags.setdefault(choice.topic, []).extend(choice.parts)
        topics = [t for t in self.heard if t in flags or self._roles[t] == stream]
        if self._transport != ZMQ:  # whose order is that of its flat commands
            topics.sort(
                key=lambda t: (
                    self._is_gripper(self.heard[t]),
                    t not in flags,
                    order(self.heard[t]),
                    t,
                )
            )
        for topic in topics:
            heard = self.heard[topic]
            try:
                if heard.is_silent and (heard.problem or stream in (QPOS, EEF)):
                    raise _Unused(heard.problem or "nothing was heard")
                if heard.kind is Kind.PICTURE or (
                    heard.kind is Kind.POSE and stream not in JOINTS_OF
                ):
                    raise _Unused(f"it does not carry {WORDS[stream]}")
                add(stream, heard, flags.get(topic, []))
            except _Unused as reason:
                self._leave(topic, str(reason))

    def _leave(self, topic: str, reason: str) -> None:
        self.reasons[topic] = reason
        if topic in self._flagged:
            self.refusals.append(f"{topic} cannot be used: {reason.rstrip('.')}.")

    def _use(self, heard: Heard, stream: str, arms: Iterable[_Arm], how: str = "") -> None:
        self.uses[heard.topic].append(f"{WORDS[stream]} of {listed(a.name for a in arms)}{how}")

    def _is_gripper(self, heard: Heard) -> bool:
        if heard.names:
            return all(is_gripper("", name, self._choices) for name in heard.names) or (
                len(heard.names) == 1 and bool(GRIPPER_WORDS.search(heard.topic))
            )
        return bool(GRIPPER_WORDS.search(heard.topic)) and heard.kind is not Kind.POSE

    def _arm_joints(self, arm: _Arm) -> list[str]:
        return [joint for joint in arm.joints if not is_gripper(arm.name, joint, self._choices)]

    def _has_arm_commands(self, arm: _Arm) -> bool:
        return not arm.commanded.isdisjoint(self._arm_joints(arm) or arm.joints)

    def _arms_for(self, heard: Heard, parts: Sequence[str], among: Sequence[_Arm]) -> list[_Arm]:
        """Those that a flag names, or else those that the topic's name fits best."""
        if parts:
            arms = {arm.name: arm for arm in self._arms}
            owners = {joint: arm for arm in self._arms for joint in arm.joints}
            found = [arms.get(part.partition(".")[0]) or owners.get(part) for part in parts]
            if None in found:
                raise _Unused(f"{parts[found.index(None)]} is not one of the arms {listed(arms)}")
            return [arm for arm in self._arms if arm in found]
        said, marks = set(named.words(heard.topic)), named.marks(heard.topic)

        def fit(arm: _Arm) -> tuple[int, bool]:
            own = named.marks(arm.name) or named.marks(arm.heard.topic)
            return len(marks & own), said.issuperset(named.words(arm.name))

        side = named.side(heard.topic)
        among = [arm for arm in among if not side or named.side(arm.name) in (side, None)]
        best = max(map(fit, among), default=None)
        return [arm for arm in among if fit(arm) == best]

    def _one_arm(
        self, stream: str, heard: Heard, parts: Sequence[str], among: Sequence[_Arm]
    ) -> _Arm:
        arms = self._arms_for(heard, parts, among)
        if len(arms) != 1:
            raise _Unused(f"its arm is not plain; add {FLAGS[stream]} ARM={heard.topic}")
        return arms[0]

    # The state

    def _state_order(self, heard: Heard) -> tuple[object, ...]:
        return (-len(heard.names or heard.values), -_rate(heard.hz))

    def _add_state(self, stream: str, heard: Heard, parts: Sequence[str]) -> None:
        topic, gripper = heard.topic, self._is_gripper(heard) and self._transport != ZMQ
        if heard.kind is not Kind.JOINTS:
            raise _Unused(f"it does not carry {WORDS[stream]}")
        if topic not in self._flagged and (original := self._original_of(heard)):
            raise _Unused(f"it repeats joints of {original}")
        stem = GRIPPER if gripper else "joint"
        joints = heard.names or _numbered(stem, len(heard.values))
        if parts:
            groups = self._named_arms(parts, joints)
        elif gripper and self._arms:
            groups = {self._one_arm(stream, heard, (), self._arms).name: joints}
        else:
            groups = self._guessed_arms(heard, joints)
        arms = {arm.name: arm for arm in self._arms}
        for name, own in groups.items():
            before = arms[name].joints if name in arms else []
            if set(own) & set(before):
                raise _Unused(
                    f"{name} has joints of these names already; give it an arm of its own"
                )
            if len(own) + len(before) > MAX_JOINTS or len({*arms, *groups}) > MAX_ARMS:
                raise _Unused(f"a project has at most {MAX_ARMS} arms of {MAX_JOINTS} joints")
        for name, own in groups.items():
            arms.setdefault(name, _Arm(name, heard)).topics[QPOS].update(dict.fromkeys(own, topic))
        self._arms = list(arms.values())
        self._use(heard, stream, (arms[name] for name in groups))

    def _original_of(self, heard: Heard) -> str | None:
        """Like arms have the same names, but other positions or other marks in their topics."""
        for arm in self._arms:
            for joint in set(arm.joints) & set(heard.names):
                other = self.heard[arm.topics[QPOS][joint]]
                marks = named.marks(heard.topic), named.marks(other.topic)
                shared = heard.positions.keys() & other.positions.keys()
                apart = any(
                    abs(heard.positions[j] - other.positions[j]) > SAME_POSITION for j in shared
                )
                gathers = "/joint_states" in (heard.topic, other.topic)
                if gathers or not (apart or marks[0] != marks[1]):
                    return other.topic
        return None

    def _named_arms(self, names: Sequence[str], joints: list[str]) -> dict[str, list[str]]:
        if wrong := [name for name in names if name != named.key(name, "arm")]:
            raise _Unused(f"an arm cannot be called {wrong[0]}; try {named.key(wrong[0], 'arm')}")
        if len(names) == 1:
            return {names[0]: joints}
        groups = {
            name: [
                j for j in joints if j.startswith(name) or named.side(j) == (named.side(name) or "")
            ]
            for name in names
        }
        if not all(groups.values()):
            raise _Unused(f"the names of its joints do not tell {listed(names)} apart")
        return groups

    def _guessed_arms(self, heard: Heard, joints: list[str]) -> dict[str, list[str]]:
        taken = [arm.name for arm in self._arms]
        if self._transport == ZMQ:
            return {named.key(heard.topic.partition("/")[2], "arm", taken): joints}
        sides = {named.side(j) for j in joints if not is_gripper("", j, self._choices)}
        if sides >= {"left", "right"}:  # and not only a left and a right finger
            groups: dict[str, list[str]] = {}
            for joint in joints:
                name = named.key(named.side(joint) or "body", "arm", taken)
                groups.setdefault(name, []).append(joint)
            return groups
        side = named.side(heard.topic)
        name = side if side and side not in taken else named.telling(heard.topic, named.NOT_AN_ARM)
        return {named.key(name, "arm", taken): joints}

    # The commands

    def _command_order(self, heard: Heard) -> tuple[object, ...]:
        kinds = [named.says(heard.topic, kind) for kind in named.COMMAND_KINDS]
        return (heard.is_silent, kinds.index(True) if any(kinds) else 0)

    def _add_command(self, stream: str, heard: Heard, parts: Sequence[str]) -> None:
        if not self._arms:
            raise _Unused("no joint positions were heard")
        if heard.is_silent:
            claims, how = self._silent_claim(heard, parts), ", though nothing was heard"
        elif heard.names:
            claims, how = self._named_claims(heard, parts), ""
        else:
            claims = self._claims_in_order(heard, parts)
            order = [value for _, values, _ in claims for value in values]
            how = "" if self._transport == ZMQ else f", taken in the order {listed(order)}"
        for arm, values, joints in claims:
            if arm.commanded.intersection([*values, *joints]):
                raise _Unused(
                    f"{listed({*arm.topics[stream].values()})} commands {arm.name} already"
                )
        for arm, values, joints in claims:
            arm.commanded.update(values, joints)
            topics = {**arm.topics[stream], **dict.fromkeys(values, heard.topic)}
            if not heard.names and arm.heard.names:
                self._put_in_order(arm, values)
            # A command's values are in the order of the state's, where they share names.
            order = (
                [*arm.joints, *topics]
                if set(topics) <= set(arm.joints) or heard.names
                else list(topics)
            )
            arm.topics[stream] = {value: topics[value] for value in sorted(topics, key=order.index)}
        self._use(heard, stream, (arm for arm, _, _ in claims), how)

    def _put_in_order(self, arm: _Arm, values: Sequence[str]) -> None:
        """Named joints may have any order, so they take that of an array that commands them."""
        if set(values) <= set(arm.joints):
            queue = iter(values)
            order = [next(queue) if joint in values else joint for joint in arm.joints]
            arm.topics[QPOS] = {joint: arm.topics[QPOS][joint] for joint in order}

    def _named_claims(self, heard: Heard, parts: Sequence[str]) -> list[_Claim]:
        names = heard.names
        owners = [arm for arm in self._arms if set(arm.joints) & set(names)]
        known = [joint for arm in owners for joint in arm.joints if joint in names]
        if len(owners) > 1 and len(known) == len(set(known)):
            arms = self._arms_for(heard, parts, owners) if parts else owners
            return [_Claim(arm, [j for j in arm.joints if j in names]) for arm in arms]
        arm = self._one_arm(ACTION_QPOS, heard, parts, owners or self._arms)
        if set(names) & set(arm.joints):
            return [_Claim(arm, names)]
        return [
            _Claim(arm, names, self._joints_for(arm, heard, len(names)))
        ]  # a leader's own names

    def _claims_in_order(self, heard: Heard, parts: Sequence[str]) -> list[_Claim]:
        count, arms = len(heard.values), self._arms_for(heard, parts, self._arms)
        if joints := [
            part.rpartition(".")[2] for part in parts if part not in [a.name for a in arms]
        ]:
            if len(arms) > 1 or len(joints) != count:
                raise _Unused(f"it has {count} values; name that many joints, of one arm")
            return [_Claim(arms[0], joints)]
        if self._transport == ZMQ and not parts:
            arms = self._arms
        if len(arms) > 1 or self._transport == ZMQ:
            for end in range(len(arms), 0, -1):  # a head or a body may follow, uncommanded
                whole = end == len(arms) or self._transport == ZMQ
                if whole and sum(len(arm.joints) for arm in arms[:end]) == count:
                    return [_Claim(arm, arm.joints) for arm in arms[:end]]
        if len(arms) == 1 and len(joints := self._joints_for(arms[0], heard, count)) == count:
            return [_Claim(arms[0], _by_position(joints, heard.values, arms[0].heard.positions))]
        raise _Unused(
            f"it has {count} values for {sum(len(arm.joints) for arm in arms)} joints; "
            f"name them in order with --action JOINT,JOINT,...={heard.topic}"
        )

    def _joints_for(self, arm: _Arm, heard: Heard, count: int | None) -> list[str]:
        """Those that a command stands for, when its names do not say."""
        if self._is_gripper(heard):
            fingers = [joint for joint in arm.joints if joint not in self._arm_joints(arm)]
            one = gripper_of(arm.name, arm.joints, self._choices) or GRIPPER
            return fingers if count == len(fingers) else [one]
        if count is None:  # a gripper has a controller of its own, but a leader has a gripper
            whole = heard.kind is Kind.JOINTS and "controller" not in heard.topic
            own = [joint for joint, topic in arm.topics[QPOS].items() if topic == arm.heard.topic]
            return own if whole else self._arm_joints(arm)
        return arm.joints if count >= len(arm.joints) else self._arm_joints(arm)

    def _silent_claim(self, heard: Heard, parts: Sequence[str]) -> list[_Claim]:
        arm = self._one_arm(ACTION_QPOS, heard, parts, self._arms)
        joints = [part.rpartition(".")[2] for part in parts if part != arm.name]
        joints = joints or self._joints_for(arm, heard, None)
        if heard.topic not in self._flagged and arm.commanded.isdisjoint(joints):
            for topic, other in self.heard.items():
                rival = other is not heard and other.is_silent and self._roles[topic] == ACTION_QPOS
                if (
                    rival
                    and self._is_gripper(other) == self._is_gripper(heard)
                    and self._arms_for(other, (), self._arms) == [arm]
                ):
                    raise _Unused(
                        f"it is silent, and so is {topic}; move the robot, or add --action"
                    )
        return [_Claim(arm, joints)]

    # The poses

    def _add_pose(self, stream: str, heard: Heard, parts: Sequence[str]) -> None:
        if heard.is_silent and heard.topic not in self._flagged:
            raise _Unused("nothing was heard")
        count, whole = len(heard.values) or len(POSE_VALUES), (*POSE_VALUES, GRIPPER)
        if heard.kind is Kind.TRAJECTORY or heard.names:
            raise _Unused(f"it does not carry {WORDS[stream]}")
        if self._transport == ZMQ and stream == ACTION_EEF:
            posed = [arm for arm in self._arms if arm.topics[EEF]] or self._arms
            arms = self._arms_for(heard, parts, ()) if parts else posed[: count // len(whole)]
        elif self._transport == ZMQ and not parts:
            state = "state/" + heard.topic.partition("/")[2]
            arms = [arm for arm in self._arms if arm.heard.topic == state]
        else:
            arms = [self._one_arm(stream, heard, parts, self._arms)]
        if not arms or count not in (len(POSE_VALUES) * len(arms), len(whole) * len(arms)):
            raise _Unused(f"its {count} values are not one pose for each arm")
        if taken := [arm for arm in arms if arm.topics[stream]]:
            raise _Unused(f"{taken[0].topics[stream]['x']} gives the {WORDS[stream]} already")
        for arm in arms:
            arm.topics[stream] = dict.fromkeys(whole[: count // len(arms)], heard.topic)
        self._use(heard, stream, arms)

    def _join_grippers_to_poses(self) -> None:
        if self._transport == ZMQ:
            return
        # Joint commands would be the dataset's action, even if they were only a gripper's.
        by_pose = not any(map(self._has_arm_commands, self._arms))
        by_pose &= any(arm.topics[ACTION_EEF] for arm in self._arms)
        for arm in self._arms:
            for stream, joints in JOINTS_OF.items():
                pose, joint = (
                    arm.topics[stream],
                    gripper_of(arm.name, arm.topics[joints], self._choices),
                )
                if by_pose and stream == ACTION_EEF:
                    pose.update(arm.topics[joints])
                    arm.topics[joints] = {}
                elif GRIPPER in pose:
                    continue
                elif joint and pose:  # under a name by which it is found again without a flag
                    plain = gripper_of(arm.name, arm.topics[joints], Choices()) == joint
                    pose[GRIPPER if plain else joint] = ""

    # The cameras

    def _take_cameras(self) -> None:
        guessed = [topic for topic, role in self._roles.items() if role == CAMERA]
        if self._transport != ZMQ:
            guessed.sort()
        usable = {t for t in [*guessed, *self._flagged] if t in self.heard and self.heard[t].hz}
        chosen = [(name, t) for name, t in self._choices.cameras.items() if t in self.heard]
        for name, topic in [*chosen, *((None, topic) for topic in guessed)]:
            heard = self.heard[topic]
            raw = topic[: -len("/compressed")] if topic.endswith("/compressed") else None
            twin = raw if raw in self._flagged else f"{topic}/compressed"
            if not name and twin in usable:
                self._leave(topic, f"{twin} has the same pictures")
            elif not (heard.size and heard.hz):
                self._leave(topic, heard.problem or "too few pictures were heard")
            elif not all(pixels in PIXELS for pixels in heard.size):
                self._leave(topic, f"a picture's sides must be {PIXELS[0]} to {PIXELS[-1]} pixels")
            elif len(self._cameras) == MAX_CAMERAS:
                self._leave(topic, f"a project has at most {MAX_CAMERAS} cameras")
            elif name and name != named.key(name, CAMERA):
                self._leave(
                    topic, f"a camera cannot be called {name}; try {named.key(name, CAMERA)}"
                )
            else:
                own = (
                    topic.partition("/")[2]
                    if self._transport == ZMQ
                    else named.telling(topic, named.NOT_A_CAMERA)
                )
                name = name or named.key(own, CAMERA, self._cameras)
                self._cameras[name] = heard
                self.uses[topic].append(f"the camera {name}")


def left_out(topic: str, kind: Kind, choices: Choices, transport: str) -> str | None:
    """Why a topic that no flag asks for is not even listened to."""
    for pattern in choices.ignored:
        if fnmatchcase(topic, pattern) or fnmatchcase(topic, spelt(pattern, transport)):
            return "it is ignored"
    if kind is Kind.PICTURE and named.says(topic, named.NO_COLOUR):
        return "depth is not recorded"
    return None


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if (stem, count) == (GRIPPER, 1) else [f"{stem}{n + 1}" for n in range(count)]


def _rate(hz: float) -> int:
    """A few seconds measure a rate only roughly."""
    usual = min(USUAL_RATES, key=lambda rate: abs(rate - hz))
    return usual if abs(usual - hz) <= usual / 10 else min(max(round(hz), 1), 1000)


def _by_position(joints: list[str], command: Sequence[float], state: dict[str, float]) -> list[str]:
    """A controller's order need not be its state's, but an arm is near what it is told."""
    if set(joints) <= set(state):
        near = [[j for j in joints if abs(state[j] - value) < SAME_POSITION] for value in command]
        if all(len(each) == 1 for each in near) and len({each[0] for each in near}) == len(joints):
            return [each[0] for each in near]
    return joints
