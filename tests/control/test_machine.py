from itertools import product

import pytest

from umi_daemon.control.machine import BUTTONS, TIMEOUTS_S, Effect, Event, State, step
from umi_daemon.model.samples import Gesture
from umi_daemon.model.slots import Side

# The operator's guide, written out again. Whatever is not listed here must be ignored.
EXPECTED = """
standby            START              starting           CHECK_GATES
standby            REDO               starting           CHECK_GATES
standby            DELETE             confirm_delete     ASK_TO_DELETE
standby            LET_IN             standby            SPEAK_WAY_IN
starting           GATES_PASSED       recording          OPEN_EPISODE
starting           GATES_FAILED       standby            REFUSE_START
starting           STOP               standby            ABANDON_START
starting           CANCEL             standby            ABANDON_START
recording          MARK               recording          MARK_SUBTASK
recording          STOP               saving             CLOSE_EPISODE
recording          INTERRUPTED        saving             CLOSE_EPISODE
recording          CANCEL             saving             DROP_EPISODE
saving             START              saving_then_start  -
saving             FILE_CLOSED        standby            -
saving_then_start  FILE_CLOSED        starting           CHECK_GATES
confirm_delete     START              starting           CHECK_GATES
confirm_delete     REDO               starting           CHECK_GATES
confirm_delete     DELETE             cooldown           DELETE_EPISODE
confirm_delete     NOTHING_TO_DELETE  standby            REFUSE_ACTION
confirm_delete     STOP               standby            -
confirm_delete     CANCEL             standby            -
confirm_delete     TIMED_OUT          standby            -
cooldown           START              starting           CHECK_GATES
cooldown           REDO               starting           CHECK_GATES
cooldown           NOTHING_TO_DELETE  standby            REFUSE_ACTION
cooldown           TIMED_OUT          standby            -
"""
ROWS = {
    (State(state), Event[event]): (State(then), Effect.__members__.get(effect))
    for state, event, then, effect in map(str.split, EXPECTED.strip().splitlines())
}


@pytest.mark.parametrize(("state", "event"), list(product(State, Event)))
def test_every_state_with_every_event(state, event):
    assert step(state, event) == ROWS.get((state, event))


def test_only_a_left_hold_or_a_right_click_does_anything_to_a_take():
    acting = {
        gesture
        for gesture in product(Side, Gesture)
        if gesture in BUTTONS and step(State.RECORDING, BUTTONS[gesture])
    }
    assert acting == {(Side.LEFT, Gesture.HOLD), (Side.RIGHT, Gesture.CLICK)}


def test_the_states_that_time_out_are_those_with_a_timer():
    assert {state for state in State if step(state, Event.TIMED_OUT)} == set(TIMEOUTS_S)


def test_users_see_six_states():
    shown = ["standby", "starting", "recording", "saving", "confirm_delete", "cooldown"]
    assert {state.shown for state in State} == set(shown)
