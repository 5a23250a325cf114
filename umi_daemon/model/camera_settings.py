"""Exposure, white balance and the like: what the grippers' cameras are asked, and what they do."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BeforeValidator, Field

from umi_daemon.model.base import Choice, Model, Name
from umi_daemon.model.slots import GripperSlot
from umi_daemon.model.text import Text, Translated

K = TypeVar("K")
V = TypeVar("V")


class Setting(Choice):
    """Named as by v4l2-ctl. They are applied in this order, since a mode unlocks its value."""

    AUTO_EXPOSURE = "auto_exposure"
    EXPOSURE = "exposure_time_absolute"
    GAIN = "gain"
    AUTO_WHITE_BALANCE = "white_balance_automatic"
    WHITE_BALANCE = "white_balance_temperature"
    POWER_LINE_FREQUENCY = "power_line_frequency"
    BACKLIGHT_COMPENSATION = "backlight_compensation"
    BRIGHTNESS = "brightness"
    CONTRAST = "contrast"
    SATURATION = "saturation"
    HUE = "hue"
    GAMMA = "gamma"
    SHARPNESS = "sharpness"


MODE_OF = {
    Setting.EXPOSURE: Setting.AUTO_EXPOSURE,
    Setting.WHITE_BALANCE: Setting.AUTO_WHITE_BALANCE,
}


def _each_named_once(table: Any) -> Any:
    """Keys may be in any letter case, and one of two spellings would else be lost."""
    keys = [str(key).strip().lower() for key in table] if isinstance(table, dict) else []
    if len(keys) > len(set(keys)):
        twice = next(key for key in keys if keys.count(key) > 1)
        raise ValueError(Text("{key} is there twice; keep one", key=twice[:40]))
    return table


Table = Annotated[dict[K, V], BeforeValidator(_each_named_once)]
Values = Table[Setting, Annotated[int, Field(ge=-(2**31), lt=2**31)]]


class SavedCameraSettings(Model):
    """The file that carries a rig's settings to another."""

    saved_from: Name | None = Field(default=None, description="The backpack, for the reader only")
    cameras: Table[GripperSlot, Values] = Field(description="By slot, the value of each setting")


class SettingsChange(Model):
    values: Annotated[Values, Field(min_length=1, description="By setting. The others stay")]


class Control(Model):
    """One setting, as a camera reports it."""

    value: int
    minimum: int
    maximum: int
    step: int
    default: int
    choices: list[int] = []  # if it is a menu
    locked: bool = False  # the camera decides, as it does in an automatic mode


class Unmet(Translated):
    setting: Setting
    message: str  # why the camera does not have the value that is asked of it


class CameraControls(Model):
    state: Literal["adjustable", "offline", "stream", "unused"]
    asked: dict[Setting, int]  # applied whenever a camera connects in this slot
    controls: dict[Setting, Control] = {}  # read back from the camera
    unmet: list[Unmet] = []


class RigControls(Model):
    cameras: dict[GripperSlot, CameraControls]
