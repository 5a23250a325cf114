"""Which link of a URDF carries each hand's gripper."""

import difflib
import re

from umi_daemon.kinematics.flanges import Flanges, words_of
from umi_daemon.kinematics.urdf import Urdf
from umi_daemon.model.arm import ArmNotice
from umi_daemon.model.errors import InvalidInputError
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text, listed, sentences

SIDE_WORDS = {"left": Side.LEFT, "l": Side.LEFT, "right": Side.RIGHT, "r": Side.RIGHT}
NAMES_A_SIDE = re.compile(r"(?ai)(left|right)\s*=(.*)")

Tips = dict[Side, str]


def invalid_tip(message: Text) -> InvalidInputError:
    return InvalidInputError("invalid_tip", message)


def typed_tips(typed: list[str]) -> list[tuple[Side | None, str]]:
    """From `A`, `A,B` or `left=A`."""
    words = [word.strip() for each in typed for word in re.split("[,\uff0c]", each) if word.strip()]
    tips: list[tuple[Side | None, str]] = [
        (Side(named[1]), named[2].strip())
        if (named := NAMES_A_SIDE.fullmatch(word))
        else (None, word)
        for word in words
    ]
    sides = [side for side, _ in tips if side]
    if len(tips) > len(Side) or len(set(sides)) < len(sides):
        raise invalid_tip(Text("Give one tip, or one for each hand, as in left=LINK,right=LINK."))
    return tips


def tips_of(urdf: Urdf, flanges: Flanges, typed: list[str]) -> tuple[Tips, list[ArmNotice]]:
    arms = flanges.of_arms()
    given = [(side, _link(urdf, name, arms)) for side, name in typed_tips(typed)]
    chosen = given or [(None, flange) for flange in _one_or_two(urdf, arms)]
    if len(chosen) == 1 and (twin := _twin(urdf, chosen[0][1], arms)):
        links = [joint.child for joint in urdf.joints]
        chosen = sorted([*chosen, (None, twin)], key=lambda each: links.index(each[1]))
    if len(chosen) == 1:
        tip = chosen[0][1]
        found = Text(
            "The gripper is taken to be on the link {tip}. If it is on another, name that as the "
            "tip (--tip).",
            tip=tip,
        )
        return dict.fromkeys(Side, tip), [] if given else [
            ArmNotice(code="tip_found", message=found)
        ]
    tips = _by_side(urdf, chosen)
    if given[1:] and (any(side for side, _ in given) or tips[Side.LEFT] == given[0][1]):
        return tips, []
    found = Text(
        "The URDF has two arms. The left gripper is taken to be on the link {left}, and the right "
        "one on {right}. To choose otherwise, name the tips (--tip), as in left=LINK,right=LINK.",
        left=tips[Side.LEFT],
        right=tips[Side.RIGHT],
    )
    return tips, [ArmNotice(code="tip_found", message=found)]


def _are_a_pair(urdf: Urdf, arms: list[str]) -> bool:
    """And not an arm beside something else that moves, such as a boom for a lamp."""
    return len(arms) == len(Side) and len({len(urdf.moving(flange)) for flange in arms}) == 1


def _one_or_two(urdf: Urdf, arms: list[str]) -> list[str]:
    if len(arms) == 1 or _are_a_pair(urdf, arms):
        return arms
    raise invalid_tip(
        sentences(
            Text("It is not clear where the URDF's arms end."),
            _choices(arms or [link for link, joints in urdf.children.items() if not joints]),
        )
    )


def _choices(links: list[str]) -> Text:
    return Text(
        "Name the link that carries the gripper as the tip (--tip), or one for each hand. Likely "
        "ones: {links}.",
        links=listed(list(dict.fromkeys(links))),
    )


def _link(urdf: Urdf, name: str, arms: list[str]) -> str:
    alike = [link for link in urdf.children if link.casefold() == name.casefold()]
    if name in alike or len(alike) == 1:
        link = name if name in alike else alike[0]
        if urdf.moving(link):
            return link
        raise invalid_tip(
            sentences(
                Text("No joint moves the link {tip}.", tip=link),
                _choices(arms or [joint.child for joint in urdf.joints if joint.moves]),
            )
        )
    moved = [joint.child for joint in urdf.joints if urdf.moving(joint.child)]
    of_joint = [joint.child for joint in urdf.joints if joint.name == name]
    longer = [link for link in moved if name.casefold() in link.casefold()]
    near = [*arms, *of_joint, *longer, *difflib.get_close_matches(name, moved)] or moved[::-1]
    shown = "".join(c if c.isprintable() else "?" for c in name)
    raise invalid_tip(sentences(Text("The URDF has no link {tip}.", tip=shown), _choices(near)))


def _twin(urdf: Urdf, tip: str, arms: list[str]) -> str | None:
    """If the tip is on one of a file's two arms, the same link of the other."""
    if not _are_a_pair(urdf, arms):
        return None
    joints = set(urdf.moving(tip))
    shared = [len(joints.intersection(urdf.moving(flange))) for flange in arms]
    if shared[0] == shared[1]:
        return None
    own, other = arms if shared[0] > shared[1] else arms[::-1]
    if tip == own:
        return other
    start = _alike_at_start(own, other)
    end = _alike_at_start(own[start:][::-1], other[start:][::-1])
    mine, theirs = own[start : len(own) - end], other[start : len(other) - end]
    others = set(urdf.moving(other)) - joints
    for at in (at for at in range(len(tip) + 1) if tip.startswith(mine, at)):
        twin = tip[:at] + theirs + tip[at + len(mine) :]
        if others.intersection(urdf.moving(twin)):
            return twin
    raise invalid_tip(
        Text(
            "The URDF has two arms, and the one that ends at {other} has no link like {tip}. Name "
            "a tip for each hand (--tip), as in left=LINK,right=LINK.",
            other=other,
            tip=tip,
        )
    )


def _alike_at_start(first: str, second: str) -> int:
    return sum(second.startswith(first[: at + 1]) for at in range(len(first)))


def _by_side(urdf: Urdf, pair: list[tuple[Side | None, str]]) -> Tips:
    """As the user says, or else as the arms are named, or else the left one first."""
    (first_side, first), (second_side, second) = pair
    if not (first_side or second_side):
        first_side, second_side = _named(urdf, first, second), _named(urdf, second, first)
    if first_side != second_side and (first_side is Side.RIGHT or second_side is Side.LEFT):
        first, second = second, first
    return {Side.LEFT: first, Side.RIGHT: second}


def _named(urdf: Urdf, tip: str, other: str) -> Side | None:
    shared = set(urdf.path(other))
    names = [name for j in urdf.path(tip) if j not in shared for name in (j.name, j.child)]
    words = (word for name in names for word in words_of(name))
    return next((SIDE_WORDS[word] for word in words if word in SIDE_WORDS), None)
