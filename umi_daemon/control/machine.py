"""The state machine, as one table.

Buttons, the console and scripts all send the same commands. An event with no row is ignored,
which is what guards a take against stray presses. Time arrives as `TIMED_OUT`.
"""

from enum import Enum, StrEnum, auto

from umi_daemon.model.samples import Gesture
from umi_daemon.model.slots import Side


class State(StrEnum):
    STANDBY = "standby"
    STARTING = "starting"
    RECORDING = "recording"
    SAVING = "saving"
    SAVING_THEN_START = "saving_then_start"
    CONFIRM_DELETE = "confirm_delete"
    COOLDOWN = "cooldown"

    @property
    def shown(self) -> "State":
        return State.SAVING if self is State.SAVING_THEN_START else self

    @property
    def between_takes(self) -> bool:
        return self in (State.STANDBY, State.CONFIRM_DELETE, State.COOLDOWN)


class Event(Enum):
    START = auto()
    REDO = auto()
    STOP = auto()
    CANCEL = auto()
    MARK = auto()
    DELETE = auto()
    LET_IN = auto()
    GATES_PASSED = auto()
    GATES_FAILED = auto()
    INTERRUPTED = auto()
    FILE_CLOSED = auto()
    NOTHING_TO_DELETE = auto()
    TIMED_OUT = auto()


class Effect(Enum):
    CHECK_GATES = auto()
    ABANDON_START = auto()
    REFUSE_START = auto()
    OPEN_EPISODE = auto()
    MARK_SUBTASK = auto()
    CLOSE_EPISODE = auto()
    DROP_EPISODE = auto()
    ASK_TO_DELETE = auto()
    DELETE_EPISODE = auto()
    REFUSE_ACTION = auto()
    SPEAK_WAY_IN = auto()


BUTTONS: dict[tuple[Side, Gesture], Event] = {
    (Side.RIGHT, Gesture.HOLD): Event.START,
    (Side.LEFT, Gesture.HOLD): Event.STOP,
    (Side.LEFT, Gesture.DOUBLE): Event.DELETE,
    (Side.RIGHT, Gesture.CLICK): Event.MARK,
    (Side.RIGHT, Gesture.DOUBLE): Event.LET_IN,
}

TIMEOUTS_S = {State.CONFIRM_DELETE: 5.0, State.COOLDOWN: 3.0}

Transition = tuple[State, Effect | None]

TRANSITIONS: dict[State, dict[Event, Transition]] = {
    State.STANDBY: {
        Event.START: (State.STARTING, Effect.CHECK_GATES),
        Event.REDO: (State.STARTING, Effect.CHECK_GATES),
        Event.DELETE: (State.CONFIRM_DELETE, Effect.ASK_TO_DELETE),
        Event.LET_IN: (State.STANDBY, Effect.SPEAK_WAY_IN),
    },
    State.STARTING: {
        Event.GATES_PASSED: (State.RECORDING, Effect.OPEN_EPISODE),
        Event.GATES_FAILED: (State.STANDBY, Effect.REFUSE_START),
        Event.STOP: (State.STANDBY, Effect.ABANDON_START),
        Event.CANCEL: (State.STANDBY, Effect.ABANDON_START),
    },
    State.RECORDING: {
        Event.MARK: (State.RECORDING, Effect.MARK_SUBTASK),
        Event.STOP: (State.SAVING, Effect.CLOSE_EPISODE),
        Event.INTERRUPTED: (State.SAVING, Effect.CLOSE_EPISODE),
        Event.CANCEL: (State.SAVING, Effect.DROP_EPISODE),
    },
    State.SAVING: {
        Event.START: (State.SAVING_THEN_START, None),
        Event.FILE_CLOSED: (State.STANDBY, None),
    },
    State.SAVING_THEN_START: {
        Event.FILE_CLOSED: (State.STARTING, Effect.CHECK_GATES),
    },
    State.CONFIRM_DELETE: {
        Event.START: (State.STARTING, Effect.CHECK_GATES),
        Event.REDO: (State.STARTING, Effect.CHECK_GATES),
        Event.DELETE: (State.COOLDOWN, Effect.DELETE_EPISODE),
        Event.NOTHING_TO_DELETE: (State.STANDBY, Effect.REFUSE_ACTION),
        Event.STOP: (State.STANDBY, None),
        Event.CANCEL: (State.STANDBY, None),
        Event.TIMED_OUT: (State.STANDBY, None),
    },
    State.COOLDOWN: {
        Event.START: (State.STARTING, Effect.CHECK_GATES),
        Event.REDO: (State.STARTING, Effect.CHECK_GATES),
        Event.NOTHING_TO_DELETE: (State.STANDBY, Effect.REFUSE_ACTION),
        Event.TIMED_OUT: (State.STANDBY, None),
    },
}


def step(state: State, event: Event) -> Transition | None:
    return TRANSITIONS[state].get(event)
