"""What a topic's name says about it. These are guesses, so the survey shows each one."""

from __future__ import annotations

import re
from collections.abc import Container


def _set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Where two topics command the same joints, the earlier kind is nearer to what the robot obeys.
COMMAND_KINDS = (
    _set("command commands cmd ctrl target targets action actions goal setpoint equilibrium"),
    _set("master leader teleop gello"),
    _set("desired reference input"),
)
COMMAND = frozenset().union(*COMMAND_KINDS)
NO_POSITIONS = _set("velocity velocities vel effort efforts torque torques wrench twist")
NO_COLOUR = _set("depth disparity confidence")
STATE = _set("joint joints qpos state states feedback position positions")
TOOL = _set("ee eef end effector tcp tool flange cartesian current") | COMMAND - {"goal"}
SIDES = {"left": "left", "l": "left", "right": "right", "r": "right"}
NOT_AN_ARM = STATE | _set("puppet follower slave broadcaster controller measured")
NOT_A_CAMERA = _set("image images raw color colour rgb compressed")
MAX_KEY = 60  # a project allows 64, and a number may have to follow


def words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower())


def says(name: str, vocabulary: frozenset[str]) -> bool:
    return not vocabulary.isdisjoint(words(name))


def side(name: str) -> str | None:
    return next((SIDES[word] for word in words(name) if word in SIDES), None)


def marks(name: str) -> set[str]:
    """What tells like arms apart, as in `/left`, `/robot2` and `/arm_b`."""
    found = (word for word in words(name) if word in SIDES or len(word) == 1 or word.isdigit())
    return {SIDES.get(word, word) for word in found}


def telling(topic: str, noise: frozenset[str]) -> str:
    """The topic without the words that any such topic has."""
    pieces = dict.fromkeys(re.findall(r"[^\W_]+", topic))
    return "_".join(piece for piece in pieces if piece.lower() not in noise)


def key(name: str, kind: str, taken: Container[str] = ()) -> str:
    """A name that a project allows for an arm or a camera."""
    name = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    base = name = (name if name[:1].isalpha() else f"{kind}_{name}".rstrip("_"))[:MAX_KEY]
    number = 1
    while name in taken:
        number += 1
        name = f"{base}_{number}"
    return name
