"""Tells the operator whether the target arm can follow a take.

With a target arm, the stop says only the first half of the usual prompt. The verdict comes in place
of the second, so that it waits for no long prompt, and nobody is told to reset the scene before it.
"""

from umi_daemon.control.feedback import Feedback
from umi_daemon.control.lights import Cue
from umi_daemon.control.machine import State
from umi_daemon.control.messages import SAVED_ONLY
from umi_daemon.model.arm import Hindrance, Trouble
from umi_daemon.model.slots import Side
from umi_daemon.model.text import Text

GO_ON = Text("Reset the scene for the next one.")
NOT_JUDGED = Text("This take could not be checked against the robot.")
FOLLOWS_NOW = Text("The placement has moved, and the robot can follow the last take.")
THIS_TAKE = Text("The robot cannot follow: {reason}.")
LAST_TAKE = Text("The robot cannot follow the last take: {reason}.")
EARLIER_TAKE = Text("The robot cannot follow episode {number}: {reason}.")
# With no figures, so that they can be rendered ahead.
REASONS = {
    Hindrance.REACH: Text("{side} hand out of reach"),
    Hindrance.JOINT_LIMIT: Text("{side} arm at a joint's limit"),
    Hindrance.SINGULARITY: Text("{side} arm at a singularity"),
    Hindrance.JOINT_SPEED: Text("{side} hand too fast"),
    Hindrance.OPENING: Text("{side} jaws too wide"),
    Hindrance.TOOLS_COLLIDE: Text("the two grippers collide"),
}


class VerdictVoice:
    """For one take, from when it is saved."""

    def __init__(self, feedback: Feedback, number: int, half_said: bool) -> None:
        self._feedback = feedback
        self._number = number
        self._half_said = half_said
        self._state = State.SAVING
        self._next_began = self._said_cannot = False
        self.is_last = True

    def entered(self, state: State) -> None:
        self._state = state
        self._next_began |= state is State.RECORDING

    def cannot_follow(self, trouble: Trouble) -> None:
        if not self._said_cannot:
            sentence = LAST_TAKE if self._gone_on else THIS_TAKE
            sentence = sentence if self.is_last else EARLIER_TAKE
            reason = _reason(trouble.reason, trouble.side)
            self._feedback.say(sentence.format(reason=reason, number=self._number))
            if self._state is State.STANDBY:
                self._feedback.cue(Cue.SUSPECT)
        self._said_cannot, self._half_said = True, False

    def follows(self) -> None:
        if self._said_cannot and self.is_last:
            self._feedback.say(FOLLOWS_NOW)
        self._said_cannot = False
        self.finish()

    def finish(self, prompt: Text = GO_ON) -> None:
        if self._half_said and not self._gone_on:
            self._feedback.say(prompt)
        self._half_said = False

    @property
    def _gone_on(self) -> bool:
        return self._next_began or self._state is State.STARTING


def fixed_prompts() -> list[Text]:
    reasons = dict.fromkeys(_reason(reason, side) for reason in Hindrance for side in Side)
    verdicts = (each.format(reason=why) for each in (THIS_TAKE, LAST_TAKE) for why in reasons)
    return [SAVED_ONLY, GO_ON, *verdicts, FOLLOWS_NOW, NOT_JUDGED]


def _reason(reason: Hindrance, side: Side | None) -> Text:
    return REASONS[reason].format(side=side.text if side else "")
