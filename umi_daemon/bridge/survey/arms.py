"""The arms of a new project, put together from topics: states first, then commands and poses.

Each `add_` method takes a topic and the parts that its flag names. It returns the topic's use in
words, or raises `Unused`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from umi_daemon.bridge.messages import Kind
from umi_daemon.bridge.routing.choices import (
    ACTION_EEF,
    ACTION_QPOS,
    EEF,
    FLAGS,
    QPOS,
    WORDS,
    ZMQ,
    Choices,
)
from umi_daemon.bridge.routing.doubts import NEAR, is_shuffled
from umi_daemon.bridge.routing.wiring import (
    GRIPPER,
    GRIPPER_WORDS,
    JOINTS_OF,
    POSE_VALUES,
    WHOLE_POSE,
    gripper_of,
    is_gripper,
    listed,
)
from umi_daemon.bridge.survey import topic_names as named
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.model.robot_limits import MAX_ARMS, MAX_JOINTS

SIDE_ORDER = {"left": 0, "right": 1, None: 2}  # of the arms in a dataset


class Unused(Exception):
    """Says why a topic has no use."""


@dataclass(eq=False)
class Arm:
    name: str
    heard: Heard  # its first topic
    # For each stream, where each value is heard. A pose's gripper may be a joint instead: None.
    sources: dict[str, dict[str, Heard | None]] = field(
        default_factory=lambda: {stream: {} for stream in FLAGS}
    )
    commanders: dict[str, str] = field(default_factory=dict)  # the topic of each commanded joint

    @property
    def joints(self) -> list[str]:
        return list(self.sources[QPOS])

    def put_in_order(self, joints: Sequence[str]) -> None:
        """These joints change places among themselves."""
        queue = iter(joints)
        order = [next(queue) if joint in joints else joint for joint in self.joints]
        self.sources[QPOS] = {joint: self.sources[QPOS][joint] for joint in order}


class _Claim(NamedTuple):
    """What a topic commands of one arm."""

    arm: Arm
    values: list[str]
    joints: Sequence[str] = ()  # that they stand for, where they have other names


class Arms:
    def __init__(self, choices: Choices, transport: str) -> None:
        self.all: list[Arm] = []
        self._choices, self._is_zmq = choices, transport == ZMQ

    @property
    def are_commanded(self) -> bool:
        """In their joints. A gripper alone does not count."""
        return any(
            joint in arm.commanders for arm in self.all for joint in self._moving(arm) or arm.joints
        )

    def is_gripper(self, heard: Heard) -> bool:
        if heard.names and all(is_gripper("", name, self._choices) for name in heard.names):
            return True
        says_so = bool(GRIPPER_WORDS.search(heard.topic))
        return says_so and len(heard.names) <= 1 and heard.kind is not Kind.POSE

    def original_of(self, heard: Heard) -> str | None:
        """The topic that this one repeats. Like arms differ in their positions or their marks."""
        for other in (source for arm in self.all for source in arm.sources[QPOS].values()):
            if other and (shared := heard.positions.keys() & other.positions.keys()):
                apart = any(abs(heard.positions[j] - other.positions[j]) > NEAR for j in shared)
                alike = not apart and named.marks(heard.topic) == named.marks(other.topic)
                if alike or "/joint_states" in (heard.topic, other.topic):  # which gathers all
                    return other.topic
        return None

    def rival_of(self, heard: Heard, others: Iterable[Heard]) -> str | None:
        """Another topic that may command the same joints."""

        def aim(each: Heard) -> object:
            return self.is_gripper(each), self._meant(each, (), self.all)

        return next((o.topic for o in others if o is not heard and aim(o) == aim(heard)), None)

    def add_state(self, heard: Heard, parts: Sequence[str]) -> str:
        gripper = self.is_gripper(heard) and not self._is_zmq
        joints = sorted(heard.names, key=lambda joint: is_gripper("", joint, self._choices))
        joints = joints or _numbered(GRIPPER if gripper else "joint", len(heard.values))
        if parts:
            groups = _split_as_named([part.partition(".")[0] for part in parts], joints)
        elif gripper and self.all:
            groups = {self._one(QPOS, heard, (), self.all).name: joints}
        else:
            groups = self._split_as_guessed(heard, joints)
        arms = {arm.name: arm for arm in self.all}
        for name, own in groups.items():
            before = arms[name].joints if name in arms else []
            if set(own) & set(before):
                raise Unused(f"{name} has joints of these names already; name another arm")
            if len(own) + len(before) > MAX_JOINTS or len({*arms, *groups}) > MAX_ARMS:
                raise Unused(f"a project has at most {MAX_ARMS} arms of {MAX_JOINTS} joints")
        for name, own in groups.items():
            arms.setdefault(name, Arm(name, heard)).sources[QPOS].update(dict.fromkeys(own, heard))
        self.all = list(arms.values())
        if not self._is_zmq:  # whose order is that of its flat commands
            self.all.sort(key=lambda arm: (SIDE_ORDER[named.side(arm.name)], arm.name))
        return _use(QPOS, (arms[name] for name in groups))

    def add_command(self, heard: Heard, parts: Sequence[str]) -> str:
        if heard.names:
            claims = self._claims_by_name(heard, parts)
        elif heard.is_silent:
            arm = self._one(ACTION_QPOS, heard, parts, self.all)
            claims = [_Claim(arm, self._joints_in(parts) or self._usual_joints(arm, heard))]
        else:
            claims = self._claims_by_order(heard, parts)
        for arm, values, joints in claims:
            if taken := arm.commanders.keys() & {*values, *joints}:
                raise Unused(f"{arm.commanders[min(taken)]} commands {arm.name} already")
        for arm, values, joints in claims:
            arm.commanders.update(dict.fromkeys([*values, *joints], heard.topic))
            arm.sources[ACTION_QPOS].update(dict.fromkeys(values, heard))
            if arm.heard.names and set(values) <= set(arm.joints):
                arm.put_in_order(values)  # so that state and action agree, place by place
        use = _use(ACTION_QPOS, (claim.arm for claim in claims))
        order = [value for claim in claims for value in claim.values]
        if heard.is_silent:
            return f"{use}, though it is silent, taken to have {listed(order)}"
        return use if heard.names or self._is_zmq else f"{use}, in the order {listed(order)}"

    def add_pose(self, stream: str, heard: Heard, parts: Sequence[str]) -> str:
        count = len(heard.values) or len(POSE_VALUES)
        if not self._is_zmq:
            arms = [self._one(stream, heard, parts, self.all)]
        elif parts:
            arms = self._meant(heard, parts, ())
        elif stream == ACTION_EEF:
            posed = [arm for arm in self.all if arm.sources[EEF]] or self.all
            arms = posed[: count // len(WHOLE_POSE)]
        else:
            arms = [arm for arm in self.all if _group(arm.heard) == _group(heard)]
        if not arms or count / len(arms) not in (len(POSE_VALUES), len(WHOLE_POSE)):
            raise Unused(f"its {count} values are not one pose for each arm")
        for arm in arms:
            if other := arm.sources[stream].get("x"):
                raise Unused(f"{other.topic} gives the {WORDS[stream]} of {arm.name} already")
        for arm in arms:
            arm.sources[stream] = dict.fromkeys(WHOLE_POSE[: count // len(arms)], heard)
        return _use(stream, arms)

    def join_grippers_to_poses(self) -> None:
        """A pose on ROS has none."""
        # Joint commands would be the dataset's action, even if they were only a gripper's.
        by_pose = not self.are_commanded and any(arm.sources[ACTION_EEF] for arm in self.all)
        for arm in self.all:
            if by_pose:
                arm.sources[ACTION_EEF].update(arm.sources[ACTION_QPOS])
                arm.sources[ACTION_QPOS] = {}
            for stream, joints in JOINTS_OF.items():
                joint = gripper_of(arm.name, arm.sources[joints], self._choices)
                if joint and arm.sources[stream] and not self._is_zmq:
                    # It needs a name by which it is found again without a flag.
                    plain = gripper_of(arm.name, arm.sources[joints], Choices()) == joint
                    arm.sources[stream].setdefault(GRIPPER if plain else joint, None)

    def _moving(self, arm: Arm) -> list[str]:
        return [joint for joint in arm.joints if not is_gripper(arm.name, joint, self._choices)]

    def _meant(self, heard: Heard, parts: Sequence[str], among: Sequence[Arm]) -> list[Arm]:
        """The arms that a flag names, or else those that the topic's name fits best."""
        if parts:
            arms = {joint: arm for arm in self.all for joint in arm.joints}
            arms.update({arm.name: arm for arm in self.all})
            names = [part if part in arms else part.partition(".")[0] for part in parts]
            if unknown := [name for name in names if name not in arms]:
                known = listed(arm.name for arm in self.all)
                raise Unused(f"there is no arm or joint {unknown[0]}; the arms are {known}")
            return list(dict.fromkeys(arms[name] for name in names))
        topic = heard.topic
        said, marks, side = named.words(topic), named.marks(topic), named.side(topic)

        def fit(arm: Arm) -> tuple[int, bool]:
            own = named.marks(arm.name) or named.marks(arm.heard.topic)
            return len(marks & own), set(named.words(arm.name)) <= set(said)

        among = [arm for arm in among if not side or named.side(arm.name) in (side, None)]
        best = max(map(fit, among), default=None)
        return [arm for arm in among if fit(arm) == best]

    def _one(self, stream: str, heard: Heard, parts: Sequence[str], among: Sequence[Arm]) -> Arm:
        arms = self._meant(heard, parts, among)
        if len(arms) != 1:
            raise Unused(f"its arm is not plain; add {FLAGS[stream]} ARM={heard.topic}")
        return arms[0]

    def _joints_in(self, parts: Sequence[str]) -> list[str]:
        arms = [arm.name for arm in self.all]
        pairs = ((part, *part.partition(".")[::2]) for part in parts if part not in arms)
        return list(dict.fromkeys(joint if arm in arms else part for part, arm, joint in pairs))

    def _split_as_guessed(self, heard: Heard, joints: list[str]) -> dict[str, list[str]]:
        taken = [arm.name for arm in self.all]
        if self._is_zmq:
            return {named.key(_group(heard), "arm", taken): joints}
        sides = {named.side(joint) for joint in joints if not is_gripper("", joint, self._choices)}
        if sides >= {"left", "right"}:  # and not only a left and a right finger
            groups: dict[str, list[str]] = {}
            for joint in joints:
                name = named.key(named.side(joint) or "body", "arm", taken)
                groups.setdefault(name, []).append(joint)
            return groups
        side = named.side(heard.topic)
        name = side if side and side not in taken else named.telling(heard.topic, named.NOT_AN_ARM)
        return {named.key(name, "arm", taken): joints}

    def _claims_by_name(self, heard: Heard, parts: Sequence[str]) -> list[_Claim]:
        names = heard.names
        owned = {arm: [joint for joint in arm.joints if joint in names] for arm in self.all}
        owners = [arm for arm in self.all if owned[arm]]
        known = [joint for arm in owners for joint in owned[arm]]
        if len(owners) > 1 and len(known) == len(set(known)):
            arms = self._meant(heard, parts, ()) if parts else owners
            return [_Claim(arm, owned[arm]) for arm in arms]
        arm = self._one(ACTION_QPOS, heard, parts, owners or self.all)
        if owned[arm]:
            return [_Claim(arm, list(dict.fromkeys([*owned[arm], *names])))]
        return [_Claim(arm, names, self._usual_joints(arm, heard))]  # a leader has its own names

    def _claims_by_order(self, heard: Heard, parts: Sequence[str]) -> list[_Claim]:
        count = len(heard.values)
        arms = self.all if self._is_zmq and not parts else self._meant(heard, parts, self.all)
        advice = f"name them in order with --action JOINT,JOINT,...={heard.topic}"
        if joints := self._joints_in(parts):
            if len(arms) > 1 or len(joints) != count:
                raise Unused(f"it has {count} values; name that many joints, of one arm")
            return [_Claim(arms[0], joints)]
        if len(arms) > 1 or self._is_zmq:
            # On ZeroMQ, a head or a body may follow that is not commanded.
            for end in range(1, len(arms) + 1) if self._is_zmq else [len(arms)]:
                if sum(len(arm.joints) for arm in arms[:end]) == count:
                    self.all = list(dict.fromkeys([*arms, *self.all]))
                    return [_Claim(arm, arm.joints) for arm in arms[:end]]
        elif arms and len(joints := self._usual_joints(arms[0], heard)) == count:
            # A controller's order need not be its state's, but an arm is near what it is told.
            state = {j: arms[0].heard.positions[j] for j in joints if j in arms[0].heard.positions}
            if is_shuffled(heard.values, list(state.values())):
                near = [[j for j in state if abs(state[j] - v) < NEAR] for v in heard.values]
                joints = [joint for each in near for joint in each]
                if len(joints) != count:
                    raise Unused(f"its values are not in the order of the joints; {advice}")
            return [_Claim(arms[0], joints)]
        raise Unused(
            f"it has {count} values for {sum(len(a.joints) for a in arms)} joints; {advice}"
        )

    def _usual_joints(self, arm: Arm, heard: Heard) -> list[str]:
        """Those that a command stands for, when its names do not say."""
        moving, count = self._moving(arm), len(heard.names or heard.values)
        if self.is_gripper(heard):
            fingers = [joint for joint in arm.joints if joint not in moving]
            one = gripper_of(arm.name, arm.joints, self._choices) or GRIPPER
            return fingers if count == len(fingers) > 1 else [one]
        if count:
            return arm.joints if count >= len(arm.joints) else moving
        if heard.kind is Kind.TRAJECTORY or "controller" in heard.topic:
            return moving or arm.joints  # a gripper has a controller of its own
        return [joint for joint, source in arm.sources[QPOS].items() if source is arm.heard]


def _split_as_named(names: Sequence[str], joints: list[str]) -> dict[str, list[str]]:
    if wrong := [name for name in names if name != named.key(name, "arm")]:
        raise Unused(f"an arm cannot be called {wrong[0]}; try {named.key(wrong[0], 'arm')}")
    if len(set(names)) == 1:
        return {names[0]: joints}
    groups = {
        name: [j for j in joints if j.startswith(name) or named.side(j) == (named.side(name) or "")]
        for name in names
    }
    if not all(groups.values()):
        raise Unused(f"the names of its joints do not tell {listed(names)} apart")
    return groups


def _numbered(stem: str, count: int) -> list[str]:
    return [stem] if (stem, count) == (GRIPPER, 1) else [f"{stem}{n + 1}" for n in range(count)]


def _group(heard: Heard) -> str:
    return heard.topic.partition("/")[2]


def _use(stream: str, arms: Iterable[Arm]) -> str:
    return f"{WORDS[stream]} of {listed(arm.name for arm in arms)}"
