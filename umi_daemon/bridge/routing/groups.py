"""Which of a ZeroMQ node's groups is which arm of a project that was declared by hand."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

from umi_daemon.bridge.messages import Groups


def group_of_each(arms: Sequence[str], groups: Groups) -> list[str]:
    """For the arm of each joint, the group that gives it. Failing any, it is the arm's own name."""
    of_each_joint = [name for name, width in groups for _ in range(width)]
    if len(set(arms)) == 1 < len(groups) and len(arms) == len(of_each_joint):
        return of_each_joint
    paired = _paired([*dict.fromkeys(arms)], [name for name, _ in groups])
    return [paired.get(arm, arm) for arm in arms]


def _paired(arms: Sequence[str], groups: Sequence[str]) -> Mapping[str, str]:
    """By name, then by the words of a name, as `left` is `left_arm`, and the rest by order."""
    paired = {arm: arm for arm in arms if arm in groups}
    for shares in (_has_all_words, _has_the_side):
        free = [group for group in groups if group not in paired.values()]
        alike = [(a, g) for a in arms if a not in paired for g in free if shares(a, g)]
        names = [name for pair in alike for name in pair]
        paired.update(pair for pair in alike if all(names.count(name) == 1 for name in pair))
    arms = [arm for arm in arms if arm not in paired]
    groups = [group for group in groups if group not in paired.values()]
    pairs = list(zip(arms, groups))
    if len(arms) == len(groups) and all(len(_sides(arm) | _sides(g)) < 2 for arm, g in pairs):
        paired.update(pairs)
    return paired


def _has_all_words(arm: str, group: str) -> bool:
    return _words(arm) <= _words(group) or _words(group) <= _words(arm)


def _has_the_side(arm: str, group: str) -> bool:
    return bool(_sides(arm) & _sides(group))


def _sides(name: str) -> set[str]:
    return {word[0] for word in _words(name) if word in ("l", "left", "r", "right")}


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", name)} or {name}
