"""What a gripper's LED can show by itself. The host times anything more."""

from dataclasses import dataclass
from enum import Enum


class Colour(Enum):
    OFF = (0, 0, 0)
    GREEN = (0, 255, 0)
    WHITE = (255, 255, 255)
    YELLOW = (255, 255, 0)
    PURPLE = (128, 0, 255)
    RED = (255, 0, 0)


@dataclass(frozen=True, slots=True)
class Light:
    colour: Colour
    blink_ms: int = 0  # this long on, then as long off
    breathe_ms: int = 0  # one whole cycle
