"""The LED patterns: a resting light for each state, and short cues shown over it."""

from enum import Enum

from umi_daemon.control.machine import State
from umi_daemon.model.leds import Colour, Light

DARK = Light(Colour.OFF)
GREEN = Light(Colour.GREEN)
WHITE = Light(Colour.WHITE)
YELLOW = Light(Colour.YELLOW)
RED = Light(Colour.RED)

STATE_LIGHTS = {
    State.RECORDING: Light(Colour.GREEN, breathe_ms=1000),
    State.CONFIRM_DELETE: Light(Colour.PURPLE, blink_ms=300),
    State.COOLDOWN: Light(Colour.PURPLE),
}


class Cue(Enum):
    """Lights in turn, each for so many milliseconds."""

    SAVED = ((WHITE, 400),)
    SUSPECT = ((WHITE, 400), *((YELLOW, 200), (DARK, 800)) * 3)
    START_REFUSED = ((YELLOW, 2000),)
    FAILED = ((YELLOW, 3000),)  # long enough to be seen, even if recovery is instant
    ACTION_REFUSED = ((YELLOW, 100), (DARK, 100)) * 3


def resting_light(state: State, system_fault: bool, take_failed: bool) -> Light:
    if state in STATE_LIGHTS:
        return STATE_LIGHTS[state]
    if system_fault:
        return RED
    return YELLOW if take_failed else GREEN


LEGEND: dict[str, tuple[tuple[Light, int], ...]] = {
    "standby": ((GREEN, 0),),
    **{state.value: ((light, 0),) for state, light in STATE_LIGHTS.items()},
    **{cue.name.lower(): cue.value for cue in Cue},
    "system_fault": ((RED, 0),),
}
