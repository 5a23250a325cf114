"""A placement in words by which someone with a tape measure can bolt each arm.

The dataset's frame starts at the operator's head, with X the way that they face, Y to their left
and Z up. A head is hard to measure from, so the words start from the table and the work on it.
"""

import math
from collections.abc import Sequence

from umi_daemon.kinematics.transforms import matrix_of
from umi_daemon.model.arm import TOLERANCE_M, Placement, Robot, Stand
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text, joined, sentences

_FROM_HEAD = (
    (Text("{cm:g} cm in front"), Text("{cm:g} cm behind")),
    (Text("{cm:g} cm to the left"), Text("{cm:g} cm to the right")),
    (Text("{cm:g} cm up"), Text("{cm:g} cm down")),
)
# From the work, "behind" could mean either way.
_FROM_WORK = (
    (Text("{cm:g} cm away from the operator"), Text("{cm:g} cm towards the operator")),
    (Text("{cm:g} cm to the operator's left"), Text("{cm:g} cm to the operator's right")),
)


def placement_words(robot: Robot, placement: Placement) -> list[Text]:
    """Paragraphs: the landmarks, each base, and how far two bases are apart."""
    stands = [(side, placement.stands[side]) for side in Side if side in placement.stands]
    if robot.one_base:
        shared = Text("Both arms share one base, which is the URDF's root.")
        return [_landmarks(placement), sentences(shared, _base(None, stands[0][1], placement))]
    words = [_landmarks(placement), *(_base(side, stand, placement) for side, stand in stands)]
    if len(stands) == 2:
        apart_cm = _cm(math.dist(*(stand.base[:3] for _, stand in stands)))
        words.append(Text("The two bases are {cm:g} cm apart, centre to centre.", cm=apart_cm))
    return words


def tool_words(robot: Robot, placement: Placement) -> list[Text]:
    """One paragraph, or two if the arms' tips or tools differ."""
    words = []
    for arm in (robot.arms[side] for side in Side if side in placement.stands):
        along, _, up, position = matrix_of(arm.tool)[:3].T.tolist()
        message = Text(
            "The gripper is on the link {tip}. In that link's frame, its closed fingertips are at "
            "({position}) mm, it points along {along}, and its camera is on the side of {up}.",
            tip=arm.tip,
            position=_figures([1000 * metres for metres in position], 1),
            along=_direction(along),
            up=_direction(up),
        )
        words.append(message)
    return list(dict.fromkeys(words))


def _direction(axis: list[float]) -> str:
    for name, value in zip("XYZ", axis, strict=True):
        if abs(value) > 0.9999:  # within a degree
            return f"{'+' if value > 0 else '-'}{name}"
    return f"({_figures(axis, 2)})"


def _figures(values: list[float], digits: int) -> str:
    return ", ".join(f"{round(value, digits) + 0:g}" for value in values)  # with no -0


def placement_flags(placement: Placement) -> list[str]:
    """The flags that give exactly this placement, with no search."""
    return [
        f"--{name} {side}={','.join(repr(value).removesuffix('.0') for value in values)}"
        for side, stand in placement.stands.items()
        for name, values in (("base", stand.base), ("posture", stand.posture))
    ]


def _landmarks(placement: Placement) -> Text:
    return Text(
        "The table's top is taken to be the lowest point that the fingertips reach. From the "
        "operator's head at the start of a take, the middle of the work on that table is {steps}.",
        steps=_steps((*placement.middle[:2], placement.lowest_m), _FROM_HEAD),
    )


def _base(side: Side | None, stand: Stand, placement: Placement) -> Text:
    x, y, z = stand.base[:3]
    x_axis, _, z_axis = matrix_of(stand.base)[:3, :3].T.tolist()
    base = Text("The {side} arm's base", side=side.text) if side else Text("The base")
    from_work = (x - placement.middle[0], y - placement.middle[1])
    return sentences(
        _mounting(base, z_axis),
        Text("From the middle of the work, its centre is {steps}.", steps=across)
        if (across := _steps(from_work, _FROM_WORK))
        else Text("Its centre is in line with the middle of the work."),
        _height(z - placement.lowest_m, hangs=z_axis[2] < 0),
        _turn(x_axis),
        Text("From the operator's head, it is {steps}.", steps=from_head)
        if (from_head := _steps((x, y, z), _FROM_HEAD))
        else Text("It is where the operator's head is."),
    )


def _mounting(base: Text, z_axis: list[float]) -> Text:
    tilt_deg = 90 - _rise_deg(z_axis)
    if tilt_deg == 0:
        return Text("{base} stands upright.", base=base)
    if tilt_deg == 180:
        return Text("{base} hangs upside down.", base=base)
    return Text(
        "{base} is tilted {deg:g}° from upright, and its Z axis leans {way}.",
        base=base,
        deg=tilt_deg,
        way=_heading(z_axis),
    )


def _height(above_m: float, hangs: bool) -> Text:
    cm = _cm(above_m)
    if abs(above_m) <= TOLERANCE_M:  # the table is known no better
        return Text("Its mounting face is level with the table.")
    if above_m < 0:
        return Text(
            "Its mounting face is {cm:g} cm below the table's top, so it needs a lower stand "
            "beside the table.",
            cm=cm,
        )
    if hangs:
        return Text("Its mounting face is {cm:g} cm above the table.", cm=cm)
    return Text("Its mounting face is {cm:g} cm above the table, so it needs a riser.", cm=cm)


def _turn(x_axis: list[float]) -> Text:
    rise_deg = _rise_deg(x_axis)
    if rise_deg == 90:
        return Text("Its X axis points straight up.")
    if rise_deg == -90:
        return Text("Its X axis points straight down.")
    way = _heading(x_axis)
    if rise_deg > 0:
        return Text("Its X axis points {way}, and rises by {deg:g}°.", way=way, deg=rise_deg)
    if rise_deg < 0:
        return Text("Its X axis points {way}, and falls by {deg:g}°.", way=way, deg=-rise_deg)
    return Text("Its X axis points {way}.", way=way)


def _heading(axis: list[float]) -> Text:
    """As seen from above."""
    deg = round(math.degrees(math.atan2(axis[1], axis[0])), 1)
    if deg == 0:
        return Text("the way that the operator faces")
    if abs(deg) == 180:
        return Text("against the way that the operator faces")
    return Text(
        "{deg:g}° to the {side} of the way that the operator faces",
        deg=abs(deg),
        side=(Side.LEFT if deg > 0 else Side.RIGHT).text,
    )


def _steps(offset_m: Sequence[float], ways: Sequence[tuple[Text, Text]]) -> str:
    """Empty if it is no way at all."""
    return joined(
        (forwards if metres > 0 else backwards).format(cm=_cm(metres))
        for metres, (forwards, backwards) in zip(offset_m, ways, strict=True)
        if _cm(metres)
    )


def _rise_deg(axis: list[float]) -> float:
    return round(math.degrees(math.atan2(axis[2], math.hypot(*axis[:2]))), 1)


def _cm(metres: float) -> float:
    return round(abs(metres) * 100, 1)
