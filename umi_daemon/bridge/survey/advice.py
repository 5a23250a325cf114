"""The flags that a project still needs, by the topics on offer. It does no I/O.

A project that was made by hand remembers no topics. None is taken for it on a guess, since a camera
that happens to be the only one running need not be the one that was meant.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from shlex import quote

from umi_daemon.bridge.messages import Kind
from umi_daemon.bridge.routing.choices import FLAGS, ZMQ, Choices
from umi_daemon.bridge.routing.wiring import GRIPPER_WORDS, JOINTS_OF, Robot, Value, Wiring
from umi_daemon.bridge.survey import topic_names as named
from umi_daemon.bridge.survey.arms import Unused
from umi_daemon.bridge.survey.heard import Heard
from umi_daemon.bridge.survey.proposal import CAMERA, COMPRESSED, not_on_offer, role_of

MAX_ALTERNATIVES = 6


def advice(
    robot: Robot, choices: Choices, transport: str, offered: Mapping[str, Kind]
) -> list[str]:
    if not offered:
        return [nothing_heard(transport)]
    wiring = Wiring(robot, choices, transport)
    routes = {} if transport == ZMQ else wiring.routes  # whose arms find their own groups
    used = {*(topic for _, topic in routes), *filter(None, wiring.cameras.values())}
    free: dict[str, list[str]] = {role: [] for role in (*FLAGS, CAMERA)}
    for topic in sorted(offered):
        raw_twin = topic.rpartition(COMPRESSED)[0]
        if used.isdisjoint([topic, raw_twin]) and topic + COMPRESSED not in offered:
            with suppress(Unused):
                free[role_of(Heard(topic, offered[topic]), choices, transport)].append(topic)

    wanted: list[tuple[str, str, list[str]]] = []  # a flag, its part, and the topics that may suit
    for stream in wiring.values if routes else ():
        lacking = wiring.unfed(stream)
        for (its, topic), values in routes.items():
            lacking += values if its == stream and topic not in offered else []
        parts = _parts(lacking, free[stream], len(robot["arms"]))
        wanted += [(FLAGS[stream], *each) for each in parts]
    for name, source in wiring.cameras.items():
        if source not in offered:
            wanted.append(("--camera", name, _named_like(name, free[CAMERA]) or free[CAMERA]))

    lines = [not_on_offer(topic) for topic in sorted(used.difference(offered))]
    plain = dict.fromkeys(_flag(flag, part, *some) for flag, part, some in wanted if len(some) == 1)
    if plain:
        lines.append(f"If these topics are right, start the bridge again, adding {' '.join(plain)}")
    for flag, part, topics in wanted:
        if len(topics) > 1:
            flags = (_flag(flag, part, topic) for topic in topics[:MAX_ALTERNATIVES])
            lines.append(f"Choose, and start the bridge again, adding {' or '.join(flags)}")
    return lines


def nothing_heard(transport: str) -> str:
    setting = {ZMQ: "--endpoint", "ros1": "ROS_MASTER_URI", "ros2": "ROS_DOMAIN_ID"}[transport]
    return f"Nothing was heard. Check that the robot runs, and that {setting} is the robot's."


def _parts(
    values: Sequence[Value], topics: Sequence[str], arms: int
) -> Iterator[tuple[str, list[str]]]:
    """Each arm, and its gripper if that has a topic of its own. No name stands for all arms."""
    for arm in dict.fromkeys(value.arm for value in values):
        side = named.side(arm)
        fitting = [topic for topic in topics if not side or named.side(topic) in (side, None)]
        own = (_named_like(arm, fitting) if arms > 1 else []) or fitting
        of_arm = [value for value in values if value.arm == arm]
        grippers = [value for value in of_arm if value.is_gripper and value.stream not in JOINTS_OF]
        apart = [topic for topic in own if grippers and GRIPPER_WORDS.search(topic)]
        rest = [topic for topic in own if topic not in apart]
        if not all(value.is_gripper for value in of_arm):
            is_shared = arms == 1 or (len(topics) == 1 and not named.marks(topics[0]))
            yield "" if is_shared else arm, rest
        if apart:
            yield grippers[0].name, apart


def _named_like(name: str, topics: Sequence[str]) -> list[str]:
    def words(text: str) -> set[str]:
        return {named.SIDES.get(word, word) for word in named.words(text)}

    shared = {topic: len(words(name) & words(topic)) for topic in topics}
    return [topic for topic in topics if shared[topic] == max(shared.values()) > 0]


def _flag(flag: str, part: str, topic: str) -> str:
    return f"{flag} {quote(f'{part}={topic}' if part else topic)}"
