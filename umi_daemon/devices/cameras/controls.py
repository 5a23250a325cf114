"""Gives a camera its settings, and finds out which of them it really has.

A driver clamps and rounds without a word, so only the value that is read back counts.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import NamedTuple, Protocol

from umi_daemon.model.camera_settings import Control, Setting, Unmet
from umi_daemon.model.text import Text

EXPOSURE_UNITS_PER_S = 10_000


class Adjustable(Protocol):
    def control(self, name: str) -> Control | None: ...
    def set_control(self, name: str, value: int) -> None: ...


class ReadBack(NamedTuple):
    controls: dict[Setting, Control]
    unmet: list[Unmet]


def adjust(
    camera: Adjustable, fps: int, asked: Mapping[Setting, int], dropped: Collection[Setting] = ()
) -> ReadBack:
    """It blocks. What is `dropped` goes back to the camera's default."""
    for setting in reversed(Setting):  # while its mode still lets a value be set
        if setting in dropped and (control := _read(camera, setting, fps)):
            _try_setting(camera, setting, min(control.default, control.maximum))
    for setting in Setting:
        control = _read(camera, setting, fps) if setting in asked else None
        if control and not control.locked and _takes(control, asked[setting]):
            _try_setting(camera, setting, asked[setting])
    if Setting.AUTO_EXPOSURE in asked:  # manual exposure begins at whatever the camera last had
        exposure = _read(camera, Setting.EXPOSURE, fps)
        if exposure and not exposure.locked and exposure.value > exposure.maximum:
            _try_setting(camera, Setting.EXPOSURE, exposure.maximum)
    controls = {each: control for each in Setting if (control := _read(camera, each, fps))}
    reasons = {each: _why_unmet(controls.get(each), value) for each, value in asked.items()}
    return ReadBack(controls, [Unmet(setting=s, message=why) for s, why in reasons.items() if why])


def _read(camera: Adjustable, setting: Setting, fps: int) -> Control | None:
    control = camera.control(setting)
    if control and setting is Setting.EXPOSURE:  # a longer one would lower the frame rate
        longest = min(control.maximum, EXPOSURE_UNITS_PER_S // fps)
        return control.model_copy(update={"maximum": longest})
    return control


def _try_setting(camera: Adjustable, setting: Setting, value: int) -> None:
    with suppress(OSError):  # the reading back tells
        camera.set_control(setting, value)


def _takes(control: Control, value: int) -> bool:
    if control.choices:
        return value in control.choices
    return control.minimum <= value <= control.maximum


def _why_unmet(control: Control | None, value: int) -> Text | None:
    if control is None:
        return Text("the camera has no such setting")
    if control.locked:
        return Text("the camera decides this by itself; switch its automatic mode off")
    if control.value == value:
        return None
    if _takes(control, value):
        message = Text("the camera did not take {value}, and has {actual}")
        return message.format(value=value, actual=control.value)
    allowed: str = Text("{low} to {high}", low=control.minimum, high=control.maximum)
    if control.choices:
        allowed = ", ".join(map(str, control.choices))
    return Text("the camera takes only {allowed}, not {value}", allowed=allowed, value=value)
