"""A gripper's LED, as its firmware drives it."""

from dataclasses import dataclass, replace

from firmware_protocol.gripper_messages import LedEffect, LedSet
from umi_daemon.model.leds import Colour

Rgb = tuple[int, int, int]

_DIRECT_MODE = 2
_CLEAR_EFFECT = 0
_BLINK_EFFECT = 10
_NAMES = {colour.value: colour.name.lower() for colour in Colour}


@dataclass(frozen=True)
class Led:
    rgb: Rgb = Colour.WHITE.value
    base: Rgb = Colour.WHITE.value  # an effect adds its colour to this one
    pattern: str = "steady"
    period_ms: int = 0  # one whole cycle

    @property
    def shows_recording(self) -> bool:
        return self.pattern == "breathe" and self.rgb == Colour.GREEN.value

    def describe(self) -> dict[str, object]:
        colour = _NAMES.get(self.rgb, "other")
        return {
            "colour": colour,
            "rgb": self.rgb,
            "pattern": self.pattern,
            "period_ms": self.period_ms,
        }

    def after_set(self, request: LedSet) -> "Led | None":
        """None if the firmware would refuse."""
        rgb = (request.r, request.g, request.b)
        if request.mode > _DIRECT_MODE:
            return None
        if request.mode == LedSet.OFF:
            return DARK
        if request.blink_ms:
            return Led(rgb, rgb, "blink", 2 * request.blink_ms)
        return Led(rgb, self.base if request.mode == _DIRECT_MODE else rgb)

    def after_effect(self, request: LedEffect) -> "Led | None":
        """None if refused, as are the presets and fades that the daemon has no use for."""
        added = zip(self.base, (request.r1, request.g1, request.b1), strict=True)
        r, g, b = (min(base + more, 255) for base, more in added)
        if request.effect == _CLEAR_EFFECT:
            return DARK
        if request.effect == _BLINK_EFFECT:
            return Led((r, g, b), self.base, "blink", 2 * request.period_ms)
        if request.effect != LedEffect.BREATHE:
            return None
        if request.param1 == request.param2 == 0:
            return replace(DARK, base=self.base)
        return Led((r, g, b), self.base, "breathe", request.period_ms)


DARK = Led(Colour.OFF.value, Colour.OFF.value)
