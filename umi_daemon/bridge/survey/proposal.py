"""The project that matches what was heard. It does no I/O.

Flags are followed first, and guesses fill in the rest. Every topic ends with its use, or with the
reason why it has none, so that no guess is silent.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from fnmatch import fnmatchcase
from statistics import median_low
from typing import Any

from umi_daemon.bridge.messages import BridgeError, Kind
from umi_daemon.bridge.routing.choices import (
    ACTION_EEF,
    ACTION_QPOS,
    EEF,
    QPOS,
    STATE_OF,
    WORDS,
    ZMQ,
    Choices,
    spelt,
)
from umi_daemon.bridge.routing.wiring import JOINTS_OF, POSE_VALUES, WHOLE_POSE
from umi_daemon.bridge.survey import topic_names as named
from umi_daemon.bridge.survey.arms import Arms, Unused
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.model.robot_limits import (
    LONGEST_SIDE,
    MAX_CAMERA_FPS,
    MAX_CAMERAS,
    MAX_FPS,
    SHORTEST_SIDE,
)

COLUMNS = {
    QPOS: "observation.qpos",
    EEF: "observation.eef",
    ACTION_QPOS: "action.qpos",
    ACTION_EEF: "action.eef",
}
KINDS = {
    QPOS: (Kind.JOINTS,),
    ACTION_QPOS: (Kind.JOINTS, Kind.TRAJECTORY),
    EEF: (Kind.POSE, Kind.JOINTS),
    ACTION_EEF: (Kind.POSE, Kind.JOINTS),
}
ZMQ_ROLES = {"state": QPOS, "action": ACTION_QPOS, "eef": EEF, "action_eef": ACTION_EEF}
CAMERA, COMPRESSED = "camera", "/compressed"
USUAL_RATES = (5, 10, 15, 20, 25, 30, 50, 60, 90, 100, 120)
USUAL_FPS, MIN_EPISODE_FRAMES = 30, 10


class Proposal:
    def __init__(self, heard: Iterable[Heard], choices: Choices, transport: str) -> None:
        self.heard = {each.topic: each for each in heard}
        self.uses: dict[str, list[str]] = {topic: [] for topic in self.heard}
        self.reasons: dict[str, str] = {}  # of the topics with no use
        self._choices, self._transport = choices.on(transport), transport
        self._flagged = self._choices.topics
        self.refusals = [  # why no project can be made
            not_on_offer(topic) for topic in sorted(self._flagged - set(self.heard))
        ]
        self._arms = Arms(self._choices, transport)
        self._cameras: dict[str, Heard] = {}
        self._guessed: dict[str, list[Heard]] = {role: [] for role in (*KINDS, CAMERA)}
        for topic, each in self.heard.items():
            try:
                if topic not in self._flagged:
                    self._guessed[role_of(each, self._choices, transport)].append(each)
            except Unused as reason:
                self.reasons[topic] = str(reason)

        for role in self._guessed:
            for each, parts in self._candidates(role):
                try:
                    self.uses[each.topic].append(self._add(role, each, parts))
                except Unused as unused:
                    why = self.reasons[each.topic] = str(unused).rstrip(".")
                    if each.topic in self._flagged:
                        self.refusals.append(f"{each.topic} cannot be used: {why}.")
        self._arms.join_grippers_to_poses()
        if not self._arms.all:
            self.refusals.append("No joint positions were heard. Start the robot, or add --qpos.")
        if not (self._cameras or choices.no_camera):
            self.refusals.append("No camera was heard. Start one, or add --no-camera.")

    def robot(self, robot_type: str, fps: int | None = None) -> dict[str, Any]:
        """A project's `settings.robot`. Raises `BridgeError` if none can be made."""
        if self.refusals:
            raise BridgeError(" ".join(self.refusals))
        arms = self._arms.all
        names = {
            stream: [f"{arm.name}.{value}" for arm in arms for value in arm.sources[stream]]
            for stream in COLUMNS
        }
        poses = [f"{arm.name}.{value}" for arm in arms for value in WHOLE_POSE]
        usual = {stream: poses if stream in JOINTS_OF else names[QPOS] for stream in COLUMNS}
        streams = [stream for stream in COLUMNS if names[stream]]
        cameras_fps = median_low([_rate(each.hz) for each in self._cameras.values()] or [USUAL_FPS])
        arms_fps = (_rate(arm.heard.hz) for arm in arms if arm.heard.hz)
        commanded = self._arms.are_commanded or ACTION_EEF in streams
        return {
            "robot_type": robot_type,
            "fps": fps or min(cameras_fps, MAX_FPS, *arms_fps),
            "min_episode_frames": MIN_EPISODE_FRAMES,
            "arms": {arm.name: arm.joints for arm in arms},
            "cameras": {name: _camera(camera) for name, camera in self._cameras.items()},
            "columns": {s: column if s in streams else None for s, column in COLUMNS.items()},
            "action_source": "command" if commanded else "next_state",
            "names": {s: names[s] for s in streams if names[s] != usual[s]},
            "topics": {
                "transport": self._transport,
                "streams": {stream: self._topics(stream) for stream in streams},
                "cameras": {name: camera.topic for name, camera in self._cameras.items()},
            },
        }

    def _topics(self, stream: str) -> dict[str, str]:
        """Each arm's first topic, and those of the values that it does not stand for."""
        on_ros_pose = stream in JOINTS_OF and self._transport != ZMQ
        topics: dict[str, str] = {}
        for arm in self._arms.all:
            for value, source in arm.sources[stream].items():
                apart = on_ros_pose and value not in POSE_VALUES
                if source and (apart or topics.setdefault(arm.name, source.topic) != source.topic):
                    topics[f"{arm.name}.{value}"] = source.topic
        return topics

    def _candidates(self, role: str) -> list[tuple[Heard, list[str]]]:
        """With the parts that their flags name. The earlier wins where two give the same."""
        flags: dict[str, list[str]] = {}
        for choice in self._choices.streams.get(role, []):
            flags.setdefault(choice.topic, []).extend(choice.parts)
        if role == CAMERA:
            flags = {topic: [name] for name, topic in self._choices.cameras.items()}

        def rank(heard: Heard) -> tuple[object, ...]:
            kinds = [named.says(heard.topic, kind) for kind in named.COMMAND_KINDS]
            kinds[0] |= heard.kind is Kind.TRAJECTORY
            merit = {
                QPOS: (-len(heard.names or heard.values), -_rate(heard.hz)),
                **dict.fromkeys(STATE_OF, (heard.is_silent, [*kinds, True].index(True))),
            }.get(role)
            gripper = role != CAMERA and self._arms.is_gripper(heard)
            return gripper, heard.topic not in flags, merit, heard.topic

        found = [h for h in self.heard.values() if h.topic in flags or h in self._guessed[role]]
        if self._transport != ZMQ:  # whose order is that of its flat commands
            found.sort(key=rank)
        return [(heard, flags.get(heard.topic, [])) for heard in found]

    def _add(self, role: str, heard: Heard, parts: Sequence[str]) -> str:
        guessed = heard.topic not in self._flagged
        if role == CAMERA:
            return self._add_camera(heard, parts[0] if parts else None)
        if heard.kind not in KINDS[role] or (role in JOINTS_OF and heard.names):
            raise Unused(f"it does not carry {WORDS[role]}")
        may_be_silent = role == ACTION_QPOS or (role in STATE_OF and not guessed)
        if heard.is_silent and (heard.problem or not may_be_silent):
            raise Unused(heard.problem or "nothing was heard")
        if role == QPOS:
            if guessed and (original := self._arms.original_of(heard)):
                raise Unused(f"it repeats joints of {original}")
            return self._arms.add_state(heard, parts)
        if not self._arms.all:
            raise Unused("no joint positions were heard")
        if role in JOINTS_OF:
            return self._arms.add_pose(role, heard, parts)
        silent = [each for each in self._guessed[role] if each.is_silent]
        if heard in silent and (rival := self._arms.rival_of(heard, silent)):
            raise Unused(f"it is silent, and so is {rival}; move the robot, or add --action")
        return self._arms.add_command(heard, parts)

    def _add_camera(self, heard: Heard, name: str | None) -> str:
        topic = heard.topic
        for other in self.heard.values():
            preferred = other.topic == topic + COMPRESSED and other.hz
            chosen = topic == other.topic + COMPRESSED and other.topic in self._flagged
            if not name and (preferred or chosen):
                raise Unused(f"{other.topic} has the same pictures")
        if not (heard.size and heard.hz):
            raise Unused(heard.problem or "too few pictures were heard")
        if not all(SHORTEST_SIDE <= pixels <= LONGEST_SIDE for pixels in heard.size):
            raise Unused(f"a picture's sides must be {SHORTEST_SIDE} to {LONGEST_SIDE} pixels")
        if len(self._cameras) == MAX_CAMERAS:
            raise Unused(f"a project has at most {MAX_CAMERAS} cameras")
        if name and name != named.key(name, CAMERA):
            raise Unused(f"a camera cannot be called {name}; try {named.key(name, CAMERA)}")
        if not name:
            own = named.telling(topic, named.NOT_A_CAMERA)
            own = topic.partition("/")[2] if self._transport == ZMQ else own
            name = named.key(own, CAMERA, {*self._cameras, *self._choices.cameras})
        self._cameras[name] = heard
        return f"the camera {name}"


def role_of(heard: Heard, choices: Choices, transport: str) -> str:
    """The stream, or the camera, that a topic's name and kind suggest."""
    topic = heard.topic
    if reason := left_out(topic, heard.kind, choices, transport):
        raise Unused(reason)
    if heard.kind is Kind.PICTURE:
        return CAMERA
    if transport == ZMQ:
        return ZMQ_ROLES[topic.partition("/")[0]]
    commands = heard.kind is Kind.TRAJECTORY or named.says(topic, named.COMMAND)
    if heard.kind is Kind.POSE:
        if named.says(topic, named.TOOL) or named.side(topic):
            return ACTION_EEF if commands else EEF
        raise Unused("it may not be a tool's pose; add --eef or --action-eef if it is")
    if named.says(topic, named.NO_POSITIONS) and heard.kind is Kind.JOINTS:
        raise Unused("its name says that these are not positions")
    if commands or heard.names or heard.is_silent or named.says(topic, named.STATE):
        return ACTION_QPOS if commands else QPOS
    raise Unused("its values have no names; add --qpos or --action if they are joints")


def left_out(topic: str, kind: Kind, choices: Choices, transport: str) -> str | None:
    """Why a topic that no flag asks for is not even listened to."""
    for pattern in choices.ignored:
        if fnmatchcase(topic, pattern) or fnmatchcase(topic, spelt(pattern, transport)):
            return "it is ignored"
    if kind is Kind.PICTURE and choices.no_camera:
        return "it is ignored"
    if kind is Kind.PICTURE and named.says(topic, named.NO_COLOUR):
        return "depth is not recorded"
    return None


def not_on_offer(topic: str) -> str:
    return f"{topic} is not on offer. Check its name, and start its sender."


def _rate(hz: float) -> int:
    """A few seconds measure a rate only roughly."""
    usual = min(USUAL_RATES, key=lambda rate: abs(rate - hz))
    return usual if abs(usual - hz) <= usual / 10 else min(max(round(hz), 1), MAX_CAMERA_FPS)


def _camera(heard: Heard) -> dict[str, Any]:
    width, height = heard.size or (0, 0)
    return {"source": "bridge", "width": width, "height": height, "fps": _rate(heard.hz)}
