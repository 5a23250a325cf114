"""A dataset's names, in every form that they take, as names that a project can have."""

import itertools
import math
import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from umi_daemon.model.base import batches
from umi_daemon.model.robot_limits import MAX_ARMS, MAX_JOINTS

LONGEST_NAME = 200
LONGEST_KEY = 64
ONE_ARM = "arm"
# In `elbow.pos` and `elbow.vel`, what precedes the dot is a joint, and no arm.
QUANTITIES = {"pos", "position", "q", "vel", "velocity", "dq", "torque", "effort", "tau", "current"}


def listed_names(names: Any, shape: Sequence[int]) -> list[str]:
    """One for each value if the dataset has that many, but perhaps too few, too many or none."""
    if isinstance(names, dict):
        return _names_in_table(names, shape)
    if not isinstance(names, list):
        return [] if names is None else [str(names)]
    groups = [listed_names(each, shape) or [""] for each in names]
    if len(shape) > 1 and [len(group) for group in groups] == list(shape):  # a list for each axis
        return [".".join(labels) for labels in itertools.product(*groups)]
    return [name for group in groups for name in group]


def _names_in_table(names: dict[str, Any], shape: Sequence[int]) -> list[str]:
    if all(isinstance(place, int) for place in names.values()):  # {"x": 0, "y": 1}
        return sorted(names, key=names.__getitem__)
    if all(place.isdecimal() for place in names):  # {"0": "x", "1": "y"}
        return listed_names([names[place] for place in sorted(names, key=int)], shape)
    groups = {group: listed_names(each, shape) for group, each in names.items()}
    flat = [name for each in groups.values() for name in each]  # {"motors": ["x", "y"]}
    if len(groups) > 1 and len(set(flat)) < len(flat) == math.prod(shape):
        return [f"{group}.{name}" for group, each in groups.items() for name in each]
    return listed_names(list(groups.values()), shape)


def as_name(text: str, suffix: str = "") -> str:
    return (as_text(text, LONGEST_NAME - len(suffix)) or "unnamed") + suffix


def as_text(text: str, longest: int) -> str:
    """JSON can hold half a character, which nothing else can."""
    return text.encode(errors="replace").decode().strip()[:longest].strip()


def as_key(text: str, suffix: str = "") -> str:
    """It is cut by its bytes, since it becomes part of an address and of a file's name."""
    key = "".join(c if c.isalpha() or c.isdecimal() else "_" for c in text)
    key = key if re.match("[A-Za-z]", key) else f"cam_{key}"
    return key.encode()[: LONGEST_KEY - len(suffix)].decode(errors="ignore") + suffix


def distinct(texts: Sequence[str], fit: Callable[[str, str], str]) -> list[str]:
    """Each as `fit` makes it, numbered if that is taken. Those that need no change go first."""
    names: dict[int, str] = {}
    taken: set[str] = set()
    for place in sorted(range(len(texts)), key=lambda n: fit(texts[n], "") != texts[n]):
        tries = (fit(texts[place], f"_{n}" if n > 1 else "") for n in itertools.count(1))
        free = (name for name in tries if name not in taken)
        names[place] = next(name for name in free if name == texts[place] or name not in texts)
        taken.add(names[place])
    return [names[place] for place in range(len(texts))]


def arms_of(names: list[str]) -> dict[str, list[str]]:
    """Names like `left.j0` give each arm its joints, if that keeps them in order."""
    arms: dict[str, list[str]] = {}
    for arm, _, joint in (name.partition(".") for name in names):
        arms.setdefault(as_key(arm), []).append(joint.strip())
    in_order = [f"{arm}.{joint}" for arm, joints in arms.items() for joint in joints] == names
    if in_order and len(arms) <= MAX_ARMS and all(map(_make_an_arm, arms.values())):
        return arms
    parts = [list(part) for part in batches(names, MAX_JOINTS)]
    return dict(zip(distinct([ONE_ARM] * len(parts), as_key), parts, strict=True))


def _make_an_arm(joints: list[str]) -> bool:
    return 1 < len(joints) <= MAX_JOINTS and all(joints) and QUANTITIES.isdisjoint(joints)


def quoted(names: Iterable[str]) -> str:
    """For a terminal, which must not obey what a stranger's text holds."""
    return ", ".join(map(repr, names))
